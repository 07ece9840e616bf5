"""An audit as plain data, which the JSON, the text and the page all show."""

from collections.abc import Iterable
from typing import Any

from ptogen.audit.explanation import Explanation, Region, Sighting, lines_of
from ptogen.diagnostics import printable
from ptogen.runner import Report
from ptogen.target import Arch
from ptogen.templating import render

Record = dict[str, Any]


def spans(lines: Iterable[int]) -> str:
    """As in "3, 7-9"."""
    runs: list[list[int]] = []
    for line in lines:
        if runs and runs[-1][-1] == line - 1:
            runs[-1][1:] = [line]
        else:
            runs.append([line])
    return ", ".join("-".join(map(str, run)) for run in runs)


def _sighting(sighting: Sighting) -> Record:
    pattern = sighting.pattern
    return {
        "pattern": pattern.name,
        "confidence": pattern.confidence,
        "lines": sighting.lines,
        "costs": bool(pattern.advice),
    }


def _region(explanation: Explanation, region: Region) -> Record:
    title = f"loop at line {explanation.line_of(region.loop)}" if region.loop else "straight code"
    return {
        "title": title,
        "core": region.core,
        "depth": region.depth,
        "lines": lines_of(region.statements),
        "busy_cycles": region.busy,
        "patterns": list(map(_sighting, region.sightings)),
        "unexplained": [{"instruction": each.name, "line": each.location.line} for each in region.unexplained],
    }


def timing(arch: Arch, report: Report) -> Record:
    busiest = max(report.pipes, key=lambda pipe: pipe["share"], default=None)
    return {
        "arch": arch.title,
        "cycles": report.cycles,
        "findings": len(report.findings),
        "sets": report.sets,
        "barriers": report.barriers,
        "busiest": busiest,
    }


def summarise(explanation: Explanation, inputs: str = "", other_generation: Record | None = None) -> Record:
    report, total = explanation.report, len(explanation.instructions)
    details = report.to_json()
    return {
        "kernel": explanation.kernel.name,
        "file": explanation.kernel.binary.locator.input.name,
        "inputs": inputs,
        "cycles": report.cycles,
        "instructions": total,
        "explained": total - len(explanation.unexplained),
        "pipes": report.pipes,
        "regions": [_region(explanation, region) for region in explanation.regions],
        "advice": [
            _sighting(each) | {"saving": each.saving, "advice": each.pattern.advice} for each in explanation.advice
        ],
        "findings": details["findings"],
        "warnings": details["warnings"],
        "generations": [timing(explanation.kernel.binary.source.arch, report), *filter(None, [other_generation])],
    }


def as_text(summary: Record) -> str:
    return "\n".join(map(printable, render("audit/report.txt.j2", spans=spans, **summary).splitlines()))
