"""From the sites in the emulator's report back to lines of the user's input."""

import contextlib
import ctypes
import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ptogen.common.diagnostics import CompileError, Location, Source
from ptogen.cxx.headers import OUR_FOLDERS
from ptogen.cxx.source import CppSource
from ptogen.ir.nodes import Operation
from ptogen.runner.build import ISA_FOLDER, MAIN_FILE, SEARCH_FOLDER
from ptogen.runner.library import loaded_library

Frame = tuple[str, int]  # a file and a line

_FRAME = re.compile(r"(.*):(\d+)")
_IN_SEARCH_FOLDER = re.compile(SEARCH_FOLDER.format(r"(\d+)") + "/(.*)")


@dataclass(frozen=True)
class Site:
    """Where an instruction was issued. `cpp_line` is 0 outside the C++ text, and `operation` None for C++ input.

    `in_library` is the line of a device library that issued it on the kernel's behalf.
    """

    location: Location
    cpp_line: int = 0
    operation: Operation | None = None
    in_library: Location | None = None


class _LoadedFile(ctypes.Structure):
    _fields_ = (("path", ctypes.c_char_p), ("base", ctypes.c_void_p), ("symbol", ctypes.c_void_p * 2))


@dataclass
class Locator:
    """Looks sites up only when there is something to report. `origins` is given for C++ that ptogen wrote."""

    source: CppSource
    input: Source
    origins: Mapping[int, Operation] | None = None
    renamed_lines: Mapping[Frame, int] = field(default_factory=dict)  # lines of the C++, by their names for a debugger
    _known: dict[int, Site | None] = field(default_factory=dict)

    def locate(self, sites: Iterable[int]) -> Mapping[int, Site | None]:
        chains = {site: _call_chain(site) for site in set(sites) if site not in self._known}
        if not chains:
            return self._known
        frames = _frames_at({address for chain in chains.values() for address in chain})
        for site, chain in chains.items():
            self._known[site] = self._innermost([frame for address in chain for frame in frames.get(address, ())])
        return self._known

    def _innermost(self, frames: list[Frame]) -> Site | None:
        site = next(filter(None, (self._site(*frame) for frame in frames)), None)
        inner = next(((file, line) for file, line in frames if file.startswith(f"{ISA_FOLDER}/")), None)
        if site and inner and self.source.isa:
            with contextlib.suppress(CompileError):  # the header has been removed since
                path = os.path.normpath(f"{self.source.isa}{inner[0].removeprefix(ISA_FOLDER)}")
                return replace(site, in_library=self.source.location(path, inner[1]))
        return site

    def _site(self, file: str, line: int) -> Site | None:
        if (file, line) in self.renamed_lines:
            file, line = MAIN_FILE, self.renamed_lines[file, line]
        if os.path.basename(file) == MAIN_FILE and self.origins is not None:
            operation = self.origins.get(line)
            return Site(operation.location, line, operation) if operation else None
        if os.path.basename(file) == MAIN_FILE and 0 < line <= len(self.source.file.line_starts):
            is_helper = self.source.file.line_text(line).lstrip().startswith("PTOGEN_")  # ours, in C++ that we wrote
            return None if is_helper else Site(self.source.location(None, line), line)
        if header := _IN_SEARCH_FOLDER.fullmatch(file):
            with contextlib.suppress(CompileError):  # the header has been removed since
                path = os.path.normpath(self.source.search_path[int(header[1])] / header[2])
                return Site(self.source.location(path, line))
        folders = tuple(f"{folder}/" for folder in self.source.search_path)
        if self.renamed_lines and file.startswith(folders) and not os.path.normpath(file).startswith(OUR_FOLDERS):
            return Site(self.source.location(os.path.normpath(file), line))
        return None


def _call_chain(site: int) -> list[int]:
    lookup = loaded_library().ptosim_call_chain
    lookup.restype = ctypes.POINTER(ctypes.c_void_p)
    chain = lookup(ctypes.c_void_p(site))
    return list(takewhile(bool, chain)) if chain else [site]


def _frames_at(addresses: Iterable[int]) -> dict[int, list[Frame]]:
    by_file: dict[bytes, dict[int, int]] = {}
    loaded, dladdr = _LoadedFile(), ctypes.CDLL(None).dladdr
    for address in addresses:
        if address and dladdr(ctypes.c_void_p(address - 1), ctypes.byref(loaded)):
            by_file.setdefault(loaded.path, {})[address] = address - 1 - loaded.base
    return {
        address: frames
        for path, offsets in by_file.items()
        for address, frames in zip(offsets, _frames(os.fsdecode(path), offsets.values()), strict=False)
    }


def _frames(path: str, offsets: Iterable[int]) -> list[list[Frame]]:
    """For each offset, the file and line of its code and of each call that this was inlined into."""
    questions = "".join(f"{offset:#x}\n" for offset in offsets).encode()
    try:
        done = subprocess.run(["addr2line", "-a", "-i", "-e", path], input=questions, capture_output=True, check=False)
    except OSError:
        return []
    answers = re.split(r"^0x[0-9a-f]+$", os.fsdecode(done.stdout), flags=re.MULTILINE)[1:]
    return [[(file, int(line)) for file, line in _FRAME.findall(answer)] for answer in answers]
