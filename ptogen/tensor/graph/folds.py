"""Recognises sums, extrema, their positions and matrix products in the step of a recurrence."""

import math
from collections.abc import Sequence

from ptogen.ir.types import F32, I8, I32, ScalarType
from ptogen.symbolic.polynomials import Variable, polynomial
from ptogen.tensor.frontends.semantics.scalars import identity
from ptogen.tensor.graph.attention import as_attention
from ptogen.tensor.graph.domains import Domain
from ptogen.tensor.graph.expressions import (
    Apply,
    Expression,
    Fold,
    Piece,
    Position,
    Product,
    Read,
    Reduction,
    Rewriter,
    State,
    Tensor,
    walk,
)
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.nests import unwidened
from ptogen.tensor.graph.windows import unfolded, windows_of

_SPREAD_FROM = 1 << 18  # elements
_EXTREMA = {"maximumf", "maxnumf", "maxsi", "minimumf", "minnumf", "minsi"}
_ASSOCIATIVE = _EXTREMA | {"addf", "addi", "mulf", "muli", "andi", "ori", "xori", "maxui", "minui"}
_STRICTLY_BETTER = {"cmpf.ogt": "max", "cmpi.sgt": "max", "cmpf.olt": "min", "cmpi.slt": "min"}


def states_of(f: Formulas, bound: Domain, dtypes: Sequence[ScalarType]) -> list[Expression]:
    positions = tuple(map(polynomial, bound))
    return [State(dtype, f.location, number, indices=positions) for number, dtype in enumerate(dtypes)]


def folded(
    f: Formulas, bound: Domain, firsts: Sequence[Expression | None], nexts: Sequence[Expression]
) -> list[Expression]:
    """The last states. `nexts` are in terms of `states_of`; a first state of None is the function's identity."""
    states = states_of(f, bound, [each.dtype for each in nexts])
    starts = [first or f.constant(0, state.dtype) for first, state in zip(firsts, states, strict=True)]
    if not bound:
        known = dict(zip(states, starts, strict=True))
        once = Rewriter({}, lambda each: known.get(each, each))
        terms = [
            _term(step, state, states) if first is None else None
            for step, state, first in zip(nexts, states, firsts, strict=True)
        ]
        return [term[1] if term else once(step) for term, step in zip(terms, nexts, strict=True)]
    terms = [_term(step, state, states) for step, state in zip(nexts, states, strict=True)]
    results = []
    for number, (term, first) in enumerate(zip(terms, firsts, strict=True)):
        if term:
            result = _total(f, bound, *term, first)
        else:
            general = Fold(states[number].dtype, f.location, number, operands=(*starts, *nexts), bound=bound)
            result = _position_of_extremum(f, bound, number, nexts, starts, states) or general
        results.append(result)
    return results


def _term(step: Expression, state: Expression, states: Sequence[Expression]) -> tuple[str, Expression] | None:
    """The function and the other operand, if the step is `function(state, what depends on no state)`."""
    if isinstance(step, Apply) and step.function in _ASSOCIATIVE:
        for own, other in (step.operands, step.operands[::-1]):
            if own == state and not any(each in states for each in walk([other])):
                return step.function, other
    return None


def _total(f: Formulas, bound: Domain, function: str, term: Expression, first: Expression | None) -> Expression:
    dtype = term.dtype
    wide = F32 if function in ("addf", "mulf") else dtype
    total: Expression
    if function.startswith("add") and (matrices := _matrices(term, bound)):
        factors, summed = matrices
        operands = tuple(f.convert(factor, wide) for factor in factors)
        product = Product(wide, f.location, summed[0], operands=operands, bound=summed)
        total = as_attention(product) or product
    elif _is_worth_spreading(term, bound):
        total = Reduction(
            wide, f.location, function, operands=(_rows(f, bound, function, f.convert(term, wide)),), bound=bound[:1]
        )
    else:
        total = Reduction(wide, f.location, function, operands=(f.convert(term, wide),), bound=bound)
    if first is not None and f.number(first) != identity(function, dtype):
        total = f.map(function, total, f.convert(first, wide))
    return f.convert(total, dtype)


def _is_worth_spreading(term: Expression, bound: Domain) -> bool:
    """A large reduction to one number, which a single core would otherwise do alone."""
    sizes = [variable.extent.number or 0 for variable in bound]
    return len(bound) > 1 and term.variables == set(bound) and math.prod(sizes) >= _SPREAD_FROM


def _rows(f: Formulas, bound: Domain, function: str, term: Expression) -> Expression:
    """An element of a new tensor that holds the reduction over all but the first variable."""
    row = Variable(bound[0].extent)
    inner = Rewriter({bound[0]: polynomial(row)})(term)
    tensor = Tensor(term.dtype, [row.extent], "partial", f.location)
    tensor.pieces = [
        Piece(
            (row,), (polynomial(row),), Reduction(term.dtype, f.location, function, operands=(inner,), bound=bound[1:])
        )
    ]
    return Read(term.dtype, f.location, tensor, indices=(polynomial(bound[0]),))


def _matrices(term: Expression, bound: Domain) -> tuple[Sequence[Expression], Domain] | None:
    """The factors and what they are summed over, if the cube multiplies their type and one has an axis of its own."""
    if not isinstance(term, Apply) or term.function not in ("mulf", "muli"):
        return None
    factors = list(map(unwidened, term.operands))
    if any(not isinstance(each, Read) or not (each.dtype.is_float or each.dtype is I8) for each in factors):
        return None
    if term.function == "muli" and term.dtype is not I32:
        return None
    left, right = sorted((each for each in factors if isinstance(each, Read)), key=lambda each: not windows_of(each))
    if left.variables == right.variables or not left.variables & right.variables >= set(bound):
        return None
    windows = windows_of(left)
    if any(len(index.variables) > 1 and index not in windows for index in (*left.indices, *right.indices)):
        return None
    if not windows:
        return factors, bound
    # Without channels to sum or to make, each element would be copied only to be multiplied once.
    is_depthwise = right.variables <= left.variables and all(
        any(v in each.variables for each in windows) for v in bound
    )
    return None if is_depthwise else unfolded(left, right, bound)


def _position_of_extremum(
    f: Formulas,
    bound: Domain,
    number: int,
    nexts: Sequence[Expression],
    starts: Sequence[Expression],
    states: Sequence[Expression],
) -> Expression | None:
    """`position = element > best ? here : position`, as two reductions that each work on whole rows."""
    step = nexts[number]
    if not isinstance(step, Apply) or step.function != "select" or step.operands[2] != states[number]:
        return None
    test, here, _ = step.operands
    if not (isinstance(test, Apply) and test.operands[-1] in states and isinstance(here, Position)):
        return None
    other = states.index(test.operands[-1])
    term = _term(nexts[other], states[other], states)
    if (
        not term
        or term[0] not in _EXTREMA
        or (term[0][:3], term[1]) != (_STRICTLY_BETTER.get(test.function), test.operands[0])
    ):
        return None
    if list(here.indices) != [polynomial(variable) for variable in bound]:
        return None
    function, element = term
    if function.endswith("imumf"):  # from the first NaN on the best is NaN, and no element compares as better
        first = Variable(bound[0].extent)
        there = Rewriter({bound[0]: polynomial(first)})(element)
        places = f.map("select", f.map("cmpf.oeq", there, there), 2**31 - 1, f.position(polynomial(first), I32))
        end = Reduction(I32, f.location, "minsi", operands=(places,), bound=(first,))
        is_before = f.map("cmpi.slt", f.position(polynomial(bound[0]), I32), end)
        element = f.map("select", is_before, element, identity(function, element.dtype))
    best = Reduction(element.dtype, f.location, function, operands=(element,), bound=bound)
    again = Variable(bound[0].extent)
    element = Rewriter({bound[0]: polynomial(again)})(element)
    is_best = f.map("cmpf.oeq" if element.dtype.is_float else "cmpi.eq", element, best)
    places = f.map("select", is_best, f.position(polynomial(again), I32), 2**31 - 1)
    place = Reduction(I32, f.location, "minsi", operands=(places,), bound=(again,))
    return f.map("select", f.map(test.function, best, starts[other]), f.convert(place, step.dtype), starts[number])
