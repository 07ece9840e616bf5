"""Bounds what a change could save, from the critical path of the emulator's own timeline."""

from collections import Counter
from collections.abc import Collection, Mapping

from ptogen.audit.recording import Event, Recording, Stream


def _gain(stream: Stream, removed: set[Event], durations: Mapping[Event, int]) -> float:
    touched = [event for event in stream.events if event in removed or event in durations]
    path = stream.critical_path
    gain = sum(each.duration - durations[each] if each in durations else path[each] for each in touched if each in path)
    if gain <= 0:
        return 0
    # No change makes the stretch that it touches shorter than the work left to its busiest pipe.
    begin, end = min(each.start for each in touched), max(each.complete for each in touched)
    busy: Counter[str] = Counter()
    for event in stream.events:
        if event.type == "work" and begin <= event.start < end and event not in removed:
            busy[event.pipe] += durations.get(event, event.duration)
    return max(min(gain, end - begin - max(busy.values(), default=0)), 0)


def saving(recording: Recording, removed: Collection[Event] = (), durations: Mapping[Event, int] = {}) -> int:
    """At most what it saves to drop some events and change how long others take, on the core where it matters most."""
    gone = set(removed)
    return round(
        max((min(_gain(each, gone, durations) * each.scale, each.slack) for each in recording.streams), default=0)
    )
