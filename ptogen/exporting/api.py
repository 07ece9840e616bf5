"""`ptogen.export`."""

from typing import Any

from ptogen.common.files import StrPath
from ptogen.exporting.project import export_kernel
from ptogen.runner.kernel import Blocks, Kernel
from ptogen.runner.report import Report
from ptogen.runner.traced import TracedKernel


def export(
    kernel: Kernel | TracedKernel, *arguments: object, out_dir: StrPath, blocks: Blocks = None, **keywords: Any
) -> Report:
    """Launch what `ptogen.load` returned, and write a project for a device with that launch as its test."""
    if isinstance(kernel, Kernel):
        return export_kernel(kernel, arguments, blocks, out_dir, **keywords)
    compiled, values, blocks = kernel.bind(*arguments, blocks=blocks, **keywords)
    return export_kernel(compiled, values, blocks, out_dir)
