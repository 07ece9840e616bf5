"""An audit as plain data, which the JSON, the text and the page all show."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ptogen.audit.explanation import CodeRegion, Explanation, Sighting, lines_of
from ptogen.audit.recording import Recording, Statement
from ptogen.common.diagnostics import Location, printable
from ptogen.common.templating import render
from ptogen.runner import Report
from ptogen.target import Arch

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
    advice = explanation.remedy(sighting.pattern)
    return _sighting(explanation, sighting) | {"saving": sighting.saving, "advice": advice}


def _region(explanation: Explanation, region: CodeRegion) -> Record:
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
    used = max(recording.report.runs, key=lambda run: run["cycles"], default={}).get("cores", Counter())
    kind, count = ("cube", cubes) if (cubes := used["cube"] + used["unified"]) else ("vector", used["vector"])
    return {"kind": kind, "used": count, "of": round(recording.costs[f"{kind}_cores"])}


def _roofline(recording: Recording) -> Record:
    """The floor is what the whole device would need for these bytes, or for these products."""
    report, floors = recording.report, Counter[str]()
    for work in (run["work"] for run in report.runs):
        memory = work["behind_l2"] / recording.costs["memory_bandwidth"]
        cube = work["cube_cycles"] / recording.costs["cube_cores"]
        floors["the cube" if cube > memory else "memory"] += round(max(memory, cube))
    return report.work | {
        "floor": floors.total(),
        "set_by": max(floors, key=floors.__getitem__, default="memory"),
        "share": floors.total() / max(report.cycles, 1),
    }


def _lines(explanation: Explanation) -> list[Record]:
    """The busy cycles of each line of the input, the most first."""
    by_line: dict[tuple[str, int], list[Statement]] = {}
    for each in explanation.instructions:
        by_line.setdefault((each.location.file, each.location.line), []).append(each)
    records: list[Record] = [
        {
            "file": file,
            "line": line,
            "place": _place_of(explanation, statements),
            "cycles": sum(each.busy for each in statements),
            "pipes": sorted({event.pipe for each in statements for event in each.work}),
            "text": statements[0].location.source.line_text(line).strip(),
        }
        for (file, line), statements in by_line.items()
    ]
    return sorted(records, key=lambda record: -record["cycles"])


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


def summarise(
    explanation: Explanation, inputs: str = "", other_generation: Record | None = None, flags: Sequence[Record] = ()
) -> Record:
    """`flags` are those that were tried and helped, each with its cycles."""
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
        "flags": list(flags),
        "roofline": _roofline(explanation.recording),
        "lines": _lines(explanation),
        "is_complete": explanation.recording.is_complete,
        "cores": _cores_used(explanation.recording),
        "findings": details["findings"],
        "warnings": details["warnings"],
        "generations": [timing(explanation.kernel.binary.source.arch, report), *filter(None, [other_generation])],
    }


def as_text(summary: Record) -> str:
    return "\n".join(map(printable, render("audit/report.txt.j2", **summary).splitlines()))
