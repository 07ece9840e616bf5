"""Reads a file a line at a time.

Generated kernels repeat a few forms of line with other names: the 68,000 lines of the model kernels have 3,000. So each
form is parsed once, and later lines only put their values into the result.
"""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ptogen.common.diagnostics import CompileError, Location, Source
from ptogen.ir.attributes import Attributes
from ptogen.ir.definition import OpDef
from ptogen.ir.nodes import Module, Operation, Value, type_of
from ptogen.ir.types import Type
from ptogen.parser.parser import Lookup, Parser
from ptogen.parser.scanner import END, MAX_TOKENS, VALUE, is_loc, split_tokens

_NAMES = re.compile(f"({VALUE})", re.ASCII)


class _Form(NamedTuple):
    definition: OpDef
    roles: list[str]
    order: list[int] | None  # each operand's place among the line's values, where that is not its own
    attrs: Attributes  # ops share the values, so a pass replaces one and never changes it
    results: list[Type]


def read_by_lines(source: Source, lookup: Lookup) -> Module:
    """Gives what `Parser` does. That also words every error, since it sees the tokens inside each line."""
    if len(source.text) <= MAX_TOKENS:  # else its tokens must be counted
        with suppress(CompileError):
            return _LineParser(source, lookup, by_lines=True).module()
    return Parser(source, lookup).module()


class _LineParser(Parser):
    def operation(self) -> Operation:
        at = self.position
        if (token := self.tokens[at])[0] == "\n":
            if op := self._from_form(token):
                self.position += 1
                return op
            self.tokens[at : at + 1], offsets = split_tokens(token, False, self.offsets[at])
            self.offsets[at : at + 1] = offsets[:-1]
        return super().operation()

    def _from_form(self, token: str) -> Operation | None:
        line = token.lstrip()
        location = Location(self.source, self.offsets[self.position] + len(token) - len(line))
        if " loc(" in line:
            at = line.index(" loc(")
            line, location.loc = line[:at], line[at:].strip()
            if not is_loc(location.loc):
                return None
        parts = _NAMES.split(line)
        names = parts[1::2]
        result = names.pop(0) if line[0] == "%" else ""
        values = [value for value in map(self._values.get, names) if value is not None]
        form = _form(tuple(parts[::2]), *map(type_of, values)) if len(values) == len(names) else None
        if form is None:
            return None
        definition, roles, order, attrs, results = form
        op = Operation(definition, location)
        op.operands = values if order is None else [values[at] for at in order]
        op.roles, op.attrs = roles.copy(), attrs.copy()
        for type_ in results:
            op.results.append(Value(type_, result[1:], op))
        if result:
            self._define(result, op.results[0], location)
        return op


class _FormParser(Parser):
    def __init__(self, text: str, values: dict[str, Value]) -> None:
        super().__init__(Source("", text), lambda name: None, by_lines=True)  # so that one scanner is compiled, not two
        self._values.update(values)


@lru_cache(maxsize=8192)
def _form(pieces: tuple[str, ...], *types: Type) -> _Form | None:
    """`pieces` are the text around the line's names, and `types` those of its operands.

    None unless the line is one op whose meaning follows from those.
    """
    values = {f"%{at}": Value(type_) for at, type_ in enumerate(types)}
    names = [*["%result"] * (not pieces[0]), *values, ""]
    parser = _FormParser("".join(piece + name for piece, name in zip(pieces, names, strict=True)), values)
    op, written = parser.operation(), list(values.values())
    if parser.peek() is not END or parser.has_inferred or op.regions or op.successors or op.location.loc:
        return None
    if set(op.operands) != set(written):
        return None
    order = None if op.operands == written else [written.index(value) for value in op.operands]
    return _Form(op.definition, op.roles, order, op.attrs, [result.type for result in op.results])
