"""Decides from its content what a tensor-level module is, and turns it into a block program.

Each importer is loaded only when it is needed, since a front end starts one process for each kernel.
"""

import sys
from collections.abc import Mapping

from ptogen.common.diagnostics import Source, error, note
from ptogen.ir.nodes import Module, Operation
from ptogen.ir.types import ShapedType
from ptogen.options import Options
from ptogen.tensor.block.kernel import kernels_of, plan_of
from ptogen.tensor.frontends.derived import relocate
from ptogen.tensor.frontends.syntax.signatures import normalise
from ptogen.tensor.schedule import Tiling


def from_torch(source: Source) -> Source:
    """Torch-dialect text as Linalg."""
    from ptogen.tensor.frontends.torch.dialect import lowered_text

    return lowered_text(source)


def import_program(module: Module, options: Options, tilings: Mapping[str, Tiling] | None = None) -> Module:
    """Block IR. `tilings` fixes those of a graph's kernels, by name."""
    if any(op.name.startswith("block.") for op in module.body.ops):
        from ptogen.tensor.block.verifier import verify

        verify(module)
        return module
    program = _imported(module, options, tilings or {})
    if options.report_fusion and not any(kernel.tiled for kernel in kernels_of(program)):
        module.warn(module, "--report-fusion has no effect: it is for graphs, and this is a kernel")
    _mark_aliases(program, module, options.may_alias)
    program.arch, program.location, program.warnings = module.arch, module.location, module.warnings
    program.attrs["pto.target_arch"] = module.arch.value
    return program


def _imported(module: Module, options: Options, tilings: Mapping[str, Tiling]) -> Module:
    relocate(module)
    for op in module.walk():
        normalise(op)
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

    program, report = import_graph(module, function, tilings)
    if options.report_fusion:
        print(report, file=sys.stderr)
    return program


def _mark_aliases(program: Module, source: Module, names: frozenset[str]) -> None:
    plan, kernels = plan_of(program), kernels_of(program)
    arrays = [each.name for each in plan.parameters if each.is_array]
    for name in sorted(names.difference(arrays)):
        raise error(source.location, f"--may-alias names `{name}`, but the arrays are {', '.join(arrays)}")
    if names and any(kernel.tiled for kernel in kernels):
        raise error(
            source.location, "--may-alias is for kernels; a graph's inputs may overlap, and its results may not"
        )
    for kernel, launch in zip(kernels, plan.launches, strict=True):
        kernel.may_alias = [
            at for at, each in enumerate(launch.arguments) if str(each) in names or at in kernel.may_alias
        ]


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
