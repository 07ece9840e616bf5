"""A traced run, as the statements of the source and the data that flows between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from math import prod
from typing import Any, NamedTuple

from ptogen import target
from ptogen.audit.critical_path import critical_path
from ptogen.audit.outline import Loop, Outline
from ptogen.common.diagnostics import Location
from ptogen.runner import Report

_SCALAR_GRAIN = 256  # single elements are followed in blocks, or each would need a record of its own


class RecordedAccess(NamedTuple):
    space: str
    array: str
    begin: int
    run: int  # contiguous bytes
    axes: tuple[tuple[int, int], ...]  # count and stride

    @property
    def end(self) -> int:
        return self.begin + self.run + sum((count - 1) * stride for count, stride in self.axes)

    @property
    def bytes(self) -> int:
        return self.run * prod(count for count, _ in self.axes)


@dataclass(eq=False)
class Event:
    """One execution. `sources` wrote what it reads; `earlier` used the bytes that it overwrites."""

    statement: Statement
    type: str
    pipe: str
    channel: str
    start: int
    end: int  # its pipe is free
    complete: int
    reads: list[RecordedAccess]
    writes: list[RecordedAccess]
    scratch: list[RecordedAccess]
    sources: list[Event] = field(default_factory=list)
    earlier: list[Event] = field(default_factory=list)
    is_read: bool = False

    @property
    def duration(self) -> int:
        return self.end - self.start

    @property
    def crosses_cores(self) -> bool:
        return self.type in ("set", "wait") and ">" not in self.channel

    @property
    def in_memory(self) -> RecordedAccess | None:
        """Its access to global memory."""
        return next((each for each in self.reads + self.writes if each.space == "GM"), None)


@dataclass(eq=False)
class Statement:
    """One call in the source, as one kind of core runs it."""

    name: str
    core: str
    location: Location
    cpp_line: int
    loops: tuple[Loop, ...]
    operand_types: list[str]
    events: list[Event] = field(default_factory=list)
    busy: int = 0  # cycles in the whole run, on an average core of its kind

    @property
    def work(self) -> list[Event]:
        return [event for event in self.events if event.type == "work"]

    @cached_property
    def producers(self) -> list[Statement]:
        return list(dict.fromkeys(source.statement for event in self.events for source in event.sources))

    @cached_property
    def first(self) -> Event:
        return (self.work or self.events)[0]

    @property
    def in_loop(self) -> bool:
        return bool(self.loops) and len(self.events) > 1

    def __repr__(self) -> str:
        return f"<{self.name} at line {self.location.line}>"


@dataclass(eq=False)
class Stream:
    """What one core of the longest block did in one launch, in the order of issue."""

    core: str
    events: list[Event]
    scale: float  # how many times as long all blocks take as these events
    slack: float  # the launch's cycles beyond those that memory needs anyway

    @cached_property
    def critical_path(self) -> dict[Event, int]:
        return critical_path(self.events)


class _Span:
    def __init__(self, writer: Event | None) -> None:
        self.writer = writer
        self.readers: dict[str, Event] = {}  # the last on each pipe


class _Memory:
    """The byte ranges of one memory that are in use, oldest first. A strided access counts as its bounding range."""

    def __init__(self) -> None:
        self._spans: dict[tuple[int, int], _Span] = {}

    def _under(self, access: RecordedAccess) -> list[tuple[int, int]]:
        begin, end = access.begin, access.end
        return [bounds for bounds in self._spans if bounds[0] < end and begin < bounds[1]]

    @staticmethod
    def _bounds(event: Event, access: RecordedAccess) -> tuple[int, int]:
        grain = _SCALAR_GRAIN if event.pipe == "S" and access.space != "GM" else 1
        return access.begin // grain * grain, -(-access.end // grain) * grain

    def read(self, event: Event, access: RecordedAccess) -> None:
        if not self._under(access):
            self._spans[self._bounds(event, access)] = _Span(None)
        for begin, end in reversed(self._under(access)):
            span = self._spans[begin, end]
            span.readers[event.pipe] = event
            if writer := span.writer:
                writer.is_read = True
                event.sources.append(writer)
                has_no_gaps = writer.pipe != "S" and any(each == access or not each.axes for each in writer.writes)
                if has_no_gaps and begin <= access.begin and access.end <= end:
                    break

    def write(self, event: Event, access: RecordedAccess) -> None:
        own = self._bounds(event, access)
        for bounds in self._under(access):
            span = self._spans[bounds]
            event.earlier += [each for each in (span.writer, *span.readers.values()) if each and each is not event]
            if bounds == own or (own[0] <= bounds[0] and bounds[1] <= own[1] and not access.axes):
                del self._spans[bounds]
        self._spans[own] = _Span(event if access in event.writes else None)
        self._spans[own].readers[event.pipe] = event


def _link(events: list[Event]) -> None:
    """Finds the dependences. In global memory only equal accesses are linked, since there are too many to search."""
    memories: dict[RecordedAccess | str, _Memory] = defaultdict(_Memory)
    for event in events:
        for access in event.reads:
            memories[access if access.space == "GM" else access.space].read(event, access)
        for access in event.writes + event.scratch:
            memories[access if access.space == "GM" else access.space].write(event, access)


def _key(record: dict[str, Any]) -> tuple[int, str, str]:
    site = record["site"]
    return site.cpp_line or -site.location.offset, record["name"], record["core"].rstrip("01")


class Recording:
    def __init__(self, report: Report, outline: Outline, arch: target.Arch) -> None:
        self.report = report
        self.outline = outline
        self.costs = target.costs(arch) | dict(report.settings.costs)
        self.is_complete = all(run["trace_complete"] for run in report.runs)
        self.streams: list[Stream] = []
        self._statements: dict[tuple[int, str, str], Statement] = {}
        start = 0
        for run in report.runs:
            records = report.trace[start : (start := start + len(run["trace"]))]
            self.streams += self._streams(records, run)
        core_counts = (run["cores"] for run in report.runs for _ in run["sites"])
        for cores, record in zip(core_counts, report.sites, strict=True):
            if statement := record["site"] and self._statements.get(_key(record)):
                statement.busy += round(record["cycles"] / cores[record["core"]])

    @property
    def statements(self) -> list[Statement]:
        return list(self._statements.values())

    def named(self, *names: str) -> list[Statement]:
        return [each for each in self._statements.values() if each.name in names]

    @cached_property
    def consumers(self) -> dict[Statement, list[Statement]]:
        found: dict[Statement, list[Statement]] = {each: [] for each in self.statements}
        for statement in found:
            for producer in statement.producers:
                found[producer].append(statement)
        return found

    def _streams(self, records: list[dict[str, Any]], run: dict[str, Any]) -> Iterator[Stream]:
        blocks: dict[tuple[int, int], list[dict[str, Any]]] = {}
        for record in records:
            if record["site"]:
                blocks.setdefault((record["device"], record["block"]), []).append(record)
        busiest = max(blocks.values(), key=len, default=[])
        chosen = sorted(busiest, key=lambda each: (each["core"], each["sequence"]))
        span = max((each["complete"] for each in chosen), default=0) - min(
            (each["start"] for each in chosen), default=0
        )
        for core, own in groupby(chosen, key=lambda each: each["core"]):
            events = [self._event(record) for record in own]
            self._time_scalar_accesses(events)
            _link(events)
            slack = run["cycles"] - run["work"]["behind_l2"] / self.costs["memory_bandwidth"]
            yield Stream(core, events, max(1, run["limits"]["cores"] / max(span, 1)), max(slack, 0))

    def _time_scalar_accesses(self, events: list[Event]) -> None:
        """The trace joins accesses to neighbouring elements, and shows them only once they are over."""
        until = max(each.end for each in events)
        for event in reversed(
            [each for each in events if (each.pipe, each.type) == ("S", "work") and not each.duration]
        ):
            elements = max(sum(access.bytes for access in event.reads + event.writes) // 4, 1)
            event.end = event.complete = min(event.end, until)
            until = event.start = event.end - round(
                elements * self.costs["scalar_gm" if event.in_memory else "scalar_ub"]
            )

    def _event(self, record: dict[str, Any]) -> Event:
        site, key = record["site"], _key(record)
        _, name, core = key
        if key not in self._statements:
            loops, types = (
                self.outline.loops_around(site.cpp_line),
                self.outline.operand_types.get((site.cpp_line, name), []),
            )
            self._statements[key] = Statement(name, core, site.location, site.cpp_line, loops, types)
        groups: dict[str, list[RecordedAccess]] = {"read": [], "write": [], "scratch": []}
        for each in record["accesses"]:
            access = RecordedAccess(
                each["space"], each["array"], each["offset"], each["bytes"], tuple(map(tuple, each["axes"]))
            )
            groups[{"tmp": "scratch", "atomic": "write", "signal": "read"}.get(each["use"], each["use"])].append(access)
            if each["use"] == "atomic":
                groups["read"].append(access)
        statement = self._statements[key]
        event = Event(
            statement,
            *(record[field] for field in ("type", "pipe", "channel", "start", "end", "complete")),
            *groups.values(),
        )
        statement.events.append(event)
        return event
