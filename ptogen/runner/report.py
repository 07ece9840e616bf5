"""What a launch found, and where its estimated time went."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from ptogen.common.diagnostics import counted
from ptogen.common.files import StrPath, write_atomically
from ptogen.runner.findings import Finding, Party, merge_repeats, place_to_json, with_assertion_message
from ptogen.runner.settings import Settings
from ptogen.runner.sites import Locator
from ptogen.runner.timeline import perfetto_trace, summary

if TYPE_CHECKING:
    from ptogen.runner.debugging.dumps import Dump

Record = dict[str, Any]
_COSTLIEST_WAITS = 10


class Report:
    """Covers one launch, or several that ran one after another.

    `waits`, `sites` and `trace` hold the emulator's records (docs/machine-model.md), with a `Site` or None as "site".
    """

    def __init__(self, runs: Sequence[Record], locator: Locator, settings: Settings) -> None:
        self.runs = runs
        self._locator = locator
        self.settings = settings
        self.value_findings: list[Finding] = []  # mismatches and NaNs, which the emulator knows nothing of
        self.histories: list[Finding] = []
        self.dumps: list[Dump] = []
        self.cycles, self.instructions, self.sets, self.barriers = (
            sum(run.get(name, 0) for run in runs) for name in ("cycles", "instructions", "sets", "barriers")
        )

    @property
    def findings(self) -> list[Finding]:
        return self._judged["error"]

    @property
    def warnings(self) -> list[Finding]:
        return self._judged["warning"]

    @property
    def waived(self) -> list[Finding]:
        return self._judged["waived"]

    @property
    def ok(self) -> bool:
        may_fail = any(run["findings"] or (run["warnings"] and self.settings.warnings_as_errors) for run in self.runs)
        return not ((may_fail or self.value_findings) and self.findings)

    @property
    def microseconds(self) -> float:
        """An estimate, like `cycles`, but with the time that a device takes to start each launch."""
        return float(sum(run["cycles"] / run["clock_ghz"] / 1000 + run["launch_microseconds"] for run in self.runs))

    @property
    def work(self) -> dict[str, int]:
        """Bytes moved and operations done (docs/machine-model.md)."""
        return self._summed("work")

    @property
    def limits(self) -> dict[str, int]:
        """The cycles that the cores, L2 and memory would each need alone."""
        return self._summed("limits")

    def _summed(self, key: str) -> dict[str, int]:
        return {name: sum(run[key][name] for run in self.runs) for first in self.runs[:1] for name in first[key]}

    @cached_property
    def pipes(self) -> list[Record]:
        """Each pipe's busy cycles, and its share of the whole time."""
        totals: dict[tuple[str, str], Record] = {}
        for run in self.runs:
            for pipe in run.get("pipes", []):
                total = totals.setdefault((pipe["core"], pipe["pipe"]), pipe | {"busy": 0, "share": 0.0})
                total["busy"] += pipe["busy"]
                total["share"] += pipe["share"] * run["cycles"] / max(self.cycles, 1)
        return list(totals.values())

    @cached_property
    def waits(self) -> list[Record]:
        return sorted(self._located("waits"), key=lambda wait: -wait["cycles"])[:_COSTLIEST_WAITS]

    @cached_property
    def sites(self) -> list[Record]:
        """Totals for each instruction in the source, given `profile=True`."""
        return self._located("sites")

    @cached_property
    def trace(self) -> list[Record]:
        """Every executed instruction, given `trace=True`. A later launch starts where the one before ended."""
        events, start = self._located("trace"), 0
        remaining = iter(events)
        for run in self.runs:
            for _, event in zip(run.get("trace", []), remaining, strict=False):
                event["start"] += start
                event["end"] += start
            start += run["cycles"]
        return events

    @property
    def arrays(self) -> list[Record]:
        """For each array of each launch, its loads and stores and the bytes that they asked for."""
        return [array for run in self.runs for array in run.get("arrays", [])]

    def timeline(self) -> str:
        return summary(self.pipes, self.waits, self.limits)

    def save_trace(self, path: StrPath) -> None:
        """Write a file that Perfetto opens."""
        if not self.settings.trace:
            raise ValueError("this launch kept no trace; pass trace=True to it")
        write_atomically(path, perfetto_trace(self.trace, self.runs[0]["clock_ghz"] if self.runs else 1.0))

    def to_json(self) -> Record:
        lists = {"findings": self.findings, "warnings": self.warnings, "waived": self.waived}
        fields: Record = {name: [finding.to_json() for finding in found] for name, found in lists.items()}
        fields |= {name: getattr(self, name) for name in ("cycles", "instructions", "sets", "barriers", "pipes")}
        fields |= {name: getattr(self, name) for name in ("microseconds", "limits", "work")}
        waits = [{key: wait[key] for key in wait if key != "site"} | place_to_json(wait["site"]) for wait in self.waits]
        asked = {name: [each.to_json() for each in getattr(self, name)] for name in ("histories", "dumps")}
        return fields | {"waits": waits} | {name: answers for name, answers in asked.items() if answers}

    def verdict(self) -> str:
        counts = [counted(len(self.findings), "finding") if self.findings else "no findings"]
        counts += [counted(len(self.warnings), "warning")] if self.warnings else []
        counts += [f"{len(self.waived)} waived"] if self.waived else []
        counts += [] if self.settings.checks else ["races and unwritten data not checked"]
        return f"{', '.join(counts)}; an estimated {self.cycles:,} cycles ({self.microseconds:,.1f} us with the launch)"

    def __str__(self) -> str:
        return "\n".join([*map(str, self.findings + self.warnings + self.histories), self.verdict()])

    def __repr__(self) -> str:
        return f"<Report: {self.verdict()}>"

    @cached_property
    def _judged(self) -> Mapping[str, list[Finding]]:
        errors = self._findings("findings", "error")
        warnings = self._findings("warnings", "error" if self.settings.warnings_as_errors else "warning")
        judged: dict[str, list[Finding]] = {"error": [], "warning": [], "waived": []}
        found = errors + self.value_findings + warnings
        if found:
            from ptogen.runner.cures import with_placed_cures  # a clean run of C++ does without the dialect

            found = list(with_placed_cures(found))
        for finding in found:
            judged["waived" if finding.is_waived_by(self.settings.waive) else finding.severity].append(finding)
        return judged

    def _findings(self, key: str, severity: Literal["error", "warning"]) -> list[Finding]:
        records = [record for run in self.runs for record in run[key]]
        sites = self._locator.locate(party["site"] for record in records for party in record["parties"])
        found = (
            Finding(
                kind=record["kind"],
                rule=record["rule"],
                message=record["message"],
                cure=record.get("cure", ""),
                count=record["count"],
                parties=tuple(Party(sites[party["site"]], party) for party in record["parties"]),
                severity=severity,
                input=self._locator.input,
            )
            for record in records
        )
        return merge_repeats(with_assertion_message(each) for each in found if not each.is_up_to_library)

    def _located(self, key: str) -> list[Record]:
        records = [record for run in self.runs for record in run.get(key, [])]
        sites = self._locator.locate(record["site"] for record in records)
        return [record | {"site": sites[record["site"]]} for record in records]


class KernelError(Exception):
    """The kernel ran into findings. Its arrays hold whatever it wrote until then."""

    def __init__(self, report: Report) -> None:
        super().__init__(str(report))
        self.report = report
        self.findings = report.findings

    def __reduce__(self) -> tuple[object, ...]:
        # A worker process hands on the text alone: the report refers to code loaded in that process.
        return _bare_error, self.args, {"report": None, "findings": []}


def _bare_error(text: str) -> KernelError:
    return Exception.__new__(KernelError, text)
