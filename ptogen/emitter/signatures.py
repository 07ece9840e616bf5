"""How the launcher sees the kernels of a module."""

from collections.abc import Mapping

from ptogen.emitter.program import EmittedKernel, Entry, Parameter, Role
from ptogen.emitter.spelling import as_pointer, spell
from ptogen.ir.nodes import Module, Operation, Value
from ptogen.ir.types import ScalarType
from ptogen.passes.kernels import launch_groups, stem
from ptogen.target import Core, Space

_RUNTIME_NAMES: dict[str, Role] = {
    "__pypto_spmd_block_idx": "block_idx",
    "__pypto_spmd_block_num": "block_num",
    "__pypto_spmd_subblock_idx": "subblock_idx",
}


def _parameter(value: Value, ffts: set[Value]) -> Parameter | None:
    """None for what no launch can pass, such as a tile."""
    pointer = as_pointer(value.type)
    element = pointer.element if pointer and pointer.space is Space.GM else value.type
    if not isinstance(element, ScalarType):
        return None
    role = "ffts" if value in ffts else _RUNTIME_NAMES.get(value.name, "user")
    return Parameter(value.name, element, pointer is not None, role, spell(value.type))


def _kernel(group: Mapping[Core, Operation], cpp_names: Mapping[str, str]) -> EmittedKernel | None:
    """The two functions of a pair take the caller's arguments in the same order, and one may stop early."""
    merged: list[Parameter] = []
    entries = {}
    for core, function in group.items():
        ffts = {op["ffts"] for op in function.find({"pto.set_ffts"})}
        taken: list[int] = []
        for value in function.body.arguments:
            parameter = _parameter(value, ffts)
            if parameter is None:
                return None
            alike = (at for at, other in enumerate(merged) if at not in taken and other[1:] == parameter[1:])
            taken.append(next(alike, len(merged)))
            if taken[-1] == len(merged):
                merged.append(parameter)
        entries[core] = Entry(function, cpp_names[function.attrs["sym_name"]], tuple(taken))
    first, *others = names = list(dict.fromkeys(function.attrs["sym_name"] for function in group.values()))
    stems = {stem(function) for function in group.values()}
    if not others:
        return EmittedKernel(first, tuple(merged), entries)
    return EmittedKernel(stems.pop() if len(stems) == 1 else first, tuple(merged), entries, tuple(names))


def kernels_of(module: Module, cpp_names: Mapping[str, str]) -> tuple[EmittedKernel, ...]:
    return tuple(filter(None, (_kernel(group, cpp_names) for group in launch_groups(module))))
