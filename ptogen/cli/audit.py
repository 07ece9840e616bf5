"""`ptogen audit`"""

import argparse
import json
from typing import Any

from ptogen.cli.flags import options_from
from ptogen.cli.launching import add_launch_arguments, prepare, standard_output_to
from ptogen.cli.terminal import complain
from ptogen.diagnostics import CompileError
from ptogen.errors import ArgumentError
from ptogen.files import write_atomically
from ptogen.target import Arch

HELP = "explain what a kernel does, what limits it, and what to change"
EXAMPLE = """
ptogen audit examples/softmax.pto --enable-insert-sync --set rows=256
ptogen audit kernel.cpp --data in.npz --args x out 1024 --html audit.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_launch_arguments(parser)
    add = parser.add_argument_group("report").add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--html", metavar="OUT.html", help="write a page with the source, the C++, the timeline and a memory map")
    add("--one-arch", action="store_true", help="do not also run the kernel on the other generation")


def _on_other_generation(arguments: argparse.Namespace, arch: Arch) -> dict[str, Any]:
    from ptogen.audit.summary import timing

    other = Arch.A3 if arch is Arch.A5 else Arch.A5
    try:
        launch = prepare(arguments, options_from(arguments)._replace(arch=other))
        return timing(other, launch.kernel.check(*launch.values, blocks=launch.blocks))
    except (CompileError, ArgumentError) as failure:
        return {"arch": other.title, "refused": str(failure).partition("\n")[0]}


def run(arguments: argparse.Namespace) -> int:
    from ptogen.audit.explanation import explain
    from ptogen.audit.page import as_page
    from ptogen.audit.summary import as_text, summarise

    launch = prepare(arguments, options_from(arguments))
    with standard_output_to(2):  # what the kernel prints is no part of the report
        explanation = explain(launch.kernel, launch.values, launch.blocks)
        once = arguments.one_arch or arguments.input == "-"
        other = None if once else _on_other_generation(arguments, launch.kernel.binary.source.arch)
    summary = summarise(explanation, str(launch.inputs or ""), other)
    if arguments.html:
        write_atomically(arguments.html, as_page(explanation, summary))
    print(json.dumps(summary) if arguments.json else as_text(summary))
    for finding in () if arguments.json else explanation.report.findings + explanation.report.warnings:
        complain(finding)
    return 0 if explanation.report.ok else 3
