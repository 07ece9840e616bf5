"""A sort along any axis of a block."""

from ptogen.ir.nodes import Value
from ptogen.ir.types import F16
from ptogen.tensor.block.builder import Builder


def sorted_along(
    b: Builder, block: Value, axis: int, descending: bool, signed: bool = True, keep: int | None = None
) -> list[Value]:
    """The first `keep` elements in order, and where each came from. It is stable, and NaN is the largest."""
    others, length = [each for each in range(len(block.shape)) if each != axis], block.shape[axis]
    keys = b.convert(block, F16) if block.dtype.is_float and block.dtype.bits < 16 else block
    rows = b.reshape(b.transpose(keys, [*others, axis]), (block.size // length, length))
    values, places = b.sort(rows, keep or length, descending, signed)
    shape, back = (*(block.shape[each] for each in others), keep or length), list(range(len(others)))
    back.insert(axis, len(others))
    return [b.transpose(b.reshape(each, shape), back) for each in (b.convert(values, block.dtype), places)]
