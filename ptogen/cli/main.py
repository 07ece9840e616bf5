"""Finds the command, and turns every failure into a message and an exit status."""

import argparse
import atexit
import gc
import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from importlib import import_module

from ptogen import __version__
from ptogen.cli.flags import Parser
from ptogen.cli.results import Results, refusal_record
from ptogen.cli.terminal import UsageError, print_diagnostic, tame_streams
from ptogen.common.diagnostics import CompileError, error, printable, suggestion
from ptogen.common.errors import ArgumentError, OverwriteError, ToolchainError
from ptogen.common.files import read_source

COMMANDS = ("compile", "opt", "run", "check", "audit", "diff", "golden", "export", "exec", "shim", "examples")
REFUSED, WRONG_USAGE, INTERNAL_ERROR, INTERRUPTED = 1, 2, 70, 130
_EPILOG = """\
example:
  ptogen examples && ptogen run examples/softmax.pto --enable-insert-sync

`ptogen help COMMAND` has each command's options.
Exit status: 0 clean, 1 input refused, 2 wrong usage, 3 findings.
"""


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ptogen",
        description="A compiler and checking emulator for Ascend NPU kernels.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ptogen {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        commands.add_parser(name, help=import_module(f"ptogen.cli.{name}").HELP)
    return parser


def _expanded(words: Sequence[str]) -> Iterator[str]:
    """`@FILE` stands for the words in the file, as for ptoas."""
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]):
            source = read_source(word[1:])
            try:
                yield from shlex.split(source.text)
            except ValueError as failure:
                raise error(source.at_line(1), str(failure).lower()) from None
        else:
            yield word


def _run(name: str, words: Sequence[str]) -> int:
    # Only the command that is called is imported, because front ends start one process for each kernel.
    command = import_module(f"ptogen.cli.{name}")
    parser = Parser(
        prog=f"ptogen {name}",
        usage=f"%(prog)s {command.OPERANDS} [options]",
        description=command.HELP,
        epilog="example:\n" + "\n".join(f"  {line.strip()}" for line in command.EXAMPLE.strip().splitlines()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.add_arguments(parser)
    arguments, unknown = parser.parse_known_args(_expanded(words) if name == "compile" else words)
    if unknown:
        near = suggestion(unknown[0].partition("=")[0], re.findall(r"--[\w-]+", parser.format_help()))
        parser.error(printable(f"unrecognized arguments: {' '.join(unknown)}{near}"))
    for flag in arguments.idle:
        print_diagnostic(f"ptogen {name}: note: {flag} changes nothing in ptogen")
    arguments.words = list(words)
    results = arguments.results = Results(arguments)
    try:
        status: int = command.run(arguments)
    except (CompileError, ArgumentError, UsageError, ToolchainError) as failure:
        results.add(refusal_record(None, failure))
        if not isinstance(failure, UsageError | OverwriteError):  # the report's own name may be what was refused
            results.write_sarif()
        raise
    results.write_sarif()
    sys.stdout.flush()
    return status


def _tune_process(*, is_ours: bool) -> None:
    # Importing and compiling make many objects and free few, so frequent collections would only rescan them.
    gc.set_threshold(100_000)
    if is_ours:  # its last collection would be time wasted
        atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # nothing here needs the threads that NumPy would start


def main(argv: Sequence[str] | None = None) -> int:
    tame_streams()
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] != ["exec"]:  # there the process is the user's program's
        _tune_process(is_ours=argv is None)
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    try:
        if words and words[0] in COMMANDS:
            return _run(words[0], words[1:])
        overview = _overview()
        if not words:
            overview.exit(WRONG_USAGE, overview.format_help())
        if near := suggestion(words[0], COMMANDS):
            overview.error(printable(f"there is no command '{words[0]}'{near}"))
        overview.parse_args(words[:1])  # --help, --version and all mistakes end here
    except (UsageError, ArgumentError) as failure:
        print_diagnostic(f"ptogen {words[0]}: error: {failure}")
        return WRONG_USAGE
    except CompileError as failure:
        print_diagnostic(failure)
    except ToolchainError as failure:
        print_diagnostic(f"ptogen: error: {failure}")
    except BrokenPipeError:  # whoever read the output has gone, and Python must not flush to them again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as failure:
        print_diagnostic(
            f"ptogen: error: {f'{failure.filename}: ' if failure.filename else ''}{failure.strerror or failure}"
        )
    except MemoryError:
        print_diagnostic("ptogen: error: out of memory")
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        import traceback

        traceback.print_exc()
        print_diagnostic("ptogen: internal error: this is a fault of ptogen's, not of the input; please report it")
        return INTERNAL_ERROR
    return REFUSED
