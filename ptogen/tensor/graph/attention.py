"""Recognises a product whose left factor is a softmax along the summed axis, so that its weights need no memory."""

import math

from ptogen.ir.types import BF16, F16, F32
from ptogen.symbolic.polynomials import Variable, polynomial
from ptogen.tensor.graph.expressions import (
    Apply,
    Attention,
    Constant,
    Expression,
    Product,
    Read,
    Reduction,
    Rewriter,
    uncast,
)
from ptogen.tensor.graph.formulas import Formulas
from ptogen.tensor.graph.nests import unwidened

_WIDEST_VALUES = 512  # the weights are computed again for each tile of a value's elements


def as_attention(product: Product) -> Attention | None:
    [key, *others], (first, second) = product.bound, product.operands
    for weight, value in () if others else ((first, second), (second, first)):
        widths = [each.extent.number or 1 for each in value.variables - weight.variables]
        dtype = unwidened(weight).dtype
        is_worth_it = widths and math.prod(widths) <= _WIDEST_VALUES and dtype in (F16, BF16, F32)
        if is_worth_it and (softmax := _softmax(weight, key)):
            score, spares = softmax
            return Attention(F32, product.location, dtype, spares, operands=(score, value), bound=product.bound)
    return None


def spelled_out(attention: Attention) -> Expression:
    """The same by plain reductions, for a kernel that cannot have the cube."""
    f, (score, value), [key] = Formulas(attention.location), attention.operands, attention.bound

    def over_keys(function: str, term: Expression) -> Expression:
        own = Variable(key.extent)
        return Reduction(F32, f.location, function, operands=(Rewriter({key: polynomial(own)})(term),), bound=(own,))

    score = f.convert(score, F32)
    power = f.map("exp", f.map("subf", score, f.map("maximumf", over_keys("maximumf", score), Attention.LOWEST)))
    total = f.map("maximumf", over_keys("addf", power), float(attention.spares_masked_rows))
    return f.map("divf", over_keys("addf", f.map("mulf", power, value)), total)


def _softmax(weight: Expression, key: Variable) -> tuple[Expression, bool] | None:
    """The score of `exp(score - maximum) / sum`, and whether a row of nothing but -inf gives zeros."""
    if not (quotient := _applied(weight, "divf")):
        return None
    total, is_total_guarded = _unguarded(quotient[1], 0, 1)
    term = _term(total, key, "addf")
    power = _power(quotient[0], key)
    if not (term and power) or _power(term, key) != power or power[1] != is_total_guarded:
        return None
    return power


def _power(expression: Expression, key: Variable) -> tuple[Expression, bool] | None:
    exponent = _applied(expression, "exp")
    difference = exponent and _applied(exponent[0], "subf")
    if not difference:
        return None
    score, (largest, is_guarded) = _through_views(difference[0]), _unguarded(difference[1], -math.inf, 0)
    term = _term(largest, key, "maximumf", "maxnumf")
    return (score, is_guarded) if term and key in score.variables and _through_views(term) == score else None


def _term(total: Expression, key: Variable, *functions: str) -> Expression | None:
    """The term at `key`, of a reduction over all keys."""
    if not (isinstance(total, Reduction) and total.function in functions) or key in total.variables:
        return None
    if [each.extent for each in total.bound] != [key.extent]:
        return None
    return Rewriter({total.bound[0]: polynomial(key)})(total.operands[0])


def _unguarded(expression: Expression, special: float, instead: float) -> tuple[Expression, bool]:
    """The x of `x == special ? instead : x`, and whether the expression has that form."""
    choice = _applied(expression, "select")
    test = choice and _applied(choice[0], "cmpf.oeq")
    if choice and test and _core(test[0]) == _core(choice[2]):
        numbers = [each.number for each in (test[1], choice[1]) if isinstance(each, Constant)]
        if numbers == [special, instead]:
            return _core(choice[2]), True
    return _core(expression), False


def _applied(expression: Expression, function: str) -> tuple[Expression, ...] | None:
    core = _core(expression)
    return core.operands if isinstance(core, Apply) and core.function == function else None


def _core(expression: Expression) -> Expression:
    """What computes the value, behind any views and changes of precision."""
    while isinstance(expression := uncast(expression), Read) and expression.tensor.is_formula:
        expression = expression.formula(expression.tensor.pieces[0].value)
    return expression


def _through_views(expression: Expression) -> Expression:
    while isinstance(expression := unwidened(expression), Read) and expression.tensor.is_formula:
        value = expression.tensor.pieces[0].value
        if not isinstance(unwidened(value), Read):
            break
        expression = expression.formula(value)
    return expression
