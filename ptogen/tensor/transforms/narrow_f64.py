"""No core has f64, so f64 arithmetic is done in f32. Arrays of f64 are converted as they are read and written."""

from collections.abc import Sequence
from dataclasses import replace

from ptogen.common.diagnostics import Diagnostic
from ptogen.ir.nodes import Module, Value
from ptogen.ir.types import F32, F64, I32, I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.block.types import block_value

_LARGEST_F32 = 3.4028235677973366e38  # what still rounds to a finite f32
_EXTRA_FRACTION_BITS = 52 - 23
_BIAS_DIFFERENCE = (1023 - 127) << 52
_INFINITY_64, _INFINITY_32 = 0x7FF << 52, 0xFF << 23


def narrow_f64(kernel: Kernel) -> None:
    values = (value for op in kernel.body.find(Op) for value in (*op.data, *op.results))
    if any(value.dtype is F64 for value in values):
        _Narrower(Builder(kernel)).apply()


def warn_of_f64(module: Module) -> None:
    """Once for an input; a graph's importer has narrowed and warned already."""
    results = (result for op in module.walk() for result in op.results)
    first = next((result.op for result in results if result.dtype is F64), None)
    if first and not any("f64" in each.message for each in module.warnings):
        module.warnings.append(Diagnostic("warning", first.location, "no core has f64, so it is computed in f32"))


class _Narrower(Rewriter):
    def fresh(self, value: Value) -> Value:
        return block_value(F32, value.shape, value.name) if value.dtype is F64 else value.like()

    def new(self, value: Value) -> Value:
        value = super().new(value)
        return self.b.convert(value, F32) if value.type is F64 else value

    def rewrite(self, op: Op) -> Sequence[Value]:
        b = self.b
        if all(value.dtype is not F64 for value in (*op.data, *op.results)):
            return self.copy(op)
        match op:
            case ops.Constant() if abs(op.number) >= _LARGEST_F32:
                return [b.constant(op.number * float("inf"), F32)]
            case ops.Map(function="extf" | "truncf"):
                return [b.convert(self.new(op.operands[0]), self.fresh(op.result).dtype)]
            case ops.Map(function="bitcast"):
                return [(_from_bits if op.result.dtype is F64 else _to_bits)(b, self.new(op.operands[0]))]
            case ops.MemoryOp():
                b.require(not isinstance(op, ops.Atomic), "atomics on f64 are not supported")
                access = replace(op.access.substituted(self.new), buffer=op.access.buffer.viewed_as(I64))
                bits = _to_bits(b, self.new(op.operands[0]))
                if isinstance(op, ops.Load):
                    return [_from_bits(b, b.load(access, bits))]
                b.store(access, bits)
                return []
        return self.copy(op)


def _from_bits(b: Builder, bits: Value) -> Value:
    """The f32 nearest to the f64 with these bits. What would be subnormal becomes zero."""
    magnitude = b.map("andi", bits, 2**63 - 1)
    rebased = b.map("subi", magnitude, _BIAS_DIFFERENCE - (1 << (_EXTRA_FRACTION_BITS - 1)))
    narrow = b.map("minsi", b.map("shrsi", rebased, _EXTRA_FRACTION_BITS), _INFINITY_32)
    narrow = b.map("select", b.map("cmpi.slt", narrow, 1 << 23), 0, narrow)
    narrow = b.map("select", b.map("cmpi.sgt", magnitude, _INFINITY_64), _INFINITY_32 | 1 << 22, narrow)
    sign = b.map("shli", b.map("shrsi", bits, 63), 31)
    return b.map("bitcast", b.convert(b.map("ori", narrow, sign), I32), dtype=F32)


def _to_bits(b: Builder, value: Value) -> Value:
    bits = b.convert(b.map("bitcast", value, dtype=I32), I64)
    magnitude = b.map("andi", bits, 2**31 - 1)
    shifted = b.map("shli", magnitude, _EXTRA_FRACTION_BITS)
    wide = b.map("select", b.map("cmpi.slt", magnitude, 1 << 23), 0, b.map("addi", shifted, _BIAS_DIFFERENCE))
    wide = b.map("select", b.map("cmpi.sge", magnitude, _INFINITY_32), b.map("ori", shifted, _INFINITY_64), wide)
    return b.map("ori", wide, b.map("andi", bits, -(2**63)))
