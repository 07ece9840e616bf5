"""What the builder can tell of an integer function without running the kernel."""

import math
import operator
from collections.abc import Callable

from ptogen.dialects.arith import INTEGER_OPS
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.values import DType, Number, Value

_SIGNED_OPS = "addi subi muli andi ori xori divsi remsi floordivsi ceildivsi minsi maxsi"
_EXACT: dict[str, Callable[..., int]] = {
    **{name: INTEGER_OPS[name][2] for name in _SIGNED_OPS.split()},
    "extsi": int,
    "trunci": int,
    "cmpi.eq": operator.eq,
    "cmpi.ne": operator.ne,
    "cmpi.slt": operator.lt,
    "cmpi.sle": operator.le,
    "cmpi.sgt": operator.gt,
    "cmpi.sge": operator.ge,
}
_RIGHT_IDENTITY = {"addi": 0, "subi": 0, "muli": 1, "divsi": 1, "floordivsi": 1, "ceildivsi": 1, "ori": 0, "xori": 0}
_COMMUTATIVE = ("addi", "muli", "ori", "xori")


def fold_numbers(function: str, *numbers: int) -> int | None:
    """The function of signed integers of unlimited width, if it is one that folds."""
    try:
        return int(_EXACT[function](*numbers)) if function in _EXACT else None
    except ZeroDivisionError:
        return None


def fold(function: str, operands: list[Value]) -> Value | Number | None:
    """An operand or a number that equals the result, but for its shape."""
    if function in ("extui", "extf", "truncf") and (number := constant_of(operands[0])) is not None:
        return _fold_cast(function, number, operands[0].dtype)
    if function == "select":
        condition = constant_of(operands[0])
        return None if condition is None else operands[1 if condition else 2]
    if function not in _EXACT:
        return None
    numbers = [constant_of(operand) for operand in operands]
    if operands[0].dtype is DType.I1:
        return _fold_logic(function, operands, numbers)
    known = [int(number) for number in numbers if number is not None]
    if len(known) == len(operands):
        return fold_numbers(function, *known)
    if function == "muli" and 0 in known:
        return 0
    if function in _RIGHT_IDENTITY and numbers[1] == _RIGHT_IDENTITY[function]:
        return operands[0]
    if function in _COMMUTATIVE and numbers[0] == _RIGHT_IDENTITY[function]:
        return operands[1]
    return None


def _fold_cast(function: str, number: Number, source: DType) -> Number | None:
    if function == "extui":
        return int(number) % (1 << source.bits)
    is_exact_in_any_type = math.isinf(number) or (abs(number) <= 8 and float(number).is_integer())
    return number if is_exact_in_any_type else None


def _fold_logic(function: str, operands: list[Value], numbers: list[Number | None]) -> Value | None:
    if function in ("andi", "ori"):
        for position, number in enumerate(numbers):
            if number is not None:
                return operands[1 - position] if bool(number) == (function == "andi") else operands[position]
    return None
