"""Integer scalars as polynomials in the values that are no sum or product, for telling when two are equal."""

from collections import Counter

from ptogen.tensor.block import ops
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.values import Index, Value

# The factor of each product of unknowns; none is zero.
Polynomial = dict[tuple[Value, ...], int]
_DEEPEST, _MOST_TERMS = 10, 16


def polynomial(index: Index, depth: int = _DEEPEST) -> Polynomial:
    """It takes it that nothing overflows."""
    number = index if isinstance(index, int) else constant_of(index)
    if number is not None:
        return {(): int(number)} if number else {}
    assert isinstance(index, Value)
    op = index.op
    if not (isinstance(op, ops.Map) and op.function in ("addi", "subi", "muli", "extsi") and depth):
        return {(index,): 1}
    first, *others = (polynomial(operand, depth - 1) for operand in op.operands)
    if not others:
        return first
    result = product(first, others[0]) if op.function == "muli" else combined(first, others[0], op.function == "subi")
    return result if len(result) <= _MOST_TERMS else {(index,): 1}


def combined(left: Polynomial, right: Polynomial, subtracts: bool = False) -> Polynomial:
    total = Counter(left)
    (total.subtract if subtracts else total.update)(right)
    return {term: factor for term, factor in total.items() if factor}


def product(left: Polynomial, right: Polynomial) -> Polynomial:
    total: Polynomial = {}
    for term, factor in left.items():
        total = combined(total, {tuple(sorted(term + other, key=id)): factor * right[other] for other in right})
    return total
