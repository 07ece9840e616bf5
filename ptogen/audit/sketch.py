"""Writes the small kernels that are each pattern's evidence, with every type spelled out for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

SIDE = 256  # every array is a square of this side
ARRAYS = {"x": "f32", "y": "f32", "out": "f32", "a": "f16", "b": "f16", "narrow": "f16"}
_CUBE_LAYOUTS = {
    "mat": ", blayout=col_major, slayout=row_major",
    "left": ", slayout=row_major",
    "right": ", slayout=col_major",
    "acc": ", blayout=col_major, slayout=row_major, fractal=1024",
}


class Sketched(NamedTuple):
    name: str
    type: str
    shape: tuple[int, int] = (0, 0)


Index = int | Sketched


class Sketch:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._numbers = count()
        self._names: dict[str, int] = {}

    def text(self, name: str) -> str:
        parameters = ", ".join(f"%{array}: !pto.ptr<{element}>" for array, element in ARRAYS.items())
        return "\n".join(
            [f"func.func @{name}({parameters}) attributes {{pto.entry}} {{", *self._lines, "return", "}\n"]
        )

    def line(self, text: str) -> None:
        self._lines.append(text)

    def value(self, text: str, type_: str, hint: str = "", shape: tuple[int, int] = (0, 0)) -> Sketched:
        self._names[hint] = self._names.get(hint, 0) + 1
        name = f"%{hint}{'' if self._names[hint] == 1 else self._names[hint]}" if hint else f"%{next(self._numbers)}"
        self.line(f"{name} = {text}")
        return Sketched(name, type_, shape)

    def number(self, number: float | Sketched, type_: str = "") -> Sketched:
        if isinstance(number, Sketched):
            return number
        type_ = type_ or ("f32" if isinstance(number, float) else "index")
        return self.value(f"arith.constant {number} : {type_}", type_)

    def arith(self, name: str, lhs: Index, rhs: Index) -> Sketched:
        return self.value(f"arith.{name} {self.number(lhs).name}, {self.number(rhs).name} : index", "index")

    def vector_core(self) -> Sketched:
        return self.value(f"arith.index_cast {self.value('pto.get_subblock_idx', 'i64').name} : i64 to index", "index")

    def tile(
        self,
        name: str,
        rows: int = 16,
        cols: int = 64,
        element: str = "f32",
        space: str = "vec",
        more: str = "",
        at: int | None = None,
    ) -> Sketched:
        layout = more or _CUBE_LAYOUTS.get(space, ", blayout=col_major" if cols == 1 else "")
        type_ = f"!pto.tile_buf<{space}, {rows}x{cols}x{element}{layout}>"
        address = "" if at is None else f" addr = {self.number(at, 'i64').name}"
        return self.value(f"pto.alloc_tile{address} : {type_}", type_, name, (rows, cols))

    def slot(self, name: str, slots: int, turn: Sketched, rows: int = 16, cols: int = 64) -> Sketched:
        """One of several tiles, taken in turn."""
        if slots == 1:
            return self.tile(name, rows, cols)
        tile = f"!pto.tile_buf<vec, {rows}x{cols}xf32>"
        ring = f"!pto.multi_tile_buf<{tile}, count={slots}>"
        self._lines.insert(0, f"%{name}_slots = pto.alloc_multi_tile : {ring}")
        chosen = self.arith("remui", turn, slots).name
        return self.value(f"pto.multi_tile_get %{name}_slots[{chosen}] : {ring} -> {tile}", tile, name, (rows, cols))

    def op(self, name: str, result: Sketched, *operands: Sketched | float, attributes: str = "") -> Sketched:
        given = [self.number(each) for each in operands]
        names, types = ", ".join(each.name for each in given), ", ".join(each.type for each in given)
        self.line(f"pto.{name} ins({names} : {types}) outs({result.name} : {result.type}) {attributes}")
        return result

    def part(self, array: str, shape: tuple[int, int], row: Index = 0, col: Index = 0, pitch: int = SIDE) -> Sketched:
        def listed(*values: Index) -> str:
            return "[" + ", ".join(self.number(each).name for each in values) + "]"

        whole, part = (
            f"!pto.tensor_view<?x?x{ARRAYS[array]}>",
            f"!pto.partition_tensor_view<{shape[0]}x{shape[1]}x{ARRAYS[array]}>",
        )
        geometry = f"shape = {listed(SIDE * SIDE // pitch, pitch)}, strides = {listed(pitch, 1)}"
        view = self.value(f"pto.make_tensor_view %{array}, {geometry} : {whole}", whole).name
        box = f"offsets = {listed(row, col)}, sizes = {listed(*shape)}"
        return self.value(f"pto.partition_view {view}, {box} : {whole} -> {part}", part, f"{array}_part")

    def load(self, tile: Sketched, array: str = "x", row: Index = 0, col: Index = 0, pitch: int = SIDE) -> Sketched:
        return self.op("tload", tile, self.part(array, tile.shape, row, col, pitch))

    def store(
        self,
        tile: Sketched,
        array: str = "out",
        row: Index = 0,
        col: Index = 0,
        pitch: int = SIDE,
        attributes: str = "",
    ) -> None:
        self.op("tstore", self.part(array, tile.shape, row, col, pitch), tile, attributes=attributes)

    def reduce(self, name: str, source: Sketched) -> Sketched:
        return self.op(
            name, self.tile(name.removeprefix("t"), source.shape[0], 1), source, self.tile("scratch", *source.shape)
        )

    def operands(self, depth: Index = 0) -> tuple[Sketched, Sketched]:
        """Brings 64 x 64 parts of a and b to L0A and L0B."""
        staged = (
            self.load(self.tile("a_l1", 64, 64, "f16", "mat"), "a", 0, depth),
            self.load(self.tile("b_l1", 64, 64, "f16", "mat"), "b", depth),
        )
        left, right = self.tile("a_l0", 64, 64, "f16", "left"), self.tile("b_l0", 64, 64, "f16", "right")
        return self.op("tmov", left, staged[0]), self.op("tmov", right, staged[1])

    def product(self, depth: Index = 0) -> Sketched:
        return self.op("tmatmul", self.tile("product", 64, 64, "f32", "acc"), *self.operands(depth))

    @contextmanager
    def region(self, head: str) -> Iterator[None]:
        self.line(head + " {")
        yield
        self.line("}")

    @contextmanager
    def loop(self, stop: int, step: int = 1, start: int = 0) -> Iterator[Sketched]:
        bounds = [self.number(each).name for each in (start, stop, step)]
        self._names["i"] = self._names.get("i", 0) + 1
        counter = Sketched(f"%{'ijk'[self._names['i'] - 1]}", "index")
        with self.region(f"scf.for {counter.name} = {bounds[0]} to {bounds[1]} step {bounds[2]}"):
            yield counter
