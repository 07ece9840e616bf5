"""Ways to give an op its custom form: a one-line format, or a pair of functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from ptogen.ir.attributes import Tagged, TypedInt, spell_attribute
from ptogen.ir.nodes import Operation
from ptogen.ir.printer import Printer
from ptogen.ir.types import Type
from ptogen.parser.parser import Parser

_ITEM = re.compile(r"\s*(?:\(\?|\?\)|->|\{\}|[%$&]?[\w.]+|\S)")
Infer = Callable[[Operation], Sequence[Type]] | Sequence[Type]


class Custom(NamedTuple):
    """A form that is read and written by hand. Without `writer` the op prints in the generic form."""

    reader: Callable[[Parser, Operation], None]
    writer: Callable[[Printer, Operation], str | None] | None = None

    def parse(self, parser: Parser, op: Operation) -> None:
        self.reader(parser, op)

    def print(self, printer: Printer, op: Operation) -> str | None:
        return self.writer(printer, op) if self.writer else None


class _Item(NamedTuple):
    kind: str  # "%", "$", "&", "{" for the dictionary, "(" for a group, "" for a literal
    text: str
    space: str
    group: tuple[_Item, ...] = ()


class Format:
    """A form given by example, as in `" %src[%slot]{} : &src -> &result"`. It is printed with the same spacing.

    `%x` is the operand x (all of them, if variadic), `&x` its type, `&result` the result types and `$x` an attribute.
    `{}` is where other attributes are printed; they are also read at the very end. `(? ... ?)` is optional: it is read
    when its first token is there, and printed when its first operand or attribute is. `infer` gives the result types
    where the text has none.
    """

    def __init__(self, text: str, infer: Infer | None = None) -> None:
        self.text = text
        self.infer = infer

    @cached_property
    def _items(self) -> tuple[_Item, ...]:
        levels: list[list[_Item]] = [[]]
        for spaced in _ITEM.findall(self.text):
            text = spaced.lstrip()
            space = spaced.removesuffix(text)
            if text == "(?":
                levels.append([])
            elif text == "?)":
                group = tuple(levels.pop())
                levels[-1].append(_Item("(", "", "", group))
            elif text[0] in "%$&" or text == "{}":
                levels[-1].append(_Item(text[0], text[1:], space))
            else:
                levels[-1].append(_Item("", text, space))
        return tuple(levels[0])

    def parse(self, parser: Parser, op: Operation) -> None:
        self._parse(self._items, parser, op)
        if parser.tokens[parser.position] == "{":
            op.attrs.update(parser.dictionary())
        if self.infer and not op.results:
            parser.has_inferred |= callable(self.infer)
            for type_ in self.infer(op) if callable(self.infer) else self.infer:
                op.add_result(type_)

    def _parse(self, items: tuple[_Item, ...], parser: Parser, op: Operation) -> None:
        tokens = parser.tokens
        for kind, text, _, group in items:
            if not kind:
                if tokens[parser.position] != text:
                    raise parser.expected(f"'{text}' in {op.name}")
                parser.position += 1
            elif kind == "%":
                for value in parser.values() if op.definition.operand[text].variadic else (parser.value(),):
                    op.add(text, value)
            elif kind == "&":
                if text != "result":
                    parser.types_of(op.many(text))
                    continue
                for type_ in parser.types() if parser.result_count > 1 else (parser.type(),):
                    op.add_result(type_)
            elif kind == "{":
                if tokens[parser.position] == "{":
                    op.attrs.update(parser.dictionary())
            elif kind == "$":
                op.attrs[text] = parser.attribute(with_type=False)
            elif self._starts(group, parser):
                self._parse(group, parser, op)

    @staticmethod
    def _starts(group: tuple[_Item, ...], parser: Parser) -> bool:
        first, token = group[0], parser.tokens[parser.position]
        if first.kind == "%":
            return parser.at_value()
        if first.kind == "$":
            return token[0] != "%"
        if token != first.text or token != ",":
            return token == first.text
        second, after = group[1], parser.peek(1)  # after a comma, the next token tells groups apart
        return (after[0] == "%") == (second.kind == "%") if second.kind else after == second.text

    def print(self, printer: Printer, op: Operation) -> str:
        shown: list[str] = []
        text = self._print(self._items, printer, op, shown)
        before, _, after = text.partition("\0")
        return before + printer.attributes(op, without=shown) + after

    def _print(self, items: tuple[_Item, ...], printer: Printer, op: Operation, shown: list[str]) -> str:
        parts = []
        for kind, text, space, group in items:
            if kind == "%":
                text = printer.values(op.many(text))
            elif kind == "&":
                text = printer.types(op.results if text == "result" else op.many(text))
            elif kind == "{":
                text = "\0"
            elif kind == "$":
                shown.append(text)
                text = _inline_attribute(printer, op, text)
            elif kind == "(":
                text = self._print(group, printer, op, shown) if self._present(group, op) else ""
            parts.append(space + text)
        return "".join(parts)

    @staticmethod
    def _present(group: tuple[_Item, ...], op: Operation) -> bool:
        name = next(item.text for item in group if item.kind in ("%", "$", "&"))
        return name in op.roles or name in op.attrs or (name == "result" and bool(op.results))


def _inline_attribute(printer: Printer, op: Operation, name: str) -> str:
    value = printer.spelled_attributes(op).get(name, op.attr(name))
    if isinstance(value, TypedInt):
        return str(int(value))
    return value.spelling if isinstance(value, Tagged) else spell_attribute(value)


def gives(*types: Type) -> Infer:
    """The `infer` of an op whose result types never change."""
    return types
