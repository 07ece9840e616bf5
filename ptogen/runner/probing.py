"""Finds races between programs that share a block or are merged, which a launch as it is cannot show.

Such a kernel takes any number of blocks, so it runs once more with a block for each program. One that is serial for its
atomics stays right only because the emulator, on one thread, runs those blocks in order.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from ptogen.options import Options
from ptogen.runner.regions import HostRange
from ptogen.runner.report import Record
from ptogen.runner.sites import Locator
from ptogen.target import MAX_BLOCKS

if TYPE_CHECKING:
    from ptogen.tensor.atomic_order import AtomicOrder

# Two programs share a block under both counts only if they lie their product apart, which no grid allows.
_COPRIME_COUNTS = (MAX_BLOCKS, MAX_BLOCKS - 1)


def hidden_races(
    run: Callable[[int], Record], programs: int, written: Sequence[HostRange], is_real: Callable[[Record], bool] = bool
) -> Record:
    """The findings and warnings that are races. `run` launches some number of blocks; it leaves no trace."""
    races: Record = {"findings": [], "warnings": []}
    for blocks in [programs] if programs <= MAX_BLOCKS else _COPRIME_COUNTS:
        with restored(written):
            record = run(blocks)
        for name, found in races.items():
            found += [each for each in record[name] if each["kind"] == "race" and is_real(each)]
    return races


class SerialRaces:
    """Tells the races of a serial kernel's source from those that only spreading it over blocks makes."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator

    @cached_property
    def _orders(self) -> list["AtomicOrder"]:
        from ptogen.compiler import read_ir
        from ptogen.tensor.atomic_order import atomic_order
        from ptogen.tensor.block.kernel import kernels_of

        program = read_ir(self._locator.input, Options(arch=self._locator.source.arch))
        return list(map(atomic_order, kernels_of(program)))

    def is_real(self, race: Record) -> bool:
        if race["rule"] not in ("between-blocks", "equal-bytes"):  # one core has one scalar cache
            return False
        if not self._locator.input.text:  # built in memory, so that its accesses have no places to tell them by
            return False
        sites = self._locator.locate(party["site"] for party in race["parties"])
        one, other = (sites[party["site"]] for party in race["parties"][:2])
        return not (one and other) or not any(
            order.may_order(one.location.offset, other.location.offset) for order in self._orders
        )


@contextmanager
def restored(regions: Sequence[HostRange]) -> Iterator[None]:
    contents = [(each.address, ctypes.string_at(each.address, each.size)) for each in regions if not each.read_only]
    try:
        yield
    finally:
        for address, content in contents:
            ctypes.memmove(address, content, len(content))
