"""The `math` functions in f32, from what the vector unit has: arithmetic, rounding, sqrt, exp and log.

docs/tensor-level.md gives the tolerance of each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32
from ptogen.tensor.block.builder import Builder

_LN2 = math.log(2)
_HALF_PI = math.pi / 2
# Pi in parts of few bits, whose multiples are exact.
_PI_PARTS = (3.140625, 9.670257568359375e-4, 6.2771141529083252e-7, 1.2154201256553420e-10)
# Numerical Recipes' fit: erfc(z) = t exp(-z^2 + p(t)), with t = 1 / (1 + z / 2).
_ERFC_FIT = (
    *(-1.26551223, 1.00002368, 0.37409196, 0.09678418, -0.18628806),
    *(0.27886807, -1.13520398, 1.48851587, -0.82215223, 0.17087277),
)


class Real:
    """An f32 block with Python's operators."""

    def __init__(self, b: Builder, value: Value) -> None:
        self.b = b
        self.value = value

    def apply(self, function: str, *operands: Real | float) -> Real:
        return Real(self.b, self.b.map(function, *map(self.raw, operands), dtype=F32))

    def raw(self, operand: Real | float) -> Value:
        return operand.value if isinstance(operand, Real) else self.b.constant(operand, F32)

    def of(self, function: str) -> Real:
        return self.apply(function, self)

    def __add__(self, other: Real | float) -> Real:
        return self.apply("addf", self, other)

    def __sub__(self, other: Real | float) -> Real:
        return self.apply("subf", self, other)

    def __rsub__(self, other: float) -> Real:
        return self.apply("subf", other, self)

    def __mul__(self, other: Real | float) -> Real:
        return self.apply("mulf", self, other)

    def __truediv__(self, other: Real | float) -> Real:
        return self.apply("divf", self, other)

    def __rtruediv__(self, other: float) -> Real:
        return self.apply("divf", other, self)

    def __neg__(self) -> Real:
        return self.of("negf")

    def __abs__(self) -> Real:
        return self.of("absf")

    def when(self, relation: str, bound: Real | float, then: Real | float, otherwise: Real | float) -> Real:
        """`then` where this block stands in the ordered relation to `bound`. A NaN gets `otherwise`."""
        return self.apply("select", self.apply(f"cmpf.o{relation}", self, bound), then, otherwise)

    def polynomial(self, coefficients: Sequence[float]) -> Real:
        """The coefficients start with the constant one."""
        total = self * coefficients[-1] + coefficients[-2]
        for coefficient in coefficients[-3::-1]:
            total = total * self + coefficient
        return total

    def odd_series(self, coefficient: Callable[[int], float], terms: int) -> Real:
        return self * (self * self).polynomial([coefficient(term) for term in range(terms)])

    def bits(self, mask: int) -> Value:
        return self.b.map("andi", self.b.map("bitcast", self.value, dtype=I32), mask)


def copysign(x: Real, sign: Real) -> Real:
    return Real(x.b, x.b.map("bitcast", x.b.map("ori", x.bits(2**31 - 1), sign.bits(2**31)), dtype=F32))


def _with_sign_of(x: Real, magnitude: Real) -> Real:
    return x.when("lt", 0, -magnitude, magnitude)


def expm1(x: Real) -> Real:
    series = x * x.polynomial([1 / math.factorial(term) for term in range(1, 8)])
    return abs(x).when("lt", 0.4, series, x.of("exp") - 1)


def log1p(x: Real) -> Real:
    series = (x / (x + 2)).odd_series(lambda term: 2 / (2 * term + 1), 5)
    return abs(x).when("lt", 0.3, series, (x + 1).of("log"))


def tanh(x: Real) -> Real:
    series = x * (x * x).polynomial((1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835))
    return abs(x).when("lt", 0.3, series, 1 - 2 / ((x * 2).of("exp") + 1))


def _half_exp(x: Real) -> Real:
    """e^|x| / 2, without overflowing early."""
    root = (abs(x) * 0.5).of("exp")
    return root * 0.5 * root


def sinh(x: Real) -> Real:
    half = _half_exp(x)
    series = x.odd_series(lambda term: 1 / math.factorial(2 * term + 1), 4)
    return abs(x).when("lt", 0.5, series, _with_sign_of(x, half - 0.25 / half))


def cosh(x: Real) -> Real:
    half = _half_exp(x)
    return half + 0.25 / half


def _erfc_of_magnitude(x: Real) -> Real:
    t = 1 / (abs(x) * 0.5 + 1)
    return t * (t.polynomial(_ERFC_FIT) - x * x).of("exp")


def erf(x: Real) -> Real:
    series = x.odd_series(lambda term: 2 / math.sqrt(math.pi) * (-1) ** term / math.factorial(term) / (2 * term + 1), 6)
    return abs(x).when("lt", 0.5, series, _with_sign_of(x, 1 - _erfc_of_magnitude(x)))


def erfc(x: Real) -> Real:
    tail = _erfc_of_magnitude(x)
    return x.when("lt", 0, 2 - tail, tail)


def _sine(x: Real, shift: float) -> Real:
    """sin(x + shift * pi), from the distance to the nearest zero."""
    turns = (x * (1 / math.pi) + shift).of("roundeven")
    multiple = turns - shift
    for part in _PI_PARTS:
        x = x - multiple * part
    sign = ((turns * 0.5).of("floor") * 2 - turns) * 2 + 1
    return (x * sign).odd_series(lambda term: (-1) ** term / math.factorial(2 * term + 1), 7)


def atan(x: Real) -> Real:
    size = abs(x)
    is_large, is_middling = math.tan(3 * math.pi / 8), math.tan(math.pi / 8)
    reduced = size.when("gt", is_large, -1 / size, size.when("gt", is_middling, (size - 1) / (size + 1), size))
    base = size.when("gt", is_large, _HALF_PI, size.when("gt", is_middling, math.pi / 4, 0))
    return _with_sign_of(x, base + reduced.odd_series(lambda term: (-1) ** term / (2 * term + 1), 9))


def atan2(y: Real, x: Real) -> Real:
    angle = y.when("eq", 0, 0, abs(y).when("eq", abs(x), math.pi / 4, atan(abs(y / x))))
    return copysign(copysign(Real(x.b, x.raw(1)), x).when("lt", 0, math.pi - angle, angle), y)


def asinh(x: Real) -> Real:
    size = abs(x)
    moderate = log1p(size + x * x / ((x * x + 1).of("sqrt") + 1))
    return _with_sign_of(x, size.when("gt", 1e9, size.of("log") + _LN2, moderate))


def acosh(x: Real) -> Real:
    root = (x - 1).of("sqrt") * (x + 1).of("sqrt")
    return x.when("gt", 1e9, x.of("log") + _LN2, log1p(x - 1 + root))


def powf(x: Real, y: Real) -> Real:
    magnitude = abs(x).when("eq", 1, 1, (abs(x).of("log") * y).of("exp"))
    of_negative = y.when("eq", (y * 0.5).of("floor") * 2, magnitude, y.when("eq", y.of("floor"), -magnitude, math.nan))
    return y.when("eq", 0, 1, x.when("lt", 0, of_negative, magnitude))


def cbrt(x: Real) -> Real:
    guess = (abs(x).of("log") * (1 / 3)).of("exp")
    better = guess + (abs(x) / (guess * guess) - guess) * (1 / 3)
    return _with_sign_of(x, better.when("eq", better, better, guess))


def remf(x: Real, y: Real) -> Real:
    size = abs(y)
    rest = abs(x) - (abs(x) / size).of("floor") * size
    return _with_sign_of(x, abs(x).when("lt", size, abs(x), rest.when("lt", 0, rest + size, rest)))


def _cosine_from_sine(x: Real) -> Real:
    return ((1 - x) * (x + 1)).of("sqrt")


FORMULAS: dict[str, Callable[..., Real]] = {
    "rsqrt": lambda x: 1 / x.of("sqrt"),
    "exp2": lambda x: (x * _LN2).of("exp"),
    "log2": lambda x: x.of("log") / _LN2,
    "log10": lambda x: x.of("log") / math.log(10),
    "sin": lambda x: _sine(x, 0),
    "cos": lambda x: _sine(x, 0.5),
    "tan": lambda x: _sine(x, 0) / _sine(x, 0.5),
    "asin": lambda x: atan(x / _cosine_from_sine(x)),
    "acos": lambda x: atan(((1 - x) / (x + 1)).of("sqrt")) * 2,
    "atanh": lambda x: _with_sign_of(x, log1p(abs(x) * 2 / (1 - abs(x))) * 0.5),
    "fma": lambda x, y, z: x * y + z,
    **{formula.__name__: formula for formula in (copysign, remf, powf, cbrt, expm1, log1p, erf, erfc)},
    **{formula.__name__: formula for formula in (atan, atan2, sinh, cosh, tanh, asinh, acosh)},
}
