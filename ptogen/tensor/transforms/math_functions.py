"""The `math` functions in f32, from what the vector unit has: arithmetic, rounding, sqrt, exp and log.

docs/tensor-level.md gives the tolerance of each.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32, I64
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.transforms.combiners import fold_all

_LN2 = math.log(2)
_HALF_PI = math.pi / 2
# Pi in parts of few bits, whose multiples are exact.
_PI_PARTS = (3.140625, 9.670257568359375e-4, 6.2771141529083252e-7, 1.2154201256553420e-10)
_LARGEST_NEAR_ANGLE = 1e4
# The first 180 bits of 1 / 2pi.
_TURNS_PER_RADIAN = (0x28BE60DB9391054, 0xA7F09D5F47D4D37, 0x7036D8A5664F10E)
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

    def of_bits(self, bits: Value) -> Real:
        return Real(self.b, self.b.map("bitcast", bits, dtype=F32))

    def halves(self) -> tuple[Real, Real]:
        """Two numbers of twelve bits each, whose sum it is."""
        high = self.of_bits(self.bits(-(2**12)))
        return high, self - high


def copysign(x: Real, sign: Real) -> Real:
    return x.of_bits(x.b.map("ori", x.bits(2**31 - 1), sign.bits(2**31)))


def _sign(x: Real) -> Real:
    """1 or -1, for a zero too."""
    return copysign(Real(x.b, x.raw(1)), x)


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
    b, turns = x.b, (x * (1 / math.pi) + shift).of("roundeven")
    multiple, near = turns - shift, x
    for part in _PI_PARTS:
        near = near - multiple * part
    near = near * (((turns * 0.5).of("floor") * 2 - turns) * 2 + 1)
    size = abs(x)
    large = size.when("lt", math.inf, size, 0)

    def with_large_angles() -> list[Value]:
        return [large.when("gt", _LARGEST_NEAR_ANGLE, _far_angle(large.when("gt", 0, x, 0), shift), near).value]

    are_near = b.map("cmpf.ole", fold_all(b, large.value, "maximumf"), _LARGEST_NEAR_ANGLE)
    [angle] = b.branch(are_near, lambda: [near.value], with_large_angles)
    return Real(b, angle).odd_series(lambda term: (-1) ** term / math.factorial(2 * term + 1), 7)


def _far_angle(x: Real, shift: float) -> Real:
    """Payne and Hanek's reduction. Twelve bits of x times twelve of 1 / 2pi are exact, and so is the fraction of that.

    The fractions of a turn are summed in units of 2^-31, where whole turns drop out.
    """
    b, last = x.b, len(_TURNS_PER_RADIAN) - 1

    def add_digit(place: Value, total: Value, *halves: Value) -> list[Value]:
        word = b.constant(_TURNS_PER_RADIAN[last], I64)
        for number in range(last):
            word = b.map("select", b.compare("eq", b.index("divsi", place, 5), number), _TURNS_PER_RADIAN[number], word)
        amount = b.as_value(b.index("subi", 48, b.index("muli", b.index("remsi", place, 5), 12)))
        digit = Real(b, b.convert(b.convert(b.map("andi", b.map("shrsi", word, amount), 0xFFF), I32), F32))
        scaled = [Real(b, half) * 2.0**-12 for half in halves]
        for turns in (half * digit for half in scaled):
            total = b.map("addi", total, b.convert(((turns - turns.of("roundeven")) * 2.0**31).value, I32))
        return [total, *(half.value for half in scaled)]

    first = b.constant(int(shift * 2**30), I32, x.value.shape)
    total, *_ = b.loop(0, 5 * len(_TURNS_PER_RADIAN), 1, [first, *(half.value for half in x.halves())], add_digit)
    # What is left after the nearest number of half turns, whose parity gives the sign.
    rest = b.map("shrsi", b.map("shli", total, 2), 2)
    is_even = b.map("cmpi.eq", b.map("andi", b.map("subi", total, rest), 2**30), 0)
    angle = Real(b, b.convert(rest, F32)) * (math.pi / 2**30)
    return Real(b, b.map("select", is_even, angle.value, (-angle).value))


def atan(x: Real) -> Real:
    size = abs(x)
    is_large, is_middling = math.tan(3 * math.pi / 8), math.tan(math.pi / 8)
    reduced = size.when("gt", is_large, -1 / size, size.when("gt", is_middling, (size - 1) / (size + 1), size))
    base = size.when("gt", is_large, _HALF_PI, size.when("gt", is_middling, math.pi / 4, 0))
    return _with_sign_of(x, base + reduced.odd_series(lambda term: (-1) ** term / (2 * term + 1), 9))


def atan2(y: Real, x: Real) -> Real:
    angle = y.when("eq", 0, 0, abs(y).when("eq", abs(x), math.pi / 4, atan(abs(y / x))))
    return copysign(x.when("eq", x, _sign(x).when("lt", 0, math.pi - angle, angle), x), y)


def asinh(x: Real) -> Real:
    size = abs(x)
    moderate = log1p(size + x * x / ((x * x + 1).of("sqrt") + 1))
    return _with_sign_of(x, size.when("gt", 1e9, size.of("log") + _LN2, moderate))


def acosh(x: Real) -> Real:
    root = (x - 1).of("sqrt") * (x + 1).of("sqrt")
    return x.when("gt", 1e9, x.of("log") + _LN2, log1p(x - 1 + root))


def powf(x: Real, y: Real) -> Real:
    magnitude = abs(x).when("eq", 1, 1, (abs(x).of("log") * y).of("exp"))
    of_fraction = abs(x).when("eq", math.inf, magnitude, x.when("eq", 0, magnitude, math.nan))
    of_negative = y.when(
        "eq", (y * 0.5).of("floor") * 2, magnitude, y.when("eq", y.of("floor"), -magnitude, of_fraction)
    )
    return y.when("eq", 0, 1, _sign(x).when("lt", 0, of_negative, magnitude))


def cbrt(x: Real) -> Real:
    guess = (abs(x).of("log") * (1 / 3)).of("exp")
    better = guess + (abs(x) / (guess * guess) - guess) * (1 / 3)
    return _with_sign_of(x, better.when("eq", better, better, guess))


def remf(x: Real, y: Real) -> Real:
    """Exact, by long division. A round takes about ten bits of the quotient, so that no product rounds."""
    b, shape = x.b, x.b.common_shape([x.value, y.value])
    divisor = abs(y).when("lt", math.inf, abs(y).when("gt", 0, abs(y), 1), 1)
    dividend = abs(x).when("lt", math.inf, abs(x), 0)
    normal = divisor.when("lt", 2.0**-126, divisor * 2.0**24, divisor)
    significand = y.of_bits(b.map("ori", normal.bits(2**23 - 1), 127 << 23)) * 2.0**-10

    def is_unfinished(rest: Value) -> list[Value]:
        flags = Real(b, rest).when("lt", divisor, 0, 1)
        return [b.map("cmpf.ogt", fold_all(b, flags.value, "maximumf"), 0), rest]

    def one_round(value: Value) -> list[Value]:
        rest = Real(b, value)
        step = x.apply("maximumf", rest.of_bits(rest.bits(0xFF << 23)) * significand, divisor)
        count, (high, low) = (rest / step).of("floor"), step.halves()
        rest = rest - count * high - count * low
        return [rest.when("lt", 0, rest + step, rest).value]

    rest = Real(b, b.while_loop([b.broadcast(dividend.value, shape)], is_unfinished, one_round)[0])
    rest = abs(y).when("gt", 0, abs(y).when("eq", math.inf, abs(x), rest), math.nan)
    return copysign(abs(x).when("lt", math.inf, rest, math.nan), x)


def fma(x: Real, y: Real, z: Real) -> Real:
    """What rounding takes from the product (Dekker) and from the sum (Knuth) is added back."""
    (x_high, x_low), (y_high, y_low), product = x.halves(), y.halves(), x * y
    lost = x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low
    total = product + z
    taken = total - product
    lost = lost + ((product - (total - taken)) + (z - taken))
    return abs(lost).when("gt", 0, total + lost, total)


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
    **{formula.__name__: formula for formula in (fma, copysign, remf, powf, cbrt, expm1, log1p, erf, erfc)},
    **{formula.__name__: formula for formula in (atan, atan2, sinh, cosh, tanh, asinh, acosh)},
}
