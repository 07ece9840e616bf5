"""An audit as plain data, which the JSON, the text and the page all show."""

import os
from collections.abc import Iterable
from typing import Any

from ptogen.audit.explanation import Explanation, Region, Sighting, lines_of
from ptogen.audit.recording import Recording, Statement
from ptogen.diagnostics import Location, printable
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


def _place(locations: Iterable[Location], *, by_origin: bool) -> str:
    """As in "lines 3, 7-9". The author of a Triton kernel has not seen its IR, and gets the Python lines instead."""
    places = list(locations)
    origins = [origin for each in places if by_origin and (origin := each.origin)]
    if not origins:
        lines = sorted({each.line for each in places})
        return f"line{'s' * (len(lines) > 1)} {spans(lines)}"
    files = {file: sorted({each.line for each in origins if each.file == file}) for file, _, _ in origins}
    return " and ".join(f"{os.path.basename(file)}:{spans(lines)}" for file, lines in files.items())


def _place_of(explanation: Explanation, statements: Iterable[Statement]) -> str:
    return _place((each.location for each in statements), by_origin=explanation.is_tensor_level)


def _sighting(explanation: Explanation, sighting: Sighting) -> Record:
    pattern = sighting.pattern
    return {
        "pattern": pattern.name,
        "confidence": pattern.confidence,
        "lines": sighting.lines,
        "place": _place_of(explanation, sighting.statements),
        "costs": bool(pattern.advice),
    }


def _advice(explanation: Explanation, sighting: Sighting) -> Record:
    advice = sighting.pattern.advice
    if explanation.is_tensor_level:
        advice = sighting.pattern.block_advice or f"the compiler chose this; in what --emit-pto-ir writes, {advice}"
    return _sighting(explanation, sighting) | {"saving": sighting.saving, "advice": advice}


def _region(explanation: Explanation, region: Region) -> Record:
    title = "straight code"
    if region.loop:
        title = f"loop at {_place([explanation.location_of(region.loop)], by_origin=explanation.is_tensor_level)}"
    return {
        "title": title,
        "core": region.core,
        "depth": region.depth,
        "lines": lines_of(region.statements),
        "busy_cycles": region.busy,
        "patterns": [_sighting(explanation, each) for each in region.sightings],
        "unexplained": [
            {"instruction": each.name, "line": each.location.line, "place": _place_of(explanation, [each])}
            for each in region.unexplained
        ],
    }


def _cores_used(recording: Recording) -> Record:
    """By the longest launch. A block with cube work takes a cube core, and the vector cores that go with it."""
    trace = max(recording.report.runs, key=lambda run: run["cycles"], default={}).get("trace", [])
    kind = "vector" if all(each["core"].startswith("vector") for each in trace) else "cube"
    cores = recording.costs[f"{kind}_cores"]
    return {"kind": kind, "used": min(len({each["block"] for each in trace}), cores), "of": cores}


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
        "advice": [_advice(explanation, each) for each in explanation.advice],
        "cores": _cores_used(explanation.recording),
        "findings": details["findings"],
        "warnings": details["warnings"],
        "generations": [timing(explanation.kernel.binary.source.arch, report), *filter(None, [other_generation])],
    }


def as_text(summary: Record) -> str:
    return "\n".join(map(printable, render("audit/report.txt.j2", **summary).splitlines()))
