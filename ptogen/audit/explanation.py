"""Matches the library against a run, and sorts what it finds into regions and advice."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

from ptogen.audit.outline import Loop, read_outline
from ptogen.audit.pattern import Match, Pattern
from ptogen.audit.patterns import PATTERNS
from ptogen.audit.recording import Recording, Statement
from ptogen.common.diagnostics import Location
from ptogen.cxx.source import CoreKind
from ptogen.runner import Kernel, Report
from ptogen.runner.kernel import Blocks, Launchable
from ptogen.runner.machine import launching_through


def lines_of(statements: Iterable[Statement]) -> list[int]:
    return sorted({each.location.line for each in statements})


class Sighting(NamedTuple):
    pattern: Pattern
    statements: list[Statement]
    saving: int

    @property
    def lines(self) -> list[int]:
        return lines_of(self.statements)


class CodeRegion(NamedTuple):
    """A loop's own statements, or a stretch of code outside all loops."""

    core: str
    loop: Loop | None
    depth: int
    statements: list[Statement]  # without sync
    sightings: list[Sighting]
    unexplained: list[Statement]

    @property
    def busy(self) -> int:
        return sum(each.busy for each in self.statements)


def _merged(pattern: Pattern, matches: Iterable[Match]) -> list[Sighting]:
    """Matches that share a statement are one sighting."""
    groups: list[Sighting] = []
    for statements, saving in matches:
        joined = [group for group in groups if not set(group.statements).isdisjoint(statements)]
        union = dict.fromkeys([*(each for group in joined for each in group.statements), *statements])
        groups = [group for group in groups if group not in joined]
        groups.append(Sighting(pattern, list(union), max([saving, *(group.saving for group in joined)])))
    return groups


@dataclass
class Explanation:
    kernel: Kernel
    recording: Recording

    @property
    def report(self) -> Report:
        return self.recording.report

    @cached_property
    def sightings(self) -> list[Sighting]:
        # In a run that stopped early, much looks needless that is not.
        stopped = any(each.kind in ("deadlock", "timeout", "crash") for each in self.report.findings)
        patterns = [pattern for pattern in PATTERNS if not (stopped and pattern.advice)]
        return [each for pattern in patterns for each in _merged(pattern, pattern.match(self.recording))]

    @cached_property
    def advice(self) -> list[Sighting]:
        worthwhile = (each for each in self.sightings if each.saving and self.remedy(each.pattern))
        return sorted(worthwhile, key=lambda each: -each.saving)

    def remedy(self, pattern: Pattern) -> str:
        """What the author can do. A Triton kernel's chooses its blocks; a graph's tiling is the compiler's."""
        if not self.is_tensor_level:
            return pattern.advice
        return pattern.block_advice if getattr(self.kernel, "takes_grid", False) else ""

    @cached_property
    def instructions(self) -> list[Statement]:
        """The statements that did work in the run."""
        return [each for each in self.recording.statements if each.work]

    @cached_property
    def unexplained(self) -> list[Statement]:
        """A pattern that costs time says what is wrong with an instruction, not what it is for."""
        explained = {statement for each in self.sightings if not each.pattern.advice for statement in each.statements}
        # A transfer is explained by the pattern that it brings an operand to, or takes a result from.
        beside = {
            each for statement in explained for each in (*statement.producers, *self.recording.consumers[statement])
        }
        explained |= {each for each in beside if each.first.in_memory}
        return [each for each in self.instructions if each not in explained]

    @cached_property
    def regions(self) -> list[CodeRegion]:
        groups: dict[object, list[Statement]] = {}
        loops = self.recording.outline.loops
        for each in sorted(self.recording.statements, key=lambda each: (each.core, each.cpp_line)):
            stretch = each.loops[-1] if each.loops else sum(loop.last < each.cpp_line for loop in loops)
            groups.setdefault((each.core, stretch), []).append(each)
        regions = []
        for members in groups.values():
            first, inside = members[0], set(members)
            by_pattern: dict[Pattern, list[Statement]] = {}
            for sighting in self.sightings:
                by_pattern.setdefault(sighting.pattern, []).extend(inside.intersection(sighting.statements))
            here = [Sighting(pattern, own, 0) for pattern, own in by_pattern.items() if own]
            working, unexplained = [each for each in members if each.work], [e for e in self.unexplained if e in inside]
            if working or any(each.pattern.advice for each in here):
                loop = first.loops[-1] if first.loops else None
                regions.append(CodeRegion(first.core, loop, len(first.loops), working or members, here, unexplained))
        return regions

    @property
    def is_tensor_level(self) -> bool:
        return bool(self.kernel.program and self.kernel.program.launches)

    def location_of(self, loop: Loop) -> Location:
        """Where a loop starts in the user's input."""
        program = self.kernel.program
        return program.origins[loop.first].location if program else self.kernel.binary.source.file.at_line(loop.first)


def explain(kernel: Launchable, arguments: Sequence[object], blocks: Blocks = None, **keywords: Any) -> Explanation:
    is_sampled = not keywords.get("trace")
    with launching_through(lambda launch, settings: launch.run(settings, sampled=is_sampled)):
        report = kernel.check(*arguments, blocks=blocks, **keywords | {"trace": True, "profile": True})
    built: Kernel = getattr(kernel, "latest", None) or cast(Kernel, kernel)  # a Python object is built by its launch
    cores = {CoreKind(each["core"]) for each in report.pipes if each["core"] in ("cube", "vector")}
    source = built.binary.source
    return Explanation(built, Recording(report, read_outline(source, cores or {CoreKind.UNIFIED}), source.arch))
