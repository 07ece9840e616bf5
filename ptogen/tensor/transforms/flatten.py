"""Makes every block fit a tile: rank 2 at most, with the leading axes merged into rows.

Afterwards a `Reshape` only adds or drops axes of size 1, and each access has two axes, of which only the first may
have size 1 (unless both do).
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.nodes import Value
from ptogen.ir.types import I1
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import UNIT_AXIS, Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index, Shape, block_value, dense_strides, squeezed
from ptogen.tensor.transforms.picks import digits, reshaped, restrided


def flatten(kernel: Kernel) -> None:
    _Flattener(Builder(kernel)).apply()


def _as_matrix(shape: Shape) -> tuple[int, int]:
    *leading, last = squeezed(shape) or (1,)
    return math.prod(leading), last


def _flat(shape: Shape) -> Shape:
    return shape if len(shape) <= 2 else _as_matrix(shape)


class _Flattener(Rewriter):
    def fresh(self, value: Value) -> Value:
        return block_value(value.dtype, _flat(value.shape), value.name)

    def shaped(self, old: Value, shape: Shape) -> Value:
        return reshaped(self.b, self.new(old), shape)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.MemoryOp):
            results = self.transfer(op)
        elif isinstance(op, ops.Reshape):
            results = [self.new(op.operands[0])]
        elif isinstance(op, ops.CONTROL) or all(len(value.shape) <= 2 for value in (*op.operands, *op.results)):
            return self.copy(op)
        else:
            results = self.compute(op)
        return [reshaped(self.b, new, _flat(old.shape)) for new, old in zip(results, op.results, strict=True)]

    def compute(self, op: Op) -> list[Value]:
        b, source, shape = self.b, op.operands[0], op.result.shape
        match op:
            case ops.Map():
                operands = [self.spread(operand, shape) for operand in op.operands]
                return [b.map(op.function, *operands, dtype=op.result.dtype)]
            case ops.Broadcast():
                return [b.broadcast(self.spread(source, shape), _flat(shape))]
            case ops.Transpose() if len(squeezed(shape)) == 2:
                return [b.transpose(self.new(source))]
            case ops.Transpose():
                strides = [dense_strides(source.shape)[axis] for axis in op.order if source.shape[axis] > 1]
                return [restrided(b, self.new(source), squeezed(shape), strides)]
            case ops.Dot():
                left, right, *addend = (self.shaped(operand, operand.shape[-2:]) for operand in op.operands)
                return [b.dot(left, right, addend[0] if addend else None, op.result.dtype)]
        assert isinstance(op, ops.Reduce | ops.Scan | ops.Slice | ops.Concat | ops.Take)
        return self.along_axis(op)

    def spread(self, old: Value, shape: Shape) -> Value:
        """A block that broadcasts to the flat form of `shape` as the old one does to `shape`."""
        if not old.shape:
            return self.new(old)
        sizes = tuple(size for size, full in zip(old.shape, shape, strict=True) if full > 1) or (1,)
        rows = math.prod(sizes[:-1])
        if rows in (1, _as_matrix(shape)[0]):
            return self.shaped(old, (rows, sizes[-1]))
        strides = [stride * (size > 1) for size, stride in zip(sizes, dense_strides(sizes), strict=True)]
        return restrided(self.b, self.new(old), (*squeezed(shape)[:-1], sizes[-1]), strides)

    def along_axis(self, op: ops.Reduce | ops.Scan | ops.Slice | ops.Concat | ops.Take) -> list[Value]:
        """Does the op on matrices that have its axis as their rows or columns."""
        b, shape = self.b, op.operands[0].shape
        outer, inner = math.prod(shape[: op.axis]), math.prod(shape[op.axis + 1 :])
        is_first = outer == 1 and inner > 1

        def matrix(old: Value) -> Value:
            size = old.shape[op.axis]
            if is_first or inner == 1:
                return self.shaped(old, (size, inner) if is_first else (outer, size))
            return restrided(b, self.new(old), (outer, inner, size), (size * inner, 1, inner))

        def result(old: Value) -> Value:
            if isinstance(op, ops.Reduce):
                return block_value(old.dtype, (outer * inner,))
            size = old.shape[op.axis]
            return block_value(old.dtype, (size, inner) if is_first else (outer * inner, size))

        twin = op.copied(matrix, result)
        twin.axis = 0 if is_first else 1
        twin.set_blocks([self.region(region) for region in op.blocks])
        results = b.append(twin).results
        if is_first or inner == 1 or isinstance(op, ops.Reduce):
            return results
        size = op.result.shape[op.axis]
        return [restrided(b, each, (outer, size, inner), (size * inner, 1, size)) for each in results]

    def transfer(self, op: ops.MemoryOp) -> list[Value]:
        b, old = self.b, op.access
        access = old.substituted(self.new)
        if old.axes:
            offsets, mask = (part and self.spread(part, old.shape) for part in (old.offsets, old.mask))
            access = self.two_axes(replace(access, offsets=offsets, mask=mask))
        if isinstance(op, ops.Load):
            return [b.load(access, self.new(op.operands[0]))]
        if isinstance(op, ops.Atomic):
            return [b.atomic(op.function, access, *(self.shaped(each, access.shape) for each in op.data))]
        assert isinstance(op, ops.Store)
        b.store(access, self.shaped(op.operands[0], access.shape), op.adds)
        return []

    def two_axes(self, access: Access) -> Access:
        b, offset = self.b, access.offset
        live = [access.mask] if access.mask else []
        for axis in (axis for axis in access.axes if axis.size == 1):
            position: Index = b.extract(axis.indices, [0]) if axis.indices else 0
            if axis.modulus is not None:
                position = b.index("remsi", axis.first, axis.modulus)
            offset = b.advanced(offset, position, axis.stride)
            if not axis.is_whole:
                live += [b.compare("sle", axis.low, 0), b.compare("sgt", axis.end, 0)]
        *leading, last = [axis for axis in access.axes if axis.size > 1] or [UNIT_AXIS]
        rows = leading[0] if leading else UNIT_AXIS
        if len(leading) > 1:
            # The merged axis is indexed: each row has its own address, and its own say on whether it is live.
            merged = Access(access.buffer, 0, tuple(leading))
            places = [b.along(positions, 0, 2) for positions in digits(b, merged.shape)]
            indices = b.broadcast(b.addresses(merged, places), (places[0].size, 1))
            rows = Axis(indices.size, 1, indices=b.reshape(indices, (indices.size,)))
            live.append(b.live(merged, places))
        mask = b.constant(1, I1)
        for condition in live:
            mask = b.map("andi", mask, condition if condition.size > 1 else b.reshape(condition, ()))
        return Access(access.buffer, offset, (rows, last), access.offsets, mask)
