"""Keeps the scalar unit's cache in step with tile transfers, which go past it. No flag or barrier does that."""

from __future__ import annotations

from ptogen.analysis.flow import Flow
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.places import space_of
from ptogen.ir.builder import make
from ptogen.ir.nodes import Operation
from ptogen.passes.sync.edits import Edits
from ptogen.target import Pipe, Space

_SCALAR_ACCESSES = ("pto.load_scalar", "pto.store_scalar")


def flush_contested_lines(flow: Flow, hazards: Hazards) -> None:
    """Drops the line before a scalar access to bytes that a transfer may write, and writes it back after a store."""
    edits = Edits()
    for access in flow.accesses if hazards.on_pipe[Pipe.S] else ():
        op = access.step.op
        if op.name in _SCALAR_ACCESSES and hazards.rivals[access.number] and space_of(op["ptr"]) is Space.GM:
            edits.before[op] = _flush(op)
            if access.writes:
                edits.after[op] = _flush(op)
    edits.apply()


def _flush(access: Operation) -> list[Operation]:
    place, pointer = access.location, access["ptr"]
    element = make("pto.addptr", place, [pointer.type], ptr=pointer, offset=access["offset"])
    return [
        element,
        make("pto.cmo.cacheinvalid", place, addr=element.result),
        make("pto.fence.barrier_all", place, scope="gm"),
    ]
