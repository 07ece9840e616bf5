"""Decides whether some stores make one kernel that computes nothing twice, and which loops become its two lanes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ptogen.symbolic.polynomials import ONE, Compound, Polynomial, Variable
from ptogen.tensor.block.access import WIDEST_STEP
from ptogen.tensor.graph.domains import Domain, straightened
from ptogen.tensor.graph.expressions import (
    Apply,
    Attention,
    Expression,
    Fold,
    Lookup,
    Padded,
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
_LONGEST_GATHER = 32  # a gather's cost is by the element, so a longer one saves nothing more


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
    on_cube: bool = False

    @cached_property
    def expressions(self) -> Sequence[Expression]:
        return list(walk(part for store in self.stores for part in store.parts))

    @property
    def is_padding(self) -> bool:
        return isinstance(self.stores[0].value, Padded)

    @property
    def attention(self) -> Attention | None:
        return next((each for each in self.expressions if isinstance(each, Attention)), None)

    def reads(self) -> list[Tensor]:
        return sorted({each.tensor for each in self.expressions if isinstance(each, Read)})

    def writes(self) -> list[Tensor]:
        return sorted({store.target.tensor for store in self.stores})


@dataclass(frozen=True)
class Bundle:
    """Small copies that do not depend on each other, in one kernel. Each has its own programs."""

    nests: tuple[Nest, ...]

    def reads(self) -> list[Tensor]:
        return sorted({each for nest in self.nests for each in nest.reads()})

    def writes(self) -> list[Tensor]:
        return sorted({each for nest in self.nests for each in nest.writes()})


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
    longest = max(map(len, map(repr, {index for each in everything for index in each.indices})), default=0)
    return len(everything) > _MOST_EXPRESSIONS or longest > _LONGEST_INDEX


def nest_of(variables: Domain, stores: Sequence[Store], insist: bool = False) -> Nest | None:
    """None if the stores should not be one kernel. With `insist`, a kernel that is right, though it may be slow."""
    if not insist and is_unwieldy([store.value for store in stores]):
        return None
    variables, roots = straightened(variables, [part for store in stores for part in (store.target, store.value)])
    targets = [root for root in roots[::2] if isinstance(root, Read)]
    stores = tuple(map(Store, targets, roots[1::2], (store.adds for store in stores)))
    everything = list(walk(roots))
    products = [each for each in everything if isinstance(each, Product | Attention)]
    sums = [each for each in everything if isinstance(each, Reduction | Fold)]
    padded = [each for each in everything if isinstance(each, Padded)]
    if padded and (products or sums) and not insist:
        return None
    is_for_cube = products and not (sums or padded) and all(each.variables == set(variables) for each in targets)
    if is_for_cube and (lanes := _cube_lanes(variables, products, insist)):
        return Nest(variables, stores, lanes, (), on_cube=True)
    whole = frozenset(variables)
    unused = {whole - each.variables for each in (*sums, *products, *targets)} - {frozenset()}
    is_sound = len(unused) <= 1 and all(each.variables <= whole for each in (*sums, *products))
    if not insist and (products or not is_sound):
        return None
    swept = tuple(variable for variable in variables if is_sound and any(variable in each for each in unused))
    reads = [each for each in everything if isinstance(each, Read)]
    # A tile is cut down to what lies inside the padding, so no margin may cross it diagonally.
    margins = [index.variables for each in padded for index in each.indices]
    tied = frozenset().union(*(each for each in margins if not each.isdisjoint(variables[-1:])))
    free = (*(each for each in variables[:-1] if each not in tied), *variables[-1:])
    row, column = _vector_lanes(free, swept, [*sums, *products], reads)
    if swept and row and column and not insist:
        stepped = (each for total in sums if total.variables >= {row, column} for each in total.bound)
        if any(_gathers(reads, (row, column), each) for each in stepped):
            return None
    return Nest(variables, stores, (row, column), swept)


def _gathers(reads: Sequence[Read], lanes: Domain, summed: Variable) -> bool:
    """Whether a tile on these two lanes would take one element from each of many rows that run along `summed`."""
    addresses = [read.address for read in reads if len(lanes) == 2 and stride(read.address, summed) == ONE]
    steps = ([abs(estimate(stride(address, lane))) for lane in lanes] for address in addresses)
    return any(down > 1 and across > WIDEST_STEP for down, across in steps)


def best_lane(total: Expression) -> Variable:
    """The bound variable to take a tile at a time: a long one, along which memory is contiguous."""
    reads = [each for each in walk(total.operands) if isinstance(each, Read)]

    def merit(variable: Variable) -> int:
        if any(stride(read.address, variable) == ONE for read in reads):
            return 8 * length(variable)
        return min(length(variable), _LONGEST_GATHER) if isinstance(total, Reduction) else length(variable)

    return max(total.bound, key=merit)


def cube_factors(product: Expression, row: Variable | None, column: Variable | None) -> tuple[Read, Read] | None:
    """The left and right matrices, if both can go to the cube straight from memory. The left may have no rows."""
    factors = [factor for factor in map(unwidened, product.operands) if isinstance(factor, Read)]
    moving = {each for each in (row, column, *product.bound) if each}
    if len(factors) < 2 or not all(_is_matrix(each, product.bound, moving) for each in factors):
        return None
    for left, right in (factors, factors[::-1]):
        own = left.variables - right.variables
        if column in right.variables - left.variables and (row in own if row else not own):
            return left, right
    return None


def _is_matrix(read: Read, bound: Domain, moving: set[Variable]) -> bool:
    is_uneven = any(isinstance(atom, Compound | Lookup) and atom.variables & moving for atom in read.address.atoms())
    return not is_uneven and read.variables.issuperset(bound)


def _cube_lanes(
    variables: Domain, totals: Sequence[Expression], insist: bool
) -> tuple[Variable | None, Variable] | None:
    products = [each for each in totals if isinstance(each, Product)]
    attentions = [each for each in totals if isinstance(each, Attention)]
    if any(each.variables != set(variables) for each in attentions or products):
        return None
    if len(attentions) > 1 or (len(products) > (1 if attentions else _MOST_PRODUCTS) and (attentions or not insist)):
        return None

    def suits(product: Product, row: Variable | None, column: Variable) -> bool:
        factors, lanes = cube_factors(product, row, column), [row, column, *product.bound]
        # A matrix that is contiguous neither way is gathered, which is better done once than for each tile.
        contiguous = (any(each and stride(factor.address, each) == ONE for each in lanes) for factor in factors or ())
        return bool(factors) and (insist or all(contiguous))

    def suits_attention(attention: Attention, row: Variable | None, column: Variable) -> bool:
        score, value, [key] = attention.operands[0], unwidened(attention.operands[1]), attention.bound
        own = score.variables - value.variables
        is_matrix = isinstance(value, Read) and _is_matrix(value, (key, column), {key, column})
        has_lanes = column not in score.variables and (row in own if row else not own)
        return is_matrix and has_lanes and all(suits(each, row, key) for each in products)

    for column in reversed(variables):
        for row in (*sorted(variables, key=length)[::-1], None):
            if attentions and suits_attention(attentions[0], row, column):
                return row, column
            if not attentions and all(suits(each, row, column) for each in products):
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
    bound = [each for part in sums if not isinstance(part, Fold) for each in part.bound]
    reduced = [each for each in bound if length(each) >= _WINDOW or _gathers(reads, variables[-2:], each)]
    if not reduced:
        return best(variables[:-1]), last
    is_along_rows = any(map(contiguous, reduced))
    return (best(variables), None) if is_along_rows else (None, last)
