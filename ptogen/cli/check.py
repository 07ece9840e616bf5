"""`ptogen check`: the faults in a kernel's own sync, found with no data and no C++ compiler."""

import argparse
import json
from functools import partial
from typing import Any, NamedTuple

from ptogen.analysis.checking import check_module
from ptogen.cli.batch import each, files_in
from ptogen.cli.flags import add_compile_flags, options_from, positive
from ptogen.cli.terminal import complain
from ptogen.compiler import transform
from ptogen.diagnostics import CompileError, counted
from ptogen.files import PTO_SUFFIXES, read_source
from ptogen.options import Options

HELP = "find missing, unbalanced and needless sync within each core, for all trip counts"
OPERANDS = "IN..."
EXAMPLE = "ptogen check kernels/"


class _Result(NamedTuple):
    file: str
    messages: list[str]
    errors: list[dict[str, Any]]
    warnings: list[dict[str, Any]]
    refused: bool = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="IN", help="files, folders of .pto and .pto.mlir files, or -")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each file")
    parser.add_argument("--warnings-as-errors", action="store_true", help="fail on warnings too")
    parser.add_argument("--jobs", "-j", type=positive, metavar="N", help="check this many files at once")
    add_compile_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    files = [file for name in arguments.inputs for file in files_in(name, PTO_SUFFIXES)]
    jobs = 1 if "-" in files else arguments.jobs
    errors = warnings = refused = 0
    for result in each(partial(_check_file, options=options_from(arguments)), files, jobs):
        if arguments.json:
            fields = {"file": result.file, "findings": result.errors, "warnings": result.warnings}
            print(json.dumps(fields | {"refused": result.refused}))
        for message in result.messages if result.refused or not arguments.json else ():
            complain(message)
        errors += len(result.errors)
        warnings += len(result.warnings)
        refused += result.refused
    if not arguments.json:
        counts = ", ".join(counted(*pair) for pair in ((errors, "error"), (warnings, "warning")))
        unread = f"; {counted(refused, 'file')} refused" if refused else ""
        print(f"{counted(len(files) - refused, 'file')} checked within each core: {counts}{unread}")
    return 1 if refused else 3 if errors or (warnings and arguments.warnings_as_errors) else 0


def _check_file(file: str, options: Options) -> _Result:
    try:
        module, _ = transform(read_source(file), options)
    except CompileError as refusal:
        return _Result(file, [str(refusal)], [], [], refused=True)
    result = _Result(file, [str(warning) for warning in module.warnings], [], [])
    for finding in check_module(module):
        result.messages.append(str(finding))
        record = {"kind": finding.kind, "lines": finding.lines, "message": finding.message, "cure": finding.cure}
        (result.errors if finding.is_error else result.warnings).append(record)
    return result
