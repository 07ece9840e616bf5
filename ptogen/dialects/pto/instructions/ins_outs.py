"""The form that most instructions share: `ins(%a, %b : types) outs(%c : type) {attributes}`."""

from collections.abc import Sequence

from ptogen.ir.definition import Operand, assign_roles
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.printer import Printer
from ptogen.parser.parser import Parser

_LABELS = {"fp": "fp", "pre_quant": "preQuantScalar"}  # words that may stand before an operand, with its role


class InsOuts:
    """`order` lists the operands as they are written, where that differs from the generic form.

    `attributes_inside` prints the attributes before the types of `ins`. An op that has any of the operands or
    attributes in `generic_with` prints in the generic form.
    """

    def __init__(self, order: str = "", *, attributes_inside: bool = False, generic_with: str = "") -> None:
        self.order = order.split()
        self.attributes_inside = attributes_inside
        self.generic_with = generic_with.split()

    def parse(self, parser: Parser, op: Operation) -> None:
        for keyword in "ins", "outs":
            if parser.accept(keyword):
                self.bind(op, self.read_group(parser, op), output=keyword == "outs")
        op.attrs.update(parser.dictionary())

    def read_group(self, parser: Parser, op: Operation) -> list[Value]:
        """Reads runs of `values : types`, and returns the values that no label has given a role."""
        values: list[Value] = []
        parser.expect("(")
        while not parser.accept(")"):
            role = _LABELS.get(parser.peek())
            if role in op.definition.operand:
                parser.take()
                op.add(role, self._read_run(parser, op, [parser.value()])[0])
            else:
                values += self._read_run(parser, op, parser.values() or [parser.value()])
        return values

    def _read_run(self, parser: Parser, op: Operation, run: list[Value]) -> list[Value]:
        if parser.peek() != ":":
            self.read_after_values(parser, op)
        parser.expect(":")
        parser.types_of(run)
        if parser.accept(",") and parser.peek()[0] == '"':
            op.attrs["axis"] = parser.string()
        return run

    def read_after_values(self, parser: Parser, op: Operation) -> None:
        parser.accept(",")
        op.attrs.update(parser.dictionary())

    def bind(self, op: Operation, values: Sequence[Value], *, output: bool) -> None:
        declared = [each for each in self._written(op) if each.output == output and each.name not in op.roles]
        roles = assign_roles(declared, values)
        if roles is None:
            names = ", ".join(each.name + "?" * each.optional for each in declared)
            given = ", ".join(map(repr, values))
            raise op.error(f"{'outs' if output else 'ins'} takes ({names}), which ({given}) does not match")
        for role, value in zip(roles, values, strict=True):
            op.add(role, value)

    def _written(self, op: Operation) -> Sequence[Operand]:
        return [op.definition.operand[name] for name in self.order] if self.order else op.definition.operands

    def print(self, printer: Printer, op: Operation) -> str | None:
        if any(name in op.roles or name in op.attrs for name in self.generic_with):
            return None
        ins: list[Value] = []
        outs: list[Value] = []
        for operand in self._written(op):
            (outs if operand.output else ins).extend(op.many(operand.name))
        inside, after = (printer.attributes(op), "") if self.attributes_inside else ("", printer.attributes(op))
        text = f" ins({printer.values(ins)}{inside} : {printer.types(ins)})"
        return text + (f" outs({printer.typed_values(outs)})" if outs else "") + after


INS_OUTS = InsOuts()
ATTRIBUTES_INSIDE = InsOuts(attributes_inside=True)
