"""Lets the cube and vector cores run ahead of each other.

Channels get several slots. A loop whose work goes back and forth is also skewed: it is cut into stages at the
crossings, and in one trip stage s works on the iteration that the first stage had s trips ago, or 2s.
"""

from collections.abc import Sequence

from ptogen.ir.dataflow import has_effect, nested, reads, remove_dead
from ptogen.ir.nodes import Operation, Value
from ptogen.target import Arch
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import Channel, ChannelOp, Receive, Route, Send, receive, send
from ptogen.tensor.block.rewriter import Nested, Rewriter

# A channel with slots needs a cross-core flag id of its own. Those without share one id for each direction.
_CROSS_CORE_FLAGS = {Arch.A3: 11, Arch.A5: 16}
_LARGEST_WAITING = 256  # elements
SHARED_IDS = {Route.TO_VECTOR: 0, Route.TO_CUBE: 1}


def pipeline_cores(kernel: Kernel) -> None:
    if not (kernel.pipelined and (sends := kernel.body.find(Send))):
        return
    skewer = _Skewer(kernel, len(sends))
    skewer.apply()
    remove_dead(kernel.body)
    deepened = [op.number for op in sends if op.depth == 1][: skewer.spare_ids]
    for op in kernel.body.find(ChannelOp):
        if op.number in deepened:
            op.depth = 2


class _Stages:
    """The stage of each op and value of a loop's body that depends on a crossing or on a carried block.

    The others depend only on the counter, and each stage computes what it needs of them.
    """

    def __init__(self, loop: ops.For) -> None:
        [self.body] = loop.blocks
        self.ops = self.body.ops[:-1]
        self.reads = {op: reads(op) for op in self.ops}
        self.sends = {op.number: op for op in self.ops if isinstance(op, Send)}
        self.variables = list(zip(self.body.arguments[1:], self.body.yields, strict=True))
        self.of_op: dict[Operation, int] = {}
        self.of: dict[Value, int] = {argument: 0 for argument, _ in self.variables if argument.shape}

    def assign(self) -> bool:
        """False if the loop cannot be skewed."""
        before = None
        while before != self.of:
            before = dict(self.of)
            self._assign_earliest()
            if self.last > len(self.sends):  # a variable's next value depends on a crossing of itself
                return False
        self._delay_arrivals()
        can_wait = all(value.shape and not value.on_cube for value, _ in self.handed_on())
        return self.last > 1 and can_wait and self._keeps_memory_order()

    @property
    def last(self) -> int:
        return max(self.of_op.values(), default=0)

    def _put(self, op: Operation, stage: int) -> None:
        self.of_op[op] = stage
        self.of.update(dict.fromkeys(op.results, stage))

    def _assign_earliest(self) -> None:
        for op in self.ops:
            stages = [self.of[value] for value in self.reads[op] if value in self.of]
            if isinstance(op, Receive):
                self._put(op, self.of_op[self.sends[op.number]] + 1)
            elif stages or any(has_effect(inner) for inner in nested(op)):
                self._put(op, max(stages, default=0))
        for argument, yielded in self.variables:
            if yielded in self.of:
                self.of[argument] = max(self.of.get(argument, 0), self.of[yielded])

    def _needs(self) -> list[tuple[Value, int]]:
        needs = [(value, stage) for op, stage in self.of_op.items() for value in self.reads[op]]
        return needs + [(yielded, self.of[argument]) for argument, yielded in self.variables if argument in self.of]

    def _delay_arrivals(self) -> None:
        """A block waits in its channel until the first stage that needs it."""
        for op in reversed(self.ops):
            is_operand = isinstance(op, ops.If | ops.Transpose) and any(result.on_cube for result in op.results)
            if op in self.of_op and (isinstance(op, Receive) or is_operand):
                stages = [stage for value, stage in self._needs() if value in op.results]
                self._put(op, min(stages, default=self.of_op[op]))

    def handed_on(self) -> list[tuple[Value, int]]:
        """The values that a later stage needs, each with that stage."""
        return list(dict.fromkeys(need for need in self._needs() if self.of.get(need[0], need[1]) < need[1]))

    def _keeps_memory_order(self) -> bool:
        accesses = [(inner, op) for op in self.ops for inner in nested(op) if isinstance(inner, ops.MemoryOp)]
        return all(
            self.of_op.get(holder) == self.of_op[writer]
            for store, writer in accesses
            if store.has_effect
            for other, holder in accesses
            if other.buffer.memory is store.buffer.memory
        )


class _Skewer(Rewriter):
    def __init__(self, kernel: Kernel, channels: int) -> None:
        super().__init__(Builder(kernel))
        self.channels = channels
        self.spare_ids = _CROSS_CORE_FLAGS[kernel.arch] - len(SHARED_IDS)
        # Within a trip, running the last stage first empties a slot before it is needed again, which saves memory on
        # chip. Through global memory, slots cost nothing, and running the first stage first hides more latency.
        self.goes_forward = kernel.arch is Arch.A3

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.For) and not any(_has_crossing_loop(inner) for inner in op.body.walk()):
            stages = _Stages(op)
            if 1 < len(stages.sends) <= self.spare_ids and stages.assign():
                self.spare_ids -= len(stages.sends)
                return self.skewed(op, stages)
        return self.copy(op)

    def skewed(self, loop: ops.For, stages: _Stages) -> list[Value]:
        b, body = self.b, loop.body
        # A block takes about two trips to cross through global memory. What waits meanwhile needs as many slots.
        lag = 2 if self.goes_forward and all(value.size <= _LARGEST_WAITING for value, _ in stages.handed_on()) else 1
        for op in body.ops:
            if isinstance(op, Receive):
                sender = stages.sends[op.number]
                op.depth = sender.depth = lag * (stages.of_op[op] - stages.of_op[sender]) + 1 + self.goes_forward
        local = {}
        for value, stage in stages.handed_on():
            local[value, stage] = Channel(
                self.channels, Route.WITHIN_VECTOR, lag * (stage - stages.of[value]) + self.goes_forward
            )
            self.channels += 1
        # A variable belongs to one stage. Of those that depend only on the counter, each stage has a copy.
        numbers = range(stages.last + 1)[:: 1 if self.goes_forward else -1]
        slots = [
            (stage, position)
            for stage in numbers
            for position, (argument, _) in enumerate(stages.variables)
            if stages.of.get(argument, stage) == stage
        ]
        start, stop, step = (b.as_index(self.new(bound)) for bound in loop.operands[:3])

        def trip(counter: Value, *carried: Value) -> list[Value]:
            yields = []
            for stage in numbers:
                own = {
                    position: value for (owner, position), value in zip(slots, carried, strict=True) if owner == stage
                }
                iteration = b.index("subi", counter, b.index("muli", step, lag * stage))
                is_due = b.map("andi", b.compare("sge", iteration, start), b.compare("slt", iteration, stop))
                work = _Stage(self, stages, stage, local, b.as_value(iteration, body.arguments[0].dtype), own)
                yields += b.branch(is_due, work.build, work.unchanged)
            return yields

        firsts = [self.new(loop.operands[3 + position]) for _, position in slots]
        results = b.loop(start, b.advanced(stop, step, lag * stages.last), step, firsts, trip)
        finals = {position: result for (_, position), result in zip(slots, results, strict=True)}
        return [finals[position] for position in range(len(loop.results))]


def _has_crossing_loop(op: Operation) -> bool:
    return isinstance(op, ops.For | ops.While) and any(isinstance(inner, ChannelOp) for inner in nested(op))


class _Stage(Nested):
    def __init__(
        self,
        outer: Rewriter,
        stages: _Stages,
        number: int,
        local: dict[tuple[Value, int], Channel],
        counter: Value,
        variables: dict[int, Value],
    ) -> None:
        super().__init__(outer)
        self.stages, self.number, self.local, self.positions = stages, number, local, list(variables)
        self.values = {stages.body.arguments[0]: counter}
        self.values.update((stages.variables[position][0], value) for position, value in variables.items())

    def unchanged(self) -> list[Value]:
        return [self.new(self.stages.variables[position][0]) for position in self.positions]

    def build(self) -> list[Value]:
        stages = self.stages
        for (value, stage), channel in self.local.items():
            if stage == self.number:
                self.values[value] = receive(self.b, channel, value)
        self.run(op for op in stages.ops if stages.of_op.get(op, self.number) == self.number)
        for (value, _), channel in self.local.items():
            if stages.of[value] == self.number:
                send(self.b, channel, self.new(value))
        return [self.new(stages.body.yields[position]) for position in self.positions]
