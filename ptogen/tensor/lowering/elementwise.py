"""Selects vector instructions for broadcasts, element-wise functions and reductions."""

import math
from typing import NamedTuple

from ptogen.dialects.pto.op_table import converts
from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I8, I16, I32, I64, UI8, ScalarType
from ptogen.target import Arch
from ptogen.tensor.block.functions import ARITHMETIC, CONVERSIONS, DIVISIONS, UNARY
from ptogen.tensor.block.types import Index, Shape, round_up
from ptogen.tensor.lowering import tiles
from ptogen.tensor.lowering.scalars import scalar_function
from ptogen.tensor.lowering.tiles import is_tile, stored_shape, tile_type
from ptogen.tensor.lowering.writer import PtoWriter

_COMMUTATIVE = ("add", "mul", "max", "min")
_ROUNDINGS = {"floor": "FLOOR", "ceil": "CEIL", "trunc": "TRUNC", "round": "ROUND", "roundeven": "RINT"}
_SHIFTS = {"shli": "tshls", "shrsi": "tshrs"}
_BITWISE = {"andi": "tand", "ori": "tor"}
_REPEAT = 64  # the 32-bit elements that the vector unit takes in one step


class Input(NamedTuple):
    """A tile with the shape of the block that it holds, or a scalar that stands for a block of any shape."""

    value: Value
    shape: Shape


class Elementwise:
    """Makes one block of the given shape."""

    def __init__(self, w: PtoWriter, shape: Shape, element: ScalarType, name: str = "") -> None:
        self.w, self.shape, self.element, self.name = w, shape, element, name
        self.rows, self.columns = stored_shape(shape)

    def new(self, element: ScalarType | None = None) -> Value:
        return self.w.allocate(tile_type(element or self.element, self.rows, self.columns), self.name)

    def kind(self, operand: Input) -> str:
        """How the operand spreads over the result: "scalar", "whole", "col" (down each column) or "row"."""
        if not is_tile(operand.value):
            return "scalar"
        if math.prod(operand.shape) == self.rows * self.columns:
            return "whole"
        return "row" if self.rows == 1 or operand.shape[0] > 1 else "col"

    def spreading(self, operand: Input) -> Value:
        """The tile that a `trowexpand` or `tcolexpand` instruction takes."""
        if self.kind(operand) == "row":
            return tiles.as_column(self.w, operand.value)
        return Elementwise(self.w, (1, self.columns), operand.value.tile.element).whole(operand)

    def whole(self, operand: Input) -> Value:
        value, kind = operand.value, self.kind(operand)
        if kind == "whole":
            return value
        if kind == "scalar":
            assert isinstance(value.type, ScalarType)
            return tiles.fill(self.w, self.new(value.type), value)
        if value.tile.element is I64:
            return self.one_by_one("", [operand])
        element = value.tile.element
        # A2/A3's trowexpand asks the scalar unit for each row.
        if kind == "row" and self.rows > 2 and self.w.arch is Arch.A3:
            nothing = Input(self.w.constant(-0.0 if element.is_float else 0, element), ())
            return Elementwise(self.w, self.shape, element).with_row("add", self.whole(nothing), operand)
        return self.w.instruction(f"t{kind}expand", [self.spreading(operand)], self.new(element))

    def apply(self, function: str, operands: list[Input]) -> Value:
        w, first = self.w, operands[0]
        if function == "bitcast":
            return w.reinterpret(self.whole(first), element=self.element)
        if function in CONVERSIONS and converts(w.arch, first.value.dtype, self.element):
            return self.convert(first, "TRUNC" if function == "fptosi" else "RINT")
        if I64 in (*(each.value.dtype for each in operands), self.element):
            return self.one_by_one(function, operands)
        if function in ARITHMETIC:
            return self.arithmetic(ARITHMETIC[function], *operands)
        if function in UNARY:
            return w.instruction(UNARY[function], [self.whole(first)], self.new())
        if function == "negf":
            return w.instruction("tmuls", [self.whole(first), w.constant(-1.0, self.element)], self.new())
        if function in _ROUNDINGS:
            return self.convert(first, _ROUNDINGS[function])
        if function in _SHIFTS and self.kind(operands[1]) == "scalar":
            return w.instruction(_SHIFTS[function], [self.whole(first), operands[1].value], self.new())
        if function in _BITWISE:
            return w.instruction(_BITWISE[function], list(map(self.whole, operands)), self.new())
        if function == "select":
            return self.select(*operands)
        return self.compare(function[-2:], *operands) if "cmp" in function else self.one_by_one(function, operands)

    def convert(self, operand: Input, rounding: str) -> Value:
        w, source, result = self.w, self.whole(operand), self.new()
        source, target = w.cropped(source, result.tile.cols), w.cropped(result, source.tile.cols)
        # What becomes i8 or i16 is in range already, and A2/A3 is slower when told not to saturate.
        w.instruction("tcvt", [source], target, rmode=rounding, sat_mode="ON" if self.element in (I8, I16) else "OFF")
        return result

    def arithmetic(self, stem: str, left: Input, right: Input) -> Value:
        w, order = self.w, ("scalar", "row", "col", "whole")
        if stem in _COMMUTATIVE and order.index(self.kind(left)) < order.index(self.kind(right)):
            left, right = right, left
        kind, first = self.kind(right), self.whole(left)
        if kind == "scalar" and stem != "div":  # tdivs may multiply by a rounded reciprocal
            return w.instruction(f"t{stem}s", [first, right.value], self.new())
        if kind == "col":
            return w.instruction(f"tcolexpand{stem}", [first, self.spreading(right)], self.new())
        if kind == "row" and (self.element.is_float or stem not in ("sub", "mul")):
            return self.with_row(stem, first, right)
        return w.instruction(f"t{stem}", [first, self.whole(right)], self.new())

    def with_row(self, stem: str, whole: Value, for_each_row: Input) -> Value:
        scratch = self.scratch(round_up(min(self.rows, 256), 8), 32 // self.element.bytes)
        return self.w.instruction(f"trowexpand{stem}", [whole, self.spreading(for_each_row), scratch], self.new())

    def scratch(self, rows: int, columns: int) -> Value:
        """A temporary of this shape. A5's instructions take one, but leave it alone."""
        rows, columns = (1, 1) if self.w.arch is Arch.A5 else (rows, columns)
        return self.w.allocate(tile_type(self.element, rows, columns), "scratch")

    def in_one_row(self, tile: Value) -> Value:
        """A tile of 32-bit elements without padding as one long row, since some instructions work row by row."""
        return tile if self.columns % 8 else tiles.regrouped(self.w, tile, 1)

    def unpadded(self, tile: Value) -> Value:
        return self.w.cropped(tile, self.columns) if self.columns % 8 else self.in_one_row(tile)

    def compare(self, relation: str, left: Input, right: Input) -> Value:
        w, is_scalar = self.w, self.kind(right) == "scalar"
        first = self.in_one_row(self.whole(left))
        second = right.value if is_scalar else self.in_one_row(self.whole(right))
        rows, columns = tiles.valid_shape(first)
        mask = w.allocate(tile_type(UI8, rows, round_up(columns, _REPEAT) // 8), "mask")
        return w.instruction("tcmps" if is_scalar else "tcmp", [first, second], mask, cmpMode=relation)

    def select(self, mask: Input, then: Input, otherwise: Input) -> Value:
        choices, result = [self.in_one_row(self.whole(each)) for each in (then, otherwise)], self.new()
        self.w.instruction("tsel", [mask.value, *choices], self.in_one_row(result))
        return result

    def reduce(self, function: str, source: Value, axis: int) -> Value:
        name = ARITHMETIC[function].replace("add", "sum")
        if axis == 0:
            return self.w.instruction(f"tcol{name}", [source], self.new())
        rows, columns = tiles.valid_shape(source)
        pieces = columns // _REPEAT
        is_quick = self.w.arch is Arch.A5 or (self.element is F32 and rows * columns == 8192 and 8 <= rows <= 64)
        if not is_quick and columns % _REPEAT == 0 and pieces >= 4 and (rows == 1 or pieces % 8 == 0):
            # On A2/A3 a long row is folded one repeat after the other, but many short rows all at once.
            partial = Elementwise(self.w, (rows * pieces,), self.element)
            folded = partial.reduce(function, tiles.regrouped(self.w, source, rows * pieces), axis)
            return self.reduce(function, folded if rows == 1 else tiles.regrouped(self.w, folded, rows), axis)
        # A2/A3 folds a row's repeats there: a sum's in pairs, and others to an eighth at most.
        needed = max(_REPEAT, round_up(columns // (2 if name == "sum" else 8), _REPEAT))
        scratch, result = self.scratch(rows, min(columns, needed)), self.new()
        self.w.instruction(f"trow{name}", [source, scratch], tiles.as_column(self.w, result))
        return result

    def one_by_one(self, function: str, operands: list[Input]) -> Value:
        """On the scalar unit: slow, but it has every integer function. No function means a copy."""
        w, result = self.w, self.new()
        with w.counting(0, self.rows, name="row") as row, w.counting(0, self.columns, name="column") as column:
            elements = [self.element_at(operand, row, column) for operand in operands]
            if function in DIVISIONS:  # a lane that will be masked off may well hold zero
                is_zero = w.compare("eq", elements[1], w.constant(0, self.element))
                elements[1] = w.choose(is_zero, w.constant(1, self.element), elements[1])
            element = scalar_function(w, function, elements, self.element) if function else elements[0]
            w.set(result, w.place(result, row, column), element)
        return result

    def element_at(self, operand: Input, row: Index, column: Index) -> Value:
        w, kind, tile = self.w, self.kind(operand), operand.value
        if kind == "scalar":
            return tile
        if kind == "whole":
            return w.get(tile, w.place(tile, row, column))
        return w.get(tile, 0 if math.prod(operand.shape) == 1 else row if kind == "row" else column)

    def pick(self, source: Value, indices: Input) -> Value:
        w = self.w
        if self.kind(indices) == "scalar":
            return w.get(source, w.as_index(indices.value))
        result = self.new()
        if self.element is not I64:
            tables = [indices.value, self.new(I32)] if w.arch is Arch.A3 else [indices.value]
            *tables, target = (self.unpadded(tile) for tile in (*tables, result))
            w.instruction("tgather", [source, *tables], target)
            return result
        with w.counting(0, self.rows, name="row") as row, w.counting(0, self.columns, name="column") as column:
            element = w.get(source, w.as_index(self.element_at(indices, row, column)))
            w.set(result, w.place(result, row, column), element)
        return result
