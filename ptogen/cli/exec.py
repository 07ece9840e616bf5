"""`ptogen exec`"""

from __future__ import annotations

import argparse
import os
import runpy
import shlex
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from ptogen.cli.flags import StrictParser, add_compile_flags, options_from
from ptogen.cli.launching import add_check_arguments, add_isa_arguments, settings_from
from ptogen.cli.terminal import UsageError, print_diagnostic

if TYPE_CHECKING:
    from ptogen.npu.session import Session

HELP = "run a Python program that was written for a device, with every Triton launch on the emulator"
OPERANDS = "SCRIPT.py | -m MODULE [ARGUMENT...]"
EXAMPLE = """
ptogen exec train.py --epochs 1
ptogen exec --pto-arch a5 -m pytest tests/
"""
INHERITED = "PTOGEN_EXEC"  # the options, for the pytest plugin in worker processes


def _add_options(parser: argparse.ArgumentParser) -> None:
    add_compile_flags(parser)
    add_isa_arguments(parser)
    add_check_arguments(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs=argparse.REMAINDER, metavar="SCRIPT.py", help="and its own arguments")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, metavar="MODULE", help="run a module instead")
    parser.add_argument("-q", "--quiet", action="store_true", help="print no summary")
    _add_options(parser)


def session_for(words: Sequence[str]) -> AbstractContextManager[Session]:
    """Raises UsageError."""
    parser = StrictParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-q", "--quiet", action="store_true")
    _add_options(parser)
    arguments = parser.parse_args(words)
    from ptogen.npu.api import open_session

    return open_session(options_from(arguments)._replace(isa=arguments.isa), settings_from(arguments))


def run(arguments: argparse.Namespace) -> int:
    count = len(arguments.program) + (0 if arguments.module is None else 1 + len(arguments.module))
    own, program = arguments.words[:-count], arguments.words[-count:][arguments.module is not None :]
    if not count or not program:
        raise UsageError("name a script, or a module with -m")
    if arguments.module is None and not os.path.exists(program[0]):
        raise UsageError(f"there is no file {program[0]}")
    os.environ[INHERITED] = shlex.join(own)
    with session_for(own) as session:
        status = _run_program(program, is_module=arguments.module is not None)
    if not arguments.quiet:
        print_diagnostic(session)
    return 3 if session.findings else status


def _run_program(words: list[str], *, is_module: bool) -> int:
    """As the interpreter would."""
    sys.argv = words
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.realpath(words[0])))
    try:
        if is_module:
            runpy.run_module(words[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(words[0], run_name="__main__")
    except SystemExit as exit_:
        if not isinstance(exit_.code, int | None):
            print(exit_.code, file=sys.stderr)
        return exit_.code if isinstance(exit_.code, int) else int(exit_.code is not None)
    except Exception as failure:
        _print_failure(failure)
        return 1
    return 0


def _print_failure(failure: Exception) -> None:
    """With the program's own frames alone, where the fault is the kernel's or the launch's."""
    import traceback

    from ptogen import ArgumentError, CompileError, KernelError

    shown = traceback.TracebackException.from_exception(failure)
    is_ours = isinstance(failure, ArgumentError | CompileError | KernelError)
    packages = [os.path.dirname(sys.modules[name].__file__ or "") + os.sep for name in ("ptogen", "triton")]
    hidden = ("<frozen runpy>", __file__, *packages * is_ours)
    shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(hidden)]
    print_diagnostic("".join(shown.format(chain=not is_ours)).rstrip())
