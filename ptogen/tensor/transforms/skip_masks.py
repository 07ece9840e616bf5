"""Skips a `select` on a range mask, such as `start + arange < n`, in the blocks where the mask is all true.

That is most blocks, and the scalar unit can tell from the ends of the ranges.
"""

from collections.abc import Sequence

from ptogen.ir.dataflow import remove_dead
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I1
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Nested, Rewriter
from ptogen.tensor.block.types import Index

_SMALLEST = 256  # elements; below it the test saves too little
_MOST_OPS = 24
_ORDERS = ("cmpi.slt", "cmpi.sle", "cmpi.sgt", "cmpi.sge")


def skip_masks(kernel: Kernel) -> None:
    if any(map(_mask_ops, kernel.body.walk())):
        _Skipper(Builder(kernel)).apply()
        remove_dead(kernel.body)


def _mask_ops(op: Operation) -> list[Operation]:
    """If the op is a large `select` on a range mask, the ops that make the mask, in order."""
    if not (isinstance(op, ops.Map) and op.function == "select" and op.result.size >= _SMALLEST):
        return []
    found: dict[Operation, None] = {}

    def visit(value: Value, budget: int) -> bool:
        if not value.shape or value.op in found:
            return True
        if not (value.op and budget and _is_monotonic(value.op)):
            return False
        is_range = all(visit(operand, budget - 1) for operand in value.op.operands)
        found[value.op] = None
        return is_range

    return list(found) if visit(op.operands[0], _MOST_OPS) else []


def _is_monotonic(op: Operation) -> bool:
    if not isinstance(op, ops.Map):
        return isinstance(op, ops.Iota | ops.Reshape | ops.Broadcast)
    if op.function == "muli":
        return (constant_of(op.operands[1]) or 0) > 0
    if op.operands[0].dtype is I1:
        return op.function == "andi"
    return op.function in ("addi", "subi", "extsi", *_ORDERS)


class _Skipper(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.ends: dict[Value, tuple[Index, Index]] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        mask_ops = _mask_ops(op)
        if not mask_ops:
            return self.copy(op)

        def masked() -> list[Value]:
            inner = Nested(self)
            inner.run([*mask_ops, op])
            return [inner.new(op.result)]

        self.ends.clear()
        kept = self.new(op.operands[1])
        return self.b.branch(self.is_all(op.operands[0]), lambda: [self.b.broadcast(kept, op.result.shape)], masked)

    def is_all(self, mask: Value) -> Value:
        b, op = self.b, mask.op
        if not mask.shape or op is None:
            return self.new(mask)
        if not isinstance(op, ops.Map):
            return self.is_all(op.operands[0])
        if op.function == "andi":
            return b.map("andi", *map(self.is_all, op.operands))
        left, right = map(self.ends_of, op.operands)
        is_below = op.function in ("cmpi.slt", "cmpi.sle")
        return b.compare(op.function[5:], left[is_below], right[not is_below])

    def ends_of(self, value: Value) -> tuple[Index, Index]:
        """The least and the greatest element."""
        if value not in self.ends:
            self.ends[value] = self._ends_of(value)
        return self.ends[value]

    def _ends_of(self, value: Value) -> tuple[Index, Index]:
        b, op = self.b, value.op
        if not value.shape or op is None:
            return self.new(value), self.new(value)
        if isinstance(op, ops.Iota):
            return 0, value.size - 1
        left, *others = map(self.ends_of, op.operands)
        if not (isinstance(op, ops.Map) and others):
            return left
        right = others[0][::-1] if op.function == "subi" else others[0]
        return b.index(op.function, left[0], right[0]), b.index(op.function, left[1], right[1])
