"""Reads the integer scalars of a kernel as polynomials. It takes it that nothing of 32 bits or more overflows."""

from ptogen.ir.nodes import Value
from ptogen.symbolic.polynomials import Polynomial, polynomial, unknown
from ptogen.symbolic.values import FUNCTIONS, Computation, IntegerAnalysis, Recurrence
from ptogen.tensor.block import ops
from ptogen.tensor.block.types import Index


class Integers(IntegerAnalysis[Value]):
    def of(self, index: Index) -> Polynomial:
        return polynomial(index) if isinstance(index, int) else self[index]

    def bits(self, value: Value) -> int:
        return value.dtype.bits

    def definition(self, value: Value) -> Polynomial | Computation | Recurrence | None:
        op = value.op or (value.block.parent if value.block else None)
        match op:
            case ops.Constant():
                return polynomial(int(op.number))
            case ops.ProgramId() | ops.NumPrograms():
                return unknown(int(isinstance(op, ops.NumPrograms)), value=value)
            case ops.Map() if op.function in FUNCTIONS:
                return Computation(op.function, op.operands, value)
            case ops.If():
                return Computation("merge", [arm.yields[op.results.index(value)] for arm in op.blocks], value)
            case ops.For() if value is op.body.arguments[0]:
                return self[op.operands[0]] + unknown(0)
            case ops.For():
                at = op.results.index(value) if value.op else op.body.arguments.index(value) - 1
                return Recurrence(op.operands[3 + at], op.body.arguments[1 + at], op.body.yields[at])
        return None
