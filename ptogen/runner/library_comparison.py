"""Runs one launch on our instruction library and on a library from a folder, and reports where they differ."""

import copy
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ptogen.runner.dtypes import as_array
from ptogen.runner.findings import Finding
from ptogen.runner.kernel import Binary, Blocks, DeviceKernel, Kernel
from ptogen.runner.loading import isa_folder
from ptogen.runner.planned import PlannedKernel
from ptogen.runner.report import Report
from ptogen.runner.settings import Settings


def compare_libraries(kernel: Kernel, arguments: Sequence[object], blocks: Blocks, settings: Settings) -> Report:
    """The report and the results are those of the library from the folder, with ours as their reference."""
    ours, theirs = _on_library(kernel, None), _on_library(kernel, isa_folder(os.fspath(settings.compare_isa or "")))
    arrays = {at: array for at, each in enumerate(arguments) if (array := as_array(each)) is not None}
    before = {at: array.copy() for at, array in arrays.items() if array.flags.writeable}
    try:  # in place, so that arrays which overlap still do
        our_report = Report(ours.run(arguments, blocks, settings), ours.binary.locator, settings)
        # What a faulty run leaves in its arrays is no reference.
        references = {at: arrays[at].copy() for at in before} if our_report.ok else {}
    finally:
        for at, array in before.items():
            arrays[at][...] = array
    tolerances = {} if references else {"rtol": None, "atol": None}
    keywords = vars(settings) | tolerances | {"compare_isa": None, "expect": references or None}
    report = theirs.check(*arguments, blocks=blocks, **keywords)
    own = [each for each in report.findings if each not in report.value_findings]
    missed = [_marked(each, own, "ptogen's library") for each in our_report.findings if not _has_like(own, each)]
    marked = [_marked(each, our_report.findings, "the library from the folder") for each in own]
    report.findings[:] = [*marked, *(each for each in report.findings if each not in own), *missed]
    report.value_findings += missed  # the emulator's record of this run has none of them
    return report


def _on_library(kernel: Kernel, isa: Path | None) -> Kernel:
    given = kernel.binary
    if given.source.isa == isa:
        return kernel
    if isa not in given.on_other_libraries:
        source = replace(given.source, isa=isa)
        given.on_other_libraries[isa] = Binary(source, given.signatures, given.locator.input, given.program)
    binary = given.on_other_libraries[isa]
    if isinstance(kernel, PlannedKernel):
        return PlannedKernel(binary, kernel.name, kernel.plan)
    assert isinstance(kernel, DeviceKernel)
    twin = copy.copy(kernel)
    twin.binary, twin.entries = binary, binary.entries(kernel.signature)
    return twin


def _has_like(findings: Sequence[Finding], finding: Finding) -> bool:
    return any(each.kind == finding.kind and set(each.lines) & set(finding.lines) for each in findings)


def _marked(finding: Finding, others: Sequence[Finding], side: str) -> Finding:
    return finding if _has_like(others, finding) else replace(finding, message=f"{finding.message}; only on {side}")
