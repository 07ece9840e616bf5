"""Decides from its content what a tensor-level module is, and turns it into a block program."""

from ptogen.diagnostics import error
from ptogen.ir.nodes import Module, Operation
from ptogen.options import Options
from ptogen.tensor.block.program import BlockProgram


def import_program(module: Module, options: Options) -> BlockProgram:
    # Each importer is loaded only when it is needed, since a front end starts one process for each kernel.
    from ptogen.tensor.triton import import_triton

    return import_triton(module, _entries(module)[0])


def _entries(module: Module) -> list[Operation]:
    everything = module.walk()
    called = {op.attrs.get("callee") for op in everything}
    functions = [op for op in everything if op.name in ("func.func", "tt.func") and op.blocks]
    entries = [
        op for op in functions if op.attrs.get("sym_visibility") != "private" and op.attrs.get("sym_name") not in called
    ]
    if not entries:
        raise error(module.location, "the input holds no public function with a body")
    return entries
