"""The C++ spelling of types, numbers and strings."""

import math
from functools import lru_cache

from ptogen.dialects.arith import MERGE_COUNTS
from ptogen.ir.attributes import float_bits, float_from_bits
from ptogen.ir.types import F32, F64, I1, PointerType, ScalarType, ShapedType, TileType, Type
from ptogen.parser.types import BadType, parse_space
from ptogen.target import Space

_SCALARS = {
    **{f"{sign}i{bits}": f"{'u' * (sign == 'u')}int{bits}_t" for sign in ("", "s", "u") for bits in (8, 16, 32, 64)},
    **{"i1": "bool", "index": "int64_t", "i4": "int4b_t", "f16": "half", "bf16": "bfloat16_t"},
    **{"f32": "float", "f64": "double", "!pto.hif8": "hifloat8_t"},
    **dict.fromkeys(["f8E4M3", "f8E4M3FN", "f8E4M3FNUZ", "f8E4M3B11FNUZ"], "float8_e4m3_t"),
    **dict.fromkeys(["f8E5M2", "f8E5M2FNUZ"], "float8_e5m2_t"),
    **dict.fromkeys(["!pto.f8E8M0", "f8E8M0FNU"], "float8_e8m0_t"),
    **{"!pto.f4E1M2x2": "float4_e1m2x2_t", "!pto.f4E2M1x2": "float4_e2m1x2_t"},
}
_QUALIFIERS = {
    Space.GM: "__gm__",
    Space.VEC: "__ubuf__",
    Space.MAT: "__cbuf__",
    Space.LEFT: "__ca__",
    Space.RIGHT: "__cb__",
    Space.ACC: "__cc__",
    Space.BIAS: "__gm__",
    Space.SCALING: "__fbuf__",
}
_ORDERS = {"row_major": "RowMajor", "col_major": "ColMajor", "none_box": "NoneBox"}
_PADS, _COMPACT = ("Null", "Zero", "Max", "Min"), ("Null", "Normal", "RowPlusOne")
_USUAL_LAYOUTS = {Space.VEC: "ND", Space.MAT: "NZ"}
_TILE_DEFAULTS = ("SLayout::NoneBox", "512", "PadValue::Null", "CompactMode::Null")


class Unsupported(Exception):
    """The op being written has no C++ form."""


def as_pointer(type_: Type) -> PointerType | None:
    """Older files give pointers as memrefs."""
    if isinstance(type_, ShapedType) and type_.kind == "memref" and isinstance(type_.element, ScalarType):
        spaces = [extra for extra in type_.extras if "address_space" in extra]
        try:
            return PointerType(type_.element, parse_space(spaces[0]) if spaces else Space.GM)
        except BadType as fault:
            raise Unsupported(str(fault)) from None
    return type_ if isinstance(type_, PointerType) else None


def _tile(tile: TileType) -> str:
    scales = tile.packing
    shape = [str(size * scale) for size, scale in zip(tile.shape, scales, strict=True)]
    valid = ["DYNAMIC" if size is None else str(size * scale) for size, scale in zip(tile.valid, scales, strict=True)]
    rest = [f"SLayout::{_ORDERS[tile.slayout]}", str(tile.fractal)]
    rest += [f"PadValue::{_PADS[tile.pad]}", f"CompactMode::{_COMPACT[tile.compact]}"]
    while rest and rest[-1] == _TILE_DEFAULTS[len(rest) - 1]:
        rest.pop()
    rest = [f"BLayout::{_ORDERS[tile.blayout]}", *valid, *rest]
    if rest == ["BLayout::RowMajor", *shape]:
        rest = []
    return f"Tile<{', '.join([f'TileType::{_tile_role(tile)}', spell(tile.element), *shape, *rest])}>"


@lru_cache(maxsize=4096)
def tile_alias(tile: TileType) -> tuple[str, str]:
    """A name such as VecF32_16x64, with a suffix for each unusual part, and the type that it stands for."""
    parts = [f"{_tile_role(tile)}{type_tag(tile.element)}", f"{tile.rows}x{tile.cols}"]
    if tile.layout != _USUAL_LAYOUTS.get(tile.space, tile.layout):
        parts.append(tile.layout.capitalize())
    if tile.valid != tile.shape:
        sizes = "x".join("N" if size is None else str(size) for size in tile.valid)
        parts.append("Dyn" if sizes == "NxN" else f"Valid{sizes}")
    parts += [f"Pad{_PADS[tile.pad]}"] * bool(tile.pad) + ["Compact"] * bool(tile.compact)
    return "_".join(parts), _tile(tile)


def _tile_role(tile: TileType) -> str:
    if tile.space is Space.SCALING and "E8M0" in tile.element.name and tile.layout in ("ZZ", "NN"):
        return "ScaleLeft" if tile.layout == "ZZ" else "ScaleRight"
    return tile.space.capitalize()


@lru_cache(maxsize=4096)
def spell(type_: Type) -> str:
    if isinstance(type_, ScalarType) and type_.name in _SCALARS:
        return _SCALARS[type_.name]
    if isinstance(type_, TileType):
        return _tile(type_)
    if str(type_) == MERGE_COUNTS:
        return "MrgSortExecutedNumList"
    if pointer := as_pointer(type_):
        return f"{_QUALIFIERS[pointer.space]} {spell(pointer.element)}*"
    raise Unsupported(f"a value of type {type_} has no C++ form here")


def type_tag(element: ScalarType) -> str:
    """The element's part in the name of an alias, as in VecF32_16x64."""
    return element.name.removeprefix("!pto.").capitalize()


def integer_literal(number: int) -> str:
    if number == -(1 << 63):
        return "INT64_MIN"
    return f"{number}ULL" if number >> 63 > 0 else str(number)


@lru_cache(maxsize=4096)
def _shortest(bits: int) -> float:
    """The number with the fewest digits that gives this f32."""
    number = float_from_bits(bits, F32)
    return next(short for digits in range(1, 10) if float_bits(short := float(f"{number:.{digits}g}"), F32) == bits)


def _float_literal(number: float, type_: ScalarType) -> str:
    suffix = "" if type_ is F64 else "f"
    if not math.isfinite(number):
        return f'__builtin_nan{suffix}("")' if math.isnan(number) else f"{'-' * (number < 0)}__builtin_inf{suffix}()"
    return repr(number if type_ is F64 else _shortest(float_bits(number, F32))) + suffix


def literal(number: float, type_: ScalarType) -> str:
    """A constant of exactly this type."""
    if type_ is I1:
        return "true" if number else "false"
    name = spell(type_)
    if type_.is_float:
        text = _float_literal(float(number), type_)
        return text if name in ("float", "double") else f"{name}({text})"
    text = integer_literal(int(number))
    return text if name == "int32_t" and number != -(1 << 31) else f"{name}({text})"


def string_literal(text: str) -> str:
    """Octal escapes leave nothing that C++, or a front end's edits of the text, could take for code."""
    plain = "".join(
        "\\n" if byte == 10 else chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return '"' + plain.replace("AICORE", "\\101ICORE").replace("Tensor", "\\124ensor") + '"'


def comment(text: str) -> str:
    """Text that cannot end or prolong a `//` comment."""
    return "".join(each if " " <= each <= "~" and each not in "\\?" else " " for each in text).rstrip()
