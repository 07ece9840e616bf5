"""From a graph's results to its kernels, its launch list and a report of what was decided."""

from collections.abc import Mapping, Sequence

from ptogen.common.diagnostics import counted
from ptogen.ir.nodes import Module
from ptogen.launch_plan import Argument, KernelArgument, LaunchPlan
from ptogen.target import Arch
from ptogen.tensor.addressing import recover_transfers
from ptogen.tensor.block.kernel import Kernel, block_program
from ptogen.tensor.graph.expressions import Attention, Product, Read, Reduction, Tensor
from ptogen.tensor.graph.fusion import fuse
from ptogen.tensor.graph.kernels import kernel_of, kernel_of_routine
from ptogen.tensor.graph.nests import Bundle, Nest
from ptogen.tensor.graph.routines import Routine, Step
from ptogen.tensor.graph.tiling import choose_tiling
from ptogen.tensor.graph.workspace import assign_homes
from ptogen.tensor.schedule import Tiling


def program_of(
    name: str, results: Sequence[Tensor], plan: LaunchPlan, arch: Arch, tilings: Mapping[str, Tiling]
) -> tuple[Module, str]:
    nests, in_results = fuse(results)
    homes = assign_homes(nests, in_results, plan)
    kernels, report = [], []
    for number, nest in enumerate(nests):
        symbol = name if len(nests) == 1 else f"{name}_{number}"
        if isinstance(nest, Routine):
            kernel = kernel_of_routine(symbol, nest, homes)
            report.append(f"kernel {symbol}: line {nest.location.line} by itself, {kernel.sizes[0]} programs")
        else:
            own = nest.nests if isinstance(nest, Bundle) else (nest,)
            tiled = [(each, tilings.get(symbol) or choose_tiling(each, arch)) for each in own]
            kernel = kernel_of(symbol, tiled, homes, arch)
            report += [line for each in tiled for line in _described(*each, kernel)]
        recover_transfers(kernel)
        kernels.append(kernel)
        report.append(f"  reads {', '.join(str(homes[tensor]) for tensor in nest.reads()) or 'nothing'}")
        report.append(f"  writes {', '.join(f'%{tensor.name} to {homes[tensor]}' for tensor in nest.writes())}")
    plan.in_place = _in_place(nests, homes)
    sizes = " + ".join(map(str, plan.scratch_bytes))
    return block_program(kernels, plan), "\n".join([*report, f"workspace: {f'{sizes} bytes' if sizes else 'none'}"])


def _in_place(nests: Sequence[Step], homes: Mapping[Tensor, KernelArgument]) -> list[tuple[str, str]]:
    """An input may be a result too, if each of its elements is last read by the store that overwrites it."""
    last_read = {tensor: number for number, nest in enumerate(nests) for tensor in nest.reads()}
    inputs = [tensor for tensor in last_read if not tensor.pieces and isinstance(tensor.source, Argument)]
    pairs, seen = [], set()
    for number, nest in enumerate(nests):
        for home in (homes[tensor] for tensor in nest.writes()):
            if not isinstance(home, Argument) or home in seen:
                continue
            seen.add(home)
            for source in inputs:
                if last_read[source] < number or (last_read[source] == number and _is_in_step(nest, source)):
                    pairs.append((str(homes[source]), home.name))
    return pairs


def _is_in_step(nest: Step, source: Tensor) -> bool:
    if not isinstance(nest, Nest) or len(nest.stores) > 1 or nest.is_padding:
        return False
    [store], reads = nest.stores, (each for each in nest.expressions if isinstance(each, Read))
    is_alike = source.dtype.bytes == store.target.dtype.bytes
    return is_alike and all(each.address == store.target.address for each in reads if each.tensor is source)


def _described(nest: Nest, tiling: Tiling, kernel: Kernel) -> list[str]:
    everything = nest.expressions
    lines = sorted({each.location.line for each in everything if each.operands})
    products, reductions = (
        sum(isinstance(each, kind) for each in everything) for kind in (Product | Attention, Reduction)
    )
    tile = "x".join(str(side) for side in (*tiling.shape, tiling.depth) if side)
    tile += f" in {tiling.parts} parts" * (tiling.parts > 1) + f" by {tiling.keys} keys" * (tiling.keys > 0)
    loops = " x ".join(f"{variable.extent}" for variable in nest.variables) or "1"
    return [
        f"kernel {kernel.sym_name}: {loops} elements, tile {tile}, {kernel.sizes[0]} programs",
        f"  fuses lines {', '.join(map(str, lines)) or '(a copy)'}",
        f"  holds {counted(products, 'matrix product')} and {counted(reductions, 'reduction')}"
        + ", with an online softmax" * (tiling.keys > 0),
    ]
