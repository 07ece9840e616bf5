"""`ptogen shim`, and the `ptoas` command that it writes."""

import argparse
import atexit
import gc
import os
import re
import shlex
import sys

from ptogen import __version__
from ptogen.cli.main import main
from ptogen.common.files import write_atomically
from ptogen.common.templating import render
from ptogen.overwriting import is_ours

HELP = "write a `ptoas` executable that calls ptogen"
OPERANDS = "DIR"
EXAMPLE = """
ptogen shim ~/ptoas-root && export PTOAS_ROOT=~/ptoas-root
ptogen shim ~/bin --ptoas-version 0.77
"""
CHECKED_VERSION = "0.60"  # the ptoas whose inputs and output ptogen was compared with


def _version(text: str) -> str:
    if not re.fullmatch(r"v?\d+(\.\d+)+", text, re.ASCII):
        raise argparse.ArgumentTypeError("expected a version such as 0.77")
    return text.removeprefix("v")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", metavar="DIR", help="a folder for PTOAS_ROOT or PATH")
    parser.add_argument(
        "--ptoas-version",
        type=_version,
        default=CHECKED_VERSION,
        metavar="X.Y",
        help=f"what `ptoas --version` reports (default: {CHECKED_VERSION}); PTOGEN_PTOAS_VERSION overrides it later",
    )
    parser.add_argument("--force", action="store_true", help="replace a ptoas there that ptogen did not write")


def run(arguments: argparse.Namespace) -> int:
    path = os.path.join(arguments.directory, "ptoas")
    if os.path.lexists(path) and not arguments.force and not is_ours(path):
        raise FileExistsError(0, "another ptoas is there; --force replaces it", path)
    if os.path.islink(path):
        os.unlink(path)
    os.makedirs(arguments.directory, exist_ok=True)
    script = render("ptoas.sh.j2", python=shlex.quote(sys.executable), version=arguments.ptoas_version)
    write_atomically(path, script, executable=True)
    print(f"wrote {path}; set PTOAS_ROOT to its folder, or put that on PATH")
    return 0


def as_ptoas(version: str, words: list[str]) -> int:
    if "--version" in words or "-version" in words:
        print(f"ptoas {os.environ.get('PTOGEN_PTOAS_VERSION') or version} (ptogen {__version__})")
        return 0
    # Front ends edit and search the C++ as text, and expect raw flags in it.
    return main(["compile", "--sync-style=intrinsic", *words])


if __name__ == "__main__":
    atexit.register(gc.freeze)  # as `main` does for a process of its own
    sys.exit(as_ptoas(sys.argv[1], sys.argv[2:]))
