"""Chooses a kernel's tile: of those that fit on chip, the one with the fewest estimated cycles."""

from itertools import product

from ptogen.symbolic.polynomials import Variable
from ptogen.target import MEMORY_BYTES, REPEAT_BYTES, Arch, Core, Space, core_count, costs
from ptogen.tensor.block.types import ceil_div, round_up
from ptogen.tensor.graph.expressions import Apply, Product, Read, Reduction
from ptogen.tensor.graph.nests import Nest, cube_factors, length
from ptogen.tensor.schedule import Tiling

GRAIN = 32  # elements: whole 32-byte blocks of any type, and whole fractals
_SIDES = [1 << power for power in range(14)]
_CUBE_SIDES = (32, 64, 128, 256)
_TEMPORARIES = 4  # f32 tiles that a chain of functions keeps alive, besides the transfers' double buffers
_CUBE_BYTES_PER_CYCLE = 16 * 16 * 32  # multiply-adds times the bytes of an operand: one fractal


def side_for(variable: Variable, limit: int, grain: int = 1) -> int:
    """How much of a tile's side the variable needs. An exact width spares a reduction its mask."""
    extent = variable.extent.number
    return limit if extent is None else min(limit, round_up(max(1, extent), grain))


def choose_tiling(nest: Nest, arch: Arch) -> Tiling:
    products = [each for each in nest.expressions() if isinstance(each, Product)]
    if products and all(cube_factors(each, *nest.lanes) for each in products):
        return _cube_tiling(nest, products, arch)
    return _vector_tiling(nest, arch)


def _programs(nest: Nest, shape: tuple[int, int]) -> int:
    count, sides = 1, dict(zip(nest.lanes, shape, strict=True))
    for variable in nest.variables:
        count *= 1 if variable in nest.swept else ceil_div(length(variable), sides.get(variable, 1))
    return count


def _vector_tiling(nest: Nest, arch: Arch) -> Tiling:
    everything, cost = nest.expressions(), costs(arch)
    sums = [each for each in everything if isinstance(each, Reduction | Product)]
    along: list[list[Variable]] = [[lane] if lane else [] for lane in nest.lanes]
    for total in sums:
        free = [axis for axis in (1, 0) if nest.lanes[axis] not in total.variables]
        if free:
            along[free[0]] += total.bound
    spans = [max(variables, key=length, default=None) for variables in along]
    moved = [each for each in everything if isinstance(each, Read)] + [store.target for store in nest.stores]
    moved_bytes = sum(each.dtype.bytes for each in moved)
    functions = sum(isinstance(each, Apply) for each in everything) + 2 * len(sums)
    room = MEMORY_BYTES[arch][Space.VEC] // (2 * moved_bytes + 4 * _TEMPORARIES)

    def sides(axis: int, least: int) -> list[int]:
        span = spans[axis]
        return [1] if span is None else sorted({side_for(span, side) for side in _SIDES if side >= least})

    def occupied(shape: tuple[int, int]) -> int:
        return shape[0] * (round_up(shape[1], GRAIN) if spans[1] else 1)

    def cycles(shape: tuple[int, int]) -> tuple[float, int]:
        elements = occupied(shape)
        step = cost["gm_latency"] + elements * moved_bytes // cost["gm_to_ub"]
        step += functions * (cost["add_fixed"] + elements * 4 * cost["add_repeat"] // REPEAT_BYTES)
        steps = 1
        for span, lane, side in zip(spans, nest.lanes, shape, strict=True):
            is_looped = span is not lane or lane in nest.swept
            if span and is_looped and (span.extent.number is None or length(span) > side):
                steps *= ceil_div(length(span), side) * (2 if nest.swept else 1)  # a long row is read again
        return ceil_div(_programs(nest, shape), core_count(arch, Core.VECTOR)) * steps * step, -shape[1]

    shapes = list(product(sides(0, 1 if spans[1] else GRAIN), sides(1, GRAIN)))
    return Tiling(min([shape for shape in shapes if occupied(shape) <= room] or shapes[:1], key=cycles))


def _cube_tiling(nest: Nest, products: list[Product], arch: Arch) -> Tiling:
    memory, cost, (row, column) = MEMORY_BYTES[arch], costs(arch), nest.lanes
    assert row and column
    width = max(factor.dtype.bytes for each in products for factor in cube_factors(each, row, column) or ())
    inner = max((variable for each in products for variable in each.bound), key=length)
    has_tail = any(
        isinstance(each, Apply) and "ext" not in each.function and each.function != "truncf"
        for each in nest.expressions()
    )
    # Each of a block's two vector cores takes half of the tail.
    room = min(memory[Space.ACC] // len(products), 2 * memory[Space.VEC] // _TEMPORARIES if has_tail else 1 << 30) // 4

    def with_depth(shape: tuple[int, int]) -> Tiling:
        deepest = min(memory[Space.LEFT] // shape[0], memory[Space.RIGHT] // shape[1]) // (2 * width)
        return Tiling(shape, side_for(inner, max(side for side in _CUBE_SIDES if side <= deepest), GRAIN))

    def cycles(tiling: Tiling) -> float:
        (rows, columns), depth = tiling.shape, tiling.depth
        loading = (rows + columns) * depth * width // cost["gm_to_l1"]
        multiplying = rows * columns * depth * width // _CUBE_BYTES_PER_CYCLE
        steps = len(products) * ceil_div(length(inner), depth)
        one = steps * (max(loading, multiplying) + cost["flag_latency"]) + 4 * rows * columns // cost["l0c_to_gm"]
        return ceil_div(_programs(nest, tiling.shape), core_count(arch, Core.CUBE)) * (one + 2 * cost["gm_latency"])

    heights, widths = (sorted({side_for(lane, side, GRAIN) for side in _CUBE_SIDES}) for lane in (row, column))
    shapes = product(heights, widths)
    return min((with_depth(shape) for shape in shapes if shape[0] * shape[1] <= room), key=cycles)
