"""The statements of one function, from which the declarations that nothing reads are dropped at the end."""

import string
from dataclasses import dataclass

from ptogen.ir.nodes import Operation

_WORD = f"{string.ascii_letters}{string.digits}_.:\n".encode()
_ONLY_WORDS = bytes(byte if byte in _WORD else 32 for byte in range(256))


@dataclass(slots=True)
class Line:
    depth: int
    text: str
    op: Operation
    owner: str = ""  # the variable without which the line has no purpose
    declares: bool = False


def _words(lines: list[Line]) -> list[str]:
    """Each line's words between blanks. A member keeps its dot, and so differs from a variable of that name."""
    text = "\n".join([line.text for line in lines]).replace(".", " .")
    return text.encode().translate(_ONLY_WORDS).decode().split("\n") if lines else []


def without_dead(lines: list[Line]) -> list[Line]:
    used: set[str] = set()
    kept = []
    for line, words in zip(reversed(lines), reversed(_words(lines)), strict=True):
        owner = line.owner
        if owner and owner not in used:
            continue
        used.update(words.split())
        if line.declares:
            used.discard(owner)
        kept.append(line)
    return kept[::-1]
