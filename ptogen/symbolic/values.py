"""Reads the integer SSA values of any IR as polynomials, which gives their intervals and tells when two are equal."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from math import gcd, inf
from typing import Any, Generic, NamedTuple, TypeVar

from ptogen.symbolic.folding import CASTS, COMPARISONS, INTEGER_OPS, evaluate
from ptogen.symbolic.polynomials import (
    ONE,
    Polynomial,
    Unknown,
    dominant,
    extreme_bounds,
    polynomial,
    quotient_bounds,
    unknown,
)

V = TypeVar("V", bound=Hashable)
_HUGE = 1 << 63
_MOST_TERMS = 16
_MOST_FACTORS = 8
_HASH_MARGIN = 8  # a coefficient within this many bits of a type's width is meant to wrap
_DEEPEST_RECURRENCE = 4
# Each predicate as `sign * (lhs - rhs) + shift >= 0`.
_ORDERINGS = {"ge": (1, 0), "gt": (1, -1), "le": (-1, 0), "lt": (-1, -1)}


class Computation(NamedTuple):
    """`function` is one of `folding.INTEGER_OPS`, "select", or "merge" for a value that is one of its operands."""

    function: str
    operands: Sequence[Any]
    result: Any


class Recurrence(NamedTuple):
    """What a loop carries, in or after it: `argument` is `first`, and then the `update` of the iteration before."""

    first: Any
    argument: Any
    update: Any


class Condition(NamedTuple):
    """`number >= 0`, or with `equality`, `number == 0`; `holds` is False for the opposite."""

    number: Polynomial
    equality: bool
    holds: bool = True

    def decide(self) -> bool | None:
        low, high = self.number.low, self.number.high
        if high < 0 or (self.equality and low > 0):
            return not self.holds
        return self.holds if low >= 0 and (not self.equality or high == 0) else None


class IntegerAnalysis(Generic[V]):
    """`analysis[value]` works a value out when it is first asked for. A subclass describes the IR."""

    divisors_are_positive = False

    def __init__(self) -> None:
        self.numbers: dict[V, Polynomial] = {}
        self._symbols: dict[Hashable, Unknown] = {}
        self._open_recurrences = 0

    def definition(self, value: V) -> Polynomial | Computation | Recurrence | None:
        """None for a value of which nothing is known."""
        raise NotImplementedError

    def bits(self, value: V) -> int:
        raise NotImplementedError

    def may_wrap(self, value: V) -> bool:
        """Otherwise the op that gives the value is taken not to overflow, unless it looks like a hash."""
        return self.bits(value) < 32

    def depth(self, value: V) -> int:
        """The number of loops around its definition."""
        return 0

    def is_never_negative(self, number: Polynomial, user: V) -> bool:
        """Where `user` is computed."""
        return number.low >= 0

    def __getitem__(self, value: V) -> Polynomial:
        numbers = self.numbers
        if value in numbers:
            return numbers[value]
        pending = [(value, self.definition(value))]
        while pending:  # not recursive, since chains of arithmetic can be as long as the kernel
            wanted, definition = pending[-1]
            if wanted not in numbers:
                if isinstance(definition, Computation | Recurrence):
                    needs = definition.operands if isinstance(definition, Computation) else [definition.first]
                    if missing := [(each, self.definition(each)) for each in needs if each not in numbers]:
                        pending += missing
                        continue
                    definition = self._derive(wanted, definition)
                numbers[wanted] = definition or self.unknown(wanted)
            pending.pop()
        return numbers[value]

    def each(self, values: Iterable[V]) -> tuple[Polynomial, ...]:
        return tuple([self[value] for value in values])

    def unknown(self, value: V, low: float = -inf, high: float = inf) -> Polynomial:
        low, high = (0, 1) if self.bits(value) == 1 else (low, high)
        return unknown(low, high, self.depth(value), value)

    def condition(self, value: V) -> Condition:
        """When an i1 is true."""
        test = self.definition(value)
        is_true = Condition(self[value], equality=True, holds=False)
        if isinstance(test, Computation) and test.function in COMPARISONS:
            return _comparison(self, test, *self.each(test.operands)) or is_true
        return is_true

    def remainder(self, dividend: Polynomial, modulus: int, value: V | None = None, signed: bool = False) -> Polynomial:
        """`dividend` modulo `modulus`; if `signed`, the result has the dividend's sign."""
        if dividend.low >= 0 and dividend.high < modulus:
            return dividend
        reduced = dividend.modulo(modulus)
        if not reduced.terms and not (signed and reduced.constant):
            return reduced
        operand = dividend if signed else reduced
        symbol = self._symbol((modulus, signed), (operand,), 1 - modulus if signed else 0, modulus - 1, value)
        symbol.dividend, symbol.modulus = reduced, modulus
        return polynomial(symbol)

    def opaque(self, op: Computation, low: float = -inf, high: float = inf) -> Polynomial:
        """The result as a symbol, which equal computations share."""
        if low == high:
            return Polynomial(int(low))
        name = (op.function, self.bits(op.operands[0]), self.bits(op.result))
        return polynomial(self._symbol(name, self.each(op.operands), low, high, op.result))

    def _symbol(self, name: Hashable, operands: Sequence[Polynomial], low: float, high: float, value: Any) -> Unknown:
        key = (name, *operands)
        if (symbol := self._symbols.get(key)) is None:
            low, high = low if low > -_HUGE else -inf, high if high < _HUGE else inf
            symbol = self._symbols[key] = Unknown(low, high, max([each.depth for each in operands]), value)
        return symbol

    def _derive(self, value: V, op: Computation | Recurrence) -> Polynomial | None:
        if isinstance(op, Recurrence):
            return self._carried(value, op)
        operands = [self.numbers[operand] for operand in op.operands]
        if op.function in INTEGER_OPS and not (operands[0].terms or operands[-1].terms):
            constants = [each.constant for each in operands]
            folded = evaluate(op.function, constants, self.bits(op.operands[0]), self.bits(value))
            return None if folded is None else Polynomial(folded)
        number = _RULES[op.function](self, op, *operands)
        magnitude = max(map(abs, (number.constant, *number.terms.values())))
        if len(number.terms) > _MOST_TERMS or magnitude > _HUGE:
            return None
        if op.function in _OVERFLOWING:
            bits = self.bits(value)
            if (magnitude >> max(bits - _HASH_MARGIN, 0) or self.may_wrap(value)) and not _fits(number, bits):
                return None if bits == 1 else self._wrapped(op, number)
        return number

    def _wrapped(self, op: Computation, exact: Polynomial) -> Polynomial:
        result = self.opaque(op)
        [symbol] = result.terms
        symbol.modulus = 1 << self.bits(op.result)
        symbol.dividend = exact.modulo(symbol.modulus)
        return result

    def _carried(self, value: V, loop: Recurrence) -> Polynomial | None:
        """A number that only grows, or only shrinks, stays on that side of its start."""
        if self._open_recurrences == _DEEPEST_RECURRENCE:
            return None
        numbers, before, first = self.numbers, len(self.numbers), self.numbers[loop.first]
        if loop.argument not in numbers:
            numbers[loop.argument] = self.unknown(loop.argument)
        self._open_recurrences += 1
        step = self[loop.update] - numbers[loop.argument]
        self._open_recurrences -= 1
        while len(numbers) > before:  # these were worked out from the placeholder
            numbers.popitem()
        if step.low < 0 < step.high:
            return None
        return first if step == 0 else first.plus(unknown(0, inf, self.depth(value)), 1 if step.low >= 0 else -1)


Analysis = IntegerAnalysis[Any]


def _fits(number: Polynomial, bits: int) -> bool:
    low, high = (0, 1) if bits == 1 else (-(1 << bits - 1), (1 << bits - 1) - 1)
    return low <= number.low and number.high <= high


def _multiply(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    if not (lhs.terms and rhs.terms):
        return lhs * rhs.constant if lhs.terms else rhs * lhs.constant
    degree = sum(max(len(atom.factors) for atom in each.terms) for each in (lhs, rhs))
    if degree <= _MOST_FACTORS and len(lhs.terms) * len(rhs.terms) <= _MOST_TERMS:
        expanded = lhs * rhs
        if expanded.low >= 0 or lhs.low < 0 or rhs.low < 0:  # else expanding has lost the sign
            return expanded
    return analysis.opaque(op, 0 if lhs.low >= 0 and rhs.low >= 0 else -inf)


def _cast(analysis: Analysis, op: Computation, source: Polynomial) -> Polynomial:
    before, after, unsigned = analysis.bits(op.operands[0]), analysis.bits(op.result), CASTS[op.function].unsigned
    if before == 1:
        return source if unsigned else -source
    if after < before:
        return source if _fits(source, after) else analysis.opaque(op, *((0, 1) if after == 1 else ()))
    if unsigned and after > before and source.low < 0:
        return analysis.opaque(op, 0, (1 << before) - 1)
    return source


def _divide(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    """Any rounding: the result's range allows for all."""
    divisor, shifts = rhs.number or 0, op.function.startswith("shr")
    if shifts:
        divisor = 1 << divisor if not rhs.terms and 0 <= divisor < 63 else 0
    if divisor <= 0 or (op.function.endswith("ui") and lhs.low < 0):
        keeps_sign = shifts or rhs.low >= 0 or analysis.divisors_are_positive
        return analysis.opaque(op, 0 if lhs.low >= 0 and keeps_sign else -inf)
    if gcd(lhs.constant, *lhs.terms.values()) % divisor == 0:
        return Polynomial(lhs.constant // divisor, {atom: each // divisor for atom, each in lhs.terms.items()})
    low, high = quotient_bounds(lhs, Polynomial(divisor))
    if high < 0 or "ceil" in op.function:
        high = quotient_bounds(lhs + (divisor - 1), Polynomial(divisor))[1]
    return analysis.opaque(op, low, high)


def _remainder(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    modulus, signed = rhs.number or 0, op.function == "remsi"
    if modulus <= 0:
        return analysis.opaque(op, 0 if lhs.low >= 0 else -inf)
    if (not signed and modulus.bit_count() == 1) or analysis.is_never_negative(lhs, op.result):
        return analysis.remainder(lhs, modulus, op.result)
    return analysis.remainder(lhs, modulus, op.result, True) if signed else analysis.opaque(op, 0, modulus - 1)


def _and(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    lhs, rhs = (rhs, lhs) if rhs.terms else (lhs, rhs)
    if not rhs.terms and rhs.constant >= 0 and (rhs.constant + 1).bit_count() == 1:
        return analysis.remainder(lhs, rhs.constant + 1, op.result)
    bounds = [number.high for number in (lhs, rhs) if number.low >= 0]
    return analysis.opaque(op, 0 if bounds else -inf, min(bounds, default=inf))


def _or(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    """Inclusive or exclusive."""
    lhs, rhs = (rhs, lhs) if rhs.terms else (lhs, rhs)
    if op.function == "xori" and rhs == 1 and _fits(lhs, 1):
        return rhs - lhs
    if lhs.low < 0 or rhs.low < 0:
        return analysis.opaque(op)
    return analysis.opaque(op, 0, 1 if analysis.bits(op.result) == 1 else lhs.high + rhs.high)


def _shift_left(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    return lhs * (1 << rhs.constant) if not rhs.terms and 0 <= rhs.constant < 63 else analysis.opaque(op)


def _extreme(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    if analysis.bits(op.result) == 1 or (op.function.endswith("ui") and (lhs.low < 0 or rhs.low < 0)):
        return analysis.unknown(op.result)
    return dominant(op.function[:3], lhs, rhs) or analysis.opaque(op, *extreme_bounds(op.function[:3], lhs, rhs))


def _comparison(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Condition | None:
    if analysis.bits(op.operands[0]) == 1 or (COMPARISONS[op.function].unsigned and (lhs.low < 0 or rhs.low < 0)):
        return None
    relation = op.function[-2:]
    if relation in ("eq", "ne"):
        return Condition(lhs - rhs, equality=True, holds=relation == "eq")
    sign, shift = _ORDERINGS[relation]
    return Condition((lhs - rhs) * sign + shift, equality=False)


def _compare(analysis: Analysis, op: Computation, lhs: Polynomial, rhs: Polynomial) -> Polynomial:
    if condition := _comparison(analysis, op, lhs, rhs):
        if (outcome := condition.decide()) is not None:
            return Polynomial(int(outcome))
        number = condition.number
        if number.high - number.low == 1:  # it tells which of two values the number has
            is_upper = number - int(number.low)
            true_for_upper = (not condition.equality or number.high == 0) == condition.holds
            return is_upper if true_for_upper else ONE - is_upper
    return analysis.opaque(op, 0, 1)


def _select(analysis: Analysis, op: Computation, test: Polynomial, chosen: Polynomial, other: Polynomial) -> Polynomial:
    if not test.terms:
        return chosen if test.constant else other
    if (difference := (chosen - other).number) is not None:
        return other.plus(test, difference)
    return analysis.opaque(op, min(chosen.low, other.low), max(chosen.high, other.high))


def _merge(analysis: Analysis, op: Computation, first: Polynomial, *others: Polynomial) -> Polynomial:
    gaps = [other - first for other in others]
    low, high = min([0, *(gap.low for gap in gaps)]), max([0, *(gap.high for gap in gaps)])
    if low == high:
        return first
    if (low == 0 or high == 0) and first.terms and analysis.bits(op.result) > 1:
        return first + unknown(low, high, analysis.depth(op.result))
    choices = (first, *others)
    return analysis.unknown(op.result, min(each.low for each in choices), max(each.high for each in choices))


_FAMILIES: dict[str, Callable[..., Polynomial]] = {
    "addi": lambda analysis, op, lhs, rhs: lhs.plus(rhs),
    "subi": lambda analysis, op, lhs, rhs: lhs.plus(rhs, -1),
    "muli": _multiply,
    "divsi divui floordivsi ceildivsi ceildivui shrsi shrui": _divide,
    "remsi remui": _remainder,
    "andi": _and,
    "ori xori": _or,
    "shli": _shift_left,
    "maxsi maxui minsi minui": _extreme,
    "select": _select,
    "merge": _merge,
    " ".join(CASTS): _cast,
    " ".join(COMPARISONS): _compare,
}
_RULES = {name: rule for names, rule in _FAMILIES.items() for name in names.split()}
_OVERFLOWING = frozenset({"addi", "subi", "muli", "shli"})
FUNCTIONS = frozenset(_RULES)
