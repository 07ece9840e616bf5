"""Whether the sets and waits of each flag alternate, on every path and for every trip count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from ptogen.analysis.checking.findings import Finding, Kind
from ptogen.analysis.flow import Branch, Flow, Loop, Node, Sequence, Signal, Step
from ptogen.symbolic.polynomials import Polynomial
from ptogen.target import FLAG_IDS, Pipe

Flag = tuple[Pipe, Pipe, Polynomial]


class _Level(NamedTuple):
    """Sets less waits, and the last of them. For a run-time id, the count is relative to the flag that it picks."""

    excess: int = 0
    last: Signal | None = None


State = dict[Flag, frozenset[_Level]]  # a flag that is missing is down
_DOWN = frozenset({_Level()})


class Balance:
    """`webs` are the groups of sets and waits that pair with one another."""

    def __init__(self, flow: Flow, runs_to_its_end: bool = True) -> None:
        self.findings: dict[Hashable, Finding] = {}
        self.has_early_wait = False  # one that comes before its set in the text of a run
        self._partners: dict[Signal, set[Signal]] = defaultdict(set)
        self._library: dict[Node, list[Flag]] = defaultdict(list)
        self._entering: dict[Loop, State] = {}
        for step, used in flow.library_flags:
            self._library[step].append((*used[:2], Polynomial(used[2])))
        state = self._sequence(flow.body, {})
        for flag, levels in state.items() if runs_to_its_end else ():
            for excess, last in _in_order(levels):
                if last and excess > 0:
                    self._report("flag-misuse", last, f"{_name(flag)} is still set when the function ends")
                elif last and excess < 0:
                    self._report("deadlock", last, f"{flag[1].name} waits for {_name(flag)}, and no set is left for it")

    @property
    def webs(self) -> list[list[Signal]]:
        webs = []
        unseen = dict(self._partners)
        while unseen:
            web = [next(iter(unseen))]
            for signal in web:
                web += [other for other in unseen.pop(signal, ()) if other in unseen and other not in web]
            webs.append(sorted(web, key=lambda signal: signal.before.order))
        return webs

    def _report(self, kind: Kind, node: Node, message: str, other: Signal | None = None, certain: bool = True) -> None:
        notes = ((other.op, "it was set here"),) if other else ()
        finding = Finding(kind, True, node.op, message, notes, certain)
        self.findings.setdefault(finding.identity, finding)

    def _sequence(self, sequence: Sequence, state: State) -> State:
        for node in sequence.nodes:
            if isinstance(node, Signal) and node.target:
                state = self._signal(node, state)
            elif isinstance(node, Signal) and node.pipe is Pipe.ALL:
                self._drain(state)
            elif isinstance(node, Step):
                self._library_call(node, state)
            elif isinstance(node, Branch):
                state = _joined(*(self._sequence(arm, state) for arm in node.arms))
            elif isinstance(node, Loop):
                state = self._loop(node, state)
        return state

    def _loop(self, loop: Loop, entry: State) -> State:
        # Starting from what an earlier visit found keeps nested loops from taking exponential time.
        start = _joined(entry, self._entering.get(loop, entry))
        end = self._sequence(loop.body, start)
        while loop.most_trips > 1 and (again := _joined(start, end)) != start:
            start, end = again, self._sequence(loop.body, again)
        self._entering[loop] = start
        for flag, levels in end.items():
            for _, last in _in_order(levels) if flag[2].terms and levels != entry.get(flag) else ():
                if last:
                    self._report(
                        "flag-misuse", last, "the sets and waits of this run-time id do not pair", certain=False
                    )
        return end if loop.fewest_trips >= 1 else _joined(entry, end)

    def _drain(self, state: State) -> None:
        for flag, levels in state.items():
            for excess, last in _in_order(levels):
                if last and excess < 0 and not flag[2].terms:
                    self._report("deadlock", last, f"{flag[1].name} waits for {_name(flag)}, and no set is left for it")

    def _library_call(self, step: Step, state: State) -> None:
        for flag in self._library.get(step, ()):
            for excess, last in _in_order(state.get(flag, _DOWN)):
                if excess > 0:
                    name = step.op.name.removeprefix("pto.")
                    self._report("flag-misuse", step, f"{name} uses {_name(flag)} inside while it is set", last, False)

    def _signal(self, signal: Signal, state: State) -> State:
        assert signal.target and signal.id
        flag = (signal.pipe, signal.target, signal.id)
        change = 1 if signal.kind == "set" else -1
        self._check_moving_ids(signal, flag, state)
        after = set()
        for excess, last in _in_order(state.get(flag, _DOWN)):
            if excess * change < 0 and last:
                self._partners[signal].add(last)
                self._partners[last].add(signal)
            if change > 0 and excess > 0:
                self._report("flag-misuse", signal, f"{_name(flag)} is set again before a wait has taken it", last)
            elif change < 0 and excess <= 0 and not signal.id.terms:
                self.has_early_wait = True
                if signal.target is Pipe.S:
                    self._report("deadlock", signal, f"S waits for {_name(flag)}, and no set is left for it")
            excess = max(-2, min(excess + change, 2))
            after.add(_Level(excess, signal if excess else None))
        return {key: levels for key, levels in (state | {flag: frozenset(after)}).items() if levels != _DOWN}

    def _check_moving_ids(self, signal: Signal, flag: Flag, state: State) -> None:
        """A run-time id is followed only if it finds its flags all alike, and restores its own before the next."""
        assert signal.id
        others = [key for key in state if key[:2] == flag[:2] and key != flag and key[2].terms]
        lasts = [last.id for key in others for _, last in state[key] if last and last.id]
        is_clear = not any(each.low <= signal.id.high and signal.id.low <= each.high for each in lasts)
        if signal.id.terms and flag not in state:
            ids = [id_ for id_ in range(FLAG_IDS) if signal.id.low <= id_ <= signal.id.high]
            found = {level.excess for id_ in ids for level in state.get((*flag[:2], Polynomial(id_)), _DOWN)}
            is_clear = is_clear and found == {int(signal.kind == "wait")}
        elif signal.id.terms:
            is_clear = is_clear and {level.excess for level in state[flag]} == {1 if signal.kind == "wait" else -1}
        if not is_clear:
            self._report("flag-misuse", signal, "the sets and waits of this run-time id do not pair", certain=False)


def _in_order(levels: frozenset[_Level]) -> list[_Level]:
    return sorted(levels, key=lambda level: (level.excess, level.last.before.order if level.last else 0))


def _joined(first: State, second: State) -> State:
    return {flag: first.get(flag, _DOWN) | second.get(flag, _DOWN) for flag in first | second}


def _name(flag: Flag) -> str:
    return f"flag {'of a run-time id' if flag[2].terms else flag[2]} from {flag[0].name} to {flag[1].name}"
