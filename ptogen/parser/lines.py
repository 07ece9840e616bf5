"""Reads a file a line at a time.

Generated kernels repeat a few forms of line with other names: the 68,000 lines of the model kernels have 3,000. So each
form is parsed once, and later lines only put their values into the result.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ptogen.diagnostics import CompileError, Location, Source
from ptogen.ir.attributes import Attributes
from ptogen.ir.definition import OpDef
from ptogen.ir.nodes import Module, Operation, StandIn, Value, type_of
from ptogen.ir.types import Type
from ptogen.parser.parser import Lookup, Parser
from ptogen.parser.scanner import END, MAX_TOKENS, VALUE, is_loc

_NAMES = re.compile(f"({VALUE})", re.ASCII)


class _Irregular(Exception):
    """A line is not one op whose meaning follows from its text and its operands' types."""


class _Form(NamedTuple):
    definition: OpDef
    roles: list[str]
    order: list[int] | None  # each operand's place among the line's values, where that is not its own
    attrs: Attributes  # ops share the values, so a pass replaces one and never changes it
    results: list[Type]


def read_by_lines(source: Source, lookup: Lookup) -> Module:
    """Gives what `Parser` does, which also takes over wherever something is irregular or wrong."""
    if len(source.text) <= MAX_TOKENS:  # else its tokens must be counted
        try:
            return _LineParser(source, lookup, by_lines=True).module()
        except (_Irregular, CompileError):
            pass
    return Parser(source, lookup).module()


class _LineParser(Parser):
    def operation(self) -> Operation:
        token = self.tokens[self.position]
        if token[0] != "\n":
            return super().operation()
        line = token.lstrip()
        location = Location(self.source, self.offsets[self.position] + len(token) - len(line))
        self.position += 1
        if " loc(" in line:
            at = line.index(" loc(")
            line, location.loc = line[:at], line[at:].strip()
            if not is_loc(location.loc):
                raise _Irregular
        parts = _NAMES.split(line)
        names = parts[1::2]
        result = names.pop(0) if line[0] == "%" else ""
        try:
            values = list(map(self._values.__getitem__, names))
        except KeyError:
            values = [self._spelled_otherwise(name) for name in names]
        definition, roles, order, attrs, results = _form(tuple(parts[::2]), *map(type_of, values))
        op = Operation(definition, location)
        op.operands = values if order is None else [values[at] for at in order]
        op.roles, op.attrs = roles.copy(), attrs.copy()
        for type_ in results:
            op.results.append(Value(type_, result[1:], op))
        if result:
            self._define(result, op.results[0], location)
        return op

    def _spelled_otherwise(self, name: str) -> Value:
        if (value := self._values.get(name.removesuffix("#0"))) is None:
            raise _Irregular
        return value


class _FormParser(Parser):
    def __init__(self, text: str, values: dict[str, Value]) -> None:
        super().__init__(Source("", text), lambda name: None, by_lines=True)  # so that one scanner is compiled, not two
        self._values.update(values)


@lru_cache(maxsize=8192)
def _form(pieces: tuple[str, ...], *types: Type) -> _Form:
    """`pieces` are the text around the line's names, and `types` those of its operands."""
    values: dict[str, Value] = {f"%{at}": StandIn(type_) for at, type_ in enumerate(types)}
    names = [*["%result"] * (not pieces[0]), *values, ""]
    text = "".join(piece + name for piece, name in zip(pieces, names, strict=True))
    parser = _FormParser(text, values)
    try:
        op = parser.operation()
    except AttributeError:  # a result type that follows from constants
        raise _Irregular from None
    written = list(values.values())
    if parser.peek() is not END or op.regions or op.successors or op.location.loc or set(op.operands) != set(written):
        raise _Irregular
    order = None if op.operands == written else [written.index(value) for value in op.operands]
    return _Form(op.definition, op.roles, order, op.attrs, [result.type for result in op.results])
