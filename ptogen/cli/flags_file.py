"""`NAME.flags`: the options that go with an input, on any number of lines, with `#` comments."""

import argparse
import shlex
from copy import copy
from functools import cache
from pathlib import Path

from ptogen.cli.flags import SYNC_SWITCHES, StrictParser, add_compile_flags, options_from
from ptogen.cli.launching import DATA_OPTIONS, add_check_arguments, add_data_arguments
from ptogen.cli.terminal import UsageError
from ptogen.common.diagnostics import error
from ptogen.common.files import INPUT_SUFFIXES, StrPath, beside, read_source


@cache
def _parser() -> StrictParser:
    parser = StrictParser(add_help=False, allow_abbrev=False)
    add_compile_flags(parser)
    add_data_arguments(parser)
    add_check_arguments(parser)
    return parser


def read_flags_file(path: StrPath) -> argparse.Namespace:
    """Raises CompileError."""
    source = read_source(path)
    try:
        arguments = _parser().parse_args(shlex.split(source.text, comments=True))
        options_from(arguments)
    except (UsageError, ValueError) as failure:
        words = str(failure).replace(":", " ").split()
        lines = (line.partition("#")[0].replace("=", " ").split() for line in source.text.splitlines())
        blamed = (n for n, line in enumerate(lines, 1) if any(word[:1] == "-" and word in words for word in line))
        raise error(source.at_line(next(blamed, 1)), str(failure)) from None
    arguments.data = arguments.data and str(Path(path).parent / arguments.data)
    return arguments


def flags_beside(file: StrPath) -> argparse.Namespace | None:
    """C++ has none: the file beside a golden is its input's."""
    path = beside(Path(file), ".flags") if str(file).endswith(INPUT_SUFFIXES) else None
    return read_flags_file(path) if path and path.exists() else None


def with_flags_file(arguments: argparse.Namespace, file: str) -> argparse.Namespace:
    """A command's arguments for one input. What the command line gives overrules the file. Raises CompileError."""
    if (stored := flags_beside(file)) is None:
        return arguments
    overruled = set(arguments.given)
    for group in SYNC_SWITCHES, DATA_OPTIONS:  # their members make sense only together
        overruled |= set(group) if overruled.intersection(group) else set()
    merged = copy(arguments)
    vars(merged).update({name: getattr(stored, name) for name in stored.given - overruled})
    merged.waive = [*stored.waive, *getattr(arguments, "waive", ())]
    return merged
