"""Element types, values and buffers of a block program."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptogen.tensor.block.ops import Op

Shape = tuple[int, ...]
Number = int | float


class DType(Enum):
    """An element type, spelled as in MLIR. Integers have no sign: as in `arith`, the function says how to read them."""

    I1 = "i1"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    F8E4M3 = "f8E4M3FN"
    F8E5M2 = "f8E5M2"
    F16 = "f16"
    BF16 = "bf16"
    F32 = "f32"
    F64 = "f64"

    def __init__(self, spelling: str) -> None:
        self.is_float = spelling[0] != "i"
        self.bits = int(spelling.lstrip("bfi").partition("E")[0])
        self.bytes = max(1, self.bits // 8)

    def __str__(self) -> str:
        return self.value


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(number: int, multiple: int) -> int:
    return ceil_div(number, multiple) * multiple


def squeezed(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def dense_strides(shape: Sequence[int | None]) -> tuple[int, ...]:
    """Row-major. A size that is not known counts as 0."""
    return tuple(math.prod(size or 0 for size in shape[axis + 1 :]) for axis in range(len(shape)))


def integer_type(bits: int) -> DType:
    return DType(f"i{bits}")


def wrap(number: int, dtype: DType) -> int:
    """How an integer constant is kept: in the signed range of its type, and as 0 or 1 for `i1`."""
    if dtype is DType.I1:
        return number & 1
    half = 1 << (dtype.bits - 1)
    return (number + half) % (2 * half) - half


class Value:
    """An immutable block of a fixed shape. Shape `()` is a scalar. Values compare by identity."""

    __slots__ = ("dtype", "name", "on_cube", "op", "shape")

    def __init__(self, dtype: DType, shape: Shape = (), name: str = "", on_cube: bool = False) -> None:
        self.dtype = dtype
        self.shape = shape
        self.on_cube = on_cube  # set by placement: the block lives in the cube core's memories
        self.name = name  # only a hint, for printing and for the C++
        self.op: Op | None = None  # what computes it; None for parameters and region arguments

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def like(self) -> Value:
        return Value(self.dtype, self.shape, self.name, self.on_cube)

    def __repr__(self) -> str:
        return f"<{self.name or 'value'}: {'x'.join([*map(str, self.shape), str(self.dtype)])}>"


# An offset, stride or bound: a Python int where it is known, else an integer scalar (i64 once inside an op).
Index = int | Value


class Buffer:
    """An array in global memory that a kernel receives. It has no shape: an `Access` addresses it by element."""

    __slots__ = ("dtype", "name", "parameter")

    def __init__(self, name: str, dtype: DType, parameter: Buffer | None = None) -> None:
        self.name = name
        self.dtype = dtype
        self.parameter: Buffer = parameter or self

    def viewed_as(self, dtype: DType) -> Buffer:
        """The same bytes as elements of another type; offsets then count in that type."""
        return self.parameter if dtype is self.parameter.dtype else Buffer(self.name, dtype, self.parameter)

    def __repr__(self) -> str:
        return f"<{self.name}: *{self.dtype}>"
