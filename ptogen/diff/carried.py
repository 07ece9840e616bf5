"""The variables that a loop changes. Its body is run again until a symbol stands for each of them."""

from ptogen.diff import algebra
from ptogen.diff.steps import Cell, State, Step, Variable
from ptogen.diff.terms import Term, fields_of, term, with_field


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


def _get(values: dict[Cell, Term], variable: Variable) -> Term:
    value = values[variable.cell]
    for name in variable.path:
        value = fields_of(value)[name] if value.kind == "record" else term("part", name, value)
    return value


def _with(holder: Term, path: tuple[str, ...], value: Term) -> Term:
    return with_field(holder, path[0], _with(fields_of(holder)[path[0]], path[1:], value)) if path else value


class Carried:
    def __init__(self, state: State, depth: int) -> None:
        self._state = state
        self._depth = depth
        self._start = state.snapshot()
        self._entered: dict[Cell, Term] = {}
        # Each changing variable, and whether it starts at zero or above and has not been seen to go down.
        self._rising: dict[Variable, bool] = {}

    def _set(self, variable: Variable, value: Term) -> None:
        values = self._state.values
        values[variable.cell] = _with(values[variable.cell], variable.path, value)

    def enter(self) -> list[Cell]:
        """Sets the state to the start of any iteration, and returns the variables that change."""
        self._state.restore(self._start)
        for index, (variable, rising) in enumerate(self._rising.items()):
            kind = "natural" if rising else "carried"
            self._set(variable, term(kind, (self._depth, index), range_=variable.cell.range, label=variable.cell.label))
        self._entered = dict(self._state.values)
        return [variable.cell for variable in self._rising]

    def settled(self) -> bool:
        """Learns from one run of the body. False if it must be run again."""
        before, state = dict(self._rising), self._state
        for variable, rising in before.items():
            advance = algebra.add(_get(state.values, variable), _get(self._entered, variable), -1)
            self._rising[variable] = rising and algebra.never_negative(advance)
        # The order is that of the last assignments, since the order of declarations must make no difference.
        for cell in (cell for cell in reversed(state.assigned) if cell in self._entered):
            for path in _changes(self._entered[cell], state.values[cell]):
                variable = Variable(cell, path)
                if not any(known.cell is cell and path[: len(known.path)] == known.path for known in self._rising):
                    self._rising[variable] = algebra.never_negative(_get(self._start.values, variable))
        return self._rising == before

    def fields(self) -> dict[str, Term]:
        fields = {}
        for index, variable in enumerate(self._rising):
            name = f"variable {index}" if index else "counter"
            fields[f"start of the {name}"] = _get(self._start.values, variable)
            fields[f"next value of the {name}"] = _get(self._state.values, variable)
        return fields

    def leave(self, step: Step) -> bool:
        """Sets the state to the end of the loop. True if it changes more than its counter."""
        occurrence = self._state.occurrence(step.key)
        self._state.values = dict(self._start.values)
        for index, variable in enumerate(self._rising):
            label = f"{variable.cell.label} after the loop"
            final = term("final", (occurrence, index), *step.fields.values(), range_=variable.cell.range, label=label)
            self._set(variable, final)
        return len(self._rising) > 1
