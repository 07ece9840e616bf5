"""`ptogen audit`"""

import argparse
import json
from typing import Any

from ptogen.cli.flags import options_from
from ptogen.cli.launching import add_check_arguments, add_launch_arguments, prepare, settings_from, standard_output_to
from ptogen.cli.terminal import complain
from ptogen.diagnostics import CompileError
from ptogen.errors import ArgumentError
from ptogen.target import Arch

HELP = "explain what a kernel does, what limits it, and what to change"
OPERANDS = "IN"
EXAMPLE = """
ptogen audit examples/softmax.pto --enable-insert-sync --set rows=256
ptogen audit kernel.cpp --data in.npz --args x out 1024 --html audit.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a .pto, .mlir, .ttir or .cpp file, or - for standard input")
    add_launch_arguments(parser)
    add_check_arguments(parser)
    add = parser.add_argument_group("report").add_argument
    add("--json", action="store_true", help="print one JSON object")
    add("--html", metavar="OUT.html", help="write a page with the source, the C++, the timeline and a memory map")
    add("--one-arch", action="store_true", help="do not also run the kernel on the other generation")


def _on_other_generation(arguments: argparse.Namespace, arch: Arch) -> dict[str, Any]:
    from ptogen.audit.summary import timing

    other = Arch.A3 if arch is Arch.A5 else Arch.A5
    try:
        launch = prepare(arguments, arguments.input, options_from(arguments)._replace(arch=other))
        return timing(other, launch.kernel.check(*launch.values, blocks=launch.blocks, **settings_from(arguments)))
    except (CompileError, ArgumentError) as failure:
        return {"arch": other.title, "refused": str(failure).partition("\n")[0]}


def run(arguments: argparse.Namespace) -> int:
    from ptogen.audit.api import Audit
    from ptogen.audit.explanation import explain

    launch = prepare(arguments, arguments.input, options_from(arguments))
    with standard_output_to(2):  # what the kernel prints is no part of the report
        explanation = explain(launch.kernel, launch.values, launch.blocks, **settings_from(arguments))
        once = arguments.one_arch or arguments.input == "-"
        other = None if once else _on_other_generation(arguments, launch.kernel.binary.source.arch)
    audit = Audit(explanation, str(launch.inputs or ""), other)
    if arguments.html:
        audit.save_html(arguments.html)
    print(json.dumps(audit.to_json()) if arguments.json else audit)
    for finding in () if arguments.json else audit.report.findings + audit.report.warnings:
        complain(finding)
    return 0 if audit.report.ok else 3
