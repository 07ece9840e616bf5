"""Follows an element back through the instructions that computed it: a dynamic backward slice."""

import bisect
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ptogen.runner.debugging.journal import GM, JournalAccess, Use
from ptogen.runner.debugging.replay import Replay
from ptogen.runner.debugging.shapes import Flow
from ptogen.runner.dtypes import Array

# Past this many executions of one call, only its element-wise sources are followed, such as an accumulator.
_MOST_IN_FULL = 256
_MOST_STEPS = 20_000


@dataclass
class Step:
    """An access that has a part in the value, through these elements of its shape."""

    access: JournalAccess
    elements: Array
    sources: list[tuple[JournalAccess, Array]] = field(default_factory=list)
    unwritten: bool = False  # it reads bytes on chip that nothing wrote
    misses: int | None = None  # it wrote the tile, or near by in the array, but not the element at this address


def sources_of(write: JournalAccess, elements: Array) -> list[tuple[JournalAccess, Array]]:
    if write["use"] not in (Use.WRITE, Use.ATOMIC):
        return []
    reads = [each for each in write.operands if each["use"] == Use.READ and each["flow"] != Flow.NONE]
    if write["flow"] == Flow.NONE:  # padding has no source, and a gather's are those that its body declares
        reads = [each for each in reads if each.number > write.number or each["flow"] == Flow.ADDRESS]
    is_vector = write.facts["pipe"] == "V"
    fed = ((each, each.shape.feeding(write.shape, elements, Flow(each["flow"]), is_vector=is_vector)) for each in reads)
    return [(each, feeding) for each, feeding in fed if feeding.size]


class Slice:
    """`steps` run from the last to the first. `scalar_sources` gives the scalar loads that an instruction used."""

    def __init__(self, replay: Replay, scalar_sources: Callable[[JournalAccess], list[JournalAccess]]) -> None:
        self.steps: list[Step] = []
        self.is_complete = True
        self._replay = replay
        self._scalar_sources = scalar_sources
        self._wanted: dict[JournalAccess, list[Array]] = {}
        self._queue: list[JournalAccess] = []
        self._executions: Counter[int] = Counter()

    def from_memory(self, address: int, size: int) -> None:
        """From an element of the caller's arrays, as the launches left it."""
        self._want_from_memory(len(self._replay) - 1, None, np.arange(address, address + size))
        if not self._queue:
            self._add_nearest_store(address)
        self._follow()

    def from_result(self, write: JournalAccess, element: int) -> None:
        self._want(write, np.array([element]))
        self._follow()

    def _want(self, access: JournalAccess, elements: Array) -> None:
        if access not in self._wanted:
            bisect.insort(self._queue, access)
        self._wanted.setdefault(access, []).append(elements)

    def _follow(self) -> None:
        while self._queue and len(self.steps) < _MOST_STEPS:
            access = self._queue.pop()
            step = Step(access, np.unique(np.concatenate(self._wanted.pop(access))))
            self.steps.append(step)
            is_scalar_read = access["use"] == Use.READ
            step.sources = [(access, step.elements)] if is_scalar_read else sources_of(access, step.elements)
            self._executions[access["site"]] += 1
            in_full = self._executions[access["site"]] <= _MOST_IN_FULL
            for source, elements in step.sources:
                if in_full or (source["flow"] == Flow.ELEMENT and elements.size == 1):
                    step.unwritten |= self._follow_read(source, source.start + source.shape.bytes_of(elements))
                else:
                    self.is_complete = False
            for read in self._scalar_sources(access) if in_full else ():
                self._want(read, np.arange(read.shape.cols))
        self.is_complete &= not self._queue

    def _follow_read(self, read: JournalAccess, addresses: Array) -> bool:
        """Whether some of the bytes are on chip and were never written."""
        before = read.operands[0].number
        if read.memory == GM:
            self._want_from_memory(read.journal.launch_number, before, addresses)
            return False
        self._add_if_missed(read, before, addresses)
        return bool(self._want_written(read.journal.launch_number, read.memory, before, addresses).size)

    def _want_from_memory(self, launch: int, before: int | None, addresses: Array) -> None:
        for number in range(launch, -1, -1):
            if addresses.size and self._replay.may_store(number, int(addresses[0]), int(addresses[-1]) + 1):
                addresses = self._want_written(number, GM, before if number == launch else None, addresses)

    def _want_written(self, launch: int, memory: int, before: int | None, addresses: Array) -> Array:
        """Returns the addresses that still hold what they held before the launch."""
        journal = self._replay.journal(launch)
        for write in journal.latest_writes(memory, len(journal.accesses) if before is None else before, addresses):
            elements = write.shape.elements_at(addresses - write.start)
            if (hit := elements >= 0).any():
                self._want(write, elements[hit])
                addresses = addresses if write["use"] == Use.ATOMIC else addresses[~hit]
            if not addresses.size:
                break
        return addresses

    def _add_if_missed(self, read: JournalAccess, before: int, addresses: Array) -> None:
        """The last call to write the tile may have left these elements out, as a valid shape that is too small does."""
        start = read.tile[0]
        writes = read.journal.latest_writes(read.memory, before, np.array([start]))
        last = next((each for each in writes if each["use"] == Use.WRITE and each.tile[0] == start), None)
        if last is None or last.call == read.call:
            return
        for write in read.journal.latest_writes(read.memory, before, addresses):
            if write < last and write.call != last.call:
                break
            addresses = addresses[write.shape.elements_at(addresses - write.start) < 0]
            if not addresses.size:
                return
        self.steps.append(Step(last, np.array([0]), misses=int(addresses[0])))

    def _add_nearest_store(self, address: int) -> None:
        """The latest of the stores to the array that come nearest to an element which none of them wrote."""
        candidates = []
        for number in (each for each in range(len(self._replay)) if self._replay.may_store(each, address, address + 1)):
            journal = self._replay.journal(number)
            numbers, begins, ends = journal.writes_to(GM)
            arrays = -1 - journal.accesses["memory"][numbers]
            sizes = np.array([region.size for region in journal.regions])
            same = (journal.origins[arrays] <= address) & (address < journal.origins[arrays] + sizes[arrays])
            if same.any():
                distances = np.maximum(np.maximum(begins - address, address - ends), 0)[same]
                candidates.append((-distances.min(), JournalAccess(journal, int(numbers[same][distances.argmin()]))))
        if candidates:
            self.steps.append(Step(max(candidates)[1], np.array([0]), misses=address))
