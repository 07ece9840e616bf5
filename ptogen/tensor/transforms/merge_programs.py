"""Merges neighbouring programs of a matmul with small blocks into one with larger blocks, which loads less.

A grid axis can be merged if all that it does is move a window along one dimension of the blocks, by the window's own
size. Fewer programs keep fewer cores busy, so the merged kernel is launched only for large grids.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ptogen.ir.dataflow import deciders, flows, post_order
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I32
from ptogen.launch_plan import encoded
from ptogen.symbolic.polynomials import ONE, ZERO, Polynomial, extreme, polynomial, product
from ptogen.symbolic.values import Computation, Recurrence
from ptogen.target import Core, core_count
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.integers import Integers
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.types import Index
from ptogen.tensor.transforms.axes import Dimension, Dimensions, Piece, PieceRewriter, block_of, unshare
from ptogen.tensor.transforms.dots import suits_cube
from ptogen.tensor.transforms.simplify import simplify

_WIDE_ENOUGH = 128


def merge_programs(kernel: Kernel) -> None:
    """Puts the merged form after the kernel, if it has one. Of the two launches, one is left out."""
    dots, sizes = kernel.body.find(ops.Dot), list(map(polynomial, kernel.sizes))
    is_small = len(dots) == 1 and suits_cube(dots[0]) and 2 * min(dots[0].result.shape[-2:]) <= _WIDE_ENOUGH
    if not is_small or kernel.tiled:
        return
    merged = kernel.clone({})
    simplify(merged)
    unshare(merged)
    dimensions = Dimensions(merged.body)
    windows = dict(_windows(merged, dimensions, len(sizes)))
    factors = {axis: _WIDE_ENOUGH // block.shape[at] for axis, (block, at) in windows.items()}
    fewest = core_count(kernel.arch, Core.CUBE) * math.prod(factors.values()) // 2
    is_large = extreme("min", product(sizes) // fewest, ONE)
    if not windows or is_large == 0:
        return
    _Merger(merged, dimensions, windows).apply()
    merged.sym_name, merged.merged = f"{kernel.sym_name}_merged", True
    merged.set_sizes(size.ceildiv(factors.get(axis, 1)) for axis, size in enumerate(sizes))
    kernel.enabled, merged.enabled = encoded(ONE - is_large), encoded(is_large)
    module = merged.parent = kernel.parent
    assert module
    module.ops.insert(module.ops.index(kernel) + 1, merged)


def _windows(kernel: Kernel, dimensions: Dimensions, axes: int) -> Iterator[tuple[int, Dimension]]:
    body, written = kernel.body, kernel.written()
    for op in body.walk():
        if isinstance(op, ops.NumPrograms | ops.Print) or (isinstance(op, ops.Load) and op.buffer.memory in written):
            return
    for dot in body.find(ops.Dot):
        for at in range(len(dot.result.shape))[-2:]:
            dimension, size = dimensions.of(dot.result, at), dot.result.shape[at]
            if 1 < size <= _WIDE_ENOUGH // 2 and dimensions.is_parallel(dimension):
                slides = (_Slide(body, axis, dimensions, dimension) for axis in range(axes))
                yield from ((slide.axis, dimension) for slide in slides if slide.holds())


class _Expanded(Integers):
    """Only sums and products are looked into, so that each atom is one SSA value."""

    def definition(self, value: Value) -> Polynomial | Computation | Recurrence | None:
        op = value.op
        is_open = isinstance(op, ops.Map) and op.function in ("addi", "subi", "muli", "extsi")
        return super().definition(value) if is_open or isinstance(op, ops.Constant) else None


class _Slide:
    """Whether a step along a grid axis just moves on by one block along a dimension."""

    def __init__(self, body: Block, axis: int, dimensions: Dimensions, dimension: Dimension) -> None:
        self.body, self.axis, self.dimensions, self.dimension = body, axis, dimensions, dimension
        self.ids = {op.result for op in body.find(ops.ProgramId) if op.axis == axis}
        self.integers = _Expanded()
        self.moving = set(self.ids)
        self.firsts: dict[Value, Value] = {}  # of the loop variables that move with the program

    def holds(self) -> bool:
        return len(self.ids) == 1 and all(map(self.admits, self.body.walk()))

    def admits(self, op: Operation) -> bool:
        if isinstance(op, ops.MemoryOp):
            return self.admits_access(op) and self.moving.isdisjoint(op.data)
        if isinstance(op, ops.Iota):
            return self.dimensions.of(op.result, 0) != self.dimension
        if isinstance(op, ops.Assert):
            return self.admits_check(op.operands[0])
        if isinstance(op, ops.CONTROL):
            return self.admits_control(op)
        if isinstance(op, ops.Yield) or self.moving.isdisjoint(op.operands):
            return True
        self.moving.update(op.results)
        return not op.result.shape and not op.result.dtype.is_float

    def admits_check(self, condition: Value) -> bool:
        """Only the first of the merged programs is checked, so what holds for it must hold for the next."""
        match condition.op:
            case ops.Map(function="cmpi.sge", operands=[number, bound]) if bound not in self.moving:
                change = self.change(number)
                return change is not None and change.low >= 0
        return condition not in self.moving

    def admits_control(self, op: Operation) -> bool:
        if isinstance(op, ops.For):
            for flow in flows(op):
                (first, yielded), variable = (port.value for port in flow.sources), flow.targets[0].value
                if first in self.moving:
                    self.firsts[variable] = first
                    self.moving.update(port.value for port in flow.targets)
                if not variable.shape and not self.is_steady(self.integers.of(yielded) - self.integers.of(variable)):
                    return False
        is_followed = isinstance(op, ops.For) or (isinstance(op, ops.If) and not op.results)
        return is_followed and self.moving.isdisjoint(deciders(op))

    def is_steady(self, number: Polynomial) -> bool:
        """For a scalar that `admits` has not come to yet."""
        sources = (
            source
            for atom in number.atoms()
            if atom.value
            for source in post_order(atom.value, lambda value: value.op.operands if value.op else ())
        )
        return not any(source in self.moving or (source.op and source.op.regions) for source in sources)

    def step_of(self, moving: Value) -> Polynomial | None:
        if moving in self.ids:
            return ONE
        return self.change(self.firsts[moving]) if moving in self.firsts else None

    def change(self, index: Index) -> Polynomial | None:
        """What a step along the grid axis adds to the scalar, if that is always the same."""
        total = ZERO
        for atoms, factor in self.integers.of(index).monomials():
            moving = [atom for atom in atoms if atom.value in self.moving]
            if not moving:
                continue
            step = self.step_of(moving[0].value)
            if step is None or len(moving) > 1:
                return None
            total += step * factor * product(polynomial(atom) for atom in atoms if atom is not moving[0])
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
                shift += size * self.integers.of(axis.stride)
        if op.has_effect and self.dimension not in along:
            return False
        return all(part is None or self.change(part) == change for part, change in [*expected, (access.offset, shift)])


class _Merger(PieceRewriter):
    def __init__(self, kernel: Kernel, dimensions: Dimensions, windows: dict[int, Dimension]) -> None:
        self.sizes = {axis: block.shape[at] for axis, (block, at) in windows.items()}
        pieces = {windows[axis]: Piece(0, _WIDE_ENOUGH // size * size) for axis, size in self.sizes.items()}
        super().__init__(Builder(kernel), dimensions, pieces)
        self.windows = windows
        self.counts = {axis: self.b.scalar(f"programs_{'xyz'[axis]}", I32, kernel.sizes[axis]) for axis in windows}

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
