"""Tiles that come with an address: which bytes they take, and when those hold data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from math import inf

from ptogen.analysis.aliases import ALLOCATIONS
from ptogen.analysis.flow import Access, Branch, Flow, Loop, Sequence, Step
from ptogen.analysis.hazards import valid_shape
from ptogen.analysis.places import bytes_of, space_of
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation
from ptogen.passes.memory.buffers import RESERVATION
from ptogen.target import MEMORY_BYTES, Space

PINNED = {*ALLOCATIONS, RESERVATION, "pto.tassign"}  # the ops that can give an address
_GRANULE = 32  # a set of bytes is an int with one bit for this many


def pinned_range(op: Operation) -> tuple[Space, range] | None:
    """What the op takes, if its address is a constant."""
    if op.name == RESERVATION and "base" in op.attrs:
        return Space(op.attrs["location"]), range(op.attrs["base"], op.attrs["base"] + op.attrs["size"])
    if op.name in PINNED and "addr" in op.roles:
        address, space = op["addr"].constant, space_of(op.result)
        if address is not None and space is not Space.GM:
            return space, range(address, address + bytes_of(op.result))
    return None


def granules(low: float, high: float, limit: int) -> int:
    low, high = max(low, 0), min(high, limit)
    return (1 << -(-int(high) // _GRANULE)) - (1 << int(low) // _GRANULE) if low < high else 0


def ranges(mask: int) -> Iterator[range]:
    for run in re.finditer("1+", f"{mask:b}"[::-1]):
        yield range(run.start() * _GRANULE, run.end() * _GRANULE)


class Liveness:
    """For each step: the pinned bytes of one memory that it touches, and those that something later may read."""

    def __init__(self, flow: Flow, space: Space) -> None:
        self.flow = flow
        self.space = space
        self.limit = MEMORY_BYTES[flow.arch][space]
        self.live_after: dict[Step, int] = {}
        self.touched: dict[Step, int] = {}
        self._read_first: dict[Loop, int] = {}
        self._before(flow.body, 0)

    def busy(self, start: float = -inf, end: float = inf) -> int:
        """The bytes in use at any step between two points."""
        mask = 0
        for step, live in self.live_after.items():
            if start <= step.before.order <= end:
                mask |= live | self.touched[step]
        return mask

    def _before(self, sequence: Sequence, live: int) -> int:
        for node in reversed(sequence.nodes):
            if isinstance(node, Step):
                live = self._before_step(node, live)
            elif isinstance(node, Branch):
                live = self._before(node.arms[0], live) | self._before(node.arms[1], live)
            elif isinstance(node, Loop):
                if node not in self._read_first:
                    self._read_first[node] = self._before(node.body, 0)
                entering = self._before(node.body, live | self._read_first[node])
                live = entering if node.fewest_trips >= 1 else entering | live
        return live

    def _before_step(self, step: Step, live: int) -> int:
        self.live_after[step] = live
        touched = read = replaced = 0
        for access in step.accesses:
            if access.footprint.memory is self.space and access.value is not None:
                mask = granules(access.footprint.low, access.footprint.high, self.limit)
                touched |= mask
                read |= mask if Use.READ in access.use else 0
                replaced |= mask if self._replaces(access) else 0
        self.touched[step] = touched
        return live & ~replaced | read

    def _replaces(self, access: Access) -> bool:
        assert access.value
        footprint = access.footprint
        is_sure = (
            footprint.solid
            and footprint.exact
            and sum(each.value is access.value for each in access.step.accesses) == 1
        )
        if not is_sure or access.use not in (Use.WRITE, Use.SCRATCH) or footprint.width != bytes_of(access.value):
            return False
        return access.use is Use.SCRATCH or valid_shape(access.value, self.flow) == access.value.tile.shape
