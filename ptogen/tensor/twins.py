"""Kernels that differ only in the arrays and sizes that they are given, as a model's layers do, are compiled once."""

from ptogen.ir.nodes import Value
from ptogen.launch_plan import Argument, encoded
from ptogen.tensor.block import ops
from ptogen.tensor.block.kernel import Kernel


def structure_of(kernel: Kernel) -> str:
    """Equal for twins. A check counts with its place, since a finding names that."""
    numbers: dict[Value, int] = {}
    marks = [{key: each[key] for key in each if key != "from"} for each in kernel.marks()]
    parts: list[object] = [kernel.attrs | {"sym_name": "", "arg_attrs": marks}]
    for op in kernel, *kernel.body.walk():
        made = [*op.results, *(argument for block in op.blocks for argument in block.arguments)]
        numbers |= {value: number for number, value in enumerate(made, len(numbers))}
        parts += (op.name, op.roles, [numbers[each] for each in op.operands], [str(each.type) for each in made])
        parts += ([len(block.ops) for block in op.blocks], op is not kernel and op.attrs)
        if isinstance(op, ops.Assert):
            parts.append(op.location.origin or op.location.offset)
    return repr(parts)


def with_arguments_of(twin: Kernel, lowered: Kernel) -> Kernel:
    """`lowered` as it is launched in the place of `twin`. The parameters that passes add come after the twin's."""
    kernel = lowered.clone({})
    for parameter, own, marks in zip(kernel.parameters, twin.parameters, twin.marks(), strict=False):
        kernel.mark(parameter, "from", marks.get("from", encoded(Argument(own.name))))
    return kernel
