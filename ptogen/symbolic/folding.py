"""What each integer op means, and the identities that it obeys. Names are those of `arith`, as in "cmpi.slt".

A constant is held as its signed value, and one of a single bit as 0 or 1.
"""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

V = TypeVar("V")


class IntegerOp(NamedTuple):
    summary: str
    meaning: Callable[..., int]
    unsigned: bool = False  # how it reads its operands
    commutative: bool = False
    identity: int | None = None  # as the right operand, it gives the left one
    absorbing: int | None = None  # as the right operand, it gives itself


def _divide(lhs: int, rhs: int) -> int:
    return abs(lhs) // abs(rhs) * (1 if (lhs < 0) == (rhs < 0) else -1)


def _ceildiv(lhs: int, rhs: int) -> int:
    return -(-lhs // rhs)


BINARY = {
    "addi": IntegerOp("Adds, wrapping.", operator.add, commutative=True, identity=0),
    "subi": IntegerOp("Subtracts, wrapping.", operator.sub, identity=0),
    "muli": IntegerOp("Multiplies, wrapping.", operator.mul, commutative=True, identity=1, absorbing=0),
    "divsi": IntegerOp("Divides signed integers, toward zero.", _divide, identity=1),
    "divui": IntegerOp("Divides unsigned integers.", operator.floordiv, unsigned=True, identity=1),
    "ceildivsi": IntegerOp("Divides signed integers, rounding up.", _ceildiv, identity=1),
    "ceildivui": IntegerOp("Divides unsigned integers, rounding up.", _ceildiv, unsigned=True, identity=1),
    "floordivsi": IntegerOp("Divides signed integers, rounding down.", operator.floordiv, identity=1),
    "remsi": IntegerOp("The remainder, with the dividend's sign.", lambda lhs, rhs: lhs - _divide(lhs, rhs) * rhs),
    "remui": IntegerOp("The remainder of unsigned integers.", operator.mod, unsigned=True),
    "andi": IntegerOp("Bitwise and.", operator.and_, commutative=True, identity=-1, absorbing=0),
    "ori": IntegerOp("Bitwise or.", operator.or_, commutative=True, identity=0, absorbing=-1),
    "xori": IntegerOp("Bitwise exclusive or.", operator.xor, commutative=True, identity=0),
    "shli": IntegerOp("Shifts left.", operator.lshift, unsigned=True, identity=0),
    "shrsi": IntegerOp("Shifts right, copying the sign.", operator.rshift, identity=0),
    "shrui": IntegerOp("Shifts right, filling with zeros.", operator.rshift, unsigned=True, identity=0),
    "minsi": IntegerOp("The smaller signed integer.", min, commutative=True),
    "minui": IntegerOp("The smaller unsigned integer.", min, unsigned=True, commutative=True),
    "maxsi": IntegerOp("The larger signed integer.", max, commutative=True),
    "maxui": IntegerOp("The larger unsigned integer.", max, unsigned=True, commutative=True),
}
CASTS = {
    "index_cast": IntegerOp("Converts to or from index, keeping the sign.", int),
    "index_castui": IntegerOp("Converts to or from index, filling with zeros.", int, unsigned=True),
    "extsi": IntegerOp("Widens, keeping the sign.", int),
    "extui": IntegerOp("Widens, filling with zeros.", int, unsigned=True),
    "trunci": IntegerOp("Keeps the low bits.", int),
}
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
COMPARISONS = {
    f"cmpi.{word}": IntegerOp("Compares.", getattr(operator, word[-2:]), word[0] == "u") for word in PREDICATES
}
INTEGER_OPS = BINARY | CASTS | COMPARISONS


def as_unsigned(number: int, bits: int) -> int:
    return number & (1 << bits) - 1


def as_signed(number: int, bits: int) -> int:
    number &= (1 << bits) - 1
    return number - (1 << bits) if number >> bits - 1 else number


def wrap(number: int, bits: int) -> int:
    """The constant of this width that has the number's low bits."""
    return number & 1 if bits == 1 else as_signed(number, bits)


def evaluate(function: str, numbers: Sequence[int], bits: int = 64, result_bits: int | None = None) -> int | None:
    """None for a function that is not in the table, or where MLIR leaves the result undefined."""
    op = INTEGER_OPS.get(function)
    if op is None:
        return None
    read = as_unsigned if op.unsigned else as_signed
    numbers = [read(int(number), bits) for number in numbers]
    if function.startswith("sh") and not 0 <= numbers[1] < bits:
        return None
    if ("div" in function or "rem" in function) and not numbers[1]:
        return None
    return wrap(op.meaning(*numbers), 1 if function in COMPARISONS else result_bits or bits)


def fold(
    function: str, operands: Sequence[V], numbers: Sequence[int | None], bits: int = 64, result_bits: int | None = None
) -> V | int | None:
    """An operand or a number that equals the result. `numbers` has the value of each operand that is a constant."""
    if function == "select":
        return None if numbers[0] is None else operands[1 if numbers[0] else 2]
    op, known = INTEGER_OPS.get(function), [number for number in numbers if number is not None]
    if op is None or not known:
        return None
    if len(known) == len(numbers):
        return evaluate(function, known, bits, result_bits)
    if numbers[1] is None and not op.commutative:
        return None
    number = as_signed(int(known[0]), bits)
    if number == op.identity:
        return operands[numbers.index(None)]
    return wrap(number, bits) if number == op.absorbing else None
