"""Instructions that spread one value along each row, or one row down the columns."""

from typing import Unpack

from ptogen.dialects.constraints import Constraint
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    SCALAR_DETOUR,
    SRC,
    SRC0,
    SRC1,
    TMP,
    Details,
    ceil_div,
    clear_of,
    extent,
    instruction,
    on_a3,
    precision,
    scratch_tile,
)
from ptogen.dialects.pto.instructions.rules import COLUMNS, ROWS
from ptogen.dialects.pto.op_table import MAX_REPEATS, SPREAD_ROWS
from ptogen.ir.definition import PLAIN, Inner
from ptogen.ir.nodes import Operation
from ptogen.ir.types import TileType
from ptogen.target import BLOCK_BYTES, REPEAT_BYTES, Arch, Pipe


def has_work(op: Operation) -> bool:
    """Front ends mark the idle half of a split kernel by a valid shape of 0x0, to which no shape rule applies."""
    return op["dst"].tile.valid != (0, 0)


instruction(
    "trowexpand",
    "Fills each row with the first element of that row of src.",
    [SRC, DST],
    "TROWEXPAND(dst, src)",
    must.in_vec("src dst"),
    must.laid_out("src", "ND", "DN"),
    must.laid_out("dst", "ND"),
    must.same_element("src dst"),
    must.when("unless dst is 0x0", has_work, must.same_valid("src dst", ROWS), must.not_empty("src dst")),
    apart=clear_of("src"),
    inner=on_a3(SCALAR_DETOUR),
)
instruction(
    "tcolexpand",
    "Copies the first row of src into every row.",
    [SRC, DST],
    "TCOLEXPAND(dst, src)",
    must.in_vec("src dst"),
    must.laid_out("src dst", "ND"),
    must.same_element("src dst"),
    must.same_valid("src dst", COLUMNS),
    apart=clear_of("src"),
)


def per_row_role(op: Operation) -> str:
    """Either source may be the one with a value for each row; the other is shaped like dst."""
    first, second, dst = op["src0"].tile, op["src1"].tile, op["dst"].tile
    if first.blayout != second.blayout:
        return "src0" if first.blayout == "col_major" else "src1"
    if not must.shapes_agree(first.valid, dst.valid):
        return "src0"
    return "src0" if must.shapes_agree(second.valid, dst.valid) and first.cols < second.cols else "src1"


def _is_column(op: Operation) -> bool:
    return op[per_row_role(op)].tile.blayout == "col_major"


def _fits_rows(op: Operation) -> bool:
    role = per_row_role(op)
    per_row, full, dst = op[role].tile, op["src0" if role == "src1" else "src1"].tile, op["dst"].tile
    width = 1 if per_row.blayout == "col_major" else BLOCK_BYTES // dst.element.bytes
    fits = must.shapes_agree(per_row.valid, (dst.valid_rows, width)) and must.shapes_agree(full.valid, dst.valid)
    return not has_work(op) or (fits and full.blayout == "row_major")


def _spread_bytes(op: Operation) -> int:
    rows = extent(op["dst"].tile)[0]
    return REPEAT_BYTES * (ceil_div(rows, 8) if rows <= MAX_REPEATS else SPREAD_ROWS // 8)


def private_scratch(op: Operation) -> TileType:
    """The `tmp` that keeps an A2/A3 row broadcast away from the library's own scratch."""
    element = op["dst"].tile.element
    return scratch_tile(element, 1, _spread_bytes(op) // element.bytes)["tmp"]


def _division_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only for high precision."""
    wanted = op.attr("precisionType") == "high_precision" and (arch is Arch.A5 or _is_column(op))
    return {"tmp": private_scratch(op)} if wanted else {}


def _row_inner(op: Operation, arch: Arch) -> Inner:
    if arch is Arch.A5 or not _is_column(op):
        return PLAIN
    return Inner(barriers=(Pipe.V,), library_scratch="tmp" not in op.roles)


_ROW_SHAPES = must.satisfy(
    "one source must be row-major and shaped like dst, the other one column (col_major) or 32 bytes a row (row_major)",
    _fits_rows,
    "src0 src1 dst",
)
_ROW_TMP = must.when(
    "with tmp",
    "tmp",
    must.satisfy("the source with a value for each row must be one col_major column", _is_column, "src0 src1"),
    must.in_vec("tmp"),
    must.same_element("tmp dst"),
    must.tmp_holds("a block for each row", _spread_bytes),
)
_ROW_RULES = must.all_of(must.same_element("src0 src1 dst"), must.row_major("dst"), must.on(Arch.A3, _ROW_TMP))
_COLUMN_RULES = must.all_of(
    must.row_major("src0 src1 dst"),
    must.same_shape("src0 dst"),
    must.same_valid("src0 dst"),
    must.same_valid("src1 dst", COLUMNS),
    must.advised(must.same_element("src0 src1 dst")),
)


def _both_ways(name: str, result: str, shapes: Constraint = _ROW_SHAPES, **details: Unpack[Details]) -> None:
    template = "<precisionType?>" if details else ""
    row_details: Details = {"apart": lambda op, arch: [("dst", per_row_role(op))], "inner": _row_inner, **details}
    instruction(
        f"trowexpand{name}",
        f"{result}, where src1 has one value for each row.",
        [SRC0, SRC1, TMP, DST],
        f"TROWEXPAND{name.upper()}{template}(dst, src0, src1, tmp)",
        _ROW_RULES,
        shapes,
        **row_details,
    )
    instruction(
        f"tcolexpand{name}",
        f"{result}, where src1 has one value for each column.",
        [SRC0, SRC1, DST],
        f"TCOLEXPAND{name.upper()}{template}(dst, src0, src1)",
        _COLUMN_RULES,
        apart=clear_of("src1"),
        attributes=details.get("attributes", ()),
    )


_both_ways("add", "src0 + src1")
_both_ways("sub", "src0 - src1", must.advised(_ROW_SHAPES))
_both_ways("mul", "src0 * src1", must.advised(_ROW_SHAPES))
_both_ways("max", "The larger of src0 and src1")
_both_ways("min", "The smaller of src0 and src1")
_both_ways("expdif", "exp(src0 - src1)")
_both_ways(
    "div",
    "src0 / src1",
    must.advised(_ROW_SHAPES),
    attributes=[precision("div")],
    scratch=_division_scratch,
)
