"""What a host program needs beside the kernels: the functions that launch them."""

from typing import NamedTuple

from ptogen.emitter.control import CORE_MACROS
from ptogen.emitter.names import Names, identifier
from ptogen.program import Kernel, Program
from ptogen.templating import render

_SUPPLIED = {"block_idx": "get_block_idx()", "block_num": "get_block_num()", "subblock_idx": "get_subblockid()"}


class _Stub(NamedTuple):
    name: str
    device_parameters: list[str]
    host_parameters: list[str]
    host_arguments: list[str]
    calls: dict[str, str]  # of a wrapper, by core macro, where the kernel's own function cannot be launched as it is
    target: str
    ffts: bool


def _stub(kernel: Kernel, program: Program, taken: Names) -> _Stub:
    local = Names({"blocks", "stream", "ffts_address", "ffts_length"})
    names = [_SUPPLIED.get(each.role) or local.fresh(identifier(each.name, "arg")) for each in kernel.parameters]
    passed = [(name, each) for name, each in zip(names, kernel.parameters, strict=True) if each.role not in _SUPPLIED]
    calls = {
        CORE_MACROS[core]: f"{entry.cpp_name}({', '.join(names[index] for index in entry.parameters)})"
        for core, entry in kernel.entries.items()
    }
    name, first = identifier(kernel.name, "kernel"), next(iter(kernel.entries.values())).cpp_name
    direct = len(set(calls.values())) == 1 and f"__global__ AICORE void {first}(" in program.cpp
    direct &= len(passed) == len(names)
    return _Stub(
        taken.fresh(f"launch_{name}"),
        [f"{each.cpp_type} {name}" for name, each in passed],
        [f"{'void*' if each.is_pointer else each.cpp_type} {name}" for name, each in passed if each.role == "user"],
        [f"({each.cpp_type}){name if each.role == 'user' else 'ffts_address'}" for name, each in passed],
        {} if direct else calls,
        first if direct else taken.fresh(f"{name}_entry"),
        any(each.role == "ffts" for each in kernel.parameters),
    )


def launch_stubs(program: Program) -> str:
    taken = Names({entry.cpp_name for kernel in program.kernels for entry in kernel.entries.values()})
    return render("host_stub.cpp.j2", stubs=[_stub(kernel, program, taken) for kernel in program.kernels])
