"""Finds the command, and turns every failure into a message and an exit status."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ptogen import __version__
from ptogen.cli.terminal import UsageError, complain
from ptogen.diagnostics import CompileError
from ptogen.errors import ArgumentError, ToolchainError

COMMANDS = ("compile", "run", "check", "audit", "diff", "golden", "shim")
REFUSED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ptogen",
        description="A compiler and checking emulator for Ascend NPU kernels.",
        epilog="Exit status: 0 clean, 1 input refused, 2 wrong usage, 3 findings. Try `ptogen COMMAND --help`.",
    )
    parser.add_argument("--version", action="version", version=f"ptogen {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    # Only the command that is called is imported, because front ends start one process for each kernel.
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:
        module = import_module(f"ptogen.cli.{name}")
        command = commands.add_parser(
            name,
            help=module.HELP,
            description=module.HELP,
            epilog="example:\n" + "\n".join(f"  {line.strip()}" for line in module.EXAMPLE.strip().splitlines()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Importing and compiling make many objects and free few, so frequent collections would only rescan them.
    gc.set_threshold(100_000)
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = _parser(words).parse_args(words)
        status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except (UsageError, ArgumentError) as failure:
        complain(f"ptogen {words[0]}: error: {failure}")
        return WRONG_USAGE
    except CompileError as failure:
        complain(failure)
    except ToolchainError as failure:
        complain(f"ptogen: error: {failure}")
    except BrokenPipeError:  # whoever read the output has gone, and Python must not flush to them again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as failure:
        complain(f"ptogen: error: {f'{failure.filename}: ' if failure.filename else ''}{failure.strerror or failure}")
    except MemoryError:
        complain("ptogen: error: out of memory")
    except KeyboardInterrupt:
        return INTERRUPTED
    return REFUSED
