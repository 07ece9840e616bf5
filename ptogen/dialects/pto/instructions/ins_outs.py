"""The form that most instructions share: `ins(%a, %b : types) outs(%c : type) {attributes}`."""

from ptogen.ir.definition import assign_roles
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.printer import Printer
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom


def _read_group(parser: Parser, op: Operation, output: bool) -> None:
    """Reads runs of `values : types`. Attributes may follow the values, and an operand's name may stand before one."""
    values: list[Value] = []
    parser.expect("(")
    while not parser.accept(")"):
        role = parser.take() if parser.peek() in op.definition.operand else None
        run = [parser.value()] if role else parser.values()
        parser.accept(",")
        op.attrs.update(parser.dictionary())
        parser.expect(":")
        parser.types_of(run)
        parser.accept(",")
        if role:
            op.add(role, run[0])
        else:
            values += run
    declared = [each for each in op.definition.operands if each.output == output and each.name not in op.roles]
    roles = assign_roles(declared, values)
    if roles is None:
        names = ", ".join(each.name + "?" * each.optional for each in declared)
        raise op.error(f"{'outs' if output else 'ins'} takes ({names}), not these {len(values)} operands")
    for role, value in zip(roles, values, strict=True):
        op.add(role, value)


def _read(parser: Parser, op: Operation) -> None:
    for keyword in "ins", "outs":
        if parser.accept(keyword):
            _read_group(parser, op, keyword == "outs")
    op.attrs.update(parser.dictionary())


def _write(printer: Printer, op: Operation) -> str:
    text = ""
    for keyword in "ins", "outs":
        pairs = zip(op.roles, op.operands, strict=True)
        values = [value for role, value in pairs if op.definition.operand[role].output == (keyword == "outs")]
        if values:
            text += f" {keyword}({printer.typed_values(values)})"
    return text + printer.attributes(op)


INS_OUTS = Custom(_read, _write)
