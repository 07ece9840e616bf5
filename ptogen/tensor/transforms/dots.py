"""Gives every dot the types that the cube multiplies, and folds a following addition into it."""

from collections.abc import Sequence

from ptogen.ir.dataflow import users_in
from ptogen.ir.nodes import Value
from ptogen.ir.types import BF16, F16, F32, I8, I32, I64, ScalarType
from ptogen.tensor.block import ops
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.declaration import Op
from ptogen.tensor.block.kernel import Kernel
from ptogen.tensor.block.rewriter import Rewriter

_CUBE_INPUTS = (F16, BF16, F32, I8)


def suits_cube(dot: ops.Dot) -> bool:
    """A product with one column, or one term, is better made on the vector cores."""
    right = dot.operands[1]
    return right.dtype in _CUBE_INPUTS and min(right.shape[-2:]) > 1


def normalise_dots(kernel: Kernel) -> None:
    if kernel.body.find(ops.Dot):
        _Normaliser(kernel).apply()


class _Normaliser(Rewriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Builder(kernel))
        self.uses = users_in(kernel.body)

    def rewrite(self, op: Op) -> Sequence[Value]:
        if isinstance(op, ops.Dot):
            return [self.dot(op.result.dtype, *map(self.new, op.operands))]
        if isinstance(op, ops.Map) and op.function in ("addf", "addi"):
            for product, addend in (op.operands, op.operands[::-1]):
                is_bare = isinstance(product.op, ops.Dot) and len(product.op.operands) == 2
                # Only a loop's own variable can stay in the cube's accumulator.
                if product.op and is_bare and len(self.uses[product]) == 1 and addend in self.carried(product):
                    return [self.dot(product.dtype, *map(self.new, (*product.op.operands, addend)))]
        return self.copy(op)

    def carried(self, product: Value) -> list[Value]:
        block = self.uses[product][0].parent
        assert block
        return [argument for argument in block.arguments if argument.shape == product.shape]

    def dot(self, dtype: ScalarType, left: Value, right: Value, addend: Value | None = None) -> Value:
        b = self.b
        total = F32 if dtype.is_float else I64 if dtype is I64 else I32
        common = left.dtype
        if left.dtype.is_float and max(left.dtype.bits, right.dtype.bits) == 8:
            common = F16  # holds every fp8 value exactly
        elif common is not right.dtype or common not in _CUBE_INPUTS or total is I64:
            common = total
        product = b.dot(b.convert(left, common), b.convert(right, common), addend and b.convert(addend, total), total)
        return b.convert(product, dtype)
