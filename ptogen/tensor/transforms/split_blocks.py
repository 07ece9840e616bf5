"""Splits blocks that are too large for on-chip memory into pieces that a loop handles one by one.

One dimension is split at a time. Runs of ops that walk it in step share one loop; a reduction over it ends the loop
if its result is needed. A block that a later loop needs is computed again, or else kept in global memory.
"""

import math
from collections.abc import Iterable, Sequence

from ptogen.ir.dataflow import flows, nested, reads, users_in
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.target import KIB, MEMORY_BYTES, Space
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter, combine
from ptogen.tensor.block.types import Index, Shape, ceil_div, resized, round_up, squeezed
from ptogen.tensor.transforms.axes import Dimension, Dimensions, Piece, PieceRewriter, unshare
from ptogen.tensor.transforms.simplify import simplify
from ptogen.tensor.transforms.spill import new_slot, spill_around, spill_variables

_ANY = 1 << 62
_MOST_ROWS = 4095  # of one transfer
_LONGEST_CUBE_SIDE = 1024
_LARGEST_OPERAND = 128 * KIB
_LONGEST_RECOMPUTATION = 32
_RECOMPUTED = (ops.Iota, ops.Map, ops.Broadcast, ops.Reshape, ops.Transpose, ops.Load)


def padded_size(shape: Shape) -> int:
    """Elements on chip, where a row is a multiple of 32 bytes."""
    *leading, last = squeezed(shape) or (1,)
    return math.prod(leading) * round_up(last, 8)


def split_blocks(kernel: Kernel) -> None:
    while _first_misfit(kernel):
        unshare(kernel)
        misfit = _first_misfit(kernel)
        if misfit:
            _split(kernel, *misfit)
        simplify(kernel)
    kernel.largest_block = max(_demands(kernel.body).values(), default=0)


def _demands(body: Block) -> dict[Value, int]:
    """What each block counts against the limit. One that only the cube reads lies in L1, which is roomier."""
    demands = {value: padded_size(value.shape) for op in body.walk() for value in op.results if value.shape}
    if body.find(ops.Dot):
        uses = users_in(body)

        def is_operand(value: Value) -> bool:
            return all(
                value in op.operands[:2]
                if isinstance(op, ops.Dot)
                else isinstance(op, ops.Transpose) and is_operand(op.result)
                for op in uses[value]
            )

        for value, size in demands.items():
            source = value.op.operands[0].op if isinstance(value.op, ops.Transpose) else value.op
            if isinstance(source, ops.Load) and is_operand(value) and size * value.dtype.bytes <= _LARGEST_OPERAND:
                demands[value] = size // 4
    return demands


def _first_misfit(kernel: Kernel) -> tuple[Value, list[int], int] | None:
    """A block to split, the axes that would help, and how many times too large it is."""
    demands = _demands(kernel.body)
    for op in kernel.body.walk():
        if isinstance(op, ops.Dot):
            *batch, rows, columns = op.result.shape
            for axis, size in enumerate(batch):
                if size > 1:
                    return op.result, [axis], size
            side = 16 if op.result.dtype.is_float else 32
            overflows = round_up(rows, side) * round_up(columns, side) * 4 > MEMORY_BYTES[kernel.arch][Space.ACC]
            if overflows or max(rows, columns) > _LONGEST_CUBE_SIDE:
                return op.result, [len(batch) + (columns > rows)], 2
        for value in op.results:
            rows = math.prod(squeezed(value.shape)[:-1])
            excess = max(ceil_div(demands.get(value, 0), kernel.block_limit or _ANY), ceil_div(rows, _MOST_ROWS))
            if excess > 1:
                axes = [axis for axis, size in enumerate(value.shape) if size > 1]
                return value, axes[:-1] if len(axes) > 1 and value.shape[axes[-1]] <= 8 else axes, excess
    return None


def _split(kernel: Kernel, value: Value, axes: list[int], excess: int) -> None:
    dimensions = Dimensions(kernel.body)

    def hardship(axis: int) -> tuple[bool, bool, bool]:
        dimension = dimensions.of(value, axis)
        is_tangled = dimension in dimensions.shuffles or dimensions.is_doubled(dimension)
        return is_tangled, dimension in dimensions.folds, value.shape[axis] < 16 * excess <= max(value.shape)

    axis = min(axes, key=hardship)
    whole = value.shape[axis]
    size = next(size for size in range(max(1, whole // excess), 0, -1) if whole % size == 0)
    splitter = _Splitter(kernel, dimensions, dimensions.of(value, axis), whole, size)
    if tangles := splitter.tangles():
        spill_around(kernel, tangles)
    elif variables := splitter.whole_variables():
        spill_variables(kernel, kernel.body, variables)
    else:
        splitter.apply()


def _turns(op: Operation) -> bool:
    """Whether it can tie an axis of one block to an axis in another place of the next."""
    if isinstance(op, ops.MemoryOp):
        return any(axis.indices for axis in op.access.axes)
    return isinstance(op, ops.Reshape | ops.Transpose | ops.Dot | ops.Reduce)


def _clash(first: Iterable[Operation], second: Sequence[Operation], unless_identical: bool) -> bool:
    """Whether memory would end up different if pieces of the two took turns."""
    return any(
        one is not other
        and ops.clash(one, other)
        and not (unless_identical and one.access == other.access and not one.access.offsets)
        for one in first
        if isinstance(one, ops.MemoryOp)
        for other in second
        if isinstance(other, ops.MemoryOp)
    )


def _recomputed(kernel: Kernel) -> dict[Value, int]:
    """The blocks that are made again rather than kept, each with the length of the chain of ops that it takes."""
    written, lengths = kernel.written(), dict[Value, int]()
    for op in kernel.body.walk():
        if isinstance(op, _RECOMPUTED) and not (isinstance(op, ops.Load) and op.buffer.memory in written):
            length = 1 + max((lengths.get(value, 0) for value in op.operands if value.shape), default=0)
            lengths.update({op.result: length} if length <= _LONGEST_RECOMPUTATION else {})
    return lengths


class _Splitter(Rewriter):
    def __init__(self, kernel: Kernel, dimensions: Dimensions, dimension: Dimension, whole: int, size: int) -> None:
        super().__init__(Builder(kernel))
        self.kernel, self.dimensions, self.dimension, self.whole, self.size = kernel, dimensions, dimension, whole, size
        self.members = {value for value in dimensions.blocks if dimension in dimensions.all_of(value)}
        self.folds = dimensions.folds.get(dimension, set())
        self.uses = users_in(kernel.body)
        self.recomputed = _recomputed(kernel)
        self.slots: dict[Value, Access] = {}

    def touches(self, op: Operation) -> bool:
        return not self.members.isdisjoint((*op.operands, *op.results))

    def tangles(self) -> set[Operation]:
        """The ops that keep the dimension from being walked piece by piece."""
        if self.dimension in self.dimensions.shuffles:
            return self.dimensions.shuffles[self.dimension]
        if not self.dimensions.is_doubled(self.dimension):
            return set()
        return {op for op in self.kernel.body.walk() if _turns(op) and self.touches(op)}

    def whole_variables(self) -> set[Value]:
        """What is carried by the loops and branches that cannot be run once for each piece."""
        stuck = (op for op in self.kernel.body.walk() if isinstance(op, ops.CONTROL) and not self.is_piecewise(op))
        return {flow.targets[0].value for op in stuck for flow in flows(op)} & self.members

    def is_piecewise(self, op: Operation) -> bool:
        if not isinstance(op, ops.CONTROL):
            return self.touches(op)
        inside = list(nested(op))
        if self.members.isdisjoint(op.results) or not self.folds.isdisjoint(inside) or _clash(inside, inside, False):
            return False
        return all(self.touches(inner) for inner in inside if isinstance(inner, ops.Store | ops.Atomic))

    def run(self, old_ops: Iterable[Operation]) -> None:
        run: list[Operation] = []
        unfinished: set[Value] = set()
        earlier: list[ops.MemoryOp] = []  # the run's
        has_regions = False
        for op in old_ops:
            is_piecewise = self.is_piecewise(op)
            stands_alone = isinstance(op, ops.Scan) and op in self.folds
            opens_loops = not is_piecewise and any(map(self.touches, nested(op)))
            is_straight = is_piecewise and not (has_regions or isinstance(op, ops.CONTROL))
            waits = not unfinished.isdisjoint(reads(op)) or _clash(nested(op), earlier, is_straight)
            if stands_alone or opens_loops or waits:
                self.loop_over(run)
                run, unfinished, earlier, has_regions = [], set(), [], False
            if stands_alone:
                self.loop_over([op])
            elif is_piecewise:
                run.append(op)
                earlier += [inner for inner in nested(op) if isinstance(inner, ops.MemoryOp)]
                has_regions |= isinstance(op, ops.CONTROL)
                unfinished.update(result for result in op.results if result not in self.members)
            else:
                super().run([op])
        self.loop_over(run)

    def loop_over(self, run: list[Operation]) -> None:
        if not run:
            return
        b = self.b
        b.location = run[0].location
        kept = self.spilled(run)
        self.slots.update((value, new_slot(b, value)) for value in kept)
        totals = [result for op in run for result in op.results if result not in self.members]
        scan = run[0] if isinstance(run[0], ops.Scan) and run[0] in self.folds else None
        if scan:
            firsts = [b.constant(0, each.dtype, resized(each.shape, scan.axis, 1)) for each in scan.results]
        else:
            firsts = [self.first_total(total) for total in totals]

        def body(counter: Value, *carried: Value) -> list[Value]:
            start = b.index("subi", self.whole - self.size, counter) if scan and scan.reverse else counter
            piece = _Piece(self, start, b.map("cmpi.eq", counter, 0))
            piece.carried = dict(zip(scan.results if scan else totals, carried, strict=True))
            for op in run:
                piece.run([op])
                for value in (result for result in op.results if result in kept):
                    b.store(piece.piece_of_access(self.slots[value], value), piece.new(value))
            return list(piece.carried.values())

        self.values.update(zip(totals, b.loop(0, self.whole, self.size, firsts, body), strict=False))

    def spilled(self, run: list[Operation]) -> list[Value]:
        """The blocks that a later loop needs and cannot compute again."""
        inside = {inner for op in run for inner in nested(op)}
        results = [result for op in run for result in op.results if result in self.members]
        needed = {result for result in results if not inside.issuperset(self.uses[result])}
        for result in reversed(results):
            if result in needed and result.op and result in self.recomputed:
                needed.update(result.op.operands)
        return [result for result in results if result in needed and result not in self.recomputed]

    def first_total(self, total: Value) -> Value:
        if isinstance(total.op, ops.Dot) and len(total.op.operands) == 3:
            return self.new(total.op.operands[2])
        return self.b.constant(0, total.dtype, total.shape)


class _Piece(PieceRewriter):
    """The body of one loop over the pieces."""

    def __init__(self, splitter: _Splitter, start: Index, is_first: Value) -> None:
        super().__init__(splitter.b, splitter.dimensions, {splitter.dimension: Piece(start, splitter.size)})
        self.splitter = splitter
        self.is_first = is_first
        self.values = dict(splitter.values)
        self.carried: dict[Value, Value] = {}

    def rewrite(self, op: Op) -> Sequence[Value]:
        for value in reads(op):
            self.fetch(value)
        self.b.location = op.location
        results = self.fold(op) if op in self.splitter.folds else super().rewrite(op)
        if not isinstance(op, ops.Scan) or op not in self.splitter.folds:
            self.carried.update(pair for pair in zip(op.results, results, strict=True) if pair[0] in self.carried)
        return results

    def fetch(self, value: Value) -> None:
        """Brings in the piece of a block that an earlier loop made."""
        if value in self.splitter.members and value not in self.values:
            if value in self.splitter.slots:
                self.values[value] = self.b.load(self.piece_of_access(self.splitter.slots[value], value))
            elif value.op:
                self.run([value.op])

    def fold(self, op: Op) -> Sequence[Value]:
        b, before = self.b, [self.carried[result] for result in op.results]
        if isinstance(op, ops.Dot):
            return [b.dot(self.new(op.operands[0]), self.new(op.operands[1]), before[0])]
        own = self.copy(op)
        joined = combine(self, op.body, before, own)
        results = [b.map("select", self.is_first, *pair) for pair in zip(own, joined, strict=True)]
        if isinstance(op, ops.Scan):
            last = 0 if op.reverse else self.splitter.size - 1
            self.carried.update(zip(op.results, (b.slice(each, op.axis, last, 1) for each in results), strict=True))
        return results
