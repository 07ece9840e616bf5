"""Sorts rows that are too long for the chip: piece by piece, and then by merging runs in global memory."""

from collections.abc import Sequence
from typing import NamedTuple

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32, I64
from ptogen.tensor.block.access import UNIT_AXIS, Access, Axis, Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index


def stretch(buffer: Buffer, offset: Index, size: int, live: Index, stride: Index = 1) -> Access:
    return Access(buffer, offset, (UNIT_AXIS, Axis(size, stride, high=live)))


class LongSort(NamedTuple):
    """Of one row of `length` keys, whose first `keep` in order are wanted. It holds `window` of them at a time."""

    b: Builder
    length: Index
    keep: Index
    window: int
    descending: bool
    signed: bool
    work: Sequence[Buffer]  # for keys, and for their places in i32
    start: Index  # of the row's 2 * length elements in each

    def run(self, keys: Buffer, offset: Index, stride: Index = 1) -> Index:
        """Gives the offset of the results in `work`."""
        b, length, window = self.b, self.length, self.window

        def sort_piece(first: Value) -> list[Value]:
            count = b.index("minsi", b.index("subi", length, first), window)
            piece = b.load(stretch(keys, b.advanced(offset, first, stride), window, count, stride))
            values, places = self.sorted(piece, window, count)
            self.store(b.index("addi", self.start, first), count, values, b.map("addi", places, b.as_value(first, I32)))
            return []

        def merge_level(run: Value, side: Value) -> list[Value]:
            pair, other = b.map("muli", run, 2), b.as_value(b.index("subi", length, side))
            b.loop(0, length, pair, [], lambda first: self.merge(first, run, side, other))
            return [pair, other]

        b.loop(0, length, window, [], sort_piece)
        firsts = [b.constant(window, I64), b.constant(0, I64)]
        side = b.while_loop(firsts, lambda run, side: [b.compare("slt", run, length), run, side], merge_level)[1]
        return b.index("addi", self.start, side)

    def sorted(self, keys: Value, keep: int, count: Index) -> list[Value]:
        return self.b.sort(keys, keep, self.descending, self.signed, count)

    def store(self, offset: Index, count: Index, *blocks: Value) -> None:
        for buffer, block in zip(self.work, blocks, strict=True):
            self.b.store(stretch(buffer, offset, block.size, count), block)

    def merge(self, first: Value, run: Value, side: Value, other: Value) -> list[Value]:
        """Each step sorts the heads of two runs together. No later key can come before the first half of those."""
        b, half = self.b, self.window // 2
        if isinstance(self.keep, int):
            half = min(half, max(32, self.keep))
        rest, most = b.index("subi", self.length, first), b.index("minsi", run, self.keep)
        left, right = b.index("minsi", rest, most), b.clamp(b.index("subi", rest, run), 0, most)
        total = b.index("minsi", b.index("addi", left, right), self.keep)
        source, target = (b.index("addi", b.index("addi", self.start, first), each) for each in (side, other))

        def step(done: Value, from_left: Value) -> list[Value]:
            from_right = b.index("subi", done, from_left)
            lefts = b.index("minsi", b.index("subi", left, from_left), half)
            count = b.index("addi", lefts, b.index("minsi", b.index("subi", right, from_right), half))
            is_left = b.map("cmpi.slt", b.iota(2 * half, 1, 2), b.as_value(lefts, I32))

            def heads(buffer: Buffer) -> Value:
                second = b.index("subi", b.index("addi", b.index("addi", source, run), from_right), lefts)
                behind = Access(buffer, second, (UNIT_AXIS, Axis(2 * half, 1, lefts, count)))
                ahead = stretch(buffer, b.index("addi", source, from_left), 2 * half, lefts)
                return b.map("select", is_left, b.load(ahead), b.load(behind))

            values, order = self.sorted(heads(self.work[0]), half, count)
            self.store(
                b.index("addi", target, done),
                b.index("subi", total, done),
                values,
                b.take(heads(self.work[1]), order, 1),
            )
            [taken] = b.reduce([b.convert(b.map("cmpi.slt", order, b.as_value(lefts, I32)), F32)], 1, "addf")
            return [b.map("addi", from_left, b.convert(b.reshape(taken, ()), I64))]

        b.loop(0, total, half, [b.constant(0, I64)], step)
        return []
