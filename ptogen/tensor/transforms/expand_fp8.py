"""Keeps fp8 as bytes, and converts it with integer arithmetic, since A2/A3 has no instruction for it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I8, I32, ScalarType
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import F8E4M3, F8E5M2, block_value

_F32_FRACTION, _F32_BIAS, _F32_INFINITY = 23, 127, 0xFF << 23
_NAN = 0x7F


class _Format(NamedTuple):
    fraction: int
    bias: int
    overflow: int  # the first code past the finite ones: infinity, or NaN where there is none


_FORMATS = {F8E4M3: _Format(3, 7, _NAN), F8E5M2: _Format(2, 15, 0x7C)}


def expand_fp8(kernel: Kernel) -> None:
    values = (value for op in kernel.body.find(Op) for value in (*op.data, *op.results))
    if any(value.dtype in _FORMATS for value in values):
        _Expander(Builder(kernel)).apply()


class _Expander(Rewriter):
    def fresh(self, value: Value) -> Value:
        return block_value(I8, value.shape, value.name) if value.dtype in _FORMATS else value.like()

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if all(value.dtype not in _FORMATS for value in (*op.data, *op.results)):
            return self.copy(op)
        b.require(not isinstance(op, ops.Atomic), "atomics on fp8 are not supported")
        if isinstance(op, ops.Constant):
            return [_encoded(b, b.constant(op.number, F32), _FORMATS[op.result.dtype])]
        if isinstance(op, ops.Map) and op.function != "select":
            return [self.map(op, op.result.dtype)]
        return self.copy(op)

    def map(self, op: ops.Map, dtype: ScalarType) -> Value:
        b = self.b
        if op.function == "bitcast":
            return self.new(op.operands[0])
        operands = [
            _decoded(b, self.new(each), _FORMATS[each.dtype]) if each.dtype in _FORMATS else self.new(each)
            for each in op.operands
        ]
        wide = F32 if dtype in _FORMATS else dtype
        is_float_cast = op.function in ("extf", "truncf")
        result = b.convert(operands[0], wide) if is_float_cast else b.map(op.function, *operands, dtype=wide)
        return _encoded(b, result, _FORMATS[dtype]) if dtype in _FORMATS else result


def _decoded(b: Builder, byte: Value, format_: _Format) -> Value:
    fraction, bias, overflow = format_
    code = b.convert(byte, I32)
    magnitude = b.map("andi", code, 0x7F)
    bits = b.map("addi", b.map("shli", magnitude, _F32_FRACTION - fraction), _F32_BIAS - bias << _F32_FRACTION)
    subnormal = b.map("mulf", b.convert(magnitude, F32), 2.0 ** (1 - bias - fraction))
    number = b.map("select", b.map("cmpi.slt", magnitude, 1 << fraction), subnormal, b.map("bitcast", bits, dtype=F32))
    if overflow != _NAN:
        number = b.map("select", b.map("cmpi.eq", magnitude, overflow), math.inf, number)
    number = b.map("select", b.map("cmpi.sge", magnitude, min(overflow + 1, _NAN)), math.nan, number)
    return b.map("select", b.map("cmpi.slt", code, 0), b.map("negf", number), number)


def _encoded(b: Builder, number: Value, format_: _Format) -> Value:
    """To nearest even."""
    if constant_of(number) == 0:
        return b.constant(0, I8, number.shape)
    fraction, bias, overflow = format_
    dropped = _F32_FRACTION - fraction
    bits = b.map("bitcast", number, dtype=I32)
    magnitude = b.map("andi", bits, 2**31 - 1)
    is_odd = b.map("andi", b.map("shrsi", magnitude, dropped), 1)
    rounding = (1 << dropped - 1) - 1 - (_F32_BIAS - bias << _F32_FRACTION)
    normal = b.map(
        "minsi", b.map("shrsi", b.map("addi", b.map("addi", magnitude, rounding), is_odd), dropped), overflow
    )
    # Adding a power of two whose last place is the smallest subnormal does the rounding.
    exponent = _F32_FRACTION + 1 - bias - fraction
    shifted = b.map("addf", b.map("bitcast", magnitude, dtype=F32), 2.0**exponent)
    subnormal = b.map("subi", b.map("bitcast", shifted, dtype=I32), _F32_BIAS + exponent << _F32_FRACTION)
    code = b.map("select", b.map("cmpi.slt", magnitude, _F32_BIAS + 1 - bias << _F32_FRACTION), subnormal, normal)
    code = b.map("select", b.map("cmpi.sgt", magnitude, _F32_INFINITY), _NAN, code)
    return b.convert(b.map("ori", code, b.map("shli", b.map("shrsi", bits, 31), 7)), I8)
