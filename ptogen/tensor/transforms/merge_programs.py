"""Merges neighbouring programs of a matmul with small blocks into one with larger blocks, which loads less.

A grid axis can be merged if all that it does is move a window along one dimension of the blocks, by the window's own
size. Fewer programs keep fewer cores busy, so the merged kernel is launched only for large grids.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptogen.launch_plan import Launch, formula, size_product
from ptogen.target import CUBE_CORES
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.dataflow import deciders, flows, written_buffers
from ptogen.tensor.block.ops import Op, Region
from ptogen.tensor.block.program import Kernel
from ptogen.tensor.block.values import DType, Index, Value
from ptogen.tensor.polynomials import ONE, ZERO, Polynomial, divided, is_non_negative, polynomial
from ptogen.tensor.transforms.axes import Dimension, Dimensions, Piece, PieceRewriter, block_of, unshared
from ptogen.tensor.transforms.dots import suits_cube
from ptogen.tensor.transforms.simplify import simplified
from ptogen.tensor.transforms.unknowns import Unknown, expanded, unknowns

_WIDE_ENOUGH = 128


def merge_programs(kernel: Kernel, launch: Launch) -> list[tuple[Kernel, Launch]]:
    """The kernel, and its merged form if it has one. Of the two launches, one has an empty grid."""
    dots = kernel.body.find(ops.Dot)
    is_small = len(dots) == 1 and suits_cube(dots[0]) and 2 * min(dots[0].result.shape[-2:]) <= _WIDE_ENOUGH
    if not is_small:
        return [(kernel, launch)]
    plain = unshared(simplified(kernel))
    dimensions = Dimensions(plain.body)
    windows = dict(_windows(plain.body, dimensions, len(launch.grid)))
    if not windows:
        return [(kernel, launch)]
    factors = {axis: _WIDE_ENOUGH // block.shape[at] for axis, (block, at) in windows.items()}
    programs = size_product(launch.grid)
    is_large = formula("min", formula("//", programs, CUBE_CORES * math.prod(factors.values()) // 2), 1)
    if is_large == 0:
        return [(kernel, launch)]
    grid = [formula("ceildiv", size, factors.get(axis, 1)) for axis, size in enumerate(launch.grid)]
    renamed = replace(plain, name=f"{kernel.name}_merged", parameters=[*plain.parameters])
    merged = _Merger(renamed, dimensions, windows).rebuilt()
    arguments = (*launch.arguments, *(launch.grid[axis] for axis in windows))
    return [
        (kernel, replace(launch, grid=(formula("*", launch.grid[0], formula("-", 1, is_large)), *launch.grid[1:]))),
        (merged, Launch(merged.name, (formula("*", grid[0], is_large), *grid[1:]), arguments)),
    ]


def _windows(body: Region, dimensions: Dimensions, axes: int) -> Iterator[tuple[int, Dimension]]:
    written = written_buffers(body)
    for op in body.walk():
        if isinstance(op, ops.NumPrograms | ops.Print) or (
            isinstance(op, ops.Load) and op.access.buffer.parameter in written
        ):
            return
    for dot in body.find(ops.Dot):
        for at in range(len(dot.result.shape))[-2:]:
            dimension, size = dimensions.of(dot.result, at), dot.result.shape[at]
            if 1 < size <= _WIDE_ENOUGH // 2 and dimensions.is_parallel(dimension):
                slides = (_Slide(body, axis, dimensions, dimension) for axis in range(axes))
                yield from ((slide.axis, dimension) for slide in slides if slide.holds())


class _Slide:
    """Whether a step along a grid axis just moves on by one block along a dimension."""

    def __init__(self, body: Region, axis: int, dimensions: Dimensions, dimension: Dimension) -> None:
        self.body, self.axis, self.dimensions, self.dimension = body, axis, dimensions, dimension
        self.ids = {op.result for op in body.find(ops.ProgramId) if op.axis == axis}
        self.moving = set(self.ids)
        self.firsts: dict[Value, Value] = {}  # of the loop variables that move with the program

    def holds(self) -> bool:
        return len(self.ids) == 1 and all(map(self.admits, self.body.walk()))

    def admits(self, op: Op) -> bool:
        if isinstance(op, ops.MemoryOp):
            return self.admits_access(op) and self.moving.isdisjoint(op.operands)
        if isinstance(op, ops.Iota):
            return self.dimensions.of(op.result, 0) != self.dimension
        if isinstance(op, ops.Assert):
            return self.admits_check(op.operands[0])
        if isinstance(op, ops.CONTROL):
            return self.admits_control(op)
        if self.moving.isdisjoint(op.operands):
            return True
        self.moving.update(op.results)
        return not op.result.shape and not op.result.dtype.is_float

    def admits_check(self, condition: Value) -> bool:
        """Only the first of the merged programs is checked, so what holds for it must hold for the next."""
        match condition.op:
            case ops.Map(function="cmpi.sge", operands=[number, bound]) if bound not in self.moving:
                change = self.change(number)
                return change is not None and is_non_negative(change)
        return condition not in self.moving

    def admits_control(self, op: Op) -> bool:
        if isinstance(op, ops.For):
            for flow in flows(op):
                (first, yielded), variable = (port.value for port in flow.sources), flow.targets[0].value
                if first in self.moving:
                    self.firsts[variable] = first
                    self.moving.update(port.value for port in flow.targets)
                if not variable.shape and not self.is_steady(expanded(yielded) - expanded(variable)):
                    return False
        is_followed = isinstance(op, ops.For) or (isinstance(op, ops.If) and not op.results)
        return is_followed and self.moving.isdisjoint(deciders(op))

    def is_steady(self, number: Polynomial) -> bool:
        return not any(map(self.depends, unknowns(number.atoms())))

    def depends(self, value: Value) -> bool:
        """For a scalar that `admits` has not come to yet."""
        op = value.op
        return value in self.moving or bool(op and (op.regions or any(map(self.depends, op.inputs()))))

    def step_of(self, moving: Value) -> Polynomial | None:
        if moving in self.ids:
            return ONE
        return self.change(self.firsts[moving]) if moving in self.firsts else None

    def change(self, index: Index) -> Polynomial | None:
        """What a step along the grid axis adds to the scalar, if that is always the same."""
        total = ZERO
        for atoms, factor in expanded(index).terms.items():
            moving = [value for value in unknowns(atoms) if value in self.moving]
            if not moving:
                continue
            step = self.step_of(moving[0])
            if step is None or len(moving) > 1:
                return None
            total += step * divided(Polynomial([(atoms, factor)]), polynomial(Unknown(moving[0])))[0]
        return total

    def admits_access(self, op: ops.MemoryOp) -> bool:
        access, along = op.access, self.dimensions.all_of(block_of(op))
        expected: list[tuple[Index | None, Polynomial]] = [(access.mask, ZERO), (access.offsets, ZERO)]
        shift = ZERO
        for axis, dimension in zip(access.axes, along, strict=True):
            size = polynomial(axis.size if dimension == self.dimension else 0)
            back = ZERO - size
            expected += [(axis.stride, ZERO), (axis.modulus, ZERO), (axis.high, back), (axis.low or None, back)]
            if axis.modulus is not None:
                expected.append((axis.first, size))
            elif axis.is_strided:
                shift += size * expanded(axis.stride)
        if op.has_effect and self.dimension not in along:
            return False
        return all(part is None or self.change(part) == change for part, change in [*expected, (access.offset, shift)])


class _Merger(PieceRewriter):
    def __init__(self, kernel: Kernel, dimensions: Dimensions, windows: dict[int, Dimension]) -> None:
        self.sizes = {axis: block.shape[at] for axis, (block, at) in windows.items()}
        pieces = {windows[axis]: Piece(0, _WIDE_ENOUGH // size * size) for axis, size in self.sizes.items()}
        super().__init__(Builder(kernel), dimensions, pieces)
        self.windows = windows
        self.counts = {axis: self.b.scalar(f"programs_{'xyz'[axis]}", DType.I32) for axis in windows}

    def first_program(self, axis: int) -> Value:
        return self.b.map("muli", self.b.program_id(axis), _WIDE_ENOUGH // self.sizes[axis])

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.ProgramId) and op.axis in self.windows:
            return [self.first_program(op.axis)]
        return super().rewrite(op)

    def piece_of_access(self, access: Access, block: Value) -> Access:
        """The last merged program stops where the grid does."""
        b, access = self.b, super().piece_of_access(access, block)
        axes, along = list(access.axes), self.dimensions.all_of(block)
        for axis, dimension in self.windows.items():
            if dimension in along:
                at = along.index(dimension)
                left = b.index("muli", b.index("subi", self.counts[axis], self.first_program(axis)), self.sizes[axis])
                axes[at] = replace(axes[at], high=b.index("minsi", axes[at].end, left))
        return replace(access, axes=tuple(axes))
