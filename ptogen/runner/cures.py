"""The emulator knows no source. Here its cures gain the lines, loops and spelling of the user's input."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ptogen.analysis.cures import Cures
from ptogen.runner.findings import Finding, Party
from ptogen.target import Core, Pipe

_CURED_WITHIN_A_CORE = (
    "between-pipes",
    "vector-barrier",
    "spaced-read",
    "same-pipe",
    "accumulator-reads",
    "scalar-write",
)


def with_placed_cures(findings: Iterable[Finding]) -> Iterator[Finding]:
    cures = Cures()
    for finding in findings:
        cure = None
        if finding.rule in _CURED_WITHIN_A_CORE and finding.cure.startswith("put "):  # else the library's scratch
            cure = _for_race(finding, cures)
        elif finding.kind == "deadlock" and _waits_for_a_later_set(finding):
            cure = "the set comes after its wait: move it up or, in a loop, also set that flag once before the loop"
        yield replace(finding, cure=cure) if cure else finding


def _for_race(finding: Finding, cures: Cures) -> str | None:
    later, earlier = finding.parties
    source, target = (Pipe[party.facts["pipe"]] for party in (earlier, later))
    if earlier.site and earlier.site.operation and later.site and later.site.operation:
        core = Core.CUBE if later.facts["core"] == "cube" else Core.VECTOR
        return cures.order(earlier.site.operation, source, later.site.operation, target, core)
    if source is not target and _stands_before(later, earlier):
        return f"{finding.cure}; if the wait then comes first in a loop, also set before the loop and wait after it"
    return None


def _waits_for_a_later_set(deadlock: Finding) -> bool:
    wait, last = deadlock.parties[0], deadlock.parties[-1]
    return last.facts["action"].startswith("would set") and _stands_before(wait, last)


def _stands_before(first: Party, second: Party) -> bool:
    if not (first.site and second.site and first.facts["core"] == second.facts["core"]):
        return False
    one, other = first.site.location, second.site.location
    return one.file == other.file and one.line < other.line
