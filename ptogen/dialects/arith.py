"""The `arith` dialect, with MLIR's integer semantics: values wrap, and each op says how it reads their sign.

An integer constant is held as its signed value, and an i1 as 0 or 1. The syntax also takes tensors, for the tensor
level; the rules hold for PTO kernels, where everything is a scalar.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ptogen.dialects.constraints import type_rule
from ptogen.ir.attributes import Tagged, TypedFloat, TypedInt, spell_attribute, tagged, typed
from ptogen.ir.definition import ANY, FLOAT, INTEGER, SCALAR, Attribute, Kind, OpDef, Operand, Rule, define
from ptogen.ir.nodes import Operation
from ptogen.ir.printer import Printer
from ptogen.ir.types import I1, INDEX, ScalarType, ShapedType, Type
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom
from ptogen.symbolic import folding
from ptogen.symbolic.folding import BINARY, CASTS
from ptogen.target import Arch

INTEGER_PREDICATES = folding.PREDICATES
FLOAT_PREDICATES: tuple[str, ...] = ("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord")
FLOAT_PREDICATES += ("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true")
_HINTS = [Attribute("overflowFlags"), Attribute("fastmath"), Attribute("isExact", object), Attribute("nonNeg", object)]
MERGE_COUNTS = "vector<4xi16>"  # the one vector type of PTO kernels, in which pto.tmrgsort counts
_HINT_WORDS = ("overflow<", "fastmath<", "exact", "nneg")


def wrap(number: int, type_: Type) -> int:
    """The constant of this type that has the number's low bits."""
    assert isinstance(type_, ScalarType)
    return (folding.as_unsigned if type_.is_unsigned else folding.wrap)(number, type_.bits)


def predicate(op: Operation) -> str:
    """A comparison's predicate as a word; the generic form numbers them."""
    words = INTEGER_PREDICATES if op.name == "arith.cmpi" else FLOAT_PREDICATES
    given = op.attrs["predicate"]
    return words[given] if isinstance(given, int) and 0 <= given < len(words) else str(given)


def function_of(op: Operation) -> str:
    """The op's name in the tables of `ptogen.symbolic`."""
    return f"cmpi.{predicate(op)}" if op.name == "arith.cmpi" else op.name.removeprefix("arith.")


_FLOAT_OPS = {
    "addf": "Adds.",
    "subf": "Subtracts.",
    "mulf": "Multiplies.",
    "divf": "Divides.",
    "remf": "The remainder, with the dividend's sign.",
    "minimumf": "The smaller float; NaN if either is.",
    "maximumf": "The larger float; NaN if either is.",
    "minnumf": "The smaller float, passing over a NaN.",
    "maxnumf": "The larger float, passing over a NaN.",
}


def _read_operands(parser: Parser, op: Operation) -> None:
    """Reads up to and including the colon. Hints only allow optimisations, so all but `nsw` are dropped."""
    values, declared = parser.values(), op.definition.operand_order
    if len(values) != len(declared):
        raise op.error(f"takes {len(declared)} operands, not {len(values)}")
    op.operands, op.roles = values, list(declared)
    if parser.accept(":"):
        return
    while parser.peek().startswith(_HINT_WORDS):
        if "nsw" in parser.take():
            op.attrs["overflowFlags"] = tagged("nsw", "arith.overflow", "#arith.overflow<nsw>")
    if op.name == "arith.truncf" and parser.peek()[0].isalpha():
        op.attrs["roundingmode"] = parser.take()
    op.attrs.update(parser.dictionary())
    parser.expect(":")


def _like(type_: Type, element: Type) -> Type:
    return replace(type_, element=element) if isinstance(type_, ShapedType) else element


def _read_plain(parser: Parser, op: Operation) -> None:
    _read_operands(parser, op)
    parser.type_of(op.operands[0])
    op.add_result(op.operands[0].type)


def _read_test(parser: Parser, op: Operation) -> None:
    if "predicate" in op.definition.attributes:
        op.attrs["predicate"] = parser.string() if parser.peek()[0] == '"' else parser.word()
        parser.expect(",")
    _read_operands(parser, op)
    parser.type_of(op.operands[0])
    op.add_result(_like(op.operands[0].type, I1))


def _read_cast(parser: Parser, op: Operation) -> None:
    _read_operands(parser, op)
    parser.type_of(op.operands[0])
    parser.expect("to")
    op.add_result(parser.type())


def _read_select(parser: Parser, op: Operation) -> None:
    _read_operands(parser, op)
    op.add_result(parser.types()[-1])


def _read_pair(parser: Parser, op: Operation) -> None:
    _read_plain(parser, op)
    op.add_result(parser.type() if parser.accept(",") else op.result.type)


def _write(printer: Printer, op: Operation, types: object) -> str:
    return f" {printer.values(op.operands)}{printer.attributes(op, ['predicate'])} : {types}"


def _write_test(printer: Printer, op: Operation) -> str:
    return (f" {predicate(op)}," if "predicate" in op.attrs else "") + _write(printer, op, op.operands[0].type)


PLAIN_SYNTAX = Custom(_read_plain, lambda printer, op: _write(printer, op, op.result.type))
TEST_SYNTAX = Custom(_read_test, _write_test)
_CAST_SYNTAX = Custom(_read_cast, lambda printer, op: _write(printer, op, f"{op['source'].type} to {op.result.type}"))


def _read_constant(parser: Parser, op: Operation) -> None:
    op.attrs = parser.dictionary()
    value: Any = parser.attribute()
    if isinstance(value, bool):
        op.attrs["value"] = int(value)
        op.add_result(parser.type() if parser.accept(":") else I1)
    elif isinstance(value, TypedInt | TypedFloat | Tagged) and value.type is not None:
        op.attrs["value"] = wrap(value, value.type) if isinstance(value, int) else value
        op.add_result(value.type)
    else:
        raise op.error("needs a number with its type, as in 0 : index")


def _write_constant(printer: Printer, op: Operation) -> str:
    value, type_ = op.attrs["value"], op.result.type
    if isinstance(type_, ScalarType) and not isinstance(value, str):
        value = bool(value) if type_ is I1 else typed(float(value) if type_.is_float else int(value), type_)
    return f"{printer.attributes(op, ['value'])} {spell_attribute(value)}"


@type_rule
def _constant_fits(op: Operation, arch: Arch) -> str | None:
    value, type_ = op.attrs["value"], op.result.type
    if isinstance(value, str) or not SCALAR.accepts(type_):
        counts = isinstance(value, str) and str(type_) == MERGE_COUNTS
        return None if counts else f"a constant in a kernel is one number, not {type_}"
    if isinstance(value, float) and INTEGER.accepts(type_):
        return f"{value} is no value of type {type_}"
    return None


@type_rule
def one_type(op: Operation, arch: Arch) -> str | None:
    values = op.operands if op.results[0].type is I1 else [*op.operands, op.result]
    if any(value.type is not values[0].type for value in values):
        return f"operands and result must have one type, not ({Printer.types(values)})"
    return None


@type_rule
def _known_predicate(op: Operation, arch: Arch) -> str | None:
    words = INTEGER_PREDICATES if op.name == "arith.cmpi" else FLOAT_PREDICATES
    return None if predicate(op) in words else f"the predicate must be one of {', '.join(words)}"


@type_rule
def _select_types(op: Operation, arch: Arch) -> str | None:
    same = op["true_value"].type == op["false_value"].type == op.result.type
    return None if same else "both choices and the result must have one type"


def _widths(compare: Callable[[int, int], bool], words: str) -> Rule:
    def rule(op: Operation, arch: Arch) -> str | None:
        source, result = op["source"].type, op.result.type
        assert isinstance(source, ScalarType) and isinstance(result, ScalarType)
        return None if compare(source.bits, result.bits) else f"the result must be {words} {source}, not {result}"

    return type_rule(rule)


@type_rule
def _one_index(op: Operation, arch: Arch) -> str | None:
    return None if INDEX in (op["source"].type, op.result.type) else "the source or the result must be an index"


def scalar_op(name: str, summary: str, roles: str, kind: Kind, *rules: Rule, **changes: Any) -> None:
    """Declares a pure op on scalars, whose operands are named by `roles`."""
    fields: dict[str, Any] = {"results": [kind], "attributes": _HINTS, "syntax": PLAIN_SYNTAX} | changes
    operands = [Operand(role, kind) for role in roles.split()]
    define(OpDef(name, summary, operands, pure=True, rules=rules, **fields))


BOOLEAN = Kind("an i1", lambda type_: type_ is I1)
_WIDER, _NARROWER = _widths(operator.lt, "wider than"), _widths(operator.gt, "narrower than")
_PREDICATE = [Attribute("predicate", (str, int), required=True), *_HINTS]

for _name, _row in BINARY.items():
    scalar_op(f"arith.{_name}", _row.summary, "lhs rhs", INTEGER, one_type)
for _name, _summary in _FLOAT_OPS.items():
    scalar_op(f"arith.{_name}", _summary, "lhs rhs", FLOAT, one_type)
scalar_op("arith.negf", "Negates.", "source", FLOAT, one_type)
for _name, _kind in ("cmpi", INTEGER), ("cmpf", FLOAT):
    _test = {"results": [BOOLEAN], "attributes": _PREDICATE, "syntax": TEST_SYNTAX}
    scalar_op(f"arith.{_name}", "Compares.", "lhs rhs", _kind, one_type, _known_predicate, **_test)
for _name, _summary in (
    ("addui_extended", "The sum and its carry."),
    ("mulsi_extended", "The low and high halves of a signed product."),
    ("mului_extended", "The low and high halves of an unsigned product."),
):
    scalar_op(
        f"arith.{_name}", _summary, "lhs rhs", INTEGER, one_type, results=[INTEGER] * 2, syntax=Custom(_read_pair)
    )
_CONVERSIONS: tuple[tuple[str, str, Kind, Kind, Sequence[Rule]], ...] = (
    *((name, CASTS[name].summary, INTEGER, INTEGER, [_one_index]) for name in ("index_cast", "index_castui")),
    *((name, CASTS[name].summary, INTEGER, INTEGER, [_WIDER]) for name in ("extsi", "extui")),
    ("trunci", CASTS["trunci"].summary, INTEGER, INTEGER, [_NARROWER]),
    ("extf", "Widens a float.", FLOAT, FLOAT, [_WIDER]),
    ("truncf", "Narrows a float, to nearest.", FLOAT, FLOAT, [_NARROWER]),
    ("sitofp", "Converts a signed integer to a float.", INTEGER, FLOAT, []),
    ("uitofp", "Converts an unsigned integer to a float.", INTEGER, FLOAT, []),
    ("fptosi", "Converts a float to a signed integer, toward zero.", FLOAT, INTEGER, []),
    ("fptoui", "Converts a float to an unsigned integer, toward zero.", FLOAT, INTEGER, []),
    ("bitcast", "Reads the same bits as another type.", SCALAR, SCALAR, [_widths(operator.eq, "as wide as")]),
)
for _name, _summary, _kind, _result, _rules in _CONVERSIONS:
    scalar_op(f"arith.{_name}", _summary, "source", _kind, *_rules, results=[_result], syntax=_CAST_SYNTAX)
define(
    OpDef(
        "arith.select",
        "Chooses between two scalars, pointers or tiles.",
        [Operand("condition", BOOLEAN), Operand("true_value"), Operand("false_value")],
        results=[ANY],
        syntax=Custom(_read_select, lambda printer, op: _write(printer, op, op.result.type)),
        pure=True,
        rules=[_select_types],
    )
)
define(
    OpDef(
        "arith.constant",
        "A number.",
        results=[ANY],
        attributes=[Attribute("value", (int, float, Tagged), required=True)],
        syntax=Custom(_read_constant, _write_constant),
        pure=True,
        rules=[_constant_fits],
    )
)
