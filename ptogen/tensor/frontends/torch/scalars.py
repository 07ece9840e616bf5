"""One element inside a Linalg op. Python's operators on it write `arith` and `math` ops."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any

import torch

from ptogen.tensor.frontends.semantics.evaluator import Unsupported

if TYPE_CHECKING:
    from ptogen.tensor.frontends.torch.builder import LinalgBuilder

# For each dtype, its type in memory and the type that arithmetic on it is done in.
ELEMENT_TYPES = {
    torch.bool: ("i1", "i1"),
    torch.uint8: ("i8", "i32"),
    torch.int8: ("i8", "i32"),
    torch.uint16: ("i16", "i32"),
    torch.int16: ("i16", "i32"),
    torch.int32: ("i32", "i32"),
    torch.int64: ("i64", "i64"),
    torch.float8_e4m3fn: ("f8E4M3FN", "f32"),
    torch.float8_e5m2: ("f8E5M2", "f32"),
    torch.float16: ("f16", "f32"),
    torch.bfloat16: ("bf16", "f32"),
    torch.float32: ("f32", "f32"),
    torch.float64: ("f64", "f32"),
}
DTYPES = {"i1": torch.bool, "index": torch.int64, "i32": torch.int32, "i64": torch.int64, "f32": torch.float32}
_PROMOTION = ("i1", "index", "i32", "i64", "f32")
# The op on floats, on integers and on truths.
_BINARY = {
    "add": ("addf", "addi", "ori"),
    "sub": ("subf", "subi", "xori"),
    "mul": ("mulf", "muli", "andi"),
    "max": ("maximumf", "maxsi", "ori"),
    "min": ("minimumf", "minsi", "andi"),
    **{name: (f"{name}i",) * 3 for name in ("and", "or", "xor")},
    **{name: (name,) * 3 for name in ("divf", "remf", "divsi", "remsi", "floordivsi", "shli", "shrsi")},
}


def element_types(dtype: torch.dtype) -> tuple[str, str]:
    if dtype not in ELEMENT_TYPES:
        raise Unsupported(f"it is not supported on {dtype}")
    return ELEMENT_TYPES[dtype]


def literal(number: float, type_: str) -> str:
    if type_ == "i1":
        return "true" if number else "false"
    if type_ == "f32":
        try:
            return f"0x{struct.pack('>f', number).hex()} : f32"
        except OverflowError:
            return literal(number * float("inf"), type_)
    half = 1 << (31 if type_ == "i32" else 63)
    return f"{(int(number) + half) % (2 * half) - half} : {type_}"


class Scalar:
    """`type` is one that arithmetic is done in. `narrow` has the same value as memory holds it, with its dtype."""

    __hash__ = object.__hash__

    def __init__(self, b: LinalgBuilder, name: str, type_: str, narrow: tuple[str, torch.dtype] | None = None) -> None:
        self.b = b
        self.name = name
        self.type = type_
        self.narrow = narrow

    @classmethod
    def widened(cls, b: LinalgBuilder, name: str, dtype: torch.dtype) -> Scalar:
        stored, computed = element_types(dtype)
        if stored == computed:
            return cls(b, name, computed)
        cast = "extf" if dtype.is_floating_point else "extsi" if dtype.is_signed else "extui"
        cast = "truncf" if dtype is torch.float64 else cast
        return cls(b, b.value(f"arith.{cast} {name} : {stored} to {computed}"), computed, (name, dtype))

    @property
    def is_float(self) -> bool:
        return self.type == "f32"

    @property
    def dtype(self) -> torch.dtype:
        return self.narrow[1] if self.narrow else DTYPES[self.type]

    def stored(self, dtype: torch.dtype) -> str:
        """The name of this value, converted to `dtype` as torch converts."""
        if self.narrow and self.narrow[1] is dtype:
            return self.narrow[0]
        stored, computed = element_types(dtype)
        value = self.cast(computed)
        if stored == computed:
            return value.name
        cast = "extf" if dtype is torch.float64 else "truncf" if value.is_float else "trunci"
        return self.b.value(f"arith.{cast} {value.name} : {computed} to {stored}")

    def to(self, dtype: torch.dtype) -> Scalar:
        """Rounded or wrapped to what `dtype` holds."""
        if self.narrow and self.narrow[1] is dtype:
            return self
        return Scalar.widened(self.b, self.stored(dtype), dtype)

    def cast(self, type_: str) -> Scalar:
        source = self.type
        if type_ == source:
            return self
        if type_ == "i1":
            return self != 0
        if "index" in (source, type_) and not {source, type_} & {"i32", "i64"}:
            return self.cast("i32").cast(type_)
        if "index" in (source, type_):
            cast = "index_cast"
        elif "f32" in (source, type_):
            cast = "fptosi" if source == "f32" else "uitofp" if source == "i1" else "sitofp"
        else:
            cast = "extui" if source == "i1" else "extsi" if type_ == "i64" else "trunci"
        return self._new(f"arith.{cast} {self.name} : {source} to {type_}", type_)

    def _new(self, text: str, type_: str) -> Scalar:
        return Scalar(self.b, self.b.value(text), type_)

    def _with(self, other: Any) -> tuple[Scalar, Scalar]:
        """Both in the wider of their types. A number takes this one's, if it is of the same kind."""
        if not isinstance(other, Scalar):
            kind = "f32" if isinstance(other, float) else "i1" if isinstance(other, bool) else "index"
            kind = "i32" if (kind, self.type) == ("index", "i1") else kind
            other = self.b.scalar(other, max(kind, self.type, key=_PROMOTION.index))
        type_ = max(self.type, other.type, key=_PROMOTION.index)
        return self.cast(type_), other.cast(type_)

    def binary(self, function: str, other: Any, reverse: bool = False) -> Scalar:
        if self.type == "index" and type(other) is int and (function, other) in (("add", 0), ("mul", 1)):
            return self
        left, right = self._with(other)[:: -1 if reverse else 1]
        name = _BINARY[function][0 if left.is_float else 2 if left.type == "i1" else 1]
        return self._new(f"arith.{name} {left.name}, {right.name} : {left.type}", left.type)

    def compare(self, relation: str, other: Any) -> Scalar:
        left, right = self._with(other)
        if left.type == "i1":
            left, right = left.cast("i32"), right.cast("i32")
        if left.is_float:
            test = "cmpf une" if relation == "ne" else f"cmpf o{relation}"
        else:
            test = f"cmpi {relation}" if relation in ("eq", "ne") else f"cmpi s{relation}"
        return self._new(f"arith.{test}, {left.name}, {right.name} : {left.type}", "i1")

    def math(self, function: str, *others: Any) -> Scalar:
        names = [self.cast("f32").name, *(self.b.scalar(each, "f32").name for each in others)]
        return self._new(f"math.{function} {', '.join(names)} : f32", "f32")

    def select(self, then: Any, otherwise: Any) -> Scalar:
        if not isinstance(then, Scalar) and isinstance(otherwise, Scalar):
            otherwise, then = otherwise._with(then)
        else:
            if not isinstance(then, Scalar):
                then = self.b.scalar(then, "f32" if isinstance(then, float) else "i32")
            then, otherwise = then._with(otherwise)
        return self._new(f"arith.select {self.cast('i1').name}, {then.name}, {otherwise.name} : {then.type}", then.type)

    def maximum(self, other: Any) -> Scalar:
        """Like `minimum`, it keeps a NaN."""
        return self.binary("max", other)

    def minimum(self, other: Any) -> Scalar:
        return self.binary("min", other)

    def is_nan(self) -> Scalar:
        return self != self if self.is_float else self.b.scalar(False, "i1")

    def __add__(self, other: Any) -> Scalar:
        return self.binary("add", other)

    def __sub__(self, other: Any) -> Scalar:
        return self.binary("sub", other)

    def __rsub__(self, other: Any) -> Scalar:
        return self.binary("sub", other, reverse=True)

    def __mul__(self, other: Any) -> Scalar:
        return self.binary("mul", other)

    def __truediv__(self, other: Any) -> Scalar:
        return self.cast("f32").binary("divf", other)

    def __rtruediv__(self, other: Any) -> Scalar:
        return self.cast("f32").binary("divf", other, reverse=True)

    def __floordiv__(self, other: Any) -> Scalar:
        return self.binary("floordivsi", other)

    def __mod__(self, other: Any) -> Scalar:
        return self.binary("sub", self // other * other)

    def __and__(self, other: Any) -> Scalar:
        return self.binary("and", other)

    def __or__(self, other: Any) -> Scalar:
        return self.binary("or", other)

    def __xor__(self, other: Any) -> Scalar:
        return self.binary("xor", other)

    __radd__, __rmul__, __rand__, __ror__ = __add__, __mul__, __and__, __or__

    def __invert__(self) -> Scalar:
        return self ^ (True if self.type == "i1" else -1)

    def __neg__(self) -> Scalar:
        return self._new(f"arith.negf {self.name} : f32", "f32") if self.is_float else 0 - self

    def __abs__(self) -> Scalar:
        return self.math("absf") if self.is_float else self if self.type == "i1" else self.maximum(-self)

    def __eq__(self, other: Any) -> Scalar:  # type: ignore[override]
        return self.compare("eq", other)

    def __ne__(self, other: Any) -> Scalar:  # type: ignore[override]
        return self.compare("ne", other)

    def __lt__(self, other: Any) -> Scalar:
        return self.compare("lt", other)

    def __le__(self, other: Any) -> Scalar:
        return self.compare("le", other)

    def __gt__(self, other: Any) -> Scalar:
        return self.compare("gt", other)

    def __ge__(self, other: Any) -> Scalar:
        return self.compare("ge", other)

    def __bool__(self) -> bool:
        raise TypeError("an element has no value until the kernel runs; use `select`")
