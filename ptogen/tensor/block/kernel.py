"""Kernels with their launches, and the module that holds them in launch order."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ptogen.common.diagnostics import Location
from ptogen.ir.attributes import UNIT, Attributes
from ptogen.ir.builder import new_module
from ptogen.ir.nodes import Module, Value
from ptogen.ir.types import FunctionType, PointerType, ScalarType, Type
from ptogen.launch_plan import (
    Argument,
    GridSize,
    HostParameter,
    KernelArgument,
    Launch,
    LaunchPlan,
    Requirement,
    Size,
    as_size,
    decoded,
    decoded_size,
    encoded,
)
from ptogen.symbolic.polynomials import polynomial
from ptogen.target import Arch
from ptogen.tensor.block.access import Buffer
from ptogen.tensor.block.declaration import Field, Op
from ptogen.tensor.block.ops import MemoryOp, new_block

_CALLERS_GRID = [encoded(GridSize(axis)) for axis in range(3)]


class Kernel(Op, name="kernel", arity=0):
    """Its body runs once for each point of a grid of up to three axes, in any order.

    A parameter is the caller's argument of its name, unless it has the attribute `from` (see `launch_plan.encoded`)
    or `workspace` (the bytes for each block of the launch). `i32_offsets` marks an array that is addressed in 32 bits.
    """

    has_effect = True
    region_words = ("",)
    sym_name = Field(str)
    function_type = Field(FunctionType)
    arg_attrs = Field[list[Attributes]](list, [])
    grid = Field[list[Any]](list, _CALLERS_GRID)
    enabled = Field[Any]((int, list, dict), 1)  # a size: the launch is left out where it is 0
    programs = Field[Any]((int, list, dict), 0)  # a size: how many programs its blocks share out, in any way
    data_dependent = Field(bool, False)  # what it loads decides where it reads or writes
    may_alias = Field[list[int]](list, [])  # the positions of the arrays that may overlap
    block_limit = Field(int, 0)  # the most elements that a block may take on chip, padding included; 0 for any
    largest_block = Field(int, 0)  # the most that one takes once they are split
    pipelined = Field(bool, True)  # its cores may run ahead of each other
    serial = Field(bool, False)  # its programs must run one after another
    threads = Field(str, "")  # which irregular work goes to threads: "all", or what is "faster" there
    tiled = Field(bool, False)  # its blocks are a graph's tiles, which are chosen already
    merged = Field(bool, False)  # each of its programs is several of the source's
    both_vector_cores = Field(bool, False)

    @classmethod
    def named(cls, name: str, location: Location) -> "Kernel":
        kernel = cls.create([], [], name, FunctionType((), ()))
        kernel.location = location
        kernel.set_blocks([new_block()])
        return kernel

    @property
    def arch(self) -> Arch:
        module = self.parent_op
        assert isinstance(module, Module)
        return module.arch

    @property
    def parameters(self) -> list[Value]:
        return self.body.arguments

    @property
    def sizes(self) -> list[Size]:
        return list(map(decoded_size, self.grid))

    def set_sizes(self, sizes: Iterable[Size]) -> None:
        self.grid = list(map(encoded, sizes))

    def add_parameter(self, name: str, type_: Type, source: KernelArgument | None = None) -> Value:
        parameter = self.body.add_argument(type_, name)
        self.function_type = FunctionType((*self.function_type.inputs, type_), ())
        if source is not None and source != Argument(name):
            self.mark(parameter, "from", encoded(source))
        return parameter

    def add_workspace(self, dtype: ScalarType, elements: int) -> Buffer:
        """A new parameter with `elements` for each block of the launch, which finds its own by its program id."""
        count = sum("workspace" in marks for marks in self.arg_attrs)
        parameter = self.add_parameter(f"workspace{count}", PointerType(dtype))
        self.mark(parameter, "workspace", elements * dtype.bytes)
        return Buffer(parameter, dtype)

    def marks(self) -> list[Attributes]:
        """The attributes of each parameter."""
        return [*self.arg_attrs, *[{}] * (len(self.parameters) - len(self.arg_attrs))]

    def mark(self, parameter: Value, name: str, value: Any = UNIT) -> None:
        pairs = zip(self.parameters, self.marks(), strict=True)
        if name == "i32_offsets" and self.marks()[self.parameters.index(parameter)].get("from") == 0:
            raise self.error("a pointer made from an address can be used with ranges, but not to gather or scatter")
        self.arg_attrs = [marks | {name: value} if each is parameter else marks for each, marks in pairs]

    def written(self) -> set[Value]:
        """The memories (see `Buffer.memory`) that it may write."""
        return {op.buffer.memory for op in self.body.find(MemoryOp) if op.has_effect}

    def launch(self, plan: LaunchPlan) -> Launch:
        """The launch as it now stands. Its workspaces are added to `plan`."""
        first, *others = self.sizes
        blocks = as_size(polynomial(first) * decoded_size(self.enabled))
        arguments: list[KernelArgument] = []
        for parameter, marks in zip(self.parameters, self.marks(), strict=True):
            if "workspace" in marks:
                scratch = plan.add_scratch(blocks * marks["workspace"])
                arguments.append(replace(scratch, per_block=marks["workspace"]))
            else:
                arguments.append(decoded(marks["from"]) if "from" in marks else Argument(parameter.name))
        written = {op.buffer.parameter for op in self.body.find(MemoryOp) if op.has_effect}
        return Launch(
            self.sym_name,
            (blocks, *others),
            tuple(arguments),
            programs=decoded_size(self.programs),
            is_data_dependent=self.data_dependent,
            written=tuple(at for at, each in enumerate(self.parameters) if each in written),
            i32_offsets=tuple(at for at, marks in enumerate(self.marks()) if "i32_offsets" in marks),
        )

    def host_parameters(self) -> list[HostParameter]:
        """Those that the caller passes by their own names."""
        return [
            HostParameter(each.name, each.dtype.name, isinstance(each.type, PointerType))
            for each, marks in zip(self.parameters, self.marks(), strict=True)
            if not marks.keys() & {"from", "workspace"}
        ]


class Host(Op, name="host", arity=0):
    """What of the launch plan belongs to no kernel. Without it, the caller passes what the first kernel takes."""

    has_effect = True
    parameters = Field[list[Attributes]](list)
    equal = Field[list[list[Any]]](list, [])
    scratch_bytes = Field[list[Any]](list, [])
    in_place = Field[list[list[str]]](list, [])


def block_program(kernels: Sequence[Kernel], plan: LaunchPlan | None = None) -> Module:
    """What an importer returns. The launches of `plan` are not read, since each kernel holds its own."""
    module = new_module()
    if plan:
        rules = [[encoded(rule.left), encoded(rule.right), rule.message] for rule in plan.requirements]
        parameters, scratch = [each.encoded() for each in plan.parameters], list(map(encoded, plan.scratch_bytes))
        module.body.append(Host.create([], [], parameters, rules, scratch, list(map(list, plan.in_place))))
    for kernel in kernels:
        module.body.append(kernel)
    return module


def kernels_of(program: Module) -> list[Kernel]:
    return [op for op in program.body.ops if isinstance(op, Kernel)]


def plan_of(program: Module, kernels: Sequence[Kernel] | None = None) -> LaunchPlan:
    """With the launches of `kernels` in place of the program's own, if they are given."""
    host = program.body.ops[0]
    if isinstance(host, Host):
        plan = LaunchPlan(
            list(map(HostParameter.decoded, host.parameters)),
            scratch_bytes=list(map(decoded_size, host.scratch_bytes)),
            requirements=[Requirement(decoded_size(left), decoded_size(right), why) for left, right, why in host.equal],
            in_place=[(source, result) for source, result in host.in_place],
        )
    else:
        plan = LaunchPlan(kernels_of(program)[0].host_parameters())
    for kernel in kernels_of(program) if kernels is None else kernels:
        plan.launches.append(launch := kernel.launch(plan))
        plan.may_alias |= {str(launch.arguments[at]) for at in kernel.may_alias}
    return plan
