"""Chooses a kernel's tile: of those that fit on chip, the one with the fewest estimated cycles."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

from ptogen.symbolic.polynomials import Variable, polynomial
from ptogen.target import Arch, Core, core_count
from ptogen.tensor.block.types import ceil_div, round_up
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.estimates import (
    BOX,
    COLUMN,
    DEPTH,
    KEY,
    ROW,
    AttentionKernel,
    Grid,
    Instructions,
    ProductKernel,
    VectorKernel,
)
from ptogen.tensor.graph.nests import Nest, best_lane, cube_factors, length, unwidened
from ptogen.tensor.graph.work import stream_of, work_of
from ptogen.tensor.schedule import Tiling

_LONGEST_CUBE_SIDE, _LONGEST_VECTOR_SIDE, _MOST_ROWS = 256, 8192, 2048
_DEPTHS = (32, 64, 96, 128, 192, 256, 512)
# What an online softmax does to a tile of scores, to a row's maximum and sum, and to the sums of values.
_SOFTMAX = (
    *(Instructions(kind, (ROW, KEY), 1) for kind in ("reduce", "add", "exp", "reduce", "convert")),
    Instructions("add", (ROW,), 6),
    Instructions("add", (ROW, COLUMN), 2),
)


def side_for(variable: Variable | None, limit: int, grain: int = 1) -> int:
    """How much of a tile's side the variable needs. An exact width spares a reduction its mask."""
    extent = variable.extent.number if variable else None
    return 1 if variable is None else limit if extent is None else min(limit, round_up(max(1, extent), grain))


def grain_of(factors: Iterable[e.Read]) -> int:
    """The side of the cube's boxes."""
    return 2 * BOX if any(each.dtype.bytes == 1 for each in factors) else BOX


def choose_tiling(nest: Nest, arch: Arch) -> Tiling:
    if not nest.on_cube:
        return _vector_tiling(nest, arch)
    attention = nest.attention
    return _attention_tiling(nest, attention, arch) if attention else _product_tiling(nest, arch)


@functools.lru_cache(1024)
def _best(kernel: VectorKernel | ProductKernel | AttentionKernel, *choices: tuple[int, ...]) -> Tiling:
    """`choices` are for the rows, the columns and the other fields of a tiling, the smallest first."""
    tilings = [Tiling((rows, columns), *others) for rows, columns, *others in product(*choices)]
    tilings = [each for each in tilings if each.part * (each.parts - 1) < each.shape[COLUMN]]
    return min(list(filter(kernel.fits, tilings)) or tilings[:1], key=kernel.cycles)


def _sides(
    span: Variable | None, grain: int, longest: int, counts: Iterable[int] = (), exact: int = 0
) -> tuple[int, ...]:
    """Powers of two, and the sides that cut the span into about as many equal tiles as one of `counts`.

    A span that fits one tile is rounded up only to a multiple of `exact`, if that is given.
    """
    sides = {grain << power for power in range((longest // grain).bit_length())}
    if span and span.extent.number:
        sides |= {round_up(ceil_div(span.extent.number, count), grain) for count in counts}
    return tuple(sorted({side_for(span, side, exact or grain) for side in sides if side <= longest}))


def _cube_sides(span: Variable | None, grain: int) -> tuple[int, ...]:
    counts = {ceil_div(length(span), side) for side in range(grain, _LONGEST_CUBE_SIDE + 1, grain)} if span else ()
    return _sides(span, grain, _LONGEST_CUBE_SIDE, filter(None, counts))


def _grid(arch: Arch, spans: Sequence[Variable | None], others: Iterable[Variable]) -> Grid:
    extents = tuple(max(1, length(span)) if span else 1 for span in spans)
    return Grid(arch, extents, math.prod(max(1, length(each)) for each in others if each not in spans))


def _axes(spans: Sequence[Variable | None]) -> dict[Variable, int]:
    return {span: axis for axis, span in enumerate(spans) if span}


def _parts_and_targets(nest: Nest) -> tuple[list[e.Expression], list[e.Read]]:
    return [part for store in nest.stores for part in store.parts], [store.target for store in nest.stores]


def _vector_tiling(nest: Nest, arch: Arch) -> Tiling:
    (parts, targets), spans, shared = _parts_and_targets(nest), list(nest.lanes), {}
    sums = [each for each in nest.expressions if isinstance(each, e.Reduction | e.Product)]
    for total in sums:
        axis = next((axis for axis in (COLUMN, ROW) if nest.lanes[axis] not in total.variables), None)
        if axis is not None:
            along = best_lane(total)
            shared[along], spans[axis] = axis, max(spans[axis] or along, along, key=length)
    # A row that fits is loaded and computed once for all its uses.
    common = {each: spans[axis] or each for each, axis in shared.items()}
    once = e.Rewriter(
        {old: polynomial(new) for old, new in common.items()},
        lambda each: replace(each, bound=tuple(common.get(old, old) for old in each.bound)) if each.bound else each,
    )
    work = work_of(list(map(once, parts)), targets, _axes(nest.lanes) | _axes(spans), on_cube=False)
    # Memory is not planned in place unless it must be, and a recurrence holds its state as well.
    has_fold = any(isinstance(each, e.Fold) for each in nest.expressions)
    work = work._replace(temporaries=work.temporaries + 1 + has_fold)
    swept = tuple(axis for axis, span in enumerate(spans) if span is not nest.lanes[axis] or span in nest.swept)
    grid = _grid(arch, spans, (each for each in nest.variables if each not in (*nest.swept, *nest.lanes)))
    cores = core_count(arch, Core.VECTOR)
    counts = [ceil_div(cores * waves, grid.batches) for waves in (1, 2, 3, 4, 6)]
    # The instruction that transposes takes whole boxes.
    grain = BOX if any([axis for axis, _ in each.strides] == [ROW, COLUMN] for each in work.loads + work.stores) else 1
    heights = _sides(spans[ROW], grain if spans[COLUMN] else 2 * BOX, _MOST_ROWS, counts, exact=grain)
    widths = _sides(spans[COLUMN], 4 * BOX, _LONGEST_VECTOR_SIDE, [1, 2, 3, *counts], exact=grain)
    return _best(VectorKernel(grid, work, swept, 2 if nest.swept else 1), heights, widths)


def _product_tiling(nest: Nest, arch: Arch) -> Tiling:
    products = [each for each in nest.expressions if isinstance(each, e.Product)]
    longest = max(products, key=lambda each: math.prod(map(length, each.bound)))
    inner, (row, column) = best_lane(longest), nest.lanes
    factors = [each for product in products for each in cube_factors(product, row, column) or ()]
    axes, grain = _axes(nest.lanes) | {best_lane(each): DEPTH for each in products}, grain_of(factors)
    parts, targets = _parts_and_targets(nest)
    is_bare = len(parts) == 1 and isinstance(e.uncast(parts[0]), e.Product)
    tail = work_of([] if is_bare else parts, targets, _axes(nest.lanes), on_cube=True)
    taps = math.prod(length(each) for each in longest.bound if each is not inner)
    grid = _grid(arch, (row, column, inner), nest.variables)
    kernel = ProductKernel(grid, tuple(stream_of(each, axes) for each in factors), taps, tail)
    depths = tuple(sorted({side_for(inner, depth, grain) for depth in _DEPTHS}))
    return _best(kernel, _cube_sides(row, grain), _cube_sides(column, grain), depths, (1, 2))


def _attention_tiling(nest: Nest, attention: e.Attention, arch: Arch) -> Tiling:
    (score, value), [key], (row, column) = attention.operands, attention.bound, nest.lanes
    products = [each for each in e.walk([score]) if isinstance(each, e.Product)]
    spans = row, column, best_lane(products[0]) if products else None, key
    factors = [each for product in products for each in cube_factors(product, row, key) or ()]
    axes, value = _axes(spans), unwidened(value)
    assert isinstance(value, e.Read)
    step = work_of([score], [], {each: axis for each, axis in axes.items() if axis in (ROW, KEY)}, on_cube=True)
    step = step._replace(instructions=step.instructions + _SOFTMAX, temporaries=max(step.temporaries, 1))
    grid, grain = _grid(arch, spans, nest.variables), grain_of(factors)
    kernel = AttentionKernel(grid, tuple(stream_of(each, axes) for each in factors), stream_of(value, axes), step)
    widths, depths = (sorted({side_for(span, side, grain) for side in (128, 256)}) for span in spans[COLUMN:KEY])
    heights = _cube_sides(row, 2 * BOX if row and length(row) > BOX else grain)
    return _best(kernel, heights, tuple(widths), tuple(depths), (1,), _sides(key, grain, 512, range(1, 9)))
