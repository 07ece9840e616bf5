"""Runs a launch again from the memory that it started with."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ptogen.common.errors import ArgumentError
from ptogen.runner.debugging.journal import ACCESS, Journal
from ptogen.runner.dtypes import Array
from ptogen.runner.machine import Launch
from ptogen.runner.regions import HostRange
from ptogen.runner.settings import Settings

MOST_ACCESSES = 1 << 24  # 1 GiB
# As ptosim_probe and ptosim_journal in sim/abi.hpp.
_PROBE = np.dtype([("access", "u8"), ("offset", "i8"), ("bytes", "u8"), ("copy", "u8")])
_REQUEST = np.dtype([(name, "u8") for name in ("accesses", "capacity", "count", "probes", "probe_count", "non_finite")])


class Probe(NamedTuple):
    """Bytes of an access's memory, as they are before it reads or after it writes."""

    access: int
    offset: int
    size: int


def _memory(region: HostRange) -> Array:
    return np.frombuffer(memoryview((ctypes.c_char * region.size).from_address(region.address)), np.uint8)


@dataclass
class _Recorded:
    launch: Launch
    settings: Settings
    overwritten: list[tuple[HostRange, Array]]  # the first contents of the regions that it stored to
    journal: Journal | None = None


class Replay:
    """Stands in for `Launch.run`, and keeps what is needed to run each launch again."""

    def __init__(self, *, seek_non_finite: bool) -> None:
        self._seek_non_finite = seek_non_finite
        self._recorded: list[_Recorded] = []

    def __len__(self) -> int:
        return len(self._recorded)

    def __call__(self, launch: Launch, settings: Settings) -> dict[str, Any]:
        regions = launch.regions or ()
        before = [np.empty(region.size, np.uint8) for region in regions]  # untouched pages cost nothing
        backups = np.array([each.ctypes.data for each in before], np.uintp)
        report = launch.run(settings, backups=backups.ctypes.data)
        uses = zip(regions, before, report["arrays"], strict=True)
        overwritten = [(region, first) for region, first, use in uses if use["stores"] and not region.read_only]
        # Slower now, it must not be cut short; but one that never ended still has to.
        timed_out = any(finding["kind"] == "timeout" for finding in report["findings"])
        again = replace(settings, checks=False, trace=False, time_limit=settings.time_limit * timed_out)
        self._recorded.append(_Recorded(launch, again, overwritten))
        return report

    def may_store(self, number: int, begin: int, end: int) -> bool:
        """Whether a launch stored to an array that has some of these bytes of the caller's memory."""
        regions = (region for region, _ in self._recorded[number].overwritten)
        return any(each.owner.ctypes.data < end and begin < each.owner.ctypes.data + each.size for each in regions)

    def journal(self, number: int) -> Journal:
        recorded = self._recorded[number]
        if recorded.journal is None:
            accesses, request = np.empty(MOST_ACCESSES, ACCESS), np.zeros((), _REQUEST)
            request["accesses"], request["capacity"] = accesses.ctypes.data, len(accesses)
            request["non_finite"] = self._seek_non_finite
            shapes = self._run(number, request)["shapes"]
            if request["count"] > len(accesses):
                raise ArgumentError(
                    f"this launch makes {request['count']:,} accesses, and values can be followed through "
                    f"{MOST_ACCESSES:,}; try a smaller size"
                )
            accesses.resize(int(request["count"]), refcheck=False)
            recorded.journal = Journal(number, accesses, shapes, recorded.launch)
        return recorded.journal

    def probe(self, number: int, probes: Sequence[Probe]) -> dict[Probe, Array]:
        copies = {probe: np.zeros(probe.size, np.uint8) for probe in sorted(set(probes))}
        table = np.array([(*probe, copy.ctypes.data) for probe, copy in copies.items()], _PROBE)
        request = np.zeros((), _REQUEST)
        request["probes"], request["probe_count"] = table.ctypes.data, len(table)
        if copies:
            self._run(number, request)
        return copies

    def _run(self, number: int, request: Array) -> dict[str, Any]:
        """The caller's arrays are put back as they were."""
        recorded = self._recorded[number]
        regions = recorded.launch.regions or ()
        undone = [
            (_memory(region), first)
            for later in reversed(self._recorded[number:])
            for region, first in later.overwritten
            if any(
                region.address < own.address + own.size and own.address < region.address + region.size
                for own in regions
            )
        ]
        kept = {(memory.ctypes.data, memory.size): memory for memory, _ in undone}
        last = [(memory, memory.copy()) for memory in kept.values()]
        try:
            for memory, first in undone:
                memory[:] = first
            return recorded.launch.run(recorded.settings, journal=request.ctypes.data)
        finally:
            for memory, contents in last:
                memory[:] = contents
