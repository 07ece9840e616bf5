"""What the cube core can do and know, for placement."""

from collections import Counter

from ptogen.ir.dataflow import deciders, flows, nested, users_in
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import BF16, F16
from ptogen.target import Arch
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.transforms.dots import suits_cube

# Elements between the rows of one load into L1. A2/A3 keeps the stride in 16 bits.
LONGEST_CUBE_STRIDE = {Arch.A3: 2**16 - 1, Arch.A5: 2**31 - 1}
_LONGEST_STORED_STRIDE = 2**31 - 1


class Residence:
    """Decides for each dot, accumulator, operand load and result store whether it is the cube's.

    Scalars never cross: each core computes its own. So the cube keeps out of whatever depends on a scalar that only
    a vector core has, such as the result of a reduction.
    """

    def __init__(self, kernel: Kernel) -> None:
        body, self.arch = kernel.body, kernel.arch
        self.uses = users_in(body)
        self.written = kernel.written()
        self.accesses = Counter(op.buffer.memory for op in body.find(ops.MemoryOp))
        self.vector_only: set[Value] = set()
        self.out_of_reach: set[Operation] = set()
        known = -1
        while known != len(self.vector_only) + len(self.out_of_reach):
            known = len(self.vector_only) + len(self.out_of_reach)
            self._mark(body)
        dots = body.find(ops.Dot)
        self.dots = {dot: None for dot in dots if suits_cube(dot) and dot not in self.out_of_reach}
        self.operands: set[Value] = set()  # blocks that are needed in L1
        for dot in self.dots:
            self._want(dot.operands[0])
            self._want(dot.operands[1])

    def _mark(self, region: Block) -> None:
        for op in region.ops:
            if not isinstance(op, ops.CONTROL):
                needs_tile = isinstance(op, ops.Map) and op.function in functions.WITHOUT_SCALAR_FORM
                if needs_tile or not self.is_known(*op.operands):
                    self.vector_only.update(op.results)
                continue
            is_known = self.is_known(*deciders(op))
            self.out_of_reach.update(() if is_known else nested(op))
            for flow in flows(op):
                if not (is_known and self.is_known(*(port.value for port in flow.sources))):
                    self.vector_only.update(port.value for port in flow.targets)
            for inner in op.blocks:
                self._mark(inner)

    def is_known(self, *values: Value) -> bool:
        return not any(value.shape or value in self.vector_only for value in values)

    def _want(self, value: Value) -> None:
        self.operands.add(value)
        if value.op and self.is_read_by_cube(value):
            for source in self._sources(value):
                self._want(source)

    def _sources(self, value: Value) -> list[Value]:
        op = value.op
        if isinstance(op, ops.If) and op not in self.out_of_reach:
            return [region.yields[op.results.index(value)] for region in op.blocks]
        return op.operands if isinstance(op, ops.Transpose) else []

    def is_read_by_cube(self, value: Value) -> bool:
        """Whether the cube core can fetch the block itself, on some path at least."""
        op = value.op
        if isinstance(op, ops.Load):
            is_constant = op.buffer.memory not in self.written
            return (
                is_constant
                and constant_of(op.operands[0]) == 0
                and self._is_plain(op.access, LONGEST_CUBE_STRIDE[self.arch])
            )
        return any(map(self.is_read_by_cube, self._sources(value)))

    def _is_plain(self, access: Access, longest_stride: int) -> bool:
        rows = access.axes[0]
        is_in_reach = isinstance(rows.stride, Value) or 0 < rows.stride <= longest_stride
        return self.is_known(*access.values()) and rows.low == 0 and is_in_reach

    def is_written_by_cube(self, op: Operation) -> bool:
        """Whether a user of an accumulator is a store, or a narrowing for one, that the cube can do by itself."""
        if isinstance(op, ops.Map) and op.function == "truncf" and op.result.dtype in (F16, BF16):
            uses = self.uses[op.result]
            return len(uses) == 1 and uses[0].parent is op.parent and self.is_written_by_cube(uses[0])
        if (
            not isinstance(op, ops.Store)
            or op in self.out_of_reach
            or not self._is_plain(op.access, _LONGEST_STORED_STRIDE)
        ):
            return False
        return self.accesses[op.buffer.memory] == 1

    def successor(self, value: Value) -> Value | None:
        """What the cube makes of the block by accumulating into it in place, if that is its only use."""
        uses = self.uses[value]
        if len(uses) != 1 or uses[0].parent is not (value.op.parent if value.op else value.block):
            return None
        op = uses[0]
        if isinstance(op, ops.Dot) and op in self.dots and op.operands[2:] == [value]:
            return op.result
        if isinstance(op, ops.For) and value.shape:
            position = op.operands.index(value) - 3
            return op.results[position] if self.accumulates(op, position) else None
        return None

    def accumulates(self, loop: ops.For, position: int) -> bool:
        """Whether only the cube's dots touch this variable of the loop."""
        [body] = loop.blocks
        value = self.successor(body.arguments[1 + position])
        while value is not None and value is not body.yields[position]:
            value = self.successor(value)
        return value is not None and len(self.uses[value]) == 1
