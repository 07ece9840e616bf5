"""Estimates what a change would save, by scheduling the traced events again without what the change removes."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ptogen.audit.recording import Event, Recording, Stream

# The cost model's own figures; see docs/machine-model.md.
FLAG_CYCLES = BARRIER_CYCLES = 30
MEMORY_LATENCY = 300
SCALAR_CYCLES, SCALAR_MEMORY_CYCLES = 20, 100


class Change(NamedTuple):
    removed: Collection[Event] = ()
    rebuffered: Collection[Event] = ()  # these get bytes of their own, and need wait for no earlier user
    durations: Mapping[Event, int] = {}


def duration(event: Event) -> int:
    if event.pipe == "S" and event.type == "work":
        # The trace joins accesses to neighbouring elements.
        elements = max(sum(access.bytes for access in event.reads + event.writes) // 4, 1)
        return elements * (SCALAR_MEMORY_CYCLES if event.in_memory else SCALAR_CYCLES)
    return event.end - event.start


def _length(stream: Stream, change: Change) -> int:
    """Data dependences always hold, so that removing a wait promises no more than right sync would give."""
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
            raised[event.channel].append(0 if event in removed else max(now, done[pipe]) + FLAG_CYCLES)
        elif event.crosses_cores:  # the other core is taken to keep this one waiting as long as it did
            free[pipe] = now + (0 if event in removed else duration(event))
        elif event.type == "wait":
            ready = raised[event.channel].popleft() if raised[event.channel] else 0
            free[pipe] = free[pipe] if event in removed else max(now, ready)
        elif event in removed:
            continue
        elif event.type == "barrier":
            drained = max(now, *done.values(), 0) if pipe == "ALL" else max(now, done[pipe])
            free["S" if pipe == "ALL" else pipe] = drained + BARRIER_CYCLES
        else:
            needed = event.sources + ([] if event in rebuffered else event.earlier)
            now = max(
                [now, *(finished[each] + FLAG_CYCLES for each in needed if each.pipe != pipe and each in finished)]
            )
            free[pipe] = now + change.durations.get(event, duration(event))
            finished[event] = free[pipe] + MEMORY_LATENCY * (event.in_memory is not None and pipe != "S")
            done[pipe] = max(done[pipe], finished[event])
    return max(0, *free.values(), *done.values())


def saving(recording: Recording, change: Change) -> int:
    """The cycles that the launch would save, at most, on the core where the change matters most."""
    touched = {*change.removed, *change.rebuffered, *change.durations}
    gains = [
        (_length(stream, Change()) - _length(stream, change)) * stream.waves
        for stream in recording.streams
        if not touched.isdisjoint(stream.events)
    ]
    return round(min(max([0, *gains]), recording.report.cycles))
