"""Tells a slice as the parties of a finding: one for each instruction of the source, with values."""

from collections import defaultdict

import numpy as np

from ptogen.runner.debugging.definitions import Definitions
from ptogen.runner.debugging.elements import decoded, element_names, element_type, operand_name, shown
from ptogen.runner.debugging.journal import JournalAccess, Use
from ptogen.runner.debugging.provenance import Slice, Step, sources_of
from ptogen.runner.debugging.replay import Probe, Replay
from ptogen.runner.dtypes import Array
from ptogen.runner.findings import Party

Elements = tuple[JournalAccess, Array]


class Story:
    def __init__(self, replay: Replay, definitions: Definitions, traced: Slice) -> None:
        self._definitions = definitions
        self._groups: dict[object, list[Step]] = defaultdict(list)
        for step in traced.steps:
            site = definitions.site(step.access)
            place = (site.location.file, site.location.line) if site else step.access["site"]
            self._groups[place, step.access.shape.instruction, step.misses is None].append(step)
        probes = defaultdict(list)
        for first, *_ in self._groups.values():
            for access, elements in self._quoted(first):
                if probe := self._probe(access, elements):
                    probes[access.journal.launch_number].append(probe)
        self._bytes = {launch: replay.probe(launch, wanted) for launch, wanted in probes.items()}

    def parties(self) -> tuple[Party, ...]:
        sites = ((self._definitions.site(steps[0].access), steps) for steps in self._groups.values())
        return tuple(
            Party(site, steps[0].access.facts | {"action": self._action(steps)}, self._definitions.lines(site))
            for site, steps in sites
        )

    @staticmethod
    def _quoted(step: Step) -> list[Elements]:
        """One element of the step, and those that it comes from."""
        if step.misses is not None:
            return []
        if step.access["use"] == Use.READ:
            return [(step.access, step.elements)]
        elements = step.elements if step.access.shape.dtype is None and not step.sources else step.elements[:1]
        return [(step.access, elements), *sources_of(step.access, elements)]

    def _probe(self, access: JournalAccess, elements: Array) -> Probe | None:
        """For elements that make up one value of a known type."""
        dtype, offsets = element_type(access, self._definitions.site(access)), access.shape.bytes_of(elements[:16])
        if dtype is None or access.shape.bits < 8 or not dtype.itemsize == offsets.size == np.ptp(offsets) + 1:
            return None
        return Probe(access.number, access["offset"] + int(offsets[0]), dtype.itemsize)

    def _names(self, access: JournalAccess, elements: Array) -> str:
        addresses = access.start + access.shape.bytes_of(elements)
        return element_names(access, self._definitions.site(access), addresses)

    def _quote(self, access: JournalAccess, elements: Array) -> str:
        if not (probe := self._probe(access, elements)):
            return self._names(access, elements)
        memory, dtype = (
            self._bytes[access.journal.launch_number][probe],
            element_type(access, self._definitions.site(access)),
        )
        return f"{self._names(access, elements)} = {shown(decoded(memory, np.array([0]), 8 * probe.size, dtype)[0])}"

    def _action(self, steps: list[Step]) -> str:
        step, access = steps[0], steps[0].access
        if step.misses is not None:
            site = self._definitions.site(access)
            written = self._names(access, np.arange(access.shape.rows * access.shape.cols))
            if access.region:
                return f"is the nearest store; it writes {written}"
            return f"is the last to write {operand_name(access, site)}, but only {written}, so the element is older"
        result, *sources = (self._quote(*each) for each in self._quoted(step))
        verbs = {Use.READ: "reads", Use.WRITE: "writes", Use.ATOMIC: "adds atomically, giving"}
        text = f"{verbs.get(Use(access['use']), 'leaves its temporary in')} {result}"
        text += f" from {' and '.join(dict.fromkeys(sources))}" * bool(sources)
        text += ", which nothing wrote" * any(each.unwritten for each in steps)
        calls, loaded = len({(each.access.journal, each.access.call) for each in steps}), self._loaded(steps)
        remarks = [f"{calls} passes through this line feed the element"] * (calls > 1)
        remarks += [f"in all it reads {loaded}"] * bool(loaded and (calls > 1 or step.elements.size > 1))
        return text + f" ({'; '.join(remarks)})" * bool(remarks)

    def _loaded(self, steps: list[Step]) -> str:
        """The box around all that the steps take from each array."""
        by_array: dict[int, tuple[JournalAccess, list[Array]]] = {}
        for source, elements in (each for step in steps for each in step.sources if each[0].region):
            by_array.setdefault(source.origin, (source, []))[1].append(source.start + source.shape.offsets(elements))
        return " and ".join(element_names(source, None, np.concatenate(parts)) for source, parts in by_array.values())
