"""Makes the carried handoffs of one loop nest and one pair of pipes need fewer ids, losing as little as it can.

Handoffs of different loops or arms can take turns on one id at almost no cost. Those of one sequence are merged.
"""

from __future__ import annotations

from itertools import pairwise

from ptogen.analysis.flow import common_sequence
from ptogen.passes.sync.handoff import Handoff

Group = list[Handoff]  # handoffs that use the same ids, one after another in the text
_NEIGHBOURS = 8  # how many later groups are tried as a partner
_SERIALISED = 4  # the cost of two handoffs taking turns within one iteration


def ids_needed(groups: list[Group]) -> int:
    return sum(group[0].width for group in groups)


def shrink(groups: list[Group], budget: int) -> list[Handoff]:
    """Works on `groups` until it fits, and returns the handoffs that had to leave it."""
    evicted: list[Handoff] = []
    while (excess := ids_needed(groups) - budget) > 0:
        pairings = sorted(_pairings(groups))
        wide = sorted((group[0] for group in groups if group[0].width > 1), key=lambda handoff: -handoff.width)
        if wide and (wide[0].width > 2 or not pairings or (pairings[0][0] > 0 and len(groups) <= budget)):
            for handoff in wide[: 1 + excess // 4]:
                handoff.narrow()
        elif pairings:
            _combine(groups, [(first, second) for *_, first, second in pairings], 1 + excess // 4)
        else:
            evicted += groups.pop(0)
    return evicted


def _pairings(groups: list[Group]) -> list[tuple[int, int, int, int]]:
    """The cost and the distance of each two groups that can become one, then their indexes."""
    narrow = [(index, group) for index, group in enumerate(groups) if group[0].width == 1]
    return [
        (_cost(runs), abs(second[0].start - first[0].start) + abs(second[0].end - first[0].end), index, other)
        for position, (index, first) in enumerate(narrow, 1)
        for other, second in narrow[position : position + _NEIGHBOURS]
        if (runs := _runs(first + second))
    ]


def _runs(handoffs: Group) -> list[Group] | None:
    """Splits them into runs that each become one handoff; None where one would lie inside another."""
    runs: list[Group] = []
    busy_until = -1
    for handoff in sorted(handoffs, key=lambda handoff: handoff.consumer.before.order):
        if runs and runs[-1][0].home is handoff.home:
            runs[-1].append(handoff)
        elif handoff.consumer.before.order > busy_until:
            runs.append([handoff])
        else:
            return None
        busy_until = max(busy_until, handoff.producer.after.order)
    return runs


def _cost(runs: list[Group]) -> int:
    merged = sum(len(handoff.conflicts) for run in runs if len(run) > 1 for handoff in run)
    return merged + _SERIALISED * sum(_in_one_iteration(a[0], b[0]) for a, b in pairwise(runs))


def _in_one_iteration(first: Handoff, second: Handoff) -> bool:
    if first.loop is not second.loop:
        return False
    shared = common_sequence(first.producer, second.producer)
    return first.producer.ancestor_in(shared) is not second.producer.ancestor_in(shared)


def _combine(groups: list[Group], pairs: list[tuple[int, int]], most: int) -> None:
    touched: set[int] = set()
    for first, second in pairs:
        if len(touched) < 2 * most and touched.isdisjoint((first, second)):
            touched.update((first, second))
            runs = _runs(groups[first] + groups[second]) or []
            for head, *rest in runs:
                for handoff in rest:
                    head.absorb(handoff)
            groups[first], groups[second] = [run[0] for run in runs], []
    groups[:] = filter(None, groups)
