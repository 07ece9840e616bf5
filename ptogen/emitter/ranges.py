"""Intervals that hold even where integers wrap, so that arithmetic which cannot wrap is written plainly."""

from math import inf

from ptogen.dialects.arith import predicate
from ptogen.ir.nodes import Value
from ptogen.ir.types import INDEX, ScalarType
from ptogen.symbolic.polynomials import Polynomial, unknown
from ptogen.symbolic.values import FUNCTIONS, Computation, IntegerAnalysis

_MOST_BLOCKS = 65535
_CORE_NUMBERS = {
    "pto.get_block_idx": (0, _MOST_BLOCKS - 1),
    "pto.get_block_num": (1, _MOST_BLOCKS),
    "pto.get_subblock_idx": (0, 1),
    "pto.get_subblock_num": (1, 2),
}


class Ranges(IntegerAnalysis[Value]):
    """Every value is read as signed."""

    def bits(self, value: Value) -> int:
        return value.type.bits if isinstance(value.type, ScalarType) else 64

    def may_wrap(self, value: Value) -> bool:
        promised = value.op is not None and "nsw" in str(value.op.attrs.get("overflowFlags"))
        return not promised and value.type is not INDEX

    def _within_type(self, value: Value, low: float, high: float) -> tuple[float, float]:
        limit = 1 << self.bits(value) - 1
        return (0, 1) if limit == 1 else (max(low, -limit), min(high, limit - 1))

    def unknown(self, value: Value, low: float = -inf, high: float = inf) -> Polynomial:
        return super().unknown(value, *self._within_type(value, low, high))

    def opaque(self, op: Computation, low: float = -inf, high: float = inf) -> Polynomial:
        return super().opaque(op, *self._within_type(op.result, low, high))

    def definition(self, value: Value) -> Polynomial | Computation | None:
        op = value.op
        if not (isinstance(value.type, ScalarType) and value.type.is_integer) or value.type.is_unsigned:
            return None
        if op is None:
            return self._counter(value)
        if op.name == "arith.constant":
            return Polynomial(int(value.constant))
        if op.name in _CORE_NUMBERS:
            return unknown(*_CORE_NUMBERS[op.name])
        function = op.name.removeprefix("arith.") + (f".{predicate(op)}" if op.name == "arith.cmpi" else "")
        return Computation(function, op.operands, value) if function in FUNCTIONS else None

    def _counter(self, value: Value) -> Polynomial | None:
        loop = value.block and value.block.parent
        if not loop or loop.name != "scf.for" or value is not loop.body.arguments[0] or "unsignedCmp" in loop.attrs:
            return None
        lower, upper = self.each(loop.operands[:2])
        counter = self.unknown(value, lower.low, max(upper.high - 1, lower.low))
        # An index does not wrap, so its distance from the start tells more than its upper bound.
        return lower + unknown(0, max(counter.high - lower.low, 0)) if value.type is INDEX and lower.terms else counter

    def fits(self, number: Polynomial, bits: int) -> bool:
        return -(1 << bits - 1) <= number.low and number.high < 1 << bits - 1
