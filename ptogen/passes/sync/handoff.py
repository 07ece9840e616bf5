"""The sync that is to be inserted, before it has flag ids."""

from __future__ import annotations

from ptogen.analysis.flow import Loop, Node, Point, Sequence
from ptogen.analysis.footprint import Slot
from ptogen.analysis.ordering import Conflict
from ptogen.target import Pipe


class Handoff:
    """One flag between two nodes of the sequence `home`.

    Every path through `producer` or by it meets exactly one of `sets`, and likewise for `consumer` and `waits`, so the
    two always alternate. A `carried` handoff waits first, for the set of an earlier iteration, and needs one extra set
    before its loops and one extra wait after them. With a `width` above 1 it takes turns among that many ids, by the
    number of `slot` or by the iteration of `ring`.
    """

    def __init__(self, conflict: Conflict, producer: Node, consumer: Node, carried: bool) -> None:
        self.source: Pipe = conflict.earlier.pipe
        self.target: Pipe = conflict.later.pipe
        self.conflicts = [conflict]
        self.producer = producer
        self.consumer = consumer
        self.home: Sequence = producer.parent
        self.loop = self.home.loop
        self.carried = carried
        self.sets: list[Point] = [producer.after]
        self.waits: list[Point] = [consumer.before]
        self.slot: Slot | None = None
        self.ring: Loop | None = None
        self.width = 1
        self.first_id = 0
        self.collapsed = False

    @property
    def start(self) -> int:
        points = self.waits if self.carried else self.sets
        return points[0].order if len(points) == 1 else min(point.order for point in points)

    @property
    def end(self) -> int:
        points = self.sets if self.carried else self.waits
        return points[0].order if len(points) == 1 else max(point.order for point in points)

    def narrow(self, width: int = 0) -> None:
        """Makes do with this many ids, or with one fewer."""
        self.width = width or self.width - 1
        if self.width == 1:
            self.slot = self.ring = None

    def collapse(self) -> None:
        """Sets the flag right before the wait, which covers all that the source has been given by then."""
        self.waits = self.sets = [self.consumer.before]
        self.producer, self.carried, self.collapsed = self.consumer, False, True

    def can_absorb(self, other: Handoff) -> bool:
        """For two forward handoffs."""
        last_set = max(self.producer.first, other.producer.first)
        return self.home is other.home and last_set < min(self.consumer.first, other.consumer.first)

    def absorb(self, other: Handoff) -> None:
        """Takes on the work of another in the same sequence, with the later set and the earlier wait."""
        if other.producer is self.producer:
            self.sets = [self.producer.after]
        elif other.producer.first > self.producer.first:
            self.producer, self.sets = other.producer, other.sets
        if other.consumer is self.consumer:
            self.waits = [self.consumer.before]
        elif other.consumer.first < self.consumer.first:
            self.consumer, self.waits = other.consumer, other.waits
        self.conflicts += other.conflicts


class Barrier:
    def __init__(self, point: Point, pipe: Pipe, conflict: Conflict) -> None:
        self.point = point
        self.pipe = pipe
        self.conflict = conflict
