"""Computes blocks of shape 2x2x...x2, in which Triton writes its sorts and flips, as vectors.

As matrices they would have two columns, and be mostly padding. In a vector, each axis is one bit of the position.
"""

from collections import Counter
from collections.abc import Sequence

from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.machine_ops import UnsharedIota
from ptogen.tensor.block.ops import Op
from ptogen.tensor.block.rewriter import Rewriter, combine
from ptogen.tensor.block.values import DType, Shape, Value, dense_strides
from ptogen.tensor.passes.job import Job
from ptogen.tensor.passes.simplify import simplified


def straighten_sorts(job: Job) -> None:
    if any(map(_is_on_pairs, job.kernel.body.walk())):
        job.kernel = simplified(_Straightener(Builder(job.kernel)).rebuilt())


def _is_on_pairs(op: Op) -> bool:
    if not isinstance(op, ops.Map | ops.Broadcast | ops.Reduce):
        return False
    shape = op.operands[0].shape if isinstance(op, ops.Reduce) else op.result.shape
    return len(shape) > 2 and max(shape) == 2 and not (isinstance(op, ops.Reduce) and shape[op.axis] == 1)


class _Straightener(Rewriter):
    """Each result is reshaped to its old shape, which the next op here undoes."""

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not _is_on_pairs(op):
            return self.copy(op)
        b, shape, size = self.b, op.result.shape, op.result.size
        if isinstance(op, ops.Reduce):
            distance = dense_strides(op.operands[0].shape)[op.axis]
            positions = self.positions(size)
            first = b.map("addi", positions, b.map("andi", positions, -distance))
            pairs = (first, b.map("addi", first, distance))
            halves = ([b.take(self.vector(each), places, 0) for each in op.operands] for places in pairs)
            return [b.reshape(each, shape) for each in combine(self, op.regions[0], *halves)]
        operands = [self.spread(operand, shape, size) for operand in op.operands]
        result = b.map(op.function, *operands, dtype=op.result.dtype) if isinstance(op, ops.Map) else operands[0]
        return [b.reshape(b.broadcast(result, (size,)), shape)]

    def positions(self, size: int) -> Value:
        """A sort goes through all distances many times, and has no room to keep the places for each."""
        return self.b.iota(1) if size == 1 else self.b.append(UnsharedIota([], [Value(DType.I32, (size,))])).result

    def vector(self, old: Value) -> Value:
        return self.b.reshape(self.new(old), (old.size,))

    def spread(self, old: Value, shape: Shape, size: int) -> Value:
        """What broadcasts to a vector as the old value does to `shape`."""
        b = self.b
        if old.size in (1, size):
            return self.vector(old) if old.shape else self.new(old)
        masks = Counter[int]()  # of the bits that move down by each amount
        for length, own, full in zip(old.shape, dense_strides(old.shape), dense_strides(shape), strict=True):
            if length > 1:
                masks[full.bit_length() - own.bit_length()] += own
        positions, places = self.positions(size), b.constant(0, DType.I32)
        for shift, mask in masks.items():
            places = b.map("addi", places, b.map("andi", b.map("shrsi", positions, shift), mask))
        return b.take(self.vector(old), places, 0)
