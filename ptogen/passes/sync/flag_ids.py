"""Gives the handoffs between two pipes their ids. Every way of saving an id only adds order, so none can be wrong."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from heapq import heapify, heappop, heappush
from itertools import accumulate, count, pairwise
from operator import attrgetter
from typing import NamedTuple

from ptogen.analysis.flow import Flow, Node, Point, Sequence
from ptogen.passes.sync.crowding import Group, ids_needed, shrink
from ptogen.passes.sync.handoff import Handoff


class Priming(NamedTuple):
    """An id of carried handoffs is set once before their loops and waited on once after them."""

    id: int
    set_at: Point
    wait_at: Point


class _Use(NamedTuple):
    first: Point
    last: Point
    carried: bool


class IdAllocator:
    """`ids` must not be empty. After `run`, `handoffs` holds what is left after merging."""

    def __init__(self, flow: Flow, handoffs: list[Handoff], ids: list[int]) -> None:
        self.body = flow.body
        self.ids = ids
        self.handoffs: list[Handoff] = []
        self.forward: list[Handoff] = []
        self.nests: dict[Node, list[Handoff]] = defaultdict(list)  # by the node of the function's body that holds them
        self.held: dict[Node, set[int]] = {}  # the ids that are kept for those handoffs all through the nest
        self.uses: dict[int, list[_Use]] = defaultdict(list)
        for handoff in sorted(handoffs, key=lambda handoff: handoff.start):
            if handoff.carried or (handoff.width > 1 and handoff.home is not self.body):
                self.nests[handoff.producer.ancestor_in(self.body)].append(handoff)
            else:
                handoff.narrow(1)
                self.forward.append(handoff)
        self.nests_in_order = sorted(self.nests, key=lambda nest: nest.before.order)

    def run(self) -> list[Priming]:
        beside: dict[Node, list[Handoff]] = defaultdict(list)
        for handoff in self.forward:
            for nest in self._nests_met(handoff):
                beside[nest].append(handoff)
        pool = self.ids[min(_most_at_once(self.forward), len(self.ids) // 2) :] if self.nests else []
        for nest in self.nests_in_order:
            self._serve_nest(nest, self.nests[nest], beside[nest], pool)
        self._serve_forward()
        return [priming for id_, uses in sorted(self.uses.items()) for priming in self._primings(id_, uses)]

    def _serve_nest(self, nest: Node, handoffs: list[Handoff], forward: list[Handoff], pool: list[int]) -> None:
        """`pool` lists the ids to try first, the one unused for longest at its front."""
        capacity = len(self.ids)
        groups: list[Group] = [[handoff] for handoff in handoffs]
        if ids_needed(groups) + _most_at_once(forward) > capacity:
            groups = [group for group in groups if group[0].carried]
            forward += self._demote([handoff for handoff in handoffs if not handoff.carried])
            budget = capacity - min(_most_at_once(forward), max(capacity - ids_needed(groups), capacity // 3, 1))
            if evicted := shrink(groups, budget):
                self._demote(evicted + shrink(groups, min(budget, capacity - 1)))
        held = self.held[nest] = set()
        for group in sorted(groups, key=lambda group: -group[0].width):
            taken = self._take(group[0], [id_ for id_ in dict.fromkeys(pool + self.ids[::-1]) if id_ not in held])
            held.update(taken)
            pool.sort(key=taken.__contains__)
            for handoff in group:
                handoff.first_id = taken[0]
            self.handoffs += group
            for id_ in taken:
                self.uses[id_].append(_Use(nest.before, nest.after, group[0].carried))

    def _demote(self, handoffs: list[Handoff]) -> list[Handoff]:
        """Turns them into plain forward handoffs."""
        for handoff in handoffs:
            handoff.narrow(1)
            if handoff.carried:
                handoff.collapse()
        self.forward += handoffs
        return handoffs

    @staticmethod
    def _take(handoff: Handoff, free: list[int]) -> range:
        while True:
            for first in free:
                if all(id_ in free for id_ in range(first, first + handoff.width)):
                    return range(first, first + handoff.width)
            handoff.narrow()

    def _serve_forward(self) -> None:
        """A scan along the text, which frees ids by merging two handoffs, or else by collapsing one."""
        ticket = count()
        queue = [(each.start, not each.collapsed, next(ticket), each) for each in self.forward]
        heapify(queue)
        spare = sorted(self.ids, key=self.uses.__contains__)
        reserved = set(self.uses)
        active: list[Handoff] = []
        while queue:
            start, _, _, handoff = heappop(queue)
            if over := [each for each in active if each.end <= start]:
                self._finish(over)
                active = [each for each in active if each not in over]
            usable = set(self.ids).difference(*map(self.held.__getitem__, self._nests_met(handoff)))
            idle = usable.difference([each.first_id for each in active])
            free = [id_ for id_ in spare if id_ in idle]
            if free:
                handoff.first_id = min(free, key=reserved.__contains__)
                spare.sort(key=handoff.first_id.__eq__)
                active.append(handoff)
                continue
            for changed in self._make_room(handoff, active, usable):
                heappush(queue, (changed.start, not changed.collapsed, next(ticket), changed))
        self._finish(active)

    def _nests_met(self, handoff: Handoff) -> list[Node]:
        nests = self.nests_in_order
        if not nests:
            return []
        first = bisect_right(nests, handoff.start, key=lambda nest: nest.after.order)
        return nests[first : bisect_left(nests, handoff.end, key=lambda nest: nest.before.order)]

    def _make_room(self, handoff: Handoff, active: list[Handoff], usable: set[int]) -> list[Handoff]:
        """Takes one handoff out of `active` where that helps, and returns those to be served again."""
        rivals = [each for each in active if each.first_id in usable]
        pairs = [
            (first, second)
            for first, second in pairwise([*sorted(active, key=lambda each: each.home.head.order), handoff])
            if first in rivals and first.can_absorb(second)
        ]
        if pairs:
            first, second = min(reversed(pairs), key=lambda pair: len(pair[0].conflicts) + len(pair[1].conflicts))
            active.remove(first)
            second.absorb(first)
            return [handoff]
        victim = rivals[0] if rivals else handoff
        victim.collapse()
        if victim is handoff:
            return [handoff]
        active.remove(victim)
        if victim.start > handoff.start:
            return [handoff, victim]
        self._finish([victim])  # the scan has passed its place, where it still had its id
        return [handoff]

    def _finish(self, handoffs: list[Handoff]) -> None:
        self.handoffs += handoffs
        for handoff in handoffs:
            points = sorted(handoff.sets + handoff.waits, key=attrgetter("order"))
            self.uses[handoff.first_id].append(_Use(points[0], points[-1], False))

    def _primings(self, id_: int, uses: list[_Use]) -> list[Priming]:
        """The extra set comes as early and the extra wait as late as the id's other uses allow."""
        primings = []
        free_from, primed = self.body.head, False
        for use in sorted(uses, key=lambda use: (use.first.order, use.carried)):
            if use.carried:
                primed = True
                continue
            if primed:
                primings.append(Priming(id_, free_from, self._outermost(use.first, ahead=True)))
            free_from, primed = self._outermost(use.last, ahead=False), False
        return [*primings, Priming(id_, free_from, self.body.tail)] if primed else primings

    def _outermost(self, point: Point, ahead: bool) -> Point:
        owner = point.owner.owner if isinstance(point.owner, Sequence) else point.owner
        assert owner
        node = owner.ancestor_in(self.body)
        return point if point.owner is node else node.before if ahead else node.after


def _most_at_once(handoffs: list[Handoff]) -> int:
    changes = sorted([(each.start, 1) for each in handoffs] + [(each.end + 0.5, -1) for each in handoffs])
    return max(accumulate(change for _, change in changes), default=0)
