"""Every access of one launch, in the order in which they ran."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from ptogen.runner.debugging.shapes import Flow, Shape
from ptogen.runner.dtypes import Array
from ptogen.runner.machine import Launch
from ptogen.runner.regions import HostRange

# As ptosim_access in sim/abi.hpp.
ACCESS = np.dtype(
    [
        *((name, "i8") for name in ("site", "offset", "non_finite_offset")),
        *((name, "u4") for name in ("step", "block", "sequence", "execution", "shape")),
        *(("tile", "i4"), ("tile_offset", "i4"), ("memory", "i2")),
        *((name, "u1") for name in ("core", "pipe", "use", "flow", "non_finite")),
    ],
    align=True,
)
GM = -1
_MEMORIES = ("UB", "L1", "L0A", "L0B", "L0C", "Bias", "Scaling", "ScaleLeft", "ScaleRight", "UB")
_CORES = ("cube", "vector0", "vector1", "unified")
_PIPES = {0: "S", 1: "V", 2: "M", 3: "MTE1", 4: "MTE2", 5: "MTE3", 10: "FIX"}


class Use(IntEnum):
    """As in sim/instruction.hpp."""

    READ, WRITE, ATOMIC, TMP, SCRATCH, SIGNAL = range(6)


@dataclass(frozen=True)
class JournalAccess:
    """One operand of one executed instruction. Its addresses are offsets on chip, and the caller's own in GM."""

    journal: "Journal"
    number: int

    def __getitem__(self, field: str) -> int:
        return self._fields[field]

    @cached_property
    def _fields(self) -> dict[str, int]:
        return dict(zip(ACCESS.names or (), self.journal.accesses[self.number].item(), strict=True))

    def __lt__(self, other: "JournalAccess") -> bool:
        return (self.journal.launch_number, self.number) < (other.journal.launch_number, other.number)

    @property
    def shape(self) -> Shape:
        return self.journal.shapes[self["shape"]]

    @property
    def region(self) -> HostRange | None:
        return self.journal.regions[-1 - self["memory"]] if self["memory"] < 0 else None

    @property
    def memory(self) -> int:
        """Tells apart all memories of all blocks."""
        return GM if self["memory"] < 0 else self["block"] * len(_MEMORIES) + self["memory"]

    @property
    def memory_name(self) -> str:
        return "GM" if self["memory"] < 0 else _MEMORIES[self["memory"]]

    @property
    def origin(self) -> int:
        """The address that the emulator's offsets count from."""
        return int(self.journal.origins[-1 - self["memory"]]) if self["memory"] < 0 else 0

    @property
    def start(self) -> int:
        return self.origin + self["offset"]

    @property
    def call(self) -> tuple[int, int, int]:
        return self["block"], self["core"], self["sequence"]

    @property
    def operands(self) -> list["JournalAccess"]:
        """All of its instruction's."""
        first, end = self.journal.steps.searchsorted(np.array([self["step"], self["step"] + 1], np.uint32))
        return [JournalAccess(self.journal, number) for number in range(first, end)]

    @property
    def tile(self) -> tuple[int, Shape]:
        """The start and valid shape of the tile that it is a part of; failing that, its own."""
        if self["tile"] < 0:
            return self.start, self.shape
        tile, own = self.journal.shapes[self["tile"]], self.shape
        # The cube packs its boxes to the valid shape, whatever the tile's type says.
        is_whole = (own.order, own.rows, own.cols, own.bits) == (tile.order, tile.rows, tile.cols, tile.bits)
        return (self.start, own) if is_whole else (self["tile_offset"], tile)

    @property
    def facts(self) -> dict[str, Any]:
        """As in a party of the emulator's report."""
        block, device = divmod(self["block"], self.journal.devices)
        who = {"device": device, "block": block, "core": _CORES[self["core"]], "pipe": _PIPES[self["pipe"]]}
        return {"name": self.shape.instruction, "execution": self["execution"], **who}


class Journal:
    def __init__(self, launch_number: int, accesses: Array, shapes: list[dict[str, Any]], launch: Launch) -> None:
        self.launch_number = launch_number
        self.accesses = accesses
        self.shapes = [Shape(record) for record in shapes]
        self.regions = launch.regions or ()
        self.origins = np.array([region.owner.ctypes.data for region in self.regions] or [0])
        self.devices = len(launch.arguments)
        self.steps = np.ascontiguousarray(accesses["step"])
        self._writes: dict[int, tuple[Array, Array, Array]] = {}

    def select(self, chosen: Array) -> list[JournalAccess]:
        return [JournalAccess(self, int(number)) for number in np.flatnonzero(chosen)]

    def writes_to(self, memory: int) -> tuple[Array, Array, Array]:
        """The numbers of the accesses that write a memory, and the first and the end of the bytes of each."""
        if memory not in self._writes:
            numbers, memories = self._all_writes
            numbers = numbers[slice(*memories.searchsorted([memory, memory + 1]))]
            starts = self.accesses["offset"][numbers]
            if memory == GM:
                starts += self.origins[-1 - self.accesses["memory"][numbers]]
            shapes, which = np.unique(self.accesses["shape"][numbers], return_inverse=True)
            spans = np.array([self.shapes[shape].span for shape in shapes], np.int64).reshape(-1, 2)[which]
            self._writes[memory] = numbers, starts + spans[:, 0], starts + spans[:, 1]
        return self._writes[memory]

    def latest_writes(self, memory: int, before: int, wanted: Array) -> Iterator[JournalAccess]:
        """Back from an access, the writes whose bounds hold some of the sorted addresses."""
        numbers, begins, ends = self.writes_to(memory)
        end, chunk = int(numbers.searchsorted(before)), 64
        while end > 0:
            part = slice(max(end - chunk, 0), end)
            meets = wanted.searchsorted(begins[part]) < wanted.searchsorted(ends[part])
            yield from (JournalAccess(self, int(number)) for number in numbers[part][meets][::-1])
            end, chunk = part.start, 4 * chunk

    @cached_property
    def scalar_reads(self) -> Array:
        """The numbers of the accesses that hand a value to the scalar program."""
        accesses = self.accesses
        return np.flatnonzero((accesses["pipe"] == 0) & (accesses["use"] == Use.READ) & (accesses["flow"] == Flow.ALL))

    @cached_property
    def _all_writes(self) -> tuple[Array, Array]:
        numbers = np.flatnonzero(self.accesses["use"] != Use.READ)
        memory, block = self.accesses["memory"][numbers], self.accesses["block"][numbers]
        memories = np.where(memory < 0, GM, block.astype(np.int64) * len(_MEMORIES) + memory)
        order = memories.argsort(kind="stable")
        return numbers[order], memories[order]
