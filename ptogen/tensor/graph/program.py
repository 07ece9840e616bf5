"""From a graph's results to its kernels, its launch list and a report of what was decided."""

from collections.abc import Mapping, Sequence

from ptogen.launch_plan import KernelArgument, Launch, LaunchPlan
from ptogen.target import Arch
from ptogen.tensor.addressing import recover_transfers
from ptogen.tensor.block.program import BlockProgram
from ptogen.tensor.graph.expressions import Product, Reduction, Tensor
from ptogen.tensor.graph.fusion import fuse
from ptogen.tensor.graph.kernels import kernel_of
from ptogen.tensor.graph.nests import Nest
from ptogen.tensor.graph.tiling import Tiling, choose_tiling
from ptogen.tensor.graph.workspace import assign_homes


def program_of(name: str, results: Sequence[Tensor], plan: LaunchPlan, arch: Arch) -> tuple[BlockProgram, str]:
    nests, in_results = fuse(results)
    homes = assign_homes(nests, in_results, plan)
    program, report = BlockProgram([], plan), []
    for number, nest in enumerate(nests):
        tiling = choose_tiling(nest, arch)
        kernel, launch = kernel_of(name if len(nests) == 1 else f"{name}_{number}", nest, tiling, homes)
        recover_transfers(kernel)
        program.kernels.append(kernel)
        plan.launches.append(launch)
        report += _described(nest, tiling, launch, homes)
    sizes = " + ".join(map(str, plan.scratch_bytes))
    return program, "\n".join([*report, f"workspace: {f'{sizes} bytes' if sizes else 'none'}"])


def _described(nest: Nest, tiling: Tiling, launch: Launch, homes: Mapping[Tensor, KernelArgument]) -> list[str]:
    everything = nest.expressions()
    lines = sorted({each.location.line for each in everything if each.operands})
    products, reductions = (sum(isinstance(each, kind) for each in everything) for kind in (Product, Reduction))
    tile = "x".join(str(side) for side in (*tiling.shape, tiling.depth) if side)
    loops = " x ".join(f"{variable.extent}" for variable in nest.variables) or "1"
    return [
        f"kernel {launch.kernel}: {loops} elements, tile {tile}, {launch.grid[0]} programs",
        f"  fuses lines {', '.join(map(str, lines)) or '(a copy)'}",
        f"  holds {products} matrix products and {reductions} reductions",
        f"  reads {', '.join(str(homes[tensor]) for tensor in nest.reads()) or 'nothing'}",
        f"  writes {', '.join(f'%{tensor.name} to {homes[tensor]}' for tensor in nest.writes())}",
    ]
