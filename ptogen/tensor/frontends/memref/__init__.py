"""Kernels on memrefs, to a block program: the form that triton-ascend hands on, and HIVM."""

import re
from dataclasses import replace
from typing import Any

from ptogen.dialects.func import argument_attributes
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import I32, I64, ScalarType, ShapedType
from ptogen.launch_plan import Argument, LaunchPlan, encoded
from ptogen.tensor.addressing import recover_transfers
from ptogen.tensor.block.kernel import Kernel, block_program
from ptogen.tensor.block.types import dense_strides
from ptogen.tensor.frontends.memref import computing, element_loops, hivm, rearranging, transfers
from ptogen.tensor.frontends.memref.evaluator import MemrefEvaluator
from ptogen.tensor.frontends.memref.late_masks import restore_masks
from ptogen.tensor.frontends.memref.turns import run_in_turns
from ptogen.tensor.frontends.memref.views import GlobalView, Supplied
from ptogen.tensor.frontends.semantics.evaluator import Unsupported, dtype_of

_HANDLERS = transfers.handlers | computing.handlers | element_loops.handlers | hivm.handlers | rearranging.handlers
_SUPPLIED_KINDS = ("ffts_base_address", "workspace", "sync_block_lock")
_SUPPLIED_PLACES = ("SyncBlockLockArgIdx", "WorkspaceArgIdx")
_STRIDED = re.compile(r"strided<\[([-\d\s,]*)\](?:,\s*offset:\s*(\d+))?>")
_VECTOR_CORES = 2


def import_kernels(module: Module, functions: list[Operation]) -> Module:
    """One function, or the cube and vector halves of a mixed kernel, which then run one after the other or in turns."""
    if len(functions) == 1:
        return block_program([_kernel(module, functions[0], functions[0].attrs["sym_name"], 1)])
    kinds = [function.attrs.get("hivm.func_core_type") for function in functions]
    if sorted(map(str, kinds)) != ["AIC", "AIV"]:
        raise functions[1].error("a file holds one entry function, or one AIC and one AIV function")
    waits = [[op for op in function.walk() if op.name == "hivm.hir.sync_block_wait"] for function in functions]
    if all(waits):
        return block_program([_interleaved(module, *(functions if kinds[0] == "AIC" else functions[::-1]))])
    # Under their own names, NAME_aic and NAME_aiv, they would be paired into one launch again.
    names = [f"{function.attrs['sym_name']}_{number}" for number, function in enumerate(functions)]
    halves = [
        _kernel(module, function, name, _VECTOR_CORES if kind == "AIV" else 1)
        for function, name, kind in zip(functions, names, kinds, strict=True)
    ]
    parameters, later = (half.host_parameters() for half in halves)
    if [(each.dtype, each.is_array) for each in parameters] != [(each.dtype, each.is_array) for each in later]:
        taken = {each.name for each in parameters}
        parameters += [replace(each, name=each.name + "_" * (each.name in taken)) for each in later]
    for parameter, source in zip(halves[1].parameters, parameters[len(parameters) - len(later) :], strict=True):
        halves[1].mark(parameter, "from", encoded(Argument(source.name)))
    return block_program(halves[::-1] if waits[0] else halves, LaunchPlan(parameters))


def _kernel(module: Module, function: Operation, name: str, sub_blocks: int) -> Kernel:
    k = MemrefEvaluator(module, function, _HANDLERS, computing.other_op)
    k.b.kernel.sym_name = name
    if function.attrs["function_type"].results:
        raise function.error("a kernel on memrefs returns nothing; a graph takes tensors only")
    try:
        arguments = _arguments(k, function)
    except Unsupported as reason:
        raise function.error(str(reason)) from None

    def one_core(index: Any) -> list[Any]:
        k.sub_block = (index, sub_blocks)
        return k.run_region(function.body, arguments)

    if sub_blocks > 1 and any(op.name == "hivm.hir.get_sub_block_idx" for op in function.walk()):
        k.b.loop(0, sub_blocks, 1, [], one_core)
    else:
        one_core(0)
    restore_masks(k.b)
    recover_transfers(k.b.kernel)
    return k.b.kernel


def _interleaved(module: Module, cube: Operation, vector: Operation) -> Kernel:
    if [each.type for each in cube.body.arguments] != [each.type for each in vector.body.arguments]:
        raise vector.error("a cube and a vector function that wait for each other must take the same parameters")
    first = MemrefEvaluator(module, cube, _HANDLERS, computing.other_op)
    first.b.kernel.sym_name = re.sub(r"(_mix)?_aic$", "", cube.attrs["sym_name"])
    try:
        arguments = _arguments(first, cube)
    except Unsupported as reason:
        raise cube.error(str(reason)) from None
    cores = [first]
    for index in range(_VECTOR_CORES if any(op.name == "hivm.hir.get_sub_block_idx" for op in vector.walk()) else 1):
        cores.append(k := MemrefEvaluator(module, vector, _HANDLERS, computing.other_op))
        k.b, k.cells, k.sub_block = first.b, first.cells, (index, _VECTOR_CORES)
    run_in_turns(cores, [cube.body, *[vector.body] * (len(cores) - 1)], arguments)
    restore_masks(first.b)
    recover_transfers(first.b.kernel)
    return first.b.kernel


def _arguments(k: MemrefEvaluator, function: Operation) -> list[Any]:
    """What each parameter stands for. Those that the runtime supplies are no parameters of the kernel."""
    given, attrs = function.body.arguments, function.attrs
    kinds = [argument_attributes(function, place).get("hacc.arg_type") for place in range(len(given))]
    supplied = {place for place, kind in enumerate(kinds) if kind in _SUPPLIED_KINDS}
    skipped = kinds[:1].count("ffts_base_address")
    supplied |= {attrs[key] + skipped for key in _SUPPLIED_PLACES if isinstance(attrs.get(key), int)}
    grid = [make(axis) for make in (k.b.num_programs, k.b.program_id) for axis in range(3)]
    if any("logical_block_num" in op.attrs for op in function.walk()):
        grid = grid[:3]
    is_from_triton = any(key in attrs for key in ("global_kernel", "mix_mode", *_SUPPLIED_PLACES))
    is_from_triton |= any(isinstance(each.type, ShapedType) and not each.type.ranked for each in given)
    if not is_from_triton or [each.type for each in given[-len(grid) :]] != [I32] * len(grid):
        grid = []
    own = given[: len(given) - len(grid)]
    return [_supplied(k, each) if place in supplied else _parameter(k, each) for place, each in enumerate(own)] + grid


def _supplied(k: MemrefEvaluator, argument: Value) -> Any:
    return k.b.constant(0, I64) if isinstance(argument.type, ScalarType) else Supplied()


def _parameter(k: MemrefEvaluator, argument: Value) -> Any:
    type_, dtype = argument.type, dtype_of(argument.type)
    if isinstance(type_, ScalarType):
        return k.b.scalar(argument.name, dtype)
    if not isinstance(type_, ShapedType) or type_.kind != "memref":
        raise Unsupported(f"a kernel takes memrefs and numbers, and %{argument.name} is {type_}")
    layout = next((extra for extra in type_.extras if "address_space" not in extra), None)
    strided = _STRIDED.fullmatch(layout or "")
    if (layout and not strided) or None in type_.shape[1:]:
        raise Unsupported(
            f"the strides of %{argument.name} are not known; pass it flat and use memref.reinterpret_cast"
        )
    strides = tuple(map(int, strided[1].split(","))) if strided else dense_strides(type_.shape)
    offset = int(strided[2] or 0) if strided else 0
    return GlobalView(offset, k.b.buffer(argument.name, dtype), type_.shape, strides, type_.shape)
