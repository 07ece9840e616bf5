"""`ptogen run` on several files: every kernel in each, with a line for each."""

import argparse
from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import NamedTuple

from ptogen.cli import batch
from ptogen.cli.flags import options_from
from ptogen.cli.flags_file import with_flags_file
from ptogen.cli.launching import (
    launch_messages,
    launch_record,
    launch_verdict,
    load_kernel,
    prepare_launch,
    settings_from,
    standard_output_to,
)
from ptogen.cli.results import Record, refusal_record
from ptogen.cli.terminal import UsageError, outcome, print_diagnostic
from ptogen.common.diagnostics import CompileError, counted, printable
from ptogen.common.errors import ArgumentError, SeveralKernelsError
from ptogen.overwriting import Outputs

_FOR_ONE_KERNEL = ("data", "args", "kernel", "save", "trace")


class Result(NamedTuple):
    record: Record  # as --json prints it
    verdict: str
    messages: list[str]
    parameters: frozenset[str] = frozenset()


def run_many(files: list[str], arguments: argparse.Namespace) -> int:
    for name in _FOR_ONE_KERNEL:
        if getattr(arguments, name) is not None:
            raise UsageError(f"--{name} is for one file, not for a folder or several")
    if "-" in files:
        raise UsageError("standard input cannot be run together with files")
    Outputs(files).claim_named(arguments.sarif, ".sarif")
    options_from(arguments)  # a wrong flag or setting is said once, not for each file
    settings_from(arguments)
    results = []
    for of_a_file in batch.each(
        partial(_run_file, arguments), files, arguments.jobs or batch.default_jobs(len(files), 1)
    ):
        for result in of_a_file:
            _show(result, as_json=arguments.json)
            arguments.results.add(result.record)
        results += of_a_file
    refused = sum(each.record["refused"] for each in results)
    faulty = sum(bool(each.record["findings"]) for each in results)
    if not arguments.json:
        ran = f"{counted(len(results) - refused, 'kernel')} ran: {faulty or 'none'} with findings"
        print(ran + f"; {refused} refused" * bool(refused))
    known = {name for each in results for name in each.parameters}
    if not refused and (unknown := [name for name, _ in arguments.set + arguments.size if name not in known]):
        raise UsageError(printable(f"no kernel has a parameter `{unknown[0]}`"))
    return 1 if refused else 3 if faulty else 0


def _show(result: Result, *, as_json: bool) -> None:
    record = result.record
    for message in result.messages if record["refused"] or not as_json else ():
        print_diagnostic(message)
    if not as_json:
        name = printable(": ".join(filter(None, [record["file"], record["kernel"]])))
        print(f"{name}: {outcome(result.verdict, is_good=not (record['refused'] or record['findings']))}", flush=True)


def _run_file(arguments: argparse.Namespace, file: str) -> list[Result]:
    try:
        arguments = with_flags_file(arguments, file)
    except CompileError as failure:
        return [_refused(file, None, failure)]
    return run_kernels(arguments, file)


def run_kernels(arguments: argparse.Namespace, file: str) -> list[Result]:
    """The kernel that the arguments name, or else each one in the file."""
    with standard_output_to(2):  # what kernels print would break up the list
        return list(_run_kernels(arguments, file, arguments.kernel))


def _refused(file: str, name: str | None, failure: Exception) -> Result:
    message = str(failure) if isinstance(failure, CompileError) else printable(f"{file}: error: {failure}")
    return Result(refusal_record(file, failure) | {"kernel": name}, "refused", [message])


def _run_kernels(arguments: argparse.Namespace, file: str, name: str | None) -> Iterator[Result]:
    try:
        kernel = load_kernel(arguments, file, name, options_from(arguments))
        parameters, own = frozenset(each.name for each in kernel.parameters), copy(arguments)
        if arguments.given & {"set", "size"}:  # the command line's are for whichever kernels have the parameter
            own.set, own.size = ([pair for pair in given if pair[0] in parameters] for given in (own.set, own.size))
        _, values, blocks, _, inputs = prepare_launch(own, kernel)
        report = kernel.check(*values, blocks=blocks, **settings_from(arguments))
    except (CompileError, ArgumentError) as failure:
        if isinstance(failure, SeveralKernelsError) and name is None:
            for each in failure.names:
                yield from _run_kernels(arguments, file, each)
        else:
            yield _refused(file, name, failure)
        return
    record = launch_record(arguments, file, kernel, report) | {"generated": inputs and inputs.to_json()}
    messages = [*map(str, kernel.warnings), *launch_messages(record, report)]
    if report.findings and parameters and inputs:  # a finding depends on the data, so say what it was
        messages.append(str(inputs))
    yield Result(record, launch_verdict(record, report), messages, parameters)
