"""Recovers the buffers behind pinned tiles. Two allocations are one buffer where one may read what the other wrote."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import isfinite
from typing import NamedTuple

from ptogen.analysis.disjoint_sets import DisjointSets
from ptogen.analysis.extents import Extent, extent_of
from ptogen.analysis.flow import Access, Branch, Flow, Loop, Sequence, Step, common_sequence
from ptogen.analysis.lag import Lag
from ptogen.analysis.valid_shapes import ValidShapes
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation
from ptogen.passes.memory.buffers import Buffer
from ptogen.passes.memory.pinned import granules, pinned_range
from ptogen.symbolic.polynomials import Polynomial
from ptogen.target import ALIGNMENT, MEMORY_BYTES, Space

# These mean something else, or cost nothing, in place.
_KEPT_IN_PLACE = ("pto.tfillpad", "pto.tmov", "pto.tinsert", "pto.textract", "pto.tconcat", "pto.tscatter")


class _Cover(NamedTuple):
    """A write to part of a tile, which hides earlier writes from a read that stays inside it."""

    tile: Hashable  # its start and layout
    extent: Extent

    def hides(self, read: _Cover | None) -> bool:
        if read is None or read.tile != self.tile:
            return False
        return all((mine - its).low >= 0 for mine, its in zip(self.extent, read.extent, strict=True))


# For each write, and the outermost loop whose end it has passed since: the bytes that may remain, and what covers them.
_Reaching = dict[tuple[Access, Loop | None], tuple[int, frozenset[_Cover]]]


class Dataflow:
    """Which writes each read of one memory may see."""

    def __init__(self, flow: Flow, space: Space, shapes: ValidShapes) -> None:
        self.flow = flow
        self.space = space
        self.shapes = shapes
        self.accesses = [each for each in flow.accesses if each.footprint.memory is space and each.value]
        self.sources: dict[Access, set[tuple[Access, Loop | None]]] = {
            each: set() for each in self.accesses if Use.READ in each.use
        }
        self._covers = {each: self._cover(each) for each in self.accesses}
        self._sequence(flow.body, {}, ())

    def _cover(self, access: Access) -> _Cover | None:
        tile, footprint = access.value, access.footprint
        assert tile
        places = sum(each.value is tile and each.use is access.use for each in access.step.accesses)
        if (
            not footprint.exact
            or footprint.slot
            or footprint.start.terms
            or places > access.step.op.operands.count(tile)
        ):
            return None
        extent, type_ = extent_of(access.step.op, tile, self.shapes), storage_type(tile)
        layout = footprint.start.constant, type_.steps, type_.element.bytes, type_.layout, type_.compact
        return _Cover(layout, extent) if extent else None

    def _bytes(self, access: Access) -> int:
        return granules(access.footprint.low, access.footprint.high, MEMORY_BYTES[self.flow.arch][self.space])

    def _sequence(self, sequence: Sequence, state: _Reaching, lags: tuple[Lag, ...]) -> _Reaching:
        for node in sequence.nodes:
            if isinstance(node, Step):
                state = self._step([each for each in node.accesses if each in self._covers], state)
            elif isinstance(node, Branch):
                state = _joined(self._sequence(arm, state, lags) for arm in possible_arms(node, lags))
            elif isinstance(node, Loop):
                state = self._loop(node, state, lags)
        return state

    def _loop(self, loop: Loop, entry: _Reaching, lags: tuple[Lag, ...]) -> _Reaching:
        """The first iteration, and then any later one."""
        ends = [self._sequence(loop.body, entry, (*lags, Lag.into(loop.counter, 0)))]
        later = (*lags, Lag(loop.counter, 1, 1))
        while loop.most_trips > 1:
            again = _joined(_next_iteration(loop, end) for end in ends)
            end = self._sequence(loop.body, again, later)
            ends.append(end)
            if _joined([again, _next_iteration(loop, end)]) == again:
                break
        return _joined([*ends, entry] if loop.fewest_trips < 1 else ends)

    def _step(self, accesses: list[Access], state: _Reaching) -> _Reaching:
        for read in accesses:
            if read in self.sources:
                mask, cover = self._bytes(read), self._covers[read]
                self.sources[read].update(
                    write
                    for write, (remains, covers) in state.items()
                    if remains & mask and not any(each.hides(cover) for each in covers)
                )
        for write in accesses:
            if write.use in (Use.WRITE, Use.UPDATE):
                state = self._written(write, state)
        return state

    def _written(self, write: Access, state: _Reaching) -> _Reaching:
        assert write.value
        mask, cover = self._bytes(write), self._covers[write]
        is_whole = cover and write.footprint.solid and cover.extent == tuple(map(Polynomial, write.value.tile.shape))
        after = dict(state)
        for key, (remains, covers) in state.items() if cover else ():
            if remains & mask:
                after[key] = (remains & ~mask, covers) if is_whole or not cover else (remains, covers | {cover})
                if not after[key][0]:
                    del after[key]
        after[write, None] = mask, frozenset()
        return after


def possible_arms(branch: Branch, lags: Iterable[Lag]) -> list[Sequence]:
    if (test := branch.condition) is None:
        return branch.arms
    for lag in lags:
        test = test._replace(number=lag.later(test.number))
    outcome = test.decide()
    return branch.arms if outcome is None else [branch.arms[not outcome]]


def _next_iteration(loop: Loop, state: _Reaching) -> _Reaching:
    depth, moved = loop.counter.depth, []
    for (write, crossed), (remains, covers) in state.items():
        steady = frozenset(each for each in covers if max(size.depth for size in each.extent) < depth)
        is_outermost = loop.holds(write) and (crossed is None or crossed.counter.depth > depth)
        moved.append({(write, loop if is_outermost else crossed): (remains, steady)})
    return _joined(moved)


def _joined(states: Iterable[_Reaching]) -> _Reaching:
    joined: _Reaching = {}
    for state in states:
        for key, (remains, covers) in state.items():
            other = joined.get(key)
            joined[key] = (remains | other[0], covers & other[1]) if other else (remains, covers)
    return joined


class Web(Buffer):
    """Allocations that move together. They lie in the bytes from `low`, of which there are `size`."""

    def __init__(self, allocations: list[Operation], accesses: list[Access], carried_by: set[Loop], flow: Flow) -> None:
        super().__init__(allocations[0])
        self.allocations, self.accesses, self.flow = allocations, accesses, flow
        spans = [(each[1].start, each[1].stop) for op in allocations if (each := pinned_range(op))]
        spans += [(int(each.footprint.low), int(each.footprint.high)) for each in accesses]
        alignment = ALIGNMENT[self.space]
        self.low = min(spans)[0] // alignment * alignment
        self.size = -(-(max(high for _, high in spans) - self.low) // alignment) * alignment
        self.cover_accesses()
        self.loop: Loop | None = None  # the innermost one in each of whose iterations it is used afresh
        for sequence in common_sequence(accesses[0].step, accesses[-1].step).outwards():
            if (loop := sequence.owner) in carried_by:
                assert isinstance(loop, Loop)
                self.start, self.end, self.loop = loop.before.order, loop.after.order, None
            elif isinstance(loop, Loop) and not self.loop and loop.most_trips > 1 and loop.op.name == "scf.for":
                self.loop = loop


def find_webs(data: Dataflow, fixed: set[Operation], in_place: bool) -> tuple[list[Web], list[range]]:
    """The webs that can move, and the bytes of the rest. With `in_place`, a result stays on its source."""
    sets = DisjointSets()
    roots = {each: [root.op for root in data.shapes.aliases.roots(each.value)] for each in data.accesses if each.value}
    for access in data.accesses:
        linked: list[Hashable] = [*roots[access], *(write for write, _ in data.sources.get(access, ()))]
        if access.use is not Use.SCRATCH and (in_place or access.step.op.name.startswith(_KEPT_IN_PLACE)):
            linked += [
                each for each in access.step.accesses if each in roots and each.footprint.low == access.footprint.low
            ]
        sets.union(access, *linked)
    groups: dict[Hashable, list[Access]] = defaultdict(list)
    for access in data.accesses:
        groups[sets.find(access)].append(access)
    webs, taken, limit = [], [], MEMORY_BYTES[data.flow.arch][data.space]
    for accesses in groups.values():
        ops = list(dict.fromkeys(op for each in accesses for op in roots[each]))
        movable = [op for op in ops if op and op not in fixed and op.name == "pto.alloc_tile" and pinned_range(op)]
        sources = [data.sources[each] for each in accesses if each in data.sources]
        # What is read but never written, or the reverse, may be for another kernel.
        is_private = all(sources) and (sources or all(each.use is Use.SCRATCH for each in accesses))
        if len(movable) == len(ops) and is_private and all(isfinite(each.footprint.high) for each in accesses):
            webs.append(Web(movable, accesses, {loop for each in sources for _, loop in each if loop}, data.flow))
        else:
            taken += [range(int(max(each.footprint.low, 0)), int(min(each.footprint.high, limit))) for each in accesses]
            taken += [each[1] for op in ops if op and (each := pinned_range(op))]
    return webs, taken
