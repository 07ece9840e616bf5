"""Reductions, scans and sorts. Narrow floats accumulate in f32."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ptogen.tensor.frontends.torch.builder import Position, Tensor
from ptogen.tensor.frontends.torch.lowerings.shapes import converted, replaced, reshaped, window
from ptogen.tensor.frontends.torch.metadata import Size
from ptogen.tensor.frontends.torch.registry import Context, aten, lowers, prims
from ptogen.tensor.frontends.torch.scalars import DTYPES, Scalar, element_types

Axes = Sequence[int] | int | None
_NO_POSITION = 2**31 - 1


def _axes(x: Tensor, axes: Axes) -> list[int]:
    """None and an empty list mean all."""
    listed = [axes] if isinstance(axes, int) else axes or range(x.rank)
    return sorted(axis % x.rank for axis in listed) if x.rank else []


def _count(x: Tensor, axes: Axes) -> Size:
    return math.prod(x.shape[axis] for axis in _axes(x, axes))


def reduced(function: str, x: Tensor, axes: Axes, term: Callable[[Position], Scalar] | None = None) -> Tensor:
    """Over these axes of `x`, which stay with length 1."""
    chosen, element = _axes(x, axes), term or x.__getitem__
    shape = [1 if axis in chosen else size for axis, size in enumerate(x.shape)]

    def at_both(at: Position, bound: Position) -> Scalar:
        return element([bound[chosen.index(axis)] if axis in chosen else index for axis, index in enumerate(at)])

    return x.b.reduce(function, shape, [x.shape[axis] for axis in chosen], at_both)


def widened(x: Tensor) -> Tensor:
    wide = element_types(x.dtype)[1]
    return converted(x, torch.int32 if wide == "i1" else DTYPES[wide])


def _joining(function: str) -> Callable[..., Tensor]:
    def lowering(g: Context, x: Tensor, axes: Axes = None, keepdim: bool = False, **_: Any) -> Tensor:
        return reduced(function, x, axes, lambda at: x[at].to(g.dtype))

    return lowering


lowers(aten.sum.default, aten.sum.dim_IntList, prims.sum)(_joining("add"))
lowers(aten.prod.default, aten.prod.dim_int, prims.prod)(_joining("mul"))
lowers(aten.amax, aten.max.default)(_joining("max"))
lowers(aten.amin, aten.min.default)(_joining("min"))


def _testing(function: str) -> Callable[..., Tensor]:
    def lowering(g: Context, x: Tensor, axes: Axes = None, keepdim: bool = False) -> Tensor:
        truths = converted(x, torch.bool)
        return truths if axes == [] else reduced(function, truths, axes)

    return lowering


lowers(aten.any.default, aten.any.dim, aten.any.dims)(_testing("max"))
lowers(aten.all.default, aten.all.dim, aten.all.dims)(_testing("min"))


@lowers(aten.mean.default, aten.mean.dim)
def _mean(g: Context, x: Tensor, axes: Axes = None, keepdim: bool = False, **_: Any) -> Tensor:
    total = reduced("add", x, axes, lambda at: x[at].cast("f32"))
    return g.generate(total.shape, lambda at: total[at] / _count(x, axes))


@lowers(aten.var_mean.correction)
def _variance_and_mean(g: Context, x: Tensor, axes: Axes, correction: Any = None, **_: Any) -> list[Tensor]:
    mean = _mean(g, x, axes)

    def square(at: Position) -> Scalar:
        distance = x[at] - mean[at]
        return distance * distance

    total, freedom = reduced("add", x, axes, square), _count(x, axes) - (1 if correction is None else correction)

    def variance(at: Position) -> Scalar:
        return total[at] / (
            max(freedom, 0) if isinstance(freedom, int | float) else g.scalar(freedom, "f32").maximum(0)
        )

    return [g.generate(total.shape, variance), mean]


@lowers(aten.var.correction)
def _variance(g: Context, x: Tensor, axes: Axes, **keywords: Any) -> Tensor:
    return _variance_and_mean(g, x, axes, **keywords)[0]


@lowers(aten.std.correction)
def _deviation(g: Context, x: Tensor, axes: Axes, **keywords: Any) -> Tensor:
    variance = _variance(g, x, axes, **keywords)
    return g.generate(variance.shape, lambda at: variance[at].math("sqrt"))


def first_position(value: Scalar, best: Scalar, position: Scalar) -> Scalar:
    """The term whose minimum is the first position of an extremum. A NaN beats every number."""
    return ((value == best) | value.is_nan() if value.is_float else value == best).select(
        position.cast("i32"), _NO_POSITION
    )


def _extremum(function: str, x: Tensor, axis: int | None) -> list[Tensor]:
    if axis is None or not x.rank:
        x, axis = reshaped(x, [math.prod(x.shape)]), 0
    best = reduced(function, x, axis)
    return [best, reduced("min", x, axis, lambda at: first_position(x[at], best[at], at[axis]))]


lowers(aten.max.dim)(lambda g, x, axis, keepdim: _extremum("max", x, axis))
lowers(aten.min.dim)(lambda g, x, axis, keepdim: _extremum("min", x, axis))
lowers(aten.argmax)(lambda g, x, axis, keepdim: _extremum("max", x, axis)[1])
lowers(aten.argmin)(lambda g, x, axis, keepdim: _extremum("min", x, axis)[1])


# Scans


def _log_add_exp(x: Scalar, y: Scalar) -> Scalar:
    return (x == y).select(x + math.log(2), x.maximum(y) + (-abs(x - y)).math("exp").math("log1p"))


def _scanning(function: Callable[[Scalar, Scalar], Scalar]) -> Callable[..., Tensor]:
    def lowering(g: Context, x: Tensor, axis: int, **_: Any) -> Tensor:
        # Counting truths needs no 64-bit arithmetic, which only the scalar unit has.
        x = x if x.dtype is torch.bool and not g.dtype.is_floating_point else converted(x, g.dtype)
        return g.scan(widened(x), axis % x.rank, function) if x.rank else x

    return lowering


lowers(aten.cumsum.default, anchor=True)(_scanning(Scalar.__add__))
lowers(aten.cumprod.default, anchor=True)(_scanning(Scalar.__mul__))
lowers(aten.logcumsumexp.default, anchor=True)(_scanning(_log_add_exp))


def _running_extremum(g: Context, function: Callable[[Scalar, Scalar], Scalar], x: Tensor, axis: int) -> list[Tensor]:
    """With the last position that holds it."""
    x = widened(reshaped(x, x.shape or [1]))
    best = g.scan(x, axis % x.rank, function)
    records = g.generate(x.shape, lambda at: ((x[at] == best[at]) | x[at].is_nan()).select(at[axis].cast("i32"), 0))
    return [best, g.scan(records, axis % x.rank, Scalar.maximum)]


lowers(aten.cummax.default, anchor=True)(lambda g, x, axis: _running_extremum(g, Scalar.maximum, x, axis))
lowers(aten.cummin.default, anchor=True)(lambda g, x, axis: _running_extremum(g, Scalar.minimum, x, axis))


# Sorts


@lowers(aten.sort.default, aten.sort.stable, anchor=True)
def _sort(g: Context, x: Tensor, dim: int = -1, descending: bool = False, stable: bool | None = True) -> list[Tensor]:
    keys = widened(reshaped(x, x.shape or [1]))
    return g.sort(keys, dim % keys.rank, descending)


@lowers(aten.topk, anchor=True)
def _top(g: Context, x: Tensor, count: Size, axis: int, largest: bool, ordered: bool) -> list[Tensor]:
    keys = widened(reshaped(x, x.shape or [1]))
    first = g.sort(keys, axis % keys.rank, largest, count if isinstance(count, int) else None)
    return [window(each, axis % each.rank, 0, count) for each in first]


@lowers(aten.kthvalue.default, anchor=True)
def _ranked(g: Context, x: Tensor, rank: Size, axis: int, keepdim: bool) -> list[Tensor]:
    return [window(each, axis % each.rank, rank - 1, 1) for each in _top(g, x, rank, axis, False, True)]


@lowers(aten.median.default, aten.median.dim, anchor=True)
def _median(g: Context, x: Tensor, axis: int | None = None, keepdim: bool = False) -> Tensor | list[Tensor]:
    """The lower of two, or the first NaN."""
    rows, along = (reshaped(x, [math.prod(x.shape)]), 0) if axis is None or not x.rank else (x, axis)
    middle, top = _ranked(g, rows, (rows.shape[along] + 1) // 2, along, True), _extremum("max", rows, along)

    def chosen(number: int) -> Tensor:
        return g.generate(top[0].shape, lambda at: top[0][at].is_nan().select(top[number][at], middle[number][at]))

    return chosen(0) if axis is None else [chosen(0), chosen(1)]


@lowers(aten.searchsorted.Tensor)
def _search(g: Context, edges: Tensor, x: Tensor, right: bool = False, side: str | None = None, **_: Any) -> Tensor:
    """Counts the edges before each value, so their order does not matter."""

    def is_before(at: Position, bound: Position) -> Scalar:
        edge, value = edges[replaced(at, len(at) - 1, bound[0]) if at else bound], x[at]
        return (~(edge > value) if right or side == "right" else ~(edge >= value)).cast("i32")

    return g.reduce("add", x.shape, edges.shape[-1:], is_before)
