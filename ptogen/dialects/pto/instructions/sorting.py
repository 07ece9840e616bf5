"""Sorting, merging and the histogram that radix selection builds on."""

from collections.abc import Sequence

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import write_call
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    SRC,
    TMP,
    clear_of,
    exactly,
    flags,
    instruction,
    reads,
    round_up,
    scratch_tile,
)
from ptogen.dialects.pto.instructions.ins_outs import InsOuts
from ptogen.dialects.pto.instructions.rules import ROWS
from ptogen.ir.definition import INTEGER, PLAIN, TILE, Attribute, Inner, Operand, Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I16, ShapedType, TileType
from ptogen.ir.writer import Writer
from ptogen.parser.parser import Parser
from ptogen.target import Arch

_RUN = 32
_BLOCKS_CALL = "TMRGSORT(dst, srcs, blockLen)"
_HISTOGRAM_CALL = "THISTOGRAM<HistByte::BYTE_{}>(dst, src, idx)"


def _sort_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only where the valid columns may not be a multiple of 32."""
    src = op["src"].tile
    whole_runs = src.valid_cols is not None and src.valid_cols % _RUN == 0
    return {} if whole_runs else scratch_tile(src.element, 1, round_up(src.cols, _RUN))


instruction(
    "tsort32",
    "Sorts each run of 32 elements, giving pairs of a value and its index.",
    [SRC, reads("idx"), TMP, DST],
    "TSORT32(dst, src, idx, tmp)",
    must.in_vec("src idx tmp dst"),
    must.row_major("src idx tmp dst"),
    must.same_element("src dst"),
    must.on(Arch.A3, must.tmp_holds("a row of src", lambda op: op["src"].tile.bytes // op["src"].tile.rows)),
    scratch=_sort_scratch,
    a5_uses_tmp=True,
    apart=clear_of("src idx"),
)


class _MergeSyntax(InsOuts):
    """The last of several lists is tmp, unless `no_tmp` follows them."""

    def read_after_values(self, parser: Parser, op: Operation) -> None:
        if parser.accept("no_tmp"):
            op.attrs["no_tmp"] = True
        super().read_after_values(parser, op)

    def bind(self, op: Operation, values: Sequence[Value], *, output: bool) -> None:
        if output:
            super().bind(op, values, output=True)
            return
        last = "srcs" if op.attrs.pop("no_tmp", False) else "tmp" if len(values) > 2 else "blockLen"
        for index, value in enumerate(values, 1):
            op.add(last if index == len(values) else "srcs", value)


def _merged_columns(op: Operation) -> int:
    return max(op["dst"].tile.cols, sum(value.tile.cols for value in op.many("srcs")))


def _merge_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only for several lists."""
    return {} if "blockLen" in op.roles else scratch_tile(op["dst"].tile.element, 1, _merged_columns(op))


def _emit_merge(writer: Writer, op: Operation) -> None:
    if "blockLen" in op.roles:
        write_call(writer, op, _BLOCKS_CALL)
        return
    # No op reads the counts, and the library needs a variable to write them to.
    counts = writer.temporary("executed", "MrgSortExecutedNumList", "{}")
    tiles = [op["dst"], op["tmp"], *op.many("srcs")]
    dst, *others = map(writer.value, tiles)
    writer.call("TMRGSORT", [dst, counts, *others], [*map(writer.type_of, tiles), str(op.attr("exhausted")).lower()])


instruction(
    "tmrgsort",
    "Merges sorted lists: each four blocks of one tile, or two to four tiles.",
    [
        Operand("srcs", TILE, Use.READ, variadic=True),
        Operand("blockLen", INTEGER, optional=True),
        DST,
        TMP,
        Operand("excuted", exactly(ShapedType("vector", (4,), I16)), optional=True, output=True),
    ],
    {"blockLen": _BLOCKS_CALL, "": "TMRGSORT<dst, tmp, srcs, exhausted>(dst, excuted, tmp, srcs)"},
    must.satisfy(
        "needs one source and blockLen, or two to four sources and excuted",
        lambda op: (
            (len(op.many("srcs")), "excuted" in op.roles, "blockLen" in op.roles)
            in ((1, False, True), (2, True, False), (3, True, False), (4, True, False))
        ),
    ),
    must.same_element("srcs dst tmp"),
    must.each("srcs dst tmp", "must be one row", lambda tile: tile.rows == 1),
    must.when("with blockLen", "blockLen", must.same_shape("srcs dst"), must.lacks("tmp")),
    must.constant("blockLen", "must be a positive multiple of 64", lambda length: length > 0 and length % 64 == 0),
    must.tmp_holds("dst, and all sources together", lambda op: _merged_columns(op) * op["dst"].tile.element.bytes),
    attributes=[Attribute("exhausted", bool, False)],
    syntax=_MergeSyntax(generic_with="excuted"),
    scratch=_merge_scratch,
    a5_uses_tmp=True,
    apart=clear_of("srcs"),
    inner=lambda op, arch: Inner(flags=flags("V>S")) if op.attr("exhausted") else PLAIN,
    emit=_emit_merge,
)


def _byte(op: Operation) -> int:
    return int(op.attrs.get("isMSB", op.attr("byte")))


def _filter_fits(op: Operation) -> bool:
    src, idx, byte = op["src"].tile, op["idx"].tile, _byte(op)
    if src.element.bytes == 2:
        return idx.layout == "DN" and idx.shape == (src.rows, 1) and must.agree(idx.valid_rows, src.valid_rows)
    fits = idx.layout == "ND" and idx.shape == (3 - byte, src.cols) and must.agree(idx.valid_cols, src.valid_cols)
    return byte == 3 or (fits and idx.valid_rows in (0, None, idx.rows))


instruction(
    "thistogram",
    "For each row, cumulative counts of one byte of the elements whose higher bytes match idx.",
    [SRC, reads("idx"), DST],
    _HISTOGRAM_CALL.format("N"),
    must.satisfy(
        "isMSB is the older spelling of byte, and must agree with it",
        lambda op: op.attrs.get("byte", _byte(op)) == _byte(op),
    ),
    must.in_vec("src idx dst"),
    must.laid_out("src dst", "ND"),
    must.satisfy(
        "byte must count from 0 within an element", lambda op: 0 <= _byte(op) < op["src"].tile.element.bytes, "src byte"
    ),
    must.alike("src dst", "number of rows", lambda tile: tile.rows),
    must.same_valid("src dst", ROWS),
    must.each(
        "dst", "must have 256 valid columns", lambda dst: dst.cols >= 256 and must.at_least(dst.valid_cols or None, 256)
    ),
    must.satisfy(
        "idx must be one col_major column for ui16, and for ui32 have a row for each higher byte",
        _filter_fits,
        "src idx",
    ),
    attributes=[Attribute("byte", int, 1), Attribute("isMSB", bool)],
    apart=clear_of("src idx"),
    emit=lambda writer, op: write_call(writer, op, _HISTOGRAM_CALL.format(_byte(op))),
)
