"""From a tensor-level module to the PTO dialect: the passes in order, under the first schedule that fits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ptogen.common.diagnostics import error
from ptogen.ir.attributes import UNIT
from ptogen.ir.builder import new_module
from ptogen.ir.nodes import Module, Operation
from ptogen.launch_plan import LaunchPlan
from ptogen.options import Options
from ptogen.passes.manager import Pass, run_passes, show_result
from ptogen.passes.memory import OutOfMemory
from ptogen.passes.multi_buffer import double_buffer
from ptogen.passes.occupancy import Occupancy, room
from ptogen.passes.scratch import add_scratch_tiles
from ptogen.passes.thread_share import default_share, shortage_within
from ptogen.target import Arch, Space
from ptogen.tensor.block import ops
from ptogen.tensor.block.kernel import Kernel, kernels_of, plan_of
from ptogen.tensor.frontends.importing import import_program
from ptogen.tensor.lowering.kernel import LOWERED, lower_kernel
from ptogen.tensor.schedule import Schedule, first_schedule, smaller_schedule
from ptogen.tensor.transforms.narrow_f64 import warn_of_f64
from ptogen.tensor.twins import structure_of, with_arguments_of

MULTI_BUFFER = "multi-buffer"  # it works on the selected PTO instructions
OPTIONAL_PASSES = (
    *("merge-programs", "relax-extrema", "straighten-sorts", "drop-bounds", "drop-wraps", "map-grid", "split-blocks"),
    *("merge-pairs", "split-vector", "pipeline-cores", "skip-masks", MULTI_BUFFER),
)


def _pass(name: str, home: str = "") -> Pass:
    """Runs on each kernel. `home` is MODULE:FUNCTION in `transforms`, where those are not both the pass's name."""
    home = home or "{0}:{0}".format(name.replace("-", "_"))
    return Pass(
        name, f"ptogen.tensor.transforms.{home}", lambda options: name not in options.disabled_passes, "block.kernel"
    )


MERGE_PROGRAMS = _pass("merge-programs")  # it adds kernels, so it comes before any schedule is chosen
SCHEDULED_PASSES = (
    _pass("simplify"),
    _pass("narrow-f64"),
    _pass("normalise-dots", "dots:normalise_dots"),
    _pass("expand-fp8"),
    _pass("expand-atomics"),
    _pass("relax-extrema", "extrema:relax_extrema"),
    _pass("straighten-sorts"),
    _pass("merge-pairs"),
    _pass("drop-bounds"),
    _pass("drop-wraps"),
    _pass("map-grid"),
    _pass("flatten-grid", "map_grid:flatten_grid")._replace(
        wanted=lambda options: "map-grid" in options.disabled_passes
    ),
    _pass("expand-sorts"),
    _pass("count-histograms", "threads.histograms:count_histograms"),
    _pass("split-blocks"),
    _pass("flatten-blocks", "flatten:flatten"),
    _pass("choose-transfers"),
    _pass("place"),
    _pass("split-vector"),
    _pass("pipeline-cores"),
    _pass("skip-masks"),
    _pass("expand-blocks"),
    _pass("expand-math"),
    _pass("simplify-expansions", "simplify:simplify"),
    _pass("partition-threads", "threads:partition_threads"),
    _pass("widen-types"),
    _pass("share", "simplify:cse_licm_dce"),
)
BLOCK_PASSES = (MERGE_PROGRAMS, *SCHEDULED_PASSES)
LOWER_TO_PTO = Pass("lower-to-pto", "ptogen.tensor.lowering.kernel:lower_to_pto")  # for `ptogen opt`
SHOWN_PASSES = ("import", *(each.name for each in BLOCK_PASSES), MULTI_BUFFER)
_SURELY_FITS = 0.8  # of a memory; if the estimate is higher, the planner is asked


class Lowered(NamedTuple):
    kernel: Kernel  # after the passes
    function: Operation
    shortage: OutOfMemory | None  # why it does not fit on chip


def lower(
    module: Module, options: Options, schedules: Mapping[str, Schedule] | None = None
) -> tuple[Module, LaunchPlan]:
    """`schedules` fixes those of some kernels, by name."""
    for name in sorted(options.disabled_passes.difference(OPTIONAL_PASSES)):
        raise error(
            module.location, f"there is no pass '{name}' to disable; these can be: {', '.join(OPTIONAL_PASSES)}"
        )
    tilings = {name: each.tiling for name, each in (schedules or {}).items() if each.tiling}
    program = import_program(module, options, tilings)
    warn_of_f64(program)
    return lower_program(program, options, schedules)


def lower_program(
    program: Module, options: Options, schedules: Mapping[str, Schedule] | None = None
) -> tuple[Module, LaunchPlan]:
    """A module without addresses or flags inside a core, and how to launch it."""
    show_result("import", program, options)
    if program.arch is Arch.A5 and options.simt is not False:
        for kernel in kernels_of(program):
            kernel.threads = "all" if options.simt else "faster"
    elif options.simt:
        raise error(program.location, f"--enable-simt needs --pto-arch=a5: {program.arch.title} has no threads")
    run_passes(program, options, [MERGE_PROGRAMS])
    fitted = _each_fitted(kernels_of(program), options, schedules or {})
    plan = plan_of(program, [each.kernel for each in fitted])
    for number, kernel in enumerate(kernels_of(program)):
        lines = frozenset(op.location.line for op in kernel.body.walk())
        plan.launches[number] = replace(plan.launches[number], lines=lines)
    if options.print_after:  # once more, with only the schedules that were taken
        for kernel, each in zip(kernels_of(program), fitted, strict=True):
            kernel.block_limit, kernel.pipelined = each.kernel.block_limit, each.kernel.pipelined
        run_passes(program, options, SCHEDULED_PASSES)
    for each in fitted:
        if each.shortage:
            raise each.shortage
    module = _module_of(list(dict.fromkeys(each.function for each in fitted)), program.arch)
    module.location, module.warnings = program.location, program.warnings
    module.attrs = program.attrs | {LOWERED: UNIT}
    show_result(MULTI_BUFFER, module, options)
    return module, plan


def lower_with(kernel: Kernel, schedule: Schedule, options: Options, asks_for_ub: bool = False) -> Lowered:
    """Leaves `kernel` as it is. Tiles get as much double buffering as fits.

    With `asks_for_ub`, a kernel with threads may take more UB than a plain launch gives it.
    """
    arch, kernel = kernel.arch, kernel.clone({})
    kernel.block_limit, kernel.pipelined = schedule.block_limit, schedule.pipelined
    run_passes(_module_of([kernel], arch), options._replace(print_after=frozenset()), SCHEDULED_PASSES)
    plain = lower_kernel(kernel)
    spared = frozenset(Space if MULTI_BUFFER in options.disabled_passes else ())
    share = None if asks_for_ub else default_share(plain, arch)
    while True:
        function = plain.clone({})
        double_buffer(function, arch, spared)
        lacking = _shortage(function, arch, options, share)
        if lacking is None or lacking.space in spared:
            return Lowered(kernel, function, lacking)
        spared |= {lacking.space}


def _each_fitted(kernels: Sequence[Kernel], options: Options, schedules: Mapping[str, Schedule]) -> list[Lowered]:
    """Twins share the function of the first."""
    firsts: dict[object, Lowered] = {}
    fitted = []
    for kernel in kernels:
        schedule = schedules.get(kernel.sym_name)
        key = (structure_of(kernel), repr(schedule)) if len(kernels) > 1 else None
        if key in firsts:
            fitted.append(firsts[key]._replace(kernel=with_arguments_of(kernel, firsts[key].kernel)))
        else:
            fitted.append(firsts.setdefault(key, _fitted(kernel, options, schedule)))
    return fitted


def _fitted(kernel: Kernel, options: Options, fixed: Schedule | None, asks_for_ub: bool = False) -> Lowered:
    schedule = fixed or first_schedule(bool(kernel.body.find(ops.Dot)), options.disabled_passes)
    while (lowered := lower_with(kernel, schedule, options, asks_for_ub)).shortage and not fixed:
        smaller = smaller_schedule(schedule, lowered.kernel.largest_block, options.disabled_passes)
        if smaller is None:
            break
        schedule = smaller
    if lowered.shortage and not asks_for_ub and default_share(lowered.function, kernel.arch):
        return _fitted(kernel, options, fixed, asks_for_ub=True)
    return lowered


def _shortage(function: Operation, arch: Arch, options: Options, share: int | None) -> OutOfMemory | None:
    occupancy = Occupancy(function)
    if all(occupancy.peak(space) <= _SURELY_FITS * room(arch, space, share) for space in occupancy.bytes):
        return None
    trial = _module_of([function.clone({})], arch)
    add_scratch_tiles(trial, options)
    return shortage_within(share, trial, trial.functions[0], inserts_sync=True)


def _module_of(ops: list[Operation], arch: Arch) -> Module:
    module = new_module()
    module.arch = arch
    module.body.set_ops(ops)
    return module
