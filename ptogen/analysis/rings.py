"""Where the entries of the pipes between cube and vector cores land, found by counting the pops along the program."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from math import inf

from ptogen.analysis.footprint import MAX_SLOTS, Footprint, Slot
from ptogen.analysis.integers import Integers, loop_depth
from ptogen.analysis.places import bytes_of, space_of
from ptogen.dialects.pto.instructions.pipes import entry_of, init_of, ring_of
from ptogen.dialects.pto.instructions.reservations import reservation
from ptogen.ir.nodes import Block, Operation
from ptogen.ir.types import TileType
from ptogen.symbolic.polynomials import ZERO, Polynomial, unknown

TAKES_ENTRY = ("pto.tpop", "pto.talloc")
Counts = dict[Hashable, Polynomial]  # how many entries each end of each pipe has taken


def is_gate(op: Operation) -> bool:
    """Whether the op only holds its pipe or signals behind it, which orders it against that pipe's other work."""
    if op.name == "pto.tpush":
        return not isinstance(op["tile"].type, TileType)
    return op.name in ("pto.tfree", "pto.talloc") or (op.name == "pto.tpop" and not _copies(op))


def _copies(op: Operation) -> bool:
    entry = entry_of(op)
    return entry is not None and isinstance(entry.type, TileType) and not ring_of(op).on_chip


def _end(op: Operation) -> Hashable:
    return init_of(op), op.name


class Rings:
    def __init__(self, integers: Integers) -> None:
        self.integers = integers
        self.counts: Counts = {}
        self.ends_in: dict[Operation, dict[Hashable, None]] = defaultdict(dict)  # by op with a body

    def note(self, op: Operation) -> None:
        self.counts[_end(op)] = ZERO
        for outer in op.ancestors():
            self.ends_in[outer][_end(op)] = None

    def take(self, op: Operation) -> list[Footprint]:
        count = self.counts[_end(op)]
        self.counts = self.counts | {_end(op): count + 1}
        return self.entry(op, count)

    def any_entry(self, op: Operation) -> list[Footprint]:
        return [each.bounds() for each in self.entry(op, unknown(0, inf))]

    def entry(self, op: Operation, count: Polynomial) -> list[Footprint]:
        """Only a tile that is copied in has a place for this core to guard. Credits guard the others."""
        ring, entry = ring_of(op), entry_of(op)
        assert entry
        reserved = reservation(ring.base)
        if not (_copies(op) and ring.base) or (reserved and "base" not in reserved.attrs):
            size = max(ring.slot_bytes, bytes_of(entry))
            return [Footprint(_end(op), count * size, bytes_of(entry) or size)]
        base = Polynomial(int(reserved.attrs["base"])) if reserved else self.integers[ring.base]
        number = self.integers.remainder(count, ring.local_slots)
        if number.terms and ring.local_slots <= MAX_SLOTS:
            slot = Slot(number, ring.local_slots, ring.slot_bytes, None)
            return [Footprint(space_of(entry), base, bytes_of(entry), slot=slot)]
        return [Footprint(space_of(entry), base.plus(number, ring.slot_bytes), bytes_of(entry))]

    def enter_loop(self, loop: Operation, trips: Polynomial | None) -> None:
        """`trips` is the number of iterations before this one, where it is known."""
        for end in self.ends_in.get(loop, ()):
            each_time = self._taken_in(loop.body, end) if trips else None
            count = self.counts[end].plus(trips, each_time) if trips and each_time is not None else None
            self.counts = self.counts | {end: count or unknown(0, inf, loop_depth(loop.body))}

    def leave(self, op: Operation, before: Counts) -> None:
        for end in self.ends_in.get(op, ()):
            taken = self._taken_by(op, end)
            more = unknown(0, inf, loop_depth(op.parent)) if taken is None else Polynomial(taken)
            self.counts = self.counts | {end: before[end] + more}

    def _taken_in(self, block: Block, end: Hashable) -> int | None:
        counts = [self._taken_by(op, end) for op in block.ops]
        return None if None in counts else sum(filter(None, counts))

    def _taken_by(self, op: Operation, end: Hashable) -> int | None:
        """None unless it is the same number every time."""
        if end not in self.ends_in.get(op, ()):
            return int(op.name in TAKES_ENTRY and _end(op) == end)
        counts = {self._taken_in(region[0], end) if region else 0 for region in op.regions}
        count = counts.pop() if len(counts) == 1 else None
        if op.name != "scf.for" or count is None:
            return count if op.name == "scf.if" or op.name.startswith("pto.section") else None
        lower, upper, step = self.integers.each(op.operands[:3])
        reach, pace = (upper - lower).number, step.number
        return None if reach is None or not pace else count * max(-(-reach // pace), 0)
