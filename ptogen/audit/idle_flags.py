"""Finds the flags that, in one run, ordered nothing that was not ordered without them."""

from bisect import bisect_left
from collections import defaultdict, deque
from typing import NamedTuple

from ptogen.audit.recording import Event, Statement, Stream


class _Knowledge(NamedTuple):
    """A pipe has come to follow another's work up to an event, thanks to these waits."""

    upto: int
    through: frozenset[Statement]


class _Clocks:
    def __init__(self) -> None:
        self.history: dict[str, dict[str, list[_Knowledge]]] = defaultdict(lambda: defaultdict(list))
        self.last: dict[str, int] = {}

    def published_by(self, pipe: str) -> dict[str, _Knowledge]:
        known = {other: steps[-1] for other, steps in self.history[pipe].items() if steps}
        return known | ({pipe: _Knowledge(self.last[pipe], frozenset())} if pipe in self.last else {})

    def learn(self, pipe: str, published: dict[str, _Knowledge], wait: Statement | None = None) -> None:
        for other, (upto, through) in published.items():
            steps = self.history[pipe][other]
            if not steps or steps[-1].upto < upto:
                steps.append(_Knowledge(upto, through | {wait} if wait else through))

    def reasons(self, pipe: str, other: str, index: int) -> frozenset[Statement]:
        steps = self.history[pipe][other]
        at = bisect_left(steps, index, key=lambda step: step.upto)
        return steps[at].through if at < len(steps) else frozenset()


def idle_waits(streams: list[Stream]) -> dict[Statement, set[Statement]]:
    """Each such wait with the sets that it takes. A wait that shares a set with a needed one is left out."""
    needed: set[Statement] = set()
    partners: dict[Statement, set[Statement]] = defaultdict(set)
    for stream in streams:
        clocks, position = _Clocks(), {event: index for index, event in enumerate(stream.events)}
        raised: dict[str, deque[tuple[Event, dict[str, _Knowledge]]]] = defaultdict(deque)
        in_memory: dict[tuple[str, str, bool], Event] = {}
        for index, event in enumerate(stream.events):
            pipe, before = event.pipe, event.sources + event.earlier
            clocks.learn(pipe, {other: known for other, known in clocks.published_by("S").items() if other != "S"})
            if access := event.in_memory:  # any two uses of one array may overlap
                writes = access in event.writes
                before += [
                    e for (array, _, wrote), e in in_memory.items() if array == access.array and (writes or wrote)
                ]
                in_memory[access.array, pipe, writes] = event
            if event.crosses_cores:  # another core may rely on anything that a signal follows
                needed.update(*(known.through for known in clocks.published_by(pipe).values()))
            elif event.type == "set":
                raised[event.channel].append((event, clocks.published_by(pipe)))
            elif event.type == "wait" and raised[event.channel]:
                set_, published = raised[event.channel].popleft()
                partners[event.statement].add(set_.statement)
                clocks.learn(pipe, published, event.statement)
            elif event.type == "barrier":
                drained = {each: _Knowledge(index, frozenset()) for each in (clocks.last if pipe == "ALL" else [pipe])}
                clocks.learn("S" if pipe == "ALL" else pipe, drained)
            elif event.type == "work":
                needed.update(*(clocks.reasons(pipe, each.pipe, position[each]) for each in before))
                clocks.last[pipe] = index
    # Sets that start a loop and waits that end it only keep the count of a flag that is needed.
    while linked := {
        wait
        for wait in partners.keys() - needed
        if any(partners[wait] & partners[each] for each in needed & partners.keys())
    }:
        needed |= linked
    return {wait: sets for wait, sets in partners.items() if wait not in needed and not wait.work}
