"""The chain of events that sets a core's time, read off the emulator's timeline."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptogen.audit.recording import Event


def critical_path(events: list[Event]) -> dict[Event, int]:
    """Each of its events, with the cycles for which the next one waited on it."""
    causes, path = _causes(events), {}
    event = max(reversed(events), key=lambda each: each.complete, default=None)
    until = event.complete if event else 0
    while event:
        path[event] = max(min(event.complete, until) - event.start, event.duration)
        until = event.start if event.type == "work" else event.end
        event = causes[event]
    return path


def _causes(events: list[Event]) -> dict[Event, Event | None]:
    """For each event, the earlier one whose end it had to wait for longest."""
    causes: dict[Event, Event | None] = {}
    last: dict[str, Event] = {}  # on each pipe; that of S holds up all later issue
    slowest: dict[str, Event] = {}  # the last to be complete
    raised: dict[str, deque[Event]] = defaultdict(deque)
    for event in events:
        pipe = "S" if event.pipe == "ALL" else event.pipe
        waits_for = [(each.end, each) for each in (last.get("S"), last.get(pipe)) if each]
        if event.type in ("set", "barrier"):
            drained = (each for name, each in slowest.items() if event.pipe in (name, "ALL"))
            waits_for += [(each.complete, each) for each in drained]
        elif event.type == "wait" and raised[event.channel] and not event.crosses_cores:
            waits_for.append((event.end if event.duration else 0, raised[event.channel].popleft()))
        causes[event] = max(reversed(waits_for), key=lambda pair: pair[0], default=(0, None))[1]
        if event.type == "set":
            raised[event.channel].append(event)
        else:
            last[pipe] = event
            slowest[pipe] = max(event, slowest.get(pipe, event), key=lambda each: each.complete)
    return causes
