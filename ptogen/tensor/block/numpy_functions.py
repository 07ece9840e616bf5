"""What each element-wise function of functions.py computes, in NumPy."""

import math
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ptogen.ir.types import BF16, F16, F32, F64, I1, I8, I16, I32, I64, ScalarType
from ptogen.tensor.block.types import F8E4M3, F8E5M2

Array = NDArray[Any]

NUMPY_TYPES: dict[ScalarType, Any] = {
    I1: np.bool_,
    I8: np.int8,
    I16: np.int16,
    I32: np.int32,
    I64: np.int64,
    F8E4M3: ml_dtypes.float8_e4m3fn,
    F8E5M2: ml_dtypes.float8_e5m2,
    F16: np.float16,
    BF16: ml_dtypes.bfloat16,
    F32: np.float32,
    F64: np.float64,
}


def unsigned(x: Array) -> Array:
    return x.view(f"u{x.itemsize}")


def _signed(x: Array) -> Array:
    return -x.astype(np.int8) if x.dtype == np.bool_ else x


def _each(function: Callable[..., Any], dtype: Any) -> Callable[..., Array]:
    return np.vectorize(function, otypes=[dtype])


def _high_product(x: Array, y: Array) -> Array:
    return _each(lambda left, right: int(left) * int(right) >> 8 * x.itemsize, np.uint64)(x, y)


_ON_SIGNED: dict[str, Callable[..., Any]] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "divsi": lambda x, y: (x - np.fmod(x, y)) // y,
    "remsi": np.fmod,
    "floordivsi": np.floor_divide,
    "ceildivsi": lambda x, y: x // y + (x % y != 0),
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "absi": np.abs,
}
_ON_UNSIGNED: dict[str, Callable[..., Any]] = {
    "mulhiui": _high_product,
    "shrui": np.right_shift,
    "divui": np.floor_divide,
    "remui": np.remainder,
    "minui": np.minimum,
    "maxui": np.maximum,
    "ctlz": lambda x: _each(lambda each: 8 * x.itemsize - int(each).bit_length(), np.int64)(x),
    "ctpop": _each(lambda each: int(each).bit_count(), np.int64),
}
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "remf": np.fmod,
    "powf": np.power,
    "fma": lambda x, y, z: x * y + z,
    "minnumf": np.fmin,
    "maxnumf": np.fmax,
    "minimumf": np.minimum,
    "maximumf": np.maximum,
    "negf": np.negative,
    "absf": np.abs,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": _each(math.erf, np.float64),
    "erfc": _each(math.erfc, np.float64),
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "roundeven": np.rint,
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}
_RELATIONS: dict[str, Callable[..., Any]] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def apply(function: str, operands: list[Array], dtype: ScalarType) -> Array:
    """Floats are computed in f64 and rounded once."""
    with np.errstate(all="ignore"):
        exact = np.asarray(_exact(function, operands, dtype))
        if dtype is I1 and exact.dtype != np.bool_:
            exact = np.asarray(exact.astype(np.int64) & 1)
        return exact.astype(NUMPY_TYPES[dtype])


def _exact(function: str, operands: list[Array], dtype: ScalarType) -> Any:
    first = operands[0]
    if function == "select":
        return np.where(*operands)
    if function == "bitcast":
        return first.view(NUMPY_TYPES[dtype])
    if function in ("extsi", "trunci", "sitofp"):
        return _signed(first)
    if function in ("extui", "uitofp"):
        return unsigned(first)
    if function in ("fptosi", "fptoui"):
        return first.astype(np.float64).astype(np.int64 if function == "fptosi" else np.uint64)
    if function in _ON_SIGNED:
        return _ON_SIGNED[function](*map(_signed, operands))
    if function in _ON_UNSIGNED:
        return _ON_UNSIGNED[function](*map(unsigned, operands))
    family, _, predicate = function.partition(".")
    if family == "cmpi":
        return _RELATIONS[predicate[-2:]](*map(unsigned if predicate[0] == "u" else _signed, operands))
    wide = [operand.astype(np.float64) for operand in operands]
    if family == "cmpf":
        unordered = np.isnan(wide[0]) | np.isnan(wide[1])
        holds = _RELATIONS[predicate[1:]](*wide) if predicate[1:] in _RELATIONS else np.bool_(predicate == "ord")
        return holds & ~unordered if predicate[0] == "o" else holds | unordered
    if function in ("extf", "truncf"):
        return wide[0]
    return (_ON_FLOATS.get(function) or getattr(np, function))(*wide)
