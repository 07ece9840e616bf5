"""The footprint of a strided view of global memory.

Run-time strides are taken to be positive, and a partition to stay inside its view's rows unless it visibly does not.
"""

from __future__ import annotations

from itertools import pairwise
from math import inf, isfinite

from ptogen.analysis.footprint import Box, Footprint, anywhere
from ptogen.analysis.integers import Integers
from ptogen.ir.nodes import Operation
from ptogen.ir.types import ViewType
from ptogen.symbolic.polynomials import ZERO, Polynomial


class View:
    """A whole view at the address `base`, from which boxes are cut."""

    def __init__(self, op: Operation, base: Footprint, integers: Integers) -> None:
        assert isinstance(op.result.type, ViewType)
        self.base = base
        self.element = op.result.type.element.bytes
        self.shape = integers.each(op.many("shape"))
        self.strides = integers.each(op.many("strides"))
        self.inner_axes = self._inner_axes()
        numbers = (base.start, *self.strides)
        self.key = (self.element, *numbers)
        self.depth = max(number.depth for number in numbers)

    def _inner_axes(self) -> list[int] | None:
        """All axes but the slowest, if each fits inside one step of the next slower; else None."""
        axes = list(range(len(self.shape)))
        for order in axes, axes[:-2] + axes[-2:][::-1]:
            order = [axis for axis in order if self.shape[axis].number != 1] or order[-1:]
            if self.strides[order[-1]].number == 1 and all(
                (self.strides[outer] - self.shape[inner] * self.strides[inner]).low >= 0
                for outer, inner in pairwise(order)
            ):
                return [axis for axis in axes if axis != order[0]]
        return None

    def whole(self) -> Footprint:
        return self.box((ZERO,) * len(self.shape), self.shape)

    def box(self, offsets: tuple[Polynomial, ...], sizes: tuple[Polynomial, ...]) -> Footprint:
        if self.base.slot or any(stride.high < 0 for stride in self.strides):
            return anywhere(self.base.memory)
        start = self.base.start
        for offset, stride in zip(offsets, self.strides, strict=True):
            start = start.plus(offset * stride, self.element)
        window = None
        if self.inner_axes is not None and not any(
            isfinite(excess := (offsets[axis] + sizes[axis] - self.shape[axis]).high) and excess > 0
            for axis in self.inner_axes
        ):
            window = Box(self.key, self.depth, offsets, sizes)
        return Footprint(self.base.memory, start, *self._runs(sizes), window=window)

    def _runs(self, sizes: tuple[Polynomial, ...]) -> tuple[float, float, int]:
        """Width, count and pitch. Transfers take the last axis to be contiguous, whatever its stride says."""
        axes = [(stride, size.high) for stride, size in zip(self.strides, sizes, strict=True) if size.high > 1]
        pitch, count = 0, 1.0
        if len(axes) > 1 and any(stride.number == 1 for stride, _ in axes[-2:]):
            slowest = max(axes, key=lambda axis: axis[0].high)
            if slowest[0].number:
                axes.remove(slowest)
                pitch, count = slowest[0].constant * self.element, slowest[1]
        reach = sum((size - 1) * max(stride.high, 1) for stride, size in axes)
        return (1 + reach) * self.element if reach < inf else inf, count, pitch
