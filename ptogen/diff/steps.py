"""What is left of a function once it has been run on symbols, and the state of that run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from ptogen.diagnostics import Location
from ptogen.diff.algebra import rebuild
from ptogen.diff.syntax import Node, NotUnderstood
from ptogen.diff.terms import Int, Term, fields_of, term, with_field


class Scope(NamedTuple):
    """What a comparison leaves out."""

    ignore_sync: bool = False
    ignore_addresses: bool = False


@dataclass
class Step:
    """An instruction, a flag, a scalar access, or a loop or branch with the steps inside it."""

    name: str
    fields: dict[str, Term]
    location: Location
    blocks: list[list[Step]] = field(default_factory=list)

    @property
    def key(self) -> Hashable:
        """Equal for steps that are equal, apart from their blocks."""
        return self.name, tuple(self.fields.items())


class Cell:
    """A variable."""

    def __init__(self, label: str, range_: Int | None) -> None:
        self.label = label
        self.range = range_


class Variable(NamedTuple):
    cell: Cell
    path: tuple[str, ...] = ()


class Memory(NamedTuple):
    address: Term


Place = Variable | Memory


class Snapshot(NamedTuple):
    values: dict[Cell, Term]
    seen: Counter[Hashable]
    names: dict[Term, Term]


class State:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.values: dict[Cell, Term] = {}
        self.assigned: dict[Cell, None] = {}  # the latest last
        self.steps: list[Step] = []
        self.site: Node | None = None  # the outermost call being followed, to which its steps belong
        self._seen: Counter[Hashable] = Counter()
        self._names: dict[Term, Term] = {}

    def snapshot(self) -> Snapshot:
        return Snapshot(dict(self.values), self._seen.copy(), dict(self._names))

    def restore(self, snapshot: Snapshot) -> None:
        self.values, self._seen, self._names = dict(snapshot.values), snapshot.seen.copy(), dict(snapshot.names)

    def occurrence(self, key: Hashable) -> int:
        """Numbers things among their equals only, so that one change does not renumber all that follows."""
        self._seen[key] += 1
        return self._seen[key]

    def named(self, value: Term) -> Term:
        if not value.has_unnamed:
            return value
        if value not in self._names:
            parts = [self.named(part) for part in value.parts]
            if value.kind == "unnamed":
                what = value.detail[0]
                result = term("object", (what, self.occurrence((what, *parts))), *parts, label=value.label)
            else:
                result = rebuild(value, parts)
            self._names[value] = result
        return self._names[value]

    def step(self, name: str, fields: dict[str, Term], node: Node) -> Step:
        return Step(name, {role: self.named(value) for role, value in fields.items()}, (self.site or node).location)

    def emit(self, name: str, fields: dict[str, Term], node: Node, label: str = "", range_: Int | None = None) -> Term:
        """Adds a step, and returns a symbol for what it gives."""
        step = self.step(name, fields, node)
        self.steps.append(step)
        detail = (name, self.occurrence(step.key))
        return term("result", detail, *step.fields.values(), range_=range_, label=label or f"the result of {name}")

    @contextmanager
    def block(self) -> Iterator[list[Step]]:
        outer, self.steps = self.steps, []
        try:
            yield self.steps
        finally:
            self.steps = outer

    def variable(self, value: Term, declaration: Node | None = None) -> Variable:
        cell = Cell(declaration.name, declaration.type.integer) if declaration else Cell("", None)
        self.values[cell] = value
        return Variable(cell)

    def read(self, place: Place, node: Node) -> Term:
        if isinstance(place, Memory):
            if node.type.kind in ("RECORD", "CONSTANTARRAY") and not node.type.name.startswith(
                ("half", "bfloat", "float")
            ):
                return place.address  # such an object is only ever passed on
            fields = {"address": place.address, "type": term("type", node.type.name)}
            return self.emit("scalar load", fields, node, "a loaded value", node.type.integer)
        value = self.values[place.cell]
        for name in place.path:
            value = _field(value, name, node)
        return value

    def write(self, place: Place, value: Term, node: Node) -> None:
        if isinstance(place, Memory):
            self.emit(
                "scalar store", {"address": place.address, "type": term("type", node.type.name), "value": value}, node
            )
            return
        for depth in reversed(range(len(place.path))):
            holder = self.read(Variable(place.cell, place.path[:depth]), node)
            _field(holder, place.path[depth], node)
            value = with_field(holder, place.path[depth], value)
        self.values[place.cell] = value
        self.assigned.pop(place.cell, None)
        self.assigned[place.cell] = None


def _field(value: Term, name: str, node: Node) -> Term:
    if value.kind != "record" or name not in value.detail[1]:
        raise NotUnderstood(node, f"the member {name}")
    return fields_of(value)[name]
