"""Keeps the scalar unit's cache in step with tile transfers, which go past it. No flag or barrier does that."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf

from ptogen.analysis.flow import Flow
from ptogen.analysis.places import space_of
from ptogen.ir.builder import make
from ptogen.ir.nodes import Operation
from ptogen.passes.sync.edits import Edits
from ptogen.target import Pipe, Space

_LINE = 64
_NOWHERE = inf, -inf
_SCALAR_ACCESSES = ("pto.load_scalar", "pto.store_scalar")


def flush_contested_lines(flow: Flow) -> None:
    """Flushes the line before a scalar access to bytes that it may share with a transfer, and again after a store."""
    scalar = [each for each in flow.accesses if each.pipe is Pipe.S and each.step.op.name in _SCALAR_ACCESSES]
    reach: dict[tuple[Hashable, bool], tuple[float, float]] = {}  # of the transfers that read, and of those that write
    for access in flow.accesses if scalar else ():
        if access.pipe is not Pipe.S:
            key = access.footprint.memory, access.writes
            low, high = reach.get(key, _NOWHERE)
            reach[key] = min(low, access.footprint.low), max(high, access.footprint.high)
    edits = Edits()
    for access in scalar:
        op, bytes_ = access.step.op, access.footprint
        rivals = [reach.get((bytes_.memory, writes), _NOWHERE) for writes in {True, not access.writes}]
        is_shared = any(low - _LINE < bytes_.high and bytes_.low < high + _LINE for low, high in rivals)
        if is_shared and space_of(op["ptr"]) is Space.GM:
            edits.before[op] = _flush(op)
            edits.after[op] = _flush(op) if access.writes else []
    edits.apply()


def _flush(access: Operation) -> list[Operation]:
    place, pointer = access.location, access["ptr"]
    element = make("pto.addptr", place, [pointer.type], ptr=pointer, offset=access["offset"])
    return [
        element,
        make("pto.cmo.cacheinvalid", place, addr=element.result),
        make("pto.fence.barrier_all", place, scope="gm"),
    ]
