"""Integer terms in a normal form, so that folding a constant or reordering a sum changes nothing.

Sums and products are kept modulo 2**64, where signed and unsigned agree. A narrower value is a `wrap` of such a sum.
"""

from collections import Counter

from ptogen.diff.terms import BOOL, WORD, Int, Term, combine_fields, term
from ptogen.symbolic.folding import evaluate

Polynomial = dict[Term | None, int]  # None stands for the constant part
_MAX_EXPANSION = 64
_FOLDS = {"/": "div{}i", "%": "rem{}i", ">>": "shr{}i", "&": "andi", "|": "ori", "^": "xori"}


def integer(number: int) -> Term:
    return term("integer", WORD.wrap(number))


def _polynomial(value: Term) -> Polynomial:
    if value.kind == "sum":
        return dict(zip((*value.parts, None), value.detail, strict=True))
    return {None: value.detail} if value.kind == "integer" else {value: 1}


def _in_order(values: list[Term]) -> list[Term]:
    return sorted(values, key=lambda value: value.serial)


def _sum(polynomial: Polynomial, width: Int = WORD) -> Term:
    constant = width.wrap(polynomial.get(None, 0))
    parts = _in_order([part for part, factor in polynomial.items() if part and width.wrap(factor)])
    factors = [width.wrap(polynomial[part]) for part in parts]
    if not parts:
        return integer(constant)
    return parts[0] if factors == [1] and not constant else term("sum", (*factors, constant), *parts)


def add(lhs: Term, rhs: Term, factor: int = 1) -> Term:
    total = Counter(_polynomial(lhs))
    total.update({part: factor * weight for part, weight in _polynomial(rhs).items()})
    return _sum(total)


def _factors(value: Term | None) -> list[Term]:
    return [] if value is None else list(value.parts) if value.kind == "*" else [value]


def multiply(lhs: Term, rhs: Term) -> Term:
    left, right = _polynomial(lhs), _polynomial(rhs)
    if len(left) * len(right) > _MAX_EXPANSION or len(lhs.parts) + len(rhs.parts) > _MAX_EXPANSION:
        return term("product", None, *_in_order([lhs, rhs]))
    total: Counter[Term | None] = Counter()
    for first, first_weight in left.items():
        for second, second_weight in right.items():
            factors = _in_order(_factors(first) + _factors(second))
            part = term("*", None, *factors) if len(factors) > 1 else factors[0] if factors else None
            total[part] += first_weight * second_weight
    return _sum(total)


def _low_bits(value: Term, bits: int) -> Term:
    """The value without the wraps that cannot change its low bits."""
    if value.kind == "wrap" and value.detail.bits >= bits:
        return _low_bits(value.parts[0], bits)
    if value.kind in ("sum", "*"):
        return rebuild(value, [_low_bits(part, bits) for part in value.parts])
    return value


def convert(value: Term, type_: Int) -> Term:
    if type_ is BOOL:
        return value if value.range == BOOL else negate(compare("==", value, integer(0), WORD))
    if type_.bits == 64:
        return value
    if not (value.range and type_.holds(value.range)):
        value = _sum(_polynomial(_low_bits(value, type_.bits)), Int(type_.bits, True))
    if value.number is not None:
        return integer(type_.wrap(value.number))
    return value if value.range and type_.holds(value.range) else term("wrap", type_, value, range_=type_)


def binary(operator_: str, lhs: Term, rhs: Term, type_: Int) -> Term:
    """An arithmetic or bit operation on operands of the given type."""
    a, b = (None if each.number is None else type_.wrap(each.number) for each in (lhs, rhs))
    if operator_ == "<<" and b is not None and 0 <= b < type_.bits:
        return convert(multiply(lhs, integer(1 << b)), type_)
    if operator_ in "+-*":
        return convert(multiply(lhs, rhs) if operator_ == "*" else add(lhs, rhs, 1 if operator_ == "+" else -1), type_)
    if a is not None and b is not None and operator_ in _FOLDS:
        number = evaluate(_FOLDS[operator_].format("s" if type_.signed else "u"), (a, b), type_.bits, type_.bits)
        if number is not None:
            return integer(type_.wrap(number))
    if b == {"/": 1, ">>": 0, "|": 0, "^": 0}.get(operator_, "none"):
        return lhs
    if operator_ in "&|^":
        both_truths = all(each.range == BOOL or each.number in (0, 1) for each in (lhs, rhs))
        if both_truths:
            return logic(operator_, lhs, rhs)
        return convert(term(operator_, None, *_in_order([_low_bits(each, type_.bits) for each in (lhs, rhs)])), type_)
    return term(operator_, type_, lhs, rhs, range_=type_ if type_.bits < 64 else None)


def logic(operator_: str, lhs: Term, rhs: Term) -> Term:
    for known, other in (lhs, rhs), (rhs, lhs):
        if known.number is not None:
            return {"&": (known, other), "|": (other, known), "^": (other, negate(other))}[operator_][known.number]
    return term(operator_, None, *_in_order([lhs, rhs]), range_=BOOL)


def negate(truth: Term) -> Term:
    if truth.number is not None:
        return integer(not truth.number)
    return truth.parts[0] if truth.kind == "not" else term("not", None, truth, range_=BOOL)


def compare(relation: str, lhs: Term, rhs: Term, type_: Int) -> Term:
    if relation in (">", "<="):
        lhs, rhs = rhs, lhs
    equality = relation in ("==", "!=")
    if lhs.number is not None and rhs.number is not None:
        a, b = type_.wrap(lhs.number), type_.wrap(rhs.number)
        truth = integer(a == b if equality else a < b)
    elif equality:
        both_truths = all(each.range == BOOL or each.number in (0, 1) for each in (lhs, rhs))
        truth = negate(logic("^", lhs, rhs)) if both_truths else term("==", None, *_in_order([lhs, rhs]), range_=BOOL)
    else:
        truth = term("<", type_.signed or type_.bits < 64, lhs, rhs, range_=BOOL)
    return negate(truth) if relation in ("!=", "<=", ">=") else truth


def never_negative(value: Term, depth: int = 8) -> bool:
    """Like the compiler, this takes 64-bit offsets not to overflow."""
    if value.kind == "integer":
        return bool(value.detail >= 0)
    if value.kind == "natural" or (value.range and not value.range.signed and value.range.bits < 64):
        return True
    if not depth or (value.kind == "sum" and min(value.detail) < 0):
        return False
    holds = [never_negative(part, depth - 1) for part in value.parts]
    return any(holds) if value.kind == "max" else value.kind in ("sum", "*", "/", "%", "min") and all(holds)


def _choose(condition: Term, yes: Term, no: Term) -> Term:
    if condition.kind == "not":
        return _choose(condition.parts[0], no, yes)
    if condition.kind == "<" and condition.detail and {yes, no} == set(condition.parts):
        kind = "min" if yes is condition.parts[0] else "max"
        for zero, other in (yes, no), (no, yes):
            if kind == "max" and zero.number == 0 and never_negative(other):
                return other
        return term(kind, None, *_in_order([yes, no]), range_=yes.range if yes.range == no.range else None)
    return term("choose", None, condition, yes, no, range_=yes.range if yes.range == no.range else None)


def choose(condition: Term, yes: Term, no: Term) -> Term:
    if condition.number is not None:
        return yes if condition.number else no
    return combine_fields(yes, no, lambda first, second: _choose(condition, first, second))


def rebuild(value: Term, parts: list[Term]) -> Term:
    """The same operation on other parts, in normal form again."""
    if value.kind == "sum":
        total = integer(value.detail[-1])
        for part, factor in zip(parts, value.detail, strict=False):
            total = add(total, part, factor)
        return total
    if value.kind == "*":
        total = integer(1)
        for part in parts:
            total = multiply(total, part)
        return total
    return term(value.kind, value.detail, *parts, range_=value.range, label=value.label)
