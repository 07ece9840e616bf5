"""Moves a launch's smaller arrays far apart, so that an access which leaves one cannot land in another.

The emulator sees addresses, not the pointers that they came from, and on the heap arrays lie side by side.
"""

import contextlib
import ctypes
import math
import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ptogen.runner.dtypes import Array
from ptogen.runner.regions import SLOT, HostRange

_MOST_BYTES = 256 << 10  # copying this much in and out takes about as long as an empty launch
_LARGEST_TABLE = 64 << 10
_PLACES = 64
SPACING = 65_537 * mmap.PAGESIZE  # a prime, so that no round stride leads from one place to another
MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)
_HostBytes = ctypes.c_char * _MOST_BYTES


@dataclass(slots=True)
class Group:
    """Arrays that share bytes, and so must move as one."""

    begin: int
    size: int
    regions: list[HostRange]
    copy: int = 0
    before: bytes = b""

    def move_to(self, place: int) -> None:
        self.copy = place + self.begin % mmap.PAGESIZE
        if not all(region.read_only for region in self.regions):
            self.before = ctypes.string_at(self.begin, self.size)
        ctypes.memmove(self.copy, self.before or self.begin, self.size)

    def move_back(self) -> None:
        """Only the changed elements, since another thread may have written the others."""
        if not self.before or self.before.startswith(memoryview(_HostBytes.from_address(self.copy))[: self.size]):
            return
        width = math.gcd(SLOT, self.begin, self.size, *[region.owner.itemsize for region in self.regions])
        home, after = self._elements(self.begin, width), self._elements(self.copy, width)
        np.copyto(home, after, where=after != np.frombuffer(self.before, after.dtype))

    def _elements(self, address: int, width: int) -> Array:
        return np.frombuffer(memoryview(_HostBytes.from_address(address)), f"u{width}", self.size // width)


class _Stage:
    """Address space with a place for each group. Pages cost nothing until they are touched."""

    def __init__(self) -> None:
        self._pages = mmap.mmap(-1, (_PLACES + 1) * SPACING, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self._pages))
        with contextlib.suppress(OSError):
            self._pages.madvise(mmap.MADV_NOHUGEPAGE)


_idle_stages: list[_Stage] = []


@contextlib.contextmanager
def staged_copies(slots: bytes, regions: Sequence[HostRange]) -> Iterator[tuple[bytes, list[HostRange]]]:
    """The slots and regions to launch with. Those regions have no slots, so that they are not moved again."""
    groups = _worth_moving(regions)
    stage = _take_stage() if groups and not reached_by_address(groups, slots, regions) else None
    if stage is None:
        yield slots, [_placed(region, region.address) for region in regions]
        return
    new_slots, addresses = bytearray(slots), {}
    for place, group in enumerate(groups, 1):
        group.move_to(stage.address + place * SPACING)
        for region in group.regions:
            assert region.slot is not None
            addresses[id(region)] = address = group.copy + region.address - group.begin
            memoryview(new_slots).cast("Q")[region.slot // SLOT] += address - region.address
    try:
        yield bytes(new_slots), [_placed(region, addresses.get(id(region), region.address)) for region in regions]
    finally:
        for group in groups:
            group.move_back()
        _idle_stages.append(stage)


def _placed(region: HostRange, address: int) -> HostRange:
    return HostRange(address, region.size, region.name, region.read_only, region.owner)


def _take_stage() -> _Stage | None:
    try:
        return _idle_stages.pop()
    except IndexError:
        with contextlib.suppress(OSError):  # the host may limit address space
            return _Stage()
    return None


def _worth_moving(regions: Sequence[HostRange]) -> list[Group]:
    """The smallest groups, up to the limit. The largest has no neighbours left by its turn, so it stays."""
    if any(region.slot is None for region in regions):
        return []
    chosen, total = [], 0
    for group in sorted(overlapping(regions), key=lambda group: group.size)[:-1]:
        if total + group.size <= _MOST_BYTES:
            chosen.append(group)
            total += group.size
    return chosen[:_PLACES]


def overlapping(regions: Sequence[HostRange]) -> list[Group]:
    groups: list[Group] = []
    for region in sorted(regions, key=lambda region: (region.address, region.size)):
        if groups and (offset := region.address - groups[-1].begin) < groups[-1].size:
            groups[-1].size = max(groups[-1].size, offset + region.size)
            groups[-1].regions.append(region)
        else:
            groups.append(Group(region.address, region.size, [region]))
    return groups


def reached_by_address(groups: Sequence[Group], slots: bytes, regions: Sequence[HostRange]) -> bool:
    """Whether a scalar argument, a struct or a table holds an address in one of the groups."""
    pointers = {region.slot for region in regions}
    values = [word for index, word in enumerate(memoryview(slots).cast("Q")) if index * SLOT not in pointers]
    if any(0 <= value - group.begin < group.size for value in values for group in groups):
        return True
    tables = [
        ctypes.string_at(region.address, region.size // SLOT * SLOT)
        for region in regions
        if region.size <= _LARGEST_TABLE and (region.owner.dtype.char in "lLqQbB" or region.owner.dtype.fields)
    ]
    if not tables:
        return False
    edges = np.array(sorted(edge for group in groups for edge in (group.begin, group.begin + group.size)))
    return bool((edges.searchsorted(np.frombuffer(b"".join(tables), np.int64), "right") & 1).any())
