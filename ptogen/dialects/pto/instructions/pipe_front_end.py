"""The pipe ops that front ends write. They name a pipe by its id, and ptogen.passes.pipes replaces them."""

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import WORD, instruction
from ptogen.dialects.pto.instructions.fixpipe import EPILOGUE, PIPE_ID
from ptogen.dialects.pto.instructions.pipes import (
    RING_ATTRIBUTES,
    RING_RULES,
    SPLIT,
    SPLIT_RULES,
    SUBBLOCK,
    TO_CUBE,
    TO_VECTOR,
    core_of,
)
from ptogen.dialects.pto.tiles import VALID_OPERANDS, layout_fault
from ptogen.ir.definition import POINTER, TILE_OR_VIEW, VIEW, Kind, Operand
from ptogen.ir.nodes import Operation
from ptogen.ir.printer import Printer
from ptogen.ir.types import TileType
from ptogen.parser.parser import Parser
from ptogen.parser.syntax import Custom, Format
from ptogen.target import Arch, Core

INITIALISERS = {"pto.aic_initialize_pipe": Core.CUBE, "pto.aiv_initialize_pipe": Core.VECTOR}
STEPS: dict[str, tuple[str, int]] = {}  # each op, with the op that replaces it and the direction that it needs
BUFFERS = {TO_VECTOR: "c2v_consumer_buf", TO_CUBE: "v2c_consumer_buf"}
_NUMBERS = " {(?id = $id, ?)split = $split }"


def _on_core(core: Core) -> Constraint:
    return must.satisfy(
        f"must be in a {core} section or a {core} function", lambda op: core_of(op) is core, values=True
    )


def _read_init(parser: Parser, op: Operation) -> None:
    def operand() -> None:
        role = parser.word()
        if role not in op.definition.operand or role in op.roles:
            raise parser.error(f"expected {must.listed(op.definition.operand, 'or')}, each at most once", back=1)
        parser.expect("=")
        op.add(role, parser.typed_value())

    op.attrs.update(parser.dictionary())
    parser.enclosed("(", operand, ")")
    op.attrs.update(parser.dictionary())


def _write_init(printer: Printer, op: Operation) -> str:
    pairs = zip(op.roles, op.operands, strict=True)
    return (
        f"{printer.attributes(op)}({', '.join(f'{role} = {printer.typed_values([value])}' for role, value in pairs)})"
    )


def _has_buffers(op: Operation) -> bool:
    return all(role in op.roles for direction, role in BUFFERS.items() if op.attr("dir_mask") & direction)


for _name, _core in INITIALISERS.items():
    instruction(
        _name.removeprefix("pto."),
        f"Opens a pipe on the {_core} side. dir_mask is 1 for cube to vector, 2 for the reverse and 3 for both.",
        [
            Operand("gm_slot_buffer", POINTER, optional=True),
            Operand("gm_slot_tensor", VIEW, optional=True),
            *(Operand(role, WORD, optional=True) for role in BUFFERS.values()),
        ],
        {},
        _on_core(_core),
        must.not_negative("id"),
        RING_RULES,
        must.on(Arch.A5, must.lacks("local_slot_num")),
        must.when(
            "without gm_slot_tensor",
            lambda op: "gm_slot_tensor" not in op.roles,
            must.satisfy("each direction needs its consumer's buffer", _has_buffers, "dir_mask"),
            must.on(Arch.A3, must.has("gm_slot_buffer")),
        ),
        must.when(
            "with gm_slot_tensor",
            "gm_slot_tensor",
            must.lacks("gm_slot_buffer v2c_consumer_buf"),
            must.when("with c2v_consumer_buf", "c2v_consumer_buf", must.among("dir_mask", TO_VECTOR)),
            must.when("with local_slot_num", "local_slot_num", must.has("c2v_consumer_buf")),
        ),
        must.when(
            f"with {EPILOGUE.name}", EPILOGUE.name, must.satisfy("nosplit must be true", lambda op: op.attr("nosplit"))
        ),
        attributes=[PIPE_ID, *RING_ATTRIBUTES],
        syntax=Custom(_read_init, _write_init),
        pipe=None,
        emit=None,
    )


def _step(
    name: str,
    core: Core,
    summary: str,
    operands: list[Operand],
    text: str,
    *rules: Constraint,
    gives: Kind | None = None,
) -> None:
    verb, way, _ = name.split("_")
    STEPS[f"pto.{name}"] = f"pto.{verb}", TO_VECTOR if (core is Core.CUBE) == (way == "to") else TO_CUBE
    subblock = "(? aiv_subblockid(%aiv_subblockid)?)" if SUBBLOCK in operands else ""
    instruction(
        name,
        summary,
        operands,
        {},
        _on_core(core),
        SPLIT_RULES,
        *rules,
        results=[gives] if gives else [],
        attributes=[PIPE_ID, SPLIT],
        syntax=Format(text + _NUMBERS + subblock + "{}" + " -> &result" * bool(gives)),
        pipe=None,
        emit=None,
    )


def _takes_valid_shape(op: Operation) -> bool:
    tile = op.result.type
    return (
        isinstance(tile, TileType)
        and tile.valid == (None, None)
        and "valid_row" in op.roles
        and "valid_col" in op.roles
    )


_POP_RULES = (
    must.advised(
        Constraint("a tile must have a layout that can be allocated", lambda op, arch: layout_fault(op.result))
    ),
    must.when(
        "with a valid shape",
        "valid_row|valid_col",
        must.satisfy("both sizes must be given, and the result must be a tile with valid=?x?", _takes_valid_shape),
    ),
    must.when(
        "for an odd split of a tile",
        lambda op: op.attr("split") > 2 and isinstance(op.result.type, TileType),
        must.has("valid_row valid_col"),
    ),
)
for _core, _other, _peer in (Core.CUBE, "aiv", "the vector cores"), (Core.VECTOR, "aic", "the cube core"):
    _extra = [SUBBLOCK] if _core is Core.VECTOR else []
    _step(f"talloc_to_{_other}", _core, f"A view of the next free slot for {_peer}.", [], "", gives=VIEW)
    _step(
        f"tpush_to_{_other}",
        _core,
        f"Hands a tile or a slot to {_peer}. split is 0, 1 or 3 by rows, and 2 or 4 by columns; 3 and 4 for odd sizes.",
        [Operand("tile", TILE_OR_VIEW), *_extra],
        "(%tile : &tile)",
    )
    _step(
        f"tpop_from_{_other}",
        _core,
        f"The next tile or slot from {_peer}.",
        [*VALID_OPERANDS, *_extra],
        "(?(%valid_row, %valid_col)?)",
        *_POP_RULES,
        gives=TILE_OR_VIEW,
    )
    _step(
        f"tfree_from_{_other}",
        _core,
        f"Gives the oldest popped slot back to {_peer}.",
        [Operand("entry", TILE_OR_VIEW, optional=True)],
        "(?(%entry : &entry)?)",
    )
