"""Reshapes loops so that addresses are strided: splits a variable that is divided, and joins those that run as one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from ptogen.symbolic.polynomials import ONE, ZERO, Compound, Polynomial, Variable, polynomial
from ptogen.tensor.graph.expressions import Bindings, Expression, Product, Read, Reduction, Rewriter, stride, walk

Domain = tuple[Variable, ...]


def straightened(variables: Domain, roots: Sequence[Expression]) -> tuple[Domain, list[Expression]]:
    """The same expressions over as few variables as keeps their addresses linear. Inner sums get the same."""
    variables, roots = _straightened(variables, roots)
    if any(each.bound[1:] or _is_divided(each) for each in walk(roots)):
        roots = list(map(Rewriter({}, _with_straight_sum), roots))
    return variables, list(roots)


def _is_divided(expression: Expression) -> bool:
    return any(atom.parts for index in expression.indices for atom in index.terms)


def _with_straight_sum(expression: Expression) -> Expression:
    if not isinstance(expression, Reduction | Product):
        return expression
    bound, operands = _straightened(expression.bound, expression.operands)
    return expression if bound == expression.bound else replace(expression, bound=bound, operands=tuple(operands))


def _straightened(variables: Domain, roots: Sequence[Expression]) -> tuple[Domain, Sequence[Expression]]:
    positions = list(_positions(roots))
    for step in (_split, _joined):
        while change := step(variables, positions):
            variables, bindings = change
            roots = list(map(Rewriter(bindings), roots))
            positions = list(_positions(roots))
    return variables, roots


def _positions(roots: Sequence[Expression]) -> Iterator[Polynomial]:
    """Every polynomial whose value matters."""
    indices = (index for each in walk(roots) for index in ([each.address] if isinstance(each, Read) else each.indices))
    for index in dict.fromkeys(indices):
        yield index
        yield from (part for atom in index.atoms() if isinstance(atom, Compound) for part in atom.parts)


def _split(variables: Domain, positions: list[Polynomial]) -> tuple[Domain, Bindings] | None:
    quotients = (atom for each in positions for atom in each.atoms() if isinstance(atom, Compound))
    for dividend, divisor in (atom.parts for atom in quotients if atom.function == "//"):
        for place, variable in enumerate(variables):
            inner, rest = divisor.split(stride(dividend, variable))
            outer, left_over = variable.extent.split(inner)
            if rest == left_over == ZERO and ONE not in (inner, outer) and (inner.number or 1) > 0:
                parts = Variable(outer), Variable(inner)
                joined = polynomial(parts[0]) * inner + polynomial(parts[1])
                return (*variables[:place], *parts, *variables[place + 1 :]), {variable: joined}
    return None


def _joined(variables: Domain, positions: list[Polynomial]) -> tuple[Domain, Bindings] | None:
    for outer, inner in permutations(variables, 2):
        if all(stride(each, outer) == stride(each, inner) * inner.extent for each in positions):
            both = Variable(outer.extent * inner.extent)
            kept = tuple(both if variable is inner else variable for variable in variables if variable is not outer)
            return kept, {outer: ZERO, inner: polynomial(both)}
    return None
