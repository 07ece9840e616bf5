"""`ptogen run`: build a kernel, launch it on the emulator, and report."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from ptogen.cli.flags import options_from
from ptogen.cli.launching import REPEATED, add_launch_arguments, assignment, prepare, standard_output_to
from ptogen.cli.terminal import complain

if TYPE_CHECKING:
    from ptogen.runner import Kernel, Report
    from ptogen.runner.generated.inputs import Inputs

HELP = "run a kernel on the emulator, and report its faults and estimated time"
EXAMPLE = """
    ptogen run add.pto --enable-insert-sync
    ptogen run add.pto --enable-insert-sync --blocks 4 --data in.npz --args x y out 1024 --save out.npz
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_arguments(parser)

    add = parser.add_argument_group("checks").add_argument
    add("--warnings-as-errors", "-Werror", action="store_true", help="let warnings fail the run")
    add("--waive", metavar="KIND:LINE", help="accept a finding of this kind at this line", **REPEATED)
    add("--strict", action="store_true", help="a flag may be set again only once its last wait is surely over")
    add("--no-checks", action="store_true", help="look for no races or unwritten data, which is faster")
    add("--schedule-seed", type=int, default=0, metavar="N", help="run the pipes in another legal order")
    add("--time-limit", type=float, default=30, metavar="SECONDS", help="stop a launch after this (30; 0 for never)")
    add("--threads", type=int, default=0, metavar="N", help="use at most this many host threads")

    add = parser.add_argument_group("report").add_argument
    add("--save", metavar="OUT.npz", help="write every array here afterwards")
    add("--json", action="store_true", help="print one JSON object")
    add("--trace", metavar="OUT.json", help="write the estimated timeline, for Perfetto")
    add("--cost", type=assignment, metavar="NAME=N", help="override an entry of the cost table", **REPEATED)


def run(arguments: argparse.Namespace) -> int:
    kernel, values, blocks, arrays, inputs = prepare(arguments, options_from(arguments))
    with standard_output_to(2 if arguments.json else 1):
        report = kernel.check(
            *values,
            blocks=blocks,
            checks=not arguments.no_checks,
            strict=arguments.strict,
            warnings_as_errors=arguments.warnings_as_errors,
            waive=arguments.waive,
            schedule_seed=arguments.schedule_seed,
            costs=dict(arguments.cost),
            trace=bool(arguments.trace),
            time_limit=arguments.time_limit,
            threads=arguments.threads,
        )
    if arguments.save:
        from ptogen.runner.archive import write_arrays

        write_arrays(arguments.save, arrays)
    if arguments.trace:
        report.save_trace(arguments.trace)
    _print_report(kernel, report, inputs, as_json=arguments.json)
    return 0 if report.ok else 3


def _print_report(kernel: Kernel, report: Report, inputs: Inputs | None, *, as_json: bool) -> None:
    if as_json:
        chosen = {"seed": inputs.seed, "blocks": inputs.blocks, "arguments": inputs.describe()} if inputs else None
        print(json.dumps(report.to_json() | {"kernel": kernel.name, "generated": chosen}))
        return
    if inputs and kernel.parameters:
        print(inputs, flush=True)
    for finding in report.findings + report.warnings:
        complain(finding)
    print(f"{kernel.name}: {report.verdict()}")
    if report.ok and (timeline := report.timeline()):
        print(timeline)
