"""Drops a wrap-around whose elements are never stored.

A Triton matmul often reads rows `(start + arange) % M` only to stay inside the array, and masks its store by
`start + arange < M`. The load can then be masked in the same way, and is one plain transfer.
"""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.dataflow import post_order
from ptogen.ir.nodes import Value
from ptogen.symbolic.polynomials import Atom
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.integers import Integers
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index
from ptogen.tensor.transforms.axes import Dimension, Dimensions, block_of, unshare


def drop_wraps(kernel: Kernel) -> None:
    accesses = (op.access for op in kernel.body.find(ops.Load))
    if any(axis.modulus is not None for access in accesses for axis in access.axes):
        unshare(kernel)
        _Dropper(Builder(kernel)).apply()


class _Dropper(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.integers = Integers()
        self.dimensions = Dimensions(builder.kernel.body)
        self.accesses: dict[Dimension, list[tuple[ops.MemoryOp, Axis]]] = {}
        for op in builder.kernel.body.walk():
            if isinstance(op, ops.MemoryOp):
                for dimension, axis in zip(self.dimensions.all_of(block_of(op)), op.access.axes, strict=True):
                    self.accesses.setdefault(dimension, []).append((op, axis))

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.Load):
            return self.copy(op)
        b, access = self.b, op.access.substituted(self.new)
        offset, axes = access.offset, list(access.axes)
        for number, axis in enumerate(access.axes):
            if axis.modulus is not None and self.is_unused(
                self.dimensions.of(op.result, number), op.access.axes[number]
            ):
                high = b.index("minsi", axis.end, b.index("subi", axis.modulus, axis.first))
                axes[number] = Axis(axis.size, axis.stride, axis.low, high)
                offset = b.advanced(offset, axis.first, axis.stride)
        return [b.load(replace(access, offset=offset, axes=tuple(axes)), self.new(op.operands[0]))]

    def is_unused(self, dimension: Dimension, wrapped: Axis) -> bool:
        if wrapped.size == 1 or not self.dimensions.is_parallel(dimension):
            return False
        for op, axis in self.accesses[dimension]:
            if axis.indices or op.access.offsets or op.access.mask:  # what was loaded might become an address
                return False
            if op.has_effect and not _ends_before_wrap(self.integers, axis.end, wrapped):
                return False
        return True


def _ends_before_wrap(integers: Integers, end: Index, wrapped: Axis) -> bool:
    assert wrapped.modulus is not None
    period, first = integers.of(wrapped.modulus), integers.of(wrapped.first)
    # Taking the remainder first only makes the wrap come later.
    match first.only_atom:
        case Atom(value=Value(op=ops.Map(function="remsi", operands=[dividend, divisor])) as remainder):
            first = integers[dividend] if (integers[remainder], integers[divisor]) == (first, period) else first
    return any((period - first - integers.of(bound)).low >= 0 for bound in post_order(end, _upper_bounds))


def _upper_bounds(index: Index) -> Sequence[Index]:
    op = index.op if isinstance(index, Value) else None
    return op.operands if isinstance(op, ops.Map) and op.function == "minsi" else []
