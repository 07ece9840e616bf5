"""Puts a module's functions, and the support that they ask for, into one C++ file."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, NamedTuple

from ptogen.dialects.pto.sync import SECTIONS
from ptogen.emitter import carried, control, locals, memory, scalars, sync
from ptogen.emitter.lines import Line, without_dead
from ptogen.emitter.names import Names, function_name
from ptogen.emitter.signatures import kernels_of
from ptogen.emitter.spelling import Unsupported, comment
from ptogen.emitter.writer import EventType, FunctionWriter, Shared
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import FunctionType
from ptogen.options import Options
from ptogen.passes.kernels import declared_core, is_entry, tile_cores
from ptogen.program import Program
from ptogen.target import Core
from ptogen.templating import render

if TYPE_CHECKING:
    from ptogen.launch_plan import LaunchPlan

_HANDLERS = {**scalars.HANDLERS, **memory.HANDLERS, **locals.HANDLERS, **sync.HANDLERS, **control.HANDLERS}
_LINE_LENGTH = 120


class Function(NamedTuple):
    signature: str
    lines: list[Line] | None  # None for a declaration

    @property
    def body(self) -> str:
        return "".join([f"{'    ' * line.depth}{line.text}\n" for line in self.lines or ()])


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


def _signature(writer: FunctionWriter, linkage: str) -> str:
    function = writer.function
    type_: FunctionType = function.attrs["function_type"]
    arguments = function.body.arguments if function.regions[0] else [Value(each, "arg") for each in type_.inputs]
    try:
        parameters = [f"{carried.parameter_type(writer, each, name := writer.name(each))} {name}" for each in arguments]
        result = carried.parameter_type(writer, Value(type_.results[0]), "") if type_.results else "void"
    except Unsupported as fault:
        raise function.error(str(fault)) from None
    head = f"{linkage} {result} {writer.shared.function_names[function.attrs['sym_name']]}("
    if len(head) + len(", ".join(parameters)) + 3 <= _LINE_LENGTH:
        return f"{head}{', '.join(parameters)})"
    return head + ",".join(f"\n        {parameter}" for parameter in parameters) + ")"


def _guard(writer: FunctionWriter) -> Core | None:
    """The one kind of core that compiles the function's body, if it is not for both."""
    function = writer.function
    if function.attrs["function_type"].results:  # the other core never calls it, but must still compile its return
        return None
    if declared_core(function) or function.find({*SECTIONS, "func.call"}):
        return declared_core(function)
    cores = tile_cores(writer.ops)
    return cores.pop() if len(cores) == 1 else None


def _function(function: Operation, shared: Shared, alone: bool) -> Function:
    writer = FunctionWriter(function, shared)
    signature = _signature(writer, _linkage(function, alone))
    if not function.regions[0]:
        return Function(signature, None)
    core = _guard(writer)
    scope: AbstractContextManager[None] = control.core_code(writer, core, function) if core else writer.preamble()
    with scope:
        control.region(writer, function.regions[0])
    return Function(signature, without_dead(writer.lines))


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


@cache
def _definition(event: EventType) -> str:
    return render("event.hpp.j2", event=event)


def _plan(launches: "LaunchPlan") -> list[str]:
    """Comments that `diff` reads back. Weights are no part of the C++, so their digest stands for them."""
    from hashlib import sha256

    from ptogen.launch_plan import ConstantData

    lines = str(launches).splitlines()
    if weights := [each for launch in launches.launches for each in launch.arguments if isinstance(each, ConstantData)]:
        lines.append(
            f"weights with digest {sha256(b''.join(sha256(each.data).digest() for each in weights)).hexdigest()[:32]}"
        )
    takes = ", ".join(parameter.name for parameter in launches.parameters)
    return [
        comment(f"The host takes ({takes}) and runs these in order, each to its end:"),
        *(comment(f"  {line}") for line in lines),
    ]


def _runs_alone(module: Module) -> bool:
    if len(module.functions) != 1 or module.functions[0].attrs["function_type"].results:
        return False
    return declared_core(module.functions[0]) is None


def emit(module: Module, options: Options, launches: "LaunchPlan | None" = None) -> Program:
    names = _function_names(module)
    shared = Shared(module.arch, options, names, _HANDLERS, set(), {})
    alone = _runs_alone(module)
    functions = [_function(each, shared, alone) for each in _callees_first(module)]
    events = [_definition(shared.events[name]) for name in sorted(shared.events)]
    cpp = render(
        "kernel.cpp.j2",
        plan=_plan(launches) if launches else [],
        arch=module.arch,
        supports=sorted(shared.supports),
        events=events,
        functions=functions,
    )
    origins: dict[int, Operation] = {}
    position = 0
    for function in functions:
        if function.lines:
            opening = f"\n{function.signature} {{\n"
            position = cpp.index(opening, position) + len(opening)
            origins.update(enumerate([line.op for line in function.lines], cpp.count("\n", 0, position) + 1))
    return Program(cpp, module, origins, kernels_of(module, names), launches)
