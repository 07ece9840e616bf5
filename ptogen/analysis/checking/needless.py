"""Flags and barriers that can go without leaving any conflict unordered."""

from __future__ import annotations

from collections.abc import Iterator

from ptogen.analysis.checking.findings import Finding
from ptogen.analysis.checking.races import find_conflicts
from ptogen.analysis.flow import Flow, Signal
from ptogen.analysis.hazards import Hazards
from ptogen.ir.nodes import Operation
from ptogen.target import Pipe

_MOST_WORK = 1_500_000  # points that may be passed in all
_PUBLISHING = ("pto.sync", "pto.set_cross", "pto.set_intra", "pto.comm.", "pto.cmo.", "pto.fence.", "func.call")


def find_needless(flow: Flow, hazards: Hazards, webs: list[list[Signal]]) -> Iterator[Finding]:
    candidates = [each for each in _candidates(flow, webs) if not any(signal.op.is_inserted for signal in each)]
    for first, *rest in _removable(flow, hazards, candidates):
        what = (
            f"flag from {first.pipe.name} to {first.target.name}" if first.target else f"barrier on {first.pipe.name}"
        )
        notes = tuple((each.op, f"this {each.kind} goes with it") for each in rest[:4])
        yield Finding("needless-sync", False, first.op, f"no access of this core needs this {what}", notes)
    if unjudged := candidates[_affordable(flow) :]:
        message = f"the function is too long to try each of its flags and barriers; {len(unjudged)} are not judged"
        yield Finding("undecided", False, unjudged[0][0].op, message)


def needless_insertions(flow: Flow, hazards: Hazards, webs: list[list[Signal]]) -> set[Operation]:
    """Full barriers are left, since they stand for what the analysis cannot see."""
    inserted = [each for each in _candidates(flow, webs) if all(signal.op.is_inserted for signal in each)]
    candidates = [each for each in inserted if each[0].pipe is not Pipe.ALL]
    return {signal.op for signals in _removable(flow, hazards, candidates, strict=True) for signal in signals}


def _candidates(flow: Flow, webs: list[list[Signal]]) -> list[list[Signal]]:
    barriers = [[each] for each in flow.signals if each.kind == "barrier" and each.op.name == "pto.barrier"]
    moving = {(each.pipe, each.target) for each in flow.signals if each.id and each.id.terms}
    webs = [web for web in webs if (web[0].pipe, web[0].target) not in moving]  # their pairing is not known
    last = flow.body.nodes[-1:]
    candidates = [each for each in (*barriers, *webs) if not (each == last and each[0].pipe is Pipe.ALL)]
    publishers = [op for op in flow.textual_order if op.name.startswith(_PUBLISHING)]
    if not publishers:
        return candidates
    # What they publish to other cores is beyond this analysis.
    feeding = {Pipe.ALL, Pipe.S, *(Pipe(op.attrs["pipe"]) for op in publishers if "pipe" in op.attrs)}
    return [each for each in candidates if (each[0].target or each[0].pipe) not in feeding]


def _affordable(flow: Flow) -> int:
    spans = [flow.body, *(loop.body for loop in flow.loops * 2)]
    return _MOST_WORK // sum(span.tail.order - span.head.order for span in spans)


def _removable(
    flow: Flow, hazards: Hazards, candidates: list[list[Signal]], strict: bool = False
) -> Iterator[list[Signal]]:
    """Each is judged with those before it gone, so all can go together."""
    unordered = {conflict[:2] for conflict in find_conflicts(flow, hazards, (), strict)} if candidates else set()
    gone: set[Signal] = set()
    for signals in candidates[: _affordable(flow)]:
        if all(each[:2] in unordered for each in find_conflicts(flow, hazards, gone.union(signals), strict)):
            gone.update(signals)
            yield signals
