"""Transposing, joining and padding tiles."""

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    SCALAR_DETOUR,
    SRC,
    SRC0,
    SRC1,
    TMP,
    clear_of,
    flags,
    instruction,
    into_mat,
    keyword,
    on_a3,
    reads,
    round_up,
    scratch_tile,
)
from ptogen.dialects.pto.instructions.generation import filling_pipe
from ptogen.dialects.pto.instructions.placement import same_start
from ptogen.dialects.pto.instructions.rules import ROWS
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.definition import PLAIN, Inner
from ptogen.ir.nodes import Operation
from ptogen.ir.types import TileType
from ptogen.target import BLOCK_BYTES, Arch, Pipe, Space

_PAD_WORDS = "null zero max min"
_V_THEN_S = (Pipe.V, Pipe.S)


def _transposed_rows(src: TileType) -> int:
    """How many rows A2/A3 transposes at a time."""
    return 32 if src.element.bytes == 1 else 16


def _transposes_through_tmp(op: Operation) -> bool:
    return storage_type(op["dst"]).cols % _transposed_rows(op["src"].tile) == 0


def _transpose_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    src = op["src"].tile
    if arch is Arch.A5 or not _transposes_through_tmp(op):
        return scratch_tile(src.element)
    return scratch_tile(src.element, round_up(src.rows, _transposed_rows(src)), src.cols)


instruction(
    "ttrans",
    "The transpose.",
    [SRC, TMP, DST],
    "TTRANS(dst, src, tmp)",
    must.same_element("src dst tmp"),
    must.on(
        Arch.A3,
        must.row_major("src"),
        must.tmp_holds(
            "as much as src", lambda op: op["src"].tile.bytes if _transposes_through_tmp(op) else 0, values=True
        ),
    ),
    must.TMP_BLOCK,
    must.advised(must.in_vec("src tmp dst")),
    scratch=_transpose_scratch,
    apart=clear_of("src"),
    inner=on_a3(SCALAR_DETOUR),
)


def _side_by_side(first: TileType, second: TileType, dst: TileType) -> bool:
    return (first.valid_cols or 0) + (second.valid_cols or 0) <= dst.cols


def _join_inner(op: Operation, arch: Arch) -> Inner:
    first = op["src0"].tile
    if arch is Arch.A5 or (first.valid_cols is not None and first.valid_cols * first.element.bytes % BLOCK_BYTES == 0):
        return PLAIN
    return Inner({"src1": _V_THEN_S, "dst": _V_THEN_S}, flags("V>S MTE2>S"))


_JOIN = must.same_element("src0 src1 dst")
_INDEXED = "src0 src1 src0Idx src1Idx dst"
instruction(
    "tconcat",
    "The valid columns of src0, then those of src1.",
    [SRC0, SRC1, DST],
    "TCONCAT(dst, src0, src1)",
    must.in_vec("src0 src1 dst"),
    _JOIN,
    must.same_valid("src0 src1 dst", ROWS),
    must.relate("dst must be as wide as the valid columns of both sources", _side_by_side, "src0 src1 dst"),
    must.on(Arch.A5, must.row_major("src0 src1 dst")),
    apart=clear_of("src0 src1"),
    inner=_join_inner,
)
instruction(
    "tconcatidx",
    "Joins the start of each row of src0 and src1, with lengths from the index tiles.",
    [SRC0, SRC1, reads("src0Idx"), reads("src1Idx"), DST],
    "TCONCAT(dst, src0, src1, src0Idx, src1Idx)",
    must.in_vec(_INDEXED),
    _JOIN,
    must.same_element("src0Idx src1Idx"),
    must.same_valid(_INDEXED, ROWS),
    must.each("src0Idx src1Idx", "must have a valid column", lambda tile: tile.valid_cols != 0),
    must.on(Arch.A5, must.row_major(_INDEXED)),
    apart=clear_of("src0 src1 src0Idx src1Idx"),
    inner=on_a3(Inner({"src0Idx": (Pipe.S,), "src1Idx": (Pipe.S,)}, flags("MTE2>S S>V V>S S>MTE3"))),
)


def _expands(op: Operation) -> bool:
    return storage_type(op["src"]).shape != storage_type(op["dst"]).shape


def _pad_inner(op: Operation, arch: Arch) -> Inner:
    by_scalar_unit = arch is Arch.A3 and not into_mat(op) and op["dst"].tile.element.bytes == 1
    return Inner({"dst": _V_THEN_S}, flags("V>S")) if by_scalar_unit else PLAIN


instruction(
    "tfillpad",
    "Copies the valid region of src, and fills the rest of dst with its pad value.",
    [SRC, DST],
    {
        "padValue": "TFILLPAD<dst, padValue>(dst, src)",
        _expands: "TFILLPAD<TFillPadMode::Expand>(dst, src)",
        lambda op: not into_mat(op) and same_start(op["src"], op["dst"]): "TFILLPAD<TFillPadMode::InPlace>(dst, src)",
        "": "TFILLPAD(dst, src)",
    },
    must.lives("src dst", Space.VEC, Space.MAT),
    must.relate("src and dst must be in one memory", lambda src, dst: src.space is dst.space, "src dst"),
    must.same_element_size("src dst"),
    must.each("dst", "must have elements of at most 4 bytes", lambda dst: dst.element.bytes <= 4),
    must.each("dst", "must have a pad value", lambda dst: dst.pad),
    must.relate("dst must be at least as large as src", lambda s, d: d.rows >= s.rows and d.cols >= s.cols, "src dst"),
    must.when("where dst is larger", _expands, must.in_vec("src dst"), values=True),
    must.when("in mat", into_mat, must.same_type("src dst")),
    must.when(
        "with padValue",
        "padValue",
        must.lives("dst", Space.MAT),
        must.relate("it must be the pad of dst", lambda dst, word: _PAD_WORDS.split()[dst.pad] == word, "dst padValue"),
    ),
    attributes=[keyword("padValue", ".pad_value", "PadValue", _PAD_WORDS)],
    older_names=["tfillpad_inplace", "tfillpad_expand"],
    pipe=filling_pipe,
    apart=lambda op, arch: [("dst", "src")] if _expands(op) else [],
    inner=_pad_inner,
)
