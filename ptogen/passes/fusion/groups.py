"""Finds the instructions of a block that can run as one register loop, at the place of the last of them."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from ptogen.analysis.flow import Access
from ptogen.dialects.pto.sync import pipe_of
from ptogen.ir.nodes import Block, Operation
from ptogen.passes.fusion.liveness import Liveness, is_live, with_reads
from ptogen.passes.fusion.loops import RegisterLoop, producer
from ptogen.passes.fusion.members import Member, leader, overlap, size_of
from ptogen.target import Arch, Pipe

_MOST_MEMBERS = 40  # there are 32 registers
_MOST_PASSED = 40
_PASSABLE = {"scf.if", "scf.yield", *(f"pto.{name}" for name in ("tload", "tstore", "tgetval", "load_scalar"))}


class Item(NamedTuple):
    """An op that touches memory. Without `accesses` it is sync or the like, and nothing moves across it."""

    accesses: list[Access] | None
    member: Member | None = None


def _is_inert(op: Operation) -> bool:
    if op.name == "pto.barrier":
        return pipe_of(op, "pipe") is Pipe.V
    return op.name == "pto.check_partition" or (op.definition.pure and not op.definition.pipe(op, Arch.A5))


def _is_passable(op: Operation, accesses: Container[Operation]) -> bool:
    is_vector_work = op in accesses and op.definition.pipe(op, Arch.A5) is Pipe.V and "dst" in op.roles
    return op.name in _PASSABLE or is_vector_work or _is_inert(op)


def _conflict(members: Sequence[Member], accesses: list[Access]) -> bool:
    return any(
        overlap(access.footprint, footprint)
        for access in accesses
        for member in members
        for operand in (member.write, *member.reads * access.writes)
        for footprint in operand.footprints
    )


def _can_follow(members: Sequence[Member], candidate: Member) -> bool:
    """What it reads must be in a register as it is, or untouched in UB. A mask is only ever in a register."""
    for read in candidate.reads:
        earlier = producer(members, read)
        if not (earlier.write.is_same(read) and read.spread != "row" if earlier else read.spread != "mask"):
            return False
    lead = leader([*members, candidate])
    return all(
        each.domain == lead.domain or (each.is_shapeless and size_of(each.domain) == size_of(lead.domain))
        for each in (*members[:1], leader(members or [candidate]), candidate)
    )


def _connected(members: list[Member]) -> set[Operation]:
    """Those that share values with the first, since fusing strangers only keeps their tiles longer."""
    touched = {each.op: {read.identity for read in each.reads if read.spread == "tile"} for each in members}
    sources = {
        each.op: {by.op for read in each.reads if (by := producer(members[:at], read))}
        for at, each in enumerate(members)
    }
    found, pending = {members[0].op}, [members[0].op]
    while pending:
        op = pending.pop()
        for other in touched.keys() - found:
            shares_input = touched[op] & touched[other] and not (sources[op] and sources[other])
            if other in sources[op] or op in sources[other] or shares_input:
                found.add(other)
                pending.append(other)
    return found


class Grouping:
    """`accept` has the last word on each loop. With `in_place`, no instruction moves across another."""

    def __init__(
        self,
        accesses: Mapping[Operation, list[Access]],
        liveness: Liveness,
        accept: Callable[[RegisterLoop], bool],
        *,
        in_place: bool,
    ) -> None:
        self.accesses = accesses
        self.liveness = liveness
        self.accept = accept
        self.most_passed = 0 if in_place else _MOST_PASSED

    def _item(self, op: Operation) -> Item:
        ops = [op, *op.walk()]
        if not all(_is_passable(each, self.accesses) for each in ops):
            return Item(None)
        return Item([access for each in ops for access in self.accesses.get(each, ())], self.liveness.members.get(op))

    def _gather(self, items: list[Item], start: int, allowed: Container[Operation] | None = None) -> dict[int, Member]:
        group: dict[int, Member] = {}
        members: list[Member] = []
        passed = 0
        for at in range(start, len(items)):
            accesses, member = items[at]
            if accesses is None or len(members) == _MOST_MEMBERS:
                break
            if member and (allowed is None or member.op in allowed) and _can_follow(members, member):
                members.append(group.setdefault(at, member))
            elif accesses:
                passed += 1
                if not members or passed > self.most_passed or _conflict(members, accesses):
                    break
        return group

    def _loop(self, members: list[Member], later_loops: list[RegisterLoop]) -> RegisterLoop:
        """`later_loops` have members that stood before this one's end, and now run after it."""
        live = self.liveness.after[members[-1].op]
        live = with_reads(
            live, (each for loop in later_loops for read in loop.loads.values() for each in read.footprints)
        )
        stored = []
        for at in reversed(range(len(members))):
            write = members[at].write
            is_last = all(each.write.identity != write.identity for each in members[at + 1 :])
            stored.append(is_last and (is_live(live, write) or is_live(self.liveness.lasting, write)))
            live = self.liveness.before_write(live, members[at])
        return RegisterLoop(members, stored[::-1])

    def loops_in(self, block: Block) -> Iterator[RegisterLoop]:
        items = [self._item(op) for op in block.ops if not _is_inert(op)]
        placed: dict[int, RegisterLoop] = {}
        for start in range(len(items)):
            placed.pop(start, None)
            if not (items[start].member and (group := self._gather(items, start))):
                continue
            places = list(self._gather(items, start, _connected(list(group.values()))).items())
            while places:
                end = places[-1][0]
                loop = self._loop([each for _, each in places], [each for at, each in placed.items() if at > end])
                if loop.is_safe and self.accept(loop):
                    accesses = [access for at, _ in places for access in items[at].accesses or ()]
                    for at, _ in places:
                        items[at] = Item(accesses if at == end else [])
                    yield placed.setdefault(end, loop)
                    break
                places.pop()
