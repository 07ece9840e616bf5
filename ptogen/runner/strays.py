"""Tells a call that chooses between two arrays from one that strays out of one into its neighbour."""

import ctypes
import mmap
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ptogen.runner.regions import SLOT, HostRange
from ptogen.runner.staging import MAP_NORESERVE, SPACING, overlapping, reached_by_address


@contextmanager
def distant_copies(slots: bytes, regions: Sequence[HostRange]) -> Iterator[tuple[bytes, list[HostRange]] | None]:
    """Slots and regions for copies of all arrays, however large; None if the kernel knows where they lie."""
    groups = overlapping(regions)
    if any(region.slot is None for region in regions) or reached_by_address(groups, slots, regions):
        yield None
        return
    size = sum(group.size + SPACING + 2 * mmap.PAGESIZE for group in groups)
    with mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE) as pages:
        new_slots, moved = bytearray(slots), {}
        place = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        for group in groups:
            place += (group.begin - place) % mmap.PAGESIZE
            ctypes.memmove(place, group.begin, group.size)
            for region in group.regions:
                assert region.slot is not None
                moved[id(region)] = copy = replace(region, address=place + region.address - group.begin)
                new_slots[region.slot : region.slot + SLOT] = copy.address.to_bytes(SLOT, sys.byteorder)
            place += group.size + SPACING
        yield bytes(new_slots), [moved[id(region)] for region in regions]
