"""What a host program needs beside the kernels: the functions that launch them."""

from math import inf
from typing import NamedTuple

from ptogen.analysis.calls import Calls
from ptogen.analysis.places import space_of
from ptogen.common.templating import render
from ptogen.emitter.control import CORE_MACROS
from ptogen.emitter.names import Names, identifier
from ptogen.emitter.program import EmittedKernel, Program
from ptogen.passes.memory.buffers import RESERVATION
from ptogen.passes.memory.pinned import PINNED, pinned_range
from ptogen.passes.memory.validation import usable_sizes
from ptogen.target import Space

_SUPPLIED = {"block_idx": "get_block_idx()", "block_num": "get_block_num()", "subblock_idx": "get_subblockid()"}


class _Stub(NamedTuple):
    name: str
    device_parameters: list[str]
    host_parameters: list[str]
    host_arguments: list[str]
    calls: dict[str, str]  # of a wrapper, by core macro, where the kernel's own function cannot be launched as it is
    target: str
    ffts: bool
    ub_bytes: int | None


def stated_ub_bytes(kernel: EmittedKernel, calls: Calls) -> int | None:
    """What the launch must ask for: beside threads, A5 otherwise gives part of UB to their cache."""
    functions = {
        each for entry in kernel.entries.values() for each in (entry.function, *calls.reached_from(entry.function))
    }
    ops = [op for function in functions for op in calls.ops[function]]
    given, *on_request = usable_sizes(Space.VEC, calls.arch, ops)
    placed = [op for op in ops if op.name in PINNED]
    ranges = [pinned_range(op) for op in placed if op.name == RESERVATION or space_of(op.result) is Space.VEC]
    top = max((each[1].stop if each else inf for each in ranges if not each or each[0] is Space.VEC), default=0)
    return int(min(top, on_request[-1])) if on_request and top > given else None


def _stub(kernel: EmittedKernel, program: Program, taken: Names, ub_bytes: int | None) -> _Stub:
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
        ub_bytes,
    )


def launch_stubs(program: Program) -> str:
    taken = Names({entry.cpp_name for kernel in program.kernels for entry in kernel.entries.values()})
    calls = Calls(program.module)
    stubs = [_stub(kernel, program, taken, stated_ub_bytes(kernel, calls)) for kernel in program.kernels]
    return render("host_stub.cpp.j2", stubs=stubs)
