"""Modules, functions and calls."""

from typing import Any

from ptogen.ir.attributes import Attributes, spell_dictionary, spell_name
from ptogen.ir.definition import Attribute, OpDef, Operand, define
from ptogen.ir.nodes import Operation
from ptogen.ir.printer import Printer
from ptogen.ir.types import FunctionType, Type
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom, Format
from ptogen.target import Arch

WRITES_BACK = "ptogen.writes_back"  # marks a return that first writes the scalar cache back; other tools may drop it
MAY_ALIAS = "pto.may_alias"  # on a kernel: the positions of the pointer parameters that may overlap
LOWERED = "ptogen.lowered"  # on a module that the tensor level has made
_SIGNATURE = ("sym_name", "function_type", "sym_visibility", "arg_attrs", "res_attrs")


def argument_attributes(function: Operation, index: int) -> Attributes:
    listed: list[Attributes] = function.attrs.get("arg_attrs", [])
    return listed[index] if index < len(listed) else {}


def _read_module(parser: Parser, op: Operation) -> None:
    if parser.peek()[0] == "@":
        op.attrs["sym_name"] = str(parser.symbol())
    if parser.accept("attributes"):
        op.attrs.update(parser.dictionary())
    parser.region(op)


def _write_module(printer: Printer, op: Operation) -> str:
    name = f" @{spell_name(op.attrs['sym_name'])}" if "sym_name" in op.attrs else ""
    return f"{name}{printer.attributes(op, _SIGNATURE, ' attributes ')} {printer.region(op.regions[0])}"


def _read_parameter(parser: Parser) -> tuple[str, Type, Attributes]:
    name, type_ = parser.argument() if parser.peek()[0] == "%" else ("", parser.type())
    attributes = parser.dictionary()
    parser.loc()
    return name, type_, attributes


def _read_function(parser: Parser, op: Operation) -> None:
    if parser.peek() in ("private", "public", "nested"):
        op.attrs["sym_visibility"] = parser.take()
    op.attrs["sym_name"] = str(parser.symbol())
    parameters = parser.enclosed("(", lambda: _read_parameter(parser), ")")
    results: list[Any] = []
    if parser.accept("->"):
        listed = parser.peek() == "("
        results = parser.enclosed("(", lambda: _read_parameter(parser), ")") if listed else [("", parser.type(), {})]
    op.attrs["function_type"] = FunctionType(tuple(each[1] for each in parameters), tuple(each[1] for each in results))
    for key, items in ("arg_attrs", parameters), ("res_attrs", results):
        if any(each[2] for each in items):
            op.attrs[key] = [each[2] for each in items]
    if parser.accept("attributes"):
        op.attrs.update(parser.dictionary())
    if parser.peek() != "{":
        op.add_region([])
    elif all(name for name, _, _ in parameters):
        parser.region(op, [(name, type_) for name, type_, _ in parameters])
    else:
        raise op.error("a function with a body must name its parameters, as in %x: i32")


def _write_function(printer: Printer, op: Operation) -> str:
    signature: FunctionType = op.attrs["function_type"]
    has_body = bool(op.regions[0])
    parameters = [printer.arguments([each]) for each in op.body.arguments] if has_body else map(str, signature.inputs)
    listed = ", ".join(
        f"{text} {spell_dictionary(extra)}" if (extra := argument_attributes(op, index)) else text
        for index, text in enumerate(parameters)
    )
    visibility = f" {op.attrs['sym_visibility']}" if "sym_visibility" in op.attrs else ""
    results = f" -> ({', '.join(map(str, signature.results))})" if signature.results else ""
    text = f"{visibility} @{spell_name(op.attrs['sym_name'])}({listed}){results}"
    text += printer.attributes(op, _SIGNATURE, " attributes ")
    return f"{text} {printer.region(op.regions[0])}" if has_body else text


def _read_call(parser: Parser, op: Operation) -> None:
    op.attrs["callee"] = parser.symbol()
    parser.bind(op, parser.enclosed("(", parser.value, ")"))
    op.attrs.update(parser.dictionary())
    parser.expect(":")
    parser.signature_of(op)


def _write_call(printer: Printer, op: Operation) -> str:
    signature = FunctionType(tuple(each.type for each in op.operands), tuple(each.type for each in op.results))
    callee = spell_name(op.attrs["callee"])
    return f" @{callee}({printer.values(op.operands)}){printer.attributes(op, ['callee'])} : {signature}"


def _read_values(parser: Parser, op: Operation) -> None:
    op.attrs.update(parser.dictionary())
    parser.bind(op, parser.typed_values())


def _write_values(printer: Printer, op: Operation) -> str:
    return f"{printer.attributes(op)} {printer.typed_values(op.operands)}".rstrip()


FUNCTION_SYNTAX = Custom(_read_function, _write_function)
CALL_SYNTAX = Custom(_read_call, _write_call)
VALUES_SYNTAX = Custom(_read_values, _write_values)  # `%a, %b : i32, f32`, as terminators have it
VALUES = [Operand("values", variadic=True)]


def _body_fits_signature(op: Operation, arch: Arch) -> str | None:
    listed = op.attrs.get("arg_attrs", [])
    if not all(isinstance(each, dict) for each in listed):
        return "arg_attrs must hold a dictionary for each parameter"
    aliased = op.attrs.get(MAY_ALIAS, [])
    if not all(isinstance(at, int) and 0 <= at < len(op.attrs["function_type"].inputs) for at in aliased):
        return f"{MAY_ALIAS} must list positions of parameters, from 0"
    if op.regions[0] and tuple(each.type for each in op.body.arguments) != op.attrs["function_type"].inputs:
        return "the body's arguments differ from the function's type"
    return None


def _returns_declared_types(op: Operation, arch: Arch) -> str | None:
    function = op.parent_op
    if function is None or function.name != "func.func":
        return "must stand directly in a function; use scf.if to leave work out"
    signature = function.attrs.get("function_type")
    if isinstance(signature, FunctionType) and tuple(each.type for each in op.operands) != signature.results:
        return f"the function returns ({', '.join(map(str, signature.results))})"
    return None


define(OpDef("builtin.module", "Holds functions.", regions=1, syntax=Custom(_read_module, _write_module)), "module")
define(
    OpDef(
        "func.func",
        "A kernel, a helper, or the declaration of one.",
        attributes=[
            Attribute("sym_name", required=True),
            Attribute("function_type", FunctionType, required=True),
            Attribute("sym_visibility", choices={word: word for word in ("public", "private", "nested")}),
            Attribute("arg_attrs", list),
            Attribute("res_attrs", list),
            Attribute(MAY_ALIAS, list),
            Attribute("pto.kernel_kind", choices={"cube": "", "vector": ""}, spelling="#pto.kernel_kind<{}>"),
        ],
        regions=1,
        syntax=FUNCTION_SYNTAX,
        rules=[_body_fits_signature],
    )
)
define(
    OpDef(
        "func.return",
        "Ends a function.",
        VALUES,
        syntax=VALUES_SYNTAX,
        terminator=True,
        rules=[_returns_declared_types],
    ),
    "return",
)
define(
    OpDef(
        "func.call",
        "Calls a function.",
        VALUES,
        results=None,
        attributes=[Attribute("callee", required=True)],
        syntax=CALL_SYNTAX,
    ),
    "call",
)
define(
    OpDef(
        "builtin.unrealized_conversion_cast",
        "Reads a value as another type of the same size.",
        [Operand("source")],
        results=None,
        syntax=Format(" %source : &source to &result"),
        pure=True,
    ),
    "unrealized_conversion_cast",
)
