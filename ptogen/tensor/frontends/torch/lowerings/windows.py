"""Convolution and pooling in any number of dimensions, and their gradients."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import sympy
import torch

from ptogen.tensor.frontends.torch.builder import Position, Tensor, identity
from ptogen.tensor.frontends.torch.lowerings.indexing import scattered_along
from ptogen.tensor.frontends.torch.lowerings.reductions import first_position, reduced, widened
from ptogen.tensor.frontends.torch.lowerings.shapes import flattened, padded, replaced, reshaped
from ptogen.tensor.frontends.torch.metadata import Size, plain
from ptogen.tensor.frontends.torch.registry import Context, aten, lowers
from ptogen.tensor.frontends.torch.scalars import Scalar, element_types

Sizes = Sequence[Size]


class Window(NamedTuple):
    """One entry for each of the last axes of a tensor."""

    sizes: Sizes
    steps: Sizes
    margins: Sizes
    dilations: Sizes

    @classmethod
    def of(cls, rank: int, sizes: Sizes, steps: Sizes, margins: Sizes, dilations: Sizes = (1,)) -> "Window":
        """One number stands for all axes, and no steps for windows that lie side by side."""
        lists = (sizes, steps or sizes, margins, dilations)
        return cls(*(list(each) * rank if len(each) == 1 else each for each in lists))

    def place(self, at: Position, within: Position) -> Position:
        """In the padded tensor. `at` is a position in the result."""
        lead = len(at) - len(within)
        parts = zip(at[lead:], self.steps, within, self.dilations, strict=True)
        return [*at[:lead], *(index * step + tap * dilation for index, step, tap, dilation in parts)]

    def reach(self, counts: Sizes) -> list[Size]:
        parts = zip(counts, self.steps, self.sizes, self.dilations, strict=True)
        return [(count - 1) * step + (size - 1) * dilation + 1 for count, step, size, dilation in parts]

    def pad(self, x: Tensor, counts: Sizes, value: Any, rounds_up: bool = False) -> Tensor:
        """With room for this many windows on each axis. If their count `rounds_up`, the last may overhang."""
        lead = x.rank - len(counts)
        shape = [size + 2 * margin for size, margin in zip(x.shape[lead:], self.margins, strict=True)]
        if rounds_up:
            shape = [plain(sympy.Max(*pair)) for pair in zip(shape, self.reach(counts), strict=True)]
        return padded(x, [*[0] * lead, *self.margins], [*x.shape[:lead], *shape], value)


# Convolution


def _in_groups(x: Tensor, axis: int, groups: int) -> Tensor:
    return reshaped(x, [*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :]])


def _correlated(x: Tensor, weights: Tensor, window: Window, groups: int, counts: Sizes) -> Tensor:
    """The plain convolution, with `counts` positions on each spatial axis."""
    x, weights = window.pad(_in_groups(x, 1, groups), counts, 0), _in_groups(weights, 0, groups)

    def term(at: Position, bound: Position) -> Scalar:
        return x[window.place(replaced(at, 2, bound[0]), bound[1:])] * weights[at[1:3] + bound]

    result = x.b.reduce("add", [x.shape[0], *weights.shape[:2], *counts], weights.shape[2:], term)
    return reshaped(result, [x.shape[0], groups * weights.shape[1], *counts])


def _spread(x: Tensor, weights: Tensor, window: Window, groups: int, counts: Sizes) -> Tensor:
    """The transposed convolution: a plain one with mirrored weights, on the input spaced out with zeros."""
    ones = [1] * len(counts)
    dense = Window(window.sizes, ones, [0] * len(counts), window.dilations)
    lows = [reach - 1 - margin for reach, margin in zip(dense.reach(ones), window.margins, strict=True)]
    x = padded(x, [0, 0, *lows], [*x.shape[:2], *dense.reach(counts)], 0, [1, 1, *window.steps])
    grouped = _in_groups(weights, 0, groups)

    def mirrored(at: Position) -> Scalar:
        return grouped[[at[0], at[2], at[1], *(size - 1 - tap for size, tap in zip(window.sizes, at[3:], strict=True))]]

    turned = x.b.generate([groups, grouped.shape[2], grouped.shape[1], *window.sizes], mirrored)
    return _correlated(x, reshaped(turned, [groups * turned.shape[1], *turned.shape[2:]]), dense, groups, counts)


def _weight_gradient(x: Tensor, gradient: Tensor, window: Window, groups: int) -> Tensor:
    counts = gradient.shape[2:]
    x, gradient = window.pad(_in_groups(x, 1, groups), counts, 0), _in_groups(gradient, 1, groups)

    def term(at: Position, bound: Position) -> Scalar:
        place = window.place([bound[0], at[0], at[2], *bound[1:]], at[3:])
        return gradient[[bound[0], *at[:2], *bound[1:]]] * x[place]

    return x.b.reduce("add", [*gradient.shape[1:3], x.shape[2], *window.sizes], [x.shape[0], *counts], term)


@lowers(aten.convolution, anchor=True)
def _convolution(g: Context, x: Tensor, weights: Tensor, bias: Tensor | None, *settings: Any) -> Tensor:
    steps, margins, dilations, is_transposed, _, groups = settings
    window = Window.of(x.rank - 2, weights.shape[2:], steps, margins, dilations)
    result = (_spread if is_transposed else _correlated)(x, weights, window, groups, g.shape[2:])
    return result if bias is None else g.generate(g.shape, lambda at: result[at] + bias[at[1:2]])


@lowers(aten.convolution_backward, anchor=True)
def _convolution_gradients(g: Context, gradient: Tensor, x: Tensor, weights: Tensor, *settings: Any) -> list[Tensor]:
    _, steps, margins, dilations, is_transposed, _, groups, _ = settings
    window = Window.of(x.rank - 2, weights.shape[2:], steps, margins, dilations)
    return [
        (_correlated if is_transposed else _spread)(gradient, weights, window, groups, x.shape[2:]),
        _weight_gradient(*((gradient, x) if is_transposed else (x, gradient)), window, groups),
        reduced("add", gradient, [0, *range(2, x.rank)]),
    ]


# Pooling


def _max_pool(g: Context, rank: int, x: Tensor, *settings: Any) -> list[Tensor]:
    """The maxima, and their first positions within a plane."""
    window, plane = Window.of(rank, *settings[:4]), x.shape[-rank:]
    x = x if x.dtype.is_floating_point else widened(x)
    source = window.pad(x, g.shape[-rank:], identity("max", element_types(x.dtype)[1]), rounds_up=settings[4])
    best = g.reduce("max", g.shape, window.sizes, lambda at, within: source[window.place(at, within)])

    def position(at: Position, within: Position) -> Scalar:
        place = window.place(at, within)
        own = [index - margin for index, margin in zip(place[-rank:], window.margins, strict=True)]
        found = first_position(source[place], best[at], g.scalar(flattened(own, plane), "index"))
        for index, size in zip(own, plane, strict=True):
            found = ((index >= 0) & (index < size)).select(found, identity("min", "i32"))
        return found

    return [best, g.reduce("min", g.shape, window.sizes, position)]


def _max_pool_gradient(g: Context, rank: int, gradient: Tensor, x: Tensor, *settings: Any) -> Tensor:
    def planes(each: Tensor) -> Tensor:
        return reshaped(each, [math.prod(each.shape[:-rank]), math.prod(each.shape[-rank:])])

    zeros = planes(g.full(x.shape, 0, torch.float32))
    return scattered_along(zeros, 1, planes(settings[-1]), planes(gradient), adds=True)


# An average is taken along one axis after the other. A `Span` gives a window's start, end and divisor.
Span = Callable[[Scalar], tuple[Scalar, Scalar, Scalar]]


def _fixed_spans(g: Context, plane: Sizes, window: Window, counts_margins: bool, divisor: int | None) -> list[Span]:
    def span_of(axis: int) -> Span:
        def span(index: Scalar) -> tuple[Scalar, Scalar, Scalar]:
            start = (index * window.steps[axis] - window.margins[axis]).cast("i32")
            end = start + window.sizes[axis]
            if divisor:
                return start, end, g.scalar(1 if axis else divisor, "f32")
            margin = window.margins[axis] if counts_margins else 0
            return start, end, end.minimum(plane[axis] + margin) - start.maximum(-margin)

        return span

    return [span_of(axis) for axis in range(len(plane))]


def _adaptive_spans(plane: Sizes, counts: Sizes) -> list[Span]:
    def span_of(size: Size, count: Size) -> Span:
        def span(index: Scalar) -> tuple[Scalar, Scalar, Scalar]:
            start, end = (index * size // count).cast("i32"), ((index * size + (size + count - 1)) // count).cast("i32")
            return start, end, end - start

        return span

    return [span_of(size, count) for size, count in zip(plane, counts, strict=True)]


def _averaged(x: Tensor, counts: Sizes, spans: Sequence[Span], backward: bool) -> Tensor:
    """Tests every pair of a window and an element, so the windows may be of any lengths."""

    def along(source: Tensor, axis: int, count: Size, span: Span) -> Tensor:
        def term(at: Position, bound: Position) -> Scalar:
            index, place = (bound[0], at[axis]) if backward else (at[axis], bound[0])
            start, end, divisor = span(index)
            return ((place >= start) & (place < end)).select(source[replaced(at, axis, bound[0])] / divisor, 0.0)

        return x.b.reduce("add", replaced(source.shape, axis, count), [source.shape[axis]], term)

    for axis, (count, span) in enumerate(zip(counts, spans, strict=True), x.rank - len(spans)):
        x = along(x, axis, count, span)
    return x


def _average_pool(g: Context, rank: int, x: Tensor, *settings: Any) -> Tensor:
    window, (rounds_up, counts_margins, divisor) = Window.of(rank, *settings[:3]), settings[3:]
    spans, counts = _fixed_spans(g, x.shape[-rank:], window, counts_margins, divisor), g.shape[-rank:]
    source = window.pad(x, counts, 0, rounds_up)
    total = g.reduce("add", g.shape, window.sizes, lambda at, within: source[window.place(at, within)])

    def element(at: Position) -> Scalar:
        if divisor or not (rounds_up or (any(window.margins) and not counts_margins)):
            count = divisor or math.prod(window.sizes)
        else:
            count = math.prod(span(index)[2] for span, index in zip(spans, at[-rank:], strict=True))
        return total[at] / count if x.dtype.is_floating_point else total[at].binary("divsi", count)

    return g.generate(g.shape, element)


def _average_pool_gradient(g: Context, rank: int, gradient: Tensor, x: Tensor, *settings: Any) -> Tensor:
    spans = _fixed_spans(g, x.shape[-rank:], Window.of(rank, *settings[:3]), *settings[4:])
    return _averaged(gradient, x.shape[-rank:], spans, backward=True)


def _adaptive_pool(g: Context, rank: int, x: Tensor, counts: Sizes) -> Tensor:
    plane, counts = x.shape[-rank:], g.shape[-rank:]
    if all(size % count == 0 for size, count in zip(plane, counts, strict=True)):
        sizes = [size // count for size, count in zip(plane, counts, strict=True)]
        return _average_pool(g, rank, x, sizes, sizes, [0], False, True, None)
    return _averaged(x, counts, _adaptive_spans(plane, counts), backward=False)


def _adaptive_pool_gradient(g: Context, rank: int, gradient: Tensor, x: Tensor) -> Tensor:
    return _averaged(gradient, x.shape[-rank:], _adaptive_spans(x.shape[-rank:], gradient.shape[-rank:]), backward=True)


def _adaptive_max_pool(g: Context, rank: int, x: Tensor, counts: Sizes) -> list[Tensor]:
    """Every window is read at the greatest length, by repeating its last element."""
    plane, counts = x.shape[-rank:], g.shape[-rank:]
    longest = [size // count + 2 * (size % count != 0) for size, count in zip(plane, counts, strict=True)]

    def place(at: Position, within: Position) -> Position:
        spans = (span(index) for span, index in zip(_adaptive_spans(plane, counts), at[-rank:], strict=True))
        return [
            *at[:-rank],
            *((start + tap).minimum(end - 1) for (start, end, _), tap in zip(spans, within, strict=True)),
        ]

    def position(at: Position, within: Position) -> Scalar:
        own = place(at, within)
        return first_position(x[own], best[at], g.scalar(flattened(own[-rank:], plane), "i32"))

    best = g.reduce("max", g.shape, longest, lambda at, within: x[place(at, within)])
    return [best, g.reduce("min", g.shape, longest, position)]


def _in_2d_and_3d(name: str, function: Callable[..., Any]) -> None:
    for rank in (2, 3):
        op = getattr(aten, name.format(rank))
        lowers(op)(lambda g, *arguments, rank=rank: function(g, rank, *arguments))


_in_2d_and_3d("max_pool{}d_with_indices", _max_pool)
_in_2d_and_3d("max_pool{}d_with_indices_backward", _max_pool_gradient)
_in_2d_and_3d("avg_pool{}d", _average_pool)
_in_2d_and_3d("avg_pool{}d_backward", _average_pool_gradient)
_in_2d_and_3d("_adaptive_avg_pool{}d", _adaptive_pool)
_in_2d_and_3d("_adaptive_avg_pool{}d_backward", _adaptive_pool_gradient)
_in_2d_and_3d("adaptive_max_pool{}d", _adaptive_max_pool)
_in_2d_and_3d("adaptive_max_pool{}d_backward", _max_pool_gradient)
