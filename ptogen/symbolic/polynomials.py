"""Integers as polynomials in atoms, each of which lies in a known interval.

A remainder is written `n - d * (n // d)`, so that splitting an index and joining it again cancels by itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import count
from math import gcd, inf, isfinite
from typing import Any

_serials = count()


class Atom:
    """An integer in `[low, high]`. Atoms are equal and ordered by `key`, so generated code is the same in every run."""

    key: str
    low: float = -inf
    high: float = inf
    depth = 0  # it can change with each of this many outermost loops
    parts: tuple[Polynomial, ...] = ()  # what it is computed from
    variables: frozenset[Variable] = frozenset()  # those that it depends on
    value: Any = None  # an SSA value that depends on this atom alone
    dividend: Polynomial | None = None  # what it is congruent to, modulo `modulus`
    modulus = 0

    @property
    def factors(self) -> tuple[Atom, ...]:
        return (self,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __lt__(self, other: Atom) -> bool:
        return self.key < other.key

    def __repr__(self) -> str:
        return self.key


class Unknown(Atom):
    """A new unknown, equal only to itself."""

    __hash__ = object.__hash__

    def __init__(self, low: float = -inf, high: float = inf, depth: int = 0, value: Any = None) -> None:
        self.serial = next(_serials)
        self.low = low
        self.high = high
        self.depth = depth
        self.value = value

    @cached_property
    def key(self) -> str:  # type: ignore[override]
        return f"v{self.serial:012}"


class Variable(Unknown):
    """Runs from 0 to `extent - 1`."""

    def __init__(self, extent: Polynomial) -> None:
        super().__init__(0, max(extent.high - 1, 0))
        self.extent = extent
        self.variables = frozenset([self])


class Compound(Atom):
    """`//`, `min` or `max` of two polynomials. Make it with `//` or `extreme`."""

    def __init__(self, function: str, left: Polynomial, right: Polynomial) -> None:
        self.key = f"{function}({left}, {right})"
        self.function = function
        self.parts = (left, right)
        self.variables = left.variables | right.variables
        self.depth = max(left.depth, right.depth)
        self.low, self.high = (
            quotient_bounds(left, right) if function == "//" else extreme_bounds(function, left, right)
        )


class Product(Atom):
    """Two or more atoms, none of them a product. Make it with `*`."""

    def __init__(self, factors: Iterable[Atom]) -> None:
        self._factors = tuple(sorted(factors))
        self.key = "*".join([atom.key for atom in self._factors])
        self.parts = tuple(map(polynomial, self._factors))
        self.low = self.high = 1
        for atom in self._factors:
            corners = [a * b if a and b else 0 for a in (self.low, self.high) for b in (atom.low, atom.high)]
            self.low, self.high = min(corners), max(corners)
            self.depth = max(self.depth, atom.depth)
            self.variables |= atom.variables

    @property
    def factors(self) -> tuple[Atom, ...]:
        return self._factors


Monomial = tuple[Atom, ...]


class Polynomial:
    """`constant + sum(coefficient * atom)`. Never changed once made. One without terms equals its int."""

    __slots__ = ("constant", "terms")

    def __init__(self, constant: int, terms: dict[Atom, int] | None = None) -> None:
        self.constant = constant
        self.terms = terms or {}

    @property
    def number(self) -> int | None:
        """The value, where it is a constant."""
        return None if self.terms else self.constant

    @property
    def low(self) -> float:
        bound: float = self.constant
        for atom, coefficient in self.terms.items():
            bound += coefficient * (atom.low if coefficient > 0 else atom.high)
        return bound

    @property
    def high(self) -> float:
        bound: float = self.constant
        for atom, coefficient in self.terms.items():
            bound += coefficient * (atom.high if coefficient > 0 else atom.low)
        return bound

    @property
    def depth(self) -> int:
        return max([atom.depth for atom in self.terms]) if self.terms else 0

    @property
    def variables(self) -> frozenset[Variable]:
        return frozenset().union(*[atom.variables for atom in self.terms])

    @property
    def only_atom(self) -> Atom | None:
        return next(iter(self.terms)) if len(self.terms) == 1 else None

    def monomials(self) -> list[tuple[Monomial, int]]:
        """The factors and the coefficient of each term, in a fixed order. The constant has no factors."""
        found = sorted((atom.factors, coefficient) for atom, coefficient in self.terms.items())
        return [((), self.constant), *found] if self.constant else found

    def atoms(self) -> list[Atom]:
        """Every atom once, each after those inside it."""
        found: dict[Atom, None] = {}
        pending = list(self.terms)
        while pending:
            if inner := [atom for part in pending[-1].parts for atom in part.terms if atom not in found]:
                pending += inner
            else:
                found[pending.pop()] = None
        return list(found)

    def plus(self, other: Polynomial, times: int = 1) -> Polynomial:
        terms = self.terms
        if other.terms and times:
            terms = dict(terms)
            for atom, coefficient in other.terms.items():
                if new := terms.get(atom, 0) + coefficient * times:
                    terms[atom] = new
                else:
                    del terms[atom]
        return Polynomial(self.constant + other.constant * times, terms)

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(self.constant + other, self.terms) if isinstance(other, int) else self.plus(other)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial(self.constant - other, self.terms) if isinstance(other, int) else self.plus(other, -1)

    def __neg__(self) -> Polynomial:
        return ZERO.plus(self, -1)

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        if isinstance(other, int):
            return ZERO.plus(self, other)
        result = ZERO.plus(self, other.constant)
        for right, b in other.terms.items():
            terms: dict[Atom, int] = {Product(left.factors + right.factors): a for left, a in self.terms.items()}
            if self.constant:
                terms[right] = self.constant
            result = result.plus(Polynomial(0, terms), b)
        return result

    def __floordiv__(self, other: Polynomial | int) -> Polynomial:
        """Rounds down. The divisor is positive."""
        divisor = polynomial(other)
        if not self.terms and divisor.number:
            return Polynomial(self.constant // divisor.constant)
        whole, rest = self.split(divisor)
        if rest == 0 or rest.is_below(divisor):
            return whole
        if divisor.number:
            for factor in sorted({gcd(each, divisor.constant) for _, each in rest.monomials()} - {1}, reverse=True):
                coarse, fine = rest.split(factor)
                if fine.is_below(factor):
                    return whole + coarse // (divisor.constant // factor)
        return whole + polynomial(Compound("//", rest, divisor))

    def __mod__(self, other: Polynomial | int) -> Polynomial:
        return self - self // other * other

    def ceildiv(self, other: Polynomial | int) -> Polynomial:
        return (self + other - 1) // other

    def split(self, divisor: Polynomial | Atom | int) -> tuple[Polynomial, Polynomial]:
        """The terms that `divisor` divides, divided, and the other terms."""
        divisor = polynomial(divisor)
        if self == divisor:
            return ONE, ZERO
        if len(monomials := divisor.monomials()) != 1:
            return ZERO, self
        [(wanted, by)] = monomials
        whole = ZERO
        for atoms, coefficient in self.monomials():
            left = list(atoms)
            for atom in wanted:
                if atom in left:
                    left.remove(atom)
            if len(left) + len(wanted) == len(atoms) and coefficient % by == 0:
                whole = whole.plus(product(map(polynomial, left)), coefficient // by)
        return whole, self - whole * divisor

    def is_below(self, limit: Polynomial | int) -> bool:
        """Whether `0 <= self < limit` is known, where need be from the extents of its variables."""
        if self.low < 0:
            return False
        if (self - limit).high < 0:
            return True
        inner = [atom for atom in self.atoms() if not isinstance(atom, Product | Variable)]
        if any(atom.variables or atom.low < 0 for atom in inner) or min(self.terms.values(), default=0) < 0:
            return False
        largest = self.substitute(lambda atom: atom.extent - 1 if isinstance(atom, Variable) else atom)
        return (largest - limit).high < 0

    def modulo(self, modulus: int) -> Polynomial:
        """A congruent polynomial in its simplest form."""
        result = Polynomial(self.constant)
        for atom, coefficient in self.terms.items():
            congruent = atom.dividend if atom.modulus % modulus == 0 else None
            result = result.plus(congruent or polynomial(atom), coefficient)
        terms = {atom: rest for atom, coefficient in result.terms.items() if (rest := coefficient % modulus)}
        return Polynomial(result.constant % modulus, terms)

    def substitute(self, new: Callable[[Atom], Polynomial | Atom | int]) -> Polynomial:
        """With `new(atom)` for each atom that is no `Product` or `Compound`, simplified again."""
        done: dict[Atom, Polynomial] = {}

        def rebuilt(old: Polynomial) -> Polynomial:
            return total(done[atom] * coefficient for atom, coefficient in old.terms.items()) + old.constant

        for atom in self.atoms():
            if isinstance(atom, Compound):
                left, right = map(rebuilt, atom.parts)
                done[atom] = left // right if atom.function == "//" else extreme(atom.function, left, right)
            elif isinstance(atom, Product):
                done[atom] = product(done[factor] for factor in atom.factors)
            else:
                done[atom] = polynomial(new(atom))
        return rebuilt(self)

    def evaluate(self, number: Callable[[Atom], int]) -> int:
        """The value, given that of each atom that is no `Product` or `Compound`. A quotient by 0 is 0."""
        return self.substitute(number).constant

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Polynomial):
            return self.constant == other.constant and self.terms == other.terms
        return not self.terms and self.constant == other

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms.items())) if self.terms else self.constant)

    def __lt__(self, other: Polynomial) -> bool:
        """An order for sorting, which says nothing about the values."""
        return repr(self) < repr(other)

    def __repr__(self) -> str:
        terms = (
            "*".join([str(coefficient)] * (coefficient != 1 or not atoms) + [atom.key for atom in atoms])
            for atoms, coefficient in self.monomials()
        )
        return " + ".join(terms) or "0"


ZERO, ONE = Polynomial(0), Polynomial(1)


def polynomial(value: Polynomial | Atom | int) -> Polynomial:
    if isinstance(value, Atom):
        return Polynomial(0, {value: 1})
    return value if isinstance(value, Polynomial) else Polynomial(value)


def unknown(low: float = -inf, high: float = inf, depth: int = 0, value: Any = None) -> Polynomial:
    return Polynomial(0, {Unknown(low, high, depth, value): 1})


def total(values: Iterable[Polynomial | int]) -> Polynomial:
    return sum(map(polynomial, values), ZERO)


def product(values: Iterable[Polynomial | int]) -> Polynomial:
    result = ONE
    for value in values:
        result = polynomial(value) if result is ONE else result * value
    return result


def extreme(function: str, left: Polynomial, right: Polynomial) -> Polynomial:
    """`min` or `max`."""
    return dominant(function, left, right) or polynomial(Compound(function, left, right))


def dominant(function: str, left: Polynomial, right: Polynomial) -> Polynomial | None:
    """The operand that `min` or `max` always gives, if there is one."""
    excess = left - right
    if excess.low < 0 < excess.high:
        return None
    return left if (excess.low >= 0) == (function == "max") else right


def extreme_bounds(function: str, left: Polynomial, right: Polynomial) -> tuple[float, float]:
    pick = max if function == "max" else min
    return pick(left.low, right.low), pick(left.high, right.high)


def quotient_bounds(dividend: Polynomial, divisor: Polynomial) -> tuple[float, float]:
    """For a positive divisor, rounding down."""
    low, high, by = dividend.low, dividend.high, divisor.number
    if not by:
        return min(low, 0), max(high, 0)
    return low // by if isfinite(low) else low, high // by if isfinite(high) else high
