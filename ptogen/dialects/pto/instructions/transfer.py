"""Transfers between global memory and tiles."""

from math import prod

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.calls import holds
from ptogen.dialects.pto.instructions.declaration import (
    ATOMIC,
    DST,
    LONG_WORD,
    SRC,
    instruction,
    keyword,
    reads,
    writes,
)
from ptogen.dialects.pto.instructions.ins_outs import InsOuts
from ptogen.dialects.pto.op_table import MAX_EXTENT
from ptogen.dialects.pto.views import LAYOUT
from ptogen.ir.definition import INTEGER, SCALAR, VIEW, Attribute, Operand
from ptogen.ir.nodes import Operation
from ptogen.ir.printer import Printer
from ptogen.ir.types import TileType, ViewType
from ptogen.ir.writer import Writer
from ptogen.parser.parser import Parser
from ptogen.target import Arch, Pipe, Space

# What the fixpipe can do to the numbers that leave the accumulator.
QUANT_OPERANDS = reads("fp", optional=True), Operand("preQuantScalar", LONG_WORD, optional=True)
QUANT_SCALAR = "static_cast<uint64_t>(preQuantScalar)"
RELU = keyword(
    "reluPreMode", "relu_pre_mode", "ReluPreMode", "no_relu normal_relu scalar_relu vector_relu pwl", "no_relu"
)
FIXPIPE_RULES = must.all_of(
    must.when("with fp, preQuantScalar or reluPreMode", "fp|preQuantScalar|reluPreMode", must.lives("src", Space.ACC)),
    must.when("with fp", "fp", must.lives("fp", Space.SCALING), must.lacks("preQuantScalar")),
    must.advised(must.among("reluPreMode", "no_relu", "normal_relu")),
)

_SCALED_PAIRS = must.convert("scaled store")
_PADDING_OPERANDS = ["pad_value", "left_padding_num", "right_padding_num", "init_condition"]
_PADDING_OPTIONS = [*_PADDING_OPERANDS, "pad_mode", "init_out_buffer"]


def from_acc(op: Operation) -> bool:
    return op["src"].tile.space is Space.ACC


def _has_extent(view: ViewType) -> bool:
    return 0 not in view.shape


class _LoadSyntax(InsOuts):
    def parse(self, parser: Parser, op: Operation) -> None:
        super().parse(parser, op)
        while parser.peek() in (*_PADDING_OPTIONS, "offset"):
            name = parser.take()
            parser.expect("=")
            if name in op.definition.operand:
                op.add(name, parser.typed_value())
            else:
                op.attrs[name] = parser.attribute()

    def print(self, printer: Printer, op: Operation) -> str | None:
        text = super().print(printer, op)
        return f"{text} offset = {printer.typed_values(op.many('offset'))}" if text and "offset" in op.roles else text


def _bypasses(op: Operation) -> bool:
    return bool(op.attr("cache_policy") == "l2_bypass")


def _emit_load(writer: Writer, op: Operation) -> None:
    """A2/A3 maps global memory a second time, uncached, at a distance that only its driver knows."""
    view, source = op["src"].type, writer.value(op["src"])
    if "offset" in op.roles and _bypasses(op):
        assert isinstance(view, ViewType)
        address = f"reinterpret_cast<__gm__ uint8_t*>({source}.data()) + ({writer.integer(op['offset'])})"
        source = writer.temporary("uncached", writer.type_of(op["src"]), f" = {source}")
        writer.call("TASSIGN", [source, f"reinterpret_cast<__gm__ {writer.spell(view.element)}*>({address})"])
    writer.call("TLOAD", [writer.value(op["dst"]), source])


_LOADABLE = must.lives("dst", Space.VEC, Space.MAT)
_LOAD_RULES = (
    must.on(Arch.A3, _LOADABLE),
    must.advised(_LOADABLE),
    must.same_element_size("src dst"),
    must.each("src", "must have no size of zero", _has_extent),
)
instruction(
    "tload",
    "Loads a view into the valid region of a tile. With l2_bypass, `offset` is the distance in bytes to the uncached "
    "mapping of the same data; the emulator has none, so pass 0 there.",
    [
        reads("src", VIEW),
        DST,
        *(Operand(name, SCALAR, optional=True) for name in _PADDING_OPERANDS),
        Operand("offset", INTEGER, optional=True, recent=True),
    ],
    "TLOAD(dst, src)",
    *_LOAD_RULES,
    must.on(
        Arch.A5,
        must.when("into vec", lambda op: op["dst"].tile.space is Space.VEC, must.laid_out("dst", "ND", "DN", "NZ")),
        must.each("dst", "of 64-bit integers can be padded only with zero", lambda t: t.element.bits < 64 or t.pad < 2),
    ),
    must.satisfy(
        "the library has no padding options; give the tile a pad value and use pto.tfillpad",
        lambda op: not holds("|".join(_PADDING_OPTIONS), op),
    ),
    must.advised(
        must.satisfy(
            "l2_bypass has no effect without an offset: the same values come through the cache",
            lambda op: "offset" in op.roles or not _bypasses(op),
        ),
        must.satisfy("offset has no effect without l2_bypass", lambda op: "offset" not in op.roles or _bypasses(op)),
    ),
    attributes=[
        LAYOUT,
        keyword("cache_policy", ".load_cache_policy", "", "default l2_bypass", "default"),
        keyword("pad_mode", ".padmode", "", "PadNull PadFirstElem PadValue"),
        Attribute("init_out_buffer", bool, False),
    ],
    syntax=_LoadSyntax("src dst", generic_with=" ".join(_PADDING_OPERANDS)),
    emit=_emit_load,
    pipe=Pipe.MTE2,
)
instruction(
    "tprefetch",
    "Loads a view into a tile only to bring it into the L2 cache.",
    [reads("src", VIEW), DST],
    "TPREFETCH(dst, src)",
    *_LOAD_RULES,
    attributes=[LAYOUT],
    pipe=Pipe.MTE2,
)


def _store_pipe(op: Operation, arch: Arch) -> Pipe:
    """MTE3, or FIX from acc"""
    return Pipe.FIX if from_acc(op) else Pipe.MTE3


def _same_count(op: Operation) -> bool:
    view = op["dst"].type
    assert isinstance(view, ViewType)
    valid, shape = (prod(size or 0 for size in sizes) for sizes in (op["src"].tile.valid, view.shape))
    return valid == shape or not valid or not shape or "fp" in op.roles


def _storable_on_a5(src: TileType) -> bool:
    return src.layout in ("ND", "DN", "NZ") or 1 in src.shape


instruction(
    "tstore",
    "Stores the valid region of a tile, or adds it to the view.",
    [SRC, writes("dst", VIEW), *QUANT_OPERANDS],
    {
        "fp atomicType|reluPreMode": "TSTORE_FP<src, dst, fp, atomicType, reluPreMode>(dst, src, fp)",
        "fp": "TSTORE_FP(dst, src, fp)",
        "preQuantScalar|reluPreMode": f"TSTORE<stPhase?, src, dst, atomicType, reluPreMode>(dst, src, {QUANT_SCALAR})",
        "atomicType": "TSTORE<stPhase?, src, dst, atomicType>(dst, src)",
        "": "TSTORE<stPhase?>(dst, src)",
    },
    must.lives("src", Space.VEC, Space.MAT, Space.ACC),
    must.on(Arch.A5, must.lives("src", Space.VEC, Space.ACC)),
    must.each("dst", "must have no size of zero", _has_extent),
    must.satisfy("dst must have as many elements as are valid in src", _same_count, "src dst"),
    FIXPIPE_RULES,
    must.when("with fp", "fp", must.lacks("stPhase")),
    must.when("to add", "atomicType", must.hold_types_of("tstore", "atomic")),
    must.when(
        "from vec or mat",
        lambda op: not from_acc(op),
        must.hold_types_of("tstore", "plain"),
        must.same_element_size("src dst"),
        must.on(Arch.A5, must.each("src", "must be ND, DN or NZ, or one row or column", _storable_on_a5)),
    ),
    must.when(
        "from acc",
        from_acc,
        must.hold_types_of("tstore", "acc"),
        must.on(Arch.A3, must.each("src", f"must have at most {MAX_EXTENT} columns", lambda t: t.cols <= MAX_EXTENT)),
        must.when("with preQuantScalar", "preQuantScalar", _SCALED_PAIRS),
        must.when("with fp", "fp", must.advised(_SCALED_PAIRS)),
        must.when("unquantised", lambda op: len(op.operands) == 2, must.hold_types_of("tstore", "unquantised")),
    ),
    attributes=[
        keyword("stPhase", "st_phase", "STPhase", "unspecified partial final", "unspecified"),
        ATOMIC,
        RELU,
        LAYOUT,
    ],
    older_names=["tstore_fp"],
    syntax=InsOuts(generic_with="fp preQuantScalar"),
    pipe=_store_pipe,
)
