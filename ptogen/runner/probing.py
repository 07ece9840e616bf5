"""Finds races between programs that share a block or are merged, which a launch as it is cannot show.

Such a kernel is right with any number of blocks, so it runs once more with a block for each program.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ptogen.runner.regions import Region
from ptogen.runner.report import Record
from ptogen.target import MAX_BLOCKS

# Two programs share a block under both counts only if they lie their product apart, which no grid allows.
_COPRIME_COUNTS = (MAX_BLOCKS, MAX_BLOCKS - 1)


def hidden_races(run: Callable[[int], Record], programs: int, written: Sequence[Region]) -> Record:
    """The findings and warnings that are races. `run` launches some number of blocks; it leaves no trace."""
    races: Record = {"findings": [], "warnings": []}
    for blocks in [programs] if programs <= MAX_BLOCKS else _COPRIME_COUNTS:
        with _restored(written):
            record = run(blocks)
        for name, found in races.items():
            found += [each for each in record[name] if each["kind"] == "race"]
    return races


@contextmanager
def _restored(regions: Sequence[Region]) -> Iterator[None]:
    contents = [(each.address, ctypes.string_at(each.address, each.size)) for each in regions if not each.read_only]
    try:
        yield
    finally:
        for address, content in contents:
            ctypes.memmove(address, content, len(content))
