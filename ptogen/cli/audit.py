"""`ptogen audit`"""

from __future__ import annotations

import argparse
import contextlib
from typing import TYPE_CHECKING, Any

from ptogen.cli import launching
from ptogen.cli.flags import options_from
from ptogen.cli.flags_file import with_flags_file
from ptogen.cli.results import add_result_arguments
from ptogen.cli.terminal import print_diagnostic
from ptogen.common.diagnostics import CompileError
from ptogen.common.errors import ArgumentError
from ptogen.options import Options
from ptogen.target import Arch

if TYPE_CHECKING:
    from ptogen.audit.explanation import Explanation
    from ptogen.runner import Kernel, Report

HELP = "explain what a kernel does, what limits it, and what to change"
OPERANDS = "IN"
EXAMPLE = """
ptogen audit examples/softmax.pto --enable-insert-sync --set rows=256
ptogen audit kernel.cpp --data in.npz --args x out 1024 --html audit.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a .pto, .mlir, .ttir or .cpp file, or - for standard input")
    launching.add_launch_arguments(parser)
    launching.add_check_arguments(parser)
    group = parser.add_argument_group("report")
    add_result_arguments(group, "print one JSON object")
    add = group.add_argument
    add("--html", metavar="OUT.html", help="write a page with the source, the C++, the timeline and a memory map")
    add("--one-arch", action="store_true", help="do not also run the kernel on the other generation")


class _Trials:
    """The same launch, compiled with other options."""

    def __init__(self, arguments: argparse.Namespace, launch: launching.Prepared, explanation: Explanation) -> None:
        self._arguments, self._launch, self._explanation = arguments, launch, explanation
        self._options = options_from(arguments)

    def other_generation(self) -> dict[str, Any]:
        from ptogen.audit.summary import timing

        other = Arch.A3 if self._launch.kernel.binary.source.arch is Arch.A5 else Arch.A5
        try:
            return timing(other, self._run(self._load(self._options._replace(arch=other))))
        except (CompileError, ArgumentError) as failure:
            return {"arch": other.title, "refused": str(failure).partition("\n")[0]}

    def helpful_flags(self) -> list[dict[str, Any]]:
        """Each one that gives a clean run and saves a hundredth or more beyond those before it."""
        explanation, options = self._explanation, self._options
        is_pto = explanation.kernel.program and not explanation.is_tensor_level
        if not (is_pto and explanation.advice and explanation.report.ok and options.sync != "none"):
            return []
        found, best = [], explanation.report.cycles
        for flag, changed in (
            ("--enable-multi-buffer", options._replace(multi_buffer=True)),
            ("--replan", options._replace(replan=True)),
        ):
            with contextlib.suppress(CompileError, ArgumentError):
                kernel = self._load(changed)
                if (
                    kernel.cpp != explanation.kernel.cpp
                    and (report := self._run(kernel)).ok
                    and report.cycles < 0.99 * best
                ):
                    found.append({"flag": flag, "cycles": (best := report.cycles)})
        return found[::-1]

    def _load(self, options: Options) -> Kernel:
        return launching.load_kernel(self._arguments, self._arguments.input, self._arguments.kernel, options)

    def _run(self, kernel: Kernel) -> Report:
        launch, own = self._launch, {each.name for each in kernel.parameters}
        changes_inputs = any(
            each["loads"] and each["stores"] and each["name"] in own for each in self._explanation.report.arrays
        )
        if changes_inputs or kernel.parameters != launch.kernel.parameters:
            launch = launching.prepare_launch(self._arguments, kernel)
        return kernel.check(*launch.values, blocks=launch.blocks, **launching.settings_from(self._arguments))


def run(arguments: argparse.Namespace) -> int:
    from ptogen.audit.api import Audit
    from ptogen.audit.explanation import explain

    file, outputs = arguments.input, {".html": arguments.html, ".sarif": arguments.sarif}
    launching.claim_outputs(arguments, file, outputs)
    arguments = with_flags_file(arguments, file)
    launching.claim_outputs(arguments, file, outputs)  # the flags file may name the data
    launch = launching.prepare(arguments, file, options_from(arguments))
    with launching.standard_output_to(2):  # what the kernel prints is no part of the report
        explanation = explain(launch.kernel, launch.values, launch.blocks, **launching.settings_from(arguments))
        trials = _Trials(arguments, launch, explanation)
        flags = [] if file == "-" else trials.helpful_flags()  # standard input can be read only once
        other = None if file == "-" or arguments.one_arch else trials.other_generation()
    audit = Audit(explanation, str(launch.inputs or ""), other, flags)
    if arguments.html:
        audit.save_html(arguments.html)
    record = launching.launch_record(arguments, file, launch.kernel, audit.report)
    arguments.results.add(record | audit.to_json() | {name: record[name] for name in ("findings", "warnings")})
    if not arguments.json:
        print(audit)
        for message in launching.launch_messages(record, audit.report):
            print_diagnostic(message)
    return 3 if record["findings"] else 0
