"""What a core keeps to itself: local arrays and structs, its place in the launch, and printing."""

import re

from ptogen.dialects.pto.scalars import CONVERSION
from ptogen.emitter.expressions import Expr, unary
from ptogen.emitter.scalars import widened
from ptogen.emitter.spelling import comment, spell, string_literal
from ptogen.emitter.statements import Branch, Call
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.nodes import Operation
from ptogen.ir.types import OpaqueType, ScalarType, ShapedType, StructType, Type

_CORE_NUMBERS = {
    "pto.get_block_idx": "get_block_idx",
    "pto.get_block_num": "get_block_num",
    "pto.get_subblock_idx": "get_subblockid",
    "pto.get_subblock_num": "get_subblockdim",
}


def _struct(type_: Type) -> str:
    if not isinstance(type_, StructType):
        return spell(type_)
    return f"struct {{ {' '.join(f'{_struct(field)} f{index};' for index, field in enumerate(type_.fields))} }}"


def _declare(writer: FunctionWriter, op: Operation) -> None:
    type_ = op.result.type
    if isinstance(type_, ShapedType):
        writer.declare(op.result, spell(type_.element), "".join(f"[{size}]" for size in type_.shape))
    elif isinstance(type_, OpaqueType):
        writer.declare(op.result, "int32_t", f"[{type_.body}] = {{}}")
    else:
        writer.declare(op.result, _struct(type_), " = {}")


def _access(writer: FunctionWriter, op: Operation) -> None:
    holder, *rest = op.operands
    indices = rest if op.results else rest[:-1]
    place = writer.value(holder) + "".join(f"[{writer.integer(index)}]" for index in indices)
    place += "".join(f".f{step}" for step in op.attrs.get("path", ()))
    if op.results:
        writer.constant(op.result, Expr(place))
    else:
        writer.assign(place, writer.value(rest[-1]))


def _print(writer: FunctionWriter, op: Operation) -> None:
    """The format's length is made to fit the value, whatever the input says."""
    type_, arguments = op["scalar"].type, []
    assert isinstance(type_, ScalarType)
    length = "ll" if type_.is_integer and type_.bits == 64 else ""

    def fit(match: re.Match[str]) -> str:
        if match[0] == "%%":
            return match[0]
        wide = length and match["kind"] != "c"
        cast = "float" if type_.is_float else "long long" if wide else "int"
        value = widened(writer, op["scalar"]) if type_.is_float else writer.expression(op["scalar"])
        arguments.append(f"static_cast<{cast}>({value.text})")
        return match[0][: -1 - len(match["length"] or "")] + (length if wide else "") + match["kind"]

    text = CONVERSION.sub(fit, op.attrs["format"] or ("%f" if type_.is_float else "%d"))
    writer.call("cce::printf", [string_literal(text), *arguments])


def _assert(writer: FunctionWriter, op: Operation) -> None:
    fails, stop = (
        unary("!", writer.expression(op["condition"])),
        Call(writer.origin, "trap", "", comment(op.attrs["msg"])),
    )
    writer.statements.append(Branch(writer.origin, fails.text, [stop], []))


def _core_number(writer: FunctionWriter, op: Operation) -> None:
    writer.constant(op.result, Expr(f"{_CORE_NUMBERS[op.name]}()"))


HANDLERS = {
    **dict.fromkeys(["pto.declare_local_array", "pto.declare_eventid_array", "pto.declare_struct"], _declare),
    **{
        f"pto.{holder}_{verb}": _access
        for holder in ("local_array", "eventid_array", "struct")
        for verb in ("get", "set")
    },
    **dict.fromkeys(_CORE_NUMBERS, _core_number),
    "pto.print": _print,
    "pto.trap": lambda writer, op: writer.call("trap", []),
    "cf.assert": _assert,
}
