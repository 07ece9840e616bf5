"""The estimated timeline, as a few lines of text and as a trace for Perfetto."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ptogen.common.diagnostics import printable
from ptogen.runner.findings import name_in_input, place_to_json

_WAITS_SHOWN = 5


def summary(pipes: Sequence[Mapping[str, Any]], waits: Sequence[Mapping[str, Any]], limits: Mapping[str, int]) -> str:
    lines = []
    if limits and (limit := max(limits, key=limits.__getitem__)) != "cores":
        name = "L2" if limit == "l2" else limit
        lines.append(f"limited by the bandwidth of {name}; the cores alone would take {limits['cores']:,} cycles")
    for core in dict.fromkeys(pipe["core"] for pipe in pipes):
        busy = sorted((pipe for pipe in pipes if pipe["core"] == core and pipe["busy"]), key=lambda p: -p["share"])
        if busy:
            lines.append(f"busy, {core}: " + ", ".join(f"{pipe['pipe']} {pipe['share']:.0%}" for pipe in busy))
    if costly := [wait for wait in waits[:_WAITS_SHOWN] if wait["cycles"]]:
        lines.append("costliest waits, summed over all cores:")
    for wait in costly:
        place = f" at {wait['site'].location.file}:{wait['site'].location.line}" if wait["site"] else ""
        held = f"{wait['core']} {wait['pipe']} in {name_in_input(wait['name'], wait['site'])}{place}"
        lines.append(printable(f"  {wait['cycles']:>11,} cycles  {held}, {wait['count']:,}x"))
    return "\n".join(lines)


def perfetto_trace(trace: Sequence[Mapping[str, Any]], clock_ghz: float) -> str:
    """Chrome's trace-event format: a process for each core, a track for each pipe, an arrow from a set to its wait."""
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": list(_events(trace, 1 / (1000 * clock_ghz)))})


def _events(trace: Sequence[Mapping[str, Any]], cycle_microseconds: float) -> Iterator[dict[str, Any]]:
    cores: dict[tuple[int, int, str], int] = {}
    tracks: dict[tuple[int, str, int], int] = {}
    lanes: dict[tuple[int, str], list[int]] = {}
    places = {site: place_to_json(site) for site in {event["site"] for event in trace}}
    arrows = _arrows(trace)
    for number, event in sorted(enumerate(trace), key=lambda pair: pair[1]["start"]):
        core = (event["device"], event["block"], event["core"])
        if core not in cores:
            cores[core] = len(cores) + 1
            name = f"device {core[0]} " * bool(core[0]) + f"block {core[1]} {core[2]}"
            yield {"ph": "M", "name": "process_name", "pid": cores[core], "args": {"name": name}}
        pid = cores[core]
        track = (pid, event["pipe"], _free_lane(lanes.setdefault((pid, event["pipe"]), []), event))
        if track not in tracks:
            tracks[track] = len(trace) + len(tracks) + 1  # above every pid
            yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tracks[track], "args": {"name": event["pipe"]}}
        at = {"pid": pid, "tid": tracks[track], "ts": event["start"] * cycle_microseconds}
        cycles = event["end"] - event["start"]
        details = places[event["site"]] | {"estimated cycles": cycles, "flag": event.get("channel")}
        shown = {name: value for name, value in details.items() if value is not None}
        yield at | {
            "ph": "X",
            "name": event["name"],
            "cat": event["type"],
            "dur": cycles * cycle_microseconds,
            "args": shown,
        }
        if number in arrows:
            phase = "s" if event["type"] == "set" else "f"
            moment = max(event["start"], event["end"] - 0.5) * cycle_microseconds
            yield at | {"ph": phase, "bp": "e", "name": "flag", "cat": "flag", "id": arrows[number], "ts": moment}


def _free_lane(lane_ends: list[int], event: Mapping[str, Any]) -> int:
    """A pipe overlaps its instructions, and slices on one track may not."""
    lane = next((lane for lane, end in enumerate(lane_ends) if end <= event["start"]), len(lane_ends))
    lane_ends[lane : lane + 1] = [event["end"]]
    return lane


def _arrows(trace: Sequence[Mapping[str, Any]]) -> dict[int, int]:
    """An id for both ends of each flag inside a core: the nth set of a channel pairs with its nth wait."""
    seen: Counter[object] = Counter()
    ends: dict[object, list[int]] = {}
    for number, event in enumerate(trace):
        if event["type"] in ("set", "wait") and event.get("channel"):
            channel = (event["device"], event["block"], event["core"], event["channel"])
            seen[channel, event["type"]] += 1
            ends.setdefault((channel, seen[channel, event["type"]]), []).append(number)
    return {end: pair[0] + 1 for pair in ends.values() if len(pair) == 2 for end in pair}
