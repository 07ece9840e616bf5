"""Builds a tile of a kernel that uses the cube: its matrix products, or attention with an online softmax."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, ScalarType
from ptogen.symbolic import polynomials
from ptogen.symbolic.polynomials import Polynomial, Variable, polynomial
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.nests import Nest, best_lane, cube_factors, unwidened
from ptogen.tensor.graph.tiles import Carried, Lane, TileBuilder
from ptogen.tensor.graph.tiling import grain_of, side_for

Lanes = tuple[Variable | None, Variable | None]


def write_products(tiles: TileBuilder, nest: Nest, write: Callable[[], object]) -> None:
    """Calls `write` for each part of the tile, with the cube's values for it defined."""
    b, column, everything = tiles.b, nest.lanes[1], nest.expressions()
    assert column
    for attention in (each for each in everything if isinstance(each, e.Attention)):
        tiles.define(attention, _attention(tiles, attention, nest.lanes))
        write()
        return
    [whole] = tiles.lanes(frozenset([column])).values()
    size = tiles.tiling.part
    parts = [
        replace(
            whole,
            size=min(size, whole.size - at),
            first=b.index("addi", whole.first, at),
            live=b.index("subi", whole.live, at),
        )
        for at in range(0, whole.size, size)
    ]
    totals = {each: _product(tiles, each, nest.lanes, parts) for each in everything if isinstance(each, e.Product)}
    for number, part in enumerate(parts):
        with tiles.scope():
            tiles.bindings[column] = part
            for product, values in totals.items():
                tiles.define(product, values[number])
            write()


def _dot(b: Builder, left: Value, right: Value, dtype: ScalarType, addend: Value | None = None) -> Value:
    if left.dtype is not right.dtype:
        left, right = b.convert(left, dtype), b.convert(right, dtype)
    return b.dot(left, right, addend)


def _depth(tiles: TileBuilder, product: e.Product, lanes: Lanes) -> tuple[e.Read, e.Read, Variable, int]:
    """The factors, the variable that each step takes a stretch of, and how long that is."""
    factors, inner = cube_factors(product, *lanes), best_lane(product)
    assert factors
    return *factors, inner, side_for(inner, tiles.tiling.depth, grain_of(factors))


def _product(
    tiles: TileBuilder, product: e.Product, lanes: Lanes, parts: Sequence[Lane], left: Value | None = None
) -> Carried:
    """An accumulator for each part of the columns. `left` is the whole left matrix, if that is loaded already."""
    b, (row, column), (rows, columns, inner, depth) = tiles.b, lanes, _depth(tiles, product, lanes)
    assert column

    taps = [variable for variable in product.bound if variable is not inner]
    counts = [*(each.extent for each in taps), inner.extent.ceildiv(depth)]
    number = Variable(polynomials.product(counts))  # one loop, since nested ones would each drain the pipeline

    def step(so_far: Carried) -> Carried:
        if taps:
            *places, stretch = map(tiles.scalar, e.unflattened(polynomial(number), counts))
            tiles.bindings.update(zip(taps, places, strict=True))
            tiles.bind_lane(inner, 0, depth, b.index("muli", stretch, depth))
        matrix, totals = left or b.load(tiles.access(rows, (row, inner))), []
        for part, total in zip(parts, so_far, strict=True):
            tiles.bindings[column] = part
            totals.append(_dot(b, matrix, b.load(tiles.access(columns, (inner, column))), product.dtype, total))
        return totals

    b.location = product.location
    zeros = [b.constant(0, product.dtype, (tiles.shape(product)[0], part.size)) for part in parts]
    return tiles.sweep([number if taps else inner], {inner: (0, depth)}, zeros, step)


def _whole_left(tiles: TileBuilder, product: e.Product, lanes: Lanes) -> Value | None:
    rows, _, inner, depth = _depth(tiles, product, lanes)
    if len(product.bound) > 1 or (inner.extent.number or math.inf) > depth or lanes[1] in rows.variables:
        return None
    with tiles.scope():
        tiles.bind_lane(inner, 0, depth, 0)
        return tiles.b.load(tiles.access(rows, (lanes[0], inner)))


def _attention(tiles: TileBuilder, attention: e.Attention, lanes: Lanes) -> Value:
    """Goes through the keys a tile at a time, and rescales the sums whenever a row's maximum has grown."""
    b, (row, column), [key], size = tiles.b, lanes, attention.bound, tiles.tiling.keys
    score, values = attention.operands[0], unwidened(attention.operands[1])
    assert isinstance(values, e.Read)
    rows, columns = tiles.shape(attention)
    products = {each: _whole_left(tiles, each, (row, key)) for each in e.walk([score]) if isinstance(each, e.Product)}

    def across(function: str, block: Value) -> Value:
        return b.expand_dims(b.reduce([block], 1, function)[0], 1)

    def step(carried: Carried) -> Carried:
        [lane] = tiles.lanes(frozenset([key])).values()
        for product, left in products.items():
            tiles.define(product, *_product(tiles, product, (row, key), [lane], left))
        scores = b.broadcast(b.convert(tiles.value(score), F32), (rows, size))
        b.location = attention.location
        scores = b.map("select", tiles.live(lane), scores, -math.inf)
        largest = across("maximumf", scores)
        largest = b.map("maximumf", largest, carried[0] if carried else e.Attention.LOWEST)
        powers = b.map("exp", b.map("subf", scores, largest))
        # In this order the cube loads the values while it waits for the weights, and gets those before the sum.
        matrix = b.load(tiles.access(values, (key, column)))
        sums = _dot(b, b.convert(powers, attention.weights), matrix, F32)
        total = across("addf", powers)
        if not carried:
            return [largest, total, sums]
        faded = b.map("exp", b.map("subf", carried[0], largest))
        pairs = zip(carried[1:], (total, sums), strict=True)
        return [largest, *(b.map("addf", b.map("mulf", old, faded), new) for old, new in pairs)]

    b.location = attention.location
    firsts = [(e.Attention.LOWEST, (rows, 1)), (0, (rows, 1)), (0, (rows, columns))]
    is_one_step = 0 < (key.extent.number or 0) <= size
    carried = [] if is_one_step else [b.constant(number, F32, shape) for number, shape in firsts]
    stops = {} if is_one_step else _causal_stop(tiles, score, key)
    _, total, sums = tiles.sweep([key], {key: (1, size)}, carried, step, stops)
    # A sum holds the 1 of the largest score, unless all are masked.
    return b.map("divf", sums, b.map("maximumf", total, 1.0) if attention.spares_masked_rows else total)


def _causal_stop(tiles: TileBuilder, score: e.Expression, key: Variable) -> Mapping[Variable, Index]:
    """Where the keys end that a row of the tile can see, if a comparison of positions masks the rest."""
    b, margin = tiles.b, _visible(e.uncast(score))
    if margin is None or margin.terms.get(key) != -1 or any(atom.parts for atom in margin.terms):
        return {}
    last = margin + Polynomial(1, {key: 1})
    stop = tiles.scalar(last)
    for variable, lane in tiles.lanes(last.variables).items():
        stop = b.index("addi", stop, max(0, last.terms[variable]) * (lane.size - 1))
    return {key: b.index("minsi", stop, tiles.scalar(key.extent))}


def _visible(score: e.Expression) -> Polynomial | None:
    """What is negative where the score is -inf."""
    if not (isinstance(score, e.Apply) and score.function == "select"):
        return None
    f, (test, *choices) = Formulas(score.location), score.operands
    hidden = [f.number(e.uncast(each)) == -math.inf for each in choices]
    if not (any(hidden) and isinstance(test, e.Apply) and test.function[:6] == "cmpi.s"):
        return None
    if not all(isinstance(each, e.Position | e.Constant) and not each.children for each in test.operands):
        return None
    left, right = map(f.index, test.operands)
    margin = (right - left if test.function[6] == "l" else left - right) - (test.function[7] == "t")
    return -margin - 1 if hidden[0] else margin
