"""Builds a kernel's C++ against the emulator, launches it on a caller's arrays, and reports what happened."""

from ptogen.common.errors import ArgumentError, ToolchainError
from ptogen.runner.api import load
from ptogen.runner.findings import Finding
from ptogen.runner.generated.search import generate_inputs
from ptogen.runner.kernel import Kernel
from ptogen.runner.recording import record
from ptogen.runner.report import KernelError, Report

__all__ = [
    "ArgumentError",
    "Finding",
    "Kernel",
    "KernelError",
    "Report",
    "ToolchainError",
    "generate_inputs",
    "load",
    "record",
]
