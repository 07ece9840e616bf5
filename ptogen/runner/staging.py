"""Moves a launch's smaller arrays far apart, so that an access which leaves one cannot land in another.

The emulator sees addresses, not the pointers that they came from, and on the heap arrays lie side by side.
"""

import contextlib
import ctypes
import math
import mmap
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ptogen.runner.dtypes import Array
from ptogen.runner.regions import SLOT, Region

_MOST_BYTES = 256 << 10  # copying this much in and out takes about as long as an empty launch
_LARGEST_TABLE = 64 << 10
_PLACES = 64
_SPACING = 65_537 * mmap.PAGESIZE  # a prime, so that no round stride leads from one place to another
_MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)
_HostBytes = ctypes.c_char * _MOST_BYTES


@dataclass
class _Group:
    """Arrays that share bytes, and so must move as one."""

    begin: int
    end: int
    regions: list[Region]

    @property
    def size(self) -> int:
        return self.end - self.begin

    def elements(self) -> Array:
        width = math.gcd(SLOT, self.begin, self.end, *(region.owner.itemsize for region in self.regions))
        return np.frombuffer(memoryview(_HostBytes.from_address(self.begin)), f"u{width}", self.size // width)


class _Stage:
    """Address space with a place for each group. Pages cost nothing until they are touched."""

    def __init__(self) -> None:
        self._pages = mmap.mmap(-1, (_PLACES + 1) * _SPACING, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._pages))
        with contextlib.suppress(OSError):
            self._pages.madvise(mmap.MADV_NOHUGEPAGE)

    def copy_in(self, elements: Array, offset: int) -> Array:
        copy = np.frombuffer(self._pages, elements.dtype, elements.size, offset)
        copy[:] = elements
        return copy


_idle_stages: list[_Stage] = []


@contextlib.contextmanager
def far_apart(slots: bytes, regions: Sequence[Region]) -> Iterator[tuple[bytes, list[Region]]]:
    """The slots and regions to launch with. Afterwards only the elements that the launch changed are copied back."""
    groups = _worth_moving(regions)
    stage = _take_stage() if groups and not _reached_by_address(groups, slots, regions) else None
    if stage is None:
        yield slots, [replace(region, slot=None) for region in regions]
        return
    new_slots, addresses, copies = bytearray(slots), {}, []
    for place, group in enumerate(groups, 1):
        offset, home = place * _SPACING + group.begin % mmap.PAGESIZE, group.elements()
        if all(region.read_only for region in group.regions):
            stage.copy_in(home, offset)
        else:
            before = home.copy()
            copies.append((home, before, stage.copy_in(before, offset)))
        for region in group.regions:
            assert region.slot is not None
            addresses[region.slot] = address = stage.address + offset + region.address - group.begin
            new_slots[region.slot : region.slot + SLOT] = address.to_bytes(SLOT, sys.byteorder)
    moved = {id(region): addresses[region.slot] for region in regions if region.slot in addresses}
    try:
        yield (
            bytes(new_slots),
            [replace(each, address=moved.get(id(each), each.address), slot=None) for each in regions],
        )
    finally:
        for home, before, after in copies:
            np.copyto(home, after, where=after != before)
        _idle_stages.append(stage)


def _take_stage() -> _Stage | None:
    with contextlib.suppress(IndexError):
        return _idle_stages.pop()
    try:
        return _Stage()
    except OSError:  # the host limits address space
        return None


def _worth_moving(regions: Sequence[Region]) -> list[_Group]:
    """The smallest groups, up to the limit. The largest has no neighbours left by its turn, so it stays."""
    if any(region.slot is None for region in regions):
        return []
    chosen, total = [], 0
    for group in sorted(_grouped(regions), key=lambda group: group.size)[:-1]:
        if total + group.size <= _MOST_BYTES:
            chosen.append(group)
            total += group.size
    return chosen[:_PLACES]


def _grouped(regions: Sequence[Region]) -> list[_Group]:
    groups: list[_Group] = []
    for region in sorted(regions, key=lambda region: (region.address, region.size)):
        begin, end = region.address, region.address + region.size
        if groups and begin < groups[-1].end:
            groups[-1].end = max(groups[-1].end, end)
            groups[-1].regions.append(region)
        else:
            groups.append(_Group(begin, end, [region]))
    return groups


def _reached_by_address(groups: Sequence[_Group], slots: bytes, regions: Sequence[Region]) -> bool:
    """Whether a scalar argument, a struct or a table holds an address in one of the groups."""
    pointers = {region.slot for region in regions}
    words = [slots[start : start + SLOT] for start in range(0, len(slots), SLOT) if start not in pointers]
    for region in regions:
        dtype = region.owner.dtype
        if region.size <= _LARGEST_TABLE and (dtype.char in "lLqQbB" or dtype.fields):
            words.append(ctypes.string_at(region.address, region.size // SLOT * SLOT))
    values = np.frombuffer(b"".join(words), np.int64)
    edges = np.array(sorted(edge for group in groups for edge in (group.begin, group.end)))
    return bool((edges.searchsorted(values, "right") & 1).any())
