"""`ptogen.load`."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, overload

from ptogen.common.diagnostics import CompileWarning
from ptogen.common.errors import ArgumentError
from ptogen.common.files import StrPath
from ptogen.options import options_from_keywords
from ptogen.runner.kernel import Kernel, Launchable
from ptogen.runner.loading import load_file


@overload
def load(source: StrPath, **keywords: Any) -> Kernel: ...
@overload
def load(source: object, **keywords: Any) -> Launchable: ...
def load(
    source: object,
    *,
    kernel: str | None = None,
    cores: str | None = None,
    include_dirs: Iterable[StrPath] = (),
    defines: Mapping[str, object] | None = None,
    supply: Mapping[str, str] | None = None,
    isa: StrPath | None = None,
    **keywords: Any,
) -> Launchable:
    """Compile, build and load a file's kernel, a `@triton.jit` function or a `torch.nn.Module`.

    `keywords` are those of `ptogen.compile`. `cores`, `include_dirs`, `defines` and `supply` are for C++ input.
    `isa` is a folder whose `include` holds the instruction library to run on.
    """
    options = options_from_keywords(**keywords)._replace(isa=None if isa is None else os.fspath(isa))
    if isinstance(source, str | os.PathLike):
        macros = [f"{name}={value}" for name, value in (defines or {}).items()]
        loaded = load_file(source, options, kernel, cores, include_dirs, macros, supply)
        for warning in loaded.warnings:
            warnings.warn(str(warning), CompileWarning, stacklevel=2)
        return loaded
    if kernel or cores or include_dirs or defines or supply:
        raise ArgumentError("kernel, cores, include_dirs, defines and supply apply to files only")
    from ptogen.runner.traced import load_object

    return load_object(source, options)
