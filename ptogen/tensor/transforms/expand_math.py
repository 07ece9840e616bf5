"""Writes the element-wise functions that the device lacks in terms of those that it has."""

from collections.abc import Sequence
from functools import reduce

from ptogen.ir.nodes import Value
from ptogen.ir.types import F32, I32, I64
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.ops import constant_of
from ptogen.tensor.block.rewriter import Rewriter
from ptogen.tensor.transforms.extrema import PROPAGATING, extremum_of_numbers
from ptogen.tensor.transforms.math_functions import FORMULAS, Real

_LONGEST_SUM = 64
_SIGNED_COMPARISONS = frozenset(f"cmpi.{relation}" for relation in ("eq", "ne", "slt", "sle", "sgt", "sge"))


def expand_math(kernel: Kernel) -> None:
    _Expander(Builder(kernel)).apply()


class _Expander(Rewriter):
    def rewrite(self, op: Op) -> Sequence[Value]:
        if not isinstance(op, ops.Map):
            return self.copy(op)
        b, function, result = self.b, op.function, op.result
        operands = [self.new(operand) for operand in op.operands]
        if function in FORMULAS:
            reals = [Real(b, b.convert(operand, F32)) for operand in operands]
            if result.shape:  # a formula may apply a function without a scalar form to any operand
                reals = [Real(b, b.broadcast(x.value, x.value.shape or (1,) * len(result.shape))) for x in reals]
            return [b.broadcast(b.convert(FORMULAS[function](*reals).value, result.dtype), result.shape)]
        expansion = (_on_floats if operands[-1].dtype.is_float else _on_integers)(b, function, *operands)
        return [b.broadcast(expansion, result.shape)] if expansion else self.copy(op)


def _on_floats(b: Builder, function: str, *operands: Value) -> Value | None:
    if function in PROPAGATING and any(each.shape for each in operands):
        return extremum_of_numbers(b, function, *operands)
    if function in ("cmpf.one", "cmpf.ueq"):
        holds = b.map("ori", b.map("cmpf.olt", *operands), b.map("cmpf.ogt", *operands))
    elif function in ("cmpf.ord", "cmpf.uno"):
        holds = b.map("andi", *(b.map("cmpf.oeq", each, each) for each in operands))
    else:
        return None
    return holds if function.startswith("cmpf.o") else b.map("xori", holds, 1)


def _on_integers(b: Builder, function: str, x: Value, *others: Value) -> Value | None:
    bits = x.dtype.bits
    match function, others:
        case "absi", _:
            return b.map("maxsi", x, b.map("subi", 0, x))
        case "ctpop", _:
            return _set_bits(b, x)
        case "ctlz", _:
            for level in range(bits.bit_length() - 1):
                x = b.map("ori", x, b.map("shrui", x, 1 << level))
            return b.map("subi", bits, _set_bits(b, x))
        case "mulhiui", [y]:
            return _high_product(b, x, y)
        case _, [y] if x.dtype is I64 and function in _SIGNED_COMPARISONS and (x.shape or y.shape):
            return _compared_in_i32(b, function, x, y)
        case "divsi" | "remsi", [y] if x.shape and (divisor := int(constant_of(y) or 0)) > 1 == divisor.bit_count():
            toward_zero = b.map("andi", b.map("shrsi", x, bits - 1), divisor - 1)
            quotient = b.map("shrsi", b.map("addi", x, toward_zero), divisor.bit_length() - 1)
            return quotient if function == "divsi" else b.map("subi", x, b.map("muli", quotient, divisor))
    return None


def _compared_in_i32(b: Builder, function: str, x: Value, y: Value) -> Value | None:
    """A block of `scalar + i32` against a scalar, as in `start + arange < n` or `arange == label`."""
    block, bound = (x, y) if x.shape else (y, x)
    parts = None if bound.shape else _scalar_plus_i32(b, block)
    if parts is None:
        return None

    def compared(own: Value, other: Value) -> Value:
        return b.map(function, own, other) if x.shape else b.map(function, other, own)

    start, narrow = parts
    distance = b.map("subi", bound, start)
    near = b.convert(distance, I32)
    is_near = b.map("cmpi.eq", b.convert(near, I64), distance)
    return b.map("select", is_near, compared(narrow, near), compared(start, bound))


def _scalar_plus_i32(b: Builder, block: Value) -> tuple[Value, Value] | None:
    shape, terms = block.shape, list[Value]()
    for _ in range(_LONGEST_SUM):
        match block.op:
            case ops.Map(function="extsi", operands=[narrow]) if narrow.dtype is I32:
                return reduce(lambda x, y: b.map("addi", x, y), terms, b.constant(0, I64)), b.reshape(narrow, shape)
            case ops.Reshape(operands=[source]):
                block = source
            case ops.Map(function="addi", operands=[left, right]) if bool(left.shape) != bool(right.shape):
                terms.append(right if left.shape else left)
                block = left if left.shape else right
            case _:
                break
    return None


def _set_bits(b: Builder, x: Value) -> Value:
    """Adds neighbouring counts of 1, 2, 4, ... bits."""
    bits = x.dtype.bits
    for width in (1 << level for level in range(bits.bit_length() - 1)):
        mask = (2**bits - 1) // (2**width + 1)
        x = b.map("addi", b.map("andi", x, mask), b.map("andi", b.map("shrui", x, width), mask))
    return x


def _high_product(b: Builder, x: Value, y: Value) -> Value:
    """Long multiplication in half words."""
    half = x.dtype.bits // 2

    def split(word: Value) -> tuple[Value, Value]:
        return b.map("andi", word, 2**half - 1), b.map("shrui", word, half)

    (x_low, x_high), (y_low, y_high) = split(x), split(y)
    first = b.map("addi", b.map("muli", x_high, y_low), split(b.map("muli", x_low, y_low))[1])
    second = b.map("addi", b.map("muli", x_low, y_high), split(first)[0])
    return b.map("addi", b.map("muli", x_high, y_high), b.map("addi", split(first)[1], split(second)[1]))
