"""Where a model's estimated cycles went, by kernel and by module."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ptogen.common.diagnostics import NOWHERE, counted, printable
from ptogen.cxx.source import CppSource
from ptogen.runner.recording import recorded
from ptogen.runner.report import Report
from ptogen.runner.settings import Settings
from ptogen.runner.sites import Locator
from ptogen.target import Arch

_MOST_ROWS = 25
_OUTSIDE = "(outside any module)"


class Work(NamedTuple):
    """What one launch is for. `op` is the one that stands for those that its kernel fuses."""

    kernel: str
    op: str
    module: str
    place: str


class HostReport(Report):
    """Stands in a record for an op that ran in eager torch, and so has no cycles."""

    def __init__(self, op: str, module: str) -> None:
        super().__init__([], Locator(CppSource(NOWHERE.source, Arch.A3), NOWHERE.source), Settings())
        self.op = op
        self.module = module

    def verdict(self) -> str:
        return f"{self.op} ran on the host"


_work: WeakKeyDictionary[Report, Sequence[Work]] = WeakKeyDictionary()


def attribute(report: Report, work: Sequence[Work]) -> None:
    """`work` has an entry for each of the report's launches."""
    _work[report] = work


def record_host_op(op: str, module: str) -> None:
    recorded(HostReport(op, module))


@dataclass
class Row:
    name: str
    cycles: int = 0
    launches: int = 0


class Summary:
    """`kernels` and `modules` have the costliest first. A module's row counts the modules inside it too."""

    def __init__(self, reports: Iterable[Report]) -> None:
        kernels: dict[str, Row] = {}
        modules: dict[str, Row] = {}
        self.host_ops: Counter[str] = Counter()
        self.cycles = self.launches = 0
        for report in reports:
            if isinstance(report, HostReport):
                self.host_ops[report.op] += 1
            works = _work.get(report) or [Work("(not from a model)", "", "", "")] * len(report.runs)
            for run, work in zip(report.runs, works, strict=False):
                cycles, parts = run.get("cycles", 0), work.module.split(".")
                around = [".".join(parts[:end]) or _OUTSIDE for end in range(1, len(parts) + 1)]
                for rows, name in [(kernels, work.kernel), *((modules, name) for name in around)]:
                    row = rows.setdefault(name, Row(name))
                    row.cycles += cycles
                    row.launches += 1
                self.cycles += cycles
                self.launches += 1
        self.kernels, self.modules = (sorted(rows.values(), key=lambda row: -row.cycles) for rows in (kernels, modules))

    def to_json(self) -> dict[str, Any]:
        tables = {"kernels": list(map(asdict, self.kernels)), "modules": list(map(asdict, self.modules))}
        return {"cycles": self.cycles, "launches": self.launches, **tables, "host_ops": dict(self.host_ops)}

    def _table(self, title: str, rows: Sequence[Row]) -> list[str]:
        lines = ["", f"{'cycles':>14} {'share':>6} {'launches':>8}  {title}"]
        for row in rows[:_MOST_ROWS]:
            share = row.cycles / max(self.cycles, 1)
            lines.append(f"{row.cycles:>14,} {share:>6.1%} {row.launches:>8}  {printable(row.name)}")
        return lines + [f"{'':>32}and {len(rows) - _MOST_ROWS} more"] * (len(rows) > _MOST_ROWS)

    def __str__(self) -> str:
        launches = f"{self.launches} launch{'es' * (self.launches != 1)}"
        lines = [f"an estimated {self.cycles:,} cycles in {launches} of {counted(len(self.kernels), 'kernel')}"]
        lines += self._table("kernel", self.kernels) + self._table("module", self.modules)
        if self.host_ops:
            ops = ", ".join(f"{op} ({counted(count, 'call')})" for op, count in self.host_ops.most_common())
            lines += ["", f"ran on the host, and not in the estimate: {ops}"]
        return "\n".join(lines)


def summarize(reports: Iterable[Report]) -> Summary:
    """Of what `ptogen.record` gathered while a model ran."""
    return Summary(reports)
