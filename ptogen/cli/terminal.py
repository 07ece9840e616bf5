"""What the commands write for a person: messages, with colour and progress only on a terminal."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from typing import TextIO

_COLOURS = {"error": "1;31", "warning": "1;35", "note": "1;36"}
_SEVERITY = re.compile(r"^(.*?: )(error|warning|note)(?=[:\[])", re.MULTILINE)
_CLEAR_LINE = "\r\033[K"


class UsageError(Exception):
    """The arguments contradict each other."""


def tame_streams() -> None:
    """A daemon may start us with a stream closed, and a file's name need not be in the terminal's encoding."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - it stays open
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, code: str, stream: TextIO) -> str:
    return f"\033[{code}m{text}\033[0m" if is_terminal(stream) and not os.environ.get("NO_COLOR") else text


def print_diagnostic(message: object) -> None:
    """Prints diagnostics or findings on standard error."""
    stream = sys.stderr
    text = _SEVERITY.sub(lambda m: paint(m[1], "1", stream) + paint(m[2], _COLOURS[m[2]], stream), str(message))
    print(text, file=stream)


def outcome(text: str, *, is_good: bool) -> str:
    """A few words for standard output that say how something went."""
    return paint(text, "32" if is_good else _COLOURS["error"], sys.stdout)


@contextlib.contextmanager
def progress(text: str) -> Iterator[None]:
    """Shows a line for as long as some work takes."""
    if not (text and is_terminal(sys.stderr)):
        yield
        return
    print(text, end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
