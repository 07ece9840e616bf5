"""Waivers written as comments, which move with the line that they are for."""

import re
from collections.abc import Iterable

from ptogen.common.diagnostics import Diagnostic, Location, Source, TracedSource

_COMMENT = re.compile(r"(?://|/\*|#) *ptogen: *waive +([a-z-]+(?: *, *[a-z-]+)*)")


def waivers_in(source: Source) -> list[str]:
    return _traced_waivers(source) if isinstance(source, TracedSource) else _own_waivers(source)


def _traced_waivers(source: Source) -> list[str]:
    """Those of the Python files, for the lines of IR that their lines became."""
    import linecache

    files = {name: "".join(linecache.getlines(name)) for name in set(re.findall(r'"([^"]+)":\d+:\d+', source.text))}
    waived = {(name, each) for name, text in files.items() for each in _own_waivers(Source(name, text))}
    waivers = []
    for number, line in enumerate(source.text.split("\n") if waived else (), 1):
        _, marker, rest = line.rpartition(" loc(")
        if origin := Location(source, 0, marker.lstrip() + rest if marker else "").origin:
            kinds = (
                each.partition(":")[0]
                for name, each in waived
                if name == origin.file and each.endswith(f":{origin.line}")
            )
            waivers += [f"{kind}:{number}" for kind in kinds]
    return waivers


def _own_waivers(source: Source) -> list[str]:
    """`KIND:LINE` for each `// ptogen: waive KIND, ...`. On a line of its own, one is for the next line of code."""
    waivers: list[str] = []
    pending: list[str] = []
    for number, line in enumerate(source.text.split("\n") if "ptogen:" in source.text else (), 1):
        comment = _COMMENT.search(line)
        pending += re.findall(r"[a-z][a-z-]*", comment[1]) if comment else []
        if not re.match(r"\s*(//|/\*|# |$)", line):
            waivers += [f"{kind}:{number}" for kind in pending]
            pending = []
    return waivers


def unwaived(warnings: Iterable[Diagnostic], source: Source) -> list[Diagnostic]:
    """The compiler's warnings are of the kind `compile`."""
    waivers = waivers_in(source)
    return [each for each in warnings if f"compile:{each.location.line}" not in waivers]
