"""The emulator's C interface (sim/abi.hpp), from Python."""

import ctypes
import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from ptogen.cxx.source import CoreKind
from ptogen.errors import ArgumentError
from ptogen.runner.library import loaded_library
from ptogen.runner.regions import Region
from ptogen.runner.settings import Settings
from ptogen.runner.staging import far_apart
from ptogen.target import Arch

_NO_CHECKS, _STRICT, _SITES, _TRACE, _INTERRUPTS, _CALL_CHAINS = 1, 2, 4, 8, 16, 32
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
        ("journal", ctypes.c_void_p),
        ("schedule_seed", ctypes.c_uint64),
        ("time_limit", ctypes.c_double),
        *((name, ctypes.c_uint32) for name in ("array_count", "blocks", "devices", "arch", "options", "threads")),
    )


def run(
    entries: Mapping[CoreKind, int],
    arguments: Sequence[bytes],
    regions: Sequence[Region] | None,
    arch: Arch,
    blocks: int,
    settings: Settings,
) -> dict[str, Any]:
    """Run one launch, with a block of packed arguments for each device, and return the emulator's report.

    With None for `regions`, any memory of the host may be touched.
    """
    if regions is None or len(arguments) > 1:  # devices find each other's memory by offsets, so it must stay put
        return _run_in_place(entries, arguments, regions, arch, blocks, settings)
    with far_apart(arguments[0], regions) as (slots, moved):
        return _run_in_place(entries, [slots], moved, arch, blocks, settings)


def _run_in_place(
    entries: Mapping[CoreKind, int],
    arguments: Sequence[bytes],
    regions: Sequence[Region] | None,
    arch: Arch,
    blocks: int,
    settings: Settings,
) -> dict[str, Any]:
    options = _CALL_CHAINS | _NO_CHECKS * (not settings.checks) | _STRICT * settings.strict
    options |= _SITES * settings.profile | _TRACE * settings.trace
    options |= _INTERRUPTS * (threading.current_thread() is threading.main_thread())
    arrays = [_Array(region.address, region.size, region.name.encode(), region.read_only) for region in regions or ()]
    launch = _Launch(
        arguments=(ctypes.c_char_p * len(arguments))(*arguments),
        arrays=None if regions is None else (_Array * max(len(arrays), 1))(*arrays),
        costs=",".join(f"{name}={value}" for name, value in settings.costs.items()).encode() or None,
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
        raise KeyboardInterrupt
    if status == _REFUSED:
        raise ArgumentError(report["error"])
    return report
