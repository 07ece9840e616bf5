"""Reads a kernel's C++ with libclang, as one kind of core would see it."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clang import cindex

from ptogen.common.diagnostics import Diagnostic, Location
from ptogen.common.errors import ToolchainError
from ptogen.cxx import cache
from ptogen.cxx.headers import OUR_FOLDERS, PROJECT_SEARCH_PATH, header_keys
from ptogen.cxx.source import PRELUDE, CoreKind, CppSource, target_flags
from ptogen.cxx.toolchain import find_compiler

Cursor = Any
Kind = cindex.CursorKind
GLOBAL_MARK = "ptogen.global"
SIGNED_KINDS = ("CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG")
INTEGER_KINDS = (*SIGNED_KINDS, "CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG")
_MAIN_FILE = "/ptogen-kernel.cpp"
_MACROS_FILE = "/ptogen-macros.hpp"
_RECURSE = 2
_SCOPES = (Kind.NAMESPACE, Kind.LINKAGE_SPEC, Kind.UNEXPOSED_DECL)
_HEADER = (
    f'#include "{PRELUDE.name}"\n#undef __global__\n#define __global__ __attribute__((annotate("{GLOBAL_MARK}")))\n'
    "#define PTOGEN_PIPE TPipe\n"  # the generated wrapper only changes the credits, so it reads as the pipe itself
)

# libclang sets itself up at its first use, which two threads must not do at once. An import is done by only one.
with contextlib.suppress(cindex.LibclangError):  # `_parse` reports it
    cindex.Index.create()


@dataclass
class Unit:
    """A parsed source. Its cursors stay valid while the unit is alive."""

    source: CppSource
    translation_unit: Any
    foreign_folders: tuple[str, ...]

    def errors(self) -> list[Diagnostic]:
        found = (note for note in self.translation_unit.diagnostics if note.severity >= cindex.Diagnostic.Error)
        return [Diagnostic("error", self._location_of_error(note), note.spelling) for note in found]

    def declarations(self, scope: Cursor = None) -> Iterator[Cursor]:
        """The user's own declarations outside functions, through namespaces and `extern "C"`."""
        for child in (scope or self.translation_unit.cursor).get_children():
            if self.is_users(child):
                yield from self.declarations(child) if child.kind in _SCOPES else [child]

    def is_users(self, cursor: Cursor) -> bool:
        """Whether it is written in the source or a header of its own, not in the instruction set or the system."""
        file = cursor.location.file
        return file is not None and not file.name.startswith(self.foreign_folders)

    def location(self, cursor: Cursor) -> Location:
        at = cursor.location
        header = at.file.name if at.file and at.file.name not in (_MAIN_FILE, _MACROS_FILE) else None
        return self.source.location(header, at.line, at.column)

    def _location_of_error(self, error: Any) -> Location:
        # An error inside a template of the instruction set belongs to the call that instantiated it.
        notes = [note for note in error.children if not note.spelling.startswith("in file included from")]
        return self.location(next(filter(self.is_users, [error, *notes]), error))


def read(source: CppSource, core: CoreKind, warnings: tuple[str, ...] = ()) -> Unit:
    """Parse the source. This succeeds on wrong C++ too: see `Unit.errors`."""
    system = find_compiler().system_include_dirs()
    flags = [*target_flags(source.arch, core), "-Wno-everything", "-nostdinc"]
    flags += [f"-I{folder}" for folder in (PRELUDE.parent, *PROJECT_SEARCH_PATH)]
    flags += [f"-isystem{folder}" for folder in system]
    flags += ["-include-pch", str(_precompiled_header(flags)), "-Xclang", "-fno-validate-pch"]
    flags += [f"-W{name}" for name in warnings] or ["-w"]
    flags += ["-include", "builtins/all.hpp"] * source.uses_builtins + ["-include", _MACROS_FILE]
    files = {_MAIN_FILE: source.standard_text, _MACROS_FILE: source.macros}
    parsed = _parse(files, ["-xc++", *source.flags(), *flags])
    return Unit(source, parsed, (*OUR_FOLDERS, _MACROS_FILE, *(f"{folder}/" for folder in system)))


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """For a walk over cursors: libclang's callbacks would swallow a Ctrl-C, and silently leave cursors out."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    caught: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _frame: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def descendants(cursor: Cursor) -> list[Cursor]:
    """Every cursor under this one, in preorder. Several times faster than `walk_preorder`."""
    found: list[Cursor] = []

    def visit(child: Cursor, _parent: Cursor, _data: object) -> int:
        child._tu = cursor._tu
        found.append(child)
        return _RECURSE

    visitor = cindex.conf.lib.clang_visitChildren.argtypes[1]
    cindex.conf.lib.clang_visitChildren(cursor, visitor(visit), found)
    return found


def kind_of(cursor: Cursor) -> Any:
    """The cursor's kind, or None for one that the Python bindings have no name for."""
    try:
        return cursor.kind
    except ValueError:
        return None


def is_global(function: Cursor) -> bool:
    marks = (child.spelling for child in function.get_children() if kind_of(child) == Kind.ANNOTATE_ATTR)
    return GLOBAL_MARK in marks


def _precompiled_header(flags: list[str]) -> Path:
    def build(draft: Path) -> None:
        header = _parse({str(PRELUDE.with_name("reader.hpp")): _HEADER}, ["-xc++-header", *flags])
        try:
            header.save(str(draft))
        except cindex.TranslationUnitSaveError:
            raise ToolchainError(f"libclang cannot write to {draft.parent}; is the disk full?") from None

    # The flags hold the headers' paths, which libclang records.
    return cache.obtain(f"{cache.key_of(flags, header_keys().declarations, _HEADER, cindex.__file__)}.pch", build)


def _parse(files: dict[str, str], flags: list[str]) -> Any:
    """The first of the files is the main one."""
    incomplete = cindex.TranslationUnit.PARSE_INCOMPLETE if "-xc++-header" in flags else 0
    try:
        return cindex.Index.create(excludeDecls=True).parse(next(iter(files)), flags, list(files.items()), incomplete)
    except (cindex.TranslationUnitLoadError, cindex.LibclangError) as error:
        raise ToolchainError(f"libclang cannot read C++ here: {error}") from None
