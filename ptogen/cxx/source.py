"""A kernel's C++ text, and the macros under which the device's compiler would see it."""

import enum
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ptogen.common.diagnostics import Location, Source
from ptogen.common.files import read_source
from ptogen.common.resources import INCLUDE_DIR
from ptogen.cxx.builtins import calls_builtins
from ptogen.cxx.cache import key_of
from ptogen.cxx.headers import BUILTINS_DIR, OUR_FOLDERS, PRELUDE_DIR, header_keys, key_of_files
from ptogen.cxx.launch_syntax import rewrite_launches
from ptogen.cxx.toolchain import CompilerRefusal, find_compiler
from ptogen.target import Arch

CPP_SUFFIXES = (".cpp", ".cc", ".cxx", ".cce", ".hpp", ".h")
PRELUDE = PRELUDE_DIR / "prelude.hpp"
BUILTINS_PRELUDE = PRELUDE_DIR / "builtins_prelude.hpp"
_BOTH_PRELUDE = PRELUDE_DIR / "builtins_beside_prelude.hpp"
STANDARD = "-std=c++20"
_GENERATIONS = {Arch.A3: (2201, 220), Arch.A5: (3101, 310)}


class CoreKind(enum.Enum):
    CUBE = "cube"
    VECTOR = "vector"
    UNIFIED = "unified"  # no device's: one core with every pipe, for code that mixes both kinds of work unguarded


_SIDES = {CoreKind.CUBE: ["CUBE"], CoreKind.VECTOR: ["VEC"], CoreKind.UNIFIED: ["CUBE", "VEC"]}


@dataclass(frozen=True)
class CppSource:
    """`folder` is where the text's includes are looked for first. `isa` holds a library to replace ours."""

    file: Source
    arch: Arch = Arch.A3
    folder: Path | None = None
    include_dirs: tuple[Path, ...] = ()
    defines: tuple[str, ...] = ()
    isa: Path | None = None
    debug: bool = False  # build it with its locals, for a debugger
    _headers: dict[CoreKind, list[str] | None] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def standard_text(self) -> str:
        return rewrite_launches(self.file.text)

    @property
    def search_path(self) -> tuple[Path, ...]:
        return tuple(path.absolute() for path in (self.folder, *self.include_dirs) if path)

    @property
    def prelude(self) -> Path:
        return BUILTINS_PRELUDE if self.isa else _BOTH_PRELUDE if self.uses_builtins else PRELUDE

    @property
    def macros(self) -> str:
        """To be read after the prelude, so that a user's macro cannot spoil its precompiled form."""
        pairs = (define.partition("=") for define in self.defines)
        return "".join(f"#define {name} {value if equals else 1}\n" for name, equals, value in pairs)

    @cached_property
    def uses_builtins(self) -> bool:
        if self.isa:
            return True
        headers = {path for core in (CoreKind.CUBE, CoreKind.VECTOR) for path in self.found_headers(core) or ()}
        texts = (Path(path).read_text(errors="replace") for path in sorted(headers))
        return calls_builtins("\n".join([self.standard_text, *texts]))

    def key(self, core: CoreKind) -> str:
        """For what is built from the text for this kind of core."""
        ours = header_keys(self.uses_builtins).declarations
        return key_of(
            ours, self.standard_text, self.arch.value, self.defines, self.prelude.name, self.key_of_headers(core)
        )

    def key_of_headers(self, core: CoreKind) -> str:
        headers = self.found_headers(core)
        if headers is None:  # nothing tells what it reads, so no earlier answer can be trusted
            return os.urandom(16).hex()
        # Where a file was found counts too, since line tables name it by its folder's number.
        places = [[path.startswith(f"{folder}/") for folder in self.search_path] for path in headers]
        return key_of(key_of_files(headers), places)

    def headers(self, core: CoreKind) -> list[str]:
        """The included files that are neither the emulator's nor the system's. Raises CompilerRefusal."""
        prelude = BUILTINS_PRELUDE if self.isa else PRELUDE
        flags = [*target_flags(self.arch, core), "-include", str(prelude), *self.flags()]
        found = find_compiler().dependencies(flags, self.macros + self.standard_text)
        return [path for path in found if not os.path.normpath(path).startswith(OUR_FOLDERS)]

    def found_headers(self, core: CoreKind) -> list[str] | None:
        """The compiler is asked anew for each source: only it can follow macros, conditions and shadowing."""
        if not (self.search_path or self.isa):
            return []
        if core not in self._headers:
            try:
                self._headers[core] = self.headers(core)
            except CompilerRefusal:
                self._headers[core] = None
        return self._headers[core]

    def location(self, header: str | None, line: int, column: int = 1) -> Location:
        """A place in the text, or in a header that it includes. Without a column, the line's first word."""
        file = read_source(header) if header else self.file
        text = file.line_text(min(max(line, 1), len(file.line_starts)))
        return file.at_line(line, min(max(column, len(text) - len(text.lstrip()) + 1), len(text) + 1))

    def flags(self) -> list[str]:
        # The chosen library comes first, in case the vendor's is on the search path too.
        return [*self.library_flags(), *(f"-I{path}" for path in self.search_path)]

    def library_flags(self) -> list[str]:
        chosen = [BUILTINS_DIR / "shims", self.isa / "include"] if self.isa else []
        return [f"-I{path}" for path in (*chosen, INCLUDE_DIR)]


def is_cpp(file: Source) -> bool:
    return file.name.lower().endswith(CPP_SUFFIXES)


def stated_arch(file: Source) -> Arch | None:
    """The generation other than the default that ptogen wrote a C++ file for."""
    return Arch.A5 if file.text.startswith(f"// Written by ptogen for Ascend {Arch.A5.title}") else None


def target_flags(arch: Arch, core: CoreKind) -> list[str]:
    npu_arch, aicore = _GENERATIONS[arch]
    macros = [f"__NPU_ARCH__={npu_arch}", f"__CCE_AICORE__={aicore}"]
    for side in _SIDES[core]:
        macros += [f"__DAV_{side}__", f"__DAV_C{aicore}_{side}__"]
    if arch is Arch.A5:
        macros.append("__DAV_C310__")
    return [STANDARD, "-DPTOGEN_PREBUILT", *(f"-D{macro}" for macro in macros)]
