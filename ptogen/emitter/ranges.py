"""Intervals that show where fixed-width arithmetic cannot wrap, so that it is written plainly."""

from math import inf

from ptogen.analysis.integers import ValueRanges
from ptogen.ir.nodes import Value
from ptogen.ir.types import INDEX, ScalarType
from ptogen.symbolic.polynomials import Polynomial, unknown
from ptogen.symbolic.values import Computation, IntegerAnalysis
from ptogen.target import MAX_BLOCKS

_CORE_NUMBERS = {
    "pto.get_block_idx": (0, MAX_BLOCKS - 1),
    "pto.get_block_num": (1, MAX_BLOCKS),
    "pto.get_subblock_idx": (0, 1),
    "pto.get_subblock_num": (1, 2),
}


class BoundedRanges(ValueRanges):
    """Adds the bounds that types, loops and launches set. Every value is read as signed."""

    def may_wrap(self, value: Value) -> bool:
        return super().may_wrap(value) and not (value.op and "nsw" in str(value.op.attrs.get("overflowFlags")))

    def fits(self, number: Polynomial, bits: int) -> bool:
        return -(1 << bits - 1) <= number.low and number.high < 1 << bits - 1

    def _within_type(self, value: Value, low: float, high: float) -> tuple[float, float]:
        limit = 1 << self.bits(value) - 1
        return (0, 1) if limit == 1 else (max(low, -limit), min(high, limit - 1))

    def unknown(self, value: Value, low: float = -inf, high: float = inf) -> Polynomial:
        bounds = _CORE_NUMBERS.get(value.op.name if value.op else "") or self._within_type(value, low, high)
        return IntegerAnalysis.unknown(self, value, *bounds)

    def opaque(self, op: Computation, low: float = -inf, high: float = inf) -> Polynomial:
        return super().opaque(op, *self._within_type(op.result, low, high))

    def definition(self, value: Value) -> Polynomial | Computation | None:
        if isinstance(value.type, ScalarType) and value.type.is_unsigned:
            return None
        if value.op is not None:
            return super().definition(value)
        loop = value.block and value.block.parent
        if loop and loop.name == "pto.threads":
            return self.unknown(value, 0, loop.attrs["count"] - 1)
        if not loop or loop.name != "scf.for" or value is not loop.body.arguments[0] or "unsignedCmp" in loop.attrs:
            return None
        lower, upper = self.each(loop.operands[:2])
        counter = self.unknown(value, lower.low, max(upper.high - 1, lower.low))
        # An index does not wrap, so its distance from the start tells more than its upper bound.
        return lower + unknown(0, max(counter.high - lower.low, 0)) if value.type is INDEX and lower.terms else counter
