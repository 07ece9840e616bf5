"""A bitonic network along one axis of a block, for any length."""

from ptogen.ir.nodes import Value
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.frontends.semantics.scalars import named


def sorted_along(b: Builder, block: Value, axis: int, descending: bool, signed: bool = True) -> tuple[Value, Value]:
    """The elements in order, and where each came from. It is stable, and NaN is the largest."""
    length = block.shape[axis]
    places = b.iota(length, axis, len(block.shape))
    origins, order = b.broadcast(places, block.shape), ("gt" if descending else "lt")
    for stage in range((length - 1).bit_length()):
        # Every exchange puts the earlier element first, so one with a partner past the end is simply left out.
        for distance in (2 << stage) - 1, *(1 << step for step in reversed(range(stage))):
            partners = b.map("xori", places, distance)
            partners = b.map("select", b.map("cmpi.slt", partners, length), partners, places)
            other, its_origin = b.take(block, partners, axis), b.take(origins, partners, axis)
            precedes = named(b, order if signed else f"u{order}", [block, other])
            ties = named(b, "eq", [block, other])
            if block.dtype.is_float:
                own_nan, other_nan = (named(b, "isnan", [each]) for each in (block, other))
                ties = b.map("ori", ties, b.map("andi", own_nan, other_nan))
                precedes = b.map("ori", precedes, own_nan if descending else other_nan)
            precedes = b.map("select", ties, b.map("cmpi.slt", origins, its_origin), precedes)
            exchanges = b.map("xori", precedes, b.map("cmpi.slt", places, partners))
            block, origins = b.map("select", exchanges, other, block), b.map("select", exchanges, its_origin, origins)
    return block, origins
