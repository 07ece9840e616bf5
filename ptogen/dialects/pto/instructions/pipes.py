"""Rings of slots through which the cube core and the vector cores hand each other tiles."""

from typing import NamedTuple, Unpack

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import LONG_WORD, Details, handle, instruction
from ptogen.dialects.pto.instructions.fixpipe import EPILOGUE, epilogue_of, valid_epilogue
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.ir.definition import INTEGER, TILE, TILE_OR_VIEW, VIEW, Attribute, Kind, Operand, Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import PointerType, ShapedType, ViewType
from ptogen.ir.writer import Writer
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom, Format
from ptogen.target import CROSS_CORE_IDS, Arch, Core, Pipe

TO_VECTOR, TO_CUBE, BOTH_WAYS = 1, 2, 3
ON_CHIP, THROUGH_MEMORY = "pto.initialize_l2l_pipe", "pto.initialize_l2g2l_pipe"
PIPE = handle("pipe")
_MEMORY = Kind("a pointer, memref or tensor view", lambda type_: isinstance(type_, PointerType | ShapedType | ViewType))
SPLIT = Attribute("split", int, required=True)
SUBBLOCK = Operand("aiv_subblockid", LONG_WORD, optional=True)
_SPLITS = "NO_SPLIT", "UP_DOWN", "LEFT_RIGHT", "UP_DOWN_ODD", "LEFT_RIGHT_ODD"
_DIRECTIONS = {TO_VECTOR: "C2V", TO_CUBE: "V2C", BOTH_WAYS: "BOTH"}
_HANDLE = Operand("pipe_handle", PIPE)


class Ring(NamedTuple):
    """Where a consumer finds its tiles: pop number i lands at `base + i % local_slots * slot_bytes`."""

    init: Operation
    base: Value | None  # None where the entries are views
    slot_bytes: int
    local_slots: int
    on_chip: bool  # the producer writes the consumer's slots itself, and `pto.tfree` gives them back


def core_of(op: Operation) -> Core | None:
    """The core that a section or the function's kind gives the op to."""
    for outer in op.ancestors():
        if outer.name in SECTIONS:
            return SECTIONS[outer.name]
        if outer.attrs.get("pto.kernel_kind") in ("cube", "vector"):
            return Core(outer.attrs["pto.kernel_kind"])
    return None


def init_of(op: Operation) -> Operation:
    init = op["pipe_handle"].op
    assert init
    return init


def flags_taken(init: Operation) -> int:
    return 4 if init.attr("dir_mask") == BOTH_WAYS else 2


def ring_of(op: Operation) -> Ring:
    """The ring that a pop or a free on this core works on."""
    init = init_of(op)
    second_ring = init.attr("dir_mask") == BOTH_WAYS and core_of(op) is Core.CUBE
    base = init.optional("peer_local_addr" if second_ring else "local_addr")
    slots = init.attr("local_slot_num") or init.attr("slot_num")
    return Ring(init, base, init.attr("slot_size"), slots, init.name == ON_CHIP)


def _pipe_type(writer: Writer, init: Operation) -> str:
    direction = _DIRECTIONS[init.attr("dir_mask")]
    if writer.arch is Arch.A5 and init.name == THROUGH_MEMORY:
        direction += "_GM"
    # The library reads the number of local slots only where it copies from global memory.
    local_slots = 2 if init.name == ON_CHIP else init.attr("local_slot_num") or init.attr("slot_num")
    sizes = ", ".join(str(int(size)) for size in (init.attr("slot_size"), init.attr("slot_num"), local_slots))
    unsplit = str(bool(init.attr("nosplit"))).lower()
    template = "TPipe"
    if writer.arch is Arch.A5:
        writer.require("pipe")
        template = "PTOGEN_PIPE"
    flag = int(init.attr("flag_base"))
    return writer.alias("Ring", f"{template}<{flag}, Direction::DIR_{direction}, {sizes}, {unsplit}>")


def _emit_init(writer: Writer, op: Operation) -> None:
    memory = op.optional("gm_addr")
    pointer = "nullptr" if memory is None else writer.value(memory) + ".data()" * VIEW.accepts(memory.type)
    local, peer = (writer.integer(op[role]) if role in op.roles else "0" for role in ("local_addr", "peer_local_addr"))
    to_vector, to_cube = ("0", local) if op.attr("dir_mask") == TO_CUBE else (local, peer)
    writer.declare(op.result, _pipe_type(writer, op), f"({pointer}, {to_vector}, {to_cube})")


def slot_counts_fit(op: Operation) -> bool:
    slots = op.attr("slot_num") or (4 if op.attr("dir_mask") == BOTH_WAYS else 8)
    return "local_slot_num" not in op.attrs or 0 < op.attr("local_slot_num") <= slots


RING_ATTRIBUTES = [
    Attribute("dir_mask", int, required=True),
    Attribute("slot_size", int, required=True),
    Attribute("slot_num", int),
    Attribute("local_slot_num", int),
    Attribute("nosplit", bool),
    EPILOGUE,
]
RING_RULES = must.all_of(
    must.among("dir_mask", *_DIRECTIONS),
    must.positive("slot_size"),
    must.positive("slot_num"),
    must.satisfy("local_slot_num must be from 1 to slot_num", slot_counts_fit, "local_slot_num"),
    valid_epilogue,
)


def _read_init(parser: Parser, op: Operation) -> None:
    op.attrs.update(parser.dictionary())
    parser.bind(op, parser.enclosed("(", parser.typed_value, ")"))
    op.attrs.update(parser.dictionary())
    parser.expect("->")
    op.add_result(parser.type())


def _initialiser(name: str, summary: str, operands: list[Operand], *rules: Constraint) -> None:
    instruction(
        name.removeprefix("pto."),
        summary,
        [*operands, Operand("peer_local_addr", INTEGER, optional=True)],
        "TPipe<flag_base, dir_mask, slot_size, slot_num, local_slot_num, nosplit>(memory, to_vector, to_cube)",
        must.has("slot_num"),
        RING_RULES,
        must.satisfy(
            f"from flag_base it takes two of the {CROSS_CORE_IDS} cross-core ids for each direction",
            lambda op: 0 <= (op.attr("flag_base") or 0) <= CROSS_CORE_IDS - flags_taken(op),
            "flag_base",
        ),
        must.satisfy(
            "peer_local_addr goes with local_addr exactly when dir_mask = 3",
            lambda op: (
                ("peer_local_addr" in op.roles) == (op.attr("dir_mask") == BOTH_WAYS and "local_addr" in op.roles)
            ),
        ),
        *rules,
        results=[PIPE],
        attributes=[*RING_ATTRIBUTES, Attribute("flag_base", int), Attribute("id", int)],
        syntax=Custom(_read_init),
        pipe=None,
        emit=_emit_init,
    )


_initialiser(
    ON_CHIP,
    "A pipe whose producer writes straight into the consumer's slots.",
    [Operand("local_addr", INTEGER)],
    must.lacks("local_slot_num"),
)
_initialiser(
    THROUGH_MEMORY,
    "A pipe whose slots are in global memory.",
    [Operand("gm_addr", _MEMORY), Operand("local_addr", INTEGER, optional=True)],
    must.when("with local_slot_num", "local_slot_num", must.has("local_addr")),
)


def entry_of(op: Operation) -> Value | None:
    return op.optional("tile") or op.optional("entry")


def _emit_step(writer: Writer, op: Operation) -> None:
    init, entry = init_of(op), entry_of(op)
    if op.name == "pto.tfree" and entry is not None and TILE.accepts(entry.type):
        entry = None
    entries = [entry] if entry else []
    epilogue = epilogue_of(init) if op.name == "pto.tpush" else None
    last = writer.alias("Epilogue", epilogue.cpp) if epilogue else f"TileSplitAxis::TILE_{_SPLITS[op.attr('split')]}"
    arguments = [writer.value(value) for value in (op["pipe_handle"], *entries)]
    arguments += [f"static_cast<int32_t>({writer.value(value)})" for value in op.many(SUBBLOCK.name)]
    function = op.name.removeprefix("pto.").upper()
    writer.call(function, arguments, [_pipe_type(writer, init), *map(writer.type_of, entries), last])


def _producer_pipe(op: Operation, arch: Arch) -> Pipe:
    """FIX on the cube core, MTE3 on a vector core"""
    return Pipe.FIX if core_of(op) is Core.CUBE else Pipe.MTE3


def _allocating_pipe(op: Operation, arch: Arch) -> Pipe:
    """S; on A5 that of the push"""
    return Pipe.S if arch is Arch.A3 else _producer_pipe(op, arch)


def _reader_pipe(op: Operation) -> Pipe:
    return Pipe.MTE1 if core_of(op) is Core.CUBE else Pipe.V


def _popping_pipe(op: Operation, arch: Arch) -> Pipe:
    """MTE2; V or MTE1 for a ring on chip"""
    return _reader_pipe(op) if init_of(op).name == ON_CHIP else Pipe.MTE2


def _freeing_pipe(op: Operation, arch: Arch) -> Pipe | None:
    """That of the pop, but none for a tile that was copied out of global memory"""
    entry = entry_of(op)
    if init_of(op).name == ON_CHIP:
        return _reader_pipe(op)
    if entry is None or TILE.accepts(entry.type):
        return None
    return Pipe.MTE1 if arch is Arch.A5 and core_of(op) is Core.CUBE else Pipe.MTE2


def _freeing_uses(op: Operation) -> dict[str, Use]:
    """Giving a slot back lets the producer overwrite it."""
    entry = entry_of(op)
    copied = entry is not None and TILE.accepts(entry.type) and init_of(op).name != ON_CHIP
    return {"entry": Use.NONE} if copied else {}


def _read_free(parser: Parser, op: Operation) -> None:
    parser.expect("(")
    parser.bind(op, parser.typed_values())
    parser.expect(")")
    op.attrs.update(parser.dictionary())
    op.attrs.update(parser.dictionary())


SPLIT_RULES = must.all_of(
    must.among("split", *range(len(_SPLITS))),
    must.when("with aiv_subblockid", SUBBLOCK.name, must.among("split", 1, 2, 3, 4), must.in_vec("tile")),
)


def _step(
    name: str,
    summary: str,
    operands: list[Operand],
    **details: Unpack[Details],
) -> None:
    entry = operands[0].name
    subblock = "(? aiv_subblockid(%aiv_subblockid)?)" if SUBBLOCK in operands else ""
    syntax = Format(f"(%{entry}, %pipe_handle : &{entry}, &pipe_handle) {{split = $split }}{subblock}")
    details = {"attributes": [SPLIT], "syntax": syntax, "emit": _emit_step, **details}
    instruction(
        name,
        summary,
        operands,
        f"{name.upper()}<pipe_handle, {entry}, split>(pipe_handle, {entry}{', aiv_subblockid' * bool(subblock)})",
        must.satisfy(
            "must be in a cube or vector section, or in a function with pto.kernel_kind", core_of, values=True
        ),
        must.satisfy(
            "pipe_handle must come straight from the op that initialises the pipe",
            lambda op: (maker := op["pipe_handle"].op) and maker.name in (ON_CHIP, THROUGH_MEMORY),
            values=True,
        ),
        SPLIT_RULES,
        **details,
    )


_step(
    "talloc",
    "Waits for a free slot, and points a view at it.",
    [Operand("entry", VIEW, Use.WRITE), _HANDLE],
    pipe=_allocating_pipe,
)
_step(
    "tpush",
    "Writes a tile into the next slot, or hands over a slot that was written through its view.",
    [Operand("tile", TILE_OR_VIEW, Use.READ), _HANDLE, SUBBLOCK],
    pipe=_producer_pipe,
)
_step(
    "tpop",
    "Waits for the next entry, and points a tile or view at it.",
    [Operand("tile", TILE_OR_VIEW, Use.WRITE), _HANDLE, SUBBLOCK],
    pipe=_popping_pipe,
)
_step(
    "tfree",
    "Gives the oldest popped slot back to the producer.",
    [Operand("entry", TILE_OR_VIEW, Use.WRITE, optional=True), _HANDLE],
    pipe=_freeing_pipe,
    syntax=Custom(_read_free),
    uses=_freeing_uses,
)
instruction(
    "declare_global",
    "A view that a pipe op will point at a slot. It has the strides of `like`, the ring's first slot.",
    [Operand("like", VIEW, optional=True)],
    {},
    results=[VIEW],
    syntax=Format("(? like %like : &like?){} -> &result"),
    pure=True,
    pipe=None,
    emit=lambda writer, op: writer.declare_view(op.result, op.optional("like")),
)
