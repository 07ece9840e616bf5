"""From a tensor-level module to the PTO dialect: the passes in order, tried with smaller blocks until a kernel fits."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ptogen.diagnostics import error
from ptogen.ir.builder import new_module
from ptogen.ir.nodes import Module, Operation
from ptogen.ir.printer import print_ir
from ptogen.launch_plan import Launch, LaunchPlan
from ptogen.options import Options
from ptogen.passes.memory import OutOfMemory, plan_memory
from ptogen.passes.multi_buffer import double_buffer
from ptogen.passes.occupancy import Occupancy, room
from ptogen.passes.pipeline import show_result
from ptogen.passes.scratch import add_scratch_tiles
from ptogen.target import Arch, Space
from ptogen.tensor.block import ops
from ptogen.tensor.block.printer import print_kernel, print_program
from ptogen.tensor.block.program import BlockProgram, Kernel
from ptogen.tensor.frontends.importing import import_program
from ptogen.tensor.lowering.kernel import lower_kernel
from ptogen.tensor.transforms.choose_transfers import choose_transfers
from ptogen.tensor.transforms.dots import normalise_dots
from ptogen.tensor.transforms.drop_bounds import drop_bounds
from ptogen.tensor.transforms.drop_wraps import drop_wraps
from ptogen.tensor.transforms.expand_atomics import expand_atomics
from ptogen.tensor.transforms.expand_blocks import expand_blocks
from ptogen.tensor.transforms.expand_fp8 import expand_fp8
from ptogen.tensor.transforms.expand_math import expand_math
from ptogen.tensor.transforms.flatten import flatten
from ptogen.tensor.transforms.job import Job
from ptogen.tensor.transforms.map_grid import flatten_grid, map_grid
from ptogen.tensor.transforms.merge_programs import merge_programs
from ptogen.tensor.transforms.narrow_f64 import narrow_f64, warn_of_f64
from ptogen.tensor.transforms.pipeline_cores import pipeline_cores
from ptogen.tensor.transforms.place import place
from ptogen.tensor.transforms.simplify import share, simplify
from ptogen.tensor.transforms.skip_masks import skip_masks
from ptogen.tensor.transforms.split_blocks import split_blocks
from ptogen.tensor.transforms.split_vector import split_vector
from ptogen.tensor.transforms.straighten_sorts import straighten_sorts
from ptogen.tensor.transforms.widen_types import widen_types


class BlockPass(NamedTuple):
    name: str
    run: Callable[[Job], None]
    when_off: Callable[[Job], None] | None = None  # None: it cannot be switched off


def _nothing(job: Job) -> None:
    """What an optimisation does when it is switched off."""


BLOCK_PASSES = (
    BlockPass("simplify", simplify),
    BlockPass("narrow-f64", narrow_f64),
    BlockPass("normalise-dots", normalise_dots),
    BlockPass("expand-fp8", expand_fp8),
    BlockPass("expand-atomics", expand_atomics),
    BlockPass("straighten-sorts", straighten_sorts, _nothing),
    BlockPass("drop-bounds", drop_bounds, _nothing),
    BlockPass("drop-wraps", drop_wraps, _nothing),
    BlockPass("map-grid", map_grid, flatten_grid),
    BlockPass("split-blocks", split_blocks, _nothing),
    BlockPass("flatten-blocks", flatten),
    BlockPass("choose-transfers", choose_transfers),
    BlockPass("place", place),
    BlockPass("split-vector", split_vector, _nothing),
    BlockPass("pipeline-cores", pipeline_cores, _nothing),
    BlockPass("skip-masks", skip_masks, _nothing),
    BlockPass("expand-blocks", expand_blocks),
    BlockPass("expand-math", expand_math),
    BlockPass("simplify-expansions", simplify),
    BlockPass("widen-types", widen_types),
    BlockPass("share", share),
)
MERGE_PROGRAMS, MULTI_BUFFER = "merge-programs", "multi-buffer"  # these two come before and after the others
OPTIONAL_PASSES = (MERGE_PROGRAMS, *(each.name for each in BLOCK_PASSES if each.when_off), MULTI_BUFFER)
SHOWN_PASSES = ("import", MERGE_PROGRAMS, *(each.name for each in BLOCK_PASSES), MULTI_BUFFER)

# In elements. The first tries take blocks that might just fit: for the cube in L1, and for a vector core in UB.
_FIRST_LIMIT_WITH_DOTS, _FIRST_LIMIT = 65536, 16384
_SMALLEST_PIPELINED, _SMALLEST_LIMIT = 4096, 64
_SURELY_FITS = 0.8  # of a memory; if the estimate is higher, the planner is asked


def lower(module: Module, options: Options) -> tuple[Module, LaunchPlan]:
    for name in sorted(options.disabled_passes.difference(OPTIONAL_PASSES)):
        raise error(
            module.location, f"there is no pass '{name}' to disable; these can be: {', '.join(OPTIONAL_PASSES)}"
        )
    program = import_program(module, options)
    warn_of_f64(program, module)
    lowered, plan = lower_program(program, module.arch, options)
    lowered.location, lowered.warnings = module.location, module.warnings
    return lowered, plan


def lower_program(program: BlockProgram, arch: Arch, options: Options) -> tuple[Module, LaunchPlan]:
    """A module without addresses or flags inside a core, and how to launch it."""
    show_result("import", options, lambda: print_program(program))
    module = new_module()
    module.arch = arch
    plan = replace(program.plan, launches=[], scratch_bytes=list(program.plan.scratch_bytes))
    kernels = {kernel.name: kernel for kernel in program.kernels}
    work = [(kernels[launch.kernel], launch) for launch in program.plan.launches]
    # A graph's tiles are chosen by its importer.
    if MERGE_PROGRAMS not in options.disabled_passes and all(each.shape is None for each in plan.parameters):
        work = [variant for kernel, launch in work for variant in merge_programs(kernel, launch)]
    show_result(MERGE_PROGRAMS, options, lambda: "\n".join(print_kernel(kernel) for kernel, _ in work))
    for kernel, launch in work:
        job, function = _fit(kernel, launch, arch, options)
        module.body.append(function)
        plan.launches.append(job.launch(plan))
    show_result(MULTI_BUFFER, options, lambda: print_ir(module))
    return module, plan


def _fit(kernel: Kernel, launch: Launch, arch: Arch, options: Options) -> tuple[Job, Operation]:
    has_dots = bool(kernel.body.find(ops.Dot))
    limit, disabled = _FIRST_LIMIT_WITH_DOTS if has_dots else _FIRST_LIMIT, options.disabled_passes
    while True:
        job = Job(replace(kernel, parameters=list(kernel.parameters)), arch, launch.grid, [*launch.arguments], limit)
        shown = list(run_block_passes(job, disabled, options.print_after))
        try:
            function = _lowered(job, options)
        except OutOfMemory:
            can_split = job.block_limit > _SMALLEST_LIMIT and "split-blocks" not in disabled
            is_pipelined = has_dots and "pipeline-cores" not in disabled
            if is_pipelined and not (can_split and job.block_limit > _SMALLEST_PIPELINED):
                disabled |= {"pipeline-cores"}
            elif can_split:
                limit = job.block_limit // 2
            else:
                raise
            continue
        for name, text in shown:
            show_result(name, options, text.__str__, kernel.name)
        return job, function


def run_block_passes(job: Job, disabled: frozenset[str], shown: frozenset[str]) -> Iterator[tuple[str, str]]:
    """Yields the name and the result of each pass that is to be shown."""
    for name, run, when_off in BLOCK_PASSES:
        (when_off if when_off and name in disabled else run)(job)
        if shown & {name, "all"}:
            yield name, print_kernel(job.kernel)


def _lowered(job: Job, options: Options) -> Operation:
    """With as much double buffering as fits."""
    plain = lower_kernel(job)
    spared = frozenset(Space if MULTI_BUFFER in options.disabled_passes else ())
    while True:
        function = plain.clone({})
        double_buffer(function, job.arch, spared)
        try:
            occupancy = Occupancy(function)
            if any(occupancy.peak(space) > _SURELY_FITS * room(job.arch, space) for space in occupancy.bytes):
                _plan(function, job.arch, options)
            return function
        except OutOfMemory as refusal:
            if refusal.space in spared:
                raise
            spared |= {refusal.space}


def _plan(function: Operation, arch: Arch, options: Options) -> None:
    trial = new_module()
    trial.arch = arch
    trial.body.append(function.clone({}))
    add_scratch_tiles(trial, options)
    plan_memory(trial, options._replace(sync="flags", level=2))
