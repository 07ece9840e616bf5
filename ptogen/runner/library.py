"""The emulator as one shared library: the machine and every instruction's body, optimised for this host."""

import contextlib
import ctypes
import functools
import os
import platform
import re
import shlex
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from ptogen.common.errors import ToolchainError
from ptogen.common.resources import DATA_ROOT, SIM_DIR
from ptogen.cxx import cache
from ptogen.cxx.headers import body_files, builtin_body_files, header_keys, key_of_files, require_unchanged_headers
from ptogen.cxx.toolchain import find_compiler
from ptogen.target import Arch

_COMPILE = ["-std=c++17", "-O2", "-ftree-vectorize", "-fno-semantic-interposition", "-pthread"]
_LINK = ["-shared", "-pthread", "-Wl,-Bsymbolic,-z,defs,--no-as-needed"]
_MOST_JOBS = 8


def library_path() -> Path:
    # The machine takes as long as all the rest, so it starts first.
    return _library("ptosim", lambda: sorted(body_files(), key=lambda body: not body.is_relative_to(SIM_DIR)))


def builtins_path(arch: Arch) -> Path:
    """The loops behind one generation's built-ins, which are built when a kernel first needs them."""
    generation = "a5" if arch is Arch.A5 else "a2a3"
    return _library(f"ptosim-{generation}", lambda: builtin_body_files(generation), builtins=True)


def _library(name: str, bodies: Callable[[], list[Path]], *, builtins: bool = False) -> Path:
    compiler = find_compiler()
    host = "-mcpu=native" if platform.machine() in ("aarch64", "ppc64le") else "-march=native"
    flags = [*_COMPILE, *compiler.shared_library_flags, host, *extra_flags()]
    toolchain = compiler.identity, flags, _processor()
    # Kernels name a library by its soname, so the loader gives them the copy that is already in the process.
    linking = [*_LINK, f"-Wl,-soname,lib{name}.so", *extra_flags()]

    def object_of(body: Path) -> Path:
        def build(draft: Path) -> None:
            compiler.run([*flags, "-c", "-xc++", body, "-o", draft], draft.parent)
            require_unchanged_headers(builtins)

        contents = key_of_files(compiler.dependencies(flags, f"#include <{body.relative_to(DATA_ROOT)}>\n"))
        return cache.obtain(f"{cache.key_of(toolchain, contents)}.o", build)

    def link(draft: Path) -> None:
        objects = _build_all(bodies(), object_of, "the built-ins" if builtins else "the emulator")
        compiler.run([*linking, *objects, *([library_to_link()] if builtins else []), "-o", draft], draft.parent)
        require_unchanged_headers(builtins)

    return cache.obtain(f"{cache.key_of(toolchain, linking, header_keys(builtins).everything)}.so", link)


def extra_flags() -> list[str]:
    try:
        return shlex.split(os.environ.get("PTOGEN_EMULATOR_FLAGS", ""))
    except ValueError as error:
        raise ToolchainError(f"cannot read PTOGEN_EMULATOR_FLAGS: {str(error).lower()}") from None


@functools.cache
def loaded_library() -> ctypes.CDLL:
    return open_library(library_path())


@functools.cache
def loaded_builtins(arch: Arch) -> ctypes.CDLL:
    loaded_library()
    return open_library(builtins_path(arch))


def library_to_link() -> Path:
    """The loaded library's file, which is built again if it has left the cache since."""
    return cache.find(Path(loaded_library()._name).name) or library_path()


def open_library(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path), os.RTLD_NOW | os.RTLD_LOCAL)
    except OSError as error:
        forbidden = "failed to map segment" in str(error)
        advice = "; set PTOGEN_CACHE to a folder on a disk that allows executables" * forbidden
        raise ToolchainError(f"cannot load a build: {error}{advice}") from None


@functools.cache
def _processor() -> str:
    """What -march=native depends on; a home folder may be shared by different hosts."""
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as lines:
        return next((line for line in lines if re.match("flags|Features", line)), platform.machine())
    return platform.machine()


def _build_all(bodies: list[Path], build: Callable[[Path], Path], what: str) -> list[Path]:
    pool = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_JOBS))
    try:
        jobs = [pool.submit(build, body) for body in bodies]
        _show_progress(what, 0, len(jobs))
        for done, job in enumerate(as_completed(jobs), 1):
            job.result()
            _show_progress(what, done, len(jobs))
    finally:
        pool.shutdown(cancel_futures=True)
    return [job.result() for job in jobs]


def _show_progress(what: str, done: int, total: int) -> None:
    message = f"ptogen: building {what} for this machine, once"
    if sys.stderr.isatty():
        print(f"\r{message}: {done} of {total} parts", end="\n" * (done == total), file=sys.stderr, flush=True)
    elif not done:
        print(f"{message} ({total} parts)", file=sys.stderr, flush=True)
