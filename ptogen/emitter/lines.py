"""The statements of one function, from which the declarations that nothing reads are dropped at the end."""

import re
from typing import NamedTuple

from ptogen.ir.nodes import Operation

_IDENTIFIER = re.compile(r"(?<![\w.:])[A-Za-z_]\w*")


class Line(NamedTuple):
    depth: int
    text: str
    op: Operation
    owner: str = ""  # the variable without which the line has no purpose
    declares: bool = False


def without_dead(lines: list[Line]) -> list[Line]:
    used: set[str] = set()
    kept = []
    for line in reversed(lines):
        if line.owner and line.owner not in used:
            continue
        used.update(_IDENTIFIER.findall(line.text))
        if line.declares:
            used.discard(line.owner)
        kept.append(line)
    return kept[::-1]
