"""Element-wise functions on the scalar unit."""

from ptogen.ir.nodes import Value
from ptogen.ir.types import I1, ScalarType
from ptogen.tensor.block import functions
from ptogen.tensor.lowering.writer import PtoWriter


def scalar_function(w: PtoWriter, function: str, operands: list[Value], result: ScalarType, name: str = "") -> Value:
    if function == "select":
        condition, then, otherwise = operands
        if condition.type is not I1:
            condition = w.compare("ne", condition, w.constant(0, condition.type))
        return w.choose(condition, then, otherwise)
    if function in functions.COMPARISONS:
        family, predicate = function.split(".")
        holds = w.value(f"arith.{family}", I1, name, predicate=predicate, lhs=operands[0], rhs=operands[1])
        return w.cast("extui", holds, result)
    if len(operands) == 1:
        return w.value(f"arith.{function}", result, name, source=operands[0])
    return w.binary(f"arith.{function}", operands[0], operands[1], name)
