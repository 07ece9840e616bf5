"""Comparisons, which give one bit for each element, and the selections that read such masks."""

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import (
    CMP_MODE,
    DST,
    NUMBER,
    SRC,
    SRC0,
    SRC1,
    TMP,
    V_BARRIER,
    Details,
    clear_of,
    flags,
    instruction,
    on_a3,
    reads,
    scratch_tile,
)
from ptogen.dialects.pto.instructions.ins_outs import ATTRIBUTES_INSIDE
from ptogen.dialects.pto.instructions.rules import ROWS
from ptogen.ir.definition import Inner
from ptogen.ir.types import UI32
from ptogen.target import Arch, Pipe

_MASK = reads("mask")
_COMPARISON: Details = {
    "attributes": [CMP_MODE],
    "syntax": ATTRIBUTES_INSIDE,
    "apart": clear_of("src src0 src1"),
}


instruction(
    "tcmp",
    "Compares two tiles, giving a bit mask.",
    [SRC0, SRC1, DST],
    "TCMP(dst, src0, src1, cmpMode)",
    must.in_vec("src0 src1 dst"),
    must.same_element("src0 src1"),
    must.on(Arch.A3, must.same_valid("src0 src1"), must.same_valid("src0 dst", ROWS)),
    must.on(Arch.A5, must.same_shape("src0 src1")),
    **_COMPARISON,
)
instruction(
    "tcmps",
    "Compares a tile with a scalar, giving a bit mask.",
    [SRC, NUMBER, DST],
    "TCMPS(dst, src, scalar, cmpMode)",
    must.in_vec("src dst"),
    must.same_valid("src dst", ROWS),
    **_COMPARISON,
)
instruction(
    "tsel",
    "Takes src0 where the mask's bit is set, and src1 elsewhere.",
    [_MASK, SRC0, SRC1, TMP, DST],
    "TSEL(dst, mask, src0, src1, tmp)",
    must.same_element("src0 src1 dst"),
    must.row_major("src0 src1 dst tmp"),
    must.on(
        Arch.A3,
        must.tmp_holds("a bit for each element of a repeat", lambda op: 32 // op["dst"].tile.element.bytes),
    ),
    scratch=lambda op, arch: scratch_tile(UI32, 1, 16),
    apart=clear_of("mask"),
    inner=on_a3(V_BARRIER),
)
instruction(
    "tsels",
    "Takes src where the mask's bit is set, and a scalar elsewhere.",
    [_MASK, SRC, TMP, NUMBER, DST],
    "TSELS(dst, mask, src, tmp, scalar)",
    must.same_element("src dst"),
    must.same_valid("src dst"),
    must.row_major("src dst"),
    must.on(Arch.A3, must.same_element("tmp dst"), must.row_major("tmp"), must.TMP_BLOCK),
    must.on(Arch.A5, must.row_major("mask")),
    scratch=lambda op, arch: scratch_tile(op["dst"].tile.element),
    apart=clear_of("mask"),
    inner=on_a3(Inner({"tmp": (Pipe.S, Pipe.V)}, flags("S>V"), (Pipe.V,))),
)
