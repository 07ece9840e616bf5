"""The variables that a loop changes. Its body is run again until a symbol stands for each of them."""

from collections.abc import Sequence
from typing import NamedTuple

from ptogen.diff import algebra
from ptogen.diff.steps import Cell, State, Step
from ptogen.diff.terms import Term, fields_of, term, with_field


class Part(NamedTuple):
    """A variable, or one field of it."""

    cell: Cell
    path: tuple[str, ...]


def _changes(old: Term, new: Term, path: tuple[str, ...] = ()) -> list[tuple[str, ...]]:
    if old is new:
        return []
    if old.kind == new.kind == "record" and old.detail == new.detail:
        return [
            found
            for name, a, b in zip(old.detail[1], old.parts, new.parts, strict=True)
            for found in _changes(a, b, (*path, name))
        ]
    return [path]


def _get(value: Term, path: Sequence[str]) -> Term:
    for name in path:
        value = fields_of(value)[name] if value.kind == "record" else term("part", name, value)
    return value


def _with(holder: Term, path: Sequence[str], value: Term) -> Term:
    if not path or holder.kind != "record":  # a change of the whole is then carried as well
        return holder if path else value
    return with_field(holder, path[0], _with(fields_of(holder)[path[0]], path[1:], value))


class Carried:
    def __init__(self, state: State, depth: int) -> None:
        self._state = state
        self._depth = depth
        self._start = self._entered = state.mark()
        self._first: dict[Part, Term] = {}
        # Each changing part, and whether it starts at zero or above and has not been seen to go down.
        self._rising: dict[Part, bool] = {}
        self._assumed: dict[Part, bool] = {}

    def _set(self, part: Part, value: Term) -> None:
        self._state.assign(part.cell, _with(self._state.values[part.cell], part.path, value))

    def _symbol(self, index: int, part: Part, rising: bool) -> Term:
        kind = "natural" if rising else "carried"
        return term(kind, (self._depth, index), range_=part.cell.range, label=part.cell.label)

    def enter(self) -> None:
        """Sets the state to the start of any iteration."""
        self._state.undo(self._start)
        self._assumed = dict(self._rising)
        for index, (part, rising) in enumerate(self._assumed.items()):
            self._set(part, self._symbol(index, part, rising))
        self._entered = self._state.mark()

    def observe(self) -> dict[str, Term]:
        """Learns from a place where an iteration can end, and gives the carried values there."""
        values = self._state.values
        # The order is that of the last assignments, since the order of declarations must make no difference.
        for cell, entered in self._state.assigned_since(self._entered).items():
            for path in _changes(entered, values[cell]):
                old, new = _get(entered, path), _get(values[cell], path)
                covering = (Part(cell, path[:length]) for length in range(len(path) + 1))
                part = next((each for each in covering if each in self._rising), Part(cell, path))
                if part not in self._rising:
                    self._first[part], self._rising[part] = old, algebra.never_negative(old)
                elif part in self._assumed:
                    self._rising[part] &= algebra.never_negative(algebra.add(new, old, -1))
        names = (f"variable {index}" if index else "counter" for index in range(len(self._assumed)))
        return {name: _get(values[part.cell], part.path) for name, part in zip(names, self._assumed, strict=True)}

    def resume(self) -> None:
        """Where several paths meet at the end of the body, each carried value is that of the path's `continue`."""
        for index, (part, rising) in enumerate(self._assumed.items()):
            entered = self._symbol(index, part, rising)
            gain = term("natural" if rising else "carried", (self._depth, index, "gain"), label="what the body adds")
            self._set(part, algebra.add(entered, gain) if rising else gain)

    @property
    def is_settled(self) -> bool:
        """False if the body must be run again."""
        return self._rising == self._assumed

    def fields(self) -> dict[str, Term]:
        fields = {}
        for first, (name, following) in zip(self._first.values(), self.observe().items(), strict=True):
            fields[f"start of the {name}"], fields[f"next value of the {name}"] = first, following
        return fields

    def leave(self, step: Step) -> bool:
        """Sets the state to the end of the loop. True if it changes more than its counter."""
        occurrence = self._state.occurrence(step.key)
        self._state.undo(self._start, values_only=True)
        for index, part in reversed(list(enumerate(self._rising))):
            label = f"{part.cell.label} after the loop"
            self._set(
                part, term("final", (occurrence, index), *step.fields.values(), range_=part.cell.range, label=label)
            )
        return len(self._rising) > 1
