"""Keeps interleaved pairs, and fours, end to end in one row, so that one transfer moves them.

As an axis of their own they would be mostly padding, and as two strided accesses they would go element by element.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise

from ptogen.ir.dataflow import nested, post_order
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.integers import Integers
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import unstretched
from ptogen.tensor.block.rewriter import Rewriter, combine
from ptogen.tensor.block.types import Shape
from ptogen.tensor.transforms.simplify import simplify

_COUNTS, _FEWEST = (2, 4), 8


def merge_pairs(kernel: Kernel) -> None:
    blocks = [block for op in (kernel, *kernel.body.walk()) for block in op.blocks]
    if groups := [group for block in blocks for group in _interleaved_accesses(block)]:
        _Joiner(Builder(kernel), groups).apply()
    sides = {size for op in kernel.body.find(ops.Dot) for value in op.operands for size in value.shape[-2:]}
    is_for_cube = not sides.isdisjoint(_COUNTS)  # it takes its matrices as they are
    if not is_for_cube and any(_is_paired(value.shape) for op in kernel.body.walk() for value in op.results):
        _Merger(Builder(kernel)).apply()
        simplify(kernel)


def _is_paired(shape: Shape) -> bool:
    return len(shape) > 1 and shape[-1] in _COUNTS and shape[-2] >= _FEWEST


def _interleaved_accesses(block: Block) -> Iterator[list[ops.MemoryOp]]:
    """Loads, or stores, that fill each other's gaps, by their offsets. Nothing between them depends on their order."""
    integers, alike = Integers(), defaultdict[Hashable, dict[int, ops.MemoryOp]](dict)
    for op in block.ops:
        if not (isinstance(op, ops.Load | ops.Store) and op.access.axes):
            continue
        access, (*leading, last) = op.access, op.access.axes
        if last.stride in _COUNTS and last.is_strided and last.size >= _FEWEST and not access.offsets:
            offset, kind = integers.of(access.offset), op.adds if isinstance(op, ops.Store) else op.operands[0]
            key = kind, offset - offset.constant, access.buffer, access.mask, *leading, replace(last, high=None)
            alike[key].setdefault(offset.constant, op)
    for by_offset in alike.values():
        while by_offset:
            first = min(by_offset)
            count = by_offset[first].access.axes[-1].stride
            assert isinstance(count, int)
            group = [by_offset.pop(at) for at in range(first, first + count) if at in by_offset]
            places = sorted(map(block.ops.index, group))
            between = (inner for op in block.ops[places[0] : places[-1]] if op not in group for inner in nested(op))
            is_free = not any(ops.clash(op, group[0]) for op in between)
            if len(group) == count and is_free and _has_addresses_early(group, block.ops[places[0] :]):
                yield group


def _has_addresses_early(group: list[ops.MemoryOp], later: list[Operation]) -> bool:
    """Whether arithmetic on what is known at the first member gives the addresses of all."""

    def sources(value: Value) -> list[Value]:
        return value.op.operands if value.op and value.op in later else []

    needed = (each for op in group for value in op.access.values() for each in post_order(value, sources))
    return all(each.op not in later or isinstance(each.op, ops.Map | ops.Constant) for each in needed)


def _part(b: Builder, merged: Value, number: int, count: int) -> Value:
    return b.slice(merged, len(merged.shape) - 1, number, merged.shape[-1] // count, count)


def _repeated(b: Builder, block: Value, count: int) -> Value:
    """Each element of a row `count` times."""
    if block.shape[-1:] in ((), (1,)):
        return block
    axis = len(block.shape) - 1
    return b.take(block, b.map("shrsi", b.iota(block.shape[-1] * count, axis, axis + 1), count // 2), axis)


def _interleaved(b: Builder, parts: Sequence[Value]) -> Value:
    count, axis = len(parts), len(parts[0].shape) - 1
    numbers = b.map("andi", b.iota(parts[0].shape[-1] * count, axis, axis + 1), count - 1)
    merged, *others = (_repeated(b, part, count) for part in parts)
    for number, part in enumerate(others, 1):
        merged = b.map("select", b.map("cmpi.eq", numbers, number), part, merged)
    return merged


class _Joiner(Rewriter):
    """Makes each group one access: loads at the place of the first, and stores at that of the last."""

    def __init__(self, b: Builder, groups: list[list[ops.MemoryOp]]) -> None:
        super().__init__(b)
        self.groups: dict[Operation, list[ops.MemoryOp]] = {op: group for group in groups for op in group}
        self.met: set[Operation] = set()

    def rewrite(self, op: Op) -> Sequence[Value]:
        group = self.groups.get(op)
        if group is None:
            return self.copy(op)
        self.met.add(op)
        if isinstance(op, ops.Store):
            return self.join(group) if self.met.issuperset(group) else []
        if op.result not in self.values:
            self.values.update(zip((each.result for each in group), self.join(group), strict=True))
        return [self.values[op.result]]

    def new(self, value: Value) -> Value:
        """The first load needs the addresses of the later ones, which are plain arithmetic."""
        if value not in self.values and isinstance(value.op, Op):
            self.values[value] = self.copy(value.op)[0]
        return super().new(value)

    def join(self, group: list[ops.MemoryOp]) -> Sequence[Value]:
        b, count, first = self.b, len(group), group[0]
        accesses = [op.access.substituted(self.new) for op in group]
        (*leading, last), mask = accesses[0].axes, accesses[0].mask
        ends = [b.clamp(access.axes[-1].end, 0, last.size) for access in accesses]
        merged = Axis(last.size * count, 1, b.index("muli", last.low, count), reduce(partial(b.index, "addi"), ends))
        whole = replace(accesses[0], axes=(*leading, merged), mask=mask and _repeated(b, mask, count))

        def at_once() -> list[Value]:
            if isinstance(first, ops.Store):
                b.store(whole, _interleaved(b, [self.new(op.operands[0]) for op in group]), first.adds)
                return []
            block = b.load(whole, self.new(first.operands[0]))
            return [_part(b, block, number, count) for number in range(count)]

        if len({access.axes[-1].high for access in accesses}) == 1:
            return at_once()
        steps = [*pairwise(ends), (b.index("addi", ends[-1], 1), ends[0])]
        have_no_gap = reduce(partial(b.map, "andi"), (b.compare("sge", *pair) for pair in steps))
        return b.branch(have_no_gap, at_once, lambda: [result for op in group for result in self.copy(op)])


class _Merger(Rewriter):
    """Each result is reshaped to its old shape, which the next op here undoes."""

    def rewrite(self, op: Op) -> Sequence[Value]:
        results = self.merged_results(op)
        if results is None:
            return self.copy(op)
        return [self.b.reshape(new, old.shape) for new, old in zip(results, op.results, strict=True)]

    def merged_results(self, op: Op) -> list[Value] | None:
        b, shape = self.b, max((value.shape for value in (*op.data, *op.results)), key=math.prod, default=())
        if not _is_paired(shape):
            return None
        count, axis = shape[-1], len(shape) - 1
        if isinstance(op, ops.Load | ops.Store):
            return self.transfer(op)
        if isinstance(op, ops.Concat) and op.axis == axis and len(op.operands) == count:
            return [_interleaved(b, [b.reshape(self.new(each), shape[:-1]) for each in op.operands])]
        if not any(map(self.is_merged, op.operands)):
            return None
        if isinstance(op, ops.Map):
            return [b.map(op.function, *(self.merged(each, shape) for each in op.operands), dtype=op.result.dtype)]
        if isinstance(op, ops.Slice) and op.axis == axis and op.result.shape[-1] == 1:
            return [_part(b, self.merged(op.operands[0], shape), op.start, count)]
        if isinstance(op, ops.Reduce) and op.axis == axis:
            parts = ([_part(b, self.merged(each, shape), at, count) for each in op.operands] for at in range(count))
            return reduce(partial(combine, self, op.body), parts)
        return None

    def is_merged(self, old: Value) -> bool:
        return _is_paired(old.shape) and isinstance(self.new(old).op, ops.Reshape)

    def merged(self, old: Value, shape: Shape) -> Value:
        """What broadcasts to the merged form of `shape` as the old value does to `shape`."""
        b, value, axis = self.b, unstretched(self.new(old)), len(shape) - 2
        if not value.shape:
            return value
        *leading, pairs, count = value.shape
        row = b.reshape(value, (*leading, pairs * count))
        if count == 1:
            return _repeated(b, row, shape[-1])
        places = b.map("andi", b.iota(shape[-2] * count, axis, axis + 1), count - 1)
        return b.take(row, places, axis) if pairs == 1 else row

    def transfer(self, op: ops.Load | ops.Store) -> list[Value] | None:
        b, access = self.b, op.access.substituted(self.new)
        *leading, pairs, last = access.axes
        count, mask = last.size, op.access.mask
        if access.offsets or last != Axis(count, 1) or pairs.stride != count or not pairs.is_strided:
            return None
        merged = Axis(pairs.size * count, 1, b.index("muli", pairs.low, count), b.index("muli", pairs.end, count))
        access = replace(access, axes=(*leading, merged), mask=mask and self.merged(mask, access.shape))
        if isinstance(op, ops.Load):
            return [b.load(access, self.new(op.operands[0]))]
        b.store(access, self.merged(op.operands[0], op.access.shape), op.adds)
        return []
