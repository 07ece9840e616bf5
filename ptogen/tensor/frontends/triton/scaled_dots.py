"""`tl.dot_scaled`, as Triton does it where the hardware cannot: the factors are decoded and scaled, then multiplied."""

import math

from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import BF16, F16, F32, I32
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.frontends.semantics.evaluator import Handlers
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator

_F32_FRACTION, _F32_BIAS = 23, 127

handlers = Handlers()


@handlers.of("tt.dot_scaled")
def _dot(k: KernelEvaluator, op: Operation) -> Value:
    b, (*factors, addend) = k.b, k.of(op.many("values"))
    columns = len(addend.shape) - 1
    depths = (columns, columns - 1)  # the axis of each factor that is summed over
    for side, name in enumerate(("lhs", "rhs")):
        if op.attrs[name] == "e2m1":
            is_along_depth = op.attrs.get(f"{name}_k_pack", True)
            factors[side] = _from_fp4(b, factors[side], depths[side if is_along_depth else 1 - side])
        if f"{name}_scale" not in op.roles:
            continue
        scales = k[op[f"{name}_scale"]]
        if op.attrs[name] in ("fp16", "bf16") and not scales.dtype.is_float and _has_signed_scales(k, op):
            scales = b.map("addi", scales, _F32_BIAS)
        scales = _as_numbers(b, scales)
        if side:
            scales = b.transpose(scales, (*range(columns - 1), columns, columns - 1))
        scales = _repeated(b, scales, depths[side], factors[side].shape[depths[side]])
        factors[side] = b.map("mulf", b.convert(factors[side], F32), scales)
    dtype = F16 if "fp16" in (op.attrs["lhs"], op.attrs["rhs"]) else BF16
    return b.dot(b.convert(factors[0], dtype), b.convert(factors[1], dtype), addend)


def _has_signed_scales(k: KernelEvaluator, op: Operation) -> bool:
    """Triton for Ascend scales a 16-bit factor by an exponent without a bias, in IR that looks like Triton's."""
    if "ptogen.signed_scales" not in k.module.attrs:
        k.module.warn(op, "this scale is read as E8M0; for Ascend's, give the module `ptogen.signed_scales = true`")
    return bool(k.module.attrs.get("ptogen.signed_scales"))


def _repeated(b: Builder, block: Value, axis: int, size: int) -> Value:
    """Stretched to `size` on one axis, by repeating each element."""
    places = b.map("divsi", b.iota(size, axis, len(block.shape)), size // block.shape[axis])
    return b.take(block, places, axis)


def _as_numbers(b: Builder, scales: Value) -> Value:
    """A byte is an exponent of f32, and the largest stands for NaN."""
    if scales.dtype.is_float:
        return b.convert(scales, F32)
    exponents = b.convert(scales, I32, signed=False)
    powers = b.map("bitcast", b.map("shli", exponents, _F32_FRACTION), dtype=F32)
    return b.map("select", b.map("cmpi.eq", exponents, 0xFF), math.nan, powers)


def _from_fp4(b: Builder, packed: Value, axis: int) -> Value:
    """Each byte holds two numbers, the first in its low half: a sign, two bits of exponent and one of fraction."""
    size = 2 * packed.shape[axis]
    pairs = _repeated(b, b.convert(packed, I32), axis, size)
    is_second = b.map("cmpi.eq", b.map("andi", b.iota(size, axis, len(packed.shape)), 1), 1)
    code = b.map("select", is_second, b.map("shrsi", pairs, 4), pairs)
    magnitude = b.map("andi", code, 7)
    normal = b.map("shli", b.map("addi", magnitude, 2 * 126), _F32_FRACTION - 1)
    small = b.map("mulf", b.convert(magnitude, F32), 0.5)
    number = b.map("select", b.map("cmpi.slt", magnitude, 2), small, b.map("bitcast", normal, dtype=F32))
    return b.map("select", b.map("cmpi.eq", b.map("andi", code, 8), 0), number, b.map("negf", number))
