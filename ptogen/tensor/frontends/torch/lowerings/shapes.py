"""Ops that make, view, copy, pad and join tensors."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import sympy
import torch

from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.torch.builder import Position, Tensor
from ptogen.tensor.frontends.torch.metadata import Size, plain
from ptogen.tensor.frontends.torch.registry import Context, aten, lowers, prims
from ptogen.tensor.frontends.torch.scalars import Scalar


def replaced(items: Sequence[Any], axis: int, item: Any) -> list[Any]:
    return [*items[:axis], item, *items[axis + 1 :]]


def flattened(at: Sequence[Any], shape: Sequence[Size]) -> Any:
    return sum(at[axis] * math.prod(shape[axis + 1 :]) for axis, size in enumerate(shape) if size != 1)


def unflattened(flat: Any, shape: Sequence[Size]) -> list[Any]:
    at: list[Any] = []
    for axis in reversed(range(len(shape))):
        if shape[axis] == 1 or isinstance(flat, int):
            at.append(0)
        elif math.prod(shape[:axis]) == 1:
            at.append(flat)
        else:
            outer = flat // shape[axis]
            at.append(flat - outer * shape[axis])
            flat = outer
    return at[::-1]


def reshaped(x: Tensor, shape: Sequence[Size]) -> Tensor:
    if tuple(shape) == x.shape:
        return x
    if 0 in shape:
        return x.b.empty(shape, x.dtype)

    def element(at: Position) -> Scalar:
        source: list[Any] = []
        for old, new in _equal_runs(x.shape, shape):
            source += unflattened(flattened(at[new], shape[new]), x.shape[old])
        return x[source]

    return x.b.generate(shape, element)


def _equal_runs(old: Sequence[Size], new: Sequence[Size]) -> list[tuple[slice, slice]]:
    """The shortest runs of axes that hold the same elements before and after a reshape."""
    ends = {sympy.expand(math.prod(new[:end])): end for end in range(len(new))}
    sizes = {sympy.expand(math.prod(old[:end])): end for end in range(len(old))}
    cuts = [(0, 0), *((end, ends[size]) for size, end in sizes.items() if size in ends), (len(old), len(new))]
    return [(slice(a, c), slice(b, d)) for (a, b), (c, d) in pairwise(cuts)]


def permuted(x: Tensor, order: Sequence[int]) -> Tensor:
    if list(order) == list(range(x.rank)):
        return x
    return x.b.generate([x.shape[axis] for axis in order], lambda at: x[[at[order.index(k)] for k in range(x.rank)]])


def converted(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x if x.dtype is dtype else x.b.generate(x.shape, x.__getitem__, dtype)


def strided(flat: Tensor, shape: Sequence[Size], strides: Sequence[Size], offset: Size = 0) -> Tensor:
    def element(at: Position) -> Scalar:
        steps = (index * stride for index, size, stride in zip(at, shape, strides, strict=True) if size != 1)
        return flat[[sum(steps, offset)]]

    return flat.b.generate(shape, element)


def window(x: Tensor, axis: int, start: Size, size: Size, step: Size = 1) -> Tensor:
    if (start, size, step) == (0, x.shape[axis], 1):
        return x
    return x.b.generate(replaced(x.shape, axis, size), lambda at: x[replaced(at, axis, at[axis] * step + start)])


def padded(x: Tensor, lows: Sequence[Size], shape: Sequence[Size], value: Any, steps: Sequence[Size] = ()) -> Tensor:
    """Element p of `x` lies at `low + p * step` in a tensor of `shape`. What falls outside is dropped."""
    lows, steps = list(lows), list(steps or [1] * x.rank)
    if tuple(shape) == x.shape and set(lows) <= {0} and set(steps) <= {1}:
        return x
    for axis, (low, step) in enumerate(zip(lows, steps, strict=True)):
        first = plain(sympy.Max(0, (step - 1 - low) // step))
        end = plain(sympy.Min(x.shape[axis], (shape[axis] - low + step - 1) // step))
        x, lows[axis] = window(x, axis, first, plain(sympy.Max(0, end - first))), low + first * step
    return x.b.insert(x, x.b.full(shape, value, x.dtype), lows, steps)


def _from_start(index: Size, size: Size) -> Size:
    """A position that counts from the end if it is negative."""
    return plain(sympy.Piecewise((index + size, sympy.Lt(index, 0)), (index, True)))


def _slice_start(start: Size | None, size: Size) -> Size:
    return plain(sympy.Min(sympy.Max(_from_start(start or 0, size), 0), size))


# Views. One that is not here is read through the strides that tracing gave it.


@lowers(aten.alias, aten.detach, aten.clone, aten._to_copy, aten.lift_fresh_copy, prims.convert_element_type)
def _copy(g: Context, x: Tensor, *_: Any, device: torch.device | None = None, **__: Any) -> Tensor:
    if device is not None and device.type != "cpu":
        raise Unsupported(f"tensors stay on the CPU, and cannot go to {device}")
    return x


@lowers(aten.view.default, aten._unsafe_view, aten.squeeze, aten.unsqueeze)
def _view(g: Context, x: Tensor, *_: Any) -> Tensor:
    return reshaped(x, g.shape)


@lowers(aten.view.dtype)
def _bitcast(g: Context, x: Tensor, dtype: torch.dtype) -> Tensor:
    if dtype.itemsize != x.dtype.itemsize or torch.float64 in (dtype, x.dtype):
        raise Unsupported(f"a computed tensor of {x.dtype} cannot be viewed as {dtype}")
    return x if x.dtype.is_floating_point == dtype.is_floating_point and dtype.itemsize == 1 else g.bitcast(x, dtype)


@lowers(aten.permute)
def _permute(g: Context, x: Tensor, order: Sequence[int]) -> Tensor:
    return permuted(x, [axis % x.rank for axis in order])


@lowers(aten.expand)
def _expand(g: Context, x: Tensor, *_: Any, **__: Any) -> Tensor:
    return x if x.shape == g.shape else g.generate(g.shape, x.__getitem__)


@lowers(aten.copy.default)
def _overwrite(g: Context, x: Tensor, source: Tensor, non_blocking: bool) -> Tensor:
    return _expand(g, source)


@lowers(aten.slice.Tensor)
def _slice(g: Context, x: Tensor, axis: int, start: Size | None, end: Size | None, step: Size) -> Tensor:
    return window(x, axis % x.rank, _slice_start(start, x.shape[axis]), g.shape[axis], step)


@lowers(aten.select.int)
def _select(g: Context, x: Tensor, axis: int, index: Size) -> Tensor:
    axis %= x.rank
    return g.generate(g.shape, lambda at: x[[*at[:axis], _from_start(index, x.shape[axis]), *at[axis:]]])


@lowers(aten.split_with_sizes)
def _split(g: Context, x: Tensor, sizes: Sequence[Size], axis: int) -> list[Tensor]:
    starts = accumulate(sizes, initial=0)
    return [window(x, axis % x.rank, start, size) for start, size in zip(starts, sizes, strict=False)]


# Copies


@lowers(aten.flip, prims.rev)
def _flip(g: Context, x: Tensor, axes: Sequence[int]) -> Tensor:
    flipped = {axis % max(x.rank, 1) for axis in axes}
    return g.generate(x.shape, lambda at: x[[x.shape[k] - 1 - i if k in flipped else i for k, i in enumerate(at)]])


@lowers(aten.repeat)
def _repeat(g: Context, x: Tensor, counts: Sequence[Size]) -> Tensor:
    sizes = [1] * (len(counts) - x.rank) + list(x.shape)
    pairs = [each for pair in zip(counts, sizes, strict=True) for each in pair]
    return g.generate(pairs, lambda at: x[at[1::2]])


@lowers(aten.cat.default)
def _concatenate(g: Context, parts: Sequence[Tensor], axis: int) -> Tensor:
    parts = [converted(part, g.dtype) for part in parts if 0 not in part.shape]
    return parts[0] if len(parts) == 1 else g.concatenate(parts, axis % len(g.shape))


@lowers(aten.constant_pad_nd)
def _pad(g: Context, x: Tensor, margins: Sequence[Size], value: Any) -> Tensor:
    return padded(x, [*[0] * (x.rank - len(margins) // 2), *margins[-2::-2]], g.shape, value)


def _reflected(index: Scalar, size: Size) -> Scalar:
    return abs(abs(index).binary("sub", size - 1)).binary("sub", size - 1, reverse=True)


def _replicated(index: Scalar, size: Size) -> Scalar:
    return index.maximum(0).minimum(size - 1)


def _padding_from_within(name: str, source_of: Callable[[Scalar, Size], Scalar]) -> None:
    """`source_of` takes a position that may lie outside an axis of some size to one inside."""

    def forward(g: Context, x: Tensor, margins: Sequence[Size]) -> Tensor:
        def element(at: Position) -> Scalar:
            for axis, low in enumerate(margins[::2], 1):
                at[-axis] = source_of(at[-axis] - low, x.shape[-axis])
            return x[at]

        return g.generate(g.shape, element)

    def along(gradient: Tensor, axis: int, low: Size, size: Size) -> Tensor:
        def term(at: Position, k: Position) -> Scalar:
            is_source = source_of((k[0] - low).cast("i32"), size) == at[axis]
            return is_source.select(gradient[replaced(at, axis, k[0])], 0.0)

        return gradient.b.reduce("add", replaced(gradient.shape, axis, size), [gradient.shape[axis]], term)

    def backward(g: Context, gradient: Tensor, x: Tensor, margins: Sequence[Size]) -> Tensor:
        for axis, low in enumerate(margins[::2], 1):
            gradient = along(gradient, x.rank - axis, low, x.shape[-axis])
        return gradient

    for rank in (1, 2, 3):
        lowers(getattr(aten, f"{name}_pad{rank}d"))(forward)
        lowers(getattr(aten, f"{name}_pad{rank}d_backward"))(backward)


_padding_from_within("reflection", _reflected)
_padding_from_within("replication", _replicated)


@lowers(aten.slice_scatter)
def _slice_scatter(g: Context, x: Tensor, part: Tensor, axis: int, start: Size, end: Size, step: Size) -> Tensor:
    axis, part = axis % x.rank, converted(part, x.dtype)
    if part.shape == x.shape:
        return part
    offsets = replaced([0] * x.rank, axis, _slice_start(start, x.shape[axis]))
    return g.insert(part, x, offsets, replaced([1] * x.rank, axis, step))


@lowers(aten.select_scatter)
def _select_scatter(g: Context, x: Tensor, part: Tensor, axis: int, index: Size) -> Tensor:
    part = reshaped(part, replaced(x.shape, axis % x.rank, 1))
    return _slice_scatter(g, x, part, axis, index, None, 1)


# New tensors


@lowers(aten.full.default, aten.full_like, aten.fill.Scalar)
def _full(g: Context, _: Any, value: Any, **__: Any) -> Tensor:
    return g.full(g.shape, value, g.dtype)


@lowers(aten.scalar_tensor)
def _number(g: Context, value: Any, **_: Any) -> Tensor:
    return g.full((), value, g.dtype)


@lowers(aten.empty.memory_format, aten.empty_strided, aten.empty_like, aten.empty_permuted)
def _zeros(g: Context, *_: Any, **__: Any) -> Tensor:
    return g.full(g.shape, 0, g.dtype)


@lowers(aten.arange.start_step)
def _range(g: Context, start: Any, end: Any, step: Any, **_: Any) -> Tensor:
    if g.dtype.is_floating_point:
        return g.generate(g.shape, lambda at: at[0].cast("f32") * step + start)
    start, step = (int(each) if isinstance(each, float) else each for each in (start, step))
    return g.generate(g.shape, lambda at: at[0].cast("i64") * step + start)


@lowers(prims.iota)
def _iota(g: Context, length: Size, *, start: Size, step: Size, **_: Any) -> Tensor:
    return _range(g, start, None, step)
