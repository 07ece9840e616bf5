"""Drops a wrap-around whose elements are never stored.

A Triton matmul often reads rows `(start + arange) % M` only to stay inside the array, and masks its store by
`start + arange < M`. The load can then be masked in the same way, and is one plain transfer.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import Op, constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.values import Index, Value
from ptogen.tensor.passes.axes import Dimension, Dimensions, block_of, unshared
from ptogen.tensor.passes.job import Job


def drop_wraps(job: Job) -> None:
    accesses = (op.access for op in job.kernel.body.walk() if isinstance(op, ops.Load))
    if any(axis.modulus is not None for access in accesses for axis in access.axes):
        job.kernel = _Dropper(Builder(unshared(job.kernel))).rebuilt()


class _Dropper(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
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
                offset = b.index("addi", offset, b.index("muli", axis.first, axis.stride))
        return [b.load(replace(access, offset=offset, axes=tuple(axes)), self.new(op.operands[0]))]

    def is_unused(self, dimension: Dimension, wrapped: Axis) -> bool:
        if not self.dimensions.is_parallel(dimension):
            return False
        for op, axis in self.accesses[dimension]:
            if axis.indices or op.access.offsets or op.access.mask:  # what was loaded might become an address
                return False
            if op.has_effect and not _ends_before_wrap(axis.end, wrapped):
                return False
        return True


def _ends_before_wrap(end: Index, wrapped: Axis) -> bool:
    assert wrapped.modulus is not None
    slack: Counter[Value | None] = Counter()
    first = _unwidened(wrapped.first)
    # Taking the remainder first only makes the wrap come later.
    if isinstance(first, Value) and isinstance(first.op, ops.Map) and first.op.function == "remsi":
        dividend, divisor = first.op.operands
        first = dividend if _unwidened(divisor) == _unwidened(wrapped.modulus) else first
    for term, factor in (wrapped.modulus, 1), (first, -1), (end, -1):
        _add_terms(slack, term, factor)
    return slack.pop(None, 0) >= 0 and not any(slack.values())


def _unwidened(index: Index) -> Index:
    while isinstance(index, Value) and isinstance(index.op, ops.Map) and index.op.function == "extsi":
        index = index.op.operands[0]
    number = constant_of(index) if isinstance(index, Value) else None
    return index if number is None else int(number)


def _add_terms(total: Counter[Value | None], index: Index, factor: int, depth: int = 12) -> None:
    """Adds a multiple of a scalar to a sum of unknowns, in which None stands for 1."""
    index = _unwidened(index)
    if isinstance(index, int):
        total[None] += factor * index
        return
    function = index.op.function if isinstance(index.op, ops.Map) and depth else ""
    operands = [_unwidened(operand) for operand in index.op.operands] if index.op else []
    if function in ("addi", "subi"):
        _add_terms(total, operands[0], factor, depth - 1)
        _add_terms(total, operands[1], factor if function == "addi" else -factor, depth - 1)
    elif function == "muli" and isinstance(operands[1], int):
        _add_terms(total, operands[0], factor * operands[1], depth - 1)
    else:
        total[index] += factor
