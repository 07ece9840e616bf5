"""Keeps the scalar unit's cache in step with tile transfers, which go past it. No flag or barrier does that."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable

from ptogen.analysis.aliases import is_array
from ptogen.analysis.flow import Access, Flow, Loop, Node
from ptogen.analysis.footprint import Footprint
from ptogen.ir.builder import make
from ptogen.ir.nodes import Operation
from ptogen.passes.sync.edits import Edits
from ptogen.target import CACHE_LINE_BYTES, Pipe

SCALAR_ACCESSES = ("pto.load_scalar", "pto.store_scalar")


class _Transfers:
    """Some of those of one array."""

    def __init__(self, accesses: list[Access]) -> None:
        self.numbers = [each.number for each in accesses]
        self.low = min((each.footprint.low for each in accesses), default=0) - CACHE_LINE_BYTES
        self.high = max((each.footprint.high for each in accesses), default=0) + CACHE_LINE_BYTES

    def share_a_line_with(self, access: Access) -> bool:
        return self.low < access.footprint.high and access.footprint.low < self.high

    def any_in(self, first: int, end: int) -> bool:
        return bisect_left(self.numbers, first) < bisect_left(self.numbers, end)


def _is_cached(access: Access) -> bool:
    """The library also gathers and scatters single elements with scalar loads and stores."""
    is_scalar = access.step.op.name in (*SCALAR_ACCESSES, "pto.mgather", "pto.mscatter") and access.pipe is Pipe.S
    return is_scalar and access.value is not None and is_array(access.value)


def widen_stores_to_lines(flow: Flow) -> None:
    """A scalar store takes its whole line into the cache, so it must also wait for transfers to the bytes beside it."""
    for access in flow.accesses:
        old = access.footprint
        if access.step.op.name == "pto.store_scalar" and old.exact and is_array(access.step.op["ptr"]):
            spare = CACHE_LINE_BYTES - int(old.width)
            access.footprint = Footprint(old.memory, old.start - spare, old.width + 2 * spare)


def cache_flushes(flow: Flow) -> Edits:
    """Drops the cache before scalar accesses that follow a transfer's write, and writes it back after scalar stores
    that a transfer follows. Apply the edits after the flags, so that they stand between those and the accesses."""
    edits = Edits()
    scalar = [each for each in flow.accesses if _is_cached(each)]
    queued: dict[Hashable, list[Access]] = defaultdict(list)
    for access in flow.accesses if scalar else ():
        if access.pipe is not Pipe.S:
            queued[access.footprint.memory].append(access)
    transfers = {memory: _Transfers(accesses) for memory, accesses in queued.items()}
    writes = {memory: _Transfers([each for each in accesses if each.writes]) for memory, accesses in queued.items()}
    last_stores: dict[Hashable, Node] = {}  # one for each stretch of a sequence that has no transfer
    for access in scalar:
        memory = access.footprint.memory
        if memory not in queued:
            continue
        nest = _outermost_loop(access.step)
        if writes[memory].share_a_line_with(access) and writes[memory].any_in(0, nest.end):
            op = _widest_without(flow, access.step, writes[memory], only_loops=True).op
            edits.before[op] = [invalidation(op)]
        every = transfers[memory]
        if access.writes and every.share_a_line_with(access) and every.any_in(nest.first, len(flow.accesses)):
            node = _widest_without(flow, access.step, every, only_loops=False)
            last_stores[memory, node.parent, bisect_left(every.numbers, node.end)] = node
    for node in last_stores.values():
        edits.after[node.op] = write_back(node.op)
    return edits


def _outermost_loop(step: Node) -> Node:
    loops = [each.owner for each in step.parent.outwards() if isinstance(each.owner, Loop)]
    return loops[-1] if loops else step


def _widest_without(flow: Flow, step: Node, transfers: _Transfers, only_loops: bool) -> Node:
    """The step, or the outermost loop or branch around it that holds none of the transfers."""
    widest = step
    for sequence in step.parent.outwards():
        owner = sequence.owner
        if owner is None or owner.op in flow.irregular or transfers.any_in(owner.first, owner.end):
            break
        if isinstance(owner, Loop) or not only_loops:
            widest = owner
    return widest


def invalidation(beside: Operation) -> Operation:
    return make("pto.cmo.cacheinvalid", beside.location)


def write_back(beside: Operation) -> list[Operation]:
    return [invalidation(beside), make("pto.fence.barrier_all", beside.location, scope="gm")]
