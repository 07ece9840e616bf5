"""Pointers, blocks of pointers, block pointers and descriptors, and the accesses that they make."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ptogen.tensor.block import ops
from ptogen.tensor.block.access import Access, Axis
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.values import Buffer, DType, Index, Value


@dataclass(frozen=True)
class Pointer:
    """`offsets` count elements of `dtype` from the start of the kernel's parameter number `parameter`."""

    offsets: Value
    parameter: Index
    dtype: DType


@dataclass(frozen=True)
class Window:
    """A block pointer or a descriptor: a block of `shape` that stands at `corner` in a strided array."""

    corner: tuple[Index, ...]
    base: Pointer
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    shape: tuple[int, ...]
    padding: str = "0"


def parameter_pointer(b: Builder, name: str, dtype: DType) -> Pointer:
    b.buffer(name, dtype)
    return Pointer(b.constant(0, DType.I64), len(b.kernel.parameters) - 1, dtype)


def accesses(b: Builder, pointer: Pointer, mask: Value | None, axes: Sequence[Axis] | None = None) -> list[Access]:
    """One for each parameter that the pointer may point into; their masks exclude each other."""
    axes = [Axis(size, 0) for size in pointer.offsets.shape] if axes is None else axes
    parameters = b.kernel.parameters
    buffers = {number: each for number, each in enumerate(parameters) if isinstance(each, Buffer)}
    possible = set(_possible(pointer.parameter))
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


def _possible(number: Index) -> Iterator[int | None]:
    """The values that a parameter number can take; None stands for any."""
    known = number if isinstance(number, int) else ops.constant_of(number)
    if known is not None:
        yield int(known)
        return
    assert isinstance(number, Value)
    op = number.op
    if isinstance(op, ops.If):
        sources = [arm.yields[op.results.index(number)] for arm in op.regions]
    elif isinstance(op, ops.Map):
        sources = op.operands[1:]
    else:
        sources = op.operands if isinstance(op, ops.Broadcast | ops.Reshape | ops.Transpose) else []
        if not sources:
            yield None
    for source in sources:
        yield from _possible(source)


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
