"""The functions of libdevice and its likes, such as `__nv_tanhf`, `__ocml_exp_f32` or `__hmf_powDh`."""

import math
from collections.abc import Callable, Sequence

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32, ScalarType
from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.semantics.kernel import KernelBuilder
from ptogen.tensor.frontends.semantics.scalars import is_named, named
from ptogen.tensor.transforms.math_functions import Real

# Giles' fits of erfinv(x) / x, from "Approximating the erfinv function", for w = -log(1 - x^2) below 5 and above.
_ERFINV_MIDDLE = (
    *(1.50140941, 0.246640727, -4.17768164e-3, -1.25372503e-3, 2.1858087e-4),
    *(-4.39150654e-6, -3.5233877e-6, 3.43273939e-7, 2.81022636e-8),
)
_ERFINV_TAIL = (
    *(2.83297682, 1.00167406, 9.43887047e-3, -7.6224613e-3, 5.73950773e-3),
    *(-3.67342844e-3, 1.34934322e-3, 1.00950558e-4, -2.00214257e-4),
)


def library_function(b: KernelBuilder, symbol: str, operands: Sequence[Value], dtype: ScalarType) -> Value:
    name = symbol.removeprefix("__").partition("_")[2].removeprefix("fast_").removesuffix("_rn")
    for suffix in ("", "f", "d", "Dh", "Db", "_f16", "_f32", "_f64", "_fp16", "_fp32"):
        stem = name.removesuffix(suffix)
        if is_named(stem):
            return b.convert(named(b, stem, operands), dtype)
        if (formula := _FORMULAS.get(stem)) and formula.__code__.co_argcount == len(operands):
            is_bitwise = formula in (_nextafter, _quotient_toward_zero)
            reals = [Real(b, each if is_bitwise else b.convert(each, F32)) for each in operands]
            if not is_bitwise or dtype is F32:
                return b.convert(formula(*reals).value, dtype)
    raise Unsupported(f"the library function '{symbol}' is not supported")


def _erfinv(x: Real) -> Real:
    w = -((1 - x) * (x + 1)).of("log")
    fit = w.when("lt", 5, (w - 2.5).polynomial(_ERFINV_MIDDLE), (w.of("sqrt") - 3).polynomial(_ERFINV_TAIL))
    return x * abs(x).when("eq", 1, math.inf, fit)


def _lgamma(x: Real) -> Real:
    """Stirling's series, four steps further up for a small number, and reflected for a negative one."""
    y = x.when("lt", 0, 1 - x, x)
    z, steps = y.when("lt", 4, y + 4, y), y.when("lt", 4, y * (y + 1) * (y + 2) * (y + 3), 1)
    series = (1 / z).odd_series((1 / 12, -1 / 360, 1 / 1260).__getitem__, 3)
    positive = (z - 0.5) * (z.of("log") - 1) + (math.log(2 * math.pi) - 1) / 2 + series - steps.of("log")
    sine = abs(((x - x.of("roundeven")) * math.pi).of("sin"))
    return abs(x).when(
        "eq", math.inf, math.inf, x.when("lt", 0, math.log(math.pi) - sine.of("log") - positive, positive)
    )


def _tgamma(x: Real) -> Real:
    size, below = _lgamma(x).of("exp"), x.of("floor")
    of_negative = x.when("eq", below, math.nan, below.when("eq", (below * 0.5).of("floor") * 2, size, -size))
    return x.when("lt", 0, of_negative, x.when("eq", 0, 1 / x, size))


def _bessel_i0(x: Real) -> Real:
    size = abs(x)
    near = (x * x * (1 / 64)).polynomial([16**term / math.factorial(term) ** 2 for term in range(18)])
    terms = [math.prod(range(1, 2 * term, 2)) ** 2 / math.factorial(term) / 8**term for term in range(8)]
    root = (size * 0.5).of("exp")
    far = root * ((1 / size).polynomial(terms) / (size * (2 * math.pi)).of("sqrt")) * root
    return size.when("lt", 9, near, size.when("eq", math.inf, size, far))


def _ldexp(x: Real, exponent: Real) -> Real:
    """By three factors, each of which is a normal number."""
    b, whole = x.b, exponent.when("lt", -300, -300, exponent.when("gt", 300, 300, exponent))
    third = (whole * (1 / 3)).of("trunc")
    for part in third, third, whole - third * 2:
        x = x * x.of_bits(b.map("shli", b.convert((part + 127).value, I32), 23))
    return x


def _ilogb(x: Real) -> Real:
    b, size = x.b, abs(x)
    biased = b.map("shrsi", size.when("lt", 2.0**-126, size * 2.0**24, size).bits(0xFF << 23), 23)
    exponent = b.map("subi", biased, b.convert(size.when("lt", 2.0**-126, 127 + 24, 127).value, I32))
    exponent = b.map("select", b.map("cmpf.oeq", size.value, math.inf), 2**31 - 1, exponent)
    return Real(b, b.map("select", b.map("cmpf.ogt", size.value, 0), exponent, -(2**31)))


def _neighbour(x: Real, step: int) -> Real:
    """The next number away from zero, or toward it."""
    return x.of_bits(x.b.map("addi", x.bits(-1), step))


def _nextafter(x: Real, goal: Real) -> Real:
    inward, outward = _neighbour(x, -1), _neighbour(x, 1)
    tiniest = x.of_bits(x.b.map("ori", goal.bits(2**31), 1))
    up, down = (x.when("eq", 0, tiniest, x.when(side, 0, outward, inward)) for side in ("gt", "lt"))
    return x.when("lt", goal, up, x.when("gt", goal, down, x.when("eq", goal, goal, math.nan)))


def _quotient_toward_zero(x: Real, y: Real) -> Real:
    nearest = x / y
    excess = x.apply("fma", abs(nearest), abs(y), -abs(x))
    return excess.when("gt", 0, _neighbour(nearest, -1), nearest)


_FORMULAS: dict[str, Callable[..., Real]] = {
    "erfinv": _erfinv,
    "lgamma": _lgamma,
    "tgamma": _tgamma,
    "ilogb": _ilogb,
    "ldexp": _ldexp,
    "scalbn": _ldexp,
    "cyl_bessel_i0": _bessel_i0,
    "nextafter": _nextafter,
    "fdiv_rz": _quotient_toward_zero,
    "normcdf": lambda x: (x * -math.sqrt(0.5)).of("erfc") * 0.5,
}
