"""A5's buffer ids: each instruction takes, then releases, those of the buffers that it shares with another pipe.

What ids cannot order (the scalar unit, instructions on several pipes) is left to flags.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable
from itertools import cycle

from ptogen.analysis.flow import Access, Flow, Step
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.wording import subject
from ptogen.ir.builder import make
from ptogen.passes.sync.edits import Edits
from ptogen.target import BUFFER_IDS, Pipe


def insert_buffer_ids(flow: Flow, annotate: bool) -> None:
    own = [signal.id for signal in flow.signals if signal.id and not signal.target]
    free = [id_ for id_ in range(BUFFER_IDS) if not any(each.low <= id_ <= each.high for each in own)]
    ids = cycle(free)  # two buffers on one id only add order
    held: dict[Step, dict[int, Access]] = defaultdict(dict)
    for accesses in _shared_between_pipes(flow).values() if free else ():
        buffers = _outermost_ranges(accesses)
        numbers = [next(ids) for _ in buffers]
        for access in accesses:
            first = bisect_right(buffers, access.footprint.low, key=lambda each: each[1])
            last = bisect_left(buffers, access.footprint.high, key=lambda each: each[0])
            held[access.step].update(dict.fromkeys(numbers[first:last], access))
    edits = Edits()
    for step in sorted(held, key=lambda step: step.first):
        for name, point in ("pto.get_buf", step.before), ("pto.rls_buf", step.after):
            ops = [
                make(
                    name,
                    step.op.location,
                    op_type=each.pipe.value,
                    buf_id=id_,
                    guards=subject(each) if annotate else None,
                )
                for id_, each in sorted(held[step].items())
            ]
            edits.at(flow, point, ops)
    edits.apply()


def _shared_between_pipes(flow: Flow) -> dict[Hashable, list[Access]]:
    hazards = Hazards(flow)
    by_memory: dict[Hashable, list[Access]] = defaultdict(list)
    for access in flow.accesses:
        has_one_pipe = access.pipe is not Pipe.S and all(each.pipe is access.pipe for each in access.step.accesses)
        if has_one_pipe and hazards.rivals[access.number] & ~(hazards.on_pipe[access.pipe] | hazards.on_pipe[Pipe.S]):
            by_memory[access.footprint.memory].append(access)
    return by_memory


def _outermost_ranges(accesses: list[Access]) -> list[tuple[float, float]]:
    """Those that lie inside no other. Any two accesses that overlap both meet one of them."""
    ranges: list[tuple[float, float]] = []
    for low, high in sorted(
        {(each.footprint.low, each.footprint.high) for each in accesses}, key=lambda r: (r[0], -r[1])
    ):
        if not ranges or high > ranges[-1][1]:
            ranges.append((low, high))
    return ranges
