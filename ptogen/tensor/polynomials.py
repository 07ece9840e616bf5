"""Sizes, positions and offsets as integer polynomials, such as in loop variables and run-time sizes.

A remainder is written `n - d * (n // d)`, so that splitting an index and joining it again cancels by itself.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from ptogen.launch_plan import Dimension, Size, formula

_serials = itertools.count()


class Keyed:
    """Equal and ordered by `key`, which keeps both cheap and the generated code the same from run to run."""

    key: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Keyed) and self.key == other.key

    def __lt__(self, other: Keyed) -> bool:
        return self.key < other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return self.key


class Atom(Keyed):
    """A factor of a term. `variables` are those that its value depends on."""

    variables: frozenset[Variable] = frozenset()
    parts: tuple[Polynomial, ...] = ()


class Variable(Atom):
    """Runs from 0 to `extent - 1`."""

    def __init__(self, extent: Polynomial) -> None:
        self.key = f"v{next(_serials):09}"
        self.extent = extent
        self.variables = frozenset([self])


class Given(Atom):
    """A number that the launcher works out from the caller's arguments."""

    def __init__(self, size: Size) -> None:
        self.key = str(size)
        self.size = size


class Compound(Atom):
    """`//`, `min` or `max` of two polynomials. Make it with `quotient` or `extreme`."""

    def __init__(self, function: str, left: Polynomial, right: Polynomial) -> None:
        self.key = f"{function}({left}, {right})"
        self.function = function
        self.parts = (left, right)
        self.variables = left.variables | right.variables


Monomial = tuple[Atom, ...]


class Polynomial(Keyed):
    def __init__(self, terms: Iterable[tuple[Monomial, int]] = ()) -> None:
        totals: dict[Monomial, int] = {}
        for monomial, factor in terms:
            totals[monomial] = totals.get(monomial, 0) + factor
        self.terms = {monomial: factor for monomial, factor in sorted(totals.items()) if factor}
        spelled = (
            "*".join([str(factor)] * (factor != 1 or not atoms) + [atom.key for atom in atoms])
            for atoms, factor in self.terms.items()
        )
        self.key = " + ".join(spelled) or "0"

    @property
    def number(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    @cached_property
    def variables(self) -> frozenset[Variable]:
        return frozenset().union(*(atom.variables for monomial in self.terms for atom in monomial))

    def atoms(self) -> Iterator[Atom]:
        """Every atom, those inside others too."""
        for monomial in self.terms:
            for atom in monomial:
                yield atom
                for part in atom.parts:
                    yield from part.atoms()

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.terms.items(), *polynomial(other).terms.items()])

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + polynomial(other) * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        pairs = itertools.product(self.terms.items(), polynomial(other).terms.items())
        return Polynomial((tuple(sorted(left + right)), a * b) for (left, a), (right, b) in pairs)

    def __floordiv__(self, other: Polynomial | int) -> Polynomial:
        return quotient(self, polynomial(other))

    def __mod__(self, other: Polynomial | int) -> Polynomial:
        return self - self // other * other

    def stride(self, variable: Variable) -> Polynomial:
        """What multiplies `variable` where it stands by itself, outside any other atom."""
        return divided(self, polynomial(variable))[0]

    def replaced(self, new: Callable[[Atom], Polynomial]) -> Polynomial:
        """With `new(atom)` for each atom that is not a `Compound`, simplified again."""

        def replacement(atom: Atom) -> Polynomial:
            if not isinstance(atom, Compound):
                return new(atom)
            left, right = (part.replaced(new) for part in atom.parts)
            return quotient(left, right) if atom.function == "//" else extreme(atom.function, left, right)

        return total(product(map(replacement, atoms)) * factor for atoms, factor in self.terms.items())

    def estimate(self, unknown: int) -> int:
        """The value if every run-time size were `unknown`."""
        return self.replaced(lambda _: polynomial(unknown)).number or 0

    def as_size(self) -> Size:
        size: Size = 0
        for atoms, factor in self.terms.items():
            term: Size = factor
            for atom in atoms:
                if isinstance(atom, Compound):
                    term = formula("*", term, formula(atom.function, *(part.as_size() for part in atom.parts)))
                else:
                    assert isinstance(atom, Given), "a size depends on nothing but the arguments"
                    term = formula("*", term, atom.size)
            size = formula("+", size, term)
        return size


def polynomial(value: Polynomial | Atom | int) -> Polynomial:
    if isinstance(value, Polynomial):
        return value
    return Polynomial([((), value)] if isinstance(value, int) else [((value,), 1)])


ZERO, ONE = polynomial(0), polynomial(1)
Bindings = Mapping[Variable, Polynomial]


def total(values: Iterable[Polynomial]) -> Polynomial:
    return Polynomial(term for value in values for term in value.terms.items())


def product(values: Iterable[Polynomial]) -> Polynomial:
    result = ONE
    for value in values:
        result = value if result is ONE else result * value
    return result


def divided(dividend: Polynomial, divisor: Polynomial) -> tuple[Polynomial, Polynomial]:
    """The terms that `divisor` divides, divided, and the other terms."""
    if dividend == divisor:
        return ONE, ZERO
    if len(divisor.terms) != 1:
        return ZERO, dividend
    [(wanted, by)] = divisor.terms.items()
    whole, rest = [], []
    for atoms, factor in dividend.terms.items():
        left = list(atoms)
        for atom in wanted:
            if atom in left:
                left.remove(atom)
        if len(left) + len(wanted) == len(atoms) and factor % by == 0:
            whole.append((tuple(left), factor // by))
        else:
            rest.append((atoms, factor))
    return Polynomial(whole), Polynomial(rest)


def quotient(dividend: Polynomial, divisor: Polynomial) -> Polynomial:
    """Rounds down. The divisor is positive."""
    if dividend.number is not None and divisor.number:
        return polynomial(dividend.number // divisor.number)
    whole, rest = divided(dividend, divisor)
    if rest == ZERO or _is_below(rest, divisor):
        return whole
    if divisor.number:
        for factor in sorted({math.gcd(each, divisor.number) for each in rest.terms.values()} - {1}, reverse=True):
            coarse, fine = divided(rest, polynomial(factor))
            if _is_below(fine, polynomial(factor)):
                return whole + coarse // (divisor.number // factor)
    return whole + polynomial(Compound("//", rest, divisor))


def extreme(function: str, left: Polynomial, right: Polynomial) -> Polynomial:
    for small, large in ((left, right), (right, left)):
        if is_non_negative(large - small):
            return small if function == "min" else large
    return polynomial(Compound(function, left, right))


def is_non_negative(value: Polynomial) -> bool:
    """Whether that is known: False says nothing."""
    return all(factor > 0 and all(map(_never_negative, atoms)) for atoms, factor in value.terms.items())


def _never_negative(atom: Atom) -> bool:
    if isinstance(atom, Compound):
        return (any if atom.function == "max" else all)(map(is_non_negative, atom.parts))
    return isinstance(atom, Variable) or (isinstance(atom, Given) and isinstance(atom.size, Dimension))


def _is_below(value: Polynomial, limit: Polynomial) -> bool:
    """Whether `0 <= value < limit` is known."""
    if not is_non_negative(value) or any(atom.variables and not isinstance(atom, Variable) for atom in value.atoms()):
        return False
    largest = value.replaced(lambda atom: atom.extent - 1 if isinstance(atom, Variable) else polynomial(atom))
    return is_non_negative(limit - largest - 1)
