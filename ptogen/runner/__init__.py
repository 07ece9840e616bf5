"""Builds a kernel's C++ against the emulator, launches it on a caller's arrays, and reports what happened."""

from ptogen.cxx.toolchain import ToolchainError
from ptogen.runner.api import load
from ptogen.runner.errors import ArgumentError
from ptogen.runner.findings import Finding
from ptogen.runner.generated.search import generate_inputs
from ptogen.runner.kernel import Kernel
from ptogen.runner.report import KernelError, Report

__all__ = ["ArgumentError", "Finding", "Kernel", "KernelError", "Report", "ToolchainError", "generate_inputs", "load"]
