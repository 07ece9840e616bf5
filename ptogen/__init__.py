"""A compiler and checking emulator for Ascend NPU kernels."""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ptogen.common.diagnostics import CompileError, CompileWarning
from ptogen.common.files import StrPath
from ptogen.options import options_from_keywords

if TYPE_CHECKING:
    from ptogen.audit.api import Audit, explain
    from ptogen.exporting.api import export
    from ptogen.npu.api import emulate
    from ptogen.runner import (
        ArgumentError,
        Finding,
        Kernel,
        KernelError,
        Report,
        ToolchainError,
        generate_inputs,
        load,
        record,
    )
    from ptogen.torch_backend.summary import Summary, summarize

__version__ = "0.1.0"
__all__ = [
    "ArgumentError",
    "Audit",
    "CompileError",
    "CompileWarning",
    "Finding",
    "Kernel",
    "KernelError",
    "Report",
    "Summary",
    "ToolchainError",
    "compile",
    "emulate",
    "explain",
    "export",
    "generate_inputs",
    "load",
    "record",
    "summarize",
]
_HOMES = {
    "Summary": "ptogen.torch_backend.summary",
    "summarize": "ptogen.torch_backend.summary",
    "emulate": "ptogen.npu.api",
    "Audit": "ptogen.audit.api",
    "explain": "ptogen.audit.api",
    "export": "ptogen.exporting.api",
}


def compile(path: StrPath, **options: Any) -> str:
    """The C++ for a file. The keywords are those of `ptogen.options.options_from_keywords`. Raises CompileError."""
    from ptogen.compiler import compile_file

    program = compile_file(path, options_from_keywords(**options))
    for warning in program.warnings:
        warnings.warn(str(warning), CompileWarning, stacklevel=2)
    return program.cpp


def __getattr__(name: str) -> Any:
    """The runner brings NumPy with it, which compiling does without."""
    if name not in __all__:
        raise AttributeError(f"module 'ptogen' has no attribute '{name}'")
    return getattr(import_module(_HOMES.get(name, "ptogen.runner")), name)
