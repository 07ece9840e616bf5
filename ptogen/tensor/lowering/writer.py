"""Writes PTO operations, with index arithmetic and conditions that fold while they are known."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ptogen.ir.builder import Builder, make
from ptogen.ir.definition import DEFINITIONS, assign_roles
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import INDEX, PointerType, TileType, Type, ViewType
from ptogen.symbolic.folding import evaluate, fold
from ptogen.target import Arch
from ptogen.tensor.block.types import Index

Condition = bool | Value


class PtoWriter(Builder):
    def __init__(self, function: Operation, arch: Arch) -> None:
        super().__init__(function.body, function.location)
        self.arch = arch
        self.entry = function.body
        self._reshapes: dict[tuple[Value, Type, Block], Value] = {}
        self._constants: dict[tuple[str, Type], Value] = {}

    def constant(self, number: float, type_: Type = INDEX) -> Value:
        """One op for each number, at the top of the function."""
        key = (repr(number), type_)
        if key not in self._constants:
            op = make("arith.constant", self.location, [type_], value=number)
            op.parent = self.entry
            self.entry.ops.insert(len(self._constants), op)
            self._constants[key] = op.result
        return self._constants[key]

    def at(self, index: Index) -> Value:
        return self.constant(index) if isinstance(index, int) else index

    def cast(self, name: str, source: Value, type_: Type) -> Value:
        return source if source.type is type_ else self.value(f"arith.{name}", type_, source=source)

    def as_index(self, integer: Value) -> Index:
        return self.cast("index_cast", integer, INDEX) if integer.constant is None else int(integer.constant)

    def index(self, function: str, left: Index, right: Index) -> Index:
        numbers = [each if isinstance(each, int) else None for each in (left, right)]
        folded = fold(function, [left, right], numbers)
        return self.binary(f"arith.{function}", self.at(left), self.at(right)) if folded is None else folded

    def advanced(self, offset: Index, steps: Index, stride: Index) -> Index:
        return self.index("addi", offset, self.index("muli", steps, stride))

    def clamp(self, index: Index, highest: int) -> Index:
        return self.index("minsi", self.index("maxsi", index, 0), highest)

    def test(self, predicate: str, left: Index, right: Index) -> Condition:
        if isinstance(left, int) and isinstance(right, int):
            return bool(evaluate(f"cmpi.{predicate}", [left, right]))
        return self.compare(predicate, self.at(left), self.at(right))

    def all_of(self, *conditions: Condition) -> Condition:
        if False in conditions:
            return False
        total: Condition = True
        for condition in conditions:
            if isinstance(condition, Value):
                total = self.binary("arith.andi", total, condition) if isinstance(total, Value) else condition
        return total

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        return self.value("arith.select", then.type, condition=condition, true_value=then, false_value=otherwise)

    def cases(self, condition: Condition) -> Iterator[bool]:
        """Iterates over True and False, writing into that arm of a branch; a known condition has one case."""
        if isinstance(condition, bool):
            yield condition
            return
        op = self.branch(condition, with_else=True)
        for holds, block in zip((True, False), op.blocks, strict=True):
            with self.body(block):
                yield holds
        if len(op.regions[1][0].ops) == 1:
            op.regions = [op.regions[0], []]

    def when(self, condition: Condition) -> Iterator[None]:
        """Iterates once, writing what runs if the condition holds; not at all if it is known to fail."""
        return (None for holds in self.cases(condition) if holds)

    def unless(self, condition: Condition) -> Iterator[None]:
        if isinstance(condition, bool):
            return self.when(not condition)
        if condition.op and condition.op.attrs.get("predicate") == "eq":
            return self.when(self.compare("ne", *condition.op.operands))
        return self.when(self.binary("arith.xori", condition, self.constant(1, condition.type)))

    @contextmanager
    def counting(self, start: Index, stop: Index, step: int = 1, name: str = "i") -> Iterator[Index]:
        if isinstance(start, int) and isinstance(stop, int) and start < stop <= start + step:
            yield start
            return
        loop = self.loop(self.at(start), self.at(stop), self.at(step), name=name)
        with self.body(loop.body):
            yield loop.body.arguments[0]

    @contextmanager
    def body(self, block: Block) -> Iterator[None]:
        with self.inside(block):
            yield
            self.op("scf.yield")

    def instruction(self, name: str, ins: Sequence[Value], out: Value, **attributes: Any) -> Value:
        """An instruction with its operands in the order of its `ins(...)`. Returns `out`."""
        op = self.op(f"pto.{name}", **attributes)
        for is_output, values in (False, ins), (True, [out]):
            roles = assign_roles([each for each in DEFINITIONS[op.name].operands if each.output == is_output], values)
            assert roles, f"{name} does not take these operands"
            for role, value in zip(roles, values, strict=True):
                op.add(role, value)
        return out

    def allocate(self, type_: TileType, name: str = "") -> Value:
        return self.value("pto.alloc_tile", type_, name)

    def reinterpret(self, tile: Value, **changes: Any) -> Value:
        type_ = replace(tile.tile, **changes)
        if type_ == tile.type:
            return tile
        if (tile, type_, self.block) not in self._reshapes:
            self._reshapes[tile, type_, self.block] = self.value("pto.treshape", type_, tile.name, src=tile)
        return self._reshapes[tile, type_, self.block]

    def corner(self, tile: Value, rows: Index, columns: Index) -> Value:
        """The tile with another valid shape."""
        return tile if (rows, columns) == tile.tile.valid else self.window(tile, 0, tile.tile.shape, rows, columns)

    def cropped(self, tile: Value, columns: int) -> Value:
        """The tile under a type with less padding, for instructions that want that; its rows stay where they are."""
        if columns >= tile.tile.cols:
            return tile
        rows, valid_rows, valid_columns = tile.tile.rows, *tile.tile.valid
        assert valid_rows and valid_columns
        return self.window(tile, 0, (rows, columns), valid_rows, valid_columns)

    def row(self, tile: Value, row: Index, columns: Index) -> Value:
        if tile.tile.rows == 1:
            return self.corner(tile, 1, columns)
        return self.window(tile, row, (1, tile.tile.cols), 1, columns)

    def window(self, tile: Value, first: Index, shape: tuple[int, int], rows: Index, columns: Index) -> Value:
        valid_rows, valid_cols = (size if isinstance(size, int) else None for size in (rows, columns))
        return self.value(
            "pto.subview",
            replace(tile.tile, rows=shape[0], cols=shape[1], valid_rows=valid_rows, valid_cols=valid_cols),
            source=tile,
            offsets=[self.at(first), self.at(0)],
            sizes=list(shape),
            valid_row=self.at(rows),
            valid_col=self.at(columns),
        )

    def view(self, pointer: Value, offset: Index, rows: Index, columns: Index, stride: Index) -> Value:
        """Rows of contiguous elements in global memory."""
        assert isinstance(pointer.type, PointerType)
        name, element, sizes = pointer.name, pointer.type.element, [self.at(rows), self.at(columns)]
        if offset != 0:
            pointer = self.value("pto.addptr", pointer.type, ptr=pointer, offset=self.at(offset))
        strides = [self.at(stride), self.at(1)]
        whole = ViewType((None, None), element)
        view = self.value("pto.make_tensor_view", whole, ptr=pointer, shape=sizes, strides=strides, layout="nd")
        part = ViewType(tuple(size.constant for size in sizes), element, partition=True)
        return self.value(
            "pto.partition_view", part, f"{name}_part", source=view, offsets=[self.at(0)] * 2, sizes=sizes
        )

    def place(self, tile: Value, row: Index, column: Index) -> Index:
        """The offset of an element, for `get` and `set`."""
        return self.index("addi", self.index("muli", row, tile.tile.cols), column)

    def get(self, tile: Value, offset: Index) -> Value:
        return self.value("pto.tgetval", tile.tile.element, src=tile, offset=self.at(offset))

    def set(self, tile: Value, offset: Index, scalar: Value) -> None:
        self.op("pto.tsetval", dst=tile, offset=self.at(offset), val=scalar)
