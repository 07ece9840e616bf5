"""Parts of blocks: taking them out and putting them in."""

from collections.abc import Sequence
from dataclasses import dataclass

from ptogen.ir.nodes import Value
from ptogen.ir.types import I1, I32
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar
from ptogen.tensor.block.types import Index, Shape, ceil_div, resized
from ptogen.tensor.frontends.semantics.evaluator import Unsupported


@dataclass(frozen=True)
class Part:
    """A tensor of run-time shape: the first `sizes` elements on each axis of `block`."""

    block: Value
    sizes: tuple[Index, ...]


@dataclass(frozen=True)
class Slicing:
    """Some elements of an array. `kept` are the axes that remain; the others have size 1."""

    offsets: tuple[Index, ...]
    sizes: tuple[Index, ...]
    steps: tuple[Index, ...]
    kept: tuple[int, ...]

    @classmethod
    def whole(cls, shape: Shape) -> "Slicing":
        return cls((0,) * len(shape), shape, (1,) * len(shape), tuple(range(len(shape))))

    @classmethod
    def element(cls, position: Sequence[Index]) -> "Slicing":
        return cls(tuple(position), (1,) * len(position), (1,) * len(position), ())


def sliced(b: Builder, block: Value, slicing: Slicing) -> Part:
    if not slicing.kept:
        return Part(b.extract(block, slicing.offsets), ())
    for axis, (at, size, step) in enumerate(zip(slicing.offsets, slicing.sizes, slicing.steps, strict=True)):
        if not isinstance(step, int):
            raise Unsupported("a run-time step within a local buffer is not supported")
        length = block.shape[axis]
        if isinstance(size, int):
            block = b.slice(block, axis, at, size, step)
        elif isinstance(at, int):
            block = b.slice(block, axis, at, ceil_div(length - at, step), step)
        else:
            positions = b.map("muli", b.iota(length, axis, len(block.shape)), step)
            block = b.take(block, b.map("minsi", b.map("addi", positions, b.as_value(at, I32)), length - 1), axis)
    shape = tuple(block.shape[axis] for axis in slicing.kept)
    return Part(b.reshape(block, shape), tuple(slicing.sizes[axis] for axis in slicing.kept))


def inserted(b: Builder, whole: Value, slicing: Slicing, block: Value) -> Value:
    """`whole` with the start of `block` in the place of the slice."""
    lengths = dict(zip(slicing.kept, block.shape, strict=True))
    block = b.reshape(block, tuple(lengths.get(axis, 1) for axis in range(len(whole.shape))))
    live = b.constant(1, I1)
    for axis, (at, size, step) in enumerate(zip(slicing.offsets, slicing.sizes, slicing.steps, strict=True)):
        length, own = whole.shape[axis], block.shape[axis]
        if size != length:
            inside, places = _within(b, b.iota(length, axis, len(whole.shape)), at, size, step)
            live = b.map("andi", live, inside)
            if own > 1 and (at, step) != (0, 1) and not repeated_scalar(block):
                block = b.take(block, b.map("minsi", b.map("maxsi", places, 0), own - 1), axis)
        block = fitted(b, block, axis, length)
    return b.map("select", live, block, whole)


def _within(b: Builder, positions: Value, at: Index, size: Index, step: Index) -> tuple[Value, Value]:
    """Which positions belong to a slice, and the place of each within it."""
    first, count, stride = (b.as_value(each, I32) for each in (at, size, step))
    distance = b.map("subi", positions, first)
    inside = b.map("cmpi.slt", distance, b.map("muli", count, stride))
    if at != 0:
        inside = b.map("andi", inside, b.map("cmpi.sge", distance, 0))
    if step != 1:
        inside = b.map("andi", inside, b.map("cmpi.eq", b.map("remsi", distance, stride), 0))
    return inside, b.map("divsi", distance, stride)


def fitted(b: Builder, block: Value, axis: int, length: int) -> Value:
    """Cut or padded to `length` on one axis."""
    own, scalar = block.shape[axis], repeated_scalar(block)
    if scalar or own == 1:
        return b.broadcast(scalar or block, resized(block.shape, axis, length))
    if own >= length:
        return b.slice(block, axis, 0, length)
    return b.concat([block, b.constant(0, block.dtype, resized(block.shape, axis, length - own))], axis)
