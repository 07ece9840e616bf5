"""Puts a handoff or a barrier on each conflict that nothing orders yet: the set early, the wait late."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from ptogen.analysis.flow import Branch, Flow, Loop, Node, Point, Sequence, Step, common_sequence
from ptogen.analysis.footprint import Slot, may_overlap
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.lag import Lag
from ptogen.analysis.ordering import Conflict, ConflictSearch, Fork, Known
from ptogen.passes.sync.covering import without_covered
from ptogen.passes.sync.handoff import Barrier, Handoff
from ptogen.target import Arch, Pipe


def place_sync(flow: Flow, hazards: Hazards) -> tuple[list[Handoff], list[Barrier]]:
    placer = _Placer(flow, hazards)
    placer.run()
    for handoff in placer.handoffs:
        placer.gather(handoff)
    return without_covered(placer.handoffs), placer.barriers


class _Placer(ConflictSearch):
    def __init__(self, flow: Flow, hazards: Hazards) -> None:
        super().__init__(flow, hazards)
        self.handoffs: list[Handoff] = []
        self.barriers: list[Barrier] = []
        self.due: dict[Point, list[Handoff | Barrier]] = defaultdict(list)
        self.passes: list[dict[Point, Known]] = []  # what was known at each point, by the pass's distance
        self.seen: dict[Point, Known] = {}
        self.inherited: dict[tuple[Step, int], Known] = {}  # by the distance, in the pass over the step's own loop
        self.slotted = {access.step for access in flow.accesses if access.footprint.slot}
        self.postponed: list[tuple[Conflict, int]] = []
        is_cube = any(self.on_pipe[pipe] for pipe in (Pipe.M, Pipe.MTE1, Pipe.FIX)) and not self.on_pipe[Pipe.V]
        self.lacks_scalar_flags = flow.arch is Arch.A3 and (is_cube or flow.is_cube)

    def pass_over(self, lag: Lag, known: Known) -> Known:
        self.seen = {}
        self.passes[lag.least :] = [self.seen]
        return super().pass_over(lag, known)

    def reach(self, point: Point, known: Known) -> Known:
        if point in self.due:
            for sync in self.due[point]:
                if isinstance(sync, Barrier):
                    known = self.after_barrier(known, sync.pipe, point.accesses_before)
                else:
                    known = self.learn(known, sync.target, self._covered_by(sync))
        self.seen[point] = known
        return known

    def _covered_by(self, handoff: Handoff) -> int:
        """The accesses that are over once this pass has met the handoff's wait."""
        distance = self.lag.least
        covered = -1
        if handoff.carried:
            distance -= handoff.width if handoff.ring else 1
            if handoff.ring and handoff.home is not self.scope:
                return 0
            if distance < 0 or (handoff.slot and handoff.slot.number != self.slot_key):
                return 0
            if self._can_be_skipped(handoff.home):
                distance, covered = 0, handoff.home.mask
        seen, own = self.passes[distance], self.on_pipe[handoff.source]
        for point in handoff.sets:
            if point in seen:  # else its arm cannot run in that iteration
                covered &= seen[point][handoff.source] | (own if distance else own & (1 << point.accesses_before) - 1)
        return covered

    def _can_be_skipped(self, sequence: Sequence) -> bool:
        while sequence is not self.scope:
            if not isinstance(sequence.owner, Loop) or sequence.owner.fewest_trips < 1:
                return True
            sequence = sequence.owner.parent
        return False

    def resolve(self, conflict: Conflict, known: Known) -> Known:
        source, target = conflict.earlier.pipe, conflict.later.pipe
        if source is target:
            return self._add_barrier(conflict, source, known)
        if self.lacks_scalar_flags and Pipe.S in (source, target):
            return self._add_barrier(conflict, Pipe.ALL, known)
        handoff = self._wait_sooner(conflict) or self._add_handoff(conflict)
        covered = self._covered_by(handoff)
        self._catch_up(handoff.waits, lambda other: self.learn(other, target, covered))
        return self.learn(known, target, covered)

    def meet(self, step: Step, known: Known) -> Known:
        known = super().meet(step, known)
        if step in self.slotted and self.lag.least and self.slot_key is None and not self.inner_loop:
            self.inherited[step, self.lag.least] = known
        return known

    def postpones(self, conflict: Conflict) -> bool:
        """A slot filled before a loop is filled again some iterations in, and by then flags often order the two."""
        earlier, later, loop = conflict.earlier, conflict.later, self.inner_loop
        if not loop or conflict.carried or earlier.pipe is not later.pipe or (later.step, 1) not in self.inherited:
            return False
        if later.step.parent.loop is not loop:
            return False
        iteration = 0
        while (later.step, iteration + 1) in self.inherited and loop.counts_trips:
            if may_overlap(earlier.footprint, later.footprint, Lag.into(loop.counter, iteration)):
                break
            iteration += 1
        if iteration:
            self.postponed.append((conflict, self.inherited[later.step, iteration][later.pipe]))
        return iteration > 0

    def left_inner_loop(self, fork: Fork, known: Known) -> Known:
        for conflict, inherited in self.postponed:
            informants = [pipe for pipe, bit in self.inheritance.items() if inherited & bit]
            if not any(fork.entry[pipe] >> conflict.earlier.number & 1 for pipe in (*informants, conflict.later.pipe)):
                known = self._add_barrier(conflict, conflict.later.pipe, known)
        self.postponed = []
        return known

    def _add_barrier(self, conflict: Conflict, pipe: Pipe, known: Known) -> Known:
        barrier = Barrier((self.inner_loop or conflict.later.step).before, pipe, conflict)
        self.barriers.append(barrier)
        self.due[barrier.point].append(barrier)
        performed = barrier.point.accesses_before
        self._catch_up([barrier.point], lambda other: self.after_barrier(other, pipe, performed))
        return self.after_barrier(known, pipe, performed)

    def _catch_up(self, points: list[Point], update: Callable[[Known], Known]) -> None:
        """Sync has just been put at points that this pass has left behind: tells the other paths through them."""
        behind = False
        for fork in self.forks:
            behind = behind or any(
                point.sequence is fork.node.parent and point.order <= fork.node.before.order for point in points
            )
            if behind:
                fork.entry = update(fork.entry)
            for arm, end in fork.ends.items():
                if behind or arm.tail in points:
                    fork.ends[arm] = update(end)

    def _add_handoff(self, conflict: Conflict) -> Handoff:
        earlier, later = conflict.earlier.step, conflict.later.step
        home = common_sequence(earlier, later)
        if self.inner_loop and self.inner_loop.holds(conflict.earlier):
            home = self.inner_loop.parent
        producer, consumer = earlier.ancestor_in(home), later.ancestor_in(home)
        distance = self.lag.least
        if distance and producer.first < consumer.first:
            consumer = producer  # the wait for an earlier iteration's set must come before this one's
        handoff = Handoff(conflict, producer, consumer, carried=distance > 0)
        if producer is not consumer:
            handoff.sets = list(self._points_after(producer, conflict))
            handoff.waits = self._points_before(consumer, later)
        slot = conflict.slot if distance else _slot_of_both(conflict)
        if slot and all(self.flow.is_available(slot.value, point) for point in handoff.sets + handoff.waits):
            handoff.slot, handoff.width = slot, slot.size
        elif distance > 1 and home is self.scope and isinstance(home.owner, Loop):
            handoff.ring, handoff.width = home.owner, distance
        self.handoffs.append(handoff)
        for point in handoff.waits:
            self.due[point].append(handoff)
        return handoff

    def _points_after(self, node: Node, conflict: Conflict) -> Iterator[Point]:
        """On each path through the node, the first point behind the accesses that are in conflict."""
        if not isinstance(node, Branch):
            yield node.after
            return
        for arm in node.arms:
            if last := (arm.mask & conflict.suspects).bit_length():
                yield from self._points_after(self.flow.accesses[last - 1].step.ancestor_in(arm), conflict)
            else:
                yield arm.head if arm.mask & self.on_pipe[conflict.earlier.pipe] else arm.exit

    @staticmethod
    def _points_before(node: Node, step: Step) -> list[Point]:
        """The last point before the step that is in no loop of the node, and the tails of the arms that miss it."""
        points = []
        while isinstance(node, Branch):
            points += [arm.tail for arm in node.arms if not arm.holds(step.accesses[0])]
            node = step.ancestor_in(next(arm for arm in node.arms if arm.holds(step.accesses[0])))
        return [*points, node.before]

    def _wait_sooner(self, conflict: Conflict) -> Handoff | None:
        """Where an enclosing arm ends in a wait that would serve, moves that wait up instead of adding a flag."""
        step = conflict.later.step
        arm = (self.inner_loop or step).parent
        while arm is not self.scope and arm.owner:
            for handoff in self.due.get(arm.tail, ()):
                assert isinstance(handoff, Handoff)
                same_pipes = (handoff.source, handoff.target) == (conflict.earlier.pipe, conflict.later.pipe)
                if same_pipes and self._covered_by(handoff) >> conflict.earlier.number & 1:
                    points = self._points_before(step.ancestor_in(arm), step)
                    self.due[arm.tail].remove(handoff)
                    handoff.waits.remove(arm.tail)
                    handoff.waits += points
                    for point in points:
                        self.due[point].append(handoff)
                    return handoff
            arm = arm.owner.parent
        return None

    def gather(self, handoff: Handoff) -> None:
        """Replaces the sets or waits in a branch's arms by one outside it, where the pipe would not notice."""
        if len(handoff.sets) > 1:
            handoff.sets = self._gathered(handoff.producer, handoff.sets, handoff.source, False)
        if len(handoff.waits) > 1:
            handoff.waits = self._gathered(handoff.consumer, handoff.waits, handoff.target, True)

    def _gathered(self, node: Node, points: list[Point], pipe: Pipe, waits: bool) -> list[Point]:
        if not isinstance(node, Branch) or points in ([node.before], [node.after]):
            return points
        kept: list[Point] = []
        passed = 0
        for arm in node.arms:
            inside = [point for point in points if arm.head.order <= point.order <= arm.exit.order]
            if len(inside) > 1:
                holder = next(n for n in arm.nodes if n.before.order <= inside[0].order <= n.after.order)
                inside = self._gathered(holder, inside, pipe, waits)
            kept += inside
            for point in inside:
                earlier = (1 << point.accesses_before) - 1
                passed |= arm.mask & (earlier if waits else ~earlier)
        if passed if waits and pipe is Pipe.S else passed & self.on_pipe[pipe]:
            return kept
        return [node.before if waits else node.after]


def _slot_of_both(conflict: Conflict) -> Slot | None:
    """A flag of its own for each slot lets the producer run ahead without setting one flag twice."""
    first, second = conflict.earlier.footprint.slot, conflict.later.footprint.slot
    return first if first and second and first.number == second.number and first.number.depth else None
