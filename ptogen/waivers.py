"""Waivers written as comments, which move with the line that they are for."""

import re
from collections.abc import Iterable

from ptogen.diagnostics import Diagnostic, Source

_COMMENT = re.compile(r"(?://|/\*) *ptogen: *waive +([a-z-]+(?: *, *[a-z-]+)*)")


def waivers_in(source: Source) -> list[str]:
    """`KIND:LINE` for each `// ptogen: waive KIND, ...`. On a line of its own, one is for the next line of code."""
    waivers: list[str] = []
    pending: list[str] = []
    for number, line in enumerate(source.text.split("\n") if "ptogen:" in source.text else (), 1):
        comment = _COMMENT.search(line)
        pending += re.findall(r"[a-z][a-z-]*", comment[1]) if comment else []
        if re.split(r"//|/\*", line)[0].strip():
            waivers += [f"{kind}:{number}" for kind in pending]
            pending = []
    return waivers


def unwaived(warnings: Iterable[Diagnostic], source: Source) -> list[Diagnostic]:
    """The compiler's warnings are of the kind `compile`."""
    waivers = waivers_in(source)
    return [each for each in warnings if f"compile:{each.location.line}" not in waivers]
