"""Gathers and scatters. An index outside its axis stops the kernel, as it raises in eager torch."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.torch.builder import Position, Tensor, identity
from ptogen.tensor.frontends.torch.lowerings.reductions import widened
from ptogen.tensor.frontends.torch.lowerings.shapes import converted, flattened, permuted, replaced, reshaped
from ptogen.tensor.frontends.torch.metadata import Size
from ptogen.tensor.frontends.torch.registry import Context, aten, lowers
from ptogen.tensor.frontends.torch.scalars import Scalar

# Pairs of a place and an update, up to which each place looks for its last update.
_MOST_COMPARED = 1 << 26
_JOINS = {"sum": "add", "add": "add", "mean": "add", "prod": "mul", "multiply": "mul", "amax": "max", "amin": "min"}


def _checked(indices: Tensor, size: Size, wraps: bool = False) -> Tensor:
    """In i32. If it `wraps`, a negative index counts from the end."""
    if indices.dtype in (torch.bool, torch.uint8):
        raise Unsupported("a mask selects a number of elements that depends on data; use torch.where")

    def element(at: Position) -> Scalar:
        index = indices[at]
        indices.b.require((index >= (-size if wraps else 0)) & (index < size), "an index is out of range")
        index = index.cast("i32")
        return (index < 0).select(index + size, index) if wraps else index

    return indices.b.generate(indices.shape, element)


def _at_least_1d(x: Tensor) -> Tensor:
    return reshaped(x, x.shape or [1])


@lowers(aten.embedding)
def _embedding(g: Context, table: Tensor, indices: Tensor, *_: Any) -> Tensor:
    rows = _checked(indices, table.shape[0])
    return g.generate(g.shape, lambda at: table[[rows[at[:-1]], at[-1]]])


@lowers(aten.index_select.default)
def _index_select(g: Context, x: Tensor, axis: int, indices: Tensor) -> Tensor:
    x = _at_least_1d(x)
    axis, picks = axis % x.rank, _checked(_at_least_1d(indices), x.shape[axis])
    return g.generate(replaced(x.shape, axis, picks.shape[0]), lambda at: x[replaced(at, axis, picks[[at[axis]]])])


@lowers(aten.gather.default)
def _gather(g: Context, x: Tensor, axis: int, indices: Tensor, **_: Any) -> Tensor:
    x = _at_least_1d(x)
    picks = _checked(_at_least_1d(indices), x.shape[axis])
    return g.generate(picks.shape, lambda at: x[replaced(at, axis % x.rank, picks[at])])


class _Selection:
    """What a list of index tensors selects. They broadcast to `block`, which stands at axis `start` of the result."""

    def __init__(self, x: Tensor, indices: Sequence[Tensor | None]) -> None:
        self.picks = {axis: _checked(each, x.shape[axis], True) for axis, each in enumerate(indices) if each}
        self.others = [axis for axis in range(x.rank) if axis not in self.picks]
        shapes = [each.shape for each in self.picks.values()]
        self.block = [
            next((shape[axis] for shape in shapes if len(shape) >= -axis and shape[axis] != 1), 1)
            for axis in range(-max(map(len, shapes)), 0)
        ]
        is_one_run = max(self.picks) - min(self.picks) < len(self.picks)
        self.start = min(self.picks) if is_one_run else 0


@lowers(aten.index.Tensor, aten._unsafe_index)
def _index(g: Context, x: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    chosen = _Selection(x, indices)
    start, end = chosen.start, chosen.start + len(chosen.block)

    def element(at: Position) -> Scalar:
        rest = iter(at[:start] + at[end:])
        return x[[chosen.picks[axis][at[start:end]] if axis in chosen.picks else next(rest) for axis in range(x.rank)]]

    return g.generate(g.shape, element)


def _scattered_rows(whole: Tensor, rows: Tensor, updates: Tensor, adds: bool) -> Tensor:
    """Row `rows[k]` of a matrix gets row k of `updates`."""
    b, [count] = whole.b, rows.shape
    if count == 0:
        return whole
    pairs = count * whole.shape[0]
    if not adds and not (isinstance(pairs, int) and pairs > _MOST_COMPARED):
        # Cores that wrote to one place would race, and eager torch leaves the last update there.
        last = b.reduce("max", whole.shape[:1], [count], lambda at, k: (rows[k] == at[0]).select(k[0].cast("i32"), -1))

        def element(at: Position) -> Scalar:
            return (last[at[:1]] < 0).select(whole[at], updates[[last[at[:1]].maximum(0), at[1]]])

        return b.generate(whole.shape, element, whole.dtype)
    if adds and whole.shape[0] == 1:
        total = b.reduce("add", whole.shape, [count], lambda at, k: updates[[*k, at[1]]])
        return b.generate(whole.shape, lambda at: whole[at] + total[at])
    if adds:
        whole, updates = widened(whole), widened(updates)
    return b.scatter(whole, reshaped(rows, [count, 1]), converted(updates, whole.dtype), adds)


@lowers(aten.index_put, aten._unsafe_index_put, anchor=True)
def _index_put(g: Context, x: Tensor, indices: Sequence[Tensor | None], values: Tensor, adds: bool) -> Tensor:
    given = [(axis, each) for axis, each in enumerate(indices) if each]
    if len(given) == 1 and given[0][1].dtype is torch.bool:
        return _masked_put(g, x, *given[0], values, adds)
    chosen = _Selection(x, indices)
    order, sizes, rest = [*chosen.picks, *chosen.others], [x.shape[axis] for axis in chosen.picks], chosen.others
    count, start, rank, width = math.prod(chosen.block), chosen.start, len(chosen.block), [x.shape[k] for k in rest]

    def row(at: Position) -> Scalar:
        return g.scalar(flattened([picks[at] for picks in chosen.picks.values()], sizes), "i32")

    def update(at: Position) -> Scalar:
        return values[at[rank : rank + start] + at[:rank] + at[rank + start :]]

    rows = reshaped(g.generate(chosen.block, row), [count])
    updates = reshaped(g.generate(chosen.block + width, update, x.dtype), [count, math.prod(width)])
    result = _scattered_rows(reshaped(permuted(x, order), [math.prod(sizes), math.prod(width)]), rows, updates, adds)
    return permuted(reshaped(result, sizes + width), [order.index(axis) for axis in range(x.rank)])


def _masked_put(g: Context, x: Tensor, start: int, mask: Tensor, values: Tensor, adds: bool) -> Tensor:
    """The selected elements take the values in order, or all take the same."""
    end, count = start + mask.rank, math.prod(mask.shape)
    axis = values.rank - (x.rank - end) - 1
    ranks = None
    if axis >= 0 and values.shape[axis] != 1:
        if values.shape[axis] == 0:
            return x
        counted = g.scan(widened(reshaped(mask, [count])), 0, Scalar.__add__)

        def rank(at: Position) -> Scalar:
            g.require(counted[[count - 1]] == values.shape[axis], "a mask does not select one element for each value")
            return (counted[at] - 1).maximum(0).minimum(values.shape[axis] - 1)

        ranks = reshaped(g.generate([count], rank), mask.shape)

    def element(at: Position) -> Scalar:
        value = values[[*at[:start], ranks[at[start:end]] if ranks else 0, *at[end:]]]
        return mask[at[start:end]].select(x[at] + value if adds else value, x[at])

    return g.generate(x.shape, element)


def scattered_along(x: Tensor, axis: int, indices: Tensor, source: Tensor, adds: bool) -> Tensor:
    """Each element of `source` goes to its own position, except on `axis`, where `indices` give the place."""
    b, picks, count = x.b, _checked(indices, x.shape[axis]), math.prod(indices.shape)
    rows = b.generate(picks.shape, lambda at: b.scalar(flattened(replaced(at, axis, picks[at]), x.shape), "i32"))
    updates = reshaped(b.generate(picks.shape, source.__getitem__), [count, 1])
    return reshaped(
        _scattered_rows(reshaped(x, [math.prod(x.shape), 1]), reshaped(rows, [count]), updates, adds), x.shape
    )


def _over_updates(
    function: str, x: Tensor, axis: int, indices: Tensor, term: Callable[[Position], Scalar], neutral: Any = None
) -> Tensor:
    """For each element of `x`, joins a term over the updates that name it."""
    picks = _checked(indices, x.shape[axis])

    def if_named(at: Position, k: Position) -> Scalar:
        place, inside = replaced(at, axis, k[0]), []
        for other, size in enumerate(picks.shape):
            if other != axis and size != x.shape[other]:
                inside.append(at[other] < size)
                place[other] = at[other].minimum(size - 1)
        value, is_named = term(place), math.prod(inside, start=picks[place] == at[axis])
        return is_named.select(
            value, x.b.scalar(identity(function, value.type) if neutral is None else neutral, value.type)
        )

    return x.b.reduce(function, x.shape, [picks.shape[axis]], if_named)


@lowers(aten.scatter.src, aten.scatter.value, aten.scatter.reduce, aten.scatter.value_reduce, anchor=True)
def _scatter(g: Context, x: Tensor, axis: int, indices: Tensor, source: Any, reduce: str | None = None) -> Tensor:
    source = source if isinstance(source, Tensor) else g.full(indices.shape, source, x.dtype)
    if reduce or 0 in indices.shape:
        return _scatter_reduce(g, x, axis, indices, source, reduce or "sum")
    x, indices, source = map(_at_least_1d, (x, indices, source))
    axis %= x.rank
    pairs = math.prod(x.shape) * indices.shape[axis]
    if isinstance(pairs, int) and pairs > _MOST_COMPARED:
        return scattered_along(x, axis, indices, source, adds=False)
    last = _over_updates("max", x, axis, indices, lambda at: at[axis].cast("i32"), -1)

    def element(at: Position) -> Scalar:
        inside = [
            index.minimum(size - 1) if size != full else index
            for index, size, full in zip(at, indices.shape, x.shape, strict=True)
        ]
        return (last[at] < 0).select(x[at], source[replaced(inside, axis, last[at].maximum(0))])

    return g.generate(x.shape, element)


@lowers(aten.scatter_add.default, aten.scatter_reduce.two, anchor=True)
def _scatter_reduce(
    g: Context, x: Tensor, axis: int, indices: Tensor, source: Tensor, name: str = "sum", include_self: bool = True
) -> Tensor:
    if 0 in indices.shape:
        return x
    x, indices, source = map(_at_least_1d, (x, indices, source))
    axis, function = axis % x.rank, _JOINS[name]
    if function == "add" and name != "mean" and include_self:
        return scattered_along(x, axis, indices, source, adds=True)
    totals = _over_updates(function, x, axis, indices, source.__getitem__)
    counts = _over_updates("add", x, axis, indices, lambda _: g.scalar(1, "i32"))

    def element(at: Position) -> Scalar:
        total = totals[at].binary(function, x[at]) if include_self else (counts[at] == 0).select(x[at], totals[at])
        if name != "mean":
            return total
        count = counts[at] + 1 if include_self else counts[at].maximum(1)
        return total / count if total.is_float else total.to(x.dtype) // count

    return g.generate(x.shape, element)
