"""Splits the vector work of a mixed kernel over both vector cores of a block, by the rows of what crosses.

Blocks without the split dimension are computed by both cores, and stored or sent by the first.
"""

from collections.abc import Sequence

from ptogen.ir.dataflow import nested
from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import ChannelOp, Receive, Route, Send, VectorId
from ptogen.tensor.transforms.axes import Dimension, Dimensions, Piece, PieceRewriter, block_of, unshare

# Each half that goes to the cube must be whole boxes.
_ROW_MULTIPLE = {Route.TO_CUBE: 32, Route.TO_VECTOR: 16}


def split_vector(kernel: Kernel) -> None:
    if not kernel.body.find(ChannelOp):
        return
    unshare(kernel)
    dimensions = Dimensions(kernel.body)
    chosen = _choose(kernel.body, dimensions)
    if not chosen or not _halves_are_independent(kernel.body, dimensions, chosen):
        return
    b = Builder(kernel)
    old_ops = kernel.body.ops[:-1]
    del kernel.body.ops[:-1]
    core = b.append(VectorId.create([], [Value(I32, "vector_core")])).result
    pieces = {dimension: Piece(b.index("muli", core, size // 2), size // 2) for dimension, size in chosen.items()}
    halver = _Halver(b, dimensions, pieces, core)
    ends = [op for old in old_ops for op in nested(old) if isinstance(op, ChannelOp)]
    halved = {op.number for op in ends if (end := _vector_end(op)) and any(halver.pieces_of(end))}
    for op in ends:
        op.split = op.number in halved
    halver.run(old_ops)
    kernel.both_vector_cores = True


def _vector_end(op: Op) -> Value | None:
    """The block that a channel op gives to or takes from a vector core."""
    block = op.operands[0] if isinstance(op, Send) else op.result if isinstance(op, Receive) else None
    return None if block is None or block.on_cube else block


def _choose(body: Block, dimensions: Dimensions) -> dict[Dimension, int]:
    ends = [(op.channel.route, end) for op in body.find(ChannelOp) if (end := _vector_end(op))]
    unfit = {dimensions.of(end, 1) for _, end in ends}
    unfit |= {dimensions.of(end, 0) for route, end in ends if end.shape[0] % _ROW_MULTIPLE[route]}
    chosen: dict[Dimension, int] = {}
    for _, end in sorted(ends, key=lambda pair: pair[0] is Route.TO_CUBE):
        dimension = dimensions.of(end, 0)
        if dimension not in unfit and dimension not in chosen and dimensions.is_parallel(dimension):
            chosen[dimension] = end.shape[0]
            for block in dimensions.blocks:
                unfit.update(dimensions.all_of(block) if dimension in dimensions.all_of(block) else ())
    return chosen


def _halves_are_independent(body: Block, dimensions: Dimensions, chosen: dict[Dimension, int]) -> bool:
    """Neither core may read what the other writes."""
    accesses = [op for op in body.find(ops.MemoryOp) if not block_of(op).on_cube]
    for store in (op for op in accesses if op.has_effect):
        is_halved = any(dimension in chosen for dimension in dimensions.all_of(block_of(store)))
        for load in (op for op in accesses if not op.has_effect):
            if load.buffer.memory is store.buffer.memory:
                is_same_half = dimensions.all_of(load.result) == dimensions.all_of(block_of(store))
                if not (is_halved and is_same_half and load.access == store.access and not store.access.offsets):
                    return False
    return True


class _Halver(PieceRewriter):
    def __init__(self, b: Builder, dimensions: Dimensions, pieces: dict[Dimension, Piece], core: Value) -> None:
        super().__init__(b, dimensions, pieces)
        self.is_first = b.map("cmpi.eq", core, 0)

    def rewrite(self, op: Op) -> Sequence[Value]:
        is_once = isinstance(op, ops.Store | ops.Print) and not op.operands[0].on_cube
        if is_once and not any(self.pieces_of(op.operands[0])):
            return self.b.branch(self.is_first, lambda: self.copy(op))
        return super().rewrite(op)
