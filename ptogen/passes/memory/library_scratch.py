"""Saves pinned tiles that hold data where an A2/A3 instruction keeps its hidden scratch."""

from __future__ import annotations

from collections.abc import Iterator

from ptogen.analysis.calls import Calls
from ptogen.analysis.reading import read_flows
from ptogen.dialects.pto.instructions.broadcast import private_scratch
from ptogen.ir.builder import make
from ptogen.ir.nodes import Operation
from ptogen.passes.memory.pinned import PINNED, Liveness, granules, pinned_range
from ptogen.target import LIBRARY_SCRATCH, Arch, Space


def overwriting_live_tiles(function: Operation, calls: Calls) -> Iterator[Operation]:
    if calls.arch is not Arch.A3 or not any(_may_lie_in_scratch(op) for op in calls.ops[function] if op.name in PINNED):
        return
    for flow in read_flows(function, calls):
        users = [access.step for access in flow.accesses if access.value is None]
        liveness = Liveness(flow, Space.VEC) if users else None
        for step in users:
            assert liveness
            size = private_scratch(step.op).bytes
            scratch = granules(LIBRARY_SCRATCH.start, LIBRARY_SCRATCH.start + size, LIBRARY_SCRATCH.stop)
            if (liveness.live_after[step] | liveness.touched[step]) & scratch:
                yield step.op


def _may_lie_in_scratch(op: Operation) -> bool:
    pinned = pinned_range(op)
    return bool(pinned and pinned[0] is Space.VEC and pinned[1].stop > LIBRARY_SCRATCH.start)


def give_own_scratch(op: Operation) -> None:
    """A tile for the planner to place."""
    block = op.parent
    assert block
    tile = make("pto.alloc_tile", op.location, [private_scratch(op)])
    tile.result.name, tile.parent = "scratch", block
    block.ops.insert(block.ops.index(op), tile)
    op.add("tmp", tile.result)
