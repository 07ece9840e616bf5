"""Puts a module's functions, and the support that they ask for, into one C++ file."""

from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from hashlib import sha256
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from ptogen.common.templating import render
from ptogen.dialects.pto.sync import SECTIONS
from ptogen.emitter import carried, control, locals, memory, scalars, sync, threads
from ptogen.emitter.extents import Extent, extents_of
from ptogen.emitter.names import Names, function_name
from ptogen.emitter.program import Program
from ptogen.emitter.signatures import kernels_of
from ptogen.emitter.spelling import Unsupported, comment
from ptogen.emitter.statements import Section, drop_unused
from ptogen.emitter.writer import FunctionWriter, Shared
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import FunctionType
from ptogen.options import Options
from ptogen.passes.kernels import declared_core, is_entry, tile_cores
from ptogen.target import Core

if TYPE_CHECKING:
    from ptogen.launch_plan import LaunchPlan

_HANDLERS = {**scalars.HANDLERS, **memory.HANDLERS, **locals.HANDLERS, **sync.HANDLERS, **control.HANDLERS}
_HANDLERS |= threads.HANDLERS
_HANDLERS["pto.fused"] = lambda writer, op: import_module("ptogen.emitter.register_loops").write_fused(writer, op)


class Function(NamedTuple):
    linkage: str
    result: str
    name: str
    parameters: list[str]
    body: Section | None = None
    extents: Sequence[Extent] = ()
    takes_subblock: bool = False


class Plan(NamedTuple):
    """What the host does, as comments that `diff` reads back."""

    parameters: str
    actions: list[str]


def _linkage(function: Operation, alone: bool) -> str:
    """As ptoas has it, but a module's only public function is a kernel even unmarked, as pto-dsl expects."""
    private = function.attrs.get("sym_visibility") == "private"
    if not function.regions[0]:
        return 'extern "C" AICORE'
    if is_entry(function):
        return 'extern "C" __global__ AICORE'
    if private:
        return "static AICORE"
    if function.attrs.get("pto.visibility") == "external":
        return 'extern "C" AICORE'
    return "__global__ AICORE" if alone else "AICORE"


def _signature(writer: FunctionWriter, linkage: str) -> Function:
    function = writer.function
    type_: FunctionType = function.attrs["function_type"]
    arguments = function.body.arguments if function.regions[0] else [Value(each, "arg") for each in type_.inputs]
    try:
        parameters = [f"{carried.parameter_type(writer, each, name := writer.name(each))} {name}" for each in arguments]
        result = carried.parameter_type(writer, Value(type_.results[0]), "") if type_.results else "void"
    except Unsupported as fault:
        raise function.error(str(fault)) from None
    return Function(linkage, result, writer.shared.function_names[function.attrs["sym_name"]], parameters)


def _guard(writer: FunctionWriter) -> Core | None:
    """The one kind of core that compiles the function's body, if it is not for both."""
    function = writer.function
    if function.attrs["function_type"].results:  # the other core never calls it, but must still compile its return
        return None
    if declared_core(function) or function.find({*SECTIONS, "func.call"}):
        return declared_core(function)
    cores = tile_cores(writer.ops)
    return cores.pop() if len(cores) == 1 else None


def _function(function: Operation, shared: Shared, alone: bool, has_plan: bool) -> Function:
    writer = FunctionWriter(function, shared)
    signature = _signature(writer, _linkage(function, alone))
    if not function.regions[0]:
        return signature
    with control.core_code(writer, _guard(writer)) as body:
        control.region(writer, function.regions[0])
    drop_unused([body], set())
    takes_subblock = any(each.name.endswith("subblock_idx") for each in function.body.arguments[-1:])
    return signature._replace(body=body, extents=() if has_plan else extents_of(writer), takes_subblock=takes_subblock)


def _callees_first(module: Module) -> list[Operation]:
    functions: Mapping[str, Operation] = {each.attrs["sym_name"]: each for each in module.body.ops}
    if len(functions) == 1:
        return module.body.ops
    calls = {each: [functions[op.attrs["callee"]] for op in each.find({"func.call"})] for each in module.body.ops}
    return list(TopologicalSorter(calls).static_order()) if any(calls.values()) else module.body.ops


def _function_names(module: Module) -> dict[str, str]:
    taken, names = Names(set()), {}
    for function in module.body.ops:
        name = function.attrs["sym_name"]
        names[name] = taken.fresh(function_name(name))
        if names[name] != name:
            module.warn(
                function, f"C++ cannot have a function named '{name[:80]}', so it is called {names[name]} there"
            )
    return names


def _plan(launches: "LaunchPlan") -> Plan:
    """Weights are no part of the C++, so their digest stands for them."""
    from ptogen.launch_plan import ConstantData

    actions = str(launches).splitlines()
    if weights := [each for launch in launches.launches for each in launch.arguments if isinstance(each, ConstantData)]:
        digest = sha256(b"".join(sha256(each.data).digest() for each in weights))
        actions.append(f"weights with digest {digest.hexdigest()[:32]}")
    return Plan(comment(", ".join(parameter.name for parameter in launches.parameters)), list(map(comment, actions)))


def _without_marks(text: str, ops: list[Operation]) -> tuple[str, dict[int, Operation]]:
    """The rendered C++, and the op that each of its lines came from."""
    lines = [line.rpartition("\f") for line in text.split("\n")]
    origins = {number: ops[int(line[0])] for number, line in enumerate(lines, 1) if line[0]}
    return "\n".join([line[2] for line in lines]), origins


def _runs_alone(module: Module) -> bool:
    if len(module.functions) != 1 or module.functions[0].attrs["function_type"].results:
        return False
    return declared_core(module.functions[0]) is None


def emit(module: Module, options: Options, launches: "LaunchPlan | None" = None) -> Program:
    names = _function_names(module)
    shared = Shared(module.arch, options, names, _HANDLERS, set(), set(), set(), [], {})
    alone = _runs_alone(module)
    functions = [_function(each, shared, alone, bool(launches)) for each in _callees_first(module)]
    text = render(
        "kernel.cpp.j2",
        plan=launches and _plan(launches),
        arch=module.arch,
        supports=sorted(shared.supports),
        thread_supports=sorted(shared.thread_supports),
        events=[sync.EVENTS[macro] for macro in sorted(shared.events)],
        helpers=shared.helpers.values(),
        functions=functions,
    )
    cpp, origins = _without_marks(text, shared.origins)
    return Program(cpp, module, origins, kernels_of(module, names), launches)
