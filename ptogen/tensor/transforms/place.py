"""Places blocks on the cube or the vector cores, and inserts a channel wherever one crosses to the other side.

Dots go to the cube, with the loads that feed them, the loop variables that they accumulate into and the stores that
drain them. A block crosses where it is defined, so one made before a loop crosses once.
"""

from collections.abc import Sequence

from ptogen.ir.dataflow import remove_dead
from ptogen.ir.nodes import Block, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import Channel, Route, receive, send
from ptogen.tensor.block.ops import constant_of, set_yields
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import block_value
from ptogen.tensor.transforms.residence import Residence


def place(kernel: Kernel) -> None:
    if kernel.body.find(ops.Dot):
        _Placer(kernel).apply()
        remove_dead(kernel.body)


def _on_cube(value: Value) -> Value:
    return block_value(value.dtype, value.shape, value.name, on_cube=True)


class _Placer(Rewriter):
    """`values` holds each old block's form on the vector cores; what nothing there reads is removed afterwards."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.residence = Residence(kernel)
        self.operands: dict[Value, Value] = {}  # in L1
        self.totals: dict[Value, Value] = {}  # in the accumulator
        self.channels = 0

    def cross(self, value: Value, route: Route) -> Value:
        channel = Channel(self.channels, route)
        self.channels += 1
        send(self.b, channel, value)
        return receive(self.b, channel, value)

    def inline(self, old: Block, arguments: Sequence[Value]) -> list[Value]:
        for argument, value in zip(old.arguments, arguments, strict=True):
            if argument in self.residence.operands:
                self.operands[argument] = self.cross(value, Route.TO_CUBE)
        return super().inline(old, arguments)

    def rewrite(self, op: Op) -> Sequence[Value]:
        results = self.compute(op)
        for old, new in zip(op.results, results, strict=True):
            if old in self.residence.operands and old not in self.operands:
                self.operands[old] = self.operand(op, new)
        return results

    def operand(self, op: Op, on_vector: Value) -> Value:
        if isinstance(op, ops.Load | ops.Transpose) and self.residence.is_read_by_cube(op.result):
            return self.b.append(op.copied(lambda value: self.operands.get(value) or self.new(value), _on_cube)).result
        return self.cross(on_vector, Route.TO_CUBE)

    def compute(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.Dot) and op in self.residence.dots:
            return [self.dot(op)]
        if isinstance(op, ops.For):
            return self.loop(op)
        if isinstance(op, ops.If):
            return self.branch(op)
        if op.operands and op.operands[0] in self.totals and self.residence.is_written_by_cube(op):
            twin = self.b.append(op.copied(lambda value: self.totals.get(value) or self.new(value), _on_cube))
            self.totals.update(zip(op.results, twin.results, strict=True))
            return twin.results
        return self.copy(op)

    def continued(self, start: Value) -> Value | None:
        """The accumulator that holds `start`, if it may be added to in place."""
        return self.totals.get(start) if self.residence.successor(start) else None

    def finish(self, old: Value, total: Value, addend: Value | None) -> Value:
        """Notes that `old` is an accumulator plus an addend, and returns its form on the vector cores."""
        if addend is not None and constant_of(addend) != 0:
            function = "addf" if total.dtype.is_float else "addi"
            return self.b.map(function, self.new(addend), self.cross(total, Route.TO_VECTOR))
        self.totals[old] = total
        residence, uses = self.residence, self.residence.uses[old]
        is_carried_on = len(uses) == 1 and isinstance(uses[0], ops.Yield) and total in self.carried_totals(uses[0])
        if residence.successor(old) or is_carried_on or all(map(residence.is_written_by_cube, uses)):
            return total
        return self.cross(total, Route.TO_VECTOR)

    def carried_totals(self, end: ops.Yield) -> list[Value | None]:
        assert end.parent
        pairs = zip(end.parent.arguments[1:], end.operands, strict=False)
        return [self.totals.get(yielded) for argument, yielded in pairs if argument in self.totals]

    def dot(self, op: ops.Dot) -> Value:
        left, right, *addend = op.operands
        start = self.continued(addend[0]) if addend else None
        operands = [self.operands[left], self.operands[right], *filter(None, [start])]
        total = self.b.append(ops.Dot.create(operands, [_on_cube(op.result)])).result
        return self.finish(op.result, total, addend[0] if addend and not start else None)

    def loop(self, op: ops.For) -> list[Value]:
        b, [body], firsts = self.b, op.blocks, op.operands[3:]
        resident = [position for position in range(len(firsts)) if self.residence.accumulates(op, position)]
        carried = [self.new(first) for first in firsts]
        addends: dict[int, Value] = {}
        for position in resident:
            first = firsts[position]
            if start := self.continued(first):
                carried[position] = start
            else:
                carried[position] = b.append(
                    ops.Broadcast.create([b.constant(0, first.dtype)], [_on_cube(first)])
                ).result
                addends[position] = first

        def placed_body(counter: Value, *variables: Value) -> list[Value]:
            self.totals.update((body.arguments[1 + position], variables[position]) for position in resident)
            return self.inline(body, [counter, *variables])

        start, stop, step = map(self.new, op.operands[:3])
        results = list(b.loop(start, stop, step, carried, placed_body))
        for position in resident:
            results[position] = self.finish(op.results[position], results[position], addends.get(position))
        return results

    def branch(self, op: ops.If) -> list[Value]:
        """A block that the cube fetches in one arm gets a second result, for its form in L1."""
        twin = op.copied(self.new)
        twin.set_blocks([self.region(region) for region in op.blocks])
        results = list(self.b.append(twin).results)
        for position, old in enumerate(op.results):
            if old in self.residence.operands and self.residence.is_read_by_cube(old):
                for old_arm, arm in zip(op.blocks, twin.blocks, strict=True):
                    set_yields(arm, [*arm.yields, self.operands[old_arm.yields[position]]])
                self.operands[old] = _on_cube(old)
                self.operands[old].op = twin
                twin.results.append(self.operands[old])
        return results
