"""Brings every access into one of the forms that the device moves, branching where strides are known only at run time.

- Direct: the columns are contiguous and live from the first; the rows are strided, or indexed and masked one by one.
- Scattered: the axes say nothing, and `offsets` holds each element's address in i32.
- Scattered row by row, which takes less memory: the rows are as in a direct access, and `offsets` and `mask` are
  those of one row.
- A scalar load, from a buffer that the kernel never writes: the scalar cache does not see what transfers do.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ptogen.ir.nodes import Value
from ptogen.ir.types import I32, I64
from ptogen.target import Arch
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import UNIT_AXIS, WIDEST_STEP, Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.machine_ops import pick, pitch_of
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import Index
from ptogen.tensor.transforms.picks import small_quotient

_LARGEST_SCATTERED = 2048  # elements whose addresses are worth holding at once
_BLOCK, _MOST_SPACED = 8, 256  # the shortest row on chip, and how many such rows one transfer takes


def choose_transfers(kernel: Kernel) -> None:
    _Chooser(kernel).apply()


class _Chooser(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.written = kernel.written()

    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.Load | ops.Store):
            return self.copy(op)
        b, access, operand = self.b, op.access.substituted(self.new), self.new(op.operands[0])
        is_constant = access.buffer.memory not in self.written
        if not access.axes:
            offset = b.index("addi", access.offset, access.offsets or 0)
            access = Access(access.buffer, offset, () if is_constant else (UNIT_AXIS, UNIT_AXIS), mask=access.mask)
        if isinstance(op, ops.Store):
            return _Storing(b, b.broadcast(operand, access.shape), op.adds).move(access)
        if not access.axes:
            return [b.load(access, operand)]
        return [b.reshape(_Loading(b, operand, is_constant).move(access)[0], op.result.shape)]


class _Transfer:
    """The choices that loads and stores share. Each method returns the loaded block, or nothing for a store."""

    def __init__(self, b: Builder) -> None:
        self.b = b

    def direct(self, access: Access) -> list[Value]:
        raise NotImplementedError

    def transposed(self, swapped: Access) -> list[Value]:
        raise NotImplementedError

    def scattered(self, access: Access) -> list[Value]:
        raise NotImplementedError

    def uneven_columns(self, access: Access) -> list[Value]:
        """Columns that wrap, start late or have a small step."""
        return self.general(access)

    def general(self, access: Access) -> list[Value]:
        b, shape, (rows, columns) = self.b, access.shape, access.axes
        is_separable = access.offsets is None and rows.modulus is None and not (access.mask and access.mask.shape)
        if is_separable and rows.size > 1 and math.prod(shape) > _LARGEST_SCATTERED and access.buffer.dtype.bytes < 8:
            one_row = Access(access.buffer, 0, (UNIT_AXIS, columns), mask=access.mask)
            offsets = b.broadcast(b.addresses(one_row), one_row.shape)
            axes = (rows, Axis(columns.size, 0))
            return self.scattered(Access(access.buffer, access.offset, axes, offsets, b.live(one_row)))
        addresses, live = b.broadcast(b.addresses(access), shape), b.live(access)
        return self.scattered(Access(access.buffer, 0, tuple(Axis(size, 0) for size in shape), addresses, live))

    def either(self, condition: Value, access: Access, otherwise: Callable[[], list[Value]]) -> list[Value]:
        return self.b.branch(condition, lambda: self.move(access), otherwise)

    def move(self, access: Access) -> list[Value]:
        b, (rows, columns) = self.b, access.axes
        if access.offsets or columns.indices or (access.mask and access.mask.shape[-1:] not in ((), (1,))):
            return self.general(access)
        if rows.modulus is not None:
            indices = b.reshape(b.addresses(Access(access.buffer, 0, (replace(rows, stride=1),))), (rows.size,))
            indexed = replace(
                access, axes=(Axis(rows.size, rows.stride, rows.low, rows.high, indices=indices), columns)
            )
            return self.either(self.stays_whole(rows), self.unwrapped(access, 0), lambda: self.move(indexed))
        if columns.modulus is not None:
            return self.either(
                self.stays_whole(columns), self.unwrapped(access, 1), lambda: self.uneven_columns(access)
            )
        if columns.stride == 1 and columns.low == 0:
            return self.direct(access)
        if columns.stride == 1:
            from_first = replace(access, axes=(rows, replace(columns, low=0)))
            return self.either(b.compare("sle", columns.low, 0), from_first, lambda: self.uneven_columns(access))
        can_turn = rows.size > 1 and rows.is_strided and not (access.mask and access.mask.shape)
        if can_turn and rows.stride == 1:
            return self.transposed(replace(access, axes=(columns, rows)))
        if isinstance(columns.stride, int):
            return self.uneven_columns(access)

        def by_columns() -> list[Value]:
            if not can_turn:
                return self.general(access)
            turned = replace(access, axes=(replace(rows, stride=1), columns))
            return self.either(b.compare("eq", rows.stride, 1), turned, lambda: self.general(access))

        by_rows = replace(access, axes=(rows, replace(columns, stride=1)))
        return self.either(b.compare("eq", columns.stride, 1), by_rows, by_columns)

    def start_of(self, axis: Axis) -> Index:
        assert axis.modulus is not None
        return self.b.index("remsi", axis.first, axis.modulus)

    def stays_whole(self, axis: Axis) -> Value:
        assert axis.modulus is not None
        b = self.b
        return b.compare(
            "sle", b.index("addi", self.start_of(axis), b.index("minsi", axis.end, axis.size)), axis.modulus
        )

    def unwrapped(self, access: Access, number: int) -> Access:
        b, axes, axis = self.b, list(access.axes), access.axes[number]
        axes[number] = Axis(axis.size, axis.stride, axis.low, axis.high)
        offset = b.advanced(access.offset, self.start_of(axis), axis.stride)
        return replace(access, offset=offset, axes=tuple(axes))


class _Loading(_Transfer):
    def __init__(self, b: Builder, fill: Value, is_constant: bool) -> None:
        super().__init__(b)
        self.fill = fill
        self.is_constant = is_constant

    def filled(self, access: Access, block: Value) -> list[Value]:
        return [self.b.map("select", self.b.live(access), block, self.fill)]

    def direct(self, access: Access) -> list[Value]:
        # A transfer pads a short row to 32 bytes, with one of three values.
        fill = constant_of(self.fill)
        if access.axes[1].high is None or (fill is not None and (fill == 0 or math.isinf(fill))):
            return [self.b.load(access, self.fill)]
        return self.filled(access, self.b.load(access))

    def transposed(self, swapped: Access) -> list[Value]:
        return [self.b.transpose(self.move(swapped)[0])]

    def scattered(self, access: Access) -> list[Value]:
        b = self.b
        if access.buffer.dtype is I64:
            low, high = (b.load(half) for half in _halves(b, access))
            block = b.map("shli", b.convert(high, I64), 32)
            block = b.map("ori", block, b.convert(low, I64, signed=False))
        else:
            block = b.load(access)
        return [block] if constant_of(self.fill) == 0 else self.filled(access, block)

    def uneven_columns(self, access: Access) -> list[Value]:
        """Loads the contiguous stretch that holds the live columns, and picks them out on chip."""
        b, (rows, columns), step = self.b, access.axes, access.axes[1].stride
        if columns.modulus is not None:
            return self.wrapped_columns(access) if columns.low == 0 else self.general(access)
        assert isinstance(step, int)
        if abs(step) > (WIDEST_STEP if self.is_constant else 1):  # another core may be writing the gaps
            return self.general(access)
        first, last = b.clamp(columns.low, 0, columns.size), b.index("subi", b.clamp(columns.end, 0, columns.size), 1)
        lowest = b.index("muli", first if step >= 0 else last, step)
        length = b.index("addi", b.index("muli", b.index("subi", last, first), abs(step)), 1)
        length = b.index(
            "minsi", length, b.index("muli", b.index("addi", b.index("subi", last, first), 1), WIDEST_STEP)
        )
        size = max(2, (columns.size - 1) * abs(step) + 1)
        stretch = replace(access, offset=b.index("addi", access.offset, lowest), axes=(rows, Axis(size, 1, 0, length)))
        places = b.map("subi", b.map("muli", b.iota(columns.size, 1, 2), step), b.as_value(lowest, I32))
        places = b.map("minsi", b.map("maxsi", places, 0), size - 1)
        return self.filled(access, b.take(b.load(stretch), places, 1))

    def wrapped_columns(self, access: Access) -> list[Value]:
        """The columns up to the wrap, and those from the start of the period, are two plain loads."""
        b, (rows, columns) = self.b, access.axes
        assert columns.modulus is not None
        end = b.index("minsi", columns.end, columns.size)
        before = b.index("minsi", b.index("subi", columns.modulus, self.start_of(columns)), end)
        after = b.index("minsi", b.index("subi", end, before), columns.modulus)
        plain = _Loading(b, b.constant(0, self.fill.dtype), self.is_constant)
        [head] = plain.move(
            replace(self.unwrapped(access, 1), axes=(rows, Axis(columns.size, columns.stride, 0, before)))
        )
        [tail] = plain.move(replace(access, axes=(rows, Axis(columns.size, columns.stride, 0, after))))
        beyond = b.map("subi", b.iota(columns.size, 1, 2), b.as_value(b.index("maxsi", before, 0), I32))
        places, period = b.map("maxsi", beyond, 0), b.as_value(columns.modulus, I32)
        places = b.map("subi", places, b.map("muli", small_quotient(b, places, period), period))
        return self.filled(access, b.map("select", b.map("cmpi.slt", beyond, 0), head, b.take(tail, places, 1)))


class _Storing(_Transfer):
    def __init__(self, b: Builder, value: Value, adds: bool) -> None:
        super().__init__(b)
        self.value = value
        self.adds = adds

    def direct(self, access: Access) -> list[Value]:
        self.b.store(access, self.value, self.adds)
        return []

    def transposed(self, swapped: Access) -> list[Value]:
        return _Storing(self.b, self.b.transpose(self.value), self.adds).move(swapped)

    def general(self, access: Access) -> list[Value]:
        """A2/A3 scatters with a transfer for each element. Evenly spaced ones can be the rows of one transfer."""
        b, (rows, columns) = self.b, access.axes
        is_even = rows.is_strided and columns.is_strided and not (access.offsets or (access.mask and access.mask.shape))
        if b.kernel.arch is Arch.A5 or not is_even or columns.size < _BLOCK or self.value.dtype is I64:
            return super().general(access)
        count = min(columns.size, _MOST_SPACED)

        def store_part(row: Value, first: Value) -> list[Value]:
            places = b.map("minsi", b.map("addi", b.iota(count, 0, 2), b.as_value(first, I32)), columns.size - 1)
            places = b.map("addi", places, b.as_value(b.index("muli", row, pitch_of(self.value)), I32))
            offset = b.advanced(b.advanced(access.offset, row, rows.stride), first, columns.stride)
            low, high = (b.index("subi", b.clamp(each, 0, columns.size), first) for each in (columns.low, columns.end))
            axes = Axis(count, columns.stride, 0 if columns.low == 0 else low, high), Axis(_BLOCK, 1, high=1)
            spaced = pick(b, self.value, b.broadcast(places, (count, _BLOCK)))
            b.store(replace(access, offset=offset, axes=axes), spaced, self.adds)
            return []

        def store_row(row: Value) -> list[Value]:
            return b.loop(0, columns.size, count, [], partial(store_part, row))

        return b.loop(b.clamp(rows.low, 0, rows.size), b.clamp(rows.end, 0, rows.size), 1, [], store_row)

    def scattered(self, access: Access) -> list[Value]:
        b = self.b
        if self.value.dtype is not I64:
            return self.direct(access)
        for half, bits in zip(_halves(b, access), (self.value, b.map("shrsi", self.value, 32)), strict=True):
            b.store(half, b.convert(bits, I32))
        return []


def _halves(b: Builder, scattered: Access) -> list[Access]:
    """The low and the high words of 64-bit elements, which no gather or scatter takes."""
    assert scattered.offsets
    words, low = scattered.buffer.viewed_as(I32), b.map("muli", scattered.offsets, 2)
    return [replace(scattered, buffer=words, offsets=offsets) for offsets in (low, b.map("addi", low, 1))]
