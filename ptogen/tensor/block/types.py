"""The types of the block dialect, and arithmetic on shapes.

A block is a `tensor` of fixed shape, and shape `()` stands for a scalar. Integers have no sign: as in `arith`, the
function says how to read them.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

from ptogen.ir.nodes import Value
from ptogen.ir.types import (
    BF16,
    F16,
    F32,
    F64,
    I1,
    I8,
    I16,
    I32,
    I64,
    ON_CUBE,
    ScalarType,
    ShapedType,
    Type,
    scalar_type,
)

Shape = tuple[int, ...]
Number = int | float
# An offset, stride or bound: a Python int where it is known, else an integer scalar (i64 once inside an op).
Index = int | Value

F8E4M3, F8E5M2 = scalar_type("f8E4M3FN"), scalar_type("f8E5M2")
DTYPES = (I1, I8, I16, I32, I64, F8E4M3, F8E5M2, F16, BF16, F32, F64)


@lru_cache(maxsize=4096)
def block_type(dtype: ScalarType, shape: Shape, on_cube: bool = False) -> Type:
    return ShapedType("tensor", shape, dtype, (ON_CUBE,) * on_cube) if shape else dtype


def block_value(dtype: ScalarType, shape: Shape, name: str = "", on_cube: bool = False) -> Value:
    return Value(block_type(dtype, shape, on_cube), name)


def integer_type(bits: int) -> ScalarType:
    return scalar_type(f"i{bits}")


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


def slot_elements(block: Value) -> int:
    """The room for a block in a workspace, such that no two cores share a cache line."""
    return round_up(block.size, 64)
