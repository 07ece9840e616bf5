"""Drops the lower bound of an axis where it is never positive, as with a block pointer that only moves forward.

A bound that may be positive costs a second, slower form of the transfer, and keeps it off the cube.
"""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.nodes import Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.integers import Integers
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index


def drop_bounds(kernel: Kernel) -> None:
    accesses = (op.access for op in kernel.body.find(ops.MemoryOp))
    if any(isinstance(axis.low, Value) for access in accesses for axis in access.axes):
        _Dropper(Builder(kernel)).apply()


class _Dropper(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.integers = Integers()
        self.integers.divisors_are_positive = True  # and sums do not overflow, so what is found is checked at run time

    def is_redundant(self, low: Index) -> bool:
        return isinstance(low, Value) and self.integers[low].high <= 0

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.MemoryOp):
            return self.copy(op)
        twin = op.copied(self.new)
        axes = list(twin.access.axes)
        for number, old in enumerate(op.access.axes):
            if self.is_redundant(old.low):
                self.b.check(self.b.compare("sle", axes[number].low, 0), "an offset has overflowed or turned negative")
                axes[number] = replace(axes[number], low=0)
        twin.access = replace(twin.access, axes=tuple(axes))
        return self.b.append(twin).results
