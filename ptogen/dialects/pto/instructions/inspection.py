"""Printing a tile, and waiting for one."""

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import instruction, keyword, reads
from ptogen.ir.definition import TILE, TILE_OR_VIEW, VIEW, Inner, Operand, Use
from ptogen.target import Arch, Pipe, Space

_FORMATS = ("Width8_Precision4", "Width8_Precision2", "Width10_Precision6")
DRAINS = Inner(barriers=(Pipe.ALL,))

instruction(
    "tprint",
    "Prints a tile or a view. A tile outside vec goes through the view tmp.",
    [reads("src", TILE_OR_VIEW), Operand("tmp", VIEW, Use.SCRATCH, optional=True)],
    "TPRINT<printFormat?>(src, tmp)",
    must.when(
        "for a tile",
        lambda op: TILE.accepts(op["src"].type),
        must.hold_types_of("tprint", "tile"),
        must.when("without tmp", lambda op: "tmp" not in op.roles, must.in_vec("src")),
    ),
    must.when(
        "with tmp",
        "tmp",
        must.lives("src", Space.VEC, Space.MAT, Space.ACC),
        must.on(Arch.A5, must.lives("src", Space.VEC, Space.ACC)),
        must.same_element("src tmp"),
    ),
    attributes=[keyword("printFormat", "print_format", "PrintFormat", " ".join(f"{w.lower()}:{w}" for w in _FORMATS))],
    a5_uses_tmp=True,
    pipe=Pipe.S,
)
instruction(
    "tsync",
    "Waits until all earlier work, and so all work on these operands, is done.",
    [Operand("events", TILE_OR_VIEW, variadic=True)],
    "pipe_barrier(PIPE_ALL)",
    pipe=Pipe.S,
    inner=lambda op, arch: DRAINS,
)
