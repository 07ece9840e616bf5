"""Writes a tile's values to memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ptogen.ir.types import I1
from ptogen.symbolic.polynomials import Variable
from ptogen.tensor.block.types import Index
from ptogen.tensor.graph import expressions as e
from ptogen.tensor.graph.nests import Store
from ptogen.tensor.graph.tiles import Carried, TileBuilder


def write_stores(tiles: TileBuilder, stores: Sequence[Store]) -> Carried:
    b = tiles.b
    if stores and isinstance(stores[0].value, e.Padded):
        return _write_padded(tiles, stores[0])
    for store, value in [(store, tiles.value(store.value)) for store in stores]:
        b.location = store.target.location
        access = tiles.access(store.target)
        value = value if access.axes else b.reshape(value, ())
        if store.adds:
            b.atomic("addf" if value.dtype.is_float else "addi", access, value)
        else:
            b.store(access, value)
    return []


def _write_padded(tiles: TileBuilder, store: Store) -> Carried:
    """A tile that reaches into the padding is filled first. Its inner part is then a plain copy."""
    b, (value, fill) = tiles.b, store.value.operands
    lanes, is_inside = tiles.lanes(store.target.variables), b.constant(1, I1)
    spans: dict[Variable, tuple[Index, Index]] = {}
    for margin in (each for each in store.value.indices if each.low < 0):
        at_first = tiles.scalar(margin)
        variable = next((each for each in lanes if each in margin.variables), None)
        if variable is None:
            is_inside = b.map("andi", is_inside, b.compare("sge", at_first, 0))
            continue
        step, lane = e.stride(margin, variable), lanes[variable]
        low, high = spans.get(variable) or (0, b.index("minsi", lane.live, lane.size))
        steps = b.index("floordivsi", at_first, tiles.scalar(step if step.low >= 0 else -step))
        if step.low >= 0:
            spans[variable] = b.index("maxsi", low, b.index("subi", 0, steps)), high
        else:
            spans[variable] = low, b.index("minsi", high, b.index("addi", steps, 1))
    is_whole = is_inside
    for variable, (low, high) in spans.items():
        live = b.index("minsi", lanes[variable].live, lanes[variable].size)
        is_whole = b.map("andi", is_whole, b.compare("eq", b.index("subi", high, low), live))

    def write(element: e.Expression, spans: Mapping[Variable, tuple[Index, Index]]) -> Carried:
        with tiles.scope():
            for variable, (low, high) in spans.items():
                first, live = b.index("addi", lanes[variable].first, low), b.index("subi", high, low)
                tiles.bindings[variable] = replace(lanes[variable], first=first, live=live)
            return write_stores(tiles, [Store(store.target, element)])

    b.branch(is_whole, tuple, lambda: write(fill, {}))
    return b.branch(is_inside, lambda: write(value, spans))
