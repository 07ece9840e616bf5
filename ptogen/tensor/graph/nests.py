"""Decides whether some stores make one kernel that computes nothing twice, and which loops become its two lanes."""

from collections.abc import Sequence
from dataclasses import dataclass

from ptogen.symbolic.polynomials import ONE, Compound, Polynomial, Variable
from ptogen.tensor.graph.domains import Domain, straightened
from ptogen.tensor.graph.expressions import (
    Apply,
    Expression,
    Fold,
    Lookup,
    Product,
    Read,
    Reduction,
    Tensor,
    stride,
    walk,
)

NOMINAL_SIZE = 1024  # stands for a run-time size where a choice needs a number
_MOST_EXPRESSIONS = 150
_LONGEST_INDEX = 600  # characters
_MOST_PRODUCTS = 2
_WINDOW = 16  # a reduction shorter than this is cheaper one step at a time, on a full tile


@dataclass(frozen=True)
class Store:
    target: Read
    value: Expression
    adds: bool = False

    @property
    def parts(self) -> tuple[Expression, ...]:
        return (self.value, *self.target.children)


@dataclass(frozen=True)
class Nest:
    """One kernel. `lanes` are the variables along a tile's rows and columns.

    `swept` are the variables that the reductions do not depend on. One program covers all their values, as it does
    the columns of a softmax. The other variables make the grid.
    """

    variables: Domain
    stores: tuple[Store, ...]
    lanes: tuple[Variable | None, Variable | None]
    swept: Domain

    def expressions(self) -> list[Expression]:
        return list(walk(part for store in self.stores for part in store.parts))

    def reads(self) -> list[Tensor]:
        return sorted({each.tensor for each in self.expressions() if isinstance(each, Read)})

    def writes(self) -> list[Tensor]:
        return sorted({store.target.tensor for store in self.stores})


def estimate(size: Polynomial) -> int:
    return size.evaluate(lambda _: NOMINAL_SIZE) if size.terms else size.constant


def length(variable: Variable) -> int:
    return estimate(variable.extent)


def unwidened(expression: Expression) -> Expression:
    while isinstance(expression, Apply) and expression.function in ("extf", "extsi"):
        expression = expression.operands[0]
    return expression


def is_unwieldy(roots: Sequence[Expression]) -> bool:
    """Too much for one kernel. Reshapes that alternate with transposes would double an index at each step."""
    everything = list(walk(roots))
    longest = max((len(repr(index)) for each in everything for index in each.indices), default=0)
    return len(everything) > _MOST_EXPRESSIONS or longest > _LONGEST_INDEX


def nest_of(variables: Domain, stores: Sequence[Store], insist: bool = False) -> Nest | None:
    """None if the stores should not be one kernel. With `insist`, a kernel that is right, though it may be slow."""
    if not insist and is_unwieldy([store.value for store in stores]):
        return None
    variables, roots = straightened(variables, [part for store in stores for part in (store.target, store.value)])
    targets = [root for root in roots[::2] if isinstance(root, Read)]
    stores = tuple(map(Store, targets, roots[1::2], (store.adds for store in stores)))
    everything = list(walk(roots))
    products = [each for each in everything if isinstance(each, Product)]
    sums = [each for each in everything if isinstance(each, Reduction | Fold)]
    whole = frozenset(variables)
    unused = {whole - each.variables for each in (*sums, *products, *targets)} - {frozenset()}
    is_sound = len(unused) <= 1 and all(each.variables <= whole for each in (*sums, *products))
    if products:
        lanes = _product_lanes(variables, products)
        if lanes and is_sound and not unused and not sums and len(products) <= _MOST_PRODUCTS:
            return Nest(variables, stores, lanes, ())
    if not insist and (products or not is_sound):
        return None
    swept = tuple(variable for variable in variables if is_sound and any(variable in each for each in unused))
    reads = [each for each in everything if isinstance(each, Read)]
    return Nest(variables, stores, _vector_lanes(variables, swept, [*sums, *products], reads), swept)


def cube_factors(product: Expression, row: Variable | None, column: Variable | None) -> tuple[Read, Read] | None:
    """The left and right matrices, if both can go to the cube straight from memory."""
    factors = [factor for factor in map(unwidened, product.operands) if isinstance(factor, Read)]
    if len(factors) < 2 or row is None or column is None:
        return None
    moving = {row, column, *product.bound}
    for factor in factors:
        if not factor.variables.issuperset(product.bound):
            return None
        if any(isinstance(atom, Compound | Lookup) and atom.variables & moving for atom in factor.address.atoms()):
            return None
    for left, right in (factors, factors[::-1]):
        if left.variables & {row, column} == {row} and right.variables & {row, column} == {column}:
            return left, right
    return None


def _product_lanes(variables: Domain, products: list[Product]) -> tuple[Variable, Variable] | None:
    for column in reversed(variables):
        for row in sorted(variables, key=length)[::-1]:
            if row is not column and all(cube_factors(product, row, column) for product in products):
                return row, column
    return None


def _vector_lanes(
    variables: Domain, swept: Domain, sums: list[Expression], reads: list[Read]
) -> tuple[Variable | None, Variable | None]:
    def contiguous(variable: Variable) -> int:
        return sum(stride(read.address, variable) == ONE for read in reads)

    def best(candidates: Sequence[Variable]) -> Variable | None:
        return max(reversed(candidates), key=lambda each: (contiguous(each) > 0, length(each)), default=None)

    if not variables:
        return None, None
    last, kept = variables[-1], [variable for variable in variables if variable not in swept]
    if swept:
        return (best(kept), last) if last in swept else (best(swept), last)
    reduced = [each for part in sums if not isinstance(part, Fold) for each in part.bound if length(each) >= _WINDOW]
    if not reduced:
        return best(variables[:-1]), last
    is_along_rows = any(map(contiguous, reduced))
    return (best(variables), None) if is_along_rows else (None, last)
