"""Quantisation to the MX formats, in which 32 numbers share an exponent, and the repacking of those exponents."""

from collections.abc import Callable
from itertools import combinations

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import write_call
from ptogen.dialects.pto.instructions.conversion import QUANT_TYPE, SAME_VALID_NUMBERS
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    ceil_div,
    extent,
    instruction,
    keyword,
    round_up,
    writes,
)
from ptogen.dialects.pto.instructions.rules import dtype
from ptogen.dialects.pto.op_table import UNSET_MASK_ELEMENTS, DType
from ptogen.ir.definition import TILE, Attribute, Operand, Use
from ptogen.ir.nodes import Operation
from ptogen.ir.types import TileType
from ptogen.ir.writer import Writer

GROUP = 32
GROUP_AXIS = keyword("grpAxis", "mx_group_axis", "", "axis0 axis1")._replace(choices={"axis0": "0", "axis1": "1"})
_TILES = "src dst exp max scaling exp_zz"
_FUSED_CALL = "TQUANT<quant_type, storeMode, dst, src, exp, max, scaling>(dst, src, &exp, &max, &scaling, &exp_zz)"
_CALL = "TQUANT<grpAxis, MxQuantAlg::{}, interleave?>(dst, src, &exp, &max, &scaling)"


def _down_columns(op: Operation) -> bool:
    return bool(op.attr("grpAxis") == "axis0")


def _along_rows(op: Operation) -> bool:
    return not _down_columns(op)


def _is_fp4(op: Operation) -> bool:
    return bool(op.attr("quant_type") == "MXFP4_E2M1")


def _count(tile: TileType) -> int:
    rows, cols = extent(tile)
    return rows * cols


def _is_dense(tile: TileType) -> bool:
    return tile.valid_rows == 1 or tile.valid_cols == tile.cols


def _by_src(names: str, requirement: str, test: Callable[[TileType, TileType], bool]) -> Constraint:
    """Each named tile passes a test against src."""
    return must.all_of(*(must.relate(f"{name} {requirement}", test, f"{name} src") for name in names.split()))


def _one_for_each_column_group(tile: TileType, src: TileType) -> bool:
    return tile.valid == (extent(src)[0] // GROUP, src.valid_cols) and tile.cols == src.cols


def _one_for_each_row_group(tile: TileType, src: TileType) -> bool:
    return tile.valid in ((src.valid_rows, extent(src)[1] // GROUP), (1, _count(src) // GROUP))


def _interleaved(exp: TileType, src: TileType) -> bool:
    rows, cols = extent(src)
    return exp.valid == (rows // 64, 2 * cols) and exp.shape == (src.rows // 64, round_up(2 * src.cols, 32))


def _flat_scaling_fits(scaling: TileType, src: TileType) -> bool:
    """The library stores whole registers of scales, and twice as many in its unrolled f32 loop."""
    elements, groups = src.rows * src.cols, _count(src) // GROUP
    unrolled = src.element.bytes == 4 and elements > 1024 and elements % 256 == 0 and _count(src) % 256 == 0
    return scaling.bytes >= round_up(groups * (2 if unrolled else 1) * src.element.bytes, 256)


def _pads_whole_registers(src: TileType) -> bool:
    rows, cols = extent(src)
    return src.element.bytes == 4 or cols == src.cols or 128 % src.cols != 0 or rows * src.cols % 128 == 0


def _packed_alike(op: Operation) -> bool:
    return op["dst"].tile.cols * (2 if _is_fp4(op) else 1) == op["src"].tile.cols


_SAME_STRIDE = must.satisfy("a row of dst must have room for exactly a row of src", _packed_alike, "src dst")
_FROM_16_BITS = must.hold_types_of("tquant.mx", "narrow")
_COLUMN_GROUPS = "must have a valid row for each 32 of src, and as many columns, valid and in all"
_DOWN_COLUMNS = must.when(
    "for axis0",
    _down_columns,
    must.lacks("exp_zz"),
    must.each("src", "must have a multiple of 32 valid rows", lambda src: src.valid_rows % GROUP == 0),
    _by_src("max scaling", _COLUMN_GROUPS, _one_for_each_column_group),
    must.when(
        "without interleave",
        lambda op: not op.attr("interleave"),
        _by_src("exp", _COLUMN_GROUPS, _one_for_each_column_group),
    ),
    must.when(
        "with interleave",
        "interleave",
        must.each("src", "must have a multiple of 64 rows", lambda src: src.rows % 64 == 0 == src.valid_rows % 64),
        _by_src("exp", "must have a row for each 64 of src, and twice the columns, padded to 32", _interleaved),
        _FROM_16_BITS,
    ),
    must.when(
        "for fp4",
        _is_fp4,
        _SAME_STRIDE,
        must.each(
            "src", "of f16 must have a multiple of 64 columns", lambda t: dtype(t) is not DType.F16 or t.cols % 64 == 0
        ),
    ),
)
_ALONG_ROWS = must.when(
    "for axis1",
    _along_rows,
    must.lacks("interleave"),
    must.each("src", "must have a multiple of 32 valid columns", lambda src: src.valid_cols % GROUP == 0),
    _by_src("exp max scaling", "must be MxN/32, or one row, for an MxN src", _one_for_each_row_group),
    _SAME_STRIDE,
    must.each("max scaling", "must have no padding between valid rows", _is_dense),
    must.when(
        "where exp is one row",
        lambda op: op["exp"].tile.rows == 1,
        must.each("src", "must have no padding columns", lambda src: src.valid_cols == src.cols),
        _by_src("scaling", "must hold whole 256-byte registers, two for a large f32 src", _flat_scaling_fits),
        must.when(
            "for 16-bit floats",
            lambda op: op["src"].tile.element.bytes == 2,
            must.lacks("quantScaleAlg"),
            must.advised(
                must.each(
                    "src",
                    f"must not have a multiple of {UNSET_MASK_ELEMENTS} elements, or its scales come out wrong",
                    lambda src: _count(src) % UNSET_MASK_ELEMENTS,
                )
            ),
        ),
    ),
    must.when(
        "where exp has several rows",
        lambda op: op["exp"].tile.rows > 1,
        must.each("exp", "must have several valid rows", lambda exp: exp.valid_rows > 1),
        must.hold_types_of("tquant.mx", "exponent rows"),
    ),
)


def _emit(writer: Writer, op: Operation) -> None:
    algorithm = op.attr("quantScaleAlg").title() + ("MxFp4E2M1" if _is_fp4(op) else "MxFp8E4M3")
    write_call(writer, op, _FUSED_CALL if "exp_zz" in op.roles else _CALL.format(algorithm))


instruction(
    "tquant.mx",
    "Quantises to MX fp8 or fp4, also giving each group's exponent, maximum and scale. It may zero the padding of src.",
    [
        Operand("src", TILE, Use.UPDATE),
        DST,
        *map(writes, ["exp", "max", "scaling"]),
        writes("exp_zz", optional=True),
    ],
    {"exp_zz": _FUSED_CALL, "": _CALL.format("ALGORITHM")},
    must.among("quant_type", "MXFP8", "MXFP4_E2M1"),
    must.in_vec(_TILES),
    must.laid_out(_TILES, "ND"),
    must.static(_TILES),
    must.not_empty("src"),
    must.same_element("src max scaling"),
    must.when("for MXFP4_E2M1", _is_fp4, _FROM_16_BITS, must.hold_types_of("tquant.mx", "MXFP4_E2M1")),
    must.when("for MXFP8", lambda op: not _is_fp4(op), must.hold_types_of("tquant.mx", "MXFP8")),
    SAME_VALID_NUMBERS,
    must.when(
        "with exp_zz or storeMode",
        "exp_zz|storeMode",
        must.has("exp_zz storeMode"),
        must.lacks("quantScaleAlg"),
        must.advised(must.satisfy("the device's library has no such form; repack exp with pto.tmov", lambda op: False)),
    ),
    _DOWN_COLUMNS,
    _ALONG_ROWS,
    _by_src("exp_zz", "must have an element for each group", lambda tile, src: _count(tile) == _count(src) // GROUP),
    must.each("src", "must, if padded and 16 bits wide, end on a whole 256-byte register", _pads_whole_registers),
    must.disjoint(_TILES),
    attributes=[
        QUANT_TYPE,
        keyword("quantScaleAlg", "quant_scale_alg", "QuantScaleAlg", "ocp:OCP nv:NV", "ocp"),
        keyword("storeMode", "vec_store_mode", "VecStoreMode", "nd:ND nz:NZ"),
        GROUP_AXIS._replace(default="axis1"),
        Attribute("interleave", bool, False),
    ],
    apart=lambda op, arch: combinations(_TILES.split(), 2),
    emit=_emit,
)


def _holds_padded_rows(tile: TileType, dst: TileType) -> bool:
    rows, cols = extent(dst)
    return tile.bytes >= round_up(rows, 16) * cols


def _holds_offsets(tmp: TileType, dst: TileType) -> bool:
    rows, cols = extent(dst)
    return tmp.bytes >= 64 + ceil_div(rows, 16) * cols


# For the form of pto.tmov that repacks exponents, in which `fp` is a scratch tile.
REPACKING_RULES = (
    must.hold_types_of("tmov", "repack"),
    must.lacks("preQuantScalar accToVecMode reluPreMode"),
    must.in_vec("src dst fp"),
    must.disjoint("src dst fp"),
    must.static("src dst"),
    must.same_element("src dst fp"),
    must.laid_out("src", "ND"),
    must.laid_out("dst", "ZZ"),
    must.alike("src dst", "number of valid elements", _count),
    must.each("src", "must have no padding between valid rows", _is_dense),
    must.when(
        "for axis1",
        _along_rows,
        must.each("dst", "must have an even number of valid columns", lambda dst: dst.valid_cols % 2 == 0),
        must.relate("src must hold the valid rows of dst, padded to 16", _holds_padded_rows, "src dst"),
        must.each("dst", "must hold its valid rows, padded to 16", lambda dst: _holds_padded_rows(dst, dst)),
        must.relate("fp must hold 64 bytes and a row for each 16 valid rows of dst", _holds_offsets, "fp dst"),
    ),
    must.when(
        "for axis0",
        _down_columns,
        must.each("src", "must have valid rows in pairs", lambda src: src.valid_rows and src.valid_rows % 2 == 0),
        must.each("src", "must have a multiple of 16 valid columns", lambda src: src.valid_cols % 16 == 0),
    ),
)
