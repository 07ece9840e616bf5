"""The buffers that a pipe's consumer sets aside, and by which its producer finds it."""

from ptogen.dialects.constraints import type_rule, value_rule
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import WORD, instruction
from ptogen.ir.definition import Attribute
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.writer import Writer
from ptogen.parser.syntax import Format
from ptogen.target import MEMORY_BYTES, Arch, Space

_NAME = Attribute("name", required=True)


def function_of(op: Operation) -> Operation:
    return next(outer for outer in op.ancestors() if outer.name == "func.func")


def _reservations(function: Operation, name: str) -> list[Operation]:
    return [op for op in function.find({"pto.reserve_buffer"}) if op.attrs.get("name") == name]


def _peers(op: Operation) -> list[Operation]:
    """The functions that an import may mean: by their symbol, or else by the name that their front end gave."""
    module = function_of(op).parent
    assert module
    for attribute in "sym_name", "pto.ptodsl.logical_name":
        if found := [each for each in module.ops if each.blocks and each.attrs.get(attribute) == op.attr("peer_func")]:
            return found
    return []


def reservation(address: Value | None) -> Operation | None:
    """The `pto.reserve_buffer` behind an address, in this function or in the one that it is imported from."""
    op = address.op if address else None
    if op is not None and op.name == "pto.import_reserved_buffer":
        return next((found for peer in _peers(op) for found in _reservations(peer, op.attr("name"))), None)
    return op if op is not None and op.name == "pto.reserve_buffer" else None


@value_rule
def _import_resolves(op: Operation, arch: Arch) -> str | None:
    """peer_func must reserve a buffer of this name"""
    if len(_peers(op)) != 1:
        return f"peer_func must name one function with a body, which @{op.attr('peer_func')} does not"
    return None if reservation(op.result) else f"@{op.attr('peer_func')} reserves no buffer '{op.attr('name')}'"


@type_rule
def _fits_memory(op: Operation, arch: Arch) -> str | None:
    """the bytes must lie inside their memory"""
    space = Space(op.attr("location"))
    end, size = (op.attr("base") or 0) + op.attr("size"), MEMORY_BYTES[arch][space]
    return None if end <= size else f"the buffer ends at byte {end}, but {space.memory} has {size} on {arch.title}"


def _emit_base(writer: Writer, op: Operation) -> None:
    reserved = reservation(op.result)
    assert reserved
    writer.declare(op.result, "const int32_t", f" = {int(reserved.attr('base'))}")


instruction(
    "reserve_buffer",
    "Sets bytes aside for the slots of a pipe, and gives their address.",
    [],
    {},
    must.positive("size"),
    must.not_negative("base"),
    must.relate("base must be a multiple of 32", lambda base: base % 32 == 0, "base"),
    _fits_memory,
    must.satisfy("needs either auto = true or a base", lambda op: op.attr("autoAlloc") != ("base" in op.attrs)),
    must.satisfy(
        "the name must be used once in its function",
        lambda op: len(_reservations(function_of(op), op.attr("name"))) == 1,
        "name",
        values=True,
    ),
    results=[WORD],
    attributes=[
        _NAME,
        Attribute("size", int, required=True),
        Attribute("location", required=True, choices={"vec": "", "mat": ""}, spelling="#pto.address_space<{}>"),
        Attribute("autoAlloc", bool, required=True),
        Attribute("base", int),
    ],
    syntax=Format(
        " {name = $name, size = $size, location = $location, auto = $autoAlloc(?, base = $base?) }{} -> &result"
    ),
    pipe=None,
    emit=_emit_base,
)
instruction(
    "import_reserved_buffer",
    "The address of a buffer that another function reserves.",
    [],
    {},
    _import_resolves,
    results=[WORD],
    attributes=[_NAME, Attribute("peer_func", required=True)],
    syntax=Format(" {name = $name, peer_func = $peer_func }{} -> &result"),
    pipe=None,
    emit=_emit_base,
)
