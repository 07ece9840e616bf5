"""The emulator's C interface (sim/abi.hpp), from Python."""

import contextlib
import ctypes
import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, NamedTuple

from ptogen.common.errors import ArgumentError
from ptogen.cxx.source import CoreKind
from ptogen.runner.library import loaded_library
from ptogen.runner.regions import HostRange
from ptogen.runner.settings import Settings
from ptogen.runner.staging import staged_copies
from ptogen.target import Arch

_NO_CHECKS, _STRICT, _SITES, _TRACE, _INTERRUPTS, _CALL_CHAINS, _NAMED_PRINTS, _SAMPLE = (1 << bit for bit in range(8))
_INTERRUPTED, _REFUSED = 2, 3


class _Array(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p),
        ("bytes", ctypes.c_uint64),
        ("name", ctypes.c_char_p),
        ("read_only", ctypes.c_uint64),
    )


class _Launch(ctypes.Structure):
    _fields_ = (
        *((core.value, ctypes.c_void_p) for core in (CoreKind.CUBE, CoreKind.VECTOR, CoreKind.UNIFIED)),
        ("arguments", ctypes.POINTER(ctypes.c_char_p)),
        ("arrays", ctypes.POINTER(_Array)),
        ("costs", ctypes.c_char_p),
        ("backups", ctypes.c_void_p),
        ("journal", ctypes.c_void_p),
        ("schedule_seed", ctypes.c_uint64),
        ("time_limit", ctypes.c_double),
        *((name, ctypes.c_uint32) for name in ("array_count", "blocks", "devices", "arch", "options", "threads")),
    )


_EmptyJournal = ctypes.c_uint64 * 6  # a launch that has one prints nothing


class Launch(NamedTuple):
    """It has a block of packed arguments for each device. With None for `regions`, any host memory may be touched."""

    entries: Mapping[CoreKind, int]
    arguments: Sequence[bytes]
    regions: Sequence[HostRange] | None
    arch: Arch
    blocks: int

    def run(
        self, settings: Settings, *, backups: int | None = None, journal: int | None = None, sampled: bool = False
    ) -> dict[str, Any]:
        """Returns the emulator's report. `backups` and `journal` are addresses for those fields of ptosim_launch.

        A `sampled` trace holds only the longest block, or its start.
        """
        if self.regions is None or len(self.arguments) > 1:  # devices find each other's memory by offsets
            return _run_in_place(self, settings, backups, journal, sampled)
        with staged_copies(self.arguments[0], self.regions) as (slots, moved):
            report = _run_in_place(self._replace(arguments=[slots], regions=moved), settings, backups, journal, sampled)
        if report["possible_strays"] and settings.checks and not report["findings"]:
            report["findings"] = self._strays(self.regions, settings, report["possible_strays"])
        return report

    def _strays(self, regions: Sequence[HostRange], settings: Settings, sites: list[int]) -> list[dict[str, Any]]:
        """These sites each used two arrays that lie side by side. On copies that do not, a stray access is outside."""
        from ptogen.runner.strays import distant_copies

        with distant_copies(self.arguments[0], regions) as copies:
            if copies is None:
                return []
            launch, silence = self._replace(arguments=[copies[0]], regions=copies[1]), _EmptyJournal()
            found = _run_in_place(
                launch, replace(settings, checks=False, trace=False), None, ctypes.addressof(silence), False
            )
        return [
            each
            for each in found["findings"]
            if each["rule"] == "outside-array" and each["parties"][0]["site"] in sites
        ]


Launcher = Callable[[Launch, Settings], dict[str, Any]]
_launcher: ContextVar[Launcher] = ContextVar("launcher", default=Launch.run)


@contextlib.contextmanager
def launching_through(launcher: Launcher) -> Iterator[None]:
    token = _launcher.set(launcher)
    try:
        yield
    finally:
        _launcher.reset(token)


def run(
    entries: Mapping[CoreKind, int],
    arguments: Sequence[bytes],
    regions: Sequence[HostRange] | None,
    arch: Arch,
    blocks: int,
    settings: Settings,
) -> dict[str, Any]:
    """Run one `Launch`, and return the emulator's report."""
    launch = Launch(entries, arguments, regions, arch, blocks)
    return launch.run(settings) if regions is None else _launcher.get()(launch, settings)


def _run_in_place(
    request: Launch, settings: Settings, backups: int | None, journal: int | None, sampled: bool
) -> dict[str, Any]:
    entries, arguments, regions, arch, blocks = request
    options = _CALL_CHAINS | _NAMED_PRINTS | _NO_CHECKS * (not settings.checks) | _STRICT * settings.strict
    options |= _SITES * settings.profile | _TRACE * settings.trace | _SAMPLE * sampled
    options |= _INTERRUPTS * (threading.current_thread() is threading.main_thread())
    arrays = [_Array(region.address, region.size, region.name.encode(), region.read_only) for region in regions or ()]
    launch = _Launch(
        arguments=(ctypes.c_char_p * len(arguments))(*arguments),
        arrays=None if regions is None else (_Array * max(len(arrays), 1))(*arrays),
        costs=",".join(f"{name}={value}" for name, value in settings.costs.items()).encode() or None,
        backups=backups,
        journal=journal,
        schedule_seed=settings.schedule_seed,
        time_limit=settings.time_limit,
        array_count=len(arrays),
        blocks=blocks,
        devices=len(arguments),
        arch=arch is Arch.A5,
        options=options,
        threads=settings.threads,
        **{core.value: address for core, address in entries.items()},
    )
    library, text = loaded_library(), ctypes.c_char_p()
    try:
        status = library.ptosim_run(ctypes.byref(launch), ctypes.byref(text))
        report: dict[str, Any] = json.loads((text.value or b"{}").decode(errors="replace"))
    finally:
        library.ptosim_free(text)
    if status == _INTERRUPTED:
        print(*(piece for piece in report.get("output", ()) if isinstance(piece, str)), sep="", end="")
        raise KeyboardInterrupt
    if status == _REFUSED:
        raise ArgumentError(report["error"])
    return report
