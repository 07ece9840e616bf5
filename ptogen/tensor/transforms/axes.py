"""Which axes of which blocks are one and the same dimension, and how to compute only a piece of a dimension."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptogen.ir.dataflow import flows, remove_dead
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I32
from ptogen.tensor.block import machine_ops, ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index, block_value

# A dimension is named by one of its members: a block and one of its axes.
Dimension = tuple[Value, int]
_MOST_COPIED = 64


class Dimensions:
    """Ties together the axes that ops walk in step. Axes of size 1 and the cube's blocks are tied to nothing."""

    def __init__(self, body: Block) -> None:
        self._parents: dict[Dimension, Dimension] = {}
        self._crossings: list[tuple[Operation, Dimension, bool]] = []
        self.blocks: list[Value] = []
        for op in body.walk():
            defined = [*op.results, *(argument for region in op.blocks for argument in region.arguments)]
            self.blocks += [value for value in defined if value.shape and not value.on_cube]
            if not any(value.on_cube for value in op.operands) or isinstance(op, ops.CONTROL):
                self._visit(op)
        # Ops that mix a dimension's elements: in a way that can be done piece by piece, or in any other way.
        self.folds: dict[Dimension, set[Operation]] = {}
        self.shuffles: dict[Dimension, set[Operation]] = {}
        for op, member, is_fold in self._crossings:
            (self.folds if is_fold else self.shuffles).setdefault(self.of(*member), set()).add(op)

    def of(self, value: Value, axis: int) -> Dimension:
        member = (value, axis)
        while (parent := self._parents.get(member, member)) != member:
            self._parents[member] = self._parents.get(parent, parent)
            member = parent
        return member

    def all_of(self, value: Value) -> list[Dimension]:
        return [self.of(value, axis) for axis in range(len(value.shape))]

    def is_doubled(self, dimension: Dimension) -> bool:
        """Whether some block has it on two axes, as `x @ x.T` has."""
        return any(self.all_of(value).count(dimension) > 1 for value in self.blocks)

    def is_parallel(self, dimension: Dimension) -> bool:
        return dimension not in self.folds and dimension not in self.shuffles and not self.is_doubled(dimension)

    def _tie(self, first: Value, second: Value, pairs: Iterable[tuple[int, int]] | None = None) -> None:
        for one, other in pairs if pairs is not None else ((axis, axis) for axis in range(len(first.shape))):
            if first.shape[one] == second.shape[other] > 1:
                self._parents[self.of(first, one)] = self.of(second, other)

    def _cross(self, op: Operation, values: Sequence[Value], axis: int, is_fold: bool = False) -> None:
        self._crossings += [(op, (value, axis), is_fold) for value in values if value.shape[axis] > 1]

    def _visit(self, op: Operation) -> None:
        match op:
            case ops.Map() | ops.Broadcast():
                for operand in op.operands:
                    self._tie(operand, op.result)
            case ops.Reshape():
                self._visit_reshape(op, op.operands[0], op.result)
            case ops.Transpose():
                self._tie(op.result, op.operands[0], enumerate(op.order))
            case ops.Slice() | ops.Concat() | ops.Take():
                others = [(axis, axis) for axis in range(len(op.result.shape)) if axis != op.axis]
                for operand in op.operands:
                    self._tie(operand, op.result, others)
                if isinstance(op, ops.Take):
                    self._tie(op.operands[1], op.result)
                self._cross(op, op.operands[:1] if isinstance(op, ops.Take) else [*op.operands, op.result], op.axis)
            case ops.Sort() | machine_ops.Order():
                blocks = [value for value in (*op.operands, *op.results) if value.shape]
                for block in blocks:
                    self._tie(block, op.result, [(0, 0)] if isinstance(op, ops.Sort) else None)
                self._cross(op, blocks, 1)
            case machine_ops.Pick():
                self._tie(op.operands[1], op.result)
                for axis in range(len(op.operands[0].shape)):
                    self._cross(op, op.operands[:1], axis)
            case ops.Reduce() | ops.Scan():
                first = op.operands[0]
                kept = [axis for axis in range(len(first.shape)) if axis != op.axis or isinstance(op, ops.Scan)]
                for operand, result in zip(op.operands, op.results, strict=True):
                    self._tie(operand, first)
                    self._tie(result, first, enumerate(kept))
                self._cross(op, [first], op.axis, is_fold=True)
            case ops.Dot():
                self._visit_dot(op, *op.operands)
            case ops.MemoryOp():
                block = block_of(op)
                for part in filter(None, (op.access.offsets, op.access.mask, *op.data, *op.results)):
                    self._tie(part, block)
                for axis, indices in enumerate(each.indices for each in op.access.axes):
                    if indices:
                        self._tie(indices, block, [(0, axis)])
        for flow in flows(op):
            for port in (*flow.sources, *flow.targets):
                self._tie(port.value, flow.targets[0].value)

    def _visit_reshape(self, op: Operation, source: Value, result: Value) -> None:
        def places(value: Value) -> dict[tuple[int, int], int]:
            return {(math.prod(value.shape[:axis]), size): axis for axis, size in enumerate(value.shape)}

        for value, other in ((source, result), (result, source)):
            matches = places(other)
            for place, axis in places(value).items():
                if place in matches:
                    self._tie(value, other, [(axis, matches[place])])
                else:
                    self._cross(op, [value], axis)

    def _visit_dot(self, op: Operation, left: Value, right: Value, addend: Value | None = None) -> None:
        rows, columns = len(left.shape) - 2, len(left.shape) - 1
        self._tie(left, op.result, [(axis, axis) for axis in range(columns)])
        self._tie(right, op.result, [(axis, axis) for axis in (*range(rows), columns)])
        self._tie(left, right, [(columns, rows)])
        self._cross(op, [left], columns, is_fold=True)
        if addend:
            self._tie(addend, op.result)


def block_of(op: ops.MemoryOp) -> Value:
    return op.result if isinstance(op, ops.Load) else op.operands[0]


class Piece(NamedTuple):
    start: Index
    size: int


class PieceRewriter(Rewriter):
    """Copies ops so that they compute only the given piece of each of some dimensions."""

    def __init__(self, builder: Builder, dimensions: Dimensions, pieces: dict[Dimension, Piece]) -> None:
        super().__init__(builder)
        self.dimensions = dimensions
        self.pieces = pieces

    def pieces_of(self, value: Value) -> list[Piece | None]:
        return [self.pieces.get(dimension) for dimension in self.dimensions.all_of(value)]

    def fresh(self, value: Value) -> Value:
        shape = (piece.size if piece else size for piece, size in zip(self.pieces_of(value), value.shape, strict=True))
        return block_value(value.dtype, tuple(shape), value.name, value.on_cube)

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if isinstance(op, ops.Iota) and (piece := self.pieces_of(op.result)[0]):
            return [b.map("addi", b.iota(piece.size), b.as_value(piece.start, I32))]
        if isinstance(op, ops.MemoryOp):
            twin = op.copied(self.new, self.fresh)
            twin.access = self.piece_of_access(twin.access, block_of(op))
            return b.append(twin).results
        return self.copy(op)

    def piece_of_access(self, access: Access, block: Value) -> Access:
        b, offset, axes = self.b, access.offset, []
        for axis, piece in zip(access.axes, self.pieces_of(block), strict=True):
            if piece:
                low = 0 if axis.low == 0 else b.index("subi", axis.low, piece.start)
                high = None if axis.high is None else b.index("subi", axis.high, piece.start)
                axis = replace(axis, size=piece.size, low=low, high=high)
                if axis.modulus is not None:
                    axis = replace(axis, first=b.index("addi", axis.first, piece.start))
                elif axis.is_strided:
                    offset = b.advanced(offset, axis.stride, piece.start)
            axes.append(axis)
        return replace(access, offset=offset, axes=tuple(axes))


def unshare(kernel: Kernel) -> None:
    """Gives each user its own copy of a block made only of ranges and scalars.

    One `arange` that numbers both rows and columns would otherwise make them one dimension.
    """
    _Unsharer(Builder(kernel)).apply()
    remove_dead(kernel.body)


class _Unsharer(Rewriter):
    def __init__(self, builder: Builder) -> None:
        super().__init__(builder)
        self.synthetic: dict[Value, int] = {}  # with the most ops that a copy takes

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.Iota | ops.Map | ops.Broadcast | ops.Reshape) and op.result.shape:
            is_made_of_ranges = all(not operand.shape or operand in self.synthetic for operand in op.operands)
            cost = 1 + sum(self.synthetic.get(operand, 0) for operand in op.operands)
            if is_made_of_ranges and cost <= _MOST_COPIED and not op.result.on_cube:
                self.synthetic[op.result] = cost
                return op.results
        return self.copy(op)

    def new(self, value: Value) -> Value:
        return self.remade(value, {})

    def remade(self, value: Value, copies: dict[Value, Value]) -> Value:
        if value not in self.synthetic or not isinstance(value.op, Op):
            return super().new(value)
        if value not in copies:
            inner = {} if isinstance(value.op, ops.Reshape) else copies
            twin = self.b.append(value.op.copied(lambda operand: self.remade(operand, inner)))
            twin.location = value.op.location
            copies[value] = twin.result
        return copies[value]
