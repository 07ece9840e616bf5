"""Element-wise ops and named functions, in terms of the block program's functions.

They are written against an algebra, so that kernels get blocks from them and graphs get formulas.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ptogen.dialects.arith import predicate
from ptogen.ir.nodes import Operation
from ptogen.ir.types import F32, I1, I32, ScalarType
from ptogen.tensor.block.functions import ARITY, CASTS, FLOAT_BINARY, FLOAT_UNARY
from ptogen.tensor.block.types import Number, integer_type
from ptogen.tensor.frontends.semantics.evaluator import Unsupported, dtype_of

_LARGEST_UNROLLED_POWER = 64


class Algebra(Protocol):
    """Its values have a `dtype`. The methods are those of the block program's builder."""

    def constant(self, number: Number, dtype: ScalarType) -> Any: ...

    def map(self, function: str, *operands: Any, dtype: ScalarType | None = None) -> Any: ...

    def convert(self, value: Any, dtype: ScalarType, signed: bool = True) -> Any: ...

    def number(self, value: Any) -> Number | None:
        """What the value is known to be."""


def _power(a: Algebra, base: Any, exponent: Any) -> Any:
    known = a.number(exponent)
    lowest = -_LARGEST_UNROLLED_POWER if base.dtype.is_float else 0
    if known is None or not lowest <= known <= _LARGEST_UNROLLED_POWER or known % 1:
        if not base.dtype.is_float:
            raise Unsupported("an integer power needs a constant exponent from 0 to 64")
        return a.map("powf", base, a.convert(exponent, base.dtype))
    multiply = "mulf" if base.dtype.is_float else "muli"
    result = base if known else a.constant(1, base.dtype)
    for bit in bin(abs(int(known)))[3:]:
        result = a.map(multiply, result, result)
        result = a.map(multiply, result, base) if bit == "1" else result
    return a.map("divf", 1, result) if known < 0 else result


def _hypot(a: Algebra, x: Any, y: Any) -> Any:
    """Without squaring either, which could overflow."""
    small, large = (a.map(name, a.map("absf", x), a.map("absf", y)) for name in ("minimumf", "maximumf"))
    ratio = a.map("select", a.map("cmpf.oeq", small, large), 1, a.map("divf", small, large))
    return a.map("mulf", large, a.map("sqrt", a.map("addf", a.map("mulf", ratio, ratio), 1)))


def _sign_bit(a: Algebra, x: Any) -> Any:
    return a.map("cmpi.slt", a.map("bitcast", x, dtype=integer_type(x.dtype.bits)), 0)


_COMPOSITES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["pow", "powf", "powi", "fpowi", "ipowi"], _power),
    **dict.fromkeys(["rec", "reciprocal", "rcp"], lambda a, x: a.map("divf", 1, x)),
    **dict.fromkeys(["isfinite", "finite"], lambda a, x: a.map("cmpf.olt", a.map("absf", x), math.inf)),
    "isinf": lambda a, x: a.map("cmpf.oeq", a.map("absf", x), math.inf),
    "isnan": lambda a, x: a.map("cmpf.une", x, x),
    "signbit": _sign_bit,
    **dict.fromkeys(["float_as_int", "float_as_uint"], lambda a, x: a.map("bitcast", x, dtype=I32)),
    **dict.fromkeys(["int_as_float", "uint_as_float"], lambda a, x: a.map("bitcast", x, dtype=F32)),
    "square": lambda a, x: named(a, "mul", [x, x]),
    "relu": lambda a, x: named(a, "max", [x, a.constant(0, x.dtype)]),
    "not": lambda a, x: a.map("xori", x, -1),
    "neg": lambda a, x: a.map("negf", x) if x.dtype.is_float else a.map("subi", 0, x),
    "exp10": lambda a, x: a.map("powf", 10, x),
    "hypot": _hypot,
    "saturate": lambda a, x: a.map("minnumf", a.map("maxnumf", x, 0), 1),
    "ceildivui": lambda a, x, y: a.map("divui", a.map("addi", x, a.map("subi", y, 1)), y),
}
# By the names that Linalg, HFusion, HIVM and libdevice use: the function on floats, and on integers.
_BY_TYPE = {
    "add": ("addf", "addi"),
    "sum": ("addf", "addi"),
    "sub": ("subf", "subi"),
    "mul": ("mulf", "muli"),
    "prod": ("mulf", "muli"),
    "div": ("divf", "divsi"),
    "mod": ("remf", "remsi"),
    "abs": ("absf", "absi"),
    "max": ("maximumf", "maxsi"),
    "min": ("minimumf", "minsi"),
    "max_unsigned": ("maximumf", "maxui"),
    "min_unsigned": ("minimumf", "minui"),
    "eq": ("cmpf.oeq", "cmpi.eq"),
    "ne": ("cmpf.une", "cmpi.ne"),
    **{order: (f"cmpf.o{order}", f"cmpi.s{order}") for order in ("lt", "le", "gt", "ge")},
    **{f"u{order}": (f"cmpf.u{order}", f"cmpi.u{order}") for order in ("lt", "le", "gt", "ge")},
}
_ATOMICS = {"umax": "maxui", "umin": "minui", "exch": "exchange", "xchg": "exchange"}
_SYNONYMS = {
    **{"max_signed": "max", "min_signed": "min", "maxf": "max", "minf": "min", "div_unsigned": "divui"},
    **{"and": "andi", "or": "ori", "xor": "xori", "all": "andi", "any": "ori", "shl": "shli", "shr": "shrsi"},
    **{"ln": "log", "sel": "select", "modui": "remui", "divfhp": "div", "nearbyint": "roundeven", "rint": "roundeven"},
    **{"fabs": "abs", "llabs": "abs", "fmod": "mod", "fmax": "maxnumf", "fmin": "minnumf", "fdivide": "div"},
    **{"fdiv": "div", "fadd": "add", "fsub": "sub", "fmul": "mul", "fsqrt": "sqrt", "frsqrt": "rsqrt", "frcp": "rec"},
    **{"clz": "ctlz", "popc": "ctpop", "umulhi": "mulhiui", "recip": "rec", "negf": "neg"},
    **{"llrint": "roundeven", "llround": "round", "float2int": "roundeven", "float2ll": "roundeven"},
}


def function_name(name: str, dtype: ScalarType) -> str:
    name = _SYNONYMS.get(name, name)
    return _BY_TYPE[name][not dtype.is_float] if name in _BY_TYPE else name


def identity(function: str, dtype: ScalarType) -> Number:
    largest = math.inf if dtype.is_float else 2 ** (dtype.bits - 1) - 1
    if function in ("andi", "minui"):
        return -1
    if function.startswith("min"):
        return largest
    if function.startswith("max") and function != "maxui":
        return -largest if dtype.is_float else -largest - 1
    return int(function.startswith("mul"))


def atomic_function(name: str, dtype: ScalarType) -> str:
    return function_name(_ATOMICS.get(name, name), dtype).replace("imumf", "numf")


def is_named(name: str) -> bool:
    name = function_name(name, F32)
    return name in _COMPOSITES or (name in ARITY and name not in CASTS)


def named(a: Algebra, name: str, operands: Sequence[Any]) -> Any:
    if not is_named(name):
        raise Unsupported(f"the function '{name}' is not supported")
    function = function_name(name, operands[-1].dtype if operands else F32)
    count = _COMPOSITES[function].__code__.co_argcount - 1 if function in _COMPOSITES else ARITY[function]
    if len(operands) != count:
        raise Unsupported(f"the function '{name}' takes {count} operands, not {len(operands)}")
    return _COMPOSITES[function](a, *operands) if function in _COMPOSITES else a.map(function, *operands)


def rounded(a: Algebra, value: Any, dtype: ScalarType, mode: str, signed: bool = True) -> Any:
    """A cast with one of the vector unit's rounding modes."""
    source, mode = value.dtype, mode.lower()
    if dtype is I1:
        return named(a, "ne", [value, a.constant(0, source)])
    steps = {"rint": "roundeven", "round": "round", "floor": "floor", "ceil": "ceil", "trunc": "trunc"}
    if source.is_float and mode in steps and (source is dtype or (not dtype.is_float and mode != "trunc")):
        value = a.map(steps[mode], value)
    elif source.is_float and dtype.is_float and dtype.bits <= source.bits and mode != "rint":
        raise Unsupported(f"narrowing {source} to {dtype} rounds to nearest even, not by '{mode}'")
    return a.convert(value, dtype, signed)


def elementwise(a: Algebra, op: Operation, operands: Sequence[Any]) -> Any:
    """An op of `arith` or `math`, other than a constant."""
    dialect, _, name = op.name.partition(".")
    if dialect not in ("arith", "math"):
        raise Unsupported("this op is not supported")
    dtype = dtype_of(op.result.type)
    if name in ("cmpi", "cmpf"):
        word = predicate(op)
        if word in ("true", "false"):
            return a.constant(word == "true", I1)
        if f"{name}.{word}" not in ARITY:
            raise Unsupported(f"there is no predicate '{word}'")
        return a.map(f"{name}.{word}", *operands)
    if op.attrs.get("roundingmode", 0) not in (0, "to_nearest_even"):
        raise Unsupported("only rounding to nearest even is supported")
    if name in ("index_cast", "index_castui", "extf", "truncf"):
        return a.convert(operands[0], dtype, signed=name != "index_castui")
    if name in CASTS:
        return a.map(name, *operands, dtype=dtype)
    if name in ("mului_extended", "mulsi_extended"):
        high = a.map("mulhiui", *operands)
        for own, other in (operands, operands[::-1]) if name == "mulsi_extended" else ():
            high = a.map("subi", high, a.map("select", a.map("cmpi.slt", own, 0), other, 0))
        return [a.map("muli", *operands), high]
    if name in FLOAT_UNARY | FLOAT_BINARY and not dtype.is_float:
        raise Unsupported(f"needs floats, not {dtype}")
    if not is_named(name):
        raise Unsupported("this op is not supported")
    return named(a, name, operands)
