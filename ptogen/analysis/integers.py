"""The integer values of a PTO function as polynomials."""

from __future__ import annotations

from math import inf

from ptogen.dialects.arith import function_of
from ptogen.ir.nodes import Block, Value
from ptogen.ir.types import INDEX, ScalarType
from ptogen.symbolic.folding import wrap
from ptogen.symbolic.polynomials import Polynomial, unknown
from ptogen.symbolic.values import FUNCTIONS, Computation, IntegerAnalysis

_KNOWN_RANGES = {
    "pto.get_block_idx": (0, inf),
    "pto.get_block_num": (1, inf),
    "pto.get_subblock_idx": (0, 1),
    "pto.get_subblock_num": (1, 2),
    "__pypto_spmd_block_idx": (0, inf),
    "__pypto_spmd_block_num": (1, inf),
    "__pypto_spmd_subblock_idx": (0, 1),
}


class Integers(IntegerAnalysis[Value]):
    """The reader of flows puts each loop's counter in `numbers`, as a function of its iteration."""

    def definition(self, value: Value) -> Polynomial | Computation | None:
        op, type_ = value.op, value.type
        if op is None or not (isinstance(type_, ScalarType) and type_.is_integer):
            return None
        if op.name == "arith.constant":
            return Polynomial(wrap(int(op.attrs["value"]), type_.bits))
        function = function_of(op)
        return Computation(function, op.operands, value) if function in FUNCTIONS else None

    def bits(self, value: Value) -> int:
        return value.type.bits if isinstance(value.type, ScalarType) else 64

    def depth(self, value: Value) -> int:
        return loop_depth(value.op.parent if value.op else value.block)

    def unknown(self, value: Value, low: float = -inf, high: float = inf) -> Polynomial:
        return super().unknown(value, *_KNOWN_RANGES.get(value.op.name if value.op else value.name, (low, high)))

    def is_never_negative(self, number: Polynomial, user: Value) -> bool:
        """Given the branches around the user."""
        if number.low >= 0:
            return True
        assert user.op
        inner = user.op
        for outer in inner.ancestors():
            if outer.name == "scf.if" and not (guard := self.condition(outer["condition"])).equality:
                assured = guard.number if inner.parent is outer.body else -guard.number - 1
                if (number - assured).low >= 0:
                    return True
            inner = outer
        return False


class ValueRanges(Integers):
    """Needs no reader, and is sound for folding: only `index` is taken not to overflow, and names promise nothing."""

    def may_wrap(self, value: Value) -> bool:
        return value.type is not INDEX

    def definition(self, value: Value) -> Polynomial | Computation | None:
        if value.op is not None:
            return super().definition(value)
        loop = value.block.parent if value.block else None
        counts = loop is not None and loop.name == "scf.for" and "unsignedCmp" not in loop.attrs
        if counts and loop is not None and value is loop.body.arguments[0]:
            lower, upper, step = self.each(loop.operands[:3])
            reach, pace = (upper - lower).high, max(step.number or 1, 1)
            return lower.plus(unknown(0, max((reach - 1) // pace, 0) if reach < inf else inf, self.depth(value)), pace)
        return IntegerAnalysis.unknown(self, value)


def loop_depth(block: Block | None) -> int:
    depth = 0
    while block is not None and (owner := block.parent) is not None:
        depth += owner.name in ("scf.for", "scf.while") or len(owner.regions[0]) > 1
        block = owner.parent
    return depth
