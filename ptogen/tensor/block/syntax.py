"""The text of the block dialect.

    %x = block.load %a[%start; 64 by %stride live 0 to %rows; 32 by 1], %zero : tensor<64x32xf16>
    %top = block.reduce %x {axis = 1} : tensor<64xf16> with (%a: f16, %b: f16) { ... }

An op has its operands, attributes, result types and regions, in that order.
"""

from dataclasses import replace
from typing import Any

from ptogen.dialects.func import FUNCTION_SYNTAX
from ptogen.ir.attributes import spell_float
from ptogen.ir.definition import OpDef
from ptogen.ir.nodes import Value
from ptogen.ir.printer import Printer
from ptogen.ir.types import PointerType
from ptogen.parser.parser import Parser
from ptogen.tensor.block import kernel, machine_ops, ops
from ptogen.tensor.block.access import Access, Axis, Buffer
from ptogen.tensor.block.declaration import BLOCK_OPS
from ptogen.tensor.block.types import Index

__all__ = ["lookup", "machine_ops"]  # importing declares its ops


def lookup(name: str) -> OpDef | None:
    return BLOCK_OPS.get(name)


class _Syntax:
    def parse(self, parser: Parser, op: Any) -> None:
        access = _read_access(parser) if isinstance(op, ops.MemoryOp) else None
        if isinstance(op, ops.Constant):
            op.number = _read_number(parser)
        op.connected(parser.values() if parser.at_value() else [], [])
        if access:
            op.access = access
        op.attrs.update(parser.dictionary())
        for type_ in parser.types() if parser.accept(":") else ():
            op.add_result(type_)
        for word in op.region_words:
            parser.expect(word)
            arguments = parser.enclosed("(", parser.argument, ")") if parser.peek() == "(" else ()
            last = parser.region(op, arguments)[-1]
            if not (last.ops and isinstance(last.ops[-1], ops.Yield)):
                last.append(ops.Yield(ops.Yield.declaration, op.location))

    def print(self, printer: Printer, op: Any) -> str:
        parts = [_spell_access(printer, op.access)] if isinstance(op, ops.MemoryOp) else []
        if isinstance(op, ops.Constant):
            parts.append(spell_float(op.number, None) if isinstance(op.number, float) else str(op.number))
        parts += map(printer.value, op.data)
        text = f" {', '.join(parts)}".rstrip() + printer.attributes(
            op, ["number" if isinstance(op, ops.Constant) else "address"]
        )
        text += f" : {printer.types(op.results)}" if op.results else ""
        for word, region in zip(op.region_words, op.regions, strict=True):
            arguments = f" ({printer.arguments(region[0].arguments)})" if region[0].arguments else ""
            text += f" {word}{arguments} {printer.region(region, implicit_end='block.yield')}"
        return text


def _read_number(parser: Parser) -> int | float:
    sign = -1 if parser.accept("-") else 1
    return sign * (float(parser.take()) if parser.peek() in ("inf", "nan") else parser.number())


def _read_access(parser: Parser) -> Access:
    def index() -> Index:
        return parser.value() if parser.peek()[0] == "%" else parser.integer()

    def after(word: str) -> Index:
        parser.expect(word)
        return index()

    pointer = parser.value()
    if not isinstance(pointer.type, PointerType):
        raise parser.error(f"{pointer} is no array", back=1)
    access = Access(Buffer(pointer, pointer.dtype), after("["))
    while parser.accept(";"):
        if parser.accept("plus"):
            access = replace(access, offsets=parser.value())
        elif parser.accept("where"):
            access = replace(access, mask=parser.value())
        else:
            axis = Axis(parser.integer(), after("by"))
            if parser.accept("from"):
                axis = replace(axis, first=index(), modulus=after("mod"))
            if parser.accept("at"):
                axis = replace(axis, indices=parser.value())
            if parser.accept("live"):
                axis = replace(axis, low=index(), high=index() if parser.accept("to") else None)
            access = replace(access, axes=(*access.axes, axis))
    parser.expect("]")
    parser.accept(",")
    return access


def _spell_access(printer: Printer, access: Access) -> str:
    def spelled(**parts: Index | None) -> str:
        words = ((word.strip("_"), part) for word, part in parts.items() if part is not None)
        return "".join(f" {word} {printer.value(part) if isinstance(part, Value) else part}" for word, part in words)

    parts = [spelled(_=access.offset).strip()]
    for axis in access.axes:
        wrap = "" if axis.modulus is None else spelled(from_=axis.first, mod=axis.modulus)
        bounds = "" if axis.is_whole else spelled(live=axis.low, to=axis.high)
        parts.append(f" {axis.size}{spelled(by=axis.stride)}{wrap}{spelled(at=axis.indices)}{bounds}")
    parts += filter(None, [spelled(plus=access.offsets), spelled(where=access.mask)])
    return f"{printer.value(access.buffer.parameter)}[{';'.join(parts)}]"


for _definition in BLOCK_OPS.values():
    _definition.syntax = FUNCTION_SYNTAX if _definition.node is kernel.Kernel else _Syntax()
