"""Drops the handoffs whose work another between the same pipes does. The order between the pipes stays as it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from ptogen.passes.sync.handoff import Handoff

_Pairs = Iterator[tuple[Handoff, Handoff]]  # a handoff, and the one that covers it


def without_covered(handoffs: list[Handoff]) -> list[Handoff]:
    for find in _waiting_together, _enclosed:
        covered = dict(find([each for each in handoffs if each.width == 1]))
        for handoff, cover in covered.items():
            cover.conflicts += handoff.conflicts
        handoffs = [each for each in handoffs if each not in covered]
    return handoffs


def _grouped(handoffs: list[Handoff], key: Callable[[Handoff], Hashable]) -> list[list[Handoff]]:
    groups: dict[Hashable, list[Handoff]] = defaultdict(list)
    for each in handoffs:
        groups[each.source, each.target, key(each)].append(each)
    return [group for group in groups.values() if len(group) > 1]


def _waiting_together(handoffs: list[Handoff]) -> _Pairs:
    """Where waits meet, as they do before a loop, that for the latest set is enough."""

    def recency(handoff: Handoff) -> tuple[bool, int]:
        return not handoff.carried, handoff.producer.first

    for group in _grouped(handoffs, lambda each: (each.home, *each.waits)):
        latest = max(group, key=recency)
        yield from ((each, latest) for each in group if recency(each) < recency(latest))


def _enclosed(handoffs: list[Handoff]) -> _Pairs:
    """One that is carried inside an arm is covered by one that waits before the branch and sets after it."""
    for group in _grouped([each for each in handoffs if each.carried], lambda each: each.loop):
        in_arms = [each for each in group if each.home.owner is not each.loop]
        on_every_path = [
            each for each in group if each.home.owner is each.loop and len(each.sets) == len(each.waits) == 1
        ]
        for inner in in_arms:
            if outer := next((each for each in on_every_path if each.start < inner.start < inner.end < each.end), None):
                yield inner, outer
