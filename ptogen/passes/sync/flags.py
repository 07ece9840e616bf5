"""Writes the placed handoffs and barriers of one core into the IR."""

from __future__ import annotations

from collections import defaultdict
from enum import IntEnum, auto
from operator import attrgetter, itemgetter

from ptogen.analysis.flow import Flow, Point
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.ordering import Conflict
from ptogen.analysis.wording import dependency
from ptogen.dialects.pto.sync import inserted_barrier
from ptogen.ir.builder import Builder
from ptogen.ir.definition import DEFINITIONS
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I1, INDEX
from ptogen.options import Options
from ptogen.passes.sync.edits import Edits
from ptogen.passes.sync.flag_ids import IdAllocator
from ptogen.passes.sync.handoff import Handoff
from ptogen.passes.sync.placement import place_sync
from ptogen.target import FLAG_IDS, Pipe

Flag = tuple[Pipe, Pipe, int]
_NEVER_USED = {(Pipe.V, Pipe.S, 7), (Pipe.S, Pipe.V, 7)}  # the vendor's compiler keeps clear of these too


class _Turn(IntEnum):
    """The order of the sync at one point."""

    BARRIER = auto()
    DRAIN = auto()
    WAIT = auto()
    PAIR = auto()
    PRIME = auto()
    SET = auto()


def insert_flags(flow: Flow, taken: set[Flag], options: Options, starts_with_barrier: bool) -> set[Flag]:
    """Keeps clear of the flags that are `taken`, and returns those that it used."""
    handoffs, barriers = place_sync(flow, Hazards(flow))
    writer = _Writer(flow, options.annotate_sync)
    if starts_with_barrier:
        writer.barrier(flow.body.head, Pipe.ALL, [])
    for each in barriers:
        writer.barrier(each.point, each.pipe, [each.conflict])
    by_pipes: dict[tuple[Pipe, Pipe], list[Handoff]] = defaultdict(list)
    for handoff in handoffs:
        by_pipes[handoff.source, handoff.target].append(handoff)
    taken = taken | _NEVER_USED
    used: set[Flag] = set()
    for pipes, between in by_pipes.items():
        ids = [id_ for id_ in range(min(options.flag_ids, FLAG_IDS)) if (*pipes, id_) not in taken]
        if not ids:
            for handoff in between:
                writer.barrier(handoff.consumer.before, Pipe.ALL, handoff.conflicts)
            continue
        allocator = IdAllocator(flow, between, ids)
        for priming in allocator.run():
            writer.prime((*pipes, priming.id), priming.set_at, priming.wait_at)
        for handoff in allocator.handoffs:
            writer.handoff(handoff)
        used.update((*pipes, id_) for id_ in allocator.uses)
    writer.apply()
    return used


class _Writer:
    def __init__(self, flow: Flow, annotate: bool) -> None:
        self.flow = flow
        self.annotate = annotate
        self.ops: dict[Point, list[tuple[_Turn, list[Operation]]]] = defaultdict(list)
        self.barriers: set[tuple[Point, Pipe]] = set()

    def _guards(self, conflicts: list[Conflict]) -> str | None:
        return "; ".join(dict.fromkeys(map(dependency, conflicts[:4]))) if self.annotate else None

    def barrier(self, point: Point, pipe: Pipe, conflicts: list[Conflict]) -> None:
        if (point, pipe) not in self.barriers:
            self.barriers.add((point, pipe))
            beside = conflicts[0].later.step.op if conflicts else self.flow.function
            self.ops[point].append((_Turn.BARRIER, [inserted_barrier(beside, pipe, self._guards(conflicts) or None)]))

    def prime(self, flag: Flag, set_at: Point, wait_at: Point) -> None:
        beside = self.flow.function
        first, last = (
            ("lets the first iteration start", "takes the last iteration's set") if self.annotate else (None, None)
        )
        self.ops[set_at].append((_Turn.PRIME, [_flag_op("pto.set_flag", flag, beside, first)]))
        self.ops[wait_at].append((_Turn.DRAIN, [_flag_op("pto.wait_flag", flag, beside, last)]))

    def handoff(self, handoff: Handoff) -> None:
        guards = self._guards(handoff.conflicts)
        earlier, later = handoff.conflicts[0].earlier.step.op, handoff.conflicts[0].later.step.op
        for point in handoff.sets:
            turn = _Turn.PAIR if handoff.collapsed else _Turn.SET
            self.ops[point].append((turn, _flag_ops("pto.set_flag", handoff, earlier, guards)))
        for point in handoff.waits:
            turn = _Turn.PAIR if handoff.collapsed else _Turn.WAIT
            self.ops[point].append((turn, _flag_ops("pto.wait_flag", handoff, later, guards)))

    def apply(self) -> None:
        edits = Edits()
        for point in sorted(self.ops, key=attrgetter("order")):
            ops = []
            for _, more in sorted(self.ops[point], key=itemgetter(0)):
                ops += more
            edits.at(self.flow, point, ops)
        edits.apply()


def _flag_op(name: str, flag: Flag, beside: Operation, guards: str | None, id_: Value | None = None) -> Operation:
    op = Operation(DEFINITIONS[f"{name}_dyn" if id_ else name], beside.location)
    op.is_inserted = True
    op.attrs = {"src_pipe": flag[0], "dst_pipe": flag[1]}
    if id_:
        op.add("event_id", id_)
    else:
        op.attrs["event_id"] = f"EVENT_ID{flag[2]}"
    if guards:
        op.attrs["guards"] = guards
    return op


def _flag_ops(name: str, handoff: Handoff, beside: Operation, guards: str | None) -> list[Operation]:
    flag = (handoff.source, handoff.target, handoff.first_id)
    if handoff.width == 1:
        return [_flag_op(name, flag, beside, guards)]
    builder = Builder(Block(), beside.location)
    id_ = _turn(handoff, builder)
    if handoff.first_id:
        id_ = builder.binary("arith.addi", id_, builder.constant(handoff.first_id))
    return [*builder.block.ops, _flag_op(name, flag, beside, guards, id_)]


def _turn(handoff: Handoff, builder: Builder) -> Value:
    """Which of the handoff's ids this iteration takes, from 0."""
    if handoff.ring:
        loop = handoff.ring.op
        number = loop.body.arguments[0]
        if loop["lower"].constant != 0:
            number = builder.binary("arith.subi", number, loop["lower"])
        if loop["step"].constant != 1:
            number = builder.binary("arith.divui", number, loop["step"])
    else:
        assert handoff.slot and handoff.slot.value
        number = handoff.slot.value
    is_small = number.type is I1 or _is_remainder_below(number, handoff.width)
    if number.type is not INDEX:
        number = builder.value("arith.index_castui", INDEX, source=number)
    return number if is_small else builder.binary("arith.remui", number, builder.constant(handoff.width))


def _is_remainder_below(number: Value, limit: int) -> bool:
    op = number.op
    return op is not None and op.name == "arith.remui" and 0 < (op.operands[1].constant or 0) <= limit
