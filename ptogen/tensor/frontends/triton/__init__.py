"""Triton IR, as Triton 3.2 to 3.9 prints it, to a block program."""

from typing import Any

from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import I32, I64, OpaqueType, ScalarType, Type
from ptogen.tensor.addressing import recover_transfers
from ptogen.tensor.block.builder import Builder
from ptogen.tensor.block.kernel import block_program
from ptogen.tensor.frontends.semantics.evaluator import Unsupported, dtype_of, shape_of
from ptogen.tensor.frontends.semantics.kernel import KernelEvaluator, elementwise_op
from ptogen.tensor.frontends.syntax.clauses import pointee
from ptogen.tensor.frontends.triton import blocks, memory, printing, scaled_dots, sorts
from ptogen.tensor.frontends.triton.pointers import Pointer, Window, parameter_pointer

_HANDLERS = blocks.handlers | memory.handlers | printing.handlers | scaled_dots.handlers | sorts.handlers


def import_triton(module: Module, function: Operation) -> Module:
    k = KernelEvaluator(module, function, _HANDLERS, elementwise_op)
    arguments: list[Any] = []
    for argument in function.body.arguments:
        try:
            arguments.append(_parameter(k.b, argument.name, argument.type))
        except (Unsupported, ValueError) as reason:
            raise function.error(f"the parameter %{argument.name} has type {argument.type}: {reason}") from None
    for place, argument in enumerate(function.body.arguments):
        if isinstance(argument.type, OpaqueType) and argument.type.name == "!tt.tensordesc":
            shape = shape_of(pointee(argument.type))
            rank, layout = len(shape), tuple(arguments[place + 1 :][: 2 * len(shape)])
            if [isinstance(each, Value) and each.dtype for each in layout] != [I32] * rank + [I64] * rank:
                raise function.error(f"the descriptor %{argument.name} must be followed by its sizes and its strides")
            strides = (*layout[rank:-1], 1)  # Triton takes no other last stride
            arguments[place] = Window((0,) * rank, arguments[place], layout[:rank], strides, shape)
    k.run_region(function.body, arguments)
    recover_transfers(k.b.kernel)
    return block_program([k.b.kernel])


def _parameter(b: Builder, name: str, type_: Type) -> Value | Pointer:
    """A descriptor is passed as its array."""
    if isinstance(type_, ScalarType):
        return b.scalar(name, dtype_of(type_))
    kind = type_.name if isinstance(type_, OpaqueType) else None
    if kind == "!tt.tensordesc" or (kind == "!tt.ptr" and isinstance(pointee(type_), ScalarType)):
        return parameter_pointer(b, name, dtype_of(pointee(type_)))
    raise Unsupported("a kernel takes pointers, numbers and descriptors")
