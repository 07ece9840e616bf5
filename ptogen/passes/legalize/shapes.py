"""Cuts an instruction into bands, or respells its tiles, where the library's counts and strides would not hold."""

from collections.abc import Sequence
from functools import partial

from ptogen.dialects.pto import op_table
from ptogen.dialects.pto.instructions.broadcast import per_row_role
from ptogen.dialects.pto.instructions.declaration import Instruction, extent
from ptogen.dialects.pto.op_table import MAX_PITCH, MAX_REPEATS, SPREAD_ROWS
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import TileType
from ptogen.passes.legalize import moves, transfers
from ptogen.passes.legalize.rewriter import Rewrite, Rewriter, Steps
from ptogen.target import BLOCK_BYTES, REPEAT_BYTES, Arch, Pipe, Space


def _tiles(op: Operation) -> dict[str, TileType]:
    """The C++ types of the operands that hold data."""
    pairs = zip(op.roles, op.operands, strict=True)
    return {role: storage_type(value) for role, value in pairs if isinstance(value.type, TileType) and role != "tmp"}


def _pitch(tile: TileType) -> int:
    return tile.cols * tile.element.bytes // BLOCK_BYTES


def _in_bands(roles: Sequence[str], height: int, rewriter: Rewriter, *, share_scratch: bool = False) -> None:
    op = rewriter.subject
    with rewriter.bands(rewriter.valid_shape(op["dst"])[0], height) as start:
        rewriter.keep(**{role: rewriter.band_of(op[role], 0, start, height)[0] for role in roles})
        if share_scratch:
            rewriter.barrier(Pipe.V)


def _with_dynamic_dst(rewriter: Rewriter) -> None:
    rewriter.keep(dst=rewriter.dynamic(rewriter.subject["dst"]))


def _elementwise(op: Operation) -> Steps | None:
    """On padded rows, A2/A3 loses whole repeats of a very long row, and of a small dst with a very large source."""
    tiles = _tiles(op)
    dst = tiles["dst"]
    if dst.layout == "DN":
        return moves.columns(op) if "src" in tiles else None
    row_bytes = extent(dst)[1] * dst.element.bytes
    if row_bytes < REPEAT_BYTES or all(tile.valid_cols == tile.cols for tile in tiles.values()):
        return None
    if row_bytes >= (MAX_REPEATS + 1) * REPEAT_BYTES and any(tile.rows > 1 for tile in tiles.values()):
        return partial(_in_bands, list(tiles), 1)
    src = tiles.get("src")
    if src is None or dst.rows > REPEAT_BYTES // min(dst.element.bytes, 2):
        return None
    if _pitch(src) > MAX_PITCH and src.rows > 1 and max(src.rows, dst.rows) > _pitch(dst) * BLOCK_BYTES // REPEAT_BYTES:
        return partial(_in_bands, list(tiles), 1)
    is_unary = op.name[4:] in op_table.UNARY_LOOPS
    return partial(_in_bands, list(tiles), dst.rows) if is_unary and src.rows > MAX_REPEATS else None


def _has_constant_padding(tile: TileType) -> bool:
    lines, length = extent(tile) if tile.blayout == "row_major" else extent(tile)[::-1]
    constant, pitch = (tile.valid_cols, tile.cols) if tile.blayout == "row_major" else (tile.valid_rows, tile.rows)
    return tile.space is Space.VEC and constant is not None and length < pitch and lines > 1


def _fill(op: Operation) -> Steps | None:
    """A2/A3 fills one unbroken run when the valid width is a constant. The bitwise scalar forms start with a fill."""
    roles = [role for role in ("dst", "tmp") if role in op.roles and _has_constant_padding(storage_type(op[role]))]
    return (lambda rewriter: rewriter.keep(**{role: rewriter.dynamic(op[role]) for role in roles})) if roles else None


def _column_broadcast(op: Operation) -> Steps | None:
    """A2/A3 takes a repeat for each row where the rows of dst have no padding in its type, and else loops over them."""
    tiles = _tiles(op)
    dst = tiles["dst"]
    if dst.valid_cols != dst.cols or extent(dst)[0] == 1:
        return None
    if max(_pitch(dst), _pitch(tiles["src0"])) > MAX_PITCH:
        return _with_dynamic_dst
    return partial(_in_bands, ["dst", "src0"], MAX_REPEATS) if extent(dst)[0] > MAX_REPEATS else None


def _row_broadcast(op: Operation) -> Steps | None:
    """A2/A3 rounds the last of several batches up to a whole one, if it lacks fewer than eight rows."""
    dst = op["dst"].tile
    if dst.rows <= MAX_REPEATS or op[per_row_role(op)].tile.layout != "DN":
        return None
    if dst.valid_rows is not None and (
        dst.valid_rows <= MAX_REPEATS or dst.valid_rows % SPREAD_ROWS <= SPREAD_ROWS - 8
    ):
        return None
    return partial(_in_bands, ["dst", "src0", "src1"], SPREAD_ROWS, share_scratch=True)


def _padding(op: Operation) -> Steps | None:
    """A2/A3 finishes the last block of at most two batches of rows."""
    src = op["src"].tile
    is_ragged = src.valid_cols is None or src.valid_cols * src.element.bytes % BLOCK_BYTES
    if src.space is Space.VEC and is_ragged and extent(src)[0] > 2 * MAX_REPEATS:
        return partial(_in_bands, ["dst", "src"], MAX_REPEATS)
    return None


def _row_gather(op: Operation) -> Steps | None:
    """The library picks as many rows as src has valid."""
    if op.attr("axis") != "col" or op.attr("maskPattern") == "P1111":
        return None
    return lambda rewriter: rewriter.keep(src=rewriter.window(op["src"], rewriter.valid_shape(op["dst"])))


def _transpose(op: Operation) -> Steps | None:
    """A2/A3 hangs on an empty one."""

    def steps(rewriter: Rewriter) -> None:
        with rewriter.unless_empty(op["src"]):
            rewriter.keep()

    return steps if None in op["src"].tile.valid else None


def _named(names: Sequence[str], rewrite: Rewrite) -> dict[str, Rewrite]:
    return {f"pto.{name}": rewrite for name in names}


_COMBINING = "add", "sub", "mul", "div", "max", "min", "expdif"
REWRITES: dict[Arch, dict[str, Rewrite]] = {
    Arch.A3: {
        **_named([*op_table.UNARY_LOOPS, *op_table.SCALAR_LOOPS, *op_table.BINARY_LOOPS], _elementwise),
        **_named(["texpands", "tands", "tors", "txors"], _fill),
        **_named([f"tcolexpand{name}" for name in _COMBINING], _column_broadcast),
        **_named([f"trowexpand{name}" for name in _COMBINING], _row_broadcast),
        **_named(["tload", "tstore"], transfers.split),
        "pto.tmov": moves.a3_move,
        "pto.tfillpad": _padding,
        "pto.ttrans": _transpose,
        "pto.tgather": _row_gather,
    },
    Arch.A5: {**_named(op_table.SCALAR_LOOPS, moves.columns), "pto.tmov": moves.a5_move, "pto.tgather": _row_gather},
}


def _is_empty(value: Value) -> bool:
    return isinstance(value.type, TileType) and 0 in value.type.valid


def _without_constant_zeros(rewriter: Rewriter) -> None:
    op = rewriter.subject
    data = op.optional("src" if op.name in ("pto.tstore", "pto.tinsert") else "dst")
    aliases = {value: rewriter.dynamic(value) for value in op.operands if _is_empty(value)}
    op.operands = [aliases.get(value, value) for value in op.operands]
    if data in aliases:
        with rewriter.unless_empty(aliases[data]):
            rewriter.keep()
    else:
        rewriter.keep()


def for_empty_tiles(module: Module) -> dict[str, Rewrite]:
    """A tile whose type has a valid size of 0 cannot be asked for it, so no instruction on one builds."""
    makers = module.find({"pto.alloc_tile", "pto.multi_tile_get", "pto.subview", "pto.treshape"})
    if not any(0 in op.result.tile.valid for op in makers):
        return {}
    names = {op.name for op in module.walk() if isinstance(op.definition, Instruction)} - {"pto.tpop", "pto.tfree"}
    return dict.fromkeys(names, lambda op: _without_constant_zeros if any(map(_is_empty, op.operands)) else None)
