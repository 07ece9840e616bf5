"""Under a debugger, a kernel is built with its locals and under the name and lines of the user's file."""

import contextlib
import functools
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ptogen.common.diagnostics import Source
from ptogen.common.resources import TEMPLATE_DIR
from ptogen.cxx.source import CppSource
from ptogen.ir.nodes import Operation
from ptogen.runner.build import MAIN_FILE

GDB_SCRIPT = TEMPLATE_DIR / "runner" / "gdb_tiles.py"
Place = tuple[str, int]


@functools.cache
def is_attached() -> bool:
    with contextlib.suppress(OSError):  # process 0, which stands for no tracer, has no name
        tracer = Path("/proc/self/status").read_bytes().partition(b"TracerPid:")[2].split()[0]
        return Path(f"/proc/{int(tracer)}/comm").read_bytes().startswith((b"gdb", b"lldb"))
    return False


def _path(name: str) -> str:
    return f"/.{os.path.abspath(name)}"  # spelled so that no prefix map of the build rewrites it


def users_lines(source: CppSource, origins: Mapping[int, Operation] | None) -> dict[int, Place]:
    """For lines of the C++, where the debugger is to say that they are."""
    if origins is None:
        path = _path(source.file.name)
        return {line: (path, line) for line in range(1, len(source.file.line_starts) + 1)}
    places = {}
    for line, operation in origins.items():
        if operation.is_inserted:  # a breakpoint would stop at each flag too
            continue
        location = operation.location
        place = location if os.path.isfile(location.file) else location.origin or location
        places[line] = _path(place.file), place.line
    return places


def for_debugging(source: CppSource, places: Mapping[int, Place]) -> CppSource:
    lines: list[str] = []
    expected = MAIN_FILE, 1
    for number, text in enumerate([*source.file.text.split("\n"), ""], 1):
        file, line = places.get(number, (MAIN_FILE, number))
        if (file, line) != expected and not (lines and lines[-1].endswith("\\")):
            lines.append(f"#line {line} {json.dumps(file, ensure_ascii=False)}")
        lines.append(text)
        expected = file, line + 1
    return replace(source, file=Source(source.file.name, "\n".join(lines)), debug=True)
