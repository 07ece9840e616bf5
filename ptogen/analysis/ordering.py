"""Works out which accesses are known to be over when each instruction starts, on every path and for every trip count.

Sync only ever adds order, and more iterations only add sync. So two accesses are ordered in every run if they are on
the shortest paths between them. Each loop is therefore judged once, innermost first: a first pass over its body
performs the accesses, and further passes stand for later iterations and look back at them. Loops inside it are passed
through once or not at all. The function's body is a last, single pass.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import inf
from typing import NamedTuple

from ptogen.analysis.flow import Access, Branch, Flow, Loop, Node, Point, Sequence, Signal, Step
from ptogen.analysis.footprint import Slot, shared_slot
from ptogen.analysis.hazards import Hazards
from ptogen.analysis.lag import SAME_ITERATION, Lag
from ptogen.symbolic.polynomials import Polynomial
from ptogen.target import Pipe

# For each pipe, and for each flag that is set, the accesses that it comes after or that never ran. Never changed.
Known = dict[Hashable, int]
_NEVER_RAN = "never ran"  # a key too; it stands in for the flags that this path has not set
_CLOSE_LOOKS = 96  # an instruction is compared with this many unordered rivals, and assumed to conflict with the rest


class Conflict(NamedTuple):
    earlier: Access
    later: Access
    suspects: int  # every unordered access on the earlier one's pipe that may conflict too
    carried: bool  # the later one is in a later iteration
    slot: Slot | None = None  # they conflict only when this has the same number
    assumed: bool = False


class Fork:
    """A branch or loop that is being passed through, with what is known on its other paths."""

    def __init__(self, node: Branch | Loop, entry: Known) -> None:
        self.node = node
        self.entry = entry
        self.ends: dict[Sequence, Known] = {}


class Ordering:
    """Subclasses say what happens at each instruction (`meet`) and at each place for sync (`reach`)."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self.on_pipe = flow.on_pipe
        self.pipes = {Pipe.S, *(pipe for pipe, accesses in self.on_pipe.items() if accesses)}
        for signal in flow.signals:
            self.pipes.update({signal.pipe, signal.target or signal.pipe} - {Pipe.ALL})
        # A bit beyond the accesses stands for all that a pipe knew when the loop under judgement was entered.
        self.inheritance: Known = {pipe: 1 << bit for bit, pipe in enumerate(self.pipes, len(flow.accesses))}
        self.scope = flow.body
        self.lag = SAME_ITERATION
        self.forks: list[Fork] = []
        self.inner_loop: Loop | None = None  # the outermost one being passed through
        self.slot_key: Polynomial | None = None  # the slot number that this pass assumes to be the same as in the first
        self.slots_to_follow: dict[Polynomial, None] = {}

    def meet(self, step: Step, known: Known) -> Known:
        raise NotImplementedError

    def reach(self, point: Point, known: Known) -> Known:
        return known

    def left_inner_loop(self, fork: Fork, known: Known) -> Known:
        return known

    def run(self) -> None:
        for loop in self.flow.loops:
            self.judge(loop.body, loop)
        self.judge(self.flow.body, None)

    def judge(self, scope: Sequence, loop: Loop | None) -> None:
        self.scope, self.slot_key, self.slots_to_follow = scope, None, {}
        first = known = self.pass_over(SAME_ITERATION, self.inheritance | {_NEVER_RAN: 0})
        if loop is None or loop.most_trips < 2:
            return
        farthest = loop.most_trips - 1 if loop.counts_trips else inf
        last = int(min(loop.period, farthest)) if loop.counts_trips else 1
        for distance in range(1, last + 1):
            lag = Lag(loop.counter, distance, farthest if distance == last else distance)
            known = self.pass_over(lag, self._without_moving_ids(known, lag, None))
        for number in list(self.slots_to_follow):
            self.slot_key = number
            lag = Lag(loop.counter, 1, farthest)
            self.pass_over(lag, self._without_moving_ids(first, lag, number))

    def pass_over(self, lag: Lag, known: Known) -> Known:
        self.lag = lag
        return self.reach(self.scope.exit, self._sequence(self.scope, known))

    def performed(self, accesses_before: int) -> int:
        """The accesses that may have run by a place in this pass."""
        return (1 << (self.scope.end if self.lag.least else accesses_before)) - (1 << self.scope.first)

    def in_view(self, step: Step) -> int:
        """The accesses that this pass compares with a step. Pairs in one iteration of an inner loop are its affair."""
        return self.performed((self.inner_loop or step).first)

    def learn(self, known: Known, pipe: Pipe, over: int) -> Known:
        """A pipe has waited for these accesses. What the scalar unit waits for precedes all that it issues later."""
        known = known.copy()
        known[pipe] |= over
        if pipe is Pipe.S:
            over &= ~self.on_pipe[Pipe.S]
            for other in self.pipes:
                known[other] |= over
        return known

    def after_barrier(self, known: Known, pipe: Pipe, accesses_before: int) -> Known:
        performed = self.performed(accesses_before)
        if pipe is Pipe.ALL:
            return known | {each: known[each] | performed for each in self.pipes}
        return known | {pipe: known[pipe] | performed & self.on_pipe[pipe]}

    def _sequence(self, sequence: Sequence, known: Known) -> Known:
        reach = self.reach
        known = reach(sequence.head, known)
        for node in sequence.nodes:
            known = reach(node.before, known)
            known = self.meet(node, known) if isinstance(node, Step) else self._node(node, known)
            known = reach(node.after, known)
        return reach(sequence.tail, known)

    def _node(self, node: Node, known: Known) -> Known:
        if isinstance(node, Signal):
            return self.signal(node, known)
        assert isinstance(node, (Branch, Loop))
        fork = Fork(node, known)
        self.forks.append(fork)
        ends = self._branch(node, fork) if isinstance(node, Branch) else self._loop(node, fork)
        self.forks.pop()
        joined = ends[0]
        for end in ends[1:]:
            joined = {key: joined.get(key, joined[_NEVER_RAN]) & end.get(key, end[_NEVER_RAN]) for key in joined | end}
        return joined

    def _branch(self, branch: Branch, fork: Fork) -> list[Known]:
        test = branch.condition
        outcome = test._replace(number=self.lag.later(test.number)).decide() if test and self.lag.least else None
        for arm in branch.arms if outcome is None else [branch.arms[not outcome]]:
            fork.ends[arm] = self._sequence(arm, self._skipping(fork.entry, branch.mask ^ arm.mask))
        return [self.reach(arm.exit, end) for arm, end in fork.ends.items()]

    def _loop(self, loop: Loop, fork: Fork) -> list[Known]:
        outer, self.inner_loop = self.inner_loop, self.inner_loop or loop
        end = self.reach(loop.body.exit, self._sequence(loop.body, fork.entry))
        if outer is None:
            end = self.left_inner_loop(fork, end)
        self.inner_loop = outer
        return [end] if loop.fewest_trips >= 1 else [end, self._skipping(fork.entry, loop.mask)]

    def _skipping(self, known: Known, skipped: int) -> Known:
        return known if self.lag.least or not skipped else {key: over | skipped for key, over in known.items()}

    def signal(self, signal: Signal, known: Known) -> Known:
        """A wait pairs with a set no earlier than the last one before it, so it learns at least what that one knew."""
        pipe = signal.pipe
        if signal.kind == "barrier":
            return self.after_barrier(known, pipe, signal.first)
        if signal.id is None or Pipe.ALL in (pipe, signal.target):
            return known
        flag = (
            (pipe, signal.target) if signal.target else None,
            signal.id.constant,
            frozenset(signal.id.terms.items()),
        )
        if signal.kind in ("wait", "acquire"):
            return self.learn(known, signal.target or pipe, known.get(flag, 0))
        return known | {flag: known.get(flag, 0) | known[pipe] | self.performed(signal.first) & self.on_pipe[pipe]}

    @staticmethod
    def _without_moving_ids(known: Known, lag: Lag, steady: Polynomial | None) -> Known:
        """Forgets the flags whose id may be another in a later iteration, given that `steady` is not."""

        def stays(key: Hashable) -> bool:
            id_ = Polynomial(0, dict(key[2])) if isinstance(key, tuple) else Polynomial(0)
            return id_.depth < lag.depth or (steady is not None and (id_ - steady).depth < lag.depth)

        return {key: over for key, over in known.items() if stays(key)}


class ConflictSearch(Ordering):
    """Hands each conflict that nothing orders to `resolve`: the latest first, and those inside one pipe last."""

    def __init__(self, flow: Flow, hazards: Hazards) -> None:
        super().__init__(flow)
        self.hazards = hazards

    def resolve(self, conflict: Conflict, known: Known) -> Known:
        """Must return knowledge that orders the two."""
        raise NotImplementedError

    def postpones(self, conflict: Conflict) -> bool:
        return False

    def meet(self, step: Step, known: Known) -> Known:
        rivals = self.hazards.rivals
        unseen = self.in_view(step)
        looks = 0
        while True:
            between_pipes = within_pipe = 0
            for access in step.accesses:
                if suspects := rivals[access.number] & unseen & ~known[access.pipe]:
                    own = suspects & self.on_pipe[access.pipe]
                    within_pipe |= own
                    between_pipes |= suspects ^ own
            suspects = between_pipes or within_pipe
            if not suspects:
                return known
            conflict = None
            while suspects and not conflict:
                earlier = self.flow.accesses[suspects.bit_length() - 1]
                looks += 1
                conflict = self._conflict(earlier, step, known, suspects, looks > _CLOSE_LOOKS)
                suspects ^= 1 << earlier.number
                if not conflict:
                    unseen ^= 1 << earlier.number
            if conflict:
                known = self.resolve(conflict, known)

    def _conflict(self, earlier: Access, step: Step, known: Known, suspects: int, assume: bool) -> Conflict | None:
        bit = 1 << earlier.number
        for later in step.accesses:
            if not self.hazards.rivals[later.number] & bit or known[later.pipe] & bit:
                continue
            found = self.hazards.between(earlier, later, self.lag)
            if not (found or assume):
                continue
            slot = shared_slot(earlier.footprint, later.footprint, self.lag) if found and not assume else None
            if slot and self.slot_key is None:
                self.slots_to_follow[slot.number] = None
            elif (slot.number if slot else None) == self.slot_key:
                conflict = Conflict(
                    earlier, later, suspects & self.on_pipe[earlier.pipe], self.lag.least > 0, slot, not found
                )
                if not self.postpones(conflict):
                    return conflict
        return None
