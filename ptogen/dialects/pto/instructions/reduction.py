"""Reductions along rows and columns, and the element-wise instructions whose sources may be only partly valid."""

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.broadcast import has_work
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    SCALAR_DETOUR,
    SRC,
    SRC0,
    SRC1,
    TMP,
    ceil_div,
    clear_of,
    extent,
    instruction,
    on_a3,
    reads,
    round_up,
    scratch_like,
    scratch_tile,
    writes,
)
from ptogen.dialects.pto.instructions.ins_outs import ATTRIBUTES_INSIDE
from ptogen.dialects.pto.instructions.rules import COLUMNS, ROWS
from ptogen.ir.definition import PLAIN, Attribute, Inner
from ptogen.ir.nodes import Operation
from ptogen.ir.types import TileType
from ptogen.target import BLOCK_BYTES, REPEAT_BYTES, Arch

_APART = clear_of("src")
_SAME_ELEMENT = must.same_element("src dst")
_ROW_LAYOUTS = must.all_of(
    must.in_vec("src dst tmp"),
    must.laid_out("src", "ND"),
    must.laid_out("dst", "ND", "DN"),
    must.each("dst", "must have one column if it is col_major", lambda dst: dst.layout == "ND" or dst.cols == 1),
    must.on(Arch.A3, must.same_element("src tmp"), must.TMP_BLOCK),
)
_ROW_SHAPES = must.all_of(
    must.not_empty("src"),
    must.same_valid("src dst", ROWS),
    must.each("dst", "must have one valid column", lambda dst: must.agree(dst.valid_cols, 1)),
)


def _integer_detour(op: Operation, arch: Arch) -> Inner:
    return SCALAR_DETOUR if arch is Arch.A3 and op["src"].tile.element.is_integer else PLAIN


for _name, _result, _inner in [
    ("sum", "sum", _integer_detour),
    ("max", "largest element", _integer_detour),
    ("min", "smallest element", _integer_detour),
    ("prod", "product", on_a3(SCALAR_DETOUR)),
]:
    instruction(
        f"trow{_name}",
        f"The {_result} of each row.",
        [SRC, TMP, DST],
        f"TROW{_name.upper()}(dst, src, tmp)",
        _ROW_LAYOUTS,
        _SAME_ELEMENT,
        must.when("unless dst is 0x0", has_work, _ROW_SHAPES),
        scratch=scratch_like("src"),
        apart=_APART,
        inner=_inner,
    )

_COLUMN_LAYOUTS = must.all_of(must.in_vec("src dst tmp"), must.laid_out("src dst", "ND"))
_COLUMN_SHAPES = must.when(
    "unless dst is 0x0", has_work, must.same_valid("src dst", COLUMNS), must.on(Arch.A5, must.not_empty("src"))
)
_COLUMN_RULES = _COLUMN_LAYOUTS, _SAME_ELEMENT, _COLUMN_SHAPES
for _name, _result in ("max", "largest element"), ("min", "smallest element"), ("prod", "product"):
    _call = f"TCOL{_name.upper()}(dst, src)"
    instruction(f"tcol{_name}", f"The {_result} of each column.", [SRC, DST], _call, *_COLUMN_RULES, apart=_APART)


def _pair_sums(op: Operation, arch: Arch = Arch.A3) -> dict[str, TileType]:
    """Only with isBinary."""
    rows, cols = extent(op["src"].tile)
    return scratch_tile(op["src"].tile.element, ceil_div(rows, 2), cols) if op.attr("isBinary") else {}


def _pair_sum_bytes(op: Operation) -> int:
    rows, cols = extent(op["src"].tile)
    return ceil_div(rows, 2) * cols * op["src"].tile.element.bytes


instruction(
    "tcolsum",
    "The sum of each column, row after row or, with isBinary, by pairs.",
    [SRC, TMP, DST],
    {"tmp": "TCOLSUM(dst, src, tmp, isBinary)", "": "TCOLSUM(dst, src)"},
    *_COLUMN_RULES,
    must.laid_out("tmp", "ND"),
    must.same_element("src tmp"),
    must.when("with tmp", "tmp|isBinary", must.hold_types_of("tcolsum", "tmp")),
    must.when(
        "with isBinary",
        "isBinary",
        must.relate(
            "a row of tmp must hold a valid row of src",
            lambda tmp, src: must.at_least(tmp.cols, src.valid_cols),
            "tmp src",
        ),
        must.tmp_holds("half the valid rows of src", _pair_sum_bytes),
    ),
    attributes=[Attribute("isBinary", bool, False)],
    syntax=ATTRIBUTES_INSIDE,
    scratch=_pair_sums,
    a5_uses_tmp=True,
    apart=_APART,
)


def _candidate_columns(src: TileType) -> int:
    """A value and an index for each repeat of a row, then the values alone, each in whole blocks."""
    block = BLOCK_BYTES // src.element.bytes
    repeats = ceil_div(extent(src)[1], REPEAT_BYTES // src.element.bytes)
    return round_up(2 * repeats, block) + round_up(repeats, block)


def _holds_column_candidates(tmp: TileType, src: TileType) -> bool:
    wide_enough = src.valid_cols is None or must.at_least(tmp.valid_cols, _candidate_columns(src))
    return tmp.valid == src.valid or (tmp.valid_rows != 0 and wide_enough)


def _holds_row_candidates(tmp: TileType, src: TileType) -> bool:
    if tmp.valid == src.valid:
        return True
    if src.valid_cols is None or src.valid_cols * src.element.bytes > REPEAT_BYTES:
        return (
            tmp.layout == "ND" and must.at_least(tmp.valid_rows, src.valid_rows) and _holds_column_candidates(tmp, src)
        )
    if tmp.layout == "DN":
        return tmp.cols == 1 and must.at_least(tmp.valid_rows, src.valid_rows and 2 * src.valid_rows)
    return must.at_least(tmp.valid_rows, src.valid_rows) and must.at_least(tmp.valid_cols, 2)


def _candidates(op: Operation, arch: Arch) -> dict[str, TileType]:
    src = op["src"].tile
    if arch is Arch.A5:
        return scratch_tile(src.element)
    return scratch_tile(src.element, src.rows, max(src.cols, _candidate_columns(src)))


_CANDIDATES = "tmp must have the valid shape of src, or room for two values and an index for each repeat of a row"
for _name, _extreme in ("argmax", "largest"), ("argmin", "smallest"):
    instruction(
        f"trow{_name}",
        f"The column of the {_extreme} element of each row.",
        [SRC, TMP, DST],
        f"TROW{_name.upper()}(dst, src, tmp)",
        _ROW_LAYOUTS,
        _ROW_SHAPES,
        must.on(Arch.A3, must.relate(_CANDIDATES, _holds_row_candidates, "tmp src")),
        scratch=_candidates,
        apart=_APART,
        inner=on_a3(SCALAR_DETOUR),
    )
    instruction(
        f"tcol{_name}",
        f"The row of the {_extreme} element of each column.",
        [SRC, TMP, DST],
        f"TCOL{_name.upper()}(dst, src, tmp)",
        _COLUMN_LAYOUTS,
        must.each("dst", "must have one valid row", lambda dst: must.agree(dst.valid_rows, 1)),
        must.same_valid("src dst", COLUMNS),
        must.not_empty("src"),
        must.on(Arch.A3, must.same_element("src tmp"), must.relate(_CANDIDATES, _holds_column_candidates, "tmp src")),
        scratch=_candidates,
        apart=_APART,
    )


def _inside(first: TileType, second: TileType, dst: TileType) -> bool:
    return all(all(map(must.at_least, dst.valid, source.valid)) for source in (first, second))


def _one_is_full(first: TileType, second: TileType, dst: TileType) -> bool:
    return any(must.shapes_agree(source.valid, dst.valid) for source in (first, second))


def _partial_apart(op: Operation, arch: Arch) -> list[tuple[str, str]]:
    """The fuller source is copied to dst first."""
    full = op["dst"].tile.valid
    return [("dst", role) for role in ("src0", "src1") if None in full or op[role].tile.valid != full]


_TILES = "src0 src1 dst"
_ONE_IS_FULL = must.relate("one source must have the valid shape of dst", _one_is_full, _TILES)
_PARTIAL: list[Constraint] = [
    must.in_vec(_TILES),
    must.same_element(_TILES),
    must.relate("the valid shape of each source must lie within that of dst", _inside, _TILES),
]
for _name, _result in ("add", "sum"), ("mul", "product"), ("max", "larger"), ("min", "smaller"):
    instruction(
        f"tpart{_name}",
        f"The {_result} where both sources are valid, and elsewhere the one that is.",
        [SRC0, SRC1, DST],
        f"TPART{_name.upper()}(dst, src0, src1)",
        *_PARTIAL,
        must.on(Arch.A3, _ONE_IS_FULL),
        apart=_partial_apart,
    )
for _name, _result in ("argmax", "larger"), ("argmin", "smaller"):
    instruction(
        f"tpart{_name}",
        f"The {_result} valid element of two sources, with the index that goes with it.",
        [SRC0, SRC1, reads("src0Idx"), reads("src1Idx"), DST, writes("dstIdx")],
        f"TPART{_name.upper()}(dst, src0, src1, dstIdx, src0Idx, src1Idx)",
        *_PARTIAL,
        _ONE_IS_FULL,
        must.in_vec("src0Idx src1Idx dstIdx"),
        must.same_element("src0Idx src1Idx dstIdx"),
        must.advised(
            must.relate(
                "32-bit values need 32-bit indices",
                lambda dst, index: dst.element.bytes <= index.element.bytes,
                "dst dstIdx",
            )
        ),
        must.same_shape(f"{_TILES} src0Idx src1Idx dstIdx"),
        *(must.same_valid(f"{role} {role}Idx") for role in _TILES.split()),
        apart=lambda op, arch: [(out, role) for out in ("dst", "dstIdx") for role in op.roles if role != out],
    )
