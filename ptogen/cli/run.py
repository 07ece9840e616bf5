"""`ptogen run`: build a kernel, launch it on the emulator, and report."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from ptogen.cli.batch import files_in
from ptogen.cli.flags import options_from, positive
from ptogen.cli.launching import add_check_arguments, add_launch_arguments, prepare, settings_from, standard_output_to
from ptogen.cli.terminal import complain, outcome

if TYPE_CHECKING:
    from ptogen.runner import Kernel, Report
    from ptogen.runner.generated.inputs import Inputs

HELP = "run a kernel on the emulator, and report its faults and estimated time"
OPERANDS = "IN..."
EXAMPLE = """
    ptogen run add.pto --enable-insert-sync
    ptogen run add.pto --enable-insert-sync --blocks 4 --data in.npz --args x y out 1024 --save out.npz
    ptogen run kernels/ --enable-insert-sync
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="IN", help=".pto, .mlir, .ttir or .cpp files, folders, or - for standard input")
    add("-j", "--jobs", type=positive, metavar="N", help="run N files at a time (default: the number of cores)")
    add_launch_arguments(parser)
    add_check_arguments(parser)

    add = parser.add_argument_group("report").add_argument
    add("--save", metavar="OUT.npz", help="write every array here afterwards")
    add("--json", action="store_true", help="print one JSON object for each kernel")
    add("--trace", metavar="OUT.json", help="write the estimated timeline, for Perfetto")


def run(arguments: argparse.Namespace) -> int:
    files = [file for name in arguments.inputs for file in files_in(name)]
    if files != arguments.inputs[:1]:
        from ptogen.cli.run_many import run_many

        return run_many(files, arguments)
    options, settings = options_from(arguments), settings_from(arguments) | {"trace": bool(arguments.trace)}
    kernel, values, blocks, arrays, inputs = prepare(arguments, files[0], options)
    with standard_output_to(2 if arguments.json else 1):
        report = kernel.check(*values, blocks=blocks, **settings)
    if arguments.save:
        from ptogen.runner.archive import write_arrays

        write_arrays(arguments.save, arrays)
    if arguments.trace:
        report.save_trace(arguments.trace)
    _print_report(kernel, report, inputs, as_json=arguments.json)
    return 0 if report.ok else 3


def _print_report(kernel: Kernel, report: Report, inputs: Inputs | None, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps(report.to_json() | {"kernel": kernel.name, "generated": inputs and inputs.to_json()}))
        return
    if inputs and kernel.parameters:
        print(inputs, flush=True)
    for finding in report.findings + report.warnings:
        complain(finding)
    if sum(each.kind == "race" for each in report.findings) > 1:
        complain("ptogen run: note: one missing flag can cause several races; mend the first, and run again")
    print(f"{kernel.name}: {outcome(report.verdict(), is_good=report.ok)}")
    if report.ok and (timeline := report.timeline()):
        print(timeline)
