"""Where the elements of an operand lie, and which of a source's elements decide a result's."""

from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from ptogen.runner.dtypes import Array, numpy_dtype

_SPELLINGS = {"f8e4m3": "f8E4M3FN", "f8e5m2": "f8E5M2", "f8e8m0": "f8E8M0FNU"}


class Flow(IntEnum):
    """As in sim/instruction.hpp."""

    ELEMENT, TRANSPOSED, ROW, COLUMN, ALL, ADDRESS, NONE = range(7)


class Shape:
    """An operand without its address, as a matrix. A range of bytes has a row for each of its runs."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._record = record
        self.instruction: str = record["name"]
        self.order: str | None = record.get("order")
        name = record["dtype"]
        self.dtype = numpy_dtype(_SPELLINGS.get(name, name.replace("u", "ui"))) if name else None
        if self.order:
            self.bits: int = record["bits"]
            self.rows, self.cols = record["window"]
        else:
            size = self.dtype.itemsize if self.dtype is not None else 1
            self.bits = 8 * size if record["bytes"] % size == 0 else 8
            self.rows = int(np.prod([count for count, _ in record["axes"]]))
            self.cols = 8 * record["bytes"] // self.bits
        self.size = max(self.bits // 8, 1)  # the bytes of an element

    @cached_property
    def span(self) -> tuple[int, int]:
        """From its first byte to past its last."""
        if self.order:
            first, last = self.offsets(np.array([0, self.rows * self.cols - 1]))
            return int(first), int(last) + self.size
        reaches = [(count - 1) * stride for count, stride in self._record["axes"]]
        return sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches) + self._record["bytes"]

    def offsets(self, elements: Array) -> Array:
        return self.bit_offsets(elements) >> 3

    def bit_offsets(self, elements: Array) -> Array:
        """Of elements that are numbered row by row."""
        r, c = np.divmod(elements, self.cols)
        if not self.order:
            for count, stride in self._record["axes"]:
                r, index = np.divmod(r, count)
                c = c + index * (8 * stride // self.bits)
            return np.asarray(c * self.bits)
        (rows, cols), (h, w), first = self._record["full"], self._record["box"], self._record["first"]
        r, c = r + first[0], c + first[1]
        match self.order:
            case "ND":
                offsets = r * cols + c
            case "DN":
                offsets = c * rows + r
            case "NZ":
                offsets = c // w * rows * w + r * w + c % w
            case "ZN":
                offsets = r // h * cols * h + c * h + r % h
            case "ZZ":
                offsets = r // h * cols * h + c // w * h * w + r % h * w + c % w
            case _:
                offsets = c // w * rows * w + r // h * h * w + c % w * h + r % h
        return np.asarray(offsets * self.bits)

    def bytes_of(self, elements: Array) -> Array:
        return np.unique(self.offsets(elements)[:, None] + np.arange(self.size))

    def elements_at(self, offsets: Array) -> Array:
        """The element that holds each byte, or -1."""
        elements, starts = self._in_memory_order
        place = np.maximum(starts.searchsorted(offsets, "right") - 1, 0)
        return np.where((starts[place] <= offsets) & (offsets < starts[place] + self.size), elements[place], -1)

    def feeding(self, result: "Shape", elements: Array, flow: Flow, *, is_vector: bool) -> Array:
        """Its elements that decide these of `result`. If the instruction does not say which, all may."""
        r, c = np.divmod(elements, result.cols)
        if flow is Flow.ADDRESS and self.order and (self.rows, self.cols) == (result.rows, result.cols):
            return elements
        if self.order and result.order:
            if flow in (Flow.ELEMENT, Flow.TRANSPOSED):
                r, c = (r, c) if flow is Flow.ELEMENT else (c, r)
                return np.asarray((r * self.cols + c)[(r < self.rows) & (c < self.cols)])
            if flow is Flow.ROW:
                return np.ravel(np.unique(r[r < self.rows])[:, None] * self.cols + np.arange(self.cols))
            if flow is Flow.COLUMN:
                return np.ravel(np.arange(self.rows)[:, None] * self.cols + np.unique(c[c < self.cols]))
        elif flow is Flow.ELEMENT and self.rows * self.cols == result.rows * result.cols:
            same = (self.rows, self.cols) == (result.rows, result.cols)
            by_columns = (self.order or result.order) in ("DN", "ZN", "NN")
            if (self.order or result.order) and (self.cols, self.rows) == (result.rows, result.cols):
                return elements if same and not by_columns else np.asarray(c * self.cols + r)
            if same or is_vector:
                return elements
            if self.order or result.order:  # a transfer that keeps the layout
                ranks = result._in_memory_order[1].searchsorted(result.offsets(elements))
                return np.asarray(self._in_memory_order[0][ranks])
        return np.arange(self.rows * self.cols)

    @cached_property
    def _in_memory_order(self) -> tuple[Array, Array]:
        offsets = self.offsets(np.arange(self.rows * self.cols))
        elements = offsets.argsort(kind="stable")
        return elements, offsets[elements]
