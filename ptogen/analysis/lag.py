"""How integers move from one loop iteration to another."""

from __future__ import annotations

from math import inf

from ptogen.symbolic.polynomials import Atom, Polynomial, Product, polynomial, product, unknown


class Lag:
    """How many iterations of one loop lie between two executions: from `least` to `most`."""

    def __init__(self, counter: Atom | None = None, least: int = 0, most: float = 0) -> None:
        self.counter = counter
        self.least = least
        self.depth = counter.depth if counter else inf  # atoms at least this deep differ between the two
        self._later: dict[Atom, Polynomial] = {}
        if counter:
            self._later[counter] = polynomial(counter) + least + (0 if least == most else unknown(0, most - least))

    @staticmethod
    def into(counter: Atom, iteration: int) -> Lag:
        """From before a loop to one of its iterations."""
        lag = Lag()
        lag._later[counter] = Polynomial(iteration)
        return lag

    def later(self, number: Polynomial) -> Polynomial:
        """The number as the later execution sees it, in terms that can be compared with the earlier one's."""
        if not (self._later and number.terms):
            return number
        total = Polynomial(number.constant)
        for atom, coefficient in number.terms.items():
            if atom.depth >= self.depth and atom not in self._later:
                is_product = isinstance(atom, Product)
                self._later[atom] = product(map(self.later, atom.parts)) if is_product else unknown(atom.low, atom.high)
            total = total.plus(self._later.get(atom) or polynomial(atom), coefficient)
        return total


SAME_ITERATION = Lag()
