"""Turns a function into a `Flow` for each kind of core that has code of its own in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from math import gcd, inf, isfinite, lcm
from typing import TypeVar

from ptogen.analysis.aliases import WINDOWS, is_handle
from ptogen.analysis.calls import Calls
from ptogen.analysis.flow import Access, Branch, Flow, Loop, Node, Point, Sequence, Signal, SignalKind, Step
from ptogen.analysis.footprint import MAX_SLOTS, Footprint, anywhere
from ptogen.analysis.integers import Integers, loop_depth
from ptogen.analysis.linear import Linear, Symbol
from ptogen.analysis.places import Places, space_of
from ptogen.analysis.rings import TAKES_ENTRY, Rings
from ptogen.dialects.pto.sync import SECTIONS, pipe_of
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import TileType
from ptogen.target import CORE_PIPES, LIBRARY_SCRATCH, Core, Pipe, Space

_SCRATCH = Footprint(Space.VEC, Linear(LIBRARY_SCRATCH.start), len(LIBRARY_SCRATCH))
_SIGNALS: dict[str, SignalKind] = {
    "pto.barrier": "barrier",
    **dict.fromkeys(["pto.set_flag", "pto.set_flag_dyn"], "set"),
    **dict.fromkeys(["pto.wait_flag", "pto.wait_flag_dyn"], "wait"),
    **dict.fromkeys(["pto.get_buf", "pto.get_buf_dyn"], "acquire"),
    **dict.fromkeys(["pto.rls_buf", "pto.rls_buf_dyn"], "release"),
}
_INERT = frozenset({"arith.constant", "pto.alloc_tile", "arith.addi", "arith.muli", "arith.index_cast", "scf.yield"})
SomeNode = TypeVar("SomeNode", bound=Node)


def read_flows(function: Operation, calls: Calls, integers: Integers | None = None) -> list[Flow]:
    ops = function.walk()
    has_sections = any(op.name in SECTIONS for op in ops)
    cores: Iterable[Core | None] = Core if has_sections else [None]
    return [FlowReader(function, ops, calls, core, integers or Integers()).read() for core in cores]


def is_irregular(op: Operation, calls: Calls) -> bool:
    """Control flow that is no counted loop, branch, or loop with all its work on one side of the test."""
    if op.name == "scf.while":
        return all(_has_work(block, calls) for block in op.blocks)
    return bool(op.regions) and len(op.regions[0]) > 1


def _has_work(block: Block, calls: Calls) -> bool:
    ops = [inner for op in block.ops for inner in (op, *op.walk())]
    return any(op.name in _SIGNALS or op.name == "func.call" or op.definition.pipe(op, calls.arch) for op in ops)


class FlowReader:
    def __init__(
        self, function: Operation, ops: list[Operation], calls: Calls, core: Core | None, integers: Integers
    ) -> None:
        self.flow = Flow(function, calls.arch, core)
        self.calls = calls
        self.integers = integers
        self.places = Places(function, ops, self.integers, function in calls.called)
        self.rings = Rings(integers)
        self.quant_tiles: list[Value] = []
        self.order = count()
        self.in_section = False
        self.moved_in: dict[Operation, list[Value]] = {}  # by op with a body: the tiles that it points elsewhere
        self.flow.textual_order = dict(zip(ops, count(1)))
        for op in ops:
            if op.name == "pto.set_validshape":
                self.flow.resized.update(self.places.aliases.candidates(op.operands[0]))
            elif op.name == "pto.tassign":
                self._note_move(op, op.operands[0], partial(self._assigned, op))
            elif op.name == "pto.tget_scale_addr":
                self._note_move(op, op["dst"], partial(self._scales, op, anywhere_in_it=True))
            elif op.name in TAKES_ENTRY:
                self.rings.note(op)
                self._note_move(op, op.operands[0], partial(self.rings.any_entry, op))
            elif op.name == "pto.set_quant_vector":
                self.quant_tiles.append(op.operands[0])

    def _scales(self, op: Operation, anywhere_in_it: bool = False) -> list[Footprint]:
        """MX scales lie in a memory of their own, at a place that follows from that of their matrix."""
        source = op["src"]
        if anywhere_in_it:
            return [anywhere(("scales", space_of(source)))]
        places = [each.bounds() for each in self.places[source] if isinstance(each.memory, Space)]
        scales = [Footprint(("scales", each.memory), each.start, each.width).bounds() for each in places]
        return scales or self._scales(op, anywhere_in_it=True)

    def _assigned(self, op: Operation) -> list[Footprint]:
        return self.places.at_address(op.operands[0], self.integers[op.operands[1]])

    def _note_move(self, op: Operation, tile: Value, place: Callable[[], list[Footprint]]) -> None:
        for root in self.places.aliases.candidates(tile):
            self.places.moves[root].append(place)
            for outer in op.ancestors():
                self.moved_in.setdefault(outer, []).append(root)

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
        arch, tiles_move = self.flow.arch, bool(self.places.moves)
        for op in block.ops:
            name = op.name
            if name in _INERT:
                continue
            if op.regions:
                self._compound(op, sequence)
            elif name == "pto.tget_scale_addr":
                self.places.move(op["dst"], self._scales(op))
            elif pipe := op.definition.pipe(op, arch):
                self._instruction(op, pipe, sequence)
            elif name in _SIGNALS:
                self._signal(op, sequence)
            elif name == "func.call":
                self._call(op, sequence)
            elif name == "pto.tassign":
                self.places.move(op.operands[0], self._assigned(op))
            elif tiles_move and name in WINDOWS and is_handle(op.result):
                self.places[op.result]  # a window stays where its source was when it was made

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
        self.places.forget(self.moved_in.get(op, []))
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
                    self.places.forget(self.moved_in.get(op, []))
                self._block(region[0], arm)
            self._close(arm)
        if any(arm.nodes for arm in branch.arms):
            branch.condition = None if blocks else self.integers.condition(op.operands[0])
            self._finish(branch)

    def _new_loop(self, op: Operation, sequence: Sequence, fewest: float, most: float) -> Loop:
        loop = self._begin(Loop(op, sequence))
        loop.fewest_trips, loop.most_trips, loop.counts_trips = fewest, most, False
        loop.counter = Symbol(0, inf, loop_depth(op.body))
        self.places.forget(self.moved_in.get(op, []))
        return loop

    def _counted_loop(self, op: Operation, sequence: Sequence) -> None:
        integers = self.integers
        lower, upper, step = (integers[value] for value in op.operands[:3])
        reach, pace = upper - lower, gcd(step.constant, *step.terms.values()) or 1
        if "unsignedCmp" in op.attrs and min(lower.low, upper.low) < 0:
            reach = Linear.of(Symbol())
        most = max(-(-reach.high // pace), 0) if isfinite(reach.high) else inf
        loop = self._new_loop(op, sequence, 1 if reach.low > 0 else 0, most)
        loop.counts_trips = not step.terms
        loop.counter.high, loop.counter.value = max(most - 1, 0), op.body.arguments[0]
        trips = Linear.of(loop.counter) if most > 1 else Linear(0)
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
        if Pipe.ALL in inner.barriers:
            self._add_signal(Signal(op, sequence, "barrier", Pipe.ALL, None, None))
        if op.name in TAKES_ENTRY:
            self.places.move(op.operands[0], self.rings.take(op))
        step = self._begin(Step(op, sequence))
        if op.name == "pto.comm.tnotify":  # it announces what was stored before
            self._add(step, pipe, op.operands[0], Use.READ, self.places.any_global())
        elif op.name == "pto.tpush" and pipe is Pipe.FIX:
            for tile in self.quant_tiles:
                self._add(step, pipe, tile, Use.READ, [each.blurred() for each in self.places[tile]])
        holds_all_pipes = pipe is Pipe.S and op.name == "pto.talloc"
        for role, value, use in () if holds_all_pipes else op.definition.accesses(op):
            is_element = pipe is Pipe.S and "offset" in op.roles
            footprints = self.places.element(value, op["offset"]) if is_element else self.places[value]
            for each in inner.operand_pipes.get(role) or (pipe,):
                self._add(step, each, value, use, footprints)
        if inner.library_scratch:
            self._add(step, pipe, None, Use.SCRATCH, [_SCRATCH])
        self.flow.library_flags += [(step, flag) for flag in inner.flags]
        self._end_step(step)

    def _call(self, op: Operation, sequence: Sequence) -> None:
        step = self._begin(Step(op, sequence))
        use = Use.UPDATE if self.calls.effects(op).writes else Use.READ
        for value in filter(is_handle, op.operands):
            self._add(step, Pipe.S, value, use, self.places[value])
        self._end_step(step)

    def _add(self, step: Step, pipe: Pipe, value: Value | None, use: Use, footprints: list[Footprint]) -> None:
        accesses = self.flow.accesses
        for footprint in footprints:
            bytes_ = footprint if footprint.width else anywhere(footprint.memory)
            accesses.append(Access(step, len(accesses), pipe, value, use, bytes_))

    def _end_step(self, step: Step) -> None:
        step.accesses = self.flow.accesses[step.first :]
        self._finish(step)

    def _signal(self, op: Operation, sequence: Sequence) -> None:
        kind, target, id_ = _SIGNALS[op.name], None, None
        if kind == "barrier":
            pipe = pipe_of(op, "pipe")
        elif kind in ("set", "wait"):
            pipe, target = pipe_of(op, "src_pipe"), pipe_of(op, "dst_pipe")
            id_ = self.integers[op.operands[0]] if op.operands else Linear(int(op.attrs["event_id"][-1]))
        else:
            pipe = pipe_of(op, "op_type")
            if not op.attr("mode"):
                id_ = self.integers[op.operands[0]] if op.operands else Linear(int(op.attrs["buf_id"]))
        if self._runs_here([pipe, target], op):
            self._add_signal(Signal(op, sequence, kind, pipe, target, id_))

    def _add_signal(self, signal: Signal) -> None:
        self.flow.signals.append(self._begin(signal))
        self._finish(signal)


def _growth(argument: Value, next_: Value) -> int | None:
    """What each iteration adds to a carried integer, where that is a constant."""
    op = next_.op
    if op is None or op.name != "arith.addi" or op.operands[0] is not argument or str(argument.type) not in _WIDE:
        return None
    growth = op.operands[1].constant
    return None if growth is None else int(growth)


_WIDE = ("index", "i64", "i32")


def _period(loop: Loop, accesses: list[Access]) -> int:
    """1 also where one slot number with a value serves all, since that number then keeps the slots apart."""
    slots = [each.footprint.slot for each in accesses if each.footprint.slot]
    cycles = [(slot, cycle) for slot in slots if (cycle := slot.cycle) and loop.counter in cycle.position.terms]
    if len({slot.number.key for slot, _ in cycles}) < 2 and all(slot.value for slot, _ in cycles):
        return 1
    return min(lcm(*{len(cycle.slots) for _, cycle in cycles}), MAX_SLOTS)
