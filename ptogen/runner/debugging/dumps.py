"""The tiles of chosen lines, as arrays in logical order."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ptogen.common.diagnostics import printable
from ptogen.common.errors import ArgumentError
from ptogen.runner.debugging.elements import decoded, element_type, operand_name
from ptogen.runner.debugging.journal import Journal, JournalAccess, Use
from ptogen.runner.debugging.replay import Probe, Replay
from ptogen.runner.dtypes import Array
from ptogen.runner.findings import Party
from ptogen.runner.settings import Settings
from ptogen.runner.sites import Locator, Site

_MOST_BYTES = 1 << 30


@dataclass(frozen=True)
class Dump:
    """A tile that one pass through a line wrote, or else stored. `sources` are those it read, as they were before."""

    line: int
    name: str
    value: Array
    sources: dict[str, Array]
    party: Party

    @property
    def block(self) -> int:
        return int(self.party.facts["block"])

    @property
    def core(self) -> str:
        return str(self.party.facts["core"])

    @property
    def iteration(self) -> int:
        """Counted from 0 on its core."""
        return int(self.party.facts["execution"]) - 1

    def __str__(self) -> str:
        file = self.party.site.location.file if self.party.site else ""
        shape = "x".join(map(str, self.value.shape))
        heading = f"{file}:{self.line}: {self.name}, {shape} {self.value.dtype}, at {self.party}"
        return f"{printable(heading)}\n{np.array2string(self.value, max_line_width=120)}"

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("line", "name", "block", "core", "iteration")}
        numbers = self.value if self.value.dtype.kind in "iub" else self.value.astype(np.float64)
        listed = numbers.astype(object)
        listed[~np.isfinite(numbers)] = None  # JSON has no spelling for them
        return fields | {"dtype": str(self.value.dtype), "value": listed.tolist()}


def dumps(replay: Replay, locator: Locator, settings: Settings, *, must_exist: bool) -> list[Dump]:
    found: list[Dump] = []
    ran: set[int] = set()
    # The author of a Triton function has never seen its IR.
    by_origin = locator.input.name.endswith(".ttir") and not os.path.isfile(locator.input.name)
    for number in range(len(replay)):
        journal = replay.journal(number)
        addresses = np.unique(journal.accesses["site"]).tolist()
        located = locator.locate(addresses)
        sites = {address: site for address in addresses if (site := located[address])}
        lines = {
            address: (site.location.origin or site.location).line if by_origin else site.location.line
            for address, site in sites.items()
            if site.location.file == locator.input.name
        }
        ran.update(lines.values())
        calls = _calls(journal, [address for address, line in lines.items() if line in settings.dump], settings)
        probes = [_probe(access) for results, sources in calls for access in results + sources]
        if sum(probe.size for probe in probes) + sum(each.value.nbytes for each in found) > _MOST_BYTES:
            raise ArgumentError("these dumps would take over 1 GiB; narrow them to a block or an iteration")
        copies = replay.probe(number, probes)
        for results, sources in calls:
            address = results[0]["site"]
            found += _dumps_of(results, sources, lines[address], sites[address], copies)
    for line in settings.dump if must_exist else ():
        if line not in ran:
            nearest = ", ".join(map(str, sorted(sorted(ran, key=lambda each: abs(each - line))[:3])))
            raise ArgumentError(
                f"line {line} ran no instruction to dump" + f"; the nearest that did: {nearest}" * bool(ran)
            )
    if must_exist and not found:
        raise ArgumentError("no pass through these lines is in the chosen block and iteration, which count from 0")
    return found


def _calls(
    journal: Journal, sites: list[int], settings: Settings
) -> list[tuple[list[JournalAccess], list[JournalAccess]]]:
    """For each call, the last write of each tile and the first read of each; a store's results are what it reads."""
    accesses = journal.accesses
    chosen = np.isin(accesses["site"], sites) & np.isin(accesses["use"], (Use.READ, Use.WRITE))
    chosen &= (accesses["memory"] >= 0) | (accesses["pipe"] == 0)
    if settings.dump_block is not None:
        chosen &= accesses["block"] // journal.devices == settings.dump_block
    if settings.dump_iteration is not None:
        chosen &= accesses["execution"] == settings.dump_iteration + 1
    written: dict[object, dict[object, JournalAccess]] = defaultdict(dict)
    read: dict[object, dict[object, JournalAccess]] = defaultdict(dict)
    for access in journal.select(chosen):
        tile, results = (access.memory, access.tile[0]), written[access.call]
        if access["use"] == Use.WRITE:
            results[tile] = access
        elif tile not in results or results[tile]["step"] == access["step"]:
            read[access.call].setdefault(tile, access)
    calls = ((list(results.values()), list(read[call].values())) for call, results in written.items())
    return [(results, sources) if results else (sources, []) for results, sources in calls]


def _probe(access: JournalAccess) -> Probe:
    start, shape = access.tile
    return Probe(access.number, start - access.origin + shape.span[0], shape.span[1] - shape.span[0])


def _dumps_of(
    results: list[JournalAccess], sources: list[JournalAccess], line: int, site: Site, copies: dict[Probe, Array]
) -> Iterator[Dump]:
    def value(access: JournalAccess) -> Array:
        shape, dtype = access.tile[1], element_type(access, site)
        offsets = shape.bit_offsets(np.arange(shape.rows * shape.cols)).reshape(shape.rows, -1) - 8 * shape.span[0]
        if shape.dtype is None and not shape.order and dtype is not None and shape.cols % dtype.itemsize == 0:
            return decoded(copies[_probe(access)], offsets[:, :: dtype.itemsize], 8 * dtype.itemsize, dtype)
        return decoded(copies[_probe(access)], offsets, shape.bits, dtype)

    inputs = {operand_name(each, site): value(each) for each in sources}
    for result in results:
        yield Dump(line, operand_name(result, site), value(result), inputs, Party(site, result.facts))
