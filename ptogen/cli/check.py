"""`ptogen check`: the faults in a kernel's own sync. PTO needs no data and no C++ compiler for that."""

import argparse
from functools import partial

from ptogen.analysis.checking import check_module
from ptogen.cli.batch import each, files_in
from ptogen.cli.flags import add_compile_flags, options_from, positive
from ptogen.cli.flags_file import with_flags_file
from ptogen.cli.launching import add_check_arguments, add_launch_arguments
from ptogen.cli.results import Record, add_result_arguments, file_record, refusal_record
from ptogen.cli.terminal import print_diagnostic
from ptogen.common.diagnostics import CompileError, counted
from ptogen.common.files import read_source
from ptogen.common.waivers import unwaived, waivers_in
from ptogen.compiler import transform
from ptogen.cxx.source import CPP_SUFFIXES
from ptogen.overwriting import Outputs
from ptogen.passes.kernels import launch_groups

HELP = "find missing, unbalanced and needless sync within each core, for all trip counts"
OPERANDS = "IN..."
EXAMPLE = "ptogen check kernels/"
_Result = tuple[Record, list[str]]  # as --json prints it, and as a person reads it


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="IN", help="files, folders of .pto, .mlir and .ttir files, or -")
    add_result_arguments(parser, "print one JSON object for each file")
    parser.add_argument("--warnings-as-errors", "-Werror", action="store_true", help="fail on warnings too")
    parser.add_argument("--waive", metavar="KIND:LINE", action="append", default=[], help="accept this finding")
    parser.add_argument("--jobs", "-j", type=positive, metavar="N", help="check this many files at once")
    add_compile_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    files = [file for name in arguments.inputs for file in files_in(name)]
    Outputs(files).claim_named(arguments.sarif, ".sarif")
    options_from(arguments)  # a wrong flag is said once, not for each file
    errors = warnings = refused = failed = 0
    for results in each(partial(_check_file, arguments), files, 1 if "-" in files else arguments.jobs):
        for record, messages in results:
            arguments.results.add(record)
            for message in messages if record["refused"] or not arguments.json else ():
                print_diagnostic(message)
            errors += len(record["findings"])
            warnings += len(record["warnings"])
            failed += not record.get("ok", True)
        refused += any(record["refused"] for record, _ in results)
    if not arguments.json:
        counts = ", ".join(counted(*pair) for pair in ((errors, "error"), (warnings, "warning")))
        unread = f"; {counted(refused, 'file')} refused" if refused else ""
        scope = "" if any(file.endswith(CPP_SUFFIXES) for file in files) else " within each core"
        print(f"{counted(len(files) - refused, 'file')} checked{scope}: {counts}{unread}")
    return 1 if refused else 3 if errors or failed else 0


def _check_file(arguments: argparse.Namespace, file: str) -> list[_Result]:
    if file.endswith(CPP_SUFFIXES):
        return _run_once(arguments, file)
    try:
        arguments, source = with_flags_file(arguments, file), read_source(file)
        module, _ = transform(source, options_from(arguments))
        findings = check_module(module, launch_groups(module))
    except CompileError as refusal:
        return [(refusal_record(file, refusal), [str(refusal)])]
    waivers = {*waivers_in(source), *arguments.waive}
    warnings = [each for each in unwaived(module.warnings, source) if f"compile:{each.location.line}" not in waivers]
    record, messages = file_record(file, warnings), list(map(str, warnings))
    record["waived"] = []
    for finding in findings:
        is_waived = any(f"{finding.kind}:{line}" in waivers for line in finding.lines)
        entry = {"kind": finding.kind, "lines": finding.lines, "message": finding.message, "cure": finding.cure}
        record["waived" if is_waived else "findings" if finding.is_error else "warnings"].append(entry)
        messages += [] if is_waived else [str(finding)]
    record["ok"] = not (record["findings"] or (arguments.warnings_as_errors and record["warnings"]))
    return [(record, messages)]


def _run_once(arguments: argparse.Namespace, file: str) -> list[_Result]:
    """C++ has no IR to prove anything about, so each kernel runs on generated data, under the strictest rules."""
    from ptogen.cli.run_many import run_kernels

    parser = argparse.ArgumentParser()
    add_launch_arguments(parser)
    add_check_arguments(parser)
    launch = argparse.Namespace(**vars(parser.parse_args(["--strict"])) | vars(arguments))
    note = f"{file}: note: C++ is checked by one run on generated data; `ptogen run` takes your own, and -I and -D"
    return [(result.record, [*result.messages, note]) for result in run_kernels(launch, file)]
