"""What the commands write for a person: messages, with colour and progress only on a terminal."""

import os
import re
import sys
from typing import TextIO

_COLOURS = {"error": "1;31", "warning": "1;35", "note": "1;36"}
_SEVERITY = re.compile(r"^(.*?: )(error|warning|note)(?=[:\[])", re.MULTILINE)
_CLEAR_LINE = "\r\033[K"


class UsageError(Exception):
    """The arguments contradict each other."""


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def paint(text: str, code: str, stream: TextIO) -> str:
    return f"\033[{code}m{text}\033[0m" if is_terminal(stream) and not os.environ.get("NO_COLOR") else text


def complain(message: object) -> None:
    """Prints diagnostics or findings on standard error."""
    stream = sys.stderr
    text = _SEVERITY.sub(lambda m: paint(m[1], "1", stream) + paint(m[2], _COLOURS[m[2]], stream), str(message))
    print(_CLEAR_LINE * is_terminal(stream) + text, file=stream)


def progress(done: int, total: int) -> None:
    if is_terminal(sys.stderr):
        print(_CLEAR_LINE + f"{done} of {total}" * (done < total), end="", file=sys.stderr, flush=True)
