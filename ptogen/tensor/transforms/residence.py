"""What the cube core can do and know, for placement."""

from ptogen.target import Arch
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.access import Access
from ptogen.tensor.block.dataflow import deciders, flows, nested, uses_in, written_buffers
from ptogen.tensor.block.ops import Op, Region, constant_of
from ptogen.tensor.block.values import DType, Value
from ptogen.tensor.transforms.dots import suits_cube

# Elements between the rows of one load into L1. A2/A3 keeps the stride in 16 bits.
LONGEST_CUBE_STRIDE = {Arch.A3: 2**16 - 1, Arch.A5: 2**31 - 1}
_LONGEST_STORED_STRIDE = 2**31 - 1


class Residence:
    """Decides for each dot, accumulator, operand load and result store whether it is the cube's.

    Scalars never cross: each core computes its own. So the cube keeps out of whatever depends on a scalar that only
    a vector core has, such as the result of a reduction.
    """

    def __init__(self, body: Region, arch: Arch) -> None:
        self.arch = arch
        self.uses = uses_in(body)
        self.written = written_buffers(body)
        self.accesses = body.find(ops.MemoryOp)
        self.homes: dict[Value, Region] = {}
        self.vector_only: set[Value] = set()
        self.out_of_reach: set[Op] = set()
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

    def _mark(self, region: Region) -> None:
        self.homes.update(dict.fromkeys(region.arguments, region))
        for op in region.ops:
            self.homes.update(dict.fromkeys(op.results, region))
            if not isinstance(op, ops.CONTROL):
                needs_tile = isinstance(op, ops.Map) and op.function in functions.WITHOUT_SCALAR_FORM
                if needs_tile or not self.is_known(*op.inputs()):
                    self.vector_only.update(op.results)
                continue
            is_known = self.is_known(*deciders(op))
            self.out_of_reach.update(() if is_known else nested(op))
            for flow in flows(op):
                if not (is_known and self.is_known(*(port.value for port in flow.sources))):
                    self.vector_only.update(port.value for port in flow.targets)
            for inner in op.regions:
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
            return [region.yields[op.results.index(value)] for region in op.regions]
        return op.operands if isinstance(op, ops.Transpose) else []

    def is_read_by_cube(self, value: Value) -> bool:
        """Whether the cube core can fetch the block itself, on some path at least."""
        op = value.op
        if isinstance(op, ops.Load):
            is_constant = op.access.buffer.parameter not in self.written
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

    def is_written_by_cube(self, op: Op | None) -> bool:
        """Whether a user of an accumulator is a store, or a narrowing for one, that the cube can do by itself."""
        if isinstance(op, ops.Map) and op.function == "truncf" and op.result.dtype in (DType.F16, DType.BF16):
            uses = self.uses[op.result]
            return len(uses) == 1 and uses[0].region is self.homes[op.result] and self.is_written_by_cube(uses[0].op)
        if (
            not isinstance(op, ops.Store)
            or op in self.out_of_reach
            or not self._is_plain(op.access, _LONGEST_STORED_STRIDE)
        ):
            return False
        parameter = op.access.buffer.parameter
        return all(other is op or other.access.buffer.parameter is not parameter for other in self.accesses)

    def successor(self, value: Value) -> Value | None:
        """What the cube makes of the block by accumulating into it in place, if that is its only use."""
        uses = self.uses[value]
        if len(uses) != 1 or uses[0].region is not self.homes.get(value):
            return None
        op = uses[0].op
        if isinstance(op, ops.Dot) and op in self.dots and op.operands[2:] == [value]:
            return op.result
        if isinstance(op, ops.For) and value.shape:
            position = op.operands.index(value) - 3
            return op.results[position] if self.accumulates(op, position) else None
        return None

    def accumulates(self, loop: ops.For, position: int) -> bool:
        """Whether only the cube's dots touch this variable of the loop."""
        [body] = loop.regions
        value = self.successor(body.arguments[1 + position])
        while value is not None and value is not body.yields[position]:
            value = self.successor(value)
        return value is not None and len(self.uses[value]) == 1
