"""`ptogen diff`"""

import argparse

from ptogen.cli.flags import add_compile_flags, options_from
from ptogen.cli.results import file_record, refusal_record
from ptogen.cli.terminal import print_diagnostic
from ptogen.common.diagnostics import CompileError
from ptogen.common.errors import ToolchainError
from ptogen.common.files import read_source

HELP = "compare what two kernels do; exit status 0 the same, 1 different, 2 trouble"
OPERANDS = "A B"
EXAMPLE = """
ptogen diff old/gemm.cpp new/gemm.cpp
ptogen diff gemm.pto gemm.ptoas.cpp --pto-level=level3 --ignore-sync
"""
SAME, DIFFERENT, TROUBLE = 0, 1, 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("left", metavar="A", help="a .cpp file, or an input to compile")
    add("right", metavar="B")
    add("--kernel", metavar="NAME", help="compare only this function, or this instance of a template, as in add<float>")
    add("--ignore-sync", action="store_true", help="leave out flags, barriers, buffer ids and signals")
    add("--ignore-addresses", action="store_true", help="tell tiles apart by their use, not by their addresses")
    add("-I", dest="include_dirs", action="append", default=[], metavar="DIR", help="where C++ finds its headers")
    add("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro for C++")
    add("-q", "--brief", action="store_true", help="say only whether they differ")
    add("--json", action="store_true", help="print one JSON object")
    add_compile_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from ptogen.diff.compare import compare
    from ptogen.diff.files import read_sources
    from ptogen.diff.steps import Scope

    scope = Scope(arguments.ignore_sync, arguments.ignore_addresses)
    try:
        left, right = read_source(arguments.left), read_source(arguments.right)
        cpp_options = arguments.include_dirs, arguments.defines, arguments.kernel
        readings = read_sources(left, right, options_from(arguments), scope, *cpp_options)
        found = compare(*readings)
    except (CompileError, ToolchainError) as failure:
        print_diagnostic(failure if isinstance(failure, CompileError) else f"ptogen diff: error: {failure}")
        arguments.results.add(refusal_record(None, failure))
        return TROUBLE
    warnings = [warning for side in readings if side.program for warning in side.program.warnings]
    rows = [
        {"kind": kind, "message": message, "lines": [old and old.line, new and new.line]}
        for kind, message, old, new in found
    ]
    arguments.results.add(file_record(left.name, warnings) | {"equal": not found, "differences": rows})
    if found and not arguments.json:
        print(f"{left.name} and {right.name} differ" if arguments.brief else "\n".join(map(str, found)))
    return DIFFERENT if found else SAME
