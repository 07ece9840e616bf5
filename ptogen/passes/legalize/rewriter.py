"""Builds what stands in for an instruction: other windows on its tiles, and loops and branches around it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ptogen.dialects.pto.tiles import VALID_ROLES, storage_type
from ptogen.ir.builder import Builder
from ptogen.ir.nodes import Block, Module, Operation, Value
from ptogen.ir.types import INDEX, ScalarType, TileType, ViewType
from ptogen.target import Arch, Pipe, Space

Size = int | Value


class Rewriter(Builder):
    """Collects the ops that replace `subject`, which stays among them unless a rewrite leaves it out."""

    def __init__(self, subject: Operation, arch: Arch) -> None:
        super().__init__(Block(), subject.location)
        self.subject, self.arch = subject, arch

    def keep(self, **operands: Value) -> None:
        for role, value in operands.items():
            self.subject.set(role, value)
        self.block.append(self.subject)

    def index(self, size: Size) -> Value:
        return size if isinstance(size, Value) else self.constant(size)

    def least(self, first: Size, second: Size) -> Size:
        if isinstance(first, int) and isinstance(second, int):
            return min(first, second)
        return self.binary("arith.minsi", self.index(first), self.index(second))

    def valid_shape(self, tile: Value) -> list[Size]:
        asked = self.op("pto.get_validshape", [INDEX, INDEX], source=tile).results if None in tile.tile.valid else ()
        return [asked[axis] if size is None else size for axis, size in enumerate(tile.tile.valid)]

    def window(
        self, tile: Value, valid: Sequence[Size], corner: Sequence[Size] = (0, 0), shape: Sequence[int] = ()
    ) -> Value:
        """A subview. Its valid shape is dynamic where a value gives it."""
        rows, cols = shape or tile.tile.shape
        valid_rows, valid_cols = (None if isinstance(size, Value) else size for size in valid)
        type_ = replace(tile.tile, rows=rows, cols=cols, valid_rows=valid_rows, valid_cols=valid_cols)
        sizes = dict(zip(VALID_ROLES, map(self.index, valid), strict=True))
        offsets = [self.index(offset) for offset in corner]
        return self.value(
            "pto.subview", type_, f"{tile.name}_part", source=tile, offsets=offsets, sizes=[rows, cols], **sizes
        )

    def dynamic(self, tile: Value) -> Value:
        """The same tile, with its valid shape out of its type."""
        if tile.tile.valid == (None, None):
            return tile
        return self.window(tile, [self.index(size) for size in self.valid_shape(tile)])

    def retyped(self, tile: Value, type_: TileType, valid: Sequence[Size], suffix: str) -> Value:
        """Another tile on the same bytes."""
        whole = replace(type_, valid_rows=type_.rows, valid_cols=type_.cols)
        value = self.value("pto.treshape", whole, f"{tile.name}_{suffix}", src=tile)
        return value if tuple(valid) == whole.shape else self.window(value, valid)

    def as_rows(self, tile: Value) -> Value:
        """A column-major tile as the row-major one whose rows are its columns."""
        stored = storage_type(tile)
        turned = replace(stored, rows=stored.cols, cols=stored.rows, blayout="row_major")
        return self.retyped(tile, turned, self.valid_shape(tile)[::-1], "rows")

    def bitcast(self, value: Value, element: ScalarType) -> Value:
        if isinstance(value.type, ScalarType):
            return self.value("builtin.unrealized_conversion_cast", element, source=value)
        if storage_type(value) == value.type:
            return self.value("pto.bitcast", replace(value.tile, element=element), f"{value.name}_{element}", src=value)
        return self.retyped(value, replace(storage_type(value), element=element), self.valid_shape(value), str(element))

    def scratch(self, element: ScalarType, shape: Sequence[int], valid: Sequence[Size] = ()) -> Value:
        valid = valid or shape
        valid_rows, valid_cols = (None if isinstance(size, Value) else size for size in valid)
        sizes = {role: size for role, size in zip(VALID_ROLES, valid, strict=True) if isinstance(size, Value)}
        type_ = TileType(Space.VEC, shape[0], shape[1], element, valid_rows, valid_cols)
        return self.value("pto.alloc_tile", type_, "scratch", **sizes)

    def barrier(self, pipe: Pipe) -> None:
        """Orders the steps of a rewrite, also in a kernel that brings its own sync."""
        self.op("pto.barrier", pipe=pipe).is_inserted = True

    def part_of_view(self, view: Value, axis: int, start: Value, size: Value) -> Value:
        assert isinstance(view.type, ViewType)
        offsets, sizes, shape = [], [], list(view.type.shape)
        shape[axis] = None
        for at, fixed in enumerate(view.type.shape):
            offsets.append(start if at == axis else self.constant(0))
            if at == axis or fixed is not None:
                sizes.append(size if at == axis or fixed is None else self.constant(fixed))
            else:
                sizes.append(
                    self.value("pto.get_tensor_view_dim", INDEX, tensor_view=view, dim_index=self.constant(at))
                )
        type_ = ViewType(tuple(shape), view.type.element, partition=True)
        return self.value("pto.partition_view", type_, f"{view.name}_part", source=view, offsets=offsets, sizes=sizes)

    @contextmanager
    def bands(self, length: Size, step: int) -> Iterator[Value]:
        """A loop, which gives the start of each band."""
        loop = self.loop(self.constant(0), self.index(length), self.constant(step), name="band")
        with self.inside(loop.body):
            yield loop.body.arguments[0]
            self.op("scf.yield")

    def band_of(self, tile: Value, axis: int, start: Value, step: int) -> tuple[Value, Value]:
        """Up to `step` rows or columns of a tile, and how many of them are valid."""
        valid, shape = self.valid_shape(tile), list(storage_type(tile).shape)
        left = self.binary("arith.maxsi", self.binary("arith.subi", self.index(valid[axis]), start), self.constant(0))
        valid[axis] = count = self.binary("arith.minsi", left, self.constant(step))
        shape[axis] = min(step, shape[axis])
        return self.window(tile, valid, (0, start) if axis else (start, 0), shape), count

    @contextmanager
    def unless_empty(self, tile: Value) -> Iterator[None]:
        rows, cols = map(self.index, self.valid_shape(tile))
        count = self.binary("arith.muli", rows, cols)
        branch = self.branch(self.compare("ne", count, self.constant(0)))
        with self.inside(branch.body):
            yield
            self.op("scf.yield")


Steps = Callable[[Rewriter], object]
Rewrite = Callable[[Operation], Steps | None]  # None for an op that is legal


def apply_rewrites(module: Module, rewrites: Mapping[str, Rewrite]) -> None:
    replacements: dict[Operation, list[Operation]] = {}
    blocks: dict[Block, None] = {}
    for op in module.find(rewrites) if rewrites else ():
        if steps := rewrites[op.name](op):
            assert op.parent
            blocks[op.parent] = None
            steps(rewriter := Rewriter(op, module.arch))
            replacements[op] = rewriter.block.ops
    for block in blocks:
        block.set_ops([new for op in block.ops for new in replacements.get(op, (op,))])
