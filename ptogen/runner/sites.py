"""From the return addresses in the emulator's report back to lines of the user's input."""

import contextlib
import ctypes
import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ptogen.cxx.source import CppSource
from ptogen.diagnostics import CompileError, Location, Source
from ptogen.ir.nodes import Operation
from ptogen.runner.build import MAIN_FILE, SEARCH_FOLDER

_FRAME = re.compile(r"(.*):(\d+)")
_IN_SEARCH_FOLDER = re.compile(SEARCH_FOLDER.format(r"(\d+)") + "/(.*)")


@dataclass(frozen=True)
class Site:
    """Where an instruction was issued. `cpp_line` is 0 outside the C++ text, and `operation` None for C++ input."""

    location: Location
    cpp_line: int = 0
    operation: Operation | None = None


class _LoadedFile(ctypes.Structure):
    _fields_ = (("path", ctypes.c_char_p), ("base", ctypes.c_void_p), ("symbol", ctypes.c_void_p * 2))


@dataclass
class Locator:
    """Looks sites up only when there is something to report. `origins` is given for C++ that ptogen wrote."""

    source: CppSource
    input: Source
    origins: Mapping[int, Operation] | None = None
    _known: dict[int, Site | None] = field(default_factory=dict)

    def locate(self, addresses: Iterable[int]) -> Mapping[int, Site | None]:
        by_file: dict[bytes, dict[int, int]] = {}
        found: dict[int, Site | None] = dict.fromkeys(set(addresses) - self._known.keys())
        loaded, dladdr = _LoadedFile(), ctypes.CDLL(None).dladdr
        for address in found:
            if address and dladdr(ctypes.c_void_p(address - 1), ctypes.byref(loaded)):
                by_file.setdefault(loaded.path, {})[address] = address - 1 - loaded.base
        for path, offsets in by_file.items():
            for address, frames in zip(offsets, _frames(os.fsdecode(path), offsets.values()), strict=False):
                found[address] = next(filter(None, (self._site(*frame) for frame in frames)), None)
        self._known |= found
        return self._known

    def _site(self, file: str, line: int) -> Site | None:
        if os.path.basename(file) == MAIN_FILE and self.origins is not None:
            operation = self.origins.get(line)
            return Site(operation.location, line, operation) if operation else None
        if os.path.basename(file) == MAIN_FILE and 0 < line <= len(self.source.file.line_starts):
            return Site(self.source.location(None, line), line)
        if header := _IN_SEARCH_FOLDER.fullmatch(file):
            with contextlib.suppress(CompileError):  # the header has been removed since
                path = os.path.normpath(self.source.search_path[int(header[1])] / header[2])
                return Site(self.source.location(path, line))
        return None


def _frames(path: str, offsets: Iterable[int]) -> list[list[tuple[str, int]]]:
    """For each offset, the file and line of its code and of each call that this was inlined into."""
    questions = "".join(f"{offset:#x}\n" for offset in offsets).encode()
    try:
        done = subprocess.run(["addr2line", "-a", "-i", "-e", path], input=questions, capture_output=True, check=False)
    except OSError:
        return []
    answers = re.split(r"^0x[0-9a-f]+$", os.fsdecode(done.stdout), flags=re.MULTILINE)[1:]
    return [[(file, int(line)) for file, line in _FRAME.findall(answer)] for answer in answers]
