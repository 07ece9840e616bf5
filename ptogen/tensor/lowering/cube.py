"""Lowers what the cube core does."""

from collections.abc import Iterator
from typing import NamedTuple

from ptogen.ir.attributes import UNIT
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import F16, I8, I32, TileType
from ptogen.passes.multi_buffer import SELDOM_USED
from ptogen.target import Space
from ptogen.tensor.block import machine_ops, ops
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.types import Index
from ptogen.tensor.lowering import boxes
from ptogen.tensor.lowering.channels import CubeEnds
from ptogen.tensor.lowering.core import CoreLowering, Parameters
from ptogen.tensor.lowering.transfers import store_options
from ptogen.tensor.lowering.writer import Condition, PtoWriter
from ptogen.tensor.schedule import l0_step


class Total(NamedTuple):
    """An accumulator. It cannot be cleared, so zero is a flag, and the first product overwrites."""

    tile: Value
    is_zero: Condition


class Choice(NamedTuple):
    """An operand that lies in one of two places in L1. Nothing copies inside L1, so the choice waits for its use."""

    condition: Value
    then: "Factor"
    otherwise: "Factor"


Factor = Value | Choice
Form = Factor | Total


class CubeLowering(CoreLowering[Form]):
    def __init__(self, w: PtoWriter, parameters: Parameters, ends: CubeEnds) -> None:
        super().__init__(w, parameters)
        self.ends = ends

    def type_of(self, space: Space, value: Value) -> TileType:
        rows, columns = value.shape
        return boxes.boxed_type(space, value.dtype, rows, columns, self.w.arch)

    def total(self, value: Value) -> Total:
        form = self.blocks[value]
        assert isinstance(form, Total)
        return form

    def operand(self, value: Value) -> Factor:
        form = self.blocks[value]
        assert not isinstance(form, Total)
        return form

    def home(self, variable: Value) -> Form | None:
        return None

    def leave(self, homes: list[Form | None], values: list[Value]) -> list[Value]:
        forms = [self.blocks[value] for value in values]
        homes[:] = [home or form for home, form in zip(homes, forms, strict=True)]
        return [self.flag(form.is_zero) for form in forms if isinstance(form, Total)]

    def enter(self, homes: list[Form | None], variables: list[Value], scalars: list[Value]) -> None:
        totals = [pair for pair in zip(homes, variables, strict=True) if isinstance(pair[0], Total)]
        for (home, variable), flag in zip(totals, scalars, strict=True):
            assert isinstance(home, Total)
            self.blocks[variable] = Total(home.tile, False if self.is_surely_added_to(variable) else flag)

    def is_surely_added_to(self, result: Value) -> bool:
        loop = result.op
        if not isinstance(loop, ops.For):
            return False
        start, stop = (self.scalars[bound].constant for bound in loop.operands[:2])
        last = self.total(loop.body.yields[loop.results.index(result)])
        return start is not None and stop is not None and start < stop and last.is_zero is False

    def lower_if(self, op: ops.If) -> Operation:
        branch = super().lower_if(op)
        for position, result in enumerate(op.results):
            if result.shape and result not in self.blocks:
                yielded = [self.operand(region.yields[position]) for region in op.blocks]
                then, otherwise = (
                    self.exported(each, branch, arm) for each, arm in zip(yielded, branch.blocks, strict=True)
                )
                self.blocks[result] = Choice(branch["condition"], then, otherwise)
        return branch

    def exported(self, operand: Factor, branch: Operation, arm: Block) -> Factor:
        """Makes an operand from inside an arm usable after the branch."""
        if isinstance(operand, Value):
            _hoist(operand, branch)
            return operand
        for each in branch.blocks:
            each.ops[-1].add("values", operand.condition if each is arm else self.flag(False))
        condition = branch.add_result(operand.condition.type)
        return Choice(
            condition, self.exported(operand.then, branch, arm), self.exported(operand.otherwise, branch, arm)
        )

    def lower_block_op(self, op: Op) -> None:
        if isinstance(op, ops.Store):
            self.store(op)
        elif isinstance(op, machine_ops.Send):
            self.ends.send(op.channel, self.settled(op.operands[0]), op.operands[0].shape)
        else:
            self.blocks[op.result] = self.compute(op)

    def compute(self, op: Op) -> Form:
        w, result = self.w, op.result
        match op:
            case ops.Dot():
                return self.dot(op)
            case ops.Broadcast():
                return Total(w.allocate(self.type_of(Space.ACC, result), result.name or "total"), True)
            case ops.Map():  # a narrowing, which the store does
                return self.blocks[op.operands[0]]
            case ops.Transpose():
                return self.transposed(self.operand(op.operands[0]))
            case machine_ops.Receive():
                return self.ends.receive(op.channel, self.type_of(Space.MAT, result), result.shape)
        assert isinstance(op, ops.Load), op
        tile = w.allocate(self.type_of(Space.MAT, result), result.name)
        return boxes.load(w, tile, self.pointer(op.access.buffer), *self.extent(op), self.condition(op.access.mask))

    def extent(self, op: ops.MemoryOp) -> tuple[Index, Index, Index, Index]:
        """Offset, live rows, live columns and row stride."""
        rows, columns = op.access.axes
        height, width = (self.w.clamp(self.index(axis.end), axis.size) for axis in (rows, columns))
        return self.index(op.access.offset), height, width, self.index(rows.stride) if rows.size > 1 else columns.size

    def transposed(self, operand: Factor) -> Factor:
        if isinstance(operand, Choice):
            return Choice(operand.condition, self.transposed(operand.then), self.transposed(operand.otherwise))
        return boxes.transposed(self.w, operand)

    def store(self, op: ops.Store) -> None:
        w, tile = self.w, self.settled(op.operands[0])
        offset, rows, columns, stride = self.extent(op)
        for _ in w.when(w.all_of(self.condition(op.access.mask), w.test("sgt", rows, 0), w.test("sgt", columns, 0))):
            for _ in w.when(w.all_of(w.test("sle", stride, 0), w.test("sgt", rows, 1))):
                w.op("cf.assert", condition=self.flag(False), msg="the row stride of a dot's result must be positive")
            view = w.view(self.pointer(op.access.buffer), offset, rows, columns, stride)
            w.instruction("tstore", [w.corner(tile, rows, columns)], view, **store_options(op.adds))

    def settled(self, value: Value) -> Value:
        """The accumulator's tile, really holding zeros if nothing was added to it."""
        w, (tile, is_zero) = self.w, self.total(value)
        element, (rows, columns) = I8 if tile.tile.element is I32 else F16, tile.tile.shape
        for _ in w.when(is_zero):
            types = [boxes.boxed_type(Space.MAT, element, *shape, w.arch) for shape in ((rows, 1), (1, columns))]
            first = len(w.block.ops)
            left, right = (boxes.clear(w, w.allocate(type_, "zeros")) for type_ in types)
            self.multiply(Total(tile, True), left, right, left.tile)
            for op in w.block.ops[first:]:
                if op.name == "pto.alloc_tile":
                    op.attrs[SELDOM_USED] = UNIT
        return tile

    def dot(self, op: ops.Dot) -> Total:
        left, right, *start = op.operands
        if start:
            total = self.total(start[0])
        else:
            total = Total(self.w.allocate(self.type_of(Space.ACC, op.result), op.result.name or "product"), True)
        self.multiply(total, self.operand(left), self.operand(right), self.type_of(Space.MAT, left))
        return Total(total.tile, False)

    def multiply(self, total: Total, left: Factor, right: Factor, left_type: TileType) -> None:
        w, (rows, columns), depth, element = self.w, total.tile.tile.shape, left_type.cols, left_type.element
        step = l0_step(w.arch, rows, depth, columns, element.bytes, boxes.box_side(element))
        for k in self.steps(depth, step):
            factors = [
                w.allocate(boxes.boxed_type(Space.LEFT, element, rows, step, w.arch), "left"),
                w.allocate(boxes.boxed_type(Space.RIGHT, element, step, columns, w.arch), "right"),
            ]
            self.extract(left, 0, k, factors[0])
            self.extract(right, k, 0, factors[1])
            for overwrites in w.cases(total.is_zero and w.all_of(total.is_zero, w.test("eq", k, 0))):
                if overwrites:
                    w.instruction("tmatmul", factors, total.tile)
                else:
                    w.instruction("tmatmul.acc", [total.tile, *factors], total.tile)

    def steps(self, depth: int, step: int) -> Iterator[Index]:
        """Two steps are unrolled, since a loop that short would drain the cube each time."""
        if depth <= 2 * step:
            yield from range(0, depth, step)
            return
        with self.w.counting(0, depth, step, "k") as k:
            yield k

    def extract(self, operand: Factor, row: Index, column: Index, target: Value) -> None:
        w = self.w
        if isinstance(operand, Choice):
            for holds in w.cases(operand.condition):
                self.extract(operand.then if holds else operand.otherwise, row, column, target)
        elif operand.tile.shape == target.tile.shape:
            w.instruction("tmov", [operand], target)
        else:
            w.instruction("textract", [operand, w.at(row), w.at(column)], target)


def _hoist(value: Value, branch: Operation) -> None:
    """Moves what names a tile, which touches no memory, out in front of the branch."""
    op = value.op
    if op and op.parent and branch.parent and branch in op.ancestors():
        for operand in op.operands:
            _hoist(operand, branch)
        op.parent.ops.remove(op)
        op.parent = branch.parent
        op.parent.ops.insert(op.parent.ops.index(branch), op)
