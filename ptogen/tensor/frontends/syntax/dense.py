"""The elements of `dense<...>` and `dense_resource<...>` constants."""

import math
import re
from functools import lru_cache

from ptogen.common.diagnostics import Source
from ptogen.ir.attributes import Tagged, float_bits, float_from_bits
from ptogen.ir.nodes import Operation
from ptogen.ir.types import ScalarType, ShapedType

_RESOURCE_HEADER = 4  # bytes that give a blob's alignment


def repeated_number(op: Operation) -> int | float | None:
    """The one number of a constant whose elements are all the same."""
    value = op.attrs["value"]
    if not isinstance(value, Tagged):
        return float(value) if isinstance(value, float) else int(value)
    return _number(op, value) if value.tag == "dense" and value[:1] not in '["' else None


def listed_numbers(op: Operation) -> list[int | float]:
    value, element, number = op.attrs["value"], _element(op), repeated_number(op)
    if number is not None:
        return [number] * _count(op)
    if value[0] == "[":
        return [_number(op, word) for word in re.findall(r"[^\s\[\],]+", value)]
    data, size = constant_bytes(op), element.bytes
    words = (
        int.from_bytes(data[at : at + size], "little", signed=element.is_integer) for at in range(0, len(data), size)
    )
    return [float_from_bits(word, element) if element.is_float else word for word in words]


def constant_bytes(op: Operation) -> bytes:
    """Row-major and little-endian, with a byte for each i1."""
    value, element, count = op.attrs["value"], _element(op), _count(op)
    if value.tag == "dense_resource":
        blob = _resources(op.location.source).get(value.strip('"'))
        if blob is None:
            raise op.error(f"the file does not hold the resource '{value}'; print the IR without eliding constants")
        data = _from_hex(op, blob)[_RESOURCE_HEADER:]
    elif value.startswith('"0x'):
        data = _from_hex(op, value[3:-1])
        if element.bits == 1 and len(data) < count:
            data = bytes(data[at // 8] >> at % 8 & 1 for at in range(count))
    else:
        words = (float_bits(each, element) if element.is_float else int(each) for each in listed_numbers(op))
        data = b"".join((word % 256**element.bytes).to_bytes(element.bytes, "little") for word in words)
    if len(data) != count * element.bytes:
        raise op.error(f"has {len(data) // element.bytes} elements where its type has {count}")
    return data


@lru_cache(maxsize=1)
def _resources(source: Source) -> dict[str, str]:
    section = source.text.rpartition("{-#")[2]
    return dict(re.findall(r'"?([^\s":,{]++)"?\s*:\s*"0x(\w*)"', section))


def _from_hex(op: Operation, digits: str) -> bytes:
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise op.error("its elements are no hexadecimal bytes") from None


def _element(op: Operation) -> ScalarType:
    type_ = op.result.type
    if not (isinstance(type_, ShapedType) and isinstance(type_.element, ScalarType)):
        raise op.error(f"cannot make a constant of type {type_}")
    return type_.element


def _count(op: Operation) -> int:
    assert isinstance(op.result.type, ShapedType)
    return math.prod(size or 0 for size in op.result.type.shape)


def _number(op: Operation, word: str) -> int | float:
    if word in ("true", "false"):
        return int(word == "true")
    element = _element(op)
    try:
        if element.is_float:
            return float_from_bits(int(word, 16), element) if word.startswith("0x") else float(word)
        return int(word, 0)
    except ValueError:
        raise op.error(f"'{word[:40]}' is no value of type {element}") from None
