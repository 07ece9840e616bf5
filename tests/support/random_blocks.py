"""Seeded random block programs. Their floats are small whole numbers, so every way of computing them agrees exactly."""

import math
import random

import numpy as np

from ptogen.ir.types import BF16, F16, F32, I1, I8, I16, I32, I64
from ptogen.tensor.block import functions
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.numpy_functions import NUMPY_TYPES
from ptogen.tensor.block.types import resized
from support.block_programs import Sample

FLOATS = [F32, F32, F16, BF16]
INTEGERS = [I32, I32, I8, I16, I64]
SIZES = [1, 2, 3, 5, 8, 16, 17, 32, 40, 64]
EXACT = ["addf", "subf", "mulf", "maxnumf", "minimumf"]


def random_sample(seed, steps=8):
    generator = _Generator(seed)
    pool = [generator.loaded(generator.shape(), generator.dtype())]
    generator.grow(pool, steps)
    for value in pool[-3:]:
        generator.stored(value)
    return generator.b


class _Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.choice = self.random.choice
        self.b = Sample(f"random{seed}", (self.choice([1, 2, 3, 50]),))
        self.depth = 0

    def chance(self, probability):
        return self.random.random() < probability

    def dtype(self):
        return self.choice([*FLOATS, *INTEGERS, I1])

    def shape(self):
        shape = tuple(self.choice(SIZES) for _ in range(self.choice([1, 2, 2, 2, 3, 4])))
        return shape if math.prod(shape) <= 4096 else self.shape()

    def contents(self, shape, dtype):
        largest = 2 if dtype is I1 else 5 if dtype.is_float or self.chance(0.5) else 2 ** (dtype.bits - 1)
        return self.numbers.integers(0 if dtype is I1 else -largest, largest, shape).astype(NUMPY_TYPES[dtype])

    def maybe_unknown(self, number):
        return self.b.number(number) if self.chance(0.3) else number

    def bounds(self, size):
        low = self.maybe_unknown(self.random.randint(-1, 2)) if self.chance(0.15) else 0
        high = self.b.index("subi", self.random.randint(size // 2, size + 1), self.b.program_id(0))
        return low, high if self.chance(0.4) else None

    def strides(self, shape):
        """Distinct for each element, in some order of the axes; and how many elements they span."""
        order = list(range(len(shape)))
        if self.chance(0.3):
            self.random.shuffle(order)
        strides, span = {}, self.choice([1, 1, 1, 1, 1, 2, 7])
        for axis in reversed(order):
            strides[axis] = span
            span = span * shape[axis] + self.choice([0, 0, 3])
        return [strides[axis] for axis in range(len(shape))], span

    def mask(self, shape):
        if not self.chance(0.2):
            return None
        shape = tuple(size if self.chance(0.6) else 1 for size in shape)
        return self.b.given(self.contents(shape if self.chance(0.8) else (), I1))

    def loaded(self, shape, dtype):
        b, (strides, span), axes = self.b, self.strides(shape), []
        for size, stride in zip(shape, strides, strict=True):
            stride = self.maybe_unknown(stride * self.choice([1] * 12 + [0, -1]))
            more = {}
            if self.chance(0.1):
                more = {
                    "first": b.number(self.random.randint(0, size)),
                    "modulus": self.maybe_unknown(self.random.randint(1, size)),
                }
            elif self.chance(0.1):
                more = {
                    "indices": b.given(self.numbers.integers(0, size, size).astype(self.choice([np.int32, np.int64])))
                }
            axes.append(Axis(size, stride, *self.bounds(size), **more))
        offsets = b.given(self.numbers.integers(-9, 9, shape).astype(np.int32)) if self.chance(0.07) else None
        access = Access(b.array(self.contents(2 * span + 20, dtype)), span + 10, tuple(axes), offsets, self.mask(shape))
        return b.load(access, self.choice([0, 0, 0, 1]))

    def stored(self, value):
        b, (strides, span) = self.b, self.strides(value.shape)
        axes = tuple(
            Axis(size, self.maybe_unknown(stride), *self.bounds(size))
            for size, stride in zip(value.shape, strides, strict=True)
        )
        buffer = b.array(self.contents(span * b.grid[0], value.dtype))
        if value.dtype is F32 and self.chance(0.2):
            b.atomic("addf", Access(buffer, 0, axes, mask=self.mask(value.shape)), self.small(value))
        else:
            b.store(Access(buffer, b.index("muli", b.program_id(0), span), axes, mask=self.mask(value.shape)), value)

    def small(self, value, dtype=None):
        """From -4 to 4."""
        b = self.b
        if value.dtype.is_float:
            value = b.map("minnumf", b.map("maxnumf", value, -4.0), 4.0)
        elif value.dtype is not I1:
            value = b.map("minsi", b.map("maxsi", value, -4), 4)
        return b.convert(value, dtype or value.dtype)

    def partner(self, pool, shape, dtype):
        """A value that broadcasts to the shape."""
        fitting = [each for each in pool if each.shape in (shape, ())]
        if fitting and self.chance(0.5):
            value = self.choice(fitting)
            return (
                value
                if value.dtype is dtype
                else self.small(value, dtype if dtype is not I1 else I32)
                if dtype is not I1
                else self.b.map("cmpi.sgt", self.small(value, I32), 0)
            )
        if self.chance(0.25):
            return self.b.constant(self.random.randint(-3, 4), dtype)
        return self.loaded(tuple(size if self.chance(0.7) else 1 for size in shape), dtype)

    def grow(self, pool, steps):
        makers = [self.binary] * 4 + [
            self.selected,
            self.cast,
            self.folded,
            self.folded,
            self.rearranged,
            self.rearranged,
        ]
        makers += [self.product, self.product] + [self.looped, self.branched] * (self.depth < 2)
        for _ in range(steps):
            pool.append(self.choice(makers)(pool, self.choice(pool[-3:])))

    def binary(self, pool, value):
        b, other = self.b, self.partner(pool, value.shape, value.dtype)
        if value.dtype.is_float:
            return b.map(self.choice(EXACT), *self.random.sample([self.small(value), self.small(other)], 2))
        if value.dtype is I1:
            return b.map(self.choice(["andi", "ori", "xori"]), value, other)
        function = self.choice(sorted(functions.INTEGER_BINARY | functions.INTEGER_UNARY))
        if function in functions.INTEGER_UNARY:
            return b.map(function, value)
        if function.startswith("sh"):
            other = b.map("andi", other, 7)
        elif "div" in function or "rem" in function:
            other = b.map("maxsi", other, 1)
        return b.map(function, value, other)

    def selected(self, pool, value):
        family = "cmpf" if value.dtype.is_float else "cmpi"
        comparison = self.choice(sorted(name for name in functions.COMPARISONS if name.startswith(family)))
        condition = self.b.map(
            comparison, *self.random.sample([value, self.partner(pool, value.shape, value.dtype)], 2)
        )
        if self.chance(0.3):
            return condition
        dtype = self.dtype()
        return self.b.map("select", condition, *(self.partner(pool, value.shape, dtype) for _ in range(2)))

    def cast(self, pool, value):
        dtype = self.choice([*FLOATS, *INTEGERS])
        if not value.dtype.is_float and not dtype.is_float:
            return self.b.convert(value, dtype, signed=self.chance(0.5))
        if not value.dtype.is_float and dtype is F32 and value.dtype is not I64:
            return self.b.convert(value, dtype, signed=self.chance(0.5))
        return self.small(value, dtype)

    def folded(self, pool, value):
        b = self.b
        if not value.shape:
            return b.broadcast(value, self.shape())
        axis = self.random.randrange(len(value.shape))
        if value.dtype.is_float:
            value, function = self.small(value, F32), self.choice(["addf", "maxnumf", "minimumf"])
        else:
            function = self.choice(["andi", "ori", "xori"] + ["addi", "maxsi", "minui"] * (value.dtype is not I1))
        if self.chance(0.3):
            return b.scan([value], axis, function, reverse=self.chance(0.3))[0]
        [total] = b.reduce([value], axis, function)
        return total if self.chance(0.5) else b.map(function, value, b.expand_dims(total, axis))

    def rearranged(self, pool, value):
        b, shape = self.b, value.shape
        if not shape:
            return b.broadcast(value, self.shape())
        axis = self.random.randrange(len(shape))
        size, kind = shape[axis], self.choice(["transpose", "reshape", "slice", "concat", "take", "broadcast"])
        if kind == "transpose":
            return b.transpose(value, self.random.sample(range(len(shape)), len(shape)))
        if kind == "reshape":
            first = self.choice([each for each in range(1, 65) if value.size % each == 0])
            return b.reshape(
                value, self.choice([(value.size,), (first, value.size // first), (value.size // first, 1, first)])
            )
        if kind == "slice":
            start, step = self.random.randrange(size), self.choice([1, 2])
            return b.slice(value, axis, self.maybe_unknown(start), -((start - size) // step), step)
        if kind == "take":
            return b.take(
                value, b.given(self.numbers.integers(0, size, resized(shape, axis, 3)).astype(np.int32)), axis
            )
        if value.size > 2048:
            return value
        if kind == "concat":
            return b.concat([value, self.loaded(resized(shape, axis, 2), value.dtype)], axis)
        return b.broadcast(b.expand_dims(value, axis), (*shape[:axis], 2, *shape[axis:]))

    def product(self, pool, value):
        b, dtype = self.b, self.choice([*FLOATS, F16, I8])
        if len(value.shape) not in (2, 3) or max(value.shape) > 64 or (len(value.shape) == 3 and value.shape[0] > 3):
            value = self.loaded((self.choice(SIZES), self.choice(SIZES)), dtype)
        else:
            value = self.small(value, dtype)
        *batch, rows, columns = value.shape
        other = self.choice(SIZES)
        if self.chance(0.3):
            return b.dot(self.loaded((*batch, other, rows), dtype), value)
        if self.chance(0.6) or self.depth > 1:
            return b.dot(value, self.loaded((*batch, columns, other), dtype))
        first = self.partner(pool, (*batch, rows, other), F32 if dtype.is_float else I32)
        first = b.broadcast(
            self.small(first) if self.chance(0.5) else b.constant(0, first.dtype), (*batch, rows, other)
        )

        def accumulate(counter, total):
            return [b.dot(value, self.loaded((*batch, columns, other), dtype), total)]

        return b.loop(0, self.maybe_unknown(self.choice([0, 1, 3])), 1, [first], accumulate)[0]

    def like(self, pool, model):
        """Grows the pool in a region, and gives a value that can stand for the model."""
        self.depth += 1
        self.grow(pool, 3)
        self.depth -= 1
        b, last = self.b, self.small(pool[-1], I32)
        if last.shape != model.shape and last.shape:
            [last] = b.reduce([b.reshape(last, (last.size,))], 0, "addi")
        total = b.map("addi", self.small(model, I32), b.map("remsi", last, 3))
        return b.convert(total, model.dtype)

    def looped(self, pool, value):
        b, trips = self.b, self.maybe_unknown(self.choice([0, 1, 2, 5]))
        if self.chance(0.8):
            return b.loop(0, trips, 1, [value], lambda counter, each: [self.like([*pool, each], each)])[0]
        return b.while_loop(
            [b.constant(0, I32), value],
            lambda counter, each: [b.compare("slt", counter, trips), counter, each],
            lambda counter, each: [b.map("addi", counter, 1), self.like([*pool, each], each)],
        )[1]

    def branched(self, pool, value):
        b, scalars = self.b, [each for each in pool if not each.shape]
        number = self.small(self.choice(scalars), I32) if scalars and self.chance(0.5) else b.program_id(0)
        return b.branch(b.map("cmpi.sgt", number, 0), lambda: [self.like([*pool], value)], lambda: [value])[0]
