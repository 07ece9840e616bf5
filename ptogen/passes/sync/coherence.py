"""Flushes the scalar cache where data passes between cores. No signal or barrier does that."""

from __future__ import annotations

from enum import Flag, auto

from ptogen.analysis.aliases import Aliases, aliased_parameters, is_array
from ptogen.analysis.calls import Calls
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.nodes import Block, Operation
from ptogen.passes.aliasing import written_arrays
from ptogen.passes.sync.edits import Edits
from ptogen.passes.sync.scalar_cache import SCALAR_ACCESSES, invalidation, write_back
from ptogen.target import Core

_BOTH_WAYS = ("pto.syncall", "pto.comm.", "func.call")
_RELEASING = ("pto.sync.set", "pto.set_cross_block", "pto.set_intra_block", "pto.tpush", "pto.tfree", *_BOTH_WAYS)
_ACQUIRING = ("pto.sync.wait", "pto.wait_cross_block", "pto.wait_intra_block", "pto.tpop", "pto.talloc", *_BOTH_WAYS)


class _Cache(Flag):
    """What it may hold of arrays that some core writes."""

    EMPTY = 0
    LINES = auto()
    DIRTY = auto()  # stores that no other core can see yet
    STALE = auto()  # lines from before another core's turn


def flush_between_cores(function: Operation, calls: Calls) -> None:
    """Run it after the flags are in, so that an invalidation follows the waits of its access."""
    ops = calls.ops[function]
    accesses = [op for op in ops if op.name in SCALAR_ACCESSES and is_array(op["ptr"])]
    callers = [each for each in calls.ops if function in calls.called and function in calls.reached_from(each)]
    follows_work = any(op.definition.pipe(op, calls.arch) for each in callers for op in calls.ops[each])
    if not accesses or not (follows_work or any(op.name.startswith((*_RELEASING, *_ACQUIRING)) for op in ops)):
        return
    flusher = _Flusher(_to_written_arrays(accesses, function, calls))
    for core in Core if function.find(SECTIONS) else [None]:
        flusher.core = core
        flusher.regions(function, _Cache.LINES | _Cache.STALE if follows_work else _Cache.EMPTY)
    flusher.edits.apply()


def _to_written_arrays(accesses: list[Operation], function: Operation, calls: Calls) -> set[Operation]:
    """The functions of one kernel share parameters by name or by position. Another device can write any array."""
    if any(op.name.startswith("pto.comm.") for ops in calls.ops.values() for op in ops):
        return set(accesses)
    written = [(each.body.arguments.index(value), value.name) for each in calls.ops for value in written_arrays(each)]
    aliased, aliases = aliased_parameters(function, function in calls.called), Aliases(calls.ops[function])
    constant = {
        value
        for at, value in enumerate(function.body.arguments)
        if not any(value in aliased or at == position or value.name == name for position, name in written)
    }
    return {op for op in accesses if not constant.issuperset(aliases.roots(op["ptr"]))}


class _Flusher:
    def __init__(self, accesses: set[Operation]) -> None:
        self.accesses = accesses
        self.core: Core | None = None
        self.edits = Edits()

    def regions(self, op: Operation, cache: _Cache) -> _Cache:
        if op.name in ("scf.for", "scf.while") or len(op.regions[0]) > 1:
            cache = self._entering_loop(op, cache)
        after = _Cache.EMPTY if op.name in SECTIONS else cache
        for block in op.blocks:
            after |= self._block(block, cache)
        return after

    def _entering_loop(self, loop: Operation, cache: _Cache) -> _Cache:
        """What any iteration may start with. A flush that only the first needs goes before the loop."""
        inside = loop.walk()
        accesses = {op.name for op in inside if op in self.accesses}
        stores = "pto.store_scalar" in accesses
        acquires, releases = (any(op.name.startswith(names) for op in inside) for names in (_ACQUIRING, _RELEASING))
        if loop.name != "func.func":
            cache = self._flush(loop, cache, releases and not stores, bool(accesses) and not acquires)
        cache |= (_Cache.LINES if accesses else _Cache.EMPTY) | (_Cache.DIRTY if stores else _Cache.EMPTY)
        return cache | _Cache.STALE if acquires and cache else cache

    def _flush(self, op: Operation, cache: _Cache, releases: bool, accesses: bool) -> _Cache:
        if releases and _Cache.DIRTY in cache:
            self.edits.before[op] = write_back(op)
        elif accesses and _Cache.STALE in cache:
            self.edits.before.setdefault(op, [invalidation(op)])
        else:
            return cache
        return _Cache.EMPTY

    def _block(self, block: Block, cache: _Cache) -> _Cache:
        for op in block.ops:
            if op.regions:
                cache = self.regions(op, cache) if SECTIONS.get(op.name, self.core) is self.core else cache
                continue
            cache = self._flush(op, cache, op.name.startswith(_RELEASING), op in self.accesses)
            if op in self.accesses:
                cache |= _Cache.LINES if op.results else _Cache.LINES | _Cache.DIRTY
            elif op.name == "pto.cmo.cacheinvalid" and not op.operands:
                cache = _Cache.EMPTY
            elif op.name.startswith(_ACQUIRING) and (cache or op.name == "func.call"):
                cache |= _Cache.LINES | _Cache.STALE
        return cache
