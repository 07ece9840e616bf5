"""The types of values. Each prints as its MLIR spelling, and a dynamic size is None."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from ptogen.target import Space

Shape = tuple[int | None, ...]
ON_CUBE = "#block.cube"  # marks a tensor that lives in the cube core's memories


class Type:
    __slots__ = ()


class ScalarType(Type):
    """There is one object for each spelling, so `is` compares them. `bits` is what one element takes in memory."""

    __slots__ = ("bits", "bytes", "element", "is_float", "is_integer", "is_unsigned", "name")
    shape, size, on_cube = (), 1, False  # as a block

    def __init__(self, name: str, bits: int, is_float: bool) -> None:
        self.name = name
        self.element = self
        self.bits = bits
        self.bytes = (bits + 7) // 8
        self.is_float = is_float
        self.is_integer = not is_float  # `index` too
        self.is_unsigned = name.startswith("ui")

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, ...]:
        return scalar_type, (self.name,)


_FLOAT_BITS = {
    **{"f16": 16, "bf16": 16, "f32": 32, "tf32": 32, "f64": 64, "!pto.bf16x2": 32, "!pto.hif8x2": 16},
    **dict.fromkeys(["f8E4M3", "f8E4M3FN", "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E5M2", "f8E5M2FNUZ", "f8E8M0FNU"], 8),
    **dict.fromkeys(["!pto.hif8", "!pto.f8E8M0", "!pto.f4E1M2x2", "!pto.f4E2M1x2"], 8),  # fp4 comes in pairs
}
_INTEGER_BITS = {"index": 64} | {f"{sign}i{bits}": bits for sign in ("", "s", "u") for bits in (1, 4, 8, 16, 32, 64)}
SCALAR_NAMES = frozenset(_FLOAT_BITS) | frozenset(_INTEGER_BITS)


@cache
def scalar_type(name: str) -> ScalarType:
    return ScalarType(name, _FLOAT_BITS.get(name) or _INTEGER_BITS[name], name in _FLOAT_BITS)


INDEX, I1, I8, I16, I32, I64 = map(scalar_type, ("index", "i1", "i8", "i16", "i32", "i64"))
UI8, UI32 = map(scalar_type, ("ui8", "ui32"))
F16, BF16, F32, F64 = map(scalar_type, ("f16", "bf16", "f32", "f64"))


def spell_shape(shape: Shape, element: Type | None = None) -> str:
    sizes = ["?" if size is None else str(size) for size in shape]
    return "x".join(sizes if element is None else [*sizes, str(element)])


class _Compound(Type):
    """Two are equal when they are spelled alike, which is quick to compare and to hash."""

    def _spell(self) -> str:
        raise NotImplementedError

    @cached_property
    def _spelling(self) -> str:
        return self._spell()

    def __repr__(self) -> str:
        return self._spelling

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, _Compound) and self._spelling == other._spelling)

    def __hash__(self) -> int:
        return hash(self._spelling)


@dataclass(frozen=True, repr=False, eq=False)
class PointerType(_Compound):
    element: ScalarType
    space: Space = Space.GM
    shape, size, on_cube = (), 1, False  # as a block

    def _spell(self) -> str:
        return f"!pto.ptr<{self.element}{'' if self.space is Space.GM else f', {self.space}'}>"


@dataclass(frozen=True, repr=False, eq=False)
class ViewType(_Compound):
    """A strided view of global memory, or the part of one that a transfer moves."""

    shape: Shape
    element: ScalarType
    partition: bool = False

    def _spell(self) -> str:
        return f"!pto.{'partition_' if self.partition else ''}tensor_view<{spell_shape(self.shape, self.element)}>"


BoxOrder = Literal["row_major", "col_major"]
InnerOrder = Literal["none_box", "row_major", "col_major"]
_LAYOUTS = {
    ("row_major", "none_box"): "ND",
    ("col_major", "none_box"): "DN",
    ("col_major", "row_major"): "NZ",
    ("row_major", "col_major"): "ZN",
    ("row_major", "row_major"): "ZZ",
    ("col_major", "col_major"): "NN",
}


@dataclass(frozen=True, repr=False, eq=False)
class TileType(_Compound):
    space: Space
    rows: int
    cols: int
    element: ScalarType
    valid_rows: int | None
    valid_cols: int | None
    blayout: BoxOrder = "row_major"
    slayout: InnerOrder = "none_box"
    fractal: int = 512
    pad: int = 0  # null, zero, max, min
    compact: int = 0  # null, normal, row plus one

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.cols

    @cached_property
    def valid(self) -> tuple[int | None, int | None]:
        return self.valid_rows, self.valid_cols

    @cached_property
    def layout(self) -> str:
        """ND, DN, NZ, ZN, ZZ or NN."""
        return _LAYOUTS[self.blayout, self.slayout]

    @cached_property
    def box(self) -> tuple[int, int]:
        """The rows and columns of one fractal; (1, 1) where the tile has none."""
        if self.slayout == "none_box":
            return 1, 1
        if self.fractal == 1024:
            return 16, 16
        across = 2 if self.fractal == 32 else 32 // self.element.bytes
        return (16, across) if self.slayout == "row_major" else (across, 16)

    @cached_property
    def bytes(self) -> int:
        rows, cols = self.rows, self.cols
        if self.compact == 2:
            rows, cols = (rows, cols + 1) if self.blayout == "row_major" else (rows + 1, cols)
        return rows * cols * self.element.bytes

    @cached_property
    def packing(self) -> tuple[int, int]:
        """The numbers in one element, down and across: the IR counts fp4 in pairs along the contiguous axis."""
        if "f4E" not in self.element.name:
            return 1, 1
        return (1, 2) if self.blayout == "row_major" else (2, 1)

    @cached_property
    def steps(self) -> tuple[int, int]:
        """Elements from the tile's start to (r, c), for r and c on the edge of a box: `r * steps[0] + c * steps[1]`."""
        height, width = self.box
        spare = self.compact == 2
        return (self.cols + spare, height) if self.blayout == "row_major" else (width, self.rows + spare)

    def _spell(self) -> str:
        parts = [self.space, spell_shape(self.shape, self.element)]
        if self.valid != self.shape:
            parts.append(f"valid={spell_shape(self.valid)}")
        for field in ("blayout", "slayout", "fractal", "pad", "compact"):
            if getattr(self, field) != getattr(TileType, field):
                parts.append(f"{field}={getattr(self, field)}")
        return f"!pto.tile_buf<{', '.join(parts)}>"


@dataclass(frozen=True, repr=False, eq=False)
class MultiTileType(_Compound):
    tile: TileType
    count: int

    def _spell(self) -> str:
        return f"!pto.multi_tile_buf<{self.tile}, count={self.count}>"


@dataclass(frozen=True, repr=False, eq=False)
class ShapedType(_Compound):
    """A `tensor`, `memref`, `vector` or `!pto.local_array`. `extras` are layout and memory space, as written."""

    kind: str
    shape: Shape
    element: Type
    extras: tuple[str, ...] = ()
    ranked: bool = True

    @cached_property
    def size(self) -> int:
        return math.prod(size or 0 for size in self.shape)

    @cached_property
    def on_cube(self) -> bool:
        return ON_CUBE in self.extras

    def _spell(self) -> str:
        sizes = spell_shape(self.shape, self.element) if self.ranked else f"*x{self.element}"
        return f"{self.kind}<{', '.join([sizes, *self.extras])}>"


@dataclass(frozen=True, repr=False, eq=False)
class StructType(_Compound):
    fields: tuple[Type, ...]

    def _spell(self) -> str:
        return f"!pto.struct<{', '.join(map(str, self.fields))}>"


@dataclass(frozen=True, repr=False, eq=False)
class FunctionType(_Compound):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def _spell(self) -> str:
        results = ", ".join(map(str, self.results))
        return f"({', '.join(map(str, self.inputs))}) -> {results if len(self.results) == 1 else f'({results})'}"


@dataclass(frozen=True, repr=False, eq=False)
class OpaqueType(_Compound):
    """Any other dialect type, such as `!pto.pipe` or `!tt.ptr<f32>`. `body` is the text between its brackets."""

    name: str
    body: str = ""

    def _spell(self) -> str:
        return f"{self.name}<{self.body}>" if self.body else self.name
