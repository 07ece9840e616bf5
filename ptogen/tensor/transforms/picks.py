"""Any rearrangement of a block of rank 2 or less, as a `Pick` whose indices are computed on the vector unit."""

import math
from collections.abc import Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.machine_ops import pick, pitch_of
from ptogen.tensor.block.types import Shape, dense_strides, squeezed

SMALL_BITS = 22


def small_quotient(b: Builder, numbers: Value, divisor: int | Value) -> Value:
    """Of i32 numbers from 0 to 2**SMALL_BITS. The vector unit divides no integers, but f32 is exact that far."""
    if isinstance(divisor, int) and divisor.bit_count() == 1:
        return numbers if divisor == 1 else b.map("shrsi", numbers, divisor.bit_length() - 1)
    halves = b.map("addf", b.convert(numbers, F32), 0.5)
    return b.convert(b.map("divf", halves, b.convert(b.as_value(divisor, I32), F32)), I32)


def digits(b: Builder, sizes: Sequence[int]) -> list[Value]:
    """For each row of a block with these leading axes, its position on each axis."""
    positions, rest = [], b.iota(math.prod(sizes))
    for size in reversed(sizes[1:]):
        quotient = small_quotient(b, rest, size)
        positions.append(b.map("subi", rest, b.map("muli", quotient, size)))
        rest = quotient
    return [rest, *reversed(positions)][: len(sizes)]


def restrided(b: Builder, source: Value, sizes: Sequence[int], strides: Sequence[int]) -> Value:
    """The source's elements in row-major order, read with these sizes and strides. All but the last axis make rows."""
    rows = b.constant(0, I32, (math.prod(sizes[:-1]),))
    for positions, stride in zip(digits(b, sizes[:-1]), strides, strict=False):
        rows = b.map("addi", rows, b.map("muli", positions, stride))
    flat = b.map("addi", b.along(rows, 0, 2), b.map("muli", b.iota(sizes[-1], 1, 2), strides[-1]))
    if len(squeezed(source.shape)) < 2:
        return pick(b, b.reshape(source, (source.size,)), flat)
    width = source.shape[-1]
    padding = b.map("muli", small_quotient(b, flat, width), pitch_of(source) - width)
    return pick(b, source, b.map("addi", flat, padding))


def reshaped(b: Builder, value: Value, shape: Shape) -> Value:
    """Only adding and dropping axes of size 1 is free."""
    if squeezed(value.shape) != squeezed(shape):
        value = restrided(b, value, squeezed(shape), dense_strides(squeezed(shape)))
    return b.reshape(value, shape)
