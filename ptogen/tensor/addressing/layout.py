"""How the ops that only rearrange a block move its axes."""

from ptogen.ir.nodes import Operation, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder


def long_axes(value: Value) -> list[int]:
    return [axis for axis, size in enumerate(value.shape) if size > 1]


def moved_axes(op: Operation | None) -> dict[int, int] | None:
    """Where each axis longer than 1 ends up, or None if `op` does more than move and repeat whole axes."""
    if isinstance(op, ops.Broadcast):
        return {axis: axis for axis in long_axes(op.operands[0])}
    if isinstance(op, ops.Transpose):
        return {axis: op.order.index(axis) for axis in long_axes(op.operands[0])}
    if isinstance(op, ops.Reshape):
        before, after = long_axes(op.operands[0]), long_axes(op.result)
        if [op.operands[0].shape[axis] for axis in before] == [op.result.shape[axis] for axis in after]:
            return dict(zip(before, after, strict=True))
    return None


def moved(b: Builder, part: Value, op: Operation) -> Value:
    """Rearranges a value that broadcasts to the operand of `op`, so that it broadcasts to the result."""
    if isinstance(op, ops.Transpose):
        return b.transpose(part, op.order)
    sizes = {new: part.shape[old] for old, new in (moved_axes(op) or {}).items()}
    return b.reshape(part, tuple(sizes.get(axis, 1) for axis in range(len(op.result.shape))))
