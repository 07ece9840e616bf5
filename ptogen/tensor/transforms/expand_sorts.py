"""Writes each `Sort` with the device's own, which orders f32 from the largest down, keeps ties, and knows no NaN.

Other keys are sorted digit by digit from the lowest, unless they turn out to fit one f32.
"""

import math
from collections.abc import Callable, Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import Order, ordered_length
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index, block_value
from ptogen.tensor.transforms.combiners import fold_all
from ptogen.tensor.transforms.simplify import simplify
from ptogen.tensor.transforms.sorting import LongSort
from ptogen.tensor.transforms.spill import new_slot

_LONGEST_ROW, _LONGEST_WINDOW = 4096, 2048
_DIGIT_BITS = 22


def expand_sorts(kernel: Kernel) -> None:
    if kernel.body.find(ops.Sort):
        while kernel.body.find(ops.Sort):  # a long one is made of short ones
            _Expander(Builder(kernel)).apply()
        simplify(kernel)


class _Expander(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.Sort):
            return self.copy(op)
        b, (keys, count), keep = self.b, map(self.new, op.operands), op.result.shape[1]
        longest = 1 << max(64, min(b.kernel.block_limit or _LONGEST_ROW, _LONGEST_ROW)).bit_length() - 1
        if keys.shape[1] > longest:
            return self.through_memory(op, keys, count, min(longest, _LONGEST_WINDOW))
        places = b.slice(_Orders(b, op, keys, count).of_keys(), 1, 0, keep)
        return [b.take(keys, places, 1), places]

    def through_memory(self, op: ops.Sort, keys: Value, count: Value, window: int) -> list[Value]:
        b, (rows, length), keep = self.b, keys.shape, op.result.shape[1]
        slot = new_slot(b, keys)
        b.store(slot, keys)
        work = [new_slot(b, block_value(result.dtype, (rows, 2 * length))) for result in op.results]
        start, buffers = work[0].offset, [each.buffer for each in work]

        def sort_row(row: Value, _: Value) -> list[Value]:
            own = b.advanced(start, row, 2 * length)
            sort = LongSort(b, b.as_index(count), keep, window, op.descending, op.signed, buffers, own)
            return [b.as_value(b.index("subi", sort.run(slot.buffer, b.advanced(slot.offset, row, length)), own))]

        [side] = b.loop(0, rows, 1, [b.as_value(0)], sort_row)
        axes = Axis(rows, 2 * length), Axis(keep, 1, high=count)
        return [b.load(Access(buffer, b.index("addi", start, side), axes)) for buffer in buffers]


class _Orders:
    def __init__(self, b: Builder, op: ops.Sort, keys: Value, count: Index) -> None:
        self.b, self.op, self.keys, self.count = b, op, keys, count

    def of_keys(self) -> Value:
        b, keys, signed = self.b, self.keys, self.op.signed
        numbers = b.convert(keys, F32, signed)
        if keys.dtype.is_float:
            is_nan = b.map("cmpf.une", numbers, numbers)
            flags = b.map("select", is_nan, 1.0, 0.0, dtype=F32)
            return self.either(flags, numbers, lambda: [flags, b.map("select", is_nan, math.inf, numbers)])
        if keys.dtype.bits <= _DIGIT_BITS:
            return self.of_digits([numbers])
        return self.either(b.map("mulf", b.map("absf", numbers), 2.0**-24), numbers, self.integer_digits)

    def either(self, excess: Value, numbers: Value, digits: Callable[[], list[Value]]) -> Value:
        """The numbers are enough while every excess is below 1."""
        b = self.b
        are_exact = b.map("cmpf.olt", fold_all(b, excess, "maximumf"), 1.0)
        return b.branch(are_exact, lambda: [self.of_digits([numbers])], lambda: [self.of_digits(digits())])[0]

    def integer_digits(self) -> list[Value]:
        b, shift = self.b, "shrsi" if self.op.signed else "shrui"
        *low, high = (
            b.convert(b.map(shift, self.keys, bits), I32) for bits in range(0, self.keys.dtype.bits, _DIGIT_BITS)
        )
        return [b.convert(digit, F32) for digit in (*(b.map("andi", each, 2**_DIGIT_BITS - 1) for each in low), high)]

    def of_digits(self, digits: Sequence[Value]) -> Value:
        b, (first, *others) = self.b, map(self.padded, digits)
        order = self.order(first)
        for digit in others:
            order = b.take(order, self.order(b.take(digit, order, 1)), 1)
        return order

    def padded(self, digit: Value) -> Value:
        """With one zero for both, and with what is no key last."""
        b, length = self.b, digit.shape[1]
        digit = b.map("addf", digit, 0.0) if self.op.descending else b.map("subf", 0.0, digit)
        places = b.iota(ordered_length(length), 1, 2)
        if places.size > length:
            digit = b.take(digit, b.map("minsi", places, length - 1), 1)
        if b.as_index(self.count) == places.size:
            return digit
        return b.map("select", b.map("cmpi.slt", places, b.as_value(self.count, I32)), digit, -math.inf)

    def order(self, numbers: Value) -> Value:
        b, shape = self.b, numbers.shape
        places = b.broadcast(b.iota(shape[1], 1, 2), shape)
        return b.append(Order.create([numbers, places], [places.like()])).result
