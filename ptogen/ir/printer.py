"""Writes IR as text that parses back."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from ptogen.ir.attributes import Attributes, DenseArray, Tagged, spell_dictionary, tagged
from ptogen.ir.nodes import Block, Operation, Region, Value

_VALUE_NAME = re.compile(r"[A-Za-z_$.][\w$.-]*", re.ASCII)


class Printer:
    def __init__(self) -> None:
        self._names: dict[Value | Block, str] = {}
        self._in_scope: dict[str, None] = {}
        self._counts: dict[str, int] = {}
        self._indent = ""
        self._loc_aliases: dict[str, str] = {}

    def value(self, value: Value) -> str:
        if value not in self._names:
            name = value.name or (value.op.result_hint() if value.op else "")
            self._names[value] = self._fresh("%" + (name if _VALUE_NAME.fullmatch(name) else ""))
        return self._names[value]

    def label(self, block: Block) -> str:
        if block not in self._names:
            self._names[block] = self._fresh("^bb")
        return self._names[block]

    def _fresh(self, stem: str) -> str:
        name = stem
        while name in self._in_scope or name in ("%", "^bb"):
            count = self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}{count - 1}" if stem in ("%", "^bb") else f"{stem}_{count}"
        self._in_scope[name] = None
        return name

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    @staticmethod
    def types(values: Iterable[Value]) -> str:
        return ", ".join(str(value.type) for value in values)

    def typed_values(self, values: Collection[Value]) -> str:
        """`%a, %b : i32, f32`, or nothing."""
        return f"{self.values(values)} : {self.types(values)}" if values else ""

    def arguments(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.value(value)}: {value.type}" for value in values)

    @staticmethod
    def spelled_attributes(op: Operation) -> Attributes:
        """The op's attributes, with each keyword that a pass gave as a plain string in its dialect's spelling."""
        spelled = dict(op.attrs)
        for name, value in op.attrs.items():
            declared = op.definition.attributes.get(name)
            if declared and declared.spelling and isinstance(value, str) and not isinstance(value, Tagged):
                spelled[name] = tagged(value, "", declared.spelling.format(value))
        return spelled

    def attributes(self, op: Operation, without: Collection[str] = (), prefix: str = " ") -> str:
        rest = {name: value for name, value in self.spelled_attributes(op).items() if name not in without}
        return prefix + spell_dictionary(rest) if rest else ""

    def region(self, region: Region, *, entry_arguments: bool = False, implicit_end: str = "") -> str:
        outer, self._indent = self._indent, self._indent + "  "
        lines, visible = ["{"], len(self._in_scope)
        for index, block in enumerate(region):
            if index or (entry_arguments and block.arguments):
                arguments = f"({self.arguments(block.arguments)})" if block.arguments else ""
                lines.append(f"{outer}{self.label(block)}{arguments}:")
            lines += [self.operation(op) for op in block.ops if op.name != implicit_end or op.operands]
        self._indent = outer
        while len(self._in_scope) > visible:  # names are free again after their region
            self._in_scope.popitem()
        return "\n".join([*lines, outer + "}"])

    def operation(self, op: Operation) -> str:
        if op.name in ("func.func", "block.kernel"):
            self._in_scope, self._counts = {}, {}
        results = f"{self.values(op.results)} = " if op.results else ""
        custom = op.definition.syntax.print(self, op) if op.definition.syntax else None
        text = self._generic(op) if custom is None else op.name.removeprefix("builtin.") + custom
        if op.location.loc:
            self._loc_aliases = op.location.source.loc_aliases
            text += " " + op.location.loc
        return self._indent + results + text

    def _generic(self, op: Operation) -> str:
        attributes, declared = self.spelled_attributes(op), op.definition.operands
        if sum(operand.optional or operand.variadic for operand in declared) > 1:
            counted = [each for each in declared if not each.recent or each.name in op.roles]
            sizes = attributes["operandSegmentSizes"] = DenseArray(op.roles.count(each.name) for each in counted)
            sizes.element = "i32"
        text = f'"{op.name}"({self.values(op.operands)})'
        if op.successors:
            text += f"[{', '.join(map(self.label, op.successors))}]"
        if op.regions:
            text += f" ({', '.join(self.region(region, entry_arguments=True) for region in op.regions)})"
        if attributes:
            text += " " + spell_dictionary(attributes)
        return f"{text} : ({self.types(op.operands)}) -> ({self.types(op.results)})"

    def file(self, op: Operation) -> str:
        text = self.operation(op)
        return "".join([text, "\n", *(f"{name} = {loc}\n" for name, loc in self._loc_aliases.items())])


def print_ir(op: Operation) -> str:
    return Printer().file(op)
