"""Checks a caller's arguments against a kernel's parameters, and packs them into eight-byte slots."""

import numbers
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ptogen.common.errors import ArgumentError
from ptogen.cxx.signature import Parameter, Supplier
from ptogen.runner.dtypes import Array, as_array, holds, is_float, numpy_dtype
from ptogen.runner.regions import SLOT, HostRange

MOST_BLOCKS = (1 << 31) - 1
_FFTS_AREA = np.zeros(256, np.uint64)


class Interior(np.ndarray[Any, Any]):
    """An array that stands for a pointer into a larger one, all of which the kernel may touch."""

    whole: Array


@dataclass
class Packed:
    slots: bytes = b""
    regions: list[HostRange] = field(default_factory=list)

    def add_number(self, bits: int) -> None:
        self.slots += bits.to_bytes(SLOT, sys.byteorder)

    def add_array(self, array: Array, name: str) -> None:
        self.regions.append(region_of(array, name, len(self.slots)))
        self.add_number(array.ctypes.data)


def region_of(array: Array, name: str, slot: int | None = None) -> HostRange:
    if isinstance(array, Interior):
        return region_of(array.whole, name, slot)
    size = array.nbytes
    if size and not array.flags.c_contiguous:
        size = array.itemsize + sum((n - 1) * stride for n, stride in zip(array.shape, array.strides, strict=True))
    return HostRange(array.ctypes.data, size, name, not array.flags.writeable, array, slot)


def pack(kernel: str, parameters: Sequence[Parameter], values: Sequence[object], *, strided: bool = False) -> Packed:
    """One slot for each parameter; `values` are for those that the caller supplies."""
    check_count(kernel, [parameter for parameter in parameters if parameter.supplier is Supplier.CALLER], values)
    packed, remaining = Packed(), iter(values)
    for parameter in parameters:
        if parameter.supplier is Supplier.FFTS:
            packed.add_array(_FFTS_AREA, parameter.name)
        elif parameter.supplier is not Supplier.CALLER:
            packed.add_number(0)
        elif not parameter.is_array:
            _add_scalar(packed, kernel, parameter, next(remaining))
        elif (value := next(remaining)) is None or (type(value) is int and value == 0):
            packed.add_number(0)
        else:
            packed.add_array(checked_array(kernel, parameter, value, strided=strided), parameter.name)
    return packed


def check_count(kernel: str, parameters: Sequence[Parameter], values: Sequence[object]) -> None:
    if len(values) != len(parameters):
        count = f"{len(parameters)} argument{'s' * (len(parameters) != 1)}"
        raise ArgumentError(f"{kernel} takes {count} ({', '.join(map(str, parameters))}), but got {len(values)}")


def checked_blocks(blocks: object) -> int:
    if isinstance(blocks, tuple | list) and len(blocks) == 1:
        blocks = blocks[0]
    if not isinstance(blocks, numbers.Integral) or not 1 <= int(blocks) <= MOST_BLOCKS:
        raise ArgumentError(f"blocks must be one whole number from 1 to {MOST_BLOCKS}, not {blocks!r}")
    return int(blocks)


def checked_array(kernel: str, parameter: Parameter, value: object, *, strided: bool = False) -> Array:
    """`strided` is for kernels that take their strides as arguments."""
    try:
        array = as_array(value)
    except ValueError as error:
        raise _refusal(kernel, parameter, f"cannot be used: {error}") from None
    if array is None:
        raise _refusal(kernel, parameter, f"must be a NumPy array or a CPU tensor, not {_describe(value)}")
    if not holds(array.dtype, parameter.dtype):
        wanted = f"dtype {numpy_dtype(parameter.dtype)}" if parameter.dtype else "a dtype of plain numbers"
        raise _refusal(kernel, parameter, f"must have {wanted}, not {array.dtype}")
    if not (array.flags.c_contiguous or (strided and min(array.strides) >= 0)):
        found = f"has shape {array.shape} and strides {array.strides}"
        raise _refusal(kernel, parameter, f"must be C-contiguous, but {found}; pass np.ascontiguousarray of it")
    if not array.flags.aligned:
        raise _refusal(kernel, parameter, "is not aligned to its element size; pass a copy")
    return array


def checked_number(kernel: str, parameter: Parameter, value: object) -> int | float:
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if is_float(parameter.dtype):
        if not isinstance(value, numbers.Real) or (isinstance(value, int) and abs(value) > sys.float_info.max):
            raise _refusal(kernel, parameter, f"must be a number, not {_describe(value)}")
        return float(value)
    if not isinstance(value, numbers.Integral):
        raise _refusal(kernel, parameter, f"must be a whole number, not {_describe(value)}")
    bits = 1 if parameter.dtype == "i1" else 8 * numpy_dtype(parameter.dtype).itemsize
    lowest = 0 if (parameter.dtype or "").startswith("u") else -(1 << bits - 1)
    if not lowest <= int(value) < 1 << bits:  # MLIR's integers have no sign, so either reading is taken
        raise _refusal(kernel, parameter, f"cannot hold {value}")
    return int(value)


def _add_scalar(packed: Packed, kernel: str, parameter: Parameter, value: object) -> None:
    if parameter.dtype is None:
        content = value.tobytes() if isinstance(value, np.ndarray | np.generic) else value
        if not isinstance(content, bytes) or len(content) != parameter.size:
            raise _refusal(kernel, parameter, "is a struct: pass that many bytes, or a NumPy record of that size")
        if len(content) > SLOT:
            return packed.add_array(np.frombuffer(content, np.uint8).copy(), parameter.name)
    elif is_float(parameter.dtype):
        with np.errstate(over="ignore"):
            content = np.array(checked_number(kernel, parameter, value)).astype(numpy_dtype(parameter.dtype)).tobytes()
    else:
        modulus = 2 if parameter.dtype == "i1" else 1 << 8 * SLOT
        return packed.add_number(int(checked_number(kernel, parameter, value)) % modulus)
    packed.slots += content.ljust(SLOT, b"\0")


def _describe(value: object) -> str:
    return repr(value) if isinstance(value, numbers.Number) else f"a value of type {type(value).__name__}"


def _refusal(kernel: str, parameter: Parameter, complaint: str) -> ArgumentError:
    return ArgumentError(f"argument `{parameter}` of {kernel} {complaint}")
