"""The launches that a program makes while it runs on the emulator, and their summary."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ptogen.common.diagnostics import counted, printable
from ptogen.options import Options
from ptogen.runner.findings import Finding
from ptogen.runner.report import KernelError, Report
from ptogen.runner.triton_kernel import TritonKernel
from ptogen.target import Arch
from ptogen.tensor.frontends.triton_jit import Specialisation


class KernelWarning(UserWarning):
    """A launch ran into something that may go wrong on a device."""


@dataclass
class KernelTotals:
    name: str
    launches: int = 0
    cycles: int = 0
    findings: list[Finding] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)


class Session:
    """What `ptogen.emulate` gives. It prints as a table of the kernels that were launched."""

    open_sessions: ClassVar[list["Session"]] = []

    def __init__(self, options: Options, settings: Mapping[str, Any]) -> None:
        self.arch = options.arch or Arch.A3
        self.microseconds = 0.0
        self._options, self._settings = options, settings
        self._compiled: dict[object, TritonKernel] = {}
        self._totals: dict[object, KernelTotals] = {}

    @classmethod
    def is_open(cls) -> bool:
        return bool(cls.open_sessions)

    @classmethod
    def current(cls) -> "Session":
        if not cls.open_sessions:
            raise RuntimeError("the emulated NPU exists only under `ptogen exec` or `with ptogen.emulate()`")
        return cls.open_sessions[-1]

    @property
    def kernels(self) -> list[KernelTotals]:
        """The costliest first."""
        return sorted(self._totals.values(), key=lambda each: -each.cycles)

    @property
    def findings(self) -> list[Finding]:
        return [finding for each in self.kernels for finding in each.findings]

    def estimate(self, call: Specialisation, grid: Any) -> float:
        return self._kernel(call).estimate(call, grid)

    def launch(self, call: Specialisation, grid: Any) -> None:
        __tracebackhide__ = True
        kernel, values, blocks = self._kernel(call).prepare(call, grid)
        report = kernel.check(*values, blocks=blocks, **self._settings)
        self._count(call, report)
        if not report.ok:
            raise KernelError(report)

    def _kernel(self, call: Specialisation) -> TritonKernel:
        if call.function not in self._compiled:
            self._compiled[call.function] = TritonKernel(call.function, self._options)
        return self._compiled[call.function]

    def _count(self, call: Specialisation, report: Report) -> None:
        totals = self._totals.setdefault(call.function, KernelTotals(call.name))
        totals.launches += 1
        totals.cycles += report.cycles
        totals.findings += report.findings
        self.microseconds += report.microseconds
        for text in {str(each) for each in report.warnings} - totals.warnings:
            totals.warnings.add(text)
            warnings.warn(text, KernelWarning, stacklevel=5)

    def to_json(self) -> dict[str, Any]:
        kernels = [{"name": each.name, "launches": each.launches, "cycles": each.cycles} for each in self.kernels]
        return {"kernels": kernels, "findings": [each.to_json() for each in self.findings]}

    def __str__(self) -> str:
        if not self.kernels:
            return "ptogen: no Triton kernel was launched"
        rows = [("kernel", "launches", "findings", "warnings", "estimated cycles")]
        for each in self.kernels:
            counts = each.launches, len(each.findings), len(each.warnings), each.cycles
            rows.append((printable(each.name), *(f"{count:,}" for count in counts)))  # type: ignore[arg-type]
        width = max(len(row[0]) for row in rows)
        lines = [f"  {name:<{width}}  {a:>8}  {b:>8}  {c:>8}  {d:>16}" for name, a, b, c, d in rows]
        verdict = counted(len(self.findings), "finding") if self.findings else "no findings"
        return "\n".join(
            [f"ptogen: {counted(len(self.kernels), 'kernel')} on an emulated {self.arch.title}: {verdict}", *lines]
        )
