"""Estimates what a change would save, by scheduling the traced events again without what the change removes."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ptogen.audit.recording import Event, Recording, Stream


class Change(NamedTuple):
    removed: Collection[Event] = ()
    rebuffered: Collection[Event] = ()  # these get bytes of their own, and need wait for no earlier user
    durations: Mapping[Event, int] = {}


def _length(stream: Stream, change: Change, costs: Mapping[str, int]) -> int:
    """Data dependences always hold, so that removing a wait promises no more than right sync would give."""
    flag, barrier, latency = costs["flag_latency"], costs["barrier"], costs["gm_latency"]
    removed, rebuffered = set(change.removed), set(change.rebuffered)
    free: dict[str, int] = defaultdict(int)  # when each pipe can start more
    done: dict[str, int] = defaultdict(int)  # when all that it has started is complete
    raised: dict[str, deque[int]] = defaultdict(deque)
    finished: dict[Event, int] = {}
    for event in stream.events:
        pipe = event.pipe
        free["S"] += event not in removed
        now = max(free["S"], free[pipe])
        if event.type == "set":
            raised[event.channel].append(0 if event in removed else max(now, done[pipe]) + flag)
        elif event.crosses_cores:  # the other core is taken to keep this one waiting as long as it did
            free[pipe] = now + (0 if event in removed else event.duration)
        elif event.type == "wait":
            ready = raised[event.channel].popleft() if raised[event.channel] else 0
            free[pipe] = free[pipe] if event in removed else max(now, ready)
        elif event in removed:
            continue
        elif event.type == "barrier":
            drained = max(now, *done.values(), 0) if pipe == "ALL" else max(now, done[pipe])
            free["S" if pipe == "ALL" else pipe] = drained + barrier
        else:
            needed = event.sources + ([] if event in rebuffered else event.earlier)
            now = max([now, *(finished[each] + flag for each in needed if each.pipe != pipe and each in finished)])
            free[pipe] = now + change.durations.get(event, event.duration)
            finished[event] = free[pipe] + latency * (event.in_memory is not None and pipe != "S")
            done[pipe] = max(done[pipe], finished[event])
    return max(0, *free.values(), *done.values())


def saving(recording: Recording, change: Change) -> int:
    """The cycles that the launch would save, at most, on the core where the change matters most."""
    touched = {*change.removed, *change.rebuffered, *change.durations}
    gains = [
        (_length(stream, Change(), recording.costs) - _length(stream, change, recording.costs)) * stream.waves
        for stream in recording.streams
        if not touched.isdisjoint(stream.events)
    ]
    return round(min(max([0, *gains]), recording.report.cycles))
