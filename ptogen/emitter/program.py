"""What a compilation gives: the C++, where each of its lines came from, and how to launch it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from ptogen.common.diagnostics import Diagnostic
from ptogen.ir.nodes import Module, Operation
from ptogen.ir.types import ScalarType
from ptogen.target import Arch, Core

if TYPE_CHECKING:
    from ptogen.launch_plan import LaunchPlan

# Callers give the "user" parameters, and the launcher supplies the others.
Role = Literal["user", "ffts", "block_idx", "block_num", "subblock_idx"]


class Parameter(NamedTuple):
    name: str
    element: ScalarType  # the scalar's type, or what the pointer points at
    is_pointer: bool
    role: Role
    cpp_type: str


class Entry(NamedTuple):
    """The function that one kind of core runs."""

    function: Operation
    cpp_name: str
    parameters: tuple[int, ...]  # which of the kernel's parameters it takes, in order


class EmittedKernel(NamedTuple):
    """What is launched: one function, or a cube function paired with a vector function."""

    name: str
    parameters: tuple[Parameter, ...]
    entries: dict[Core, Entry]  # both for a mixed kernel
    other_names: tuple[str, ...] = ()  # a pair also answers to the names of its functions


class Program(NamedTuple):
    cpp: str
    module: Module  # the IR that the C++ was written from
    origins: dict[int, Operation]  # by line of the C++, from 1
    kernels: tuple[EmittedKernel, ...]
    launches: LaunchPlan | None = None  # how the tensor level wants its kernels launched; None for PTO input

    @property
    def arch(self) -> Arch:
        return self.module.arch

    @property
    def warnings(self) -> list[Diagnostic]:
        return self.module.warnings
