"""Kernels, and the program that launches them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ptogen.launch_plan import Argument, GridSize, HostParameter, Launch, LaunchPlan
from ptogen.tensor.block.ops import Region
from ptogen.tensor.block.values import Buffer, Value

if TYPE_CHECKING:
    from ptogen.diagnostics import Location


@dataclass(eq=False)
class Kernel:
    """`body` runs once for each point of a grid of up to three axes, in any order."""

    name: str
    location: Location
    parameters: list[Buffer | Value] = field(default_factory=list)
    body: Region = field(default_factory=Region)


@dataclass(eq=False)
class BlockProgram:
    """What an importer returns. Each kernel is launched exactly once by `plan`."""

    kernels: list[Kernel] = field(default_factory=list)
    plan: LaunchPlan = field(default_factory=LaunchPlan)

    @classmethod
    def of_kernel(cls, kernel: Kernel) -> BlockProgram:
        """A lone kernel, whose arguments and grid come straight from the caller."""
        parameters = [HostParameter(each.name, str(each.dtype), isinstance(each, Buffer)) for each in kernel.parameters]
        grid = tuple(GridSize(axis) for axis in range(3))
        launch = Launch(kernel.name, grid, tuple(Argument(each.name) for each in parameters))
        return cls([kernel], LaunchPlan(parameters, [launch]))
