"""Drops the lower bound of an axis where it cannot bite, as with a block pointer that only moves forward.

A bound that may be positive costs a second, slower form of the transfer, and keeps it off the cube.
"""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.dataflow import flows
from ptogen.tensor.block.ops import Op, Region, constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.values import Index, Value
from ptogen.tensor.transforms.job import Job

_SIGN_OF_FIRST = frozenset({"extsi", "remsi", "divsi", "floordivsi", "ceildivsi", "shli", "shrsi"})


def drop_bounds(job: Job) -> None:
    accesses = (op.access for op in job.kernel.body.find(ops.MemoryOp))
    if any(isinstance(axis.low, Value) for access in accesses for axis in access.axes):
        job.kernel = _Dropper(Builder(job.kernel)).rebuilt()


class _Signs:
    """It takes divisors to be positive and sums not to overflow, so what it finds is checked at run time."""

    def __init__(self, body: Region) -> None:
        self.sources: dict[Value, list[Value]] = {}
        for flow in (flow for op in body.walk() for flow in flows(op)):
            self.sources.update((port.value, [source.value for source in flow.sources]) for port in flow.targets)
        self.counters = {op.regions[0].arguments[0]: op.operands[:1] for op in body.find(ops.For)}
        self.sources |= self.counters

    def holds(self, value: Value, sign: int, assumed: set[tuple[Value, int]]) -> bool:
        """Whether `sign * value >= 0`, given that it is so for everything on the way here."""
        number, op = constant_of(value), value.op
        if number is not None:
            return sign * number >= 0
        if (value, sign) in assumed:
            return True
        assumed.add((value, sign))
        if value in self.sources:
            grows_wrongly = value in self.counters and sign < 0
            return not grows_wrongly and all(self.holds(source, sign, assumed) for source in self.sources[value])
        if not isinstance(op, ops.Map):
            return isinstance(op, ops.ProgramId | ops.NumPrograms) and sign > 0
        if op.function in _SIGN_OF_FIRST:
            return self.holds(op.operands[0], sign, assumed)
        if op.function not in ("addi", "subi", "muli", "minsi", "maxsi"):
            return False
        signs = [sign, -sign if op.function == "subi" else sign]
        if op.function == "muli":
            other = -1 if (constant_of(op.operands[1]) or 0) < 0 else 1
            signs = [sign * other, other]
        return all(self.holds(operand, each, assumed) for operand, each in zip(op.operands, signs, strict=True))


class _Dropper(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.signs = _Signs(builder.kernel.body)

    def is_idle(self, low: Index) -> bool:
        return isinstance(low, Value) and self.signs.holds(low, -1, set())

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.MemoryOp):
            return self.copy(op)
        twin = op.copied(self.new)
        axes = list(twin.access.axes)
        for number, old in enumerate(op.access.axes):
            if self.is_idle(old.low):
                self.b.check(self.b.compare("sle", axes[number].low, 0), "an offset has overflowed or turned negative")
                axes[number] = replace(axes[number], low=0)
        twin.access = replace(twin.access, axes=tuple(axes))
        return self.b.append(twin).results
