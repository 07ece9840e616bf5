"""A kernel's C++ text, and the macros under which the device's compiler would see it."""

import enum
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ptogen.cxx.cache import key_of
from ptogen.cxx.includes import IncludeGraph
from ptogen.cxx.launch_syntax import rewrite_launches
from ptogen.diagnostics import Location, Source
from ptogen.files import read_source
from ptogen.resources import INCLUDE_DIR, TEMPLATE_DIR
from ptogen.target import Arch

CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".cce", ".hpp", ".h")
PRELUDE = TEMPLATE_DIR / "runner" / "prelude.hpp"
STANDARD = "-std=c++20"
_GENERATIONS = {Arch.A3: (2201, 220), Arch.A5: (3101, 310)}


class CoreKind(enum.Enum):
    CUBE = "cube"
    VECTOR = "vector"
    UNIFIED = "unified"  # no device's: one core with every pipe, for code that mixes both kinds of work unguarded


_SIDES = {CoreKind.CUBE: ["CUBE"], CoreKind.VECTOR: ["VEC"], CoreKind.UNIFIED: ["CUBE", "VEC"]}


@dataclass(frozen=True)
class CppSource:
    """`folder` is where the text's includes are looked for first."""

    file: Source
    arch: Arch = Arch.A3
    folder: Path | None = None
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()

    @cached_property
    def standard_text(self) -> str:
        return rewrite_launches(self.file.text)

    @property
    def search_path(self) -> tuple[Path, ...]:
        return tuple(path.absolute() for path in (self.folder, *self.include_dirs) if path)

    @cached_property
    def key(self) -> str:
        graph = IncludeGraph(self.search_path)
        return key_of(graph.key_of_text(self.standard_text), graph.key_of_file(PRELUDE), self.arch.value, self.defines)

    def location(self, header: str | None, line: int, column: int = 1) -> Location:
        """A place in the text, or in a header that it includes. Without a column, the line's first word."""
        file = read_source(header) if header else self.file
        text = file.line_text(min(max(line, 1), len(file.line_starts)))
        return file.at_line(line, min(max(column, len(text) - len(text.lstrip()) + 1), len(text) + 1))

    def flags(self) -> list[str]:
        # The emulator's headers come first, in case the vendor's are on the search path too.
        return [
            *(f"-I{path}" for path in (INCLUDE_DIR, *self.search_path)),
            *(f"-D{define}" for define in self.defines),
        ]


def is_cpp(file: Source) -> bool:
    return file.name.lower().endswith(CPP_SUFFIXES)


def stated_arch(file: Source) -> Arch | None:
    """The generation other than the default that ptogen wrote a C++ file for."""
    return Arch.A5 if file.text.startswith(f"// Written by ptogen for Ascend {Arch.A5.title}") else None


def prelude_key(*, fresh: bool = False) -> str:
    return IncludeGraph(fresh=fresh).key_of_file(PRELUDE)


def target_flags(arch: Arch, core: CoreKind) -> list[str]:
    npu_arch, aicore = _GENERATIONS[arch]
    macros = [f"__NPU_ARCH__={npu_arch}", f"__CCE_AICORE__={aicore}"]
    for side in _SIDES[core]:
        macros += [f"__DAV_{side}__", f"__DAV_C{aicore}_{side}__"]
    if arch is Arch.A5:
        macros.append("__DAV_C310__")
    return [STANDARD, "-DPTOGEN_PREBUILT", *(f"-D{macro}" for macro in macros)]
