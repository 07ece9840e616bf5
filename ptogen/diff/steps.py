"""What is left of a function once it has been run on symbols, and the state of that run."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ptogen.common.diagnostics import Location
from ptogen.diff import algebra
from ptogen.diff.syntax import Node, NotUnderstood
from ptogen.diff.terms import WORD, Int, Term, fields_of, term, with_field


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

    def __init__(self, label: str, range_: Int | None, is_copy: bool) -> None:
        self.label = label
        self.range = range_
        self.is_copy = is_copy  # it stands for a variable that a write here would not reach


class Variable(NamedTuple):
    cell: Cell
    path: tuple[str | Term, ...] = ()  # of members and elements; a term is an index that is not constant


class Memory(NamedTuple):
    address: Term


Place = Variable | Memory


class State:
    """Every change goes into a journal, so that trying a branch or a loop's body costs only what it changes."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.values: dict[Cell, Term] = {}
        self.steps: list[Step] = []
        self.site: Node | None = None  # the outermost call being followed, to which its steps belong
        self._seen: dict[Hashable, int] = {}
        self._names: dict[Term, Term] = {}
        self._journal: list[tuple[dict[Any, Any], Hashable, Any]] = []

    def _set(self, table: dict[Any, Any], key: Hashable, value: Any) -> None:
        self._journal.append((table, key, table.get(key)))
        table[key] = value

    def assign(self, cell: Cell, value: Term) -> None:
        self._set(self.values, cell, value)

    def mark(self) -> int:
        return len(self._journal)

    def assigned_since(self, mark: int) -> dict[Cell, Term]:
        """The older variables that have been assigned, the latest first, with their values at the mark."""
        old: dict[Any, Any] = {key: was for table, key, was in reversed(self._journal[mark:]) if table is self.values}
        return {cell: was for cell, was in old.items() if was is not None}

    def undo(self, mark: int, *, values_only: bool = False) -> None:
        entries, self._journal[mark:] = self._journal[mark:], []
        if values_only:
            self._journal += [entry for entry in entries if entry[0] is not self.values]
        for table, key, was in reversed(entries):
            if values_only and table is not self.values:
                continue
            if was is None:
                del table[key]
            else:
                table[key] = was

    def occurrence(self, key: Hashable) -> int:
        """Numbers things among their equals only, so that one change does not renumber all that follows."""
        self._set(self._seen, key, self._seen.get(key, 0) + 1)
        return self._seen[key]

    def named(self, value: Term, node: Node) -> Term:
        if not value.has_unnamed:
            return value
        if value.kind == "local":
            raise NotUnderstood(node, "this use of a lambda or of a pointer to a local variable")
        if value not in self._names:
            parts = [self.named(part, node) for part in value.parts]
            if value.kind == "unnamed":
                what = value.detail[0]
                result = term("object", (what, self.occurrence((what, *parts))), *parts, label=value.label)
            else:
                result = algebra.rebuild(value, parts)
            self._set(self._names, value, result)
        return self._names[value]

    def step(self, name: str, fields: dict[str, Term], node: Node) -> Step:
        named = {role: self.named(value, node) for role, value in fields.items()}
        return Step(name, named, (self.site or node).location)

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

    def variable(self, value: Term, declaration: Node | None = None, *, is_copy: bool = False) -> Variable:
        cell = Cell(declaration.name, declaration.type.integer, is_copy) if declaration else Cell("", None, is_copy)
        self.assign(cell, value)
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
        if place.cell.is_copy:
            raise NotUnderstood(node, "a write to a lambda's copy of a variable, or through `?:`")
        self.assign(place.cell, _replaced(self.values[place.cell], place.path, value, node))


def _field(value: Term, name: str | Term, node: Node) -> Term:
    if value.kind != "record" or (isinstance(name, str) and name not in value.detail[1]):
        raise NotUnderstood(node, "this member or element")
    return fields_of(value)[name] if isinstance(name, str) else _element(name, value.parts)


def _element(index: Term, choices: Sequence[Term]) -> Term:
    """One of an array's values, field by field, so that a difference is reported in the field that has it."""
    first = choices[0]
    if all(each is first for each in choices):
        return first
    if all(each.kind == "record" and each.detail == first.detail for each in choices):
        columns = zip(*(each.parts for each in choices), strict=True)
        return term("record", first.detail, *(_element(index, column) for column in columns))
    return term("element", None, index, *choices)


def _replaced(holder: Term, path: Sequence[str | Term], value: Term, node: Node) -> Term:
    if not path:
        return value
    name, inner = path[0], _field(holder, path[0], node)
    if isinstance(name, str):
        return with_field(holder, name, _replaced(inner, path[1:], value, node))
    parts = (
        algebra.choose(
            algebra.compare("==", name, algebra.integer(at), WORD), _replaced(old, path[1:], value, node), old
        )
        for at, old in enumerate(holder.parts)
    )
    return term("record", holder.detail, *parts)
