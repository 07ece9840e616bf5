"""Writes `pto.threads` as the launch of a thread function; see templates/threads.cpp.j2."""

from typing import NamedTuple

from ptogen.dialects.pto.threads import ATOMICS, WARP_LANES
from ptogen.emitter.expressions import Expr
from ptogen.emitter.names import identifier
from ptogen.emitter.spelling import spell
from ptogen.emitter.statements import Section, drop_unused
from ptogen.emitter.writer import FunctionWriter
from ptogen.ir.dataflow import reads
from ptogen.ir.nodes import Operation


class Parameter(NamedTuple):
    type: str
    name: str
    direction: str  # of a tile


class ThreadFunction(NamedTuple):
    warps: int
    parameters: list[Parameter]
    body: Section


def _launch(outer: FunctionWriter, op: Operation) -> None:
    """The scalars that the region takes from outside are passed by value."""
    writer = FunctionWriter(op, outer.shared)
    writer.names.reserve(["threadIdx", *ATOMICS.values()])
    number, *pointers = op.body.arguments
    scalars = [each for each in reads(op) if each not in op.operands and each.constant is None]
    directions = [{"ins": "in", "outs": "out"}.get(role, "") for role in op.roles] + [""] * len(scalars)
    parameters = [
        Parameter(spell(value.type), writer.name(value), direction)
        for value, direction in zip(pointers + scalars, directions, strict=True)
    ]
    with writer.section("", has_braces=False) as body:
        writer.constant(number, Expr(f"threadIdx.y * {WARP_LANES} + threadIdx.x"))
        writer.block(op.body.ops)
    drop_unused([body], set())
    hint = f"threads_{identifier(op.operands[-1].name, 'v')}" if op.operands else "threads"
    code = ThreadFunction(op.attrs["count"] // WARP_LANES, parameters, body)
    given = zip(op.operands + scalars, directions, strict=True)
    arguments = [outer.value(value) + ".data()" * bool(direction) for value, direction in given]
    outer.call(outer.helper("threads.cpp.j2", hint, op, code), arguments)


def _element(writer: FunctionWriter, op: Operation) -> str:
    return f"{writer.value(op['ptr'])}[{writer.integer(op['offset'])}]"


def _atomic(writer: FunctionWriter, op: Operation) -> None:
    function, type_text = op.attrs["function"], spell(op.result.type)
    address, held = f"&{_element(writer, op)}", type_text
    if function.endswith("ui"):
        address, held = f"(__gm__ u{type_text}*){address}", f"u{type_text}"
    values = [f"{held}({writer.value(each)})" for each in op.operands[2:]]
    if writer.is_used(op.result):
        writer.declare(op.result, f"const {type_text}", f" = {ATOMICS[function]}({', '.join([address, *values])})")
    else:
        writer.call(ATOMICS[function], [address, *values])


HANDLERS = {
    "pto.threads": _launch,
    "pto.thread_load": lambda writer, op: writer.constant(op.result, Expr(_element(writer, op))),
    "pto.thread_store": lambda writer, op: writer.assign(_element(writer, op), writer.value(op["value"])),
    "pto.thread_atomic": _atomic,
}
