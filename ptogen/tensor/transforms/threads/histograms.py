"""Counts a histogram with atomics on a workspace, in place of comparing each value with each bin."""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.dataflow import remove_dead
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I1, I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.transforms.combiners import native_function
from ptogen.tensor.transforms.spill import new_slot
from ptogen.tensor.transforms.threads.estimate import counting_pays


def count_histograms(kernel: Kernel) -> None:
    if kernel.threads and any(map(_counted, kernel.body.walk())):
        _Counter(Builder(kernel)).apply()
        remove_dead(kernel.body)


def _counted(op: Operation) -> list[Value] | None:
    """The row of values, and any row that masks them, if the op sums `values == iota` over each row."""
    if not (isinstance(op, ops.Reduce) and op.axis == 1 and op.result.dtype is I32 and native_function(op) == "addi"):
        return None
    match op.operands[0].op:
        case ops.Map(function="extui", operands=[hits]) if hits.dtype is I1 and len(hits.shape) == 2:
            parts = hits.op.operands if isinstance(hits.op, ops.Map) and hits.op.function == "andi" else [hits]
        case _:
            return None
    match parts[0].op:
        case ops.Map(
            function="cmpi.eq", operands=[values, Value(op=ops.Reshape(operands=[Value(op=ops.Iota())])) as bins]
        ):
            rows = [values, *parts[1:]]
            fits = bins.shape == (hits.shape[0], 1) and all(each.shape == (1, hits.shape[1]) for each in rows)
            return rows if fits else None
    return None


class _Counter(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        b, rows = self.b, _counted(op)
        if not rows or not (b.kernel.threads == "all" or counting_pays(rows[0].size, op.result.size)):
            return self.copy(op)
        values, *masks = (b.reshape(self.new(row), (row.size,)) for row in rows)
        live = b.map("cmpi.ult", values, op.result.size)
        bins = new_slot(b, op.result)
        b.store(bins, b.constant(0, I32))
        hit = replace(
            bins, axes=(Axis(values.size, 0),), offsets=values, mask=b.map("andi", live, *masks) if masks else live
        )
        b.store(hit, b.constant(1, I32), adds=True)
        return [b.load(bins)]
