"""Integer scalars as polynomials in the values that are no sum or product, for telling when two are equal."""

import operator
from collections.abc import Callable, Iterable

from ptogen.tensor.block import ops
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.values import Index, Value
from ptogen.tensor.polynomials import Atom, Polynomial, polynomial

_DEEPEST, _MOST_TERMS = 10, 16
_FUNCTIONS: dict[str, Callable[..., Polynomial]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "extsi": polynomial,
}


class Unknown(Atom):
    def __init__(self, value: Value) -> None:
        self.key = f"u{id(value)}"
        self.value = value


def expanded(index: Index, depth: int = _DEEPEST) -> Polynomial:
    """It takes it that nothing overflows."""
    number = index if isinstance(index, int) else constant_of(index)
    if number is not None:
        return polynomial(int(number))
    assert isinstance(index, Value)
    if isinstance(op := index.op, ops.Map) and op.function in _FUNCTIONS and depth:
        result = _FUNCTIONS[op.function](*(expanded(operand, depth - 1) for operand in op.operands))
        if len(result.terms) <= _MOST_TERMS:
            return result
    return polynomial(Unknown(index))


def unknowns(atoms: Iterable[Atom]) -> list[Value]:
    return [atom.value for atom in atoms if isinstance(atom, Unknown)]
