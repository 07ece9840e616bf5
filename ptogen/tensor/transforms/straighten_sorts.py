"""Computes blocks of shape 2x2x...x2, in which Triton writes its sorts and flips, as matrices with a row for each sort.

Flattened like other blocks, they would have two columns and be mostly padding. Here each axis is one bit of the row
or of the column.
"""

import math
from collections import Counter
from collections.abc import Sequence

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import UnsharedIota
from ptogen.tensor.block.rewriter import Rewriter, combine
from ptogen.tensor.block.types import Shape, block_value, dense_strides
from ptogen.tensor.transforms.simplify import simplify


def straighten_sorts(kernel: Kernel) -> None:
    chosen = [op for op in kernel.body.walk() if _pairs(op)]
    if chosen:
        reduced = (op.axis for op in chosen if isinstance(op, ops.Reduce) and _pairs(op)[0] <= 2)
        _Straightener(Builder(kernel), min(reduced, default=0)).apply()
        simplify(kernel)


def _pairs(op: Operation) -> Shape:
    """The shape that the op works on, if it is one for this pass. A flip keeps its rows as a first axis."""
    if not isinstance(op, ops.Map | ops.Broadcast | ops.Reduce):
        return ()
    shape = op.operands[0].shape if isinstance(op, ops.Reduce) else op.result.shape
    is_fit = len(shape) > 2 and max(shape[1:]) <= 2 and (shape[0] <= 2 or len(shape) > 3)
    return shape if is_fit and not (isinstance(op, ops.Reduce) and shape[op.axis] != 2) else ()


class _Straightener(Rewriter):
    """Each result is reshaped to its old shape, which the next op here undoes."""

    def __init__(self, builder: Builder, row_axes: int) -> None:
        super().__init__(builder)
        self.row_axes = row_axes  # those before the first that a sort reduces
        self.sides: tuple[slice, ...] = ()  # the axes that make the current op's rows, and its columns

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not _pairs(op):
            return self.copy(op)
        first_column = 1 if _pairs(op)[0] > 2 else self.row_axes
        self.sides = (slice(first_column), slice(first_column, None))
        b, shape, size = self.b, op.result.shape, self.size_of(op.result)
        if isinstance(op, ops.Reduce):
            distance, columns = dense_strides(op.operands[0].shape)[op.axis], self.positions(size[1], 1)
            first = b.map("addi", columns, b.map("andi", columns, -distance))
            pairs = (first, b.map("addi", first, distance))
            halves = ([b.take(self.matrix(each), places, 1) for each in op.operands] for places in pairs)
            return [b.reshape(each, shape) for each in combine(self, op.body, *halves)]
        operands = [self.spread(operand, shape) if operand.shape else self.new(operand) for operand in op.operands]
        result = b.map(op.function, *operands, dtype=op.result.dtype) if isinstance(op, ops.Map) else operands[0]
        return [b.reshape(b.broadcast(result, size), shape)]

    def size_of(self, old: Value) -> Shape:
        return tuple(math.prod(old.shape[side]) for side in self.sides)

    def matrix(self, old: Value) -> Value:
        return self.b.reshape(self.new(old), self.size_of(old))

    def positions(self, size: int, axis: int) -> Value:
        """A sort goes through all distances many times, and has no room to keep the places for each."""
        b = self.b
        return b.along(
            b.iota(1) if size == 1 else b.append(UnsharedIota.create([], [block_value(I32, (size,))])).result, axis, 2
        )

    def spread(self, old: Value, shape: Shape) -> Value:
        """What broadcasts to the matrix for `shape` as the old block does to `shape`."""
        b, block = self.b, self.matrix(old)
        for axis, side in enumerate(self.sides):
            own, full = old.shape[side], shape[side]
            if block.shape[axis] > 1 and own != full:
                masks = Counter[int]()  # of the bits that move down by each amount
                for length, bit, full_bit in zip(own, dense_strides(own), dense_strides(full), strict=True):
                    if length > 1:
                        masks[full_bit.bit_length() - bit.bit_length()] += bit
                positions, places = self.positions(math.prod(full), axis), b.constant(0, I32)
                for shift, mask in masks.items():
                    places = b.map("addi", places, b.map("andi", b.map("shrsi", positions, shift), mask))
                block = b.take(block, places, axis)
        return block
