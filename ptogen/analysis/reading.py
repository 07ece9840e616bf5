"""Turns a function into a `Flow` for each kind of core that has code of its own in it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from math import gcd, inf, isfinite, lcm
from typing import TypeVar

from ptogen.analysis.calls import Calls
from ptogen.analysis.flow import Access, Branch, Flow, Loop, Node, Point, Sequence, Signal, SignalKind, Step
from ptogen.analysis.footprint import MAX_SLOTS, anywhere
from ptogen.analysis.integers import Integers, loop_depth
from ptogen.analysis.places import space_of
from ptogen.analysis.touches import INERT, Touch, Touches
from ptogen.dialects.pto.sync import SECTIONS, pipe_of
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I32, I64, INDEX, TileType
from ptogen.symbolic.polynomials import Polynomial, Unknown, polynomial, unknown
from ptogen.target import CORE_PIPES, Core, Pipe

_SIGNALS: dict[str, SignalKind] = {
    "pto.barrier": "barrier",
    **dict.fromkeys(["pto.set_flag", "pto.set_flag_dyn"], "set"),
    **dict.fromkeys(["pto.wait_flag", "pto.wait_flag_dyn"], "wait"),
    **dict.fromkeys(["pto.get_buf", "pto.get_buf_dyn"], "acquire"),
    **dict.fromkeys(["pto.rls_buf", "pto.rls_buf_dyn"], "release"),
}
SomeNode = TypeVar("SomeNode", bound=Node)


def read_flows(
    function: Operation, calls: Calls, integers: Integers | None = None, *, only_contested: bool = False
) -> list[Flow]:
    """With `only_contested`, accesses to arrays that no two pipes can race on are left out."""
    ops = function.walk()
    flows = []
    for core in Core if function.find(SECTIONS) else [None]:
        touches = Touches(function, ops, calls, integers or Integers())
        if only_contested:
            touches.leave_out_uncontested(ops)
        flows.append(_Reader(Flow(function, ops, calls.arch, core, touches.resized), touches).read())
    return flows


def is_irregular(op: Operation, calls: Calls) -> bool:
    """Control flow that is no counted loop, branch, or loop with all its work on one side of the test."""
    if op.name == "scf.while":
        return all(_has_work(block, calls) for block in op.blocks)
    return bool(op.regions) and len(op.regions[0]) > 1


def _has_work(block: Block, calls: Calls) -> bool:
    ops = [inner for op in block.ops for inner in (op, *op.walk())]
    return any(op.name in _SIGNALS or op.name == "func.call" or op.definition.pipe(op, calls.arch) for op in ops)


class _Reader:
    def __init__(self, flow: Flow, touches: Touches) -> None:
        self.flow = flow
        self.touches = touches
        self.calls = touches.calls
        self.integers = touches.integers
        self.rings = touches.rings
        self.order = count()
        self.in_section = False

    def read(self) -> Flow:
        function, body = self.flow.function, self.flow.body
        self._open(body)
        if is_irregular(function, self.calls):
            self._irregular(function, body)
        else:
            self._block(function.body, body)
        self._close(body)
        return self.flow

    def _open(self, sequence: Sequence) -> Sequence:
        sequence.first = len(self.flow.accesses)
        sequence.head = Point(sequence, "head", next(self.order))
        return sequence

    def _close(self, sequence: Sequence) -> None:
        sequence.end = len(self.flow.accesses)
        sequence.tail = Point(sequence, "tail", next(self.order))
        sequence.exit = Point(sequence, "exit", next(self.order))

    def _begin(self, node: SomeNode) -> SomeNode:
        node.first = len(self.flow.accesses)
        node.before = Point(node, "before", next(self.order))
        return node

    def _finish(self, node: Node) -> None:
        node.end = len(self.flow.accesses)
        node.after = Point(node, "after", next(self.order))
        node.parent.nodes.append(node)

    def _block(self, block: Block, sequence: Sequence) -> None:
        arch, tiles_move = self.flow.arch, bool(self.touches.places.moves)
        for op in block.ops:
            name = op.name
            if name in INERT:
                continue
            if op.regions and not op.definition.declared_pipe:
                self._compound(op, sequence)
            elif (pipe := op.definition.pipe(op, arch)) and name != "pto.tget_scale_addr":
                self._instruction(op, pipe, sequence)
            elif name in _SIGNALS:
                self._signal(op, sequence)
            elif name == "func.call":
                self._step(op, sequence, self.touches.of_call(op))
            elif tiles_move:
                self.touches.pass_by(op)

    def _compound(self, op: Operation, sequence: Sequence) -> None:
        if op.name in SECTIONS:
            if SECTIONS[op.name] is self.flow.core:
                self.in_section = True
                self._block(op.body, sequence)
                self.in_section = False
            return
        counts = self.rings.counts
        if op.name == "scf.if":
            self._branch(op, sequence)
        elif op.name == "scf.for":
            self._counted_loop(op, sequence)
        elif is_irregular(op, self.calls):
            self._irregular(op, sequence)
        elif op.name == "scf.while":
            self.rings.enter_loop(op, None)
            region = 0 if _has_work(op.body, self.calls) else 1
            self._loop(self._new_loop(op, sequence, 1 - region, inf), region, op.regions[region][0])
        else:
            self._block(op.body, sequence)
        self.touches.forget_moves_in(op)
        self.rings.leave(op, counts)

    def _branch(self, op: Operation, sequence: Sequence, blocks: list[Block] | None = None) -> None:
        branch = self._begin(Branch(op, sequence))
        branch.arms = [Sequence(branch, 0), Sequence(branch, 1)]
        counts = self.rings.counts
        for arm, region in zip(branch.arms, [blocks, []] if blocks else op.regions, strict=True):
            self._open(arm)
            self.rings.counts = counts
            if region:
                if arm.region or blocks:
                    self.touches.forget_moves_in(op)
                self._block(region[0], arm)
            self._close(arm)
        if any(arm.nodes for arm in branch.arms):
            branch.condition = None if blocks else self.integers.condition(op.operands[0])
            self._finish(branch)

    def _new_loop(self, op: Operation, sequence: Sequence, fewest: float, most: float) -> Loop:
        loop = self._begin(Loop(op, sequence))
        loop.fewest_trips, loop.most_trips, loop.counts_trips = fewest, most, False
        loop.counter = Unknown(0, inf, loop_depth(op.body))
        self.touches.forget_moves_in(op)
        return loop

    def _counted_loop(self, op: Operation, sequence: Sequence) -> None:
        integers = self.integers
        lower, upper, step = integers.each(op.operands[:3])
        reach, pace = upper - lower, gcd(step.constant, *step.terms.values()) or 1
        if "unsignedCmp" in op.attrs and min(lower.low, upper.low) < 0:
            reach = unknown()
        most = max(-(-reach.high // pace), 0) if isfinite(reach.high) else inf
        loop = self._new_loop(op, sequence, 1 if reach.low > 0 else 0, most)
        loop.counts_trips = not step.terms
        loop.counter.high, loop.counter.value = max(most - 1, 0), None if lower.terms else op.body.arguments[0]
        trips = polynomial(loop.counter) if most > 1 else Polynomial(0)
        integers.numbers[op.body.arguments[0]] = lower.plus(trips, pace)
        for argument, first, next_ in zip(
            op.body.arguments[1:], op.operands[3:], op.body.ops[-1].operands, strict=True
        ):
            if loop.counts_trips and (growth := _growth(argument, next_)) is not None:
                integers.numbers[argument] = integers[first].plus(trips, growth)
        self.rings.enter_loop(op, trips if loop.counts_trips else None)
        self._loop(loop, 0, op.body)

    def _irregular(self, op: Operation, sequence: Sequence) -> None:
        self.flow.irregular.append(op)
        loop = self._new_loop(op, sequence, 0, inf)
        loop.body = self._open(Sequence(loop))
        for block in op.blocks:
            self.rings.enter_loop(op, None)
            self._branch(op, loop.body, [block])
        self._end_loop(loop)

    def _loop(self, loop: Loop, region: int, block: Block) -> None:
        loop.body = self._open(Sequence(loop, region))
        self._block(block, loop.body)
        self._end_loop(loop)

    def _end_loop(self, loop: Loop) -> None:
        self._close(loop.body)
        if loop.body.nodes:
            self._finish(loop)
            loop.period = _period(loop, self.flow.accesses[loop.first : loop.end])
            self.flow.loops.append(loop)

    def _runs_here(self, pipes: Iterable[Pipe | None], op: Operation) -> bool:
        """Code outside the sections belongs to the cores that have its pipes and memories."""
        core = self.flow.core
        if core is None or self.in_section:
            return True
        tiles = [value for value in op.operands if isinstance(value.type, TileType)]
        has_pipes = all(pipe in (None, Pipe.ALL, *CORE_PIPES[core]) for pipe in pipes)
        return has_pipes and (not tiles or space_of(tiles[0]).core is core)

    def _instruction(self, op: Operation, pipe: Pipe, sequence: Sequence) -> None:
        if not self._runs_here([pipe], op):
            return
        inner = op.definition.inner(op, self.flow.arch)
        if inner.barriers and Pipe.ALL in inner.barriers:
            self._add_signal(Signal(op, sequence, "barrier", Pipe.ALL, None, None))
        step = self._step(op, sequence, self.touches.of_instruction(op, pipe, inner))
        if inner.flags:
            self.flow.library_flags += [(step, flag) for flag in inner.flags]

    def _step(self, op: Operation, sequence: Sequence, touches: Iterable[Touch]) -> Step:
        step, accesses = self._begin(Step(op, sequence)), self.flow.accesses
        for pipe, value, use, footprints in touches:
            for footprint in footprints:
                bytes_ = footprint if footprint.width else anywhere(footprint.memory)
                accesses.append(Access(step, len(accesses), pipe, value, use, bytes_))
        step.accesses = accesses[step.first :]
        if step.accesses:
            self._finish(step)
        return step

    def _signal(self, op: Operation, sequence: Sequence) -> None:
        kind, target, id_ = _SIGNALS[op.name], None, None
        if kind == "barrier":
            pipe = pipe_of(op, "pipe")
        elif kind in ("set", "wait"):
            pipe, target = pipe_of(op, "src_pipe"), pipe_of(op, "dst_pipe")
            id_ = self.integers[op.operands[0]] if op.operands else Polynomial(int(op.attrs["event_id"][-1]))
        else:
            pipe = pipe_of(op, "op_type")
            if not op.attr("mode"):
                id_ = self.integers[op.operands[0]] if op.operands else Polynomial(int(op.attrs["buf_id"]))
        if self._runs_here([pipe, target], op):
            self._add_signal(Signal(op, sequence, kind, pipe, target, id_))

    def _add_signal(self, signal: Signal) -> None:
        self.flow.signals.append(self._begin(signal))
        self._finish(signal)


def _growth(argument: Value, next_: Value) -> int | None:
    """What each iteration adds to a carried integer, where that is a constant."""
    op = next_.op
    if (
        op is None
        or op.name != "arith.addi"
        or op.operands[0] is not argument
        or argument.type not in (INDEX, I64, I32)
    ):
        return None
    growth = op.operands[1].constant
    return None if growth is None else int(growth)


def _period(loop: Loop, accesses: list[Access]) -> int:
    """1 also where one slot number with a value serves all, since that number then keeps the slots apart."""
    slots = [each.footprint.slot for each in accesses if each.footprint.slot]
    cycles = [(slot, cycle) for slot in slots if (cycle := slot.cycle) and loop.counter in cycle.position.terms]
    if len({slot.number for slot, _ in cycles}) < 2 and all(slot.value for slot, _ in cycles):
        return 1
    return min(lcm(*{len(cycle.slots) for _, cycle in cycles}), MAX_SLOTS)
