"""Element-wise instructions."""

from ptogen.dialects.pto.instructions.ins_outs import INS_OUTS
from ptogen.ir.definition import TILE, OpDef, Operand, Use, define
from ptogen.ir.nodes import Operation
from ptogen.ir.writer import Writer
from ptogen.target import Pipe


def _emit_add(writer: Writer, op: Operation) -> None:
    writer.call("TADD", [writer.value(op[role]) for role in ("dst", "src0", "src1")])


define(
    OpDef(
        "pto.tadd",
        "Adds two tiles.",
        [
            Operand("src0", TILE, Use.READ),
            Operand("src1", TILE, Use.READ),
            Operand("dst", TILE, Use.WRITE, output=True),
        ],
        syntax=INS_OUTS,
        pipe=Pipe.V,
        emit=_emit_add,
    )
)
