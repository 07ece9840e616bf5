"""Symbolic values. Equal terms are one object, so comparing them is cheap however large they are."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

_SHOWN_DEPTH = 7


class Int(NamedTuple):
    bits: int
    signed: bool

    def wrap(self, number: int) -> int:
        number &= (1 << self.bits) - 1
        return number - (1 << self.bits) if self.signed and number >> self.bits - 1 else number

    def holds(self, other: Int) -> bool:
        return self.bits >= other.bits + (self.signed and not other.signed) and self.signed >= other.signed

    def __str__(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}"


BOOL, WORD = Int(1, False), Int(64, True)


class Term:
    """`kind` and `detail` say what is done to `parts`. `label` is for people, and takes no part in equality."""

    __slots__ = ("__weakref__", "detail", "has_unnamed", "kind", "label", "parts", "range", "serial")

    def __init__(self, kind: str, detail: Any, parts: tuple[Term, ...], range_: Int | None, label: str) -> None:
        self.kind = kind
        self.detail = detail
        self.parts = parts
        self.range = range_  # an integer type that is known to hold the value
        self.label = label
        self.serial = next(_serials)
        self.has_unnamed: bool = kind in ("unnamed", "local") or any(part.has_unnamed for part in parts)

    @property
    def number(self) -> int | None:
        return self.detail if self.kind == "integer" else None


_serials = count()
_interned: WeakValueDictionary[Hashable, Term] = WeakValueDictionary()


def term(kind: str, detail: Hashable = None, *parts: Term, range_: Int | None = None, label: str = "") -> Term:
    key = (kind, detail, range_, *(part.serial for part in parts))
    found = _interned.get(key)
    if found is None:
        found = _interned[key] = Term(kind, detail, parts, range_, label)
    return found


def unnamed(what: str, label: str, *parts: Term) -> Term:
    """Something with an identity of its own, which is numbered when a step first uses it."""
    return term("unnamed", (what, next(_serials)), *parts, label=label)


def local(target: Hashable) -> Term:
    """A pointer to a variable, or a lambda. It can be followed, but means nothing in a step."""
    return term("local", target, label="a local")


def record(type_: str, fields: dict[str, Term]) -> Term:
    return term("record", (type_, tuple(fields)), *fields.values())


def fields_of(value: Term) -> dict[str, Term]:
    return dict(zip(value.detail[1], value.parts, strict=True))


def with_field(value: Term, name: str, field: Term) -> Term:
    return record(value.detail[0], fields_of(value) | {name: field})


def combine_fields(first: Term, second: Term, combine: Callable[[Term, Term], Term]) -> Term:
    """Applies `combine` to the fields in which two values differ, or to the whole values if they are no records."""
    if first is second:
        return first
    if first.kind == second.kind == "record" and first.detail == second.detail:
        pairs = zip(first.parts, second.parts, strict=True)
        return term("record", first.detail, *(combine_fields(*pair, combine) for pair in pairs))
    return combine(first, second)


def show(value: Term, depth: int = _SHOWN_DEPTH) -> str:
    if value.label:
        return value.label
    if not value.parts:
        return str(value.kind if value.detail is None else value.detail)
    if not depth:
        return "..."
    parts = [show(part, depth - 1) for part in value.parts]
    if value.kind == "sum":
        *factors, constant = value.detail
        texts = [part if factor == 1 else f"{factor}*{part}" for factor, part in zip(factors, parts, strict=True)]
        text = " + ".join([*texts, *[str(constant)] * bool(constant)]).replace("+ -", "- ")
        return text if depth == _SHOWN_DEPTH else f"({text})"
    if value.kind == "element":
        return f"{{{', '.join(parts[1:])}}}[{parts[0]}]"
    if value.kind == "record":
        return f"{value.detail[0]}({', '.join(parts)})"
    if not value.kind[0].isalpha() and len(parts) > 1:
        return "(" + f" {value.kind} ".join(parts) + ")"
    return f"{value.detail if value.kind in ('wrap', 'convert') else value.kind}({', '.join(parts)})"
