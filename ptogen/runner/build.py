"""Builds a kernel's C++ for one kind of core, against the prebuilt library."""

import contextlib
import ctypes
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from ptogen.common.diagnostics import error
from ptogen.common.errors import ToolchainError
from ptogen.cxx import cache
from ptogen.cxx.headers import OUR_FOLDERS, PRELUDE_DIR, header_keys, key_of_files, require_unchanged_headers
from ptogen.cxx.signature import Signature, Supplier
from ptogen.cxx.source import CoreKind, CppSource, target_flags
from ptogen.cxx.toolchain import Compiler, CompilerRefusal, find_compiler
from ptogen.runner import ub_pointers
from ptogen.runner.library import builtins_path, library_to_link, loaded_builtins, loaded_library, open_library

# Line tables name the source and its search path by these, so that a build is valid wherever the files lie.
MAIN_FILE = "ptogen-kernel.cpp"
SEARCH_FOLDER = "/ptogen-search-{}"
ISA_FOLDER = "/ptogen-isa"
_MACROS_FILE = "ptogen-macros.hpp"

# A kernel only issues instructions, so optimising it would cost more than it saves.
_COMPILE = [
    *("-gdwarf-4", "-g1"),  # addr2line 2.40 mixes up the files of a version 5 line table
    *("-O0", "-fvisibility=hidden", "-fwrapv", "-ffp-contract=off"),
    *("-fno-omit-frame-pointer", "-ftrivial-auto-var-init=pattern"),  # for call chains, and to find unset locals
    "-fno-trapping-math",  # folds 0.0 / 0.0 to the NaN that the device's compiler gives, whose sign a sort sees
    *("-fpermissive", "-Wno-narrowing"),  # the device's compiler takes conversions that need these
]
# The compiler calls sim/entry/hooks.hpp for each scalar access, and kernel_glue.hpp for the other faults it checks.
_WATCHING = ["asan-instrumentation-with-call-threshold=0", "asan-stack=0", "asan-globals=0"]
_WATCH_WITH_GCC = [
    "-fsanitize=kernel-address,bounds,return,integer-divide-by-zero",
    "-fsanitize=signed-integer-overflow",  # under -fwrapv, only the lowest integer over -1
    *(f"--param={setting}" for setting in _WATCHING),
]
_WATCH_WITH_CLANG = [
    # Its kernel-address does not see a half being assigned. -Xclang keeps the sanitizer's own library out.
    *("-Xclang", "-fsanitize=address,array-bounds,return,integer-divide-by-zero"),
    *("-Xclang", "-fsanitize-recover=address,array-bounds,integer-divide-by-zero"),
    *(flag for setting in (*_WATCHING, "asan-guard-against-version-mismatch=0") for flag in ("-mllvm", f"-{setting}")),
]
_HOOKS = [
    *(f"{verb}{size}_noabort" for verb in ("load", "store") for size in (1, 2, 4, 8, 16, "N")),
    *("memcpy", "memmove", "memset", "init", "handle_no_return", "before_dynamic_init", "after_dynamic_init"),
]
# The C and C++ libraries come with the emulator's, and reading them again would double the time to link.
_LINK = ["-shared", "-nodefaultlibs", "-fno-use-linker-plugin", "-Wl,--no-as-needed,--wrap=exit"]
_LINK += [f"-Wl,--wrap=__asan_{hook}" for hook in _HOOKS] + ["-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset"]
_ENTRIES = PRELUDE_DIR / "entries.cpp.jinja"
_STARTS_WITH_LIBRARY = re.compile(r'((?:\s|//[^\n]*\n|/\*.*?\*/)*+)#[ \t]*include[ \t]*[<"]pto/pto-inst\.hpp[>"]', re.S)
_PLACE = re.compile(r"^(.+?):(\d+):(?:(\d+):)? +(?:fatal )?(error: )?(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Image:
    """A source as built for one kind of core, and loaded."""

    path: Path
    library: ctypes.CDLL

    def entry(self, position: int) -> int:
        """The address of the entry for the signature at this position."""
        return ctypes.cast(self.library[_symbol(position)], ctypes.c_void_p).value or 0


def build_images(
    source: CppSource, signatures: Sequence[Signature], cores: Sequence[CoreKind]
) -> dict[CoreKind, Image]:
    """Each image has an entry for every signature that runs on its kind of core."""
    find_compiler()
    loaded_library()
    if source.uses_builtins:
        loaded_builtins(source.arch)
    if len(cores) < 2:
        return {core: _build_image(source, signatures, core) for core in cores}
    with ThreadPoolExecutor(len(cores)) as pool:
        return dict(zip(cores, pool.map(lambda core: _build_image(source, signatures, core), cores), strict=True))


def _build_image(source: CppSource, signatures: Sequence[Signature], core: CoreKind) -> Image:
    compiler = find_compiler()
    watch = _WATCH_WITH_CLANG if compiler.is_clang else _WATCH_WITH_GCC
    flags = [
        *_COMPILE,
        *["-g2"] * source.debug,
        *watch,
        *compiler.shared_library_flags,
        *target_flags(source.arch, core),
    ]

    def build(draft: Path) -> None:
        header, text, macros = _precompiled_start(compiler, flags, source, core)
        text = ub_pointers.rewrite_ub_casts(text)
        draft.with_name(MAIN_FILE).write_text(f"{text}\n{_entries(signatures, core)}", encoding="utf-8")
        draft.with_name(_MACROS_FILE).write_text(macros, encoding="utf-8")
        maps = [f"-fdebug-prefix-map={path}={SEARCH_FOLDER.format(n)}" for n, path in enumerate(source.search_path)]
        maps = [] if source.debug else maps  # a debugger shows the files
        maps += [f"-fdebug-prefix-map={source.isa}={ISA_FOLDER}"] if source.isa else []
        first = header.with_suffix(""), *[ub_pointers.HEADER] * ("__ubuf__" in text), _MACROS_FILE
        includes = [word for path in first for word in ("-include", str(path))]
        command = [*flags, *includes, *source.flags(), *maps, MAIN_FILE]
        libraries = [library_to_link(), *([builtins_path(source.arch)] if source.uses_builtins else [])]
        try:
            compiler.run([*command, *_LINK, *libraries, "-lgcc", "-o", draft.name], draft.parent)
        except CompilerRefusal as refusal:
            raise _located(str(refusal), source) from None

    key = cache.key_of(compiler.identity, flags, _LINK, source.key(core), signatures, _ENTRIES.read_text())
    path = cache.obtain(f"{key}.so", build)
    try:
        return Image(path, open_library(path))
    except ToolchainError as failure:
        if missing := re.search(r"undefined symbol: (\S+)", str(failure)):
            raise error(source.file.at_line(1), f"`{_demangled(missing[1])}` is used but never defined") from None
        raise


def _demangled(symbol: str) -> str:
    demangle = loaded_library()["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    return str((demangle(symbol.encode(), None, None, None) or symbol.encode()).decode())


def _symbol(position: int) -> str:
    return f"ptogen_entry_{position}"


def _entries(signatures: Sequence[Signature], core: CoreKind) -> str:
    from ptogen.common.templating import render  # a cached run of C++ does without Jinja

    def argument(signature: Signature, position: int) -> int | str:
        supplier = signature.parameters[position].supplier
        return position if supplier in (Supplier.CALLER, Supplier.FFTS) else supplier.value

    entries = [
        {
            "symbol": _symbol(number),
            "function": function.name,
            "arguments": [argument(signature, position) for position in function.arguments],
            "is_stub": signature.is_stub,
            "slot_count": len(signature.parameters),
        }
        for number, signature in enumerate(signatures)
        for function in signature.functions
        if function.core is core
    ]
    return render(f"runner/{_ENTRIES.name}", entries=entries)


def _precompiled_start(
    compiler: Compiler, flags: list[str], source: CppSource, core: CoreKind
) -> tuple[Path, str, str]:
    """A precompiled header, and the text and macros that remain to be read after it."""
    start = _STARTS_WITH_LIBRARY.match(source.standard_text) if source.isa else None
    if start:
        with contextlib.suppress(CompilerRefusal):  # an ordinary build finds the user's line for it
            header = _precompiled_library(compiler, flags, source, core)
            return header, start[1] + source.standard_text[start.end() :], ""
    return _precompiled_header(compiler, flags, source), source.standard_text, source.macros


def _precompiled_library(compiler: Compiler, flags: list[str], source: CppSource, core: CoreKind) -> Path:
    """The prelude, the user's macros and the library from the user's folder."""
    headers = [path for path in source.found_headers(core) or () if path.startswith(f"{source.isa}/")]
    if not headers:
        raise CompilerRefusal("the library cannot be read")
    contents = key_of_files(headers)

    def build(draft: Path) -> None:
        text = f"#include <{source.prelude.name}>\n{source.macros}#include <pto/pto-inst.hpp>\n"
        draft.with_name("library.hpp").write_text(text, encoding="utf-8")
        paths = [*source.library_flags(), f"-I{PRELUDE_DIR}"]
        compiler.run([*flags, *paths, "-xc++-header", "library.hpp", "-o", draft], draft.parent)
        require_unchanged_headers(builtins=True)
        if key_of_files(headers) != contents:
            raise ToolchainError(f"{source.isa} changed while it was being built; try again")

    ours = header_keys(True).declarations
    key = cache.key_of(compiler.identity, flags, ours, source.defines, headers, contents)
    return cache.obtain(f"{key}.hpp.gch", build)


def _precompiled_header(compiler: Compiler, flags: list[str], source: CppSource) -> Path:
    def build(draft: Path) -> None:
        compiler.run([*flags, "-xc++-header", source.prelude, "-o", draft], draft.parent)
        require_unchanged_headers(source.uses_builtins)

    key = cache.key_of(compiler.identity, flags, source.prelude.name, header_keys(source.uses_builtins).declarations)
    return cache.obtain(f"{key}.hpp.gch", build)


def _located(printed: str, source: CppSource) -> Exception:
    """The compiler's first error, at the user's line that led to it."""
    places = list(_PLACE.finditer(printed))
    first = next((number for number, place in enumerate(places) if place[4]), None)
    if first is None:
        return ToolchainError(f"the C++ compiler failed on {source.file.name}:\n{printed}")
    users = tuple(f"{folder}/" for folder in source.search_path)
    ours = (*OUR_FOLDERS, *([f"{source.isa}/include/"] if source.isa else []))
    message = places[first][5]
    if source.isa and places[first][1].startswith(f"{source.isa}/"):
        message += f" (in the library, at {os.path.normpath(places[first][1])}:{places[first][2]})"
    # g++ lists the calls that led to an error before it, and Clang after it.
    for place in places[first], *places[:first], *takewhile(lambda place: not place[4], places[first + 1 :]):
        if place[1] == MAIN_FILE or (place[1].startswith(users) and not place[1].startswith(ours)):
            header = None if place[1] == MAIN_FILE else place[1]
            return error(source.location(header, int(place[2]), int(place[3] or 1)), message)
    return error(source.file.at_line(1), places[first][0])
