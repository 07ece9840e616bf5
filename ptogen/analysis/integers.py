"""Reads integer values of the IR as linear sums. Arithmetic on 32 bits or more is assumed not to wrap."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from math import gcd, inf, isfinite

from ptogen.analysis.flow import Condition
from ptogen.analysis.linear import Linear, Symbol
from ptogen.dialects import arith
from ptogen.ir.nodes import Block, Operation, Value
from ptogen.ir.types import ScalarType

_HUGE = 1 << 63
_MOST_TERMS = 12
_KNOWN_RANGES = {
    "pto.get_block_idx": (0, inf),
    "pto.get_block_num": (1, inf),
    "pto.get_subblock_idx": (0, 1),
    "pto.get_subblock_num": (1, 2),
    "__pypto_spmd_block_idx": (0, inf),
    "__pypto_spmd_block_num": (1, inf),
    "__pypto_spmd_subblock_idx": (0, 1),
}
# Each predicate as `sign * (lhs - rhs) + shift >= 0`.
_ORDERINGS = {"ge": (1, 0), "gt": (1, -1), "le": (-1, 0), "lt": (-1, -1)}


class Integers:
    """Works each value out when it is first asked for. Loop counters are put in `numbers` by the reader."""

    def __init__(self) -> None:
        self.numbers: dict[Value, Linear] = {}
        self._symbols: dict[Hashable, Symbol] = {}

    def __getitem__(self, value: Value) -> Linear:
        numbers = self.numbers
        if value in numbers:
            return numbers[value]
        pending = [value]
        while pending:  # not recursive, since chains of arithmetic can be as long as the kernel
            wanted = pending[-1]
            op = wanted.op
            if wanted in numbers:
                pending.pop()
            elif op is None or op.name not in _RULES or not _is_integer(wanted):
                numbers[wanted] = self.unknown(wanted)
            elif missing := [operand for operand in op.operands if operand not in numbers]:
                pending += missing
            else:
                number = _RULES[op.name](self, op, *[numbers[operand] for operand in op.operands])
                numbers[wanted] = number if _is_sound(number, wanted) else self.unknown(wanted)
        return numbers[value]

    def each(self, values: Iterable[Value]) -> tuple[Linear, ...]:
        return tuple([self[value] for value in values])

    def unknown(self, value: Value) -> Linear:
        low, high = _KNOWN_RANGES.get(value.op.name if value.op else value.name, (-inf, inf))
        if _bits(value) == 1:
            low, high = 0, 1
        return Linear.of(Symbol(low, high, loop_depth(value.op.parent if value.op else value.block), value))

    def symbol(self, op: Operation | None, name: str, operands: tuple[Linear, ...], low: float, high: float) -> Symbol:
        """One symbol for each function of the same operands."""
        key = (name, *[operand.key for operand in operands])
        if key not in self._symbols:
            low, high = low if low > -_HUGE else -inf, high if high < _HUGE else inf
            depth = max(operand.depth for operand in operands)
            self._symbols[key] = Symbol(low, high, depth, op.result if op else None)
        return self._symbols[key]

    def opaque(self, op: Operation, operands: tuple[Linear, ...], low: float = -inf, high: float = inf) -> Linear:
        if low == high:
            return Linear(int(low))
        name = f"{op.name} {op.attrs.get('predicate')} {op.operands[0].type} {op.result.type}"
        return Linear.of(self.symbol(op, name, operands, low, high))

    def product(self, lhs: Linear, rhs: Linear, op: Operation | None = None) -> Linear:
        if not (lhs.terms and rhs.terms):
            return lhs * rhs.constant if lhs.terms else rhs * lhs.constant
        low, high = -inf, inf
        if lhs.low >= 0 and rhs.low >= 0:
            low, high = lhs.low * rhs.low, lhs.high * rhs.high if lhs.high and rhs.high else 0
        known = ("product", rhs.key, lhs.key) in self._symbols
        symbol = self.symbol(op, "product", (rhs, lhs) if known else (lhs, rhs), low, high)
        symbol.factors = lhs, rhs
        return Linear.of(symbol)

    def remainder(self, op: Operation | None, dividend: Linear, modulus: int, signed: bool = False) -> Linear:
        """`dividend` modulo `modulus`; if `signed`, the result has the dividend's sign."""
        if dividend.low >= 0 and dividend.high < modulus:
            return dividend
        reduced = dividend.modulo(modulus)
        if not reduced.terms and not (signed and reduced.constant):
            return reduced
        name, operand = ("signed remainder", dividend) if signed else ("remainder", reduced)
        symbol = self.symbol(op, name, (operand, Linear(modulus)), 1 - modulus if signed else 0, modulus - 1)
        symbol.dividend, symbol.modulus = reduced, modulus
        return Linear.of(symbol)

    def condition(self, value: Value) -> Condition:
        op = value.op
        if op is not None and op.name == "arith.cmpi" and _bits(op.operands[0]) > 1:
            condition = _comparison(op, *[self[operand] for operand in op.operands])
            if condition:
                return condition
        return Condition(self[value], equality=True, holds=False)

    def is_never_negative(self, number: Linear, op: Operation) -> bool:
        """At that op, given the branches around it."""
        if number.low >= 0:
            return True
        inner = op
        for outer in op.ancestors():
            if outer.name == "scf.if" and not (guard := self.condition(outer["condition"])).equality:
                assured = guard.number if inner.parent is outer.body else (guard.number * -1).shifted(-1)
                if (number - assured).low >= 0:
                    return True
            inner = outer
        return False


def loop_depth(block: Block | None) -> int:
    depth = 0
    while block is not None and (owner := block.parent) is not None:
        depth += owner.name in ("scf.for", "scf.while") or len(owner.regions[0]) > 1
        block = owner.parent
    return depth


def _is_integer(value: Value) -> bool:
    return isinstance(value.type, ScalarType) and value.type.is_integer


def _bits(value: Value) -> int:
    return value.type.bits if isinstance(value.type, ScalarType) else 64


def _is_sound(number: Linear, value: Value) -> bool:
    """Whether the sum is of a sensible size, and a narrow type cannot have wrapped."""
    if len(number.terms) > _MOST_TERMS or max(map(abs, (number.constant, *number.terms.values()))) > _HUGE:
        return False
    bits = _bits(value)
    if bits == 1:
        return number.low >= 0 and number.high <= 1
    return (bits >= 32 and bool(number.terms)) or _fits(number, bits)


def _fits(number: Linear, bits: int) -> bool:
    return number.low >= -(1 << bits - 1) and number.high < 1 << bits - 1


def _constant(integers: Integers, op: Operation) -> Linear:
    number = int(op.attrs["value"])
    return Linear(number & 1 if _bits(op.result) == 1 else number)


def _cast(integers: Integers, op: Operation, source: Linear) -> Linear:
    before, after = _bits(op.operands[0]), _bits(op.result)
    unsigned = op.name.endswith("ui")
    if before == 1:
        return source if unsigned else source * -1
    if after < before:
        return source if after > 1 and _fits(source, after) else integers.opaque(op, (source,))
    if unsigned and after > before and source.low < 0:
        return integers.opaque(op, (source,), 0, (1 << before) - 1)
    return source


def _divide(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    """Any rounding: the result's range allows for all."""
    divisor = rhs.fixed or 0
    if op.name == "arith.shrsi" or op.name == "arith.shrui":
        divisor = 1 << divisor if not rhs.terms and 0 <= divisor < 63 else 0
    if divisor <= 0 or (op.name.endswith("ui") and lhs.low < 0):
        return integers.opaque(op, (lhs, rhs), 0 if lhs.low >= 0 and rhs.low >= 0 else -inf)
    if gcd(lhs.constant, *lhs.terms.values()) % divisor == 0:
        return Linear(lhs.constant // divisor, {symbol: factor // divisor for symbol, factor in lhs.terms.items()})
    low, high = lhs.low, lhs.high
    low = low // divisor if isfinite(low) else low
    if isfinite(high):
        high = high // divisor if high >= 0 and "ceil" not in op.name else -(-high // divisor)
    if "ceil" in op.name and not lhs.terms:
        low = high
    return integers.opaque(op, (lhs, rhs), low, high)


def _remainder(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    modulus, signed = rhs.fixed or 0, op.name == "arith.remsi"
    if modulus <= 0:
        return integers.opaque(op, (lhs, rhs), 0 if lhs.low >= 0 else -inf)
    if lhs.low >= 0 or (not signed and modulus.bit_count() == 1):
        return integers.remainder(op, lhs, modulus)
    if integers.is_never_negative(lhs, op):
        return integers.remainder(op, lhs, modulus)
    return integers.remainder(op, lhs, modulus, True) if signed else integers.opaque(op, (lhs, rhs), 0, modulus - 1)


def _and(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    lhs, rhs = (rhs, lhs) if rhs.terms else (lhs, rhs)
    if not (lhs.terms or rhs.terms):
        return Linear(lhs.constant & rhs.constant)
    if not rhs.terms and rhs.constant >= 0 and (rhs.constant + 1).bit_count() == 1:
        return integers.remainder(op, lhs, rhs.constant + 1)
    bounds = [number.high for number in (lhs, rhs) if number.low >= 0]
    return integers.opaque(op, (lhs, rhs), 0 if bounds else -inf, min(bounds, default=inf))


def _or(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    """Inclusive or exclusive."""
    lhs, rhs = (rhs, lhs) if rhs.terms else (lhs, rhs)
    exclusive = op.name == "arith.xori"
    if not (lhs.terms or rhs.terms):
        return Linear(lhs.constant ^ rhs.constant if exclusive else lhs.constant | rhs.constant)
    if exclusive and rhs.fixed == 1 and lhs.low >= 0 and lhs.high <= 1:
        return rhs - lhs
    if lhs.low < 0 or rhs.low < 0:
        return integers.opaque(op, (lhs, rhs))
    return integers.opaque(op, (lhs, rhs), 0, 1 if _bits(op.result) == 1 else lhs.high + rhs.high)


def _shift_left(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    return lhs * (1 << rhs.constant) if not rhs.terms and 0 <= rhs.constant < 63 else integers.opaque(op, (lhs, rhs))


def _extreme(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    if _bits(op.result) == 1 or (op.name.endswith("ui") and (lhs.low < 0 or rhs.low < 0)):
        return integers.unknown(op.result)
    pick = max if "max" in op.name else min
    excess = lhs - rhs
    if excess.low >= 0 or excess.high <= 0:
        return lhs if (excess.low >= 0) == (pick is max) else rhs
    return integers.opaque(op, (lhs, rhs), pick(lhs.low, rhs.low), pick(lhs.high, rhs.high))


def _comparison(op: Operation, lhs: Linear, rhs: Linear) -> Condition | None:
    predicate = arith.predicate(op)
    if predicate in ("eq", "ne"):
        return Condition(lhs - rhs, equality=True, holds=predicate == "eq")
    if predicate[0] == "u" and (lhs.low < 0 or rhs.low < 0):
        return None
    sign, shift = _ORDERINGS[predicate[1:]]
    return Condition(((lhs - rhs) * sign).shifted(shift), equality=False)


def _compare(integers: Integers, op: Operation, lhs: Linear, rhs: Linear) -> Linear:
    condition = _comparison(op, lhs, rhs) if _bits(op.operands[0]) > 1 else None
    if condition:
        if (outcome := condition.decide()) is not None:
            return Linear(int(outcome))
        number = condition.number
        if number.high - number.low == 1:  # it tells which of two values the number has
            is_upper = number.shifted(-int(number.low))
            true_for_upper = (not condition.equality or number.high == 0) == condition.holds
            return is_upper if true_for_upper else Linear(1) - is_upper
    return integers.opaque(op, (lhs, rhs), 0, 1)


def _select(integers: Integers, op: Operation, condition: Linear, chosen: Linear, other: Linear) -> Linear:
    if not condition.terms:
        return chosen if condition.constant else other
    if (difference := (chosen - other).fixed) is not None:
        return other.plus(condition, difference)
    return integers.opaque(op, (condition, chosen, other), min(chosen.low, other.low), max(chosen.high, other.high))


_FAMILIES: dict[str, Callable[..., Linear]] = {
    "constant": _constant,
    "addi": lambda integers, op, lhs, rhs: lhs + rhs,
    "subi": lambda integers, op, lhs, rhs: lhs - rhs,
    "muli": lambda integers, op, lhs, rhs: integers.product(lhs, rhs, op),
    "index_cast index_castui extsi extui trunci": _cast,
    "divsi divui floordivsi ceildivsi ceildivui shrsi shrui": _divide,
    "remsi remui": _remainder,
    "andi": _and,
    "ori xori": _or,
    "shli": _shift_left,
    "maxsi maxui minsi minui": _extreme,
    "cmpi": _compare,
    "select": _select,
}
_RULES = {f"arith.{name}": rule for names, rule in _FAMILIES.items() for name in names.split()}
