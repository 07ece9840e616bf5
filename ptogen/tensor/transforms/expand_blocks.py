"""Rewrites what the vector unit cannot do to whole blocks: scans, unusual reductions, slices and leftover dots."""

from collections.abc import Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32, I64, ScalarType
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import pick, pitch_of
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Rewriter, combine
from ptogen.tensor.block.types import squeezed
from ptogen.tensor.transforms.combiners import fold_all, native_function, position_finder
from ptogen.tensor.transforms.extrema import PROPAGATING, reduce_numbers
from ptogen.tensor.transforms.picks import SMALL_BITS, small_quotient

_TRANSPOSE_BOX = 16
_FEWEST_DIVIDED = 32  # below it, the scalar unit is as quick


def expand_blocks(kernel: Kernel) -> None:
    _Expander(Builder(kernel)).apply()


def _is_on_tile(scalar: Value) -> bool:
    return not scalar.shape and isinstance(scalar.op, ops.Reshape)


def _is_index_division(numbers: Value, divisor: Value) -> bool:
    """Of many i32 by one, which is no known power of two."""
    is_shift = int(constant_of(divisor) or 0).bit_count() == 1
    return numbers.dtype is I32 and numbers.size >= _FEWEST_DIVIDED and not divisor.shape and not is_shift


def _sums_i64(op: ops.Scan) -> bool:
    total = op.body.yields[0].op
    is_sum = isinstance(total, ops.Map) and total.function == "addi" and set(total.operands) == set(op.body.arguments)
    return is_sum and op.result.dtype is I64


def _reduce(b: Builder, function: str, block: Value, axis: int) -> Value:
    return reduce_numbers(b, function, block, axis) if function in PROPAGATING else b.reduce([block], axis, function)[0]


class _Expander(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if not op.results or op.result.on_cube or isinstance(op, ops.MemoryOp):
            return self.copy(op)
        operands, shape = [self.new(operand) for operand in op.operands], op.result.shape
        match op:
            case ops.Map(function="divsi" | "remsi") if _is_index_division(*operands) and not b.kernel.threads:
                return [self.divide(op.function, *operands)]
            case ops.Map():
                return [self.map(op, operands)]
            case ops.Broadcast() if _is_on_tile(operands[0]):
                return [b.broadcast(b.reshape(operands[0], (1,) * len(shape)), shape)]
            case ops.Reduce():
                return [b.reshape(each, shape) for each in self.reduce(op, operands)]
            case ops.Scan() if _sums_i64(op):
                return self.sum_i64(op, operands[0])
            case ops.Scan():
                return self.scan(op, operands, op.axis, op.reverse)
            case ops.Dot():
                return [self.dot(op.result.dtype, *operands)]
            case ops.Take():
                return [self.take(operands[0], operands[1], op.axis)]
            case ops.Slice():
                places = b.map("muli", b.iota(shape[op.axis], op.axis, len(shape)), op.step)
                return [self.take(operands[0], b.map("addi", places, op.start), op.axis)]
            case ops.Concat():
                return [self.concat(operands, op.axis, shape[op.axis])]
            case ops.Transpose() if any(size % _TRANSPOSE_BOX for size in shape) or op.result.dtype is I64:
                rows = b.map("muli", b.iota(shape[1], 1, 2), pitch_of(operands[0]))
                return [pick(b, operands[0], b.map("addi", b.iota(shape[0], 0, 2), rows))]
        return self.copy(op)

    def map(self, op: ops.Map, operands: list[Value]) -> Value:
        """A float that comes from a reduction stays in a tile: reading it would stall the scalar unit."""
        b, shape = self.b, op.result.shape
        needs_tile = op.function in functions.WITHOUT_SCALAR_FORM
        if not (needs_tile or (any(map(_is_on_tile, operands)) and (shape or op.result.dtype.is_float))):
            return self.copy(op)[0]
        unit = (1,) * max(1, len(shape))
        operands = [b.reshape(operand, unit) if _is_on_tile(operand) else operand for operand in operands]
        if not any(operand.shape for operand in operands):
            operands[0] = b.broadcast(operands[0], unit)
        return b.reshape(b.map(op.function, *operands, dtype=op.result.dtype), shape)

    def divide(self, function: str, numbers: Value, divisor: Value) -> Value:
        """The scalar unit divides any integers, one by one. Indices are mostly small, and then f32 is exact."""
        b = self.b
        excess = fold_all(b, b.map("shrui", numbers, SMALL_BITS), "maxsi")
        are_small = b.map("andi", b.map("cmpi.eq", excess, 0), b.map("cmpi.sgt", divisor, 0))

        def in_floats() -> list[Value]:
            quotient = small_quotient(b, numbers, divisor)
            return [quotient if function == "divsi" else b.map("subi", numbers, b.map("muli", quotient, divisor))]

        return b.branch(are_small, in_floats, lambda: [b.map(function, numbers, divisor)])[0]

    def take(self, source: Value, places: Value, axis: int) -> Value:
        b = self.b
        if source.shape[axis] == 1:
            return b.broadcast(source, b.common_shape([source, places]))
        if len(squeezed(source.shape)) == 1:
            return pick(b, b.reshape(source, (source.size,)), places)
        across = b.iota(source.shape[1 - axis], 1 - axis, 2)
        rows, columns = (places, across) if axis == 0 else (across, places)
        return pick(b, source, b.map("addi", b.map("muli", rows, pitch_of(source)), columns))

    def concat(self, parts: list[Value], axis: int, size: int) -> Value:
        b, start, result = self.b, 0, parts[0]
        for part in parts:
            places = b.map("subi", b.iota(size, axis, len(part.shape)), start)
            placed = self.take(part, b.map("minsi", b.map("maxsi", places, 0), part.shape[axis] - 1), axis)
            result = b.map("select", b.map("cmpi.sge", places, 0), placed, result) if start else placed
            start += part.shape[axis]
        return result

    def reduce(self, op: ops.Reduce, operands: list[Value]) -> list[Value]:
        b, axis, size = self.b, op.axis, operands[0].shape[op.axis]
        if size == 1:
            return operands
        if size == operands[0].size:
            operands, axis = [b.reshape(operand, (1, size)) for operand in operands], 1
        if function := native_function(op):
            return [_reduce(b, function, operands[0], axis)]
        if finder := position_finder(op):
            return finder.reduce(b, operands, axis, _reduce)
        last = b.constant(size - 1, I32, (1, 1))
        return [self.take(each, last, axis) for each in self.scan(op, operands, axis, False)]

    def sum_i64(self, op: ops.Scan, numbers: Value) -> list[Value]:
        """The vector unit can, if no sum leaves i32."""
        b, size = self.b, numbers.shape[op.axis]
        largest = fold_all(b, b.map("absf", b.convert(numbers, F32)), "maximumf")

        def in_i32() -> list[Value]:
            return [b.convert(self.scan(op, [b.convert(numbers, I32)], op.axis, op.reverse)[0], I64)]

        are_small = b.map("cmpf.olt", largest, 2**30 / size)
        return b.branch(are_small, in_i32, lambda: self.scan(op, [numbers], op.axis, op.reverse))

    def scan(self, op: ops.Reduce | ops.Scan, operands: list[Value], axis: int, reverse: bool) -> list[Value]:
        """In each round, every element takes in the one at twice the distance of the round before."""
        b, shape = self.b, operands[0].shape
        size = shape[axis]

        def one_round(level: Value, *running: Value) -> list[Value]:
            distance = b.map("shli", b.constant(1, I32), b.convert(level, I32))
            places = b.map("addi" if reverse else "subi", b.iota(size, axis, len(shape)), distance)
            inside = b.map("minsi", places, size - 1) if reverse else b.map("maxsi", places, 0)
            joined = combine(self, op.body, [self.take(each, inside, axis) for each in running], running)
            has_partner = b.map("cmpi.eq", places, inside)
            return [b.map("select", has_partner, *pair) for pair in zip(joined, running, strict=True)]

        if size == 2:
            return one_round(b.constant(0, I32), *operands)
        return operands if size == 1 else b.loop(0, (size - 1).bit_length(), 1, operands, one_round)

    def dot(self, dtype: ScalarType, left: Value, right: Value, addend: Value | None = None) -> Value:
        b, (rows, depth), columns = self.b, left.shape, right.shape[1]
        add, multiply = ("addf", "mulf") if dtype.is_float else ("addi", "muli")
        left, right = b.convert(left, dtype), b.convert(right, dtype)
        total = addend or b.constant(0, dtype, (rows, columns))
        if depth == 1:
            return b.map(add, total, b.map(multiply, left, right))
        if columns == 1 and dtype is not I64:
            [sums] = b.reduce([b.map(multiply, left, b.transpose(right))], 1, add)
            return b.map(add, total, b.reshape(sums, (rows, 1)))

        def add_term(term: Value, total: Value) -> list[Value]:
            place = b.broadcast(b.convert(term, I32), (1, 1))
            return [b.map(add, total, b.map(multiply, self.take(left, place, 1), self.take(right, place, 0)))]

        return b.loop(0, depth, 1, [total], add_term)[0]
