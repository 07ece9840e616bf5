"""Which bytes of UB a later instruction may read. A result that none reads never leaves its register."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from math import prod

from ptogen.analysis.flow import Branch, Flow, Loop, Sequence, Step
from ptogen.analysis.footprint import Footprint
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import TileType, ViewType
from ptogen.passes.fusion.members import Elements, Member, valid_sizes
from ptogen.passes.memory.pinned import granules
from ptogen.target import MEMORY_BYTES, Arch, Space

# Granules by memory. Those that are read as known elements are kept under their identity, since a write of the same
# elements ends their life even where the valid shape is small or known only at run time.
Live = dict[tuple[Hashable, Hashable], int]
_UB_BYTES = MEMORY_BYTES[Arch.A5][Space.VEC]


def _mask(footprint: Footprint) -> int:
    return granules(footprint.low, footprint.high, _UB_BYTES)


def with_reads(live: Live, footprints: Iterable[Footprint], identity: Hashable = None) -> Live:
    live = dict(live)
    for each in footprints:
        live[each.memory, identity] = live.get((each.memory, identity), 0) | _mask(each)
    return live


def is_live(live: Live, elements: Elements) -> bool:
    return any(
        memory == each.memory and mask & _mask(each)
        for (memory, _), mask in live.items()
        for each in elements.footprints
    )


def _merged(first: Live, second: Live) -> Live:
    return first | {key: mask | first.get(key, 0) for key, mask in second.items()}


class Liveness:
    """`lasting` has the bytes that can be read where the flow does not show it."""

    def __init__(self, flow: Flow, members: Mapping[Operation, Member], lasting: Iterable[Footprint]) -> None:
        self.flow = flow
        self.members = members
        self.after: dict[Operation, Live] = {}
        self.lasting = with_reads({}, lasting)
        self._read_first: dict[Loop, Live] = {}
        self._before(flow.body, {})

    def before_write(self, live: Live, member: Member) -> Live:
        write = member.write
        live = {key: mask for key, mask in live.items() if key[1] != write.identity}
        return live if write.spread == "mask" else self._without(live, write.value, write.footprints)

    def _without(self, live: Live, tile: Value, footprints: list[Footprint]) -> Live:
        """Before all valid elements of the tile are replaced."""
        first = footprints[0]
        is_whole = valid_sizes(tile, self.flow) == tile.tile.shape and first.width == tile.tile.bytes
        if len(footprints) > 1 or not (is_whole and first.solid and first.exact):
            return live
        rest = ((key, mask & ~_mask(first) if key[0] == first.memory else mask) for key, mask in live.items())
        return {key: mask for key, mask in rest if mask}

    def _before(self, sequence: Sequence, live: Live) -> Live:
        for node in reversed(sequence.nodes):
            if isinstance(node, Step):
                live = self._before_step(node, live)
            elif isinstance(node, Branch):
                live = _merged(*(self._before(arm, live) for arm in node.arms))
            elif isinstance(node, Loop):
                live = _merged(live, self._before(node.body, _merged(live, self._read_in_next_iteration(node))))
        return live

    def _read_in_next_iteration(self, loop: Loop) -> Live:
        """There an identity may stand for other elements."""
        if loop not in self._read_first:
            self._read_first[loop] = {}
            for (memory, _), mask in self._before(loop.body, {}).items():
                self._read_first[loop][memory, None] = self._read_first[loop].get((memory, None), 0) | mask
        return self._read_first[loop]

    def _before_step(self, step: Step, live: Live) -> Live:
        op = step.op
        if member := self.members.get(op):
            self.after[op] = live
            live = self.before_write(live, member)
            for each in member.reads:
                live = with_reads(live, each.footprints, each.identity)
            return live
        in_ub = [each for each in step.accesses if each.value and not isinstance(each.value.type, ViewType)]
        if op.name == "pto.tload" and in_ub and _fills(op["src"], op["dst"].tile):
            return self._without(live, op["dst"], [each.footprint for each in in_ub])
        return with_reads(live, (each.footprint for each in in_ub if Use.READ in each.use))


def _fills(view: Value, tile: TileType) -> bool:
    return isinstance(view.type, ViewType) and prod(size or 0 for size in view.type.shape) == tile.rows * tile.cols
