"""Decides from its content what a tensor-level module is, and turns it into a block program.

Each importer is loaded only when it is needed, since a front end starts one process for each kernel.
"""

import sys

from ptogen.diagnostics import Source, error, note
from ptogen.ir.nodes import Module, Operation
from ptogen.ir.types import ShapedType
from ptogen.options import Options
from ptogen.tensor.block.program import BlockProgram
from ptogen.tensor.frontends.derived import relocate


def from_torch(source: Source) -> Source:
    """Torch-dialect text as Linalg."""
    from ptogen.tensor.frontends.torch_module import lowered_text

    return lowered_text(source)


def import_program(module: Module, options: Options) -> BlockProgram:
    relocate(module)
    entries = _entries(module)
    function = entries[0]
    if all(_takes_memory(entry) for entry in entries):
        from ptogen.tensor.frontends.memref import import_kernels

        return import_kernels(module, entries)
    if len(entries) > 1:
        second = note(entries[1].location, "another one; make it private, or move it to a file of its own")
        raise function.error("a tensor-level file holds one entry function", second)
    if function.name == "tt.func":
        from ptogen.tensor.frontends.triton import import_triton

        return import_triton(module, function)
    from ptogen.tensor.frontends.linalg import import_graph

    program, report = import_graph(module, function)
    if options.report_fusion:
        print(report, file=sys.stderr)
    return program


def _takes_memory(function: Operation) -> bool:
    types = [argument.type for argument in function.body.arguments]
    return any(isinstance(type_, ShapedType) and type_.kind == "memref" for type_ in types)


def _entries(module: Module) -> list[Operation]:
    everything = module.walk()
    called = {op.attrs.get("callee") for op in everything if op.name.endswith(".call")}
    functions = [op for op in everything if op.name in ("func.func", "tt.func") and op.blocks]
    named = [op for op in functions if isinstance(op.attrs.get("sym_name"), str)]
    public = [op for op in named if op.attrs.get("sym_visibility") != "private" and op.attrs["sym_name"] not in called]
    if not public:
        raise error(module.location, "the input holds no public function with a body")
    return [op for op in public if "hacc.entry" in op.attrs] or public
