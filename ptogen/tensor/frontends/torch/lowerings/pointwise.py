"""Element-wise ops, with eager torch's promotion: operands take a common dtype, and are computed in a wide type."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch

from ptogen.tensor.frontends.semantics.evaluator import Unsupported
from ptogen.tensor.frontends.torch.builder import Position, Tensor
from ptogen.tensor.frontends.torch.registry import LOWERINGS, Context, Function, aten, lowers, overloads, prims
from ptogen.tensor.frontends.torch.scalars import Scalar, element_types

_LARGEST_UNROLLED_POWER = 64
_MATH = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "erf", "erfc", "floor", "ceil"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "trunc"),
    *("atan2", "copysign"),
)


def element(g: Context, operand: Any, at: Position, dtype: torch.dtype, rounds_numbers: bool = True) -> Scalar:
    """Of a tensor or a number, as a value of `dtype`."""
    wide = element_types(dtype)[1]
    value = operand[at] if isinstance(operand, Tensor) else g.scalar(operand, wide)
    is_number = not isinstance(operand, Tensor) or not operand.rank
    return value.cast(wide) if is_number and dtype.is_floating_point and not rounds_numbers else value.to(dtype)


def common_dtype(operands: Sequence[Any]) -> torch.dtype:
    def example(operand: Any) -> Any:
        if isinstance(operand, Tensor):
            return torch.empty((1,)[: operand.rank], dtype=operand.dtype, device="meta")
        return (1 if operand.is_integer else 1.0) if isinstance(operand, sympy.Basic) else operand

    return torch.result_type(example(operands[0]), example(operands[-1]))


def pointwise(*ops: Any, tests: bool = False, rounds_numbers: bool = True) -> Callable[[Function], Function]:
    """Registers a function of elements. The common dtype is the result's, unless the op `tests` its operands."""

    def register(function: Function) -> Function:
        def lowering(g: Context, *operands: Any, **keywords: Any) -> Tensor:
            dtype = common_dtype(operands) if tests else g.dtype

            def value(at: Position) -> Any:
                given = [None if each is None else element(g, each, at, dtype, rounds_numbers) for each in operands]
                return function(*given, **keywords)

            return g.generate(g.shape, value, g.dtype)

        lowers(*ops)(lowering)
        return function

    return register


def _math(name: str) -> Callable[..., Scalar]:
    return lambda x, *others: x.math(name, *others) if x.is_float else x


def _scaled(x: Scalar, alpha: Any) -> Scalar:
    return x if alpha == 1 else x * x.b.scalar(alpha, x.type).to(x.dtype)


def _clamp(x: Scalar, low: Scalar | None, high: Scalar | None) -> Scalar:
    x = x if low is None else x.maximum(low)
    return x if high is None else x.minimum(high)


def _shift(function: str, x: Scalar, amount: Scalar) -> Scalar:
    bits = 8 * x.dtype.itemsize
    beyond = (x < 0).select(-1, 0) if function == "shrsi" else 0
    fits: Scalar = (amount >= 0) & (amount < bits)
    return fits.select(x.binary(function, amount & (bits - 1)), beyond)


def _sign_bit(x: Scalar) -> Scalar:
    return x.b.scalar(1, "f32").math("copysign", x) < 0 if x.is_float else x < 0


for _name in _MATH:
    pointwise(getattr(aten, _name))(_math(_name))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    pointwise(getattr(aten, _name), tests=True)(getattr(Scalar, f"__{_name}__"))

pointwise(aten.round.default, prims.round)(_math("roundeven"))
pointwise(aten.add)(lambda x, y, factor=None, alpha=1: x + _scaled(y if factor is None else y * factor, alpha))
pointwise(aten.sub)(lambda x, y, factor=None, alpha=1: x - _scaled(y if factor is None else y * factor, alpha))
pointwise(aten.mul, rounds_numbers=False)(lambda x, y: x * y)
pointwise(aten.div.Tensor, aten.div.Scalar, aten.true_divide, rounds_numbers=False)(lambda x, y: x / y)
pointwise(aten.neg)(lambda x: -x)
pointwise(aten.abs)(abs)
pointwise(aten.reciprocal)(lambda x: 1 / x)
pointwise(aten.sigmoid)(lambda x: 1 / (1 + (-x).math("exp")))
pointwise(aten.relu)(lambda x: x.maximum(0))
pointwise(aten.sign)(lambda x: (x > 0).cast("i32") - (x < 0).cast("i32"))
pointwise(aten.angle)(lambda x: x.is_nan().select(x, (x < 0).select(math.pi, 0.0)))
pointwise(aten.maximum)(Scalar.maximum)
pointwise(aten.minimum)(Scalar.minimum)
pointwise(aten.fmax)(lambda x, y: (y.is_nan() | (x > y)).select(x, y))
pointwise(aten.fmin)(lambda x, y: (y.is_nan() | (x < y)).select(x, y))
pointwise(aten.clamp, aten.hardtanh)(_clamp)
pointwise(aten.clamp_min)(Scalar.maximum)
pointwise(aten.clamp_max)(Scalar.minimum)
pointwise(aten.bitwise_and, aten.logical_and)(lambda x, y: x & y)
pointwise(aten.bitwise_or, aten.logical_or)(lambda x, y: x | y)
pointwise(aten.bitwise_xor, aten.logical_xor)(lambda x, y: x ^ y)
pointwise(aten.bitwise_not, aten.logical_not)(lambda x: ~x)
pointwise(aten.bitwise_left_shift, aten.__lshift__)(lambda x, y: _shift("shli", x, y))
pointwise(aten.bitwise_right_shift, aten.__rshift__)(lambda x, y: _shift("shrsi", x, y))
pointwise(aten.isnan, tests=True)(Scalar.is_nan)
pointwise(aten.isinf, tests=True)(lambda x: abs(x) == math.inf)
pointwise(aten.signbit, tests=True)(_sign_bit)


@pointwise(aten.hypot)
def _hypotenuse(x: Scalar, y: Scalar) -> Scalar:
    large, small = abs(x).maximum(abs(y)), abs(x).minimum(abs(y))
    ratio = (large == small).select(1.0, small / large)
    return ((abs(x) == math.inf) | (abs(y) == math.inf)).select(math.inf, large * (1 + ratio * ratio).math("sqrt"))


@lowers(aten.where.self, prims.where)
def _where(g: Context, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return g.generate(g.shape, lambda at: condition[at].select(*(element(g, each, at, g.dtype) for each in (x, y))))


# Division


def _remainder(x: Scalar, y: Scalar) -> Scalar:
    """With the dividend's sign."""
    return x.binary("remf" if x.is_float else "remsi", y)


def _is_past_floor(rest: Scalar, y: Scalar) -> Scalar:
    return (rest != 0) & ((rest < 0) ^ (y < 0))


def _modulo(x: Scalar, y: Scalar) -> Scalar:
    rest = _remainder(x, y)
    return _is_past_floor(rest, y).select(rest + y, rest)


def _floor_quotient(x: Scalar, y: Scalar) -> Scalar:
    """As Python's: the rounded `x / y` may be a whole number where the exact quotient is just below it."""
    if not x.is_float:
        return x // y
    rest = _remainder(x, y)
    whole = ((x - rest) / y - _is_past_floor(rest, y).cast("f32")).math("roundeven")
    return (y == 0).select(x / y, whole)


def _truncated_quotient(x: Scalar, y: Scalar) -> Scalar:
    if not x.is_float:
        return x.binary("divsi", y)
    return (x / y).to(y.dtype).math("trunc")


def _divide(g: Context, function: Callable[[Scalar, Scalar], Scalar], x: Any, y: Any, rounds_divisor: bool) -> Tensor:
    def value(at: Position) -> Scalar:
        divisor = element(g, y, at, g.dtype, rounds_divisor)
        if not divisor.is_float and (isinstance(y, Tensor) or y == 0):
            g.require(divisor != 0, "an integer is divided by zero")
        return function(element(g, x, at, g.dtype), divisor)

    return g.generate(g.shape, value, g.dtype)


lowers(aten.fmod)(lambda g, x, y: _divide(g, _remainder, x, y, rounds_divisor=True))
lowers(aten.remainder)(lambda g, x, y: _divide(g, _modulo, x, y, rounds_divisor=True))


@lowers(aten.div.Tensor_mode, aten.div.Scalar_mode, aten.floor_divide)
def _quotient(g: Context, x: Any, y: Any, rounding_mode: str | None = "floor") -> Tensor:
    functions = {None: Scalar.__truediv__, "trunc": _truncated_quotient, "floor": _floor_quotient}
    return _divide(g, functions[rounding_mode], x, y, rounds_divisor=False)


# Powers


@lowers(aten.pow)
def _power(g: Context, x: Any, y: Any) -> Tensor:
    if g.dtype is torch.bool:
        return g.generate(g.shape, lambda at: element(g, x, at, g.dtype) | ~element(g, y, at, g.dtype))
    if not g.dtype.is_floating_point:
        if isinstance(y, int) and y < 0:
            raise Unsupported("integers to negative integer powers are not allowed")
        if not (isinstance(y, int) and y <= _LARGEST_UNROLLED_POWER):
            return _integer_power(g, x, y)

    def value(at: Position) -> Scalar:
        base = element(g, x, at, g.dtype)
        if not base.is_float:
            result = g.scalar(1, base.type)
            for bit in f"{y:b}":
                result = result * result * base if bit == "1" else result * result
            return result
        if isinstance(y, float) and abs(y) == 0.5:
            return base.math("sqrt" if y > 0 else "rsqrt")
        return base.math("powf", element(g, y, at, g.dtype) if isinstance(y, Tensor) else y)

    return g.generate(g.shape, value, g.dtype)


def _integer_power(g: Context, x: Any, y: Any) -> Tensor:
    """By squaring. A negative exponent gives 0, unless the base is 1 or -1."""
    bases, exponents = (g.generate(g.shape, lambda at, each=each: element(g, each, at, g.dtype)) for each in (x, y))  # type: ignore[misc]

    def step(at: Position, bit: Position, result: Scalar, square: Scalar) -> list[Scalar]:
        is_set = exponents[at].binary("shrsi", bit[0]) & 1
        return [is_set.select(result * square, result), square * square]

    powers, _ = g.fold([g.full(g.shape, 1, g.dtype), bases], [8 * g.dtype.itemsize], step)
    return g.generate(g.shape, lambda at: ((exponents[at] < 0) & (abs(bases[at]) != 1)).select(0, powers[at]))


# Some of torch's decompositions end in primitives, which are these ops without promotion or broadcasting.
for _name in (
    *("add", "sub", "mul", "neg", "abs", "reciprocal", "sign", "signbit", "pow", "fmod", "maximum", "minimum"),
    *("eq", "ne", "lt", "le", "gt", "ge", "bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_not"),
    *_MATH,
):
    _op = getattr(aten, _name)
    lowers(getattr(prims, _name, _op))(next(LOWERINGS[each] for each in overloads(_op) if each in LOWERINGS).function)
lowers(prims.div)(lambda g, x, y: _quotient(g, x, y, None if g.dtype.is_floating_point else "trunc"))
