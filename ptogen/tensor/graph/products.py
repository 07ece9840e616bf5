"""Builds a tile of a kernel's matrix products, on the cube."""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.ir.nodes import Value
from ptogen.ir.types import ScalarType
from ptogen.symbolic import polynomials
from ptogen.symbolic.polynomials import Variable, polynomial
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.nests import Nest, best_lane, cube_factors
from ptogen.tensor.graph.stores import write_stores
from ptogen.tensor.graph.tiles import Carried, Lane, TileBuilder
from ptogen.tensor.graph.tiling import grain_of, side_for

Lanes = tuple[Variable | None, Variable | None]


def write_products(tiles: TileBuilder, nest: Nest) -> None:
    b, column, everything = tiles.b, nest.lanes[1], nest.expressions
    assert column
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
    totals = {each: accumulated(tiles, each, nest.lanes, parts) for each in everything if isinstance(each, e.Product)}
    for number, part in enumerate(parts):
        with tiles.scope():
            tiles.bindings[column] = part
            for product, values in totals.items():
                tiles.define(product, values[number])
            write_stores(tiles, nest.stores)


def dot(b: Builder, left: Value, right: Value, dtype: ScalarType, addend: Value | None = None) -> Value:
    if left.dtype is not right.dtype:
        left, right = b.convert(left, dtype), b.convert(right, dtype)
    return b.dot(left, right, addend)


def accumulated(tiles: TileBuilder, product: e.Product, lanes: Lanes, parts: Sequence[Lane]) -> Carried:
    """The product for each part of the columns. They share the loads of the left matrix."""
    b, (row, column), factors, inner = tiles.b, lanes, cube_factors(product, *lanes), best_lane(product)
    assert column and factors
    (rows, columns), depth = factors, side_for(inner, tiles.tiling.depth, grain_of(factors))
    taps = [variable for variable in product.bound if variable is not inner]
    counts = [*(each.extent for each in taps), inner.extent.ceildiv(depth)]
    number = Variable(polynomials.product(counts))  # one loop, since nested ones would each drain the pipeline

    def step(so_far: Carried) -> Carried:
        if taps:
            *places, stretch = map(tiles.scalar, e.unflattened(polynomial(number), counts))
            tiles.bindings.update(zip(taps, places, strict=True))
            tiles.bind_lane(inner, 0, depth, b.index("muli", stretch, depth))
        matrix, totals = b.load(tiles.access(rows, (row, inner))), []
        for part, total in zip(parts, so_far, strict=True):
            tiles.bindings[column] = part
            totals.append(dot(b, matrix, b.load(tiles.access(columns, (inner, column))), product.dtype, total))
        return totals

    b.location = product.location
    zeros = [b.constant(0, product.dtype, (tiles.shape(product)[0], part.size)) for part in parts]
    return tiles.sweep([number if taps else inner], {inner: (0, depth)}, zeros, step)
