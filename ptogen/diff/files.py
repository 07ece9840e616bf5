"""Compares two inputs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ptogen.common.diagnostics import Source
from ptogen.diff.compare import Difference, compare
from ptogen.diff.kernels import Reading, as_cpp, read_kernels
from ptogen.diff.steps import Scope
from ptogen.options import Options
from ptogen.target import Arch


def read_sources(
    left: Source,
    right: Source,
    options: Options,
    scope: Scope,
    include_dirs: Sequence[str] = (),
    defines: Sequence[str] = (),
    kernel: str | None = None,
) -> list[Reading]:
    """Raises CompileError for an input that cannot be compiled or read as C++."""
    sides = [as_cpp(each, options) for each in (left, right)]
    # C++ that does not say what it is for is taken to be for the same generation as the other side.
    arch = next((source.arch for source, _ in sides if source.arch is Arch.A5), None)
    sides = [side if side[1] else as_cpp(file, options, arch) for side, file in zip(sides, (left, right), strict=True)]
    extra = tuple(map(Path, include_dirs))
    return [
        read_kernels(replace(source, include_dirs=extra, defines=tuple(defines)), scope, program, kernel)
        for source, program in sides
    ]


def diff_sources(left: Source, right: Source, options: Options, scope: Scope) -> list[Difference]:
    return compare(*read_sources(left, right, options, scope))
