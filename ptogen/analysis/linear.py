"""Integers as sums of symbols with known ranges, and how they move from one loop iteration to another."""

from __future__ import annotations

from collections.abc import Hashable
from math import inf

from ptogen.ir.nodes import Value


class Symbol:
    """An unknown integer in `[low, high]` that can change with each of the `depth` outermost loops around its use."""

    __slots__ = ("depth", "dividend", "factors", "high", "low", "modulus", "value")

    def __init__(self, low: float = -inf, high: float = inf, depth: int = 0, value: Value | None = None) -> None:
        self.low = low
        self.high = high
        self.depth = depth
        self.value = value  # a value that depends on this symbol alone
        self.dividend: Linear | None = None  # what it is congruent to, modulo `modulus`
        self.modulus = 0
        self.factors: tuple[Linear, Linear] | None = None  # of which it is the product


class Linear:
    """`constant + sum(factor * symbol)`. Never changed once made."""

    __slots__ = ("constant", "terms")

    def __init__(self, constant: int, terms: dict[Symbol, int] | None = None) -> None:
        self.constant = constant
        self.terms = terms or {}

    @staticmethod
    def of(symbol: Symbol) -> Linear:
        return Linear(0, {symbol: 1})

    def plus(self, other: Linear, times: int = 1) -> Linear:
        terms = self.terms
        if other.terms and times:
            terms = dict(terms)
            for symbol, factor in other.terms.items():
                if total := terms.get(symbol, 0) + factor * times:
                    terms[symbol] = total
                else:
                    del terms[symbol]
        return Linear(self.constant + other.constant * times, terms)

    def __add__(self, other: Linear) -> Linear:
        return self.plus(other)

    def __sub__(self, other: Linear) -> Linear:
        return self.plus(other, -1)

    def __mul__(self, factor: int) -> Linear:
        return ZERO.plus(self, factor)

    def shifted(self, amount: int) -> Linear:
        return Linear(self.constant + amount, self.terms)

    @property
    def fixed(self) -> int | None:
        """The value, where it is a constant."""
        return None if self.terms else self.constant

    @property
    def low(self) -> float:
        total: float = self.constant
        for symbol, factor in self.terms.items():
            total += factor * (symbol.low if factor > 0 else symbol.high)
        return total

    @property
    def high(self) -> float:
        total: float = self.constant
        for symbol, factor in self.terms.items():
            total += factor * (symbol.high if factor > 0 else symbol.low)
        return total

    @property
    def depth(self) -> int:
        return max([symbol.depth for symbol in self.terms]) if self.terms else 0

    @property
    def key(self) -> Hashable:
        """Equal for equal sums."""
        return (self.constant, frozenset(self.terms.items())) if self.terms else self.constant

    @property
    def only_symbol(self) -> Symbol | None:
        return next(iter(self.terms)) if len(self.terms) == 1 else None

    def modulo(self, modulus: int) -> Linear:
        """A congruent sum in its simplest form."""
        total = Linear(self.constant)
        for symbol, factor in self.terms.items():
            see_through = symbol.dividend and symbol.modulus % modulus == 0
            total = total.plus(symbol.dividend if symbol.dividend and see_through else Linear.of(symbol), factor)
        terms = {symbol: factor % modulus for symbol, factor in total.terms.items() if factor % modulus}
        return Linear(total.constant % modulus, terms)


ZERO = Linear(0)


class Lag:
    """How many iterations of one loop lie between two executions: from `least` to `most`."""

    def __init__(self, counter: Symbol | None = None, least: int = 0, most: float = 0) -> None:
        self.counter = counter
        self.least = least
        self.depth = counter.depth if counter else inf  # symbols at least this deep differ between the two
        self._later: dict[Symbol, Linear] = {}
        if counter:
            gap = Linear(least) if least == most else Linear.of(Symbol(least, most))
            self._later[counter] = Linear.of(counter) + gap

    @staticmethod
    def into(counter: Symbol, iteration: int) -> Lag:
        """From before a loop to one of its iterations."""
        lag = Lag()
        lag._later[counter] = Linear(iteration)
        return lag

    def later(self, number: Linear) -> Linear:
        """The number as the later execution sees it, in terms that can be compared with the earlier one's."""
        if not (self._later and number.terms):
            return number
        total = Linear(number.constant)
        for symbol, factor in number.terms.items():
            if symbol.depth >= self.depth and symbol not in self._later:
                self._later[symbol] = self._grown(symbol) or Linear.of(Symbol(symbol.low, symbol.high))
            total = total.plus(self._later.get(symbol) or Linear.of(symbol), factor)
        return total

    def _grown(self, product: Symbol) -> Linear | None:
        """A product such as `i * blocks`, of a number that only grows and one that stays and is not negative."""
        if not product.factors:
            return None
        steady, moving = sorted(product.factors, key=lambda factor: factor.depth)
        if steady.depth >= self.depth or steady.low < 0 or any(symbol.factors for symbol in moving.terms):
            return None
        growth = self.later(moving) - moving
        if growth.low < 0:
            return None
        least = Linear.of(product).plus(steady, int(growth.low))
        return least + Linear.of(Symbol(0, inf)) if growth.terms else least


SAME_ITERATION = Lag()
