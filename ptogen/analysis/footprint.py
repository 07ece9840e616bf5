"""The bytes behind a tile, view or pointer, and whether two such sets can meet."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import product
from math import gcd, inf
from typing import NamedTuple

from ptogen.analysis.lag import Lag
from ptogen.ir.nodes import Value
from ptogen.symbolic.polynomials import ZERO, Polynomial

MAX_SLOTS = 16


class Cycle(NamedTuple):
    """The slot number is `slots[position % len(slots)]`."""

    position: Polynomial
    slots: list[int]


class Slot(NamedTuple):
    """A run-time choice among places that lie `stride` bytes apart."""

    number: Polynomial
    size: int  # how many there are
    stride: int
    value: Value | None  # equal whenever `number` is, so that it can choose a flag

    @property
    def cycle(self) -> Cycle | None:
        symbol = self.number.only_atom
        if not (symbol and symbol.dividend and symbol.modulus <= MAX_SLOTS):
            return None
        first, factor = self.number.constant, self.number.terms[symbol]
        if symbol.low < 0 and (first, factor) != (0, 1):  # a negative remainder could still give a slot
            return None
        return Cycle(symbol.dividend, [first + factor * rest for rest in range(symbol.modulus)])


class Box(NamedTuple):
    """A box in a view whose elements all have different addresses."""

    view: Hashable
    depth: int  # that of the numbers that define the view
    offsets: tuple[Polynomial, ...]
    sizes: tuple[Polynomial, ...]


class Footprint:
    """`runs` runs of `width` bytes, `pitch` apart, from `start` in `memory`. It may be more than is really touched.

    `memory` is a Space, the allocation of a tile that has no address yet, or the parameter that a pointer came from.
    All of it lies in `[low, high)`, whatever the symbols are.
    """

    __slots__ = ("exact", "high", "low", "memory", "pitch", "runs", "slot", "solid", "start", "width", "window")

    def __init__(
        self,
        memory: Hashable,
        start: Polynomial,
        width: float,
        runs: float = 1,
        pitch: int = 0,
        slot: Slot | None = None,
        window: Box | None = None,
    ) -> None:
        if runs <= 1 or pitch <= width:
            width, runs, pitch = width + ((runs - 1) * pitch if runs > 1 and pitch else 0), 1, 0
        self.memory = memory
        self.start = start
        self.width = width
        self.runs = runs
        self.pitch = pitch
        self.slot = slot
        self.window = window
        self.exact = True  # else the value only lies somewhere in it, and so does any window on the value
        self.solid = not (start.terms or pitch or slot or window)  # it is exactly [low, high)
        reach = slot.stride * (slot.size - 1) if slot else 0
        self.low = start.low + min(reach, 0)
        self.high = start.high + max(reach, 0) + self.extent

    @property
    def extent(self) -> float:
        return self.width + (self.runs - 1) * self.pitch

    def within(self, outer: Footprint) -> Footprint:
        self.low, self.high = max(self.low, outer.low), min(self.high, outer.high)
        return self

    def blurred(self) -> Footprint:
        """Itself, or every byte that it can be: for use where its symbols may have other values."""
        return self.bounds() if self.depth else self

    def bounds(self) -> Footprint:
        if self.low == -inf or not self.width:  # a pointer has no width, but anything can be cut from it
            return anywhere(self.memory)
        bounds = Footprint(self.memory, Polynomial(int(self.low)), self.high - self.low)
        bounds.exact = False
        return bounds

    @property
    def depth(self) -> int:
        numbers = [self.start, self.slot.number if self.slot else ZERO]
        if self.window:
            numbers += [*self.window.offsets, *self.window.sizes]
        return max(self.window.depth if self.window else 0, *(number.depth for number in numbers))


def anywhere(memory: Hashable) -> Footprint:
    return Footprint(memory, Polynomial(-(1 << 80)), inf).bounds()


def may_overlap(earlier: Footprint, later: Footprint, lag: Lag) -> bool:
    """For two footprints in one memory."""
    if earlier.solid and later.solid:
        return earlier.low < later.high and later.low < earlier.high
    if earlier.window and later.window and _windows_apart(earlier.window, later.window, lag):
        return False
    return _meet_in_slots(earlier, later, lag, _slot_pairs(earlier.slot, later.slot, lag))


def shared_slot(earlier: Footprint, later: Footprint, lag: Lag) -> Slot | None:
    """The slot of both, if its number changes over the lag and they meet only when it is the same."""
    first, second = earlier.slot, later.slot
    if not (first and second and second.value) or first.number != second.number or second.number.depth < lag.depth:
        return None
    unequal = [(a, b) for a, b in product(range(first.size), range(second.size)) if a != b]
    return None if _meet_in_slots(earlier, later, lag, unequal) else second


def _meet_in_slots(earlier: Footprint, later: Footprint, lag: Lag, pairs: Iterable[tuple[int, int]]) -> bool:
    gap = lag.later(later.start) - earlier.start
    first, second = (slot.stride if slot else 0 for slot in (earlier.slot, later.slot))
    return any(_meet(earlier, later, gap + shift) for shift in {b * second - a * first for a, b in pairs})


def _meet(earlier: Footprint, later: Footprint, gap: Polynomial) -> bool:
    """`gap` is the distance from the start of one to that of the other."""
    if gap.low >= earlier.extent or gap.high <= -later.extent:
        return False
    pitch = earlier.pitch or later.pitch
    if not pitch or later.pitch not in (0, pitch):
        return True
    across = Polynomial(gap.constant, {symbol: factor for symbol, factor in gap.terms.items() if factor % pitch})
    low, high = across.low, across.high
    if high - low >= pitch:
        return True
    whole_runs = low // pitch * pitch
    return low - whole_runs < earlier.width or high - whole_runs + later.width > pitch


def _windows_apart(earlier: Box, later: Box, lag: Lag) -> bool:
    if earlier.view != later.view or later.depth >= lag.depth:
        return False
    for offset, size, later_offset, later_size in zip(
        earlier.offsets, earlier.sizes, later.offsets, later.sizes, strict=True
    ):
        gap = lag.later(later_offset) - offset
        if (gap - size).low >= 0 or (gap + lag.later(later_size)).high <= 0:
            return True
    return False


def _slot_pairs(earlier: Slot | None, later: Slot | None, lag: Lag) -> Iterable[tuple[int, int]]:
    """The slot numbers that the two executions can have together."""
    pairs = product(range(earlier.size if earlier else 1), range(later.size if later else 1))
    if later and not earlier and (cycle := later.cycle) and (position := lag.later(cycle.position).number) is not None:
        return [(0, cycle.slots[position % len(cycle.slots)])]
    if not (earlier and later):
        return pairs
    first, second = earlier.cycle, later.cycle
    if first and second and len(first.slots) == len(second.slots):
        gap = lag.later(second.position) - first.position
        pace = gcd(len(first.slots), *gap.terms.values())
        steps = product(enumerate(first.slots), enumerate(second.slots))
        return [(a, b) for (i, a), (j, b) in steps if (j - i - gap.constant) % pace == 0]
    gap = lag.later(later.number) - earlier.number
    low, high = gap.low, gap.high
    return [(a, b) for a, b in pairs if low <= b - a <= high]
