"""Builds a kernel op by op.

    b = Builder.for_kernel("add_one", location)
    x, n = b.buffer("x", F32), b.scalar("n", I32)
    start = b.index("muli", b.program_id(0), 128)
    block = Access(x, start, (Axis(128, 1, high=b.index("subi", n, start)),))
    b.store(block, b.map("addf", b.load(block), 1.0))
    program = block_program([b.kernel])

Set `b.location` as you go: each op keeps it, and findings and errors name it. Misuse, such as shapes that do not
match, raises a `CompileError` there. Build naively: `simplify` merges repeats and drops what is unused.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ptogen.common.diagnostics import Location
from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import I1, I32, I64
from ptogen.tensor.block import functions, ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of, new_block, set_yields, unstretched
from ptogen.tensor.block.types import Index, Number, block_value
from ptogen.tensor.block.value_builder import ValueBuilder, stretches

# Fills a region: takes its arguments, builds ops, and returns what it yields.
Body = Callable[..., Sequence[Value]]


class Builder(ValueBuilder):
    """Adds the ops that have regions or touch memory."""

    @classmethod
    def for_kernel(cls, name: str, location: Location) -> "Builder":
        return cls(Kernel.named(name, location))

    # Folds. A combiner is the name of a binary function, or a body as `Reduce` describes it.

    def reduce(self, values: Sequence[Value], axis: int, combiner: str | Body) -> list[Value]:
        shape = self.common_shape(values)
        self.require(0 <= axis < len(shape), f"a block of shape {shape} has no axis {axis}")
        results = [block_value(value.dtype, shape[:axis] + shape[axis + 1 :]) for value in values]
        return self._fold(
            ops.Reduce.create([self.broadcast(value, shape) for value in values], results, axis), combiner
        )

    def scan(self, values: Sequence[Value], axis: int, combiner: str | Body, reverse: bool = False) -> list[Value]:
        shape = self.common_shape(values)
        self.require(0 <= axis < len(shape), f"a block of shape {shape} has no axis {axis}")
        values = [self.broadcast(value, shape) for value in values]
        return self._fold(ops.Scan.create(list(values), [value.like() for value in values], axis, reverse), combiner)

    def _fold(self, op: Op, combiner: str | Body) -> list[Value]:
        elements = [Value(value.dtype) for value in op.operands]
        body = (lambda left, right: [self.map(combiner, left, right)]) if isinstance(combiner, str) else combiner
        region = self._region([*elements, *(element.like() for element in elements)], body)
        self.require_types(region.yields, elements, "a combiner")
        is_plain = all(isinstance(inner, ops.Constant | ops.Map) for inner in region.ops[:-1])
        self.require(is_plain, "a combiner may hold only element-wise arithmetic")
        op.set_blocks([region])
        return self.append(op).results

    def sort(self, rows: Value, keep: int, descending: bool, signed: bool, count: Index | None = None) -> list[Value]:
        self.require(len(rows.shape) == 2 and 0 < keep <= rows.shape[1], f"cannot sort {keep} columns of {rows.shape}")
        results = [block_value(dtype, (rows.shape[0], keep)) for dtype in (rows.dtype, I32)]
        operands = [rows, self.as_value(self.as_index(rows.shape[1] if count is None else count))]
        return self.append(ops.Sort.create(operands, results, descending, signed)).results

    # Global memory

    def load(self, access: Access, fill: Value | Number = 0) -> Value:
        access, dtype = self._checked(access), access.buffer.dtype
        fill = unstretched(fill) if isinstance(fill, Value) else self.constant(fill, dtype)
        if fill.shape:
            return self.map("select", self.live(access), self.load(access), fill)
        self.require_types([fill], [Value(dtype)], "the fill of a load")
        return self.append(ops.Load.at(access, [fill], [block_value(dtype, access.shape)])).result

    def store(self, access: Access, value: Value, adds: bool = False) -> None:
        self.append(ops.Store.at(self._checked(access), [self._stored(access, value)], [], adds))

    def atomic(self, function: str, access: Access, value: Value, expected: Value | None = None) -> Value:
        self.require(function in functions.ATOMICS, f"no atomic {function}")
        operands = [self._stored(access, each) for each in (value, expected) if each]
        return self.append(ops.Atomic.at(self._checked(access), operands, [operands[0].like()], function)).result

    def check(self, condition: Value, message: str) -> None:
        """Stops the kernel unless every element of `condition` holds."""
        if condition.shape:
            [condition] = self.reduce([self.reshape(condition, (condition.size,))], 0, "andi")
        if constant_of(condition) != 1:
            self.append(ops.Assert.create([condition], [], message))

    def live(self, access: Access, places: Sequence[Value] = ()) -> Value:
        """Which elements of the access are live, as an i1 value that broadcasts to its shape.

        With `places`, an i32 block of positions for each axis, it tells that of the elements at those positions.
        """
        live = access.mask or self.constant(1, I1)
        for axis, positions in zip(access.axes, places or self._places(access), strict=True):
            for predicate, bound in (("sge", axis.low or None), ("slt", axis.high)):
                if bound is not None:
                    bound = self.as_value(self.clamp(bound, 0, axis.size), I32)
                    live = self.map("andi", live, self.map(f"cmpi.{predicate}", positions, bound))
        return live

    def addresses(self, access: Access, places: Sequence[Value] = ()) -> Value:
        """Where the same elements lie in the buffer, in i32."""
        self.kernel.mark(access.buffer.parameter, "i32_offsets")
        total = self.as_value(access.offset, I32)
        for axis, positions in zip(access.axes, places or self._places(access), strict=True):
            if axis.indices:
                indices = self.convert(axis.indices, I32)
                if places:
                    indices = self.take(indices, self.reshape(positions, (positions.size,)), 0)
                positions = self.reshape(indices, positions.shape)
            if axis.modulus is not None:
                positions = self.map("addi", positions, self.as_value(axis.first, I32))
                positions = self.map("remsi", positions, self.as_value(axis.modulus, I32))
            total = self.map("addi", total, self.map("muli", positions, self.as_value(axis.stride, I32)))
        return self.map("addi", total, self.convert(access.offsets, I32)) if access.offsets else total

    def _places(self, access: Access) -> list[Value]:
        return [self.iota(size, axis, len(access.axes)) for axis, size in enumerate(access.shape)]

    def _stored(self, access: Access, value: Value) -> Value:
        self.require(value.dtype is access.buffer.dtype, f"cannot store {value.dtype} in {access.buffer.dtype} memory")
        return self.broadcast(value, access.shape)

    def _checked(self, access: Access) -> Access:
        for part in (access.offsets, access.mask):
            fits = part is None or not part.shape or stretches(part.shape, access.shape)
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
        dtype = max(dtypes, key=lambda each: each.bits, default=I64)
        bounds = [self.as_value(bound, dtype) for bound in (start, stop, step)]
        op = ops.For.create([*bounds, *carried], [value.like() for value in carried])
        op.set_blocks([self._region([Value(dtype), *(value.like() for value in carried)], body)])
        self.require_types(op.body.yields, carried, "a loop")
        return self.append(op).results

    def while_loop(self, carried: Sequence[Value], before: Body, after: Body) -> list[Value]:
        """`before(*carried)` returns `[condition, *passed]`, and `after(*passed)` the next carried values."""
        test = self._region([value.like() for value in carried], before)
        op = ops.While.create(list(carried), [value.like() for value in test.yields[1:]])
        op.set_blocks([test, self._region([value.like() for value in op.results], after)])
        self.require_types(op.blocks[1].yields, carried, "a loop")
        return self.append(op).results

    def branch(self, condition: Value, then: Body, otherwise: Body = tuple) -> list[Value]:
        self.require_types([condition], [Value(I1)], "the condition of a branch")
        known = constant_of(condition)
        if known is not None:
            return list((then if known else otherwise)())
        regions = [self._region([], then), self._region([], otherwise)]
        self.require_types(regions[1].yields, regions[0].yields, "the second arm of a branch")
        op = ops.If.create([condition], [value.like() for value in regions[0].yields])
        op.set_blocks(regions)
        return self.append(op).results

    def _region(self, arguments: list[Value], body: Body) -> Block:
        with self.inside(new_block(arguments)) as region:
            set_yields(region, body(*arguments))
        return region
