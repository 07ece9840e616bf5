"""`ptogen run`: build a kernel, launch it on the emulator, and report."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from typing import TYPE_CHECKING, Any

from ptogen.cli.batch import files_in
from ptogen.cli.flags import options_from, positive
from ptogen.cli.flags_file import with_flags_file
from ptogen.cli.launching import (
    REPEATED,
    Prepared,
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
from ptogen.cli.terminal import UsageError, outcome, print_diagnostic

if TYPE_CHECKING:
    from ptogen.runner import Kernel, Report
    from ptogen.runner.dtypes import Array
    from ptogen.runner.generated.inputs import Inputs

HELP = "run a kernel on the emulator, and report its faults and estimated time"
OPERANDS = "IN..."
EXAMPLE = """
    ptogen run add.pto --enable-insert-sync
    ptogen run add.pto --enable-insert-sync --blocks 4 --data in.npz --args x y out 1024 --save out.npz
    ptogen run add.pto --enable-insert-sync --data in.npz --expect want.npz --dump 17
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

    add = parser.add_argument_group("values").add_argument
    add("--expect", metavar="REF.npz", help="compare arrays by name, and trace the first wrong element to its lines")
    add("--rtol", type=float, metavar="X", help="the relative tolerance (default: by element type)")
    add("--atol", type=float, metavar="X", help="the absolute tolerance (default: rtol times the typical magnitude)")
    add("--why", metavar="NAME[I,J]", help="trace this element to its lines", **REPEATED)
    add("--find-nan", action="store_true", help="trace the first NaN or overflow to its lines")
    add("--dump", type=positive, metavar="LINE", help="print this line's tiles; --save keeps them too", **REPEATED)
    add("--dump-block", type=int, metavar="N", help="dump only this block")
    add("--dump-iteration", type=int, metavar="N", help="dump only this pass through the line, counted from 0")
    add("--gdb", action="store_true", help="start gdb on this run, with breakpoints in IN and tiles that print")


def run(arguments: argparse.Namespace) -> int:
    from ptogen.runner.settings import VALUE_SETTINGS

    files = [file for name in arguments.inputs for file in files_in(name)]
    if files != arguments.inputs[:1]:
        from ptogen.cli.run_many import run_many

        for name in *VALUE_SETTINGS, "gdb":
            if getattr(arguments, name) not in (None, []) and getattr(arguments, name) is not False:
                raise UsageError(f"--{name.replace('_', '-')} is for one file, not for a folder or several")
        return run_many(files, arguments)
    (file,) = files
    if arguments.gdb:
        _enter_gdb()
    outputs = {".npz": arguments.save, ".json": arguments.trace, ".sarif": arguments.sarif}
    claim_outputs(arguments, file, outputs)
    arguments = with_flags_file(arguments, file)
    claim_outputs(arguments, file, outputs)  # the flags file may name the data
    options, settings = options_from(arguments), settings_from(arguments) | {"trace": bool(arguments.trace)}
    kernel, values, blocks, arrays, inputs = prepared = prepare(arguments, file, options)
    settings |= _value_settings(arguments, prepared)
    with standard_output_to(2 if arguments.json else 1):
        report = kernel.check(*values, blocks=blocks, **settings)
    if arguments.save:
        from ptogen.runner.archive import write_arrays

        write_arrays(arguments.save, arrays | _dumps_by_name(report))
    if arguments.trace:
        report.save_trace(arguments.trace)
    record = launch_record(arguments, file, kernel, report) | {"generated": inputs and inputs.to_json()}
    arguments.results.add(record)
    if not arguments.json:
        _print_report(kernel, record, report, inputs)
    return 3 if record["findings"] else 0


def _enter_gdb() -> None:
    """Returns only in the process that gdb starts."""
    from ptogen.runner import debugger

    if debugger.is_attached():
        return
    command = ["gdb", "-q", "-x", str(debugger.GDB_SCRIPT), "--args", sys.executable, "-m", "ptogen"]
    try:
        os.execvp("gdb", [*command, *sys.argv[1:]])
    except OSError as failure:
        raise UsageError(f"cannot start gdb: {failure.strerror}") from None


def _value_settings(arguments: argparse.Namespace, launch: Prepared) -> dict[str, Any]:
    """Here arrays go by their names in the data, and in a launch by their parameters."""
    from ptogen.runner.archive import read_arrays
    from ptogen.runner.settings import VALUE_SETTINGS

    settings = {name: getattr(arguments, name) for name in VALUE_SETTINGS}
    positions = {
        name: at for name, array in launch.arrays.items() for at, each in enumerate(launch.values) if each is array
    }
    if arguments.expect:
        references = read_arrays(arguments.expect)
        # What --save wrote is a reference too, with the arrays and scalars that the launch did not take.
        wanted = {name: array for name, array in references.items() if name in positions or name not in launch.arrays}
        settings["expect"] = {positions.get(name, name): array for name, array in wanted.items()}
    parameters = launch.kernel.parameters
    names = {name: parameters[at].name for name, at in positions.items() if len(parameters) == len(launch.values)}
    elements = (each.partition("[") for each in arguments.why)
    return settings | {"why": [names.get(name, name) + bracket + index for name, bracket, index in elements]}


def _dumps_by_name(report: Report) -> dict[str, Array]:
    named: dict[str, Array] = {}
    repeats: Counter[str] = Counter()
    for dump in report.dumps:
        name = f"line{dump.line}.block{dump.block}.{dump.core}.iteration{dump.iteration}"
        named[f"{name}.{repeats[name]}" if repeats[name] else name] = dump.value
        repeats[name] += 1
    return named


def _print_report(kernel: Kernel, record: Record, report: Report, inputs: Inputs | None) -> None:
    if inputs and kernel.parameters:
        print(inputs, flush=True)
    for answer in *report.dumps, *report.histories:
        print(answer, flush=True)
    for message in launch_messages(record, report):
        print_diagnostic(message)
    if sum(each.kind == "race" for each in report.findings) > 1:
        print_diagnostic("ptogen run: note: one missing flag can cause several races; mend the first, and run again")
    print(f"{kernel.name}: {outcome(launch_verdict(record, report), is_good=not record['findings'])}")
    if report.ok and (timeline := report.timeline()):
        print(timeline)
