"""`ptogen run` on several files: every kernel in each, on generated data, with a line for each."""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from ptogen.cli import batch
from ptogen.cli.flags import options_from
from ptogen.cli.launching import generated_values, load_kernel, settings_from, standard_output_to
from ptogen.cli.terminal import UsageError, complain, outcome
from ptogen.diagnostics import CompileError, counted, printable
from ptogen.errors import ArgumentError, SeveralKernelsError

_FOR_ONE_KERNEL = ("data", "args", "kernel", "save", "trace")


class _Result(NamedTuple):
    record: dict[str, Any]  # as --json prints it
    verdict: str
    messages: list[str]
    parameters: frozenset[str] = frozenset()


def run_many(files: list[str], arguments: argparse.Namespace) -> int:
    for name in _FOR_ONE_KERNEL:
        if getattr(arguments, name) is not None:
            raise UsageError(f"--{name} is for one file, not for a folder or several")
    if "-" in files:
        raise UsageError("standard input cannot be run together with files")
    options_from(arguments)  # a wrong flag or setting is said once, not for each file
    settings_from(arguments)
    results = []
    for of_a_file in batch.each(
        partial(_run_file, arguments), files, arguments.jobs or batch.default_jobs(len(files), 1)
    ):
        for result in of_a_file:
            _show(result, as_json=arguments.json)
        results += of_a_file
    refused = sum(each.record["refused"] for each in results)
    faulty = sum(bool(each.record["findings"]) for each in results)
    if not arguments.json:
        ran = f"{counted(len(results) - refused, 'kernel')} ran on generated data: {faulty or 'none'} with findings"
        print(ran + f"; {refused} refused" * bool(refused))
    known = {name for each in results for name in each.parameters}
    if not refused and (unknown := [name for name, _ in arguments.set + arguments.size if name not in known]):
        raise UsageError(printable(f"no kernel has a parameter `{unknown[0]}`"))
    return 1 if refused else 3 if faulty else 0


def _show(result: _Result, *, as_json: bool) -> None:
    record = result.record
    for message in result.messages if record["refused"] or not as_json else ():
        complain(message)
    name = printable(": ".join(filter(None, [record["file"], record["kernel"]])))
    verdict = outcome(result.verdict, is_good=not (record["refused"] or record["findings"]))
    print(json.dumps(record) if as_json else f"{name}: {verdict}", flush=True)


def _run_file(arguments: argparse.Namespace, file: str) -> list[_Result]:
    with standard_output_to(2):  # what kernels print would break up the list
        return list(_run_kernels(arguments, file, None))


def _run_kernels(arguments: argparse.Namespace, file: str, name: str | None) -> Iterator[_Result]:
    try:
        kernel = load_kernel(arguments, file, name, options_from(arguments))
        parameters = frozenset(each.name for each in kernel.parameters)
        values, sizes = ({key: n for key, n in given if key in parameters} for given in (arguments.set, arguments.size))
        inputs = generated_values(arguments, kernel, values, sizes)
        report = kernel.check(*inputs.arguments().values(), blocks=inputs.blocks, **settings_from(arguments))
    except (CompileError, ArgumentError) as failure:
        if isinstance(failure, SeveralKernelsError) and name is None:
            for each in failure.names:
                yield from _run_kernels(arguments, file, each)
            return
        message = str(failure) if isinstance(failure, CompileError) else printable(f"{file}: error: {failure}")
        yield _Result(
            {"file": file, "kernel": name, "findings": [], "warnings": [], "refused": True}, "refused", [message]
        )
        return
    found = [*(kernel.program.warnings if kernel.program else ()), *report.findings, *report.warnings]
    record = {"file": file, "kernel": kernel.name, **report.to_json(), "generated": inputs.to_json(), "refused": False}
    # A finding depends on the data, so say what it was.
    messages = [*map(str, found), *[str(inputs)] * bool(report.findings and parameters)]
    yield _Result(record, report.verdict(), messages, parameters)
