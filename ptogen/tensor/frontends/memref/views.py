"""Views of global and local memory, and reading and writing them as blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

from ptogen.ir.nodes import Value
from ptogen.tensor.block.access import Access, Axis, Buffer
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.ops import repeated_scalar
from ptogen.tensor.block.types import Index, Shape
from ptogen.tensor.frontends.semantics.control import Cell
from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.semantics.slices import Part, Slicing, inserted, sliced


@dataclass(frozen=True)
class GlobalView:
    """`limits` bound the sizes where those are run-time values. None stands for what nothing says."""

    offset: Index
    buffer: Buffer
    sizes: tuple[Index | None, ...]
    strides: tuple[Index, ...]
    limits: tuple[int | None, ...]


@dataclass(frozen=True)
class LocalView:
    """A slice of a local buffer, whose contents are seen in `shape`."""

    cell: Cell
    shape: Shape
    slicing: Slicing


class Supplied:
    """The runtime's workspace or lock, whose size the IR does not give."""


View = GlobalView | LocalView


def narrowed(b: Builder, view: View, slicing: Slicing) -> View:
    if isinstance(view, GlobalView):
        offset = view.offset
        for at, stride in zip(slicing.offsets, view.strides, strict=True):
            offset = b.advanced(offset, at, stride)
        sizes = tuple(slicing.sizes[axis] for axis in slicing.kept)
        strides = tuple(b.index("muli", view.strides[axis], slicing.steps[axis]) for axis in slicing.kept)
        limits = (
            size if isinstance(size, int) else view.limits[axis] for size, axis in zip(sizes, slicing.kept, strict=True)
        )
        return GlobalView(offset, view.buffer, sizes, strides, tuple(limits))
    outer = view.slicing
    offsets, lengths, steps = list(outer.offsets), list(outer.sizes), list(outer.steps)
    for axis, at, size, step in zip(outer.kept, slicing.offsets, slicing.sizes, slicing.steps, strict=True):
        offsets[axis] = b.advanced(offsets[axis], at, steps[axis])
        lengths[axis], steps[axis] = size, b.index("muli", steps[axis], step)
    kept = tuple(outer.kept[axis] for axis in slicing.kept)
    return LocalView(view.cell, view.shape, Slicing(tuple(offsets), tuple(lengths), tuple(steps), kept))


def access_of(view: GlobalView, shape: Shape, sizes: Sequence[Index | None]) -> Access:
    axes = (Axis(size, stride, high=high) for size, stride, high in zip(shape, view.strides, sizes, strict=True))
    return Access(view.buffer, view.offset, tuple(axes))


def read(b: Builder, source: View | Part | Value) -> Part:
    if isinstance(source, Part):
        return source
    if isinstance(source, Value):
        return Part(source, source.shape)
    if isinstance(source, LocalView):
        return sliced(b, b.reshape(source.cell.contents, source.shape), source.slicing)
    shape = tuple(limit for limit in source.limits if limit)
    if shape != source.limits:
        raise Unsupported("nothing bounds the size of this view of global memory; copy it to a buffer of fixed size")
    return Part(b.load(access_of(source, shape, source.sizes)), tuple(size or 0 for size in source.sizes))


def write(b: Builder, target: View, part: Part) -> None:
    if isinstance(target, GlobalView):
        b.store(access_of(target, part.block.shape, part.sizes), part.block)
    else:
        old = target.cell.contents
        target.cell.contents = b.reshape(
            inserted(b, b.reshape(old, target.shape), target.slicing, part.block), old.shape
        )


def load_into(b: Builder, target: LocalView, source: GlobalView) -> None:
    """As one load of the whole buffer, of which only the target is live."""
    slicing, old = target.slicing, target.cell.contents
    if any(step != 1 for step in slicing.steps):
        return write(b, target, read(b, source))
    strides, offset, axes = dict(zip(slicing.kept, source.strides, strict=True)), source.offset, []
    for axis, (size, at, length) in enumerate(zip(target.shape, slicing.offsets, slicing.sizes, strict=True)):
        offset = b.index("subi", offset, b.index("muli", at, strides.get(axis, 0)))
        axes.append(Axis(size, strides.get(axis, 0), at, b.index("addi", at, length)))
    fill = repeated_scalar(old) or b.reshape(old, target.shape)
    if slicing.sizes == target.shape:
        fill = b.constant(0, old.dtype)
    target.cell.contents = b.reshape(b.load(Access(source.buffer, offset, tuple(axes)), fill), old.shape)
