"""What a push from the accumulator can do on its way, and the ops that give it its scales."""

from typing import NamedTuple

from ptogen.dialects.constraints import type_rule
from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import exactly, instruction, reads
from ptogen.ir.attributes import Tagged
from ptogen.ir.definition import Attribute, Operand
from ptogen.ir.nodes import Operation
from ptogen.ir.types import F32, ScalarType
from ptogen.ir.writer import Writer
from ptogen.parser.syntax import Format
from ptogen.target import Arch, Pipe, Space


class Quantisation(NamedTuple):
    cpp: str
    source: str  # the element types of the accumulator,
    target: str  # and of what arrives; an 8-bit integer must say its sign
    a5_only: bool = False


QUANTISATIONS = {
    "no_convert": Quantisation("NoQuant", "f32 i32", "f32 i32 si32"),
    "f32_f16": Quantisation("F322F16", "f32", "f16"),
    "f32_bf16": Quantisation("F322BF16", "f32", "bf16"),
    "req8_scalar": Quantisation("REQ8", "i32", "si8 ui8"),
    "req8_vec": Quantisation("VREQ8", "i32", "si8"),
    "deqf16_scalar": Quantisation("DEQF16", "i32", "f16"),
    "deqf16_vec": Quantisation("VDEQF16", "i32", "f16"),
    "qf322b8_pre_scalar": Quantisation("QF322B8_PRE", "f32", "si8 ui8"),
    "qf322b8_pre_vec": Quantisation("VQF322B8_PRE", "f32", "si8"),
    "qf322f16_pre_scalar": Quantisation("QF322F16_PRE", "f32", "f16"),
    "qf322bf16_pre_scalar": Quantisation("QF322BF16_PRE", "f32", "bf16"),
    "qs322bf16_pre_scalar": Quantisation("QS322BF16_PRE", "i32", "bf16", a5_only=True),
    "qs322bf16_pre_vec": Quantisation("VQS322BF16_PRE", "i32", "bf16", a5_only=True),
    "qf322hif8_pre_scalar": Quantisation("QF322HIF8_PRE", "f32", "!pto.hif8", a5_only=True),
    "qf322fp8_pre_scalar": Quantisation("QF322FP8_PRE", "f32", "f8E4M3FN f8E4M3", a5_only=True),
}
_CHOICES = {"layout": ["nz2nd", "nz2dn", "nz2nz"], "quant": list(QUANTISATIONS), "relu": ["no_relu", "normal_relu"]}


class Epilogue(NamedTuple):
    layout: str
    quant: str
    relu: str

    @property
    def scale_op(self) -> str | None:
        """The op that must come before each push."""
        return {"scalar": "pto.set_quant_scalar", "vec": "pto.set_quant_vector"}.get(self.quant.rpartition("_")[2])

    @property
    def cpp(self) -> str:
        layout, relu = self.layout.upper(), self.relu.title().replace("_", "")
        return (
            f"FixpipeParams<LayoutMode_t::{layout}, QuantMode_t::{QUANTISATIONS[self.quant].cpp}, ReluPreMode::{relu}>"
        )


def epilogue_of(init: Operation) -> Epilogue | None:
    attribute = init.attrs.get(EPILOGUE.name)
    return Epilogue(**attribute.fields()) if attribute is not None else None


@type_rule
def valid_epilogue(op: Operation, arch: Arch) -> str | None:
    """acc_push_epilogue needs dir_mask = 1, and its modes for hif8, fp8 and i32 to bf16 need A5"""
    if EPILOGUE.name not in op.attrs:
        return None
    fields = op.attrs[EPILOGUE.name].fields()
    if fields.keys() != _CHOICES.keys():
        return "acc_push_epilogue has exactly a layout, a quant and a relu"
    for name, choices in _CHOICES.items():
        if fields[name] not in choices:
            return f"the {name} of acc_push_epilogue must be {must.listed(choices, 'or')}, not '{fields[name]}'"
    if op.attr("dir_mask") != 1:
        return "acc_push_epilogue is only for a pipe from cube to vector, with dir_mask = 1"
    if QUANTISATIONS[fields["quant"]].a5_only and arch is not Arch.A5:
        return f"quant = {fields['quant']} exists only on A5"
    return None


def _emit_scalar(writer: Writer, op: Operation) -> None:
    writer.call("SET_QUANT_SCALAR", [writer.value(op["scale"])], [writer.spell(op.attr("target"))])


EPILOGUE = Attribute("acc_push_epilogue", Tagged)
PIPE_ID = Attribute("id", int, 0)
instruction(
    "set_quant_scalar",
    "The scale for the later pushes of this block into the pipe of this id.",
    [Operand("scale", exactly(F32))],
    "SET_QUANT_SCALAR<target>(scale)",
    attributes=[PIPE_ID, Attribute("target", ScalarType)],
    syntax=Format("(%scale : &scale) {id = $id }"),
    pipe=None,
    emit=_emit_scalar,
)
instruction(
    "set_quant_vector",
    "The scales, one for each column, for the later pushes of this block into the pipe of this id.",
    [reads("scaling_tile")],
    "SET_QUANT_VECTOR(scaling_tile)",
    must.lives("scaling_tile", Space.SCALING),
    attributes=[PIPE_ID],
    syntax=Format("(%scaling_tile : &scaling_tile) {id = $id }"),
    pipe=Pipe.FIX,
)
