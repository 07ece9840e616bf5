"""`ptogen run`: build a kernel, launch it on the emulator, and report."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from ptogen.cli.batch import files_in
from ptogen.cli.flags import options_from, positive
from ptogen.cli.flags_file import with_flags_file
from ptogen.cli.launching import (
    add_check_arguments,
    add_launch_arguments,
    claim_outputs,
    launch_messages,
    launch_record,
    launch_verdict,
    prepare,
    settings_from,
    standard_output_to,
)
from ptogen.cli.results import Record, add_result_arguments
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

    group = parser.add_argument_group("report")
    add_result_arguments(group, "print one JSON object for each kernel")
    add = group.add_argument
    add("--save", metavar="OUT.npz", help="write every array here afterwards")
    add("--trace", metavar="OUT.json", help="write the estimated timeline, for Perfetto")


def run(arguments: argparse.Namespace) -> int:
    files = [file for name in arguments.inputs for file in files_in(name)]
    if files != arguments.inputs[:1]:
        from ptogen.cli.run_many import run_many

        return run_many(files, arguments)
    (file,) = files
    outputs = {".npz": arguments.save, ".json": arguments.trace, ".sarif": arguments.sarif}
    claim_outputs(arguments, file, outputs)
    arguments = with_flags_file(arguments, file)
    claim_outputs(arguments, file, outputs)  # the flags file may name the data
    options, settings = options_from(arguments), settings_from(arguments) | {"trace": bool(arguments.trace)}
    kernel, values, blocks, arrays, inputs = prepare(arguments, file, options)
    with standard_output_to(2 if arguments.json else 1):
        report = kernel.check(*values, blocks=blocks, **settings)
    if arguments.save:
        from ptogen.runner.archive import write_arrays

        write_arrays(arguments.save, arrays)
    if arguments.trace:
        report.save_trace(arguments.trace)
    record = launch_record(arguments, file, kernel, report) | {"generated": inputs and inputs.to_json()}
    arguments.results.add(record)
    if not arguments.json:
        _print_report(kernel, record, report, inputs)
    return 3 if record["findings"] else 0


def _print_report(kernel: Kernel, record: Record, report: Report, inputs: Inputs | None) -> None:
    if inputs and kernel.parameters:
        print(inputs, flush=True)
    for message in launch_messages(record, report):
        complain(message)
    if sum(each.kind == "race" for each in report.findings) > 1:
        complain("ptogen run: note: one missing flag can cause several races; mend the first, and run again")
    print(f"{kernel.name}: {outcome(launch_verdict(record, report), is_good=not record['findings'])}")
    if report.ok and (timeline := report.timeline()):
        print(timeline)
