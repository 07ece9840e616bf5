"""Builds a kernel op by op.

    b = Builder.for_kernel("add_one", location)
    x, n = b.buffer("x", DType.F32), b.scalar("n", DType.I32)
    start = b.index("muli", b.program_id(0), 128)
    block = Access(x, start, (Axis(128, 1, high=b.index("subi", n, start)),))
    b.store(block, b.map("addf", b.load(block), 1.0))
    program = BlockProgram.of_kernel(b.kernel)

Set `b.location` as you go: each op keeps it, and findings and errors name it. Misuse, such as shapes that do not
match, raises a `CompileError` there. Build naively: `simplify` merges repeats and drops what is unused.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ptogen.diagnostics import Location, error
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.folding import fold, fold_numbers
from ptogen.tensor.block.ops import Op, Region, constant_of, repeated_scalar, unstretched
from ptogen.tensor.block.program import Kernel
from ptogen.tensor.block.values import Buffer, DType, Index, Number, Shape, Value, resized, wrap

# Fills a region: takes its arguments, builds ops, and returns what it yields.
Body = Callable[..., Sequence[Value]]


class Builder:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.region = kernel.body
        self.location = kernel.location

    @classmethod
    def for_kernel(cls, name: str, location: Location) -> "Builder":
        return cls(Kernel(name, location))

    def require(self, condition: bool, message: str) -> None:
        if not condition:
            raise error(self.location, message)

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
        self.require(all(_stretches(shape, common) for shape in shapes), f"shapes {sorted(shapes)} do not broadcast")
        return common

    def convert(self, value: Value, dtype: DType, signed: bool = True) -> Value:
        """The cast that keeps the number, as C's does; an i1 counts as 0 or 1."""
        source = value.dtype
        signed = signed and source is not DType.I1
        if source is dtype:
            return value
        if source.is_float and dtype.is_float:
            if source.bits == dtype.bits:
                return self.convert(self.convert(value, DType.F32), dtype)
            function = "extf" if dtype.bits > source.bits else "truncf"
        elif source.is_float:
            function = "fptosi" if signed else "fptoui"
        elif dtype.is_float:
            function = "sitofp" if signed else "uitofp"
        else:
            function = "trunci" if dtype.bits < source.bits else "extsi" if signed else "extui"
        return self.map(function, value, dtype=dtype)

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

    def compare(self, predicate: str, left: Index, right: Index) -> Value:
        return self.map(f"cmpi.{predicate}", self.as_value(left), self.as_value(right))

    # Changes of shape

    def broadcast(self, value: Value, shape: Shape) -> Value:
        if value.shape == shape:
            return value
        self.require(not value.shape or _stretches(value.shape, shape), f"cannot broadcast {value.shape} to {shape}")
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

    # Folds and products. A combiner is the name of a binary function, or a body as `Reduce` describes it.

    def reduce(self, values: Sequence[Value], axis: int, combiner: str | Body) -> list[Value]:
        shape = self.common_shape(values)
        self.require(0 <= axis < len(shape), f"a block of shape {shape} has no axis {axis}")
        results = [Value(value.dtype, shape[:axis] + shape[axis + 1 :]) for value in values]
        return self._fold(ops.Reduce([self.broadcast(value, shape) for value in values], results, axis), combiner)

    def scan(self, values: Sequence[Value], axis: int, combiner: str | Body, reverse: bool = False) -> list[Value]:
        shape = self.common_shape(values)
        self.require(0 <= axis < len(shape), f"a block of shape {shape} has no axis {axis}")
        values = [self.broadcast(value, shape) for value in values]
        return self._fold(ops.Scan(list(values), [value.like() for value in values], axis, reverse), combiner)

    def _fold(self, op: Op, combiner: str | Body) -> list[Value]:
        elements = [Value(value.dtype) for value in op.operands]
        body = (lambda left, right: [self.map(combiner, left, right)]) if isinstance(combiner, str) else combiner
        region = self._region([*elements, *(element.like() for element in elements)], body)
        self._require_types(region.yields, elements, "a combiner")
        is_plain = all(isinstance(inner, ops.Constant | ops.Map) for inner in region.ops)
        self.require(is_plain, "a combiner may hold only element-wise arithmetic")
        op.regions = [region]
        return self.append(op).results

    def dot(self, left: Value, right: Value, addend: Value | None = None, dtype: DType | None = None) -> Value:
        """The result has `dtype`, or else the addend's type, or else f32 or i32."""
        fits = len(left.shape) == len(right.shape) >= 2 and left.shape[:-2] == right.shape[:-2]
        self.require(fits and left.shape[-1] == right.shape[-2], f"cannot multiply {left.shape} by {right.shape}")
        self.require(left.dtype.is_float == right.dtype.is_float, f"cannot multiply {left.dtype} by {right.dtype}")
        dtype = dtype or (addend.dtype if addend else DType.F32 if left.dtype.is_float else DType.I32)
        result = Value(dtype, (*left.shape[:-1], right.shape[-1]))
        addends = [] if addend is None or constant_of(addend) == 0 else [self.broadcast(addend, result.shape)]
        self._require_types(addends, [result][: len(addends)], "the addend of a dot")
        return self.append(ops.Dot([left, right, *addends], [result])).result

    # Global memory

    def load(self, access: Access, fill: Value | Number = 0) -> Value:
        access, dtype = self._checked(access), access.buffer.dtype
        fill = unstretched(fill) if isinstance(fill, Value) else self.constant(fill, dtype)
        if fill.shape:
            return self.map("select", self.live(access), self.load(access), fill)
        self._require_types([fill], [Value(dtype)], "the fill of a load")
        return self.append(ops.Load([fill], [Value(dtype, access.shape)], access)).result

    def store(self, access: Access, value: Value, adds: bool = False) -> None:
        self.append(ops.Store([self._stored(access, value)], [], self._checked(access), adds))

    def atomic(self, function: str, access: Access, value: Value, expected: Value | None = None) -> Value:
        self.require(function in functions.ATOMICS, f"no atomic {function}")
        operands = [self._stored(access, each) for each in (value, expected) if each]
        return self.append(ops.Atomic(operands, [operands[0].like()], self._checked(access), function)).result

    def check(self, condition: Value, message: str) -> None:
        """Stops the kernel unless every element of `condition` holds."""
        if condition.shape:
            [condition] = self.reduce([self.reshape(condition, (condition.size,))], 0, "andi")
        self.append(ops.Assert([condition], [], message))

    def live(self, access: Access, places: Sequence[Value] = ()) -> Value:
        """Which elements of the access are live, as an i1 value that broadcasts to its shape.

        With `places`, an i32 block of positions for each axis, it tells that of the elements at those positions.
        """
        live = access.mask or self.constant(1, DType.I1)
        for axis, positions in zip(access.axes, places or self._places(access), strict=True):
            for predicate, bound in (("sge", axis.low or None), ("slt", axis.high)):
                if bound is not None:
                    bound = self.as_value(self.clamp(bound, 0, axis.size), DType.I32)
                    live = self.map("andi", live, self.map(f"cmpi.{predicate}", positions, bound))
        return live

    def addresses(self, access: Access, places: Sequence[Value] = ()) -> Value:
        """Where the same elements lie in the buffer, in i32."""
        total = self.as_value(access.offset, DType.I32)
        for axis, positions in zip(access.axes, places or self._places(access), strict=True):
            if axis.indices:
                indices = self.convert(axis.indices, DType.I32)
                if places:
                    indices = self.take(indices, self.reshape(positions, (positions.size,)), 0)
                positions = self.reshape(indices, positions.shape)
            if axis.modulus is not None:
                positions = self.map("addi", positions, self.as_value(axis.first, DType.I32))
                positions = self.map("remsi", positions, self.as_value(axis.modulus, DType.I32))
            total = self.map("addi", total, self.map("muli", positions, self.as_value(axis.stride, DType.I32)))
        return self.map("addi", total, self.convert(access.offsets, DType.I32)) if access.offsets else total

    def _places(self, access: Access) -> list[Value]:
        return [self.iota(size, axis, len(access.axes)) for axis, size in enumerate(access.shape)]

    def clamp(self, index: Index, lowest: Index, highest: Index) -> Index:
        return self.index("minsi", self.index("maxsi", index, lowest), highest)

    def _stored(self, access: Access, value: Value) -> Value:
        self.require(value.dtype is access.buffer.dtype, f"cannot store {value.dtype} in {access.buffer.dtype} memory")
        return self.broadcast(value, access.shape)

    def _checked(self, access: Access) -> Access:
        for part in (access.offsets, access.mask):
            fits = part is None or not part.shape or _stretches(part.shape, access.shape)
            self.require(fits, "the offsets or mask of an access do not fit its shape")
        mask = None if access.mask and constant_of(access.mask) == 1 else access.mask
        axes = tuple(self._checked_axis(axis) for axis in access.axes)
        return Access(access.buffer, self.as_index(access.offset), axes, access.offsets, mask)

    def _checked_axis(self, axis: Axis) -> Axis:
        self.require(axis.size > 0, "a block has an axis of size 0")
        self.require(axis.indices is None or axis.indices.shape == (axis.size,), "indices do not fit their axis")
        low, high = self.as_index(axis.low), self.as_index(axis.end)
        return replace(
            axis,
            stride=self.as_index(axis.stride),
            low=max(low, 0) if isinstance(low, int) else low,
            high=None if isinstance(high, int) and high >= axis.size else high,
            first=self.as_index(axis.first),
            modulus=None if axis.modulus is None else self.as_index(axis.modulus),
        )

    # Control flow

    def loop(self, start: Index, stop: Index, step: Index, carried: Sequence[Value], body: Body) -> list[Value]:
        """`body(counter, *carried)` returns the next carried values. The counter has the bounds' type, or i64."""
        dtypes = [bound.dtype for bound in (start, stop, step) if isinstance(bound, Value)]
        dtype = max(dtypes, key=lambda each: each.bits, default=DType.I64)
        bounds = [self.as_value(bound, dtype) for bound in (start, stop, step)]
        op = ops.For([*bounds, *carried], [value.like() for value in carried])
        op.regions = [self._region([Value(dtype), *(value.like() for value in carried)], body)]
        self._require_types(op.regions[0].yields, carried, "a loop")
        return self.append(op).results

    def while_loop(self, carried: Sequence[Value], before: Body, after: Body) -> list[Value]:
        """`before(*carried)` returns `[condition, *passed]`, and `after(*passed)` the next carried values."""
        test = self._region([value.like() for value in carried], before)
        op = ops.While(list(carried), [value.like() for value in test.yields[1:]])
        op.regions = [test, self._region([value.like() for value in op.results], after)]
        self._require_types(op.regions[1].yields, carried, "a loop")
        return self.append(op).results

    def branch(self, condition: Value, then: Body, otherwise: Body = tuple) -> list[Value]:
        self._require_types([condition], [Value(DType.I1)], "the condition of a branch")
        known = constant_of(condition)
        if known is not None:
            return list((then if known else otherwise)())
        regions = [self._region([], then), self._region([], otherwise)]
        self._require_types(regions[1].yields, regions[0].yields, "the second arm of a branch")
        op = ops.If([condition], [value.like() for value in regions[0].yields])
        op.regions = regions
        return self.append(op).results

    def _region(self, arguments: list[Value], body: Body) -> Region:
        with self.inside(Region(arguments)) as region:
            region.yields = list(body(*arguments))
        return region

    def _require_types(self, values: Sequence[Value], wanted: Sequence[Value], what: str) -> None:
        if [(value.dtype, value.shape) for value in values] != [(value.dtype, value.shape) for value in wanted]:
            raise error(self.location, f"{what} has {list(values)} where {list(wanted)} is expected")


def _stretches(shape: Shape, target: Shape) -> bool:
    return len(shape) == len(target) and all(size in (1, full) for size, full in zip(shape, target, strict=True))
