"""Attributes are plain Python values: int, float, bool, str, list, dict and Type, with a few marked subclasses."""

from __future__ import annotations

import math
import re
import struct
from typing import Any

from ptogen.ir.types import ScalarType, Type

Attributes = dict[str, Any]
_BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)
_FLOAT_FORMATS = {"f16": "<e", "f32": "<f", "tf32": "<f", "bf16": "<f", "f64": "<d"}


class _Unit:
    def __repr__(self) -> str:
        return "unit"


UNIT = _Unit()  # the value of a name that stands alone, such as `pto.entry`


class TypedInt(int):
    """`3 : i32`"""

    type: Type


class TypedFloat(float):
    """`0.5 : f32`"""

    type: Type


class Symbol(str):
    """`@name`, without the `@`."""


class DenseArray(list[Any]):
    """`array<i32: 1, 2>`"""

    element = "i64"


class Tagged(str):
    """The text inside a dialect attribute, so that `#pto<round_mode RINT>` equals "RINT".

    `tag` is "pto.round_mode" there, "pto.layout" for `#pto.layout<nd>`, "dense" for `dense<1.0> : tensor<4xf32>`
    (which also has a `type`), "affine_map" for a map, and empty for a bare `<PIPE_V>` or keyword.
    """

    tag = ""
    spelling = ""
    type: Type | None = None

    def fields(self) -> dict[str, str]:
        """Reads the form `name = value, ...`."""
        pairs = (part.partition("=") for part in self.split(","))
        return {name.strip(): value.strip() for name, _, value in pairs}


def typed(number: float, type_: Type) -> TypedInt | TypedFloat:
    result = TypedInt(number) if isinstance(number, int) else TypedFloat(number)
    result.type = type_
    return result


def tagged(text: str, tag: str, spelling: str) -> Tagged:
    result = Tagged(text)
    result.tag, result.spelling = tag, spelling
    return result


def float_from_bits(bits: int, type_: ScalarType) -> float:
    """The value of a hexadecimal float literal. Raises ValueError where the bits do not fit the type."""
    if type_.name not in _FLOAT_FORMATS or not 0 <= bits < 1 << type_.bits:
        raise ValueError(f"{bits:#x} is no bit pattern of {type_}")
    layout = _FLOAT_FORMATS[type_.name]
    word = bits << 16 if type_.name == "bf16" else bits
    return float(struct.unpack(layout, word.to_bytes(struct.calcsize(layout), "little"))[0])


def float_bits(number: float, type_: ScalarType) -> int:
    """The bits of the nearest value of the type, ties to even."""
    layout = _FLOAT_FORMATS.get(type_.name, "<f")
    try:
        packed = struct.pack(layout, number)
    except OverflowError:
        packed = struct.pack(layout, math.copysign(math.inf, number))
    bits = int.from_bytes(packed, "little")
    if type_.name != "bf16":
        return bits
    return bits >> 16 | 0x40 if math.isnan(number) else (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def spell_float(number: float, type_: Type | None) -> str:
    if not math.isfinite(number):
        return f"0x{float_bits(number, type_):X}" if isinstance(type_, ScalarType) else repr(float(number))
    digits, _, exponent = repr(float(number)).partition("e")
    return (digits if "." in digits else digits + ".0") + (f"e{exponent}" if exponent else "")


def spell_string(text: str) -> str:
    data = text.encode(errors="replace")
    return (
        '"' + "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data) + '"'
    )


def spell_name(name: str) -> str:
    return name if _BARE_NAME.fullmatch(name) else spell_string(name)


def spell_dictionary(attributes: Attributes) -> str:
    entries = (
        spell_name(name) if value is UNIT else f"{spell_name(name)} = {spell_attribute(value)}"
        for name, value in attributes.items()
    )
    return "{" + ", ".join(entries) + "}"


def spell_attribute(value: Any) -> str:
    match value:
        case bool():
            return str(value).lower()
        case TypedInt():
            return f"{int(value)} : {value.type}"
        case TypedFloat():
            return f"{spell_float(value, value.type)} : {value.type}"
        case float():
            return spell_float(value, None)
        case Tagged():
            return value.spelling if value.type is None else f"{value.spelling} : {value.type}"
        case Symbol():
            return "@" + spell_name(value)
        case str():
            return spell_string(value)
        case bytes():
            return f'"0x{value.hex()}"'
        case DenseArray():
            return f"array<{value.element}{': ' if value else ''}{', '.join(map(spell_attribute, value))}>"
        case list() | tuple():
            return f"[{', '.join(map(spell_attribute, value))}]"
        case dict():
            return spell_dictionary(value)
    return str(value)
