"""C++ calls given by example, as in `TCI<dst, tmp, S, descending>(dst, S, tmp)`.

Between the parentheses an operand's name stands for its value, and between the angle brackets for its type. An
attribute's name stands for its C++. An argument is left out when it names something that the op lacks, or, marked
with `?`, an attribute at its default. Several statements are joined by `; `.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from ptogen.ir.definition import OpDef
from ptogen.ir.nodes import Operation
from ptogen.ir.types import INDEX, OpaqueType
from ptogen.ir.writer import Writer

Condition = Callable[[Operation], object]
# The first form whose key holds is taken. A string holds when the op has all its words; `a|b` is either.
Forms = Mapping[str | Condition, str]


class _Piece(NamedTuple):
    before: str
    name: str  # of an operand or attribute; empty for fixed text
    after: str
    only_if_given: bool


def given(op: Operation, name: str) -> bool:
    """Whether the op has this operand, or this attribute with other than its default."""
    return name in op.roles or (name in op.attrs and op.attrs[name] != op.definition.attributes[name].default)


@cache
def _alternatives(condition: str) -> list[set[str]]:
    return [set(word.split("|")) for word in condition.split()]


def holds(condition: str | Condition, op: Operation) -> bool:
    if not isinstance(condition, str):
        return bool(condition(op))
    for names in _alternatives(condition):
        if names.isdisjoint(op.roles) and not (op.attrs and any(given(op, name) for name in names)):
            return False
    return True


def _piece(definition: OpDef, text: str) -> _Piece:
    for word in re.finditer(r"(?<![\w:.])\w+", text):
        if word[0] in definition.operand or word[0] in definition.attributes:
            return _Piece(text[: word.start()], word[0], text[word.end() :].rstrip("?"), text.endswith("?"))
    return _Piece(text, "", "", False)


@cache
def _statements(definition: OpDef, form: str) -> list[tuple[_Piece, list[_Piece], list[_Piece]]]:
    statements = []
    for statement in form.split("; "):
        head, _, arguments = statement.removesuffix(")").partition("(")
        function, _, template = head.removesuffix(">").partition("<")
        parameters, values = (
            [_piece(definition, part) for part in text.split(", ") if part] for text in (template, arguments)
        )
        statements.append((_piece(definition, function), parameters, values))
    return statements


def _spell(writer: Writer, op: Operation, pieces: list[_Piece], *, as_types: bool = False) -> list[str]:
    spelled = []
    for before, name, after, only_if_given in pieces:
        if not name:
            spelled.append(before)
        elif name in op.roles:
            for value in op.many(name):
                spell = writer.type_of if as_types else writer.integer if value.type is INDEX else writer.value
                spelled.append(before + spell(value) + after)
        elif (setting := op.attr(name)) is not None and (not only_if_given or given(op, name)):
            choices = op.definition.attributes[name].choices
            text = choices[setting] if choices else str(setting).lower() if type(setting) is bool else int(setting)
            spelled.append(f"{before}{text}{after}")
    return spelled


def write_call(writer: Writer, op: Operation, form: str) -> None:
    """Writes the statements of a form. The op's result, if it has one, takes the value of the call."""
    for function, template, arguments in _statements(op.definition, form):
        name = _spell(writer, op, [function])[0] if function.name else function.before
        parameters, values = _spell(writer, op, template, as_types=True), _spell(writer, op, arguments)
        if not op.results:
            writer.call(name, values, parameters)
            continue
        type_text = "auto" if isinstance(op.result.type, OpaqueType) else writer.type_of(op.result)
        brackets = f"<{', '.join(parameters)}>" if parameters else ""
        writer.declare(op.result, type_text, f" = {name}{brackets}({', '.join(values)})")


def write_form(writer: Writer, op: Operation, forms: Forms) -> None:
    for condition, form in forms.items():
        if not condition or holds(condition, op):
            return write_call(writer, op, form)
    raise AssertionError(f"no form of {op.name} fits")
