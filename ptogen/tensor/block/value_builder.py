"""The part of `Builder` that makes values from values: constants, functions, changes of shape and products."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ptogen.common.diagnostics import error
from ptogen.ir.builder import InsertionPoint
from ptogen.ir.nodes import Block, Node, Value
from ptogen.ir.printer import Printer
from ptogen.ir.types import F32, I1, I32, I64, PointerType, ScalarType
from ptogen.launch_plan import KernelArgument
from ptogen.symbolic.folding import evaluate, fold, wrap
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of, repeated_scalar, unstretched
from ptogen.tensor.block.types import Index, Number, Shape, block_value, resized


class ValueBuilder(InsertionPoint):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel.body, kernel.location)
        self.kernel = kernel

    def require(self, condition: bool, message: str) -> None:
        if not condition:
            raise error(self.location, message)

    def require_types(self, values: Sequence[Value], wanted: Sequence[Value], what: str) -> None:
        if [(value.dtype, value.shape) for value in values] != [(value.dtype, value.shape) for value in wanted]:
            raise error(
                self.location, f"{what} has ({Printer.types(values)}) where ({Printer.types(wanted)}) is expected"
            )

    def append(self, op: Node) -> Node:
        """Before the block's terminator."""
        op.location, op.parent = self.location, self.block
        self.block.ops.insert(-1, op)
        return op

    @contextmanager
    def inside(self, block: Block) -> Iterator[Block]:
        location = self.location
        with super().inside(block):
            yield block
        self.location = location

    # Parameters and leaves

    def buffer(self, name: str, dtype: ScalarType, source: KernelArgument | None = None) -> Buffer:
        return Buffer(self.kernel.add_parameter(name, PointerType(dtype), source), dtype)

    def scalar(self, name: str, dtype: ScalarType, source: KernelArgument | None = None) -> Value:
        return self.kernel.add_parameter(name, dtype, source)

    def constant(self, number: Number, dtype: ScalarType, shape: Shape = ()) -> Value:
        number = float(number) if dtype.is_float else wrap(int(number), dtype.bits)
        return self.broadcast(self.append(ops.Constant.create([], [Value(dtype)], number)).result, shape)

    def program_id(self, axis: int) -> Value:
        return self.append(ops.ProgramId.create([], [Value(I32)], axis)).result

    def num_programs(self, axis: int) -> Value:
        return self.append(ops.NumPrograms.create([], [Value(I32)], axis)).result

    def iota(self, size: int, axis: int = 0, rank: int = 1) -> Value:
        """0 to `size - 1` in i32, along `axis` of a block whose other axes have size 1."""
        if size == 1:
            return self.constant(0, I32, (1,) * rank)
        return self.along(self.append(ops.Iota.create([], [block_value(I32, (size,))])).result, axis, rank)

    # Element-wise functions

    def map(self, function: str, *operands: Value | Number, dtype: ScalarType | None = None) -> Value:
        """Any function of functions.py. A Python number takes the type of the other operands; a cast needs `dtype`."""
        self.require(
            functions.ARITY.get(function) == len(operands), f"no function {function} of {len(operands)} values"
        )
        data = operands[1:] if function == "select" else operands
        given = next((operand.dtype for operand in data if isinstance(operand, Value)), dtype)
        assert given is not None, "numbers alone need a dtype"
        values = [operand if isinstance(operand, Value) else self.constant(operand, given) for operand in operands]
        result = block_value(self._result_type(function, values, dtype), self.common_shape(values))
        if function in functions.CASTS and result.dtype is given:
            return values[0]
        folded = _folded(function, values, result.dtype)
        if isinstance(folded, Value):
            return self.broadcast(folded, result.shape)
        if folded is not None:
            return self.constant(folded, result.dtype, result.shape)
        return self.append(ops.Map.of(function, values, result)).result

    def _result_type(self, function: str, values: list[Value], dtype: ScalarType | None) -> ScalarType:
        if function in functions.CASTS:
            assert dtype is not None, "a cast needs a dtype"
            self.require(function != "bitcast" or dtype.bits == values[0].dtype.bits, "bitcast changes the width")
            return dtype
        if function == "select":
            self.require(values[0].dtype is I1, "select needs an i1 condition")
            values = values[1:]
        given = values[0].dtype
        self.require(all(value.dtype is given for value in values), f"the operands of {function} differ in type")
        on_integers = function in functions.INTEGER_BINARY or function in functions.INTEGER_UNARY or "cmpi" in function
        self.require(function == "select" or on_integers != given.is_float, f"{function} does not apply to {given}")
        return I1 if function in functions.COMPARISONS else given

    def common_shape(self, values: Sequence[Value]) -> Shape:
        shapes = {value.shape for value in values if value.shape}
        if len(shapes) <= 1:
            return shapes.pop() if shapes else ()
        common = tuple(map(max, *shapes))
        self.require(all(stretches(shape, common) for shape in shapes), f"shapes {sorted(shapes)} do not broadcast")
        return common

    def convert(self, value: Value, dtype: ScalarType, signed: bool = True) -> Value:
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
        return self.convert(index, I64) if number is None else int(number)

    def as_value(self, index: Index, dtype: ScalarType = I64) -> Value:
        return self.constant(index, dtype) if isinstance(index, int) else self.convert(index, dtype)

    def index(self, function: str, left: Index, right: Index) -> Index:
        """An integer function such as "addi", "muli", "minsi" or "ceildivsi", on scalars of any width."""
        left, right = self.as_index(left), self.as_index(right)
        if isinstance(left, int) and isinstance(right, int):
            number = evaluate(function, [left, right])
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
        return self.append(ops.Broadcast.create([unstretched(value)], [block_value(value.dtype, shape)])).result

    def reshape(self, value: Value, shape: Shape) -> Value:
        result = block_value(value.dtype, shape)
        self.require(result.size == value.size, f"cannot reshape {value.shape} to {shape}")
        if isinstance(value.op, ops.Reshape):
            value = value.op.operands[0]
        if value.shape == shape:
            return value
        if not value.shape:
            return self.broadcast(value, shape)
        return self.append(ops.Reshape.create([value], [result])).result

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
        return self.append(ops.Transpose.create([value], [block_value(value.dtype, shape)], tuple(order))).result

    def slice(self, value: Value, axis: int, start: Index, size: int, step: int = 1) -> Value:
        start = self.as_index(start)
        shape = resized(value.shape, axis, size)
        if isinstance(start, Value):
            steps = self.map("muli", self.iota(size, axis, len(shape)), step)
            return self.take(value, self.map("addi", steps, self.convert(start, I32)), axis)
        ends = (start, start + (size - 1) * step)
        self.require(size > 0 and all(0 <= end < value.shape[axis] for end in ends), "the slice leaves its source")
        if shape == value.shape and start == 0 and step == 1:
            return value
        return self.append(ops.Slice.create([value], [block_value(value.dtype, shape)], axis, start, step)).result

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
        return self.append(ops.Concat.create(list(values), [block_value(values[0].dtype, shape)], axis)).result

    def take(self, value: Value, indices: Value, axis: int) -> Value:
        shape = resized(value.shape, axis, indices.shape[axis])
        indices = self.broadcast(self.convert(indices, I32), shape)
        return self.append(ops.Take.create([value, indices], [block_value(value.dtype, shape)], axis)).result

    # Products

    def dot(self, left: Value, right: Value, addend: Value | None = None, dtype: ScalarType | None = None) -> Value:
        """The result has `dtype`, or else the addend's type, or else f32 or i32."""
        fits = len(left.shape) == len(right.shape) >= 2 and left.shape[:-2] == right.shape[:-2]
        self.require(fits and left.shape[-1] == right.shape[-2], f"cannot multiply {left.shape} by {right.shape}")
        self.require(left.dtype.is_float == right.dtype.is_float, f"cannot multiply {left.dtype} by {right.dtype}")
        dtype = dtype or (addend.dtype if addend else F32 if left.dtype.is_float else I32)
        result = block_value(dtype, (*left.shape[:-1], right.shape[-1]))
        addends = [] if addend is None or constant_of(addend) == 0 else [self.broadcast(addend, result.shape)]
        self.require_types(addends, [result][: len(addends)], "the addend of a dot")
        return self.append(ops.Dot.create([left, right, *addends], [result])).result


def stretches(shape: Shape, target: Shape) -> bool:
    return len(shape) == len(target) and all(size in (1, full) for size, full in zip(shape, target, strict=True))


def _folded(function: str, operands: list[Value], dtype: ScalarType) -> Value | Number | None:
    """An operand or a number that equals the result, but for its shape."""
    numbers = list(map(constant_of, operands))
    if function in ("extf", "truncf") and (number := numbers[0]) is not None:
        is_exact_in_any_type = math.isinf(number) or (abs(number) <= 8 and float(number).is_integer())
        return number if is_exact_in_any_type else None
    integers = [each if isinstance(each, int) else None for each in numbers]
    return fold(function, operands, integers, operands[0].dtype.bits, dtype.bits)
