"""Pointers, blocks of pointers, block pointers and descriptors, and the accesses that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ptogen.ir.dataflow import post_order
from ptogen.ir.nodes import Value
from ptogen.ir.types import I64, PointerType, ScalarType
from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis, Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index, Number


@dataclass(frozen=True)
class Pointer:
    """`offsets` count elements of `dtype` from the start of the kernel's parameter number `parameter`."""

    offsets: Value
    parameter: Index
    dtype: ScalarType


@dataclass(frozen=True)
class Window:
    """A block pointer or a descriptor: a block of `shape` that stands at `corner` in a strided array."""

    corner: tuple[Index, ...]
    base: Pointer
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    shape: tuple[int, ...]
    padding: str = "0"


def parameter_pointer(b: Builder, name: str, dtype: ScalarType) -> Pointer:
    b.buffer(name, dtype)
    return Pointer(b.constant(0, I64), len(b.kernel.parameters) - 1, dtype)


def accesses(b: Builder, pointer: Pointer, mask: Value | None, axes: Sequence[Axis] | None = None) -> list[Access]:
    """One for each parameter that the pointer may point into; their masks exclude each other."""
    axes = [Axis(size, 0) for size in pointer.offsets.shape] if axes is None else axes
    parameters = b.kernel.parameters
    buffers = {at: Buffer(each, each.dtype) for at, each in enumerate(parameters) if isinstance(each.type, PointerType)}
    possible = _possible(pointer.parameter)
    if None in possible:
        possible = {number for number, buffer in buffers.items() if buffer.dtype.bytes == pointer.dtype.bytes}
    found = []
    for number in [number for number in buffers if number in possible]:
        live = mask
        if isinstance(pointer.parameter, Value):
            chosen = b.map("cmpi.eq", pointer.parameter, number)
            live = b.map("andi", chosen, mask) if mask else chosen
        found.append(Access(buffers[number].viewed_as(pointer.dtype), 0, tuple(axes), pointer.offsets, live))
    return found


def _possible(number: Index) -> set[Number | None]:
    """The values that a parameter number can take; None stands for any."""
    if isinstance(number, int):
        return {number}
    return {ops.constant_of(each) for each in post_order(number, _sources) if not _sources(each)}


def _sources(number: Value) -> list[Value]:
    op = number.op
    if isinstance(op, ops.If):
        return [arm.yields[op.results.index(number)] for arm in op.blocks]
    if isinstance(op, ops.Map):
        return op.operands[1:]
    return op.operands if isinstance(op, ops.Broadcast | ops.Reshape | ops.Transpose) else []


def window_accesses(b: Builder, window: Window, checked: Sequence[int]) -> list[Access]:
    """`checked` are the axes on which the block may leave the array."""
    offset: Index = window.base.offsets
    axes = []
    for number, (size, stride, at) in enumerate(zip(window.shape, window.strides, window.corner, strict=True)):
        offset = b.advanced(offset, at, stride)
        axis = Axis(size, stride)
        if number in checked:
            axis = replace(axis, low=b.index("subi", 0, at), high=b.index("subi", window.sizes[number], at))
        axes.append(axis)
    return accesses(b, replace(window.base, offsets=b.as_value(offset)), None, axes)
