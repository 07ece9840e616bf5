"""The statements of a C++ function. templates/statements.cpp.j2 has a macro for each kind.

Expressions and types are text already. `origin` numbers the op that a statement comes from.
"""

from __future__ import annotations

from typing import NamedTuple

_ONLY_WORDS = bytes(byte if chr(byte).isalnum() or byte in b"_.:" else 32 for byte in range(256))


class Call(NamedTuple):
    origin: int
    function: str  # with its template arguments
    arguments: str
    remark: str = ""
    owner: str = ""  # the variable without which the call has no purpose
    kind: str = "invoke"


class Declaration(NamedTuple):
    origin: int
    type: str
    name: str
    initializer: str
    is_pure: bool = True
    binder: str = ""  # for a tile, the instruction that gives it the bytes of `source`
    source: str = ""
    kind: str = "declare"


class Assignment(NamedTuple):
    origin: int
    target: str
    value: str
    kind: str = "assign"


class Jump(NamedTuple):
    origin: int
    keyword: str
    operand: str = ""
    kind: str = "jump"


class Loop(NamedTuple):
    origin: int
    body: list[Statement]
    type: str = ""
    counter: str = ""  # without one, only a `break` ends the loop
    start: str = ""
    test: str = ""
    step: str = ""
    kind: str = "loop"


class Branch(NamedTuple):
    origin: int
    condition: str
    body: list[Statement]
    otherwise: list[Statement]
    kind: str = "branch"


class Scope(NamedTuple):
    origin: int
    body: list[Statement]
    label: str = ""
    kind: str = "scope"


class Section(NamedTuple):
    """A function's body or a part of it, with the types and events that it names once, at its top."""

    origin: int
    macro: str  # that only one kind of core defines, if the code is not for both
    has_braces: bool
    aliases: dict[str, str]  # each type with its name
    events: dict[tuple[str, ...], str]  # the same for a macro and its arguments
    body: list[Statement]
    kind: str = "section"


Statement = Call | Declaration | Assignment | Jump | Loop | Branch | Scope | Section


def _words(text: str) -> list[str]:
    """A member keeps its dot, and so differs from a variable of that name."""
    return text.replace(".", " .").encode().translate(_ONLY_WORDS).decode().split()


def drop_unused(block: list[Statement], used: set[str]) -> None:
    """Removes the declarations that nothing reads. `used` has the names that later statements mention."""
    kept = []
    for each in reversed(block):
        if isinstance(each, Declaration):
            if each.is_pure and each.name not in used:
                continue
            used.discard(each.name)
            text = f"{each.type} {each.initializer} {each.source}"
        elif isinstance(each, Call):
            if each.owner and each.owner not in used:
                continue
            text = f"{each.function} {each.arguments}"
        else:
            for inner in reversed([field for field in each if isinstance(field, list)]):
                drop_unused(inner, used)
            if isinstance(each, Section):
                _drop_unused_aliases(each.aliases, used)
            text = " ".join([field for field in each[:-1] if isinstance(field, str)])
        used.update(_words(text))
        kept.append(each)
    block[:] = kept[::-1]


def _drop_unused_aliases(aliases: dict[str, str], used: set[str]) -> None:
    for type_text, name in reversed(list(aliases.items())):
        if name in used:
            used.update(_words(type_text))
        else:
            del aliases[type_text]
