"""Triton IR, as Triton 3.2 to 3.9 prints it, to a block program."""

from ptogen.ir.nodes import Module, Operation
from ptogen.ir.types import OpaqueType, ScalarType
from ptogen.tensor.addressing import recover_transfers
from ptogen.tensor.block.program import BlockProgram
from ptogen.tensor.semantics.evaluator import Unsupported, dtype_of
from ptogen.tensor.semantics.kernel import KernelEvaluator
from ptogen.tensor.syntax.clauses import pointee
from ptogen.tensor.triton import blocks, memory
from ptogen.tensor.triton.pointers import parameter_pointer


def import_triton(module: Module, function: Operation) -> BlockProgram:
    k = KernelEvaluator(module, function, blocks.handlers | memory.handlers)
    arguments: list[object] = []
    for argument in function.body.arguments:
        name, type_ = argument.name, argument.type
        try:
            if isinstance(type_, ScalarType):
                arguments.append(k.b.scalar(name, dtype_of(type_)))
            elif isinstance(type_, OpaqueType) and type_.name == "!tt.ptr" and isinstance(pointee(type_), ScalarType):
                arguments.append(parameter_pointer(k.b, name, dtype_of(pointee(type_))))
            else:
                raise Unsupported("a kernel takes pointers and numbers; make descriptors inside it")
        except (Unsupported, ValueError) as reason:
            raise function.error(f"the parameter %{name} has type {type_}: {reason}") from None
    k.run_region(function.body, arguments)
    recover_transfers(k.b.kernel)
    return BlockProgram.of_kernel(k.b.kernel)
