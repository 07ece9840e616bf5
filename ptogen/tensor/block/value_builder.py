"""The part of `Builder` that makes values from values: constants, functions, changes of shape and products."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ptogen.diagnostics import error
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.folding import fold, fold_numbers
from ptogen.tensor.block.ops import Op, Region, constant_of, repeated_scalar, unstretched
from ptogen.tensor.block.program import Kernel
from ptogen.tensor.block.values import Buffer, DType, Index, Number, Shape, Value, resized, wrap


class ValueBuilder:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.region = kernel.body
        self.location = kernel.location

    def require(self, condition: bool, message: str) -> None:
        if not condition:
            raise error(self.location, message)

    def require_types(self, values: Sequence[Value], wanted: Sequence[Value], what: str) -> None:
        if [(value.dtype, value.shape) for value in values] != [(value.dtype, value.shape) for value in wanted]:
            raise error(self.location, f"{what} has {list(values)} where {list(wanted)} is expected")

    def append(self, op: Op) -> Op:
        op.location = self.location
        self.region.ops.append(op)
        return op

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, location = self.region, self.location
        self.region = region
        try:
            yield region
        finally:
            self.region, self.location = outer, location

    # Parameters and leaves

    def buffer(self, name: str, dtype: DType) -> Buffer:
        self.kernel.parameters.append(buffer := Buffer(name, dtype))
        return buffer

    def scalar(self, name: str, dtype: DType) -> Value:
        self.kernel.parameters.append(value := Value(dtype, (), name))
        return value

    def constant(self, number: Number, dtype: DType, shape: Shape = ()) -> Value:
        number = float(number) if dtype.is_float else wrap(int(number), dtype)
        return self.broadcast(self.append(ops.Constant([], [Value(dtype)], number)).result, shape)

    def program_id(self, axis: int) -> Value:
        return self.append(ops.ProgramId([], [Value(DType.I32)], axis)).result

    def num_programs(self, axis: int) -> Value:
        return self.append(ops.NumPrograms([], [Value(DType.I32)], axis)).result

    def iota(self, size: int, axis: int = 0, rank: int = 1) -> Value:
        """0 to `size - 1` in i32, along `axis` of a block whose other axes have size 1."""
        if size == 1:
            return self.constant(0, DType.I32, (1,) * rank)
        return self.along(self.append(ops.Iota([], [Value(DType.I32, (size,))])).result, axis, rank)

    # Element-wise functions

    def map(self, function: str, *operands: Value | Number, dtype: DType | None = None) -> Value:
        """Any function of functions.py. A Python number takes the type of the other operands; a cast needs `dtype`."""
        self.require(
            functions.ARITY.get(function) == len(operands), f"no function {function} of {len(operands)} values"
        )
        data = operands[1:] if function == "select" else operands
        given = next((operand.dtype for operand in data if isinstance(operand, Value)), dtype)
        assert given is not None, "numbers alone need a dtype"
        values = [operand if isinstance(operand, Value) else self.constant(operand, given) for operand in operands]
        result = Value(self._result_type(function, values, dtype), self.common_shape(values))
        if function in functions.CASTS and result.dtype is given:
            return values[0]
        folded = fold(function, values)
        if isinstance(folded, Value):
            return self.broadcast(folded, result.shape)
        if folded is not None:
            return self.constant(folded, result.dtype, result.shape)
        return self.append(ops.Map(values, [result], function)).result

    def _result_type(self, function: str, values: list[Value], dtype: DType | None) -> DType:
        if function in functions.CASTS:
            assert dtype is not None, "a cast needs a dtype"
            self.require(function != "bitcast" or dtype.bits == values[0].dtype.bits, "bitcast changes the width")
            return dtype
        if function == "select":
            self.require(values[0].dtype is DType.I1, "select needs an i1 condition")
            values = values[1:]
        given = values[0].dtype
        self.require(all(value.dtype is given for value in values), f"the operands of {function} differ in type")
        on_integers = function in functions.INTEGER_BINARY or function in functions.INTEGER_UNARY or "cmpi" in function
        self.require(function == "select" or on_integers != given.is_float, f"{function} does not apply to {given}")
        return DType.I1 if function in functions.COMPARISONS else given

    def common_shape(self, values: Sequence[Value]) -> Shape:
        shapes = {value.shape for value in values if value.shape}
        if len(shapes) <= 1:
            return shapes.pop() if shapes else ()
        common = tuple(map(max, *shapes))
        self.require(all(stretches(shape, common) for shape in shapes), f"shapes {sorted(shapes)} do not broadcast")
        return common

    def convert(self, value: Value, dtype: DType, signed: bool = True) -> Value:
        for function, result in functions.casts_between(value.dtype, dtype, signed):
            value = self.map(function, value, dtype=result)
        return value

    # Address arithmetic: on Python ints while they are known, else on i64 scalars

    def as_index(self, index: Index) -> Index:
        if isinstance(index, int):
            return index
        self.require(
            not index.shape and not index.dtype.is_float, "an offset, stride or bound must be an integer scalar"
        )
        number = constant_of(index)
        return self.convert(index, DType.I64) if number is None else int(number)

    def as_value(self, index: Index, dtype: DType = DType.I64) -> Value:
        return self.constant(index, dtype) if isinstance(index, int) else self.convert(index, dtype)

    def index(self, function: str, left: Index, right: Index) -> Index:
        """An integer function such as "addi", "muli", "minsi" or "ceildivsi", on scalars of any width."""
        left, right = self.as_index(left), self.as_index(right)
        if isinstance(left, int) and isinstance(right, int):
            number = fold_numbers(function, left, right)
            if number is not None:
                return number
        return self.as_index(self.map(function, self.as_value(left), self.as_value(right)))

    def advanced(self, offset: Index, steps: Index, stride: Index) -> Index:
        return self.index("addi", offset, self.index("muli", steps, stride))

    def clamp(self, index: Index, lowest: Index, highest: Index) -> Index:
        return self.index("minsi", self.index("maxsi", index, lowest), highest)

    def compare(self, predicate: str, left: Index, right: Index) -> Value:
        return self.map(f"cmpi.{predicate}", self.as_value(left), self.as_value(right))

    # Changes of shape

    def broadcast(self, value: Value, shape: Shape) -> Value:
        if value.shape == shape:
            return value
        self.require(not value.shape or stretches(value.shape, shape), f"cannot broadcast {value.shape} to {shape}")
        self.require(all(size > 0 for size in shape), f"a block of shape {shape} is empty")
        return self.append(ops.Broadcast([unstretched(value)], [Value(value.dtype, shape)])).result

    def reshape(self, value: Value, shape: Shape) -> Value:
        result = Value(value.dtype, shape)
        self.require(result.size == value.size, f"cannot reshape {value.shape} to {shape}")
        if isinstance(value.op, ops.Reshape):
            value = value.op.operands[0]
        if value.shape == shape:
            return value
        if not value.shape:
            return self.broadcast(value, shape)
        return self.append(ops.Reshape([value], [result])).result

    def expand_dims(self, value: Value, axis: int) -> Value:
        return self.reshape(value, (*value.shape[:axis], 1, *value.shape[axis:]))

    def along(self, vector: Value, axis: int, rank: int) -> Value:
        return self.reshape(vector, tuple(vector.size if each == axis else 1 for each in range(rank)))

    def transpose(self, value: Value, order: Sequence[int] = (1, 0)) -> Value:
        self.require(sorted(order) == list(range(len(value.shape))), f"{tuple(order)} is no order of {value.shape}")
        shape = tuple(value.shape[axis] for axis in order)
        moved = [axis for axis in order if value.shape[axis] > 1]
        if moved == sorted(moved):
            return self.reshape(value, shape)
        return self.append(ops.Transpose([value], [Value(value.dtype, shape)], tuple(order))).result

    def slice(self, value: Value, axis: int, start: Index, size: int, step: int = 1) -> Value:
        start = self.as_index(start)
        shape = resized(value.shape, axis, size)
        if isinstance(start, Value):
            steps = self.map("muli", self.iota(size, axis, len(shape)), step)
            return self.take(value, self.map("addi", steps, self.convert(start, DType.I32)), axis)
        ends = (start, start + (size - 1) * step)
        self.require(size > 0 and all(0 <= end < value.shape[axis] for end in ends), "the slice leaves its source")
        if shape == value.shape and start == 0 and step == 1:
            return value
        return self.append(ops.Slice([value], [Value(value.dtype, shape)], axis, start, step)).result

    def extract(self, value: Value, position: Sequence[Index]) -> Value:
        """One element, as a scalar."""
        if scalar := repeated_scalar(value):
            return scalar
        flat: Index = 0
        for size, index in zip(value.shape, position, strict=True):
            flat = self.index("addi", self.index("muli", flat, size), index)
        return self.reshape(self.slice(self.reshape(value, (value.size,)), 0, flat, 1), ())

    def concat(self, values: Sequence[Value], axis: int) -> Value:
        shape = resized(values[0].shape, axis, sum(value.shape[axis] for value in values))
        kinds = {(value.dtype, resized(value.shape, axis, 0)) for value in values}
        self.require(len(kinds) == 1, "the parts of a concatenation do not match")
        if len(values) == 1:
            return values[0]
        return self.append(ops.Concat(list(values), [Value(values[0].dtype, shape)], axis)).result

    def take(self, value: Value, indices: Value, axis: int) -> Value:
        shape = resized(value.shape, axis, indices.shape[axis])
        indices = self.broadcast(self.convert(indices, DType.I32), shape)
        return self.append(ops.Take([value, indices], [Value(value.dtype, shape)], axis)).result

    # Products

    def dot(self, left: Value, right: Value, addend: Value | None = None, dtype: DType | None = None) -> Value:
        """The result has `dtype`, or else the addend's type, or else f32 or i32."""
        fits = len(left.shape) == len(right.shape) >= 2 and left.shape[:-2] == right.shape[:-2]
        self.require(fits and left.shape[-1] == right.shape[-2], f"cannot multiply {left.shape} by {right.shape}")
        self.require(left.dtype.is_float == right.dtype.is_float, f"cannot multiply {left.dtype} by {right.dtype}")
        dtype = dtype or (addend.dtype if addend else DType.F32 if left.dtype.is_float else DType.I32)
        result = Value(dtype, (*left.shape[:-1], right.shape[-1]))
        addends = [] if addend is None or constant_of(addend) == 0 else [self.broadcast(addend, result.shape)]
        self.require_types(addends, [result][: len(addends)], "the addend of a dot")
        return self.append(ops.Dot([left, right, *addends], [result])).result


def stretches(shape: Shape, target: Shape) -> bool:
    return len(shape) == len(target) and all(size in (1, full) for size, full in zip(shape, target, strict=True))
