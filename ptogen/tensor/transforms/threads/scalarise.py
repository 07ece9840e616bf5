"""Writes ops on blocks as the scalar code for one of their elements."""

from collections import ChainMap
from collections.abc import Collection, Sequence

from ptogen.ir.dataflow import reads
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import I1, I32
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.machine_ops import Element, Pick, Threads
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index, Shape, squeezed
from ptogen.tensor.transforms.threads.divergence import Vote, vote_of

Position = tuple[Value, ...]  # on each axis that is longer than 1


def as_threads(
    outer: Rewriter, members: Sequence[Operation], recomputed: Collection[Operation], shape: Shape
) -> dict[Value, Value]:
    """Builds one `Threads` for the members, and returns what stands for their blocks."""
    b, blocks = outer.b, [result for op in members for result in op.results if result.shape]
    threads = Threads.create([], [outer.fresh(each) for each in blocks], shape)
    with b.inside(ops.new_block([Value(I32) for _ in shape])) as body:
        scalariser = _Scalariser(outer, {*recomputed, *(inner for op in members for inner in op.walk())}, shape, body)
        scalariser.run(members)
        ops.set_yields(body, [scalariser.whole(each) for each in blocks])
    threads.set_blocks([body])
    b.location = members[0].location
    return dict(zip(blocks, b.append(threads).results, strict=True))


class _Scalariser:
    """Scalars and blocks of the threads' shape are computed in order, and smaller blocks where they are read."""

    def __init__(self, outer: Rewriter, own: set[Operation], shape: Shape, body: Block) -> None:
        self.b, self.outer, self.own, self.shape = outer.b, outer, own, shape
        self.position = tuple(body.arguments)
        self.known: ChainMap[tuple[Value, Position], Value] = ChainMap()

    def key(self, value: Value) -> tuple[Value, Position]:
        return value, self.position if value.shape else ()

    def whole(self, value: Value) -> Value:
        return self.element(*self.key(value))

    def run(self, old_ops: Sequence[Operation]) -> None:
        for op in old_ops:
            if all(not each.shape or squeezed(each.shape) == self.shape for each in op.results):
                results = self.control(op) if op.regions else self.compute(op, self.position)
                self.known.update(zip(map(self.key, op.results), results, strict=True))

    def element(self, value: Value, at: Position) -> Value:
        if (value, at) in self.known:
            return self.known[value, at]
        if not value.shape:
            return self.outer.new(value)
        location = self.b.location
        self.known[value, at] = self.compute(value.op, at)[0] if value.op in self.own else self.read(value, at)
        self.b.location = location
        return self.known[value, at]

    def read(self, block: Value, at: Position) -> Value:
        return self.b.append(
            Element.create([self.outer.new(block), *at], [Value(block.dtype, block.name or "given")])
        ).result

    def spread(self, value: Value, shape: Shape, at: Position) -> Value:
        """The element that broadcasts to this position in a block of the shape."""
        sizes = (own for own, full in zip(value.shape, shape, strict=False) if full > 1)
        return self.element(value, tuple(index for index, size in zip(at, sizes, strict=False) if size > 1))

    def compute(self, op: Operation, at: Position) -> Sequence[Value]:
        b = self.b
        b.location = op.location
        if isinstance(op, ops.MemoryOp):
            return self.transfer(op, at)
        if isinstance(op, ops.Constant):
            return [b.constant(op.number, op.result.dtype)]
        if isinstance(op, ops.Iota):
            return at or [b.constant(0, I32)]
        if isinstance(op, ops.Reshape):
            return [self.element(op.operands[0], at)]
        if isinstance(op, Pick):
            index, rank = self.spread(op.operands[1], op.result.shape, at), len(squeezed(op.operands[0].shape))
            place = (b.map("divsi", index, op.pitch), b.map("remsi", index, op.pitch)) if rank == 2 else (index,)
            return [self.read(op.operands[0], place[:rank])]
        operands = [self.spread(each, op.result.shape, at) for each in op.operands]
        if not isinstance(op, ops.Map):
            return operands
        if op.function in functions.DIVISIONS and op.result.shape:  # a lane that will be masked off may well hold zero
            operands[1] = b.map("select", b.map("cmpi.eq", operands[1], 0), 1, operands[1])
        result = b.map(op.function, *operands, dtype=op.result.dtype)
        if result.op and result.op.parent is b.block:
            result.name = result.name or op.result.name
        return [result]

    def transfer(self, op: ops.MemoryOp, at: Position) -> Sequence[Value]:
        b, old, positions = self.b, op.access, iter(at)

        def scalar(index: Index) -> Index:
            return index if isinstance(index, int) else self.whole(index)

        offset = b.index("addi", scalar(old.offset), self.spread(old.offsets, old.shape, at) if old.offsets else 0)
        live = self.spread(old.mask, old.shape, at) if old.mask else b.constant(1, I1)
        for axis in old.axes:
            own = (next(positions),) if axis.size > 1 else ()
            place: Index = own[0] if own else 0
            if axis.low != 0:
                live = b.map("andi", live, b.compare("sge", place, scalar(axis.low)))
            if axis.high is not None:
                live = b.map("andi", live, b.compare("slt", place, scalar(axis.high)))
            if axis.modulus is not None:
                place = b.index("remsi", b.index("addi", place, scalar(axis.first)), scalar(axis.modulus))
            offset = b.advanced(offset, self.element(axis.indices, own) if axis.indices else place, scalar(axis.stride))
        access, data = Access(old.buffer, offset, mask=live), [self.spread(each, old.shape, at) for each in op.data]
        if isinstance(op, ops.Load):
            loaded = b.load(access, *data)
            loaded.name = op.result.name or "loaded"
            return [loaded]
        if isinstance(op, ops.Atomic):
            return [b.atomic(op.function, access, *data)]
        assert isinstance(op, ops.Store)
        if op.adds:
            b.atomic("addf" if old.buffer.dtype.is_float else "addi", access, *data)
        else:
            b.store(access, data[0])
        return []

    def control(self, op: Operation) -> Sequence[Value]:
        assert isinstance(op, Op)
        for value in reads(op):  # once, before a loop
            if value.shape and squeezed(value.shape) == self.shape:
                self.whole(value)
        twin, vote = op.copied(self.whole, lambda value: Value(value.dtype, value.name)), vote_of(op)
        twin.set_blocks([self.region(block, vote if block is op.body else None) for block in op.blocks])
        self.b.location = op.location
        return self.b.append(twin).results

    def region(self, old: Block, vote: Vote | None) -> Block:
        b, outer = self.b, self.known
        with b.inside(ops.new_block([Value(each.dtype, each.name) for each in old.arguments])) as new:
            self.known = outer.new_child(dict(zip(map(self.key, old.arguments), new.arguments, strict=True)))
            self.run([op for op in old.ops[:-1] if not (vote and op in vote.ops)])
            if vote:
                operands = list(map(self.whole, vote.operands))
                goes_on = b.map(vote.function, *operands) if vote.function else operands[0]
                for scalar in vote.scalars:
                    goes_on = b.map("andi", goes_on, self.whole(scalar))
                self.known[old.yields[0], ()] = goes_on
            ops.set_yields(new, list(map(self.whole, old.yields)))
        self.known = outer
        return new
