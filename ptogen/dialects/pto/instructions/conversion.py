"""Conversion between number formats, and quantisation to 8-bit integers."""

from ptogen.dialects.pto.instructions import rules as must
from ptogen.dialects.pto.instructions.declaration import (
    DST,
    SCALAR_DETOUR,
    SRC,
    TMP,
    V_BARRIER,
    ceil_div,
    clear_of,
    extent,
    instruction,
    keyword,
    on_a3,
    reads,
    scratch_like,
    scratch_tile,
)
from ptogen.dialects.pto.instructions.ins_outs import InsOuts
from ptogen.dialects.pto.instructions.rules import ROWS, dtype
from ptogen.dialects.pto.op_table import LOW_PRECISION, MAX_REPEATS, DType
from ptogen.dialects.pto.tiles import storage_type
from ptogen.ir.definition import TILE, Operand, Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import I8, Shape, TileType
from ptogen.parser.parser import Parser
from ptogen.target import BLOCK_BYTES, REPEAT_BYTES, Arch

_ROUNDINGS = " ".join(f"{word}:CAST_{word}" for word in ("NONE", "RINT", "ROUND", "FLOOR", "CEIL", "TRUNC", "ODD"))
_WRAPPING_PAIRS = {(DType.F32, DType.I16), (DType.F16, DType.I16), (DType.F16, DType.I8)}

QUANT_TYPE = keyword(
    "quant_type",
    "quant_type",
    "QuantType",
    "INT8_SYM:INT8_SYM INT8_ASYM:INT8_ASYM MXFP8:MXFP8 MXFP4_E2M1:MXFP4_E2M1",
    required=True,
)


class _ConversionSyntax(InsOuts):
    def parse(self, parser: Parser, op: Operation) -> None:
        super().parse(parser, op)
        if "satmode" in op.attrs and "sat_mode" not in op.attrs:
            op.attrs["sat_mode"] = op.attrs.pop("satmode")


def unpacked(tile: TileType, shape: Shape) -> Shape:
    """A shape of this tile in numbers, of which an fp4 element holds two."""
    return tuple(size and size * count for size, count in zip(shape, tile.packing, strict=True))


SAME_VALID_NUMBERS = must.alike(
    "src dst", "valid shape, counting an fp4 pair as two", lambda tile: unpacked(tile, tile.valid), must.shapes_agree
)


def _is_subview(value: Value) -> bool:
    return value.op is not None and value.op.name == "pto.subview"


def _same_numbers(op: Operation) -> bool:
    src, dst = op["src"], op["dst"]
    same = unpacked(src.tile, src.tile.shape) == unpacked(dst.tile, dst.tile.shape)
    return same or _is_subview(src) or _is_subview(dst)


def _is_low_precision(op: Operation) -> bool:
    return bool((dtype(op["src"].type) | dtype(op["dst"].type)) & LOW_PRECISION)


def _wrapping_bytes(op: Operation) -> int:
    """What A2/A3 needs to narrow without saturating, which it does by way of 32-bit integers."""
    source, target = dtype(op["src"].type), dtype(op["dst"].type)
    if op.attr("sat_mode") != "OFF" or (source, target) not in _WRAPPING_PAIRS:
        return 0
    dst = op["dst"].tile
    rows, cols = extent(dst)
    if source is DType.F16:
        return REPEAT_BYTES if target is DType.I8 else BLOCK_BYTES * ceil_div(min(cols, 64), 8)
    repeats, tail = divmod(cols, 64)
    if dst.valid_cols is None:
        tail = min(cols, 63)
    tail_blocks = tail and (min(rows, MAX_REPEATS) - 1) * (storage_type(op["src"]).cols // 8) + ceil_div(tail, 8)
    return max(REPEAT_BYTES * min(repeats, MAX_REPEATS), BLOCK_BYTES * tail_blocks)


def _conversion_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only on A2/A3, to narrow f32 to i16, or f16 to i16 or i8, with sat_mode OFF."""
    needed = _wrapping_bytes(op) if arch is Arch.A3 else 0
    return scratch_tile(I8, 1, needed) if needed else {}


def _conversion_apart(op: Operation, arch: Arch) -> list[tuple[str, str]]:
    return [] if op["src"].tile.element.bytes == op["dst"].tile.element.bytes else [("dst", "src")]


instruction(
    "tcvt",
    "Converts each element to the type of dst.",
    [SRC, TMP, DST],
    "TCVT(dst, src, tmp, rmode, sat_mode)",
    must.satisfy(
        "src and dst must have the same shape, counting an fp4 pair as two", _same_numbers, "src dst", values=True
    ),
    SAME_VALID_NUMBERS,
    must.in_vec("tmp"),
    must.when("for fp8 or fp4", _is_low_precision, must.only_on(Arch.A5), must.convert("tcvt")),
    must.on(Arch.A3, must.tmp_holds("the 32-bit integers that wrapping goes through", _wrapping_bytes, values=True)),
    must.when(
        "between plain types",
        lambda op: not _is_low_precision(op),
        must.advised(must.convert("tcvt")),
    ),
    attributes=[
        keyword("rmode", "round_mode", "RoundMode", f"{_ROUNDINGS} CAST_RINT:CAST_RINT", "CAST_RINT"),
        keyword("sat_mode", "saturation_mode", "SaturationMode", "ON:ON OFF:OFF", "OFF"),
    ],
    syntax=_ConversionSyntax(attributes_inside=True),
    scratch=_conversion_scratch,
    apart=_conversion_apart,
)


def _quantisation_scratch(op: Operation, arch: Arch) -> dict[str, TileType]:
    """Only on A2/A3."""
    return scratch_like("src")(op, arch) if arch is Arch.A3 else {}


def _is_asymmetric(op: Operation) -> bool:
    return bool(op.attr("quant_type") == "INT8_ASYM")


instruction(
    "tquant",
    "Scales each row, adds its offset and rounds to 8 bits. A2/A3 overwrites src.",
    [
        Operand("src", TILE, Use.UPDATE),
        reads("fp"),
        reads("offset", optional=True),
        TMP._replace(output=True),
        DST,
    ],
    "TQUANT<quant_type, dst, src, fp, tmp>(dst, src, fp, tmp, &offset)",
    must.among("quant_type", "INT8_SYM", "INT8_ASYM"),
    must.when("for INT8_ASYM", _is_asymmetric, must.has("offset"), must.hold_types_of("tquant", "INT8_ASYM")),
    must.when(
        "for INT8_SYM",
        lambda op: not _is_asymmetric(op),
        must.lacks("offset"),
        must.hold_types_of("tquant", "INT8_SYM"),
    ),
    must.same_valid("src dst"),
    must.on(
        Arch.A3,
        must.row_major("src dst tmp"),
        must.same_shape("src tmp"),
        must.same_valid("src tmp"),
        must.each(
            "fp offset",
            "must be one col_major column",
            lambda t: t.blayout == "col_major" and t.valid_cols in (1, None),
        ),
        must.same_valid("fp offset dst", ROWS),
    ),
    attributes=[QUANT_TYPE],
    syntax=InsOuts("src fp offset dst tmp"),
    scratch=_quantisation_scratch,
    apart=clear_of("src fp offset"),
    inner=on_a3(V_BARRIER),
)
instruction(
    "tdequant",
    "Subtracts each row's offset and multiplies by its scale, giving f32.",
    [SRC, reads("scale"), reads("offset"), DST],
    "TDEQUANT(dst, src, scale, offset)",
    must.on(Arch.A3, must.row_major("src dst")),
    apart=clear_of("src scale offset"),
    inner=on_a3(SCALAR_DETOUR),
)
