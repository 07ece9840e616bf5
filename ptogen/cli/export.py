"""`ptogen export`"""

import argparse

from ptogen.cli.flags import options_from
from ptogen.cli.flags_file import with_flags_file
from ptogen.cli.launching import add_check_arguments, add_launch_arguments, prepare, settings_from
from ptogen.cli.terminal import UsageError, print_diagnostic

HELP = "write a CMake project for a device, with a run on the emulator as its test"
OPERANDS = "IN --out-dir DIR"
EXAMPLE = """
ptogen export examples/softmax.pto --enable-insert-sync --set rows=64 --out-dir softmax
cmake -S softmax -B build -DPTOGEN_EMULATE=ON && cmake --build build -j && ctest --test-dir build
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a .pto, .mlir, .ttir or .cpp file, or - for standard input")
    parser.add_argument("--out-dir", required=True, metavar="DIR", help="the project's folder")
    add_launch_arguments(parser)
    add_check_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from ptogen.exporting.project import export_kernel
    from ptogen.runner import KernelError

    if "max_cycles" in arguments.given:
        raise UsageError("--max-cycles is for `ptogen run` and goldens")
    arguments = with_flags_file(arguments, arguments.input)
    launch = prepare(arguments, arguments.input, options_from(arguments))
    if launch.inputs and launch.kernel.parameters:
        print(launch.inputs, flush=True)
    try:
        report = export_kernel(
            launch.kernel, launch.values, launch.blocks, arguments.out_dir, **settings_from(arguments)
        )
    except KernelError as failure:
        print_diagnostic(f"{failure}\nptogen export: error: a kernel with findings is not exported")
        return 3
    for warning in report.warnings:
        print_diagnostic(warning)
    print(f"wrote {arguments.out_dir}; its README.md says how to build it")
    return 0
