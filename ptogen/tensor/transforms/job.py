"""One kernel on its way down, with its launch."""

from dataclasses import dataclass, field

from ptogen.launch_plan import KernelArgument, Launch, LaunchPlan, Size, formula
from ptogen.target import Arch
from ptogen.tensor.block.program import Kernel
from ptogen.tensor.block.values import Buffer, DType, Value, round_up


def slot_elements(block: Value) -> int:
    """The room for a block in a workspace, such that no two cores share a cache line."""
    return round_up(block.size, 64)


@dataclass
class Job:
    kernel: Kernel
    arch: Arch
    grid: tuple[Size, ...]
    arguments: list[KernelArgument]
    block_limit: int  # the most elements that a block may take on chip, padding included
    is_serial: bool = False  # its programs must run one after another
    uses_both_vector_cores: bool = False
    workspaces: list[int] = field(default_factory=list)  # bytes for each block, of each of the last parameters

    def add_workspace(self, dtype: DType, elements: int) -> Buffer:
        """A new parameter with `elements` for each block of the launch, which finds its own by its program id."""
        buffer = Buffer(f"workspace{len(self.workspaces)}", dtype)
        self.kernel.parameters.append(buffer)
        self.workspaces.append(elements * dtype.bytes)
        return buffer

    def launch(self, plan: LaunchPlan) -> Launch:
        """The launch as it now stands. Its workspaces are added to `plan`."""
        scratch = [plan.add_scratch(formula("*", self.grid[0], size)) for size in self.workspaces]
        return Launch(self.kernel.name, self.grid, (*self.arguments, *scratch))
