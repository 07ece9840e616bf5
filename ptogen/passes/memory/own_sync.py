"""Where no sync is inserted, two tiles may share bytes only if the kernel's own sync orders their uses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable

from ptogen.analysis.aliases import Aliases
from ptogen.analysis.flow import Access, Flow, Step
from ptogen.analysis.hazards import Hazards, ordered_pipes
from ptogen.analysis.lag import Lag
from ptogen.analysis.ordering import Conflict, ConflictSearch, Known, Ordering
from ptogen.analysis.segments import segments
from ptogen.dialects.pto.sync import inserted_barrier
from ptogen.ir.nodes import Operation
from ptogen.passes.memory.buffers import Buffer
from ptogen.target import Pipe


class _Unordered(Ordering):
    def __init__(self, flow: Flow) -> None:
        super().__init__(flow)
        self.accesses: dict[Hashable, int] = defaultdict(int)  # by memory
        self.in_flight: dict[Hashable, int] = defaultdict(int)  # what may still run when that memory is touched
        for access in flow.accesses:
            if access.writes or access.pipe is not Pipe.S:
                self.accesses[access.footprint.memory] |= 1 << access.number

    def meet(self, step: Step, known: Known) -> Known:
        for access in step.accesses:
            over = known[access.pipe] | (
                self.on_pipe[access.pipe] if access.pipe in ordered_pipes(self.flow.arch) else 0
            )
            self.in_flight[access.footprint.memory] |= self.in_view(step) & ~over
        return known


def unordered_uses(flow: Flow) -> Callable[[Buffer, Buffer], bool]:
    walk = _Unordered(flow)
    walk.run()
    accesses, in_flight = walk.accesses, walk.in_flight
    return lambda a, b: bool(in_flight[a.op] & accesses[b.op] or in_flight[b.op] & accesses[a.op])


class _SharingHazards(Hazards):
    """Only those that the planner has made."""

    def __init__(self, flow: Flow, planned: set[Operation], aliases: Aliases) -> None:
        super().__init__(flow)
        self.planned = planned
        self.aliases = aliases

    def between(self, earlier: Access, later: Access, lag: Lag) -> bool:
        first, second = (
            {root.op for root in self.aliases.roots(each.value)} if each.value else set() for each in (earlier, later)
        )
        is_planners = len(first | second) > 1 and not self.planned.isdisjoint(first | second)
        return is_planners and super().between(earlier, later, lag)


class _Fencer(ConflictSearch):
    def __init__(self, flow: Flow, hazards: Hazards) -> None:
        super().__init__(flow, hazards)
        self.fenced: dict[Step, Conflict] = {}

    def meet(self, step: Step, known: Known) -> Known:
        return self.after_barrier(known, Pipe.ALL, step.first) if step in self.fenced else super().meet(step, known)

    def resolve(self, conflict: Conflict, known: Known) -> Known:
        self.fenced[conflict.later.step] = conflict
        return self.after_barrier(known, Pipe.ALL, conflict.later.step.first)


def fence_shared_bytes(flow: Flow, planned: set[Operation]) -> list[Conflict]:
    """Puts a full barrier wherever planned tiles share bytes with no order, and says where."""
    conflicts: list[Conflict] = []
    fenced: dict[Operation, None] = {}
    aliases = Aliases(flow.textual_order)
    for piece in segments(flow):
        fencer = _Fencer(piece, _SharingHazards(piece, planned, aliases))
        fencer.run()
        conflicts += fencer.fenced.values()
        fenced |= dict.fromkeys(node.op for node in (*fencer.fenced, *piece.body.nodes[: piece is not flow]))
    for block in dict.fromkeys(op.parent for op in fenced if op is not flow.function):
        assert block
        fences = {op: [inserted_barrier(op)] for op in block.ops if op in fenced}
        block.set_ops(each for op in block.ops for each in (*fences.get(op, ()), op))
    return conflicts
