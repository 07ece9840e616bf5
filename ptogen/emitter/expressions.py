"""C++ expressions that know when they need parentheses."""

from collections.abc import Iterable
from typing import NamedTuple

from ptogen.emitter.spelling import integer_literal
from ptogen.symbolic.folding import wrap

ATOM, UNARY, PRODUCT, SUM, LOOSE = range(5)
_LEVELS = {"*": PRODUCT, "/": PRODUCT, "%": PRODUCT, "+": SUM, "-": SUM}


class Expr(NamedTuple):
    text: str
    level: int = ATOM

    def within(self, level: int) -> str:
        """The text as an operand, where anything that binds more loosely than `level` needs parentheses."""
        return self.text if self.level <= level else f"({self.text})"


Size = int | Expr  # a 64-bit integer that may be known


def expression(size: Size) -> Expr:
    return size if isinstance(size, Expr) else Expr(integer_literal(size), UNARY if size < 0 else ATOM)


def text_of(size: Size) -> str:
    return size.text if isinstance(size, Expr) else integer_literal(size)


def binary(lhs: Expr, operator: str, rhs: Expr) -> Expr:
    level = _LEVELS.get(operator)
    if level is not None:
        return Expr(f"{lhs.within(level)} {operator} {rhs.within(level - 1)}", level)
    # Shifts, bit operations and logic get parentheses wherever a reader might hesitate.
    inner = SUM if operator in ("==", "!=", "<", "<=", ">", ">=") else UNARY
    return Expr(f"{lhs.within(inner)} {operator} {rhs.within(inner)}", LOOSE)


def unary(operator: str, operand: Expr) -> Expr:
    return Expr(operator + operand.within(ATOM), UNARY)


def call(function: str, *arguments: Expr) -> Expr:
    return Expr(f"{function}({', '.join([argument.text for argument in arguments])})")


def choice(condition: Expr, yes: Expr, no: Expr) -> Expr:
    return Expr(f"{condition.within(SUM)} ? {yes.within(SUM)} : {no.within(SUM)}", LOOSE)


def product(lhs: Size, rhs: Size) -> Size:
    if isinstance(lhs, int):
        lhs, rhs = rhs, lhs
    if isinstance(lhs, int) and isinstance(rhs, int):
        return wrap(lhs * rhs, 64)
    return lhs if rhs == 1 else 0 if rhs == 0 else binary(expression(lhs), "*", expression(rhs))


def total(terms: Iterable[Size]) -> Size:
    """The sum, with the known terms gathered at the end."""
    known, result = 0, None
    for term in terms:
        if isinstance(term, int):
            known = wrap(known + term, 64)
        else:
            result = term if result is None else binary(result, "+", term)
    if result is None:
        return known
    return binary(result, "+", expression(known)) if known else result
