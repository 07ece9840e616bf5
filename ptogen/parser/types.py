"""Reads a type from its spelling. Kernels repeat a few spellings thousands of times, so each is read once."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from ptogen.common.diagnostics import suggestion
from ptogen.ir.types import (
    SCALAR_NAMES,
    MultiTileType,
    OpaqueType,
    PointerType,
    ScalarType,
    Shape,
    ShapedType,
    StructType,
    TileType,
    Type,
    ViewType,
    scalar_type,
)
from ptogen.parser.scanner import MAX_BRACKET_DEPTH, split_parameters
from ptogen.target import Space

_SIZES = re.compile(r"((?:(?:\d+|\?|\*)\s*x\s*)*)(.*)", re.DOTALL)
_SPACES = {space.value: space for space in Space} | {"ub": Space.VEC, "l1": Space.MAT, "bt": Space.BIAS}
_SPACES |= {"l0a": Space.LEFT, "l0b": Space.RIGHT, "l0c": Space.ACC, "fb": Space.SCALING}
_TILE_KEYWORDS: dict[str, dict[str, Any]] = {
    "blayout": {word: word for word in ("row_major", "col_major")},
    "slayout": {word: word for word in ("none_box", "row_major", "col_major")},
    "fractal": {"32": 32, "512": 512, "1024": 1024},
    "pad": {"0": 0, "1": 1, "2": 2, "3": 3, "null": 0, "zero": 1, "max": 2, "min": 3},
    "compact": {"0": 0, "1": 1, "2": 2, "null": 0, "normal": 1, "row_plus_one": 2},
}
_MAX_TILE_ELEMENTS = 1 << 28  # far past any memory, and its bytes still fit the library's int
_PTO_HANDLES = ("!pto.pipe", "!pto.async_session", "!pto.async_event", "!pto.prefetch_async_context")


class BadType(ValueError):
    pass


def _size(text: str) -> int | None:
    text = text.strip()
    if text in ("?", "-1"):
        return None
    if not (text.isascii() and text.isdigit()) or len(text) > 19:
        raise BadType(f"'{text}' is no size; expected a whole number or '?'")
    return int(text)


def _shape_and_element(text: str) -> tuple[Shape, Type]:
    match = _SIZES.fullmatch(text)
    assert match
    return tuple(_size(size) for size in match[1].split("x")[:-1]), parse_type(match[2])


def _scalar(type_: Type) -> ScalarType:
    if not isinstance(type_, ScalarType):
        raise BadType(f"the element type must be an integer or a float, not {type_}")
    return type_


def parse_space(text: str) -> Space:
    word = text.removeprefix("#pto.address_space<").removesuffix(">").strip().lower()
    if word not in _SPACES:
        raise BadType(f"'{text}' is no memory; expected one of {', '.join(Space)}")
    return _SPACES[word]


def _tile(parameters: list[str]) -> TileType:
    fields: dict[str, str] = {}
    for position, parameter in enumerate(parameters):
        name, equals, value = (part.strip() for part in parameter.partition("="))
        if not equals:
            name, value = ("loc", "shape", name)[min(position, 2)], name
        if name in fields:
            raise BadType(f"the tile gives '{name}' twice")
        fields[name] = value
    try:
        space = parse_space(fields.pop("loc"))
        if "shape" in fields:
            shape, element = _shape_and_element(fields.pop("shape"))
        else:
            shape, element = (_size(fields.pop("rows")), _size(fields.pop("cols"))), parse_type(fields.pop("dtype"))
    except KeyError as missing:
        raise BadType(f"the tile lacks {missing}, as in !pto.tile_buf<vec, 16x64xf32>") from None
    if len(shape) != 2 or not shape[0] or not shape[1]:
        raise BadType("a tile has a fixed, positive number of rows and of columns, as in 16x64xf32")
    if shape[0] * shape[1] > _MAX_TILE_ELEMENTS:
        raise BadType(f"a tile has at most {_MAX_TILE_ELEMENTS:,} elements")
    valid = fields.pop("valid").split("x") if "valid" in fields else list(map(str, shape))
    if len(valid) != 2:
        raise BadType("a valid shape has two sizes, as in valid=?x64")
    rows, cols = _size(fields.pop("v_row", valid[0])), _size(fields.pop("v_col", valid[1]))
    for name, value in fields.items():
        if name not in _TILE_KEYWORDS:
            raise BadType(f"a tile has no '{name}'{suggestion(name, [*_TILE_KEYWORDS, 'valid'])}")
        if value not in _TILE_KEYWORDS[name]:
            raise BadType(f"{name} cannot be '{value}'; expected one of {', '.join(_TILE_KEYWORDS[name])}")
    settings = {name: _TILE_KEYWORDS[name][value] for name, value in fields.items()}
    return TileType(space, shape[0], shape[1], _scalar(element), rows, cols, **settings)


def _multi_tile(parameters: list[str]) -> MultiTileType:
    *slot, last = parameters
    name, _, count = last.partition("=")
    if name.strip() != "count" or not slot:
        raise BadType("a multi-slot tile ends in its count, as in !pto.multi_tile_buf<vec, 8x64xf32, count=2>")
    tile, slots = parse_type(slot[0]) if len(slot) == 1 else _tile(slot), _size(count)
    if not isinstance(tile, TileType) or slots is None or not 2 <= slots <= 16:
        raise BadType("a multi-slot tile holds from 2 to 16 slots of one tile type")
    return MultiTileType(tile, slots)


def _pointer(parameters: list[str]) -> PointerType:
    if len(parameters) > 2:
        raise BadType("a pointer has an element type and at most a memory, as in !pto.ptr<f32, gm>")
    return PointerType(_scalar(parse_type(parameters[0])), *map(parse_space, parameters[1:]))


def _view(partition: bool, parameters: list[str]) -> ViewType:
    shape, element = _shape_and_element(", ".join(parameters))
    return ViewType(shape, _scalar(element), partition)


def _shaped(kind: str, parameters: list[str]) -> ShapedType:
    if parameters[0].startswith("*x"):
        return ShapedType(kind, (), parse_type(parameters[0][2:]), tuple(parameters[1:]), ranked=False)
    return ShapedType(kind, *_shape_and_element(parameters[0]), tuple(parameters[1:]))


def _struct(parameters: list[str]) -> StructType:
    return StructType(tuple(map(parse_type, parameters)))


def _event_ids(parameters: list[str]) -> OpaqueType:
    if len(parameters) != 1 or not _size(parameters[0]):
        raise BadType("an array of event ids has one positive size, as in !pto.eventid_array<4>")
    return OpaqueType("!pto.eventid_array", str(_size(parameters[0])))


_READERS: dict[str, Callable[[list[str]], Type]] = {
    "!pto.tile_buf": _tile,
    "!pto.multi_tile_buf": _multi_tile,
    "!pto.ptr": _pointer,
    "!pto.tensor_view": partial(_view, False),
    "!pto.partition_tensor_view": partial(_view, True),
    "!pto.struct": _struct,
    "!pto.eventid_array": _event_ids,
    **{kind: partial(_shaped, kind) for kind in ("tensor", "memref", "vector", "!pto.local_array")},
}


@lru_cache(maxsize=8192)
def parse_type(spelling: str) -> Type:
    """Raises BadType."""
    if spelling in SCALAR_NAMES:
        return scalar_type(spelling)
    name, bracket, body = spelling.partition("<")
    if bracket and body.endswith(">") and name in _READERS:
        return _READERS[name](split_parameters(body[:-1]))
    if name in _READERS:
        raise BadType(f"{name} needs its parameters in <...>, closed and at most {MAX_BRACKET_DEPTH} deep")
    if spelling in _PTO_HANDLES or (name[:1] == "!" and "." in name and not name.startswith("!pto.")):
        return OpaqueType(name, body[:-1].strip())
    if name.startswith("!pto.v") or name in ("!pto.mask", "!pto.align"):
        raise BadType(f"{name} belongs to the VPTO back end, which is not supported")
    raise BadType(f"expected a type, not '{spelling[:60]}'{suggestion(name, [*_READERS, *SCALAR_NAMES])}")
