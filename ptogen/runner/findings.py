"""A fault that the emulator saw, told in the terms of the user's input."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ptogen.common.diagnostics import Diagnostic, Location, Source, printable
from ptogen.ir.definition import Use
from ptogen.ir.nodes import Operation, Value
from ptogen.ir.types import MultiTileType, TileType
from ptogen.runner.sites import Site

_MOST_SHOWN = 40
_CORE_NAMES = {"cube": "the cube core", "vector0": "vector core 0", "vector1": "vector core 1"}


@dataclass(frozen=True)
class Party:
    """One instruction's part in a finding. `facts` is the emulator's record of it (docs/machine-model.md).

    `definitions` are the lines that set its operands, where those matter.
    """

    site: Site | None
    facts: Mapping[str, Any]
    definitions: tuple[Location, ...] = ()

    @property
    def tile(self) -> str | None:
        """The name of the operand that holds the bytes at fault."""
        space, address = self.facts.get("space", "GM"), self.facts.get("address", 0)
        return tile_name(self.site, space, address, is_read="read" in self.facts.get("action", ""))

    @property
    def iteration(self) -> str | None:
        """The loop counters where they follow from constant bounds, else how often the line had run."""
        if self.site and self.site.in_library:  # which has loops of its own
            return None
        execution, operation = self.facts.get("execution", 0), self.site and self.site.operation
        if execution and operation and (counters := _loop_counters(operation, execution - 1)):
            return "when " + ", ".join(counters)
        in_loop = operation and any(outer.name in ("scf.for", "scf.while") for outer in operation.ancestors())
        return f"on pass {execution} through this line" if execution > 1 or (execution and in_loop) else None

    def __str__(self) -> str:
        facts = self.facts
        text = " ".join(filter(None, [name_in_input(facts.get("name", ""), self.site), facts.get("action")]))
        if "begin" in facts:
            memory = f"`{facts['array']}`" if facts.get("array") else facts.get("space", "memory")
            text += f" bytes {facts['begin']} to {facts['end']} of {memory}" + (f" ({self.tile})" if self.tile else "")
        where = [f"pipe {facts['pipe']}"] if facts.get("pipe") else []
        where += [_CORE_NAMES.get(facts["core"], f"the {facts['core']} core")] if facts.get("core") else []
        where += [f"block {facts['block']}"] if "block" in facts else []
        where += [f"device {facts['device']}"] if facts.get("device") else []
        return ", ".join(filter(None, [text, "on " * bool(where) + " of ".join(where), self.iteration]))

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in self.facts.items() if name != "site"}
        if inner := self.site and self.site.in_library:
            fields["library"] = {"file": inner.file, "line": inner.line}
        if self.definitions:
            fields["definitions"] = [each.line for each in self.definitions]
        return fields | place_to_json(self.site) | {"tile": self.tile, "iteration": self.iteration}


@dataclass(frozen=True)
class Finding:
    """`count` is how often it happened. The first party is where it showed."""

    kind: str
    rule: str
    message: str
    cure: str
    count: int
    parties: tuple[Party, ...]
    severity: Literal["error", "warning", "note"]
    input: Source

    @property
    def lines(self) -> list[int]:
        """Its lines in the input file; a party in a header has none."""
        locations = [party.site.location for party in self.parties if party.site]
        locations += [location for party in self.parties for location in party.definitions]
        return list(dict.fromkeys(location.line for location in locations if location.file == self.input.name))

    @property
    def is_up_to_library(self) -> bool:
        """A device library relies on its pipes' order within an instruction, and picks the order of its repeats."""
        places = {party.site.location if party.site and party.site.in_library else None for party in self.parties}
        return None not in places and (self.rule == "spaced-read" or (self.rule == "same-pipe" and len(places) == 1))

    def is_waived_by(self, waivers: Iterable[str]) -> bool:
        names = {f"{self.kind}:{party.site.location.line}" for party in self.parties if party.site}
        return not names.isdisjoint(waivers)

    def __str__(self) -> str:
        repeats = f" ({self.count} times)" if self.count > 1 else ""
        first = self.parties[0].site if self.parties else None
        lines = [self._at(first, self.severity, f"{self.kind}: {self.message}{repeats}")]
        lines += [printable(f"      = {party}") for party in self.parties[:1]]
        for number, party in enumerate(self.parties[:_MOST_SHOWN]):
            lines += [self._at(party.site, "note", str(party))] if number else []
            if party.site and party.site.in_library:
                note = f"in the library, {party.facts.get('name', 'it')} is issued here"
                lines.append(str(Diagnostic("note", party.site.in_library, note)))
            if party.definitions:
                numbers = ", ".join(str(each.line) for each in party.definitions)
                lines.append(f"      = its operands are set at line{'s' * (len(party.definitions) > 1)} {numbers}")
        if len(self.parties) > _MOST_SHOWN:
            lines.append(f"      = and {len(self.parties) - _MOST_SHOWN} more, which the JSON lists")
        lines += [printable(f"      = cure: {self.cure}")] if self.cure else []
        return "\n".join(lines)

    def _at(self, site: Site | None, severity: Literal["error", "warning", "note"], message: str) -> str:
        if site:
            return str(Diagnostic(severity, site.location, message))
        return printable(f"{self.input.name}: {severity}: {message}")

    def to_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("kind", "lines", "message", "rule", "cure", "count")}
        return fields | {"parties": [party.to_json() for party in self.parties]}


def with_assertion_message(finding: Finding) -> Finding:
    """In the C++ an assertion is a bare trap, and only the op knows what it says."""
    site = finding.parties[0].site if finding.kind == "crash" and finding.parties else None
    if site and site.operation and site.operation.name == "cf.assert":
        return replace(finding, message=f"an assertion failed: {site.operation.attrs['msg']}")
    return finding


def merge_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each fault at the same lines, though it showed in several builds, unrolled copies or launches."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        places = tuple(party.site and str(party.site.location) for party in finding.parties)
        is_located = places and all(places)
        key = (finding.kind, finding.rule, frozenset(places), None if is_located else finding.message)
        known = merged.get(key)
        merged[key] = replace(known, count=known.count + finding.count) if known else finding
    return list(merged.values())


def tile_name(site: Site | None, memory: str, address: int, *, is_read: bool) -> str | None:
    operation = site.operation if site else None
    if not operation:
        return None
    tiles = [
        (value, operation.definition.operand[role].use if role in operation.definition.operand else Use.NONE)
        for value, role in zip(operation.operands, operation.roles, strict=True)
        if isinstance(value.type, TileType) and _is_in(value.type, memory) and _may_hold(value, address)
    ]
    tiles = [(value, use) for value, use in tiles if use & (Use.READ if is_read else Use.WRITE)] or tiles
    return " or ".join(dict.fromkeys(f"%{value.name}" for value, _ in tiles if value.name)) or None


def name_in_input(name: str, site: Site | None) -> str:
    """A wait in the dialect is a TSYNC only in the C++, which its author need never have seen."""
    return site.operation.name.removeprefix("pto.") if name == "TSYNC" and site and site.operation else name


def place_to_json(site: Site | None) -> dict[str, Any]:
    if not site:
        return {"file": None, "line": None, "loc": None}
    origin = site.location.origin
    return {"file": site.location.file, "line": site.location.line, "loc": str(origin) if origin else None}


def _is_in(tile: TileType, memory: str) -> bool:
    return memory.lower() in (tile.space.memory.lower(), tile.space.value)


def _may_hold(tile: Value, address: int) -> bool:
    """Whether the address lies in the allocation that a tile is, or is a slot or a view of."""
    while tile.op and tile.op.name in ("pto.multi_tile_get", "pto.subview", "pto.treshape", "pto.bitcast"):
        tile = tile.op.operands[0]
    start = tile.op.optional("addr") if tile.op else None
    if start is None or start.constant is None or not isinstance(tile.type, TileType | MultiTileType):
        return True
    size = tile.type.count * tile.type.tile.bytes if isinstance(tile.type, MultiTileType) else tile.type.bytes
    return bool(0 <= address - start.constant < size)


def _loop_counters(operation: Operation, passes: int) -> list[str]:
    """The counters of the loops around an operation that has run `passes` times before; none if they are uncertain."""
    around = [outer for outer in operation.ancestors() if outer.name.startswith("scf.")]
    counters = []
    for loop in around:
        if loop.name != "scf.for":
            return []
        first, end, step = (bound.constant for bound in loop.operands[:3])
        if first is None or not step or (loop is not around[-1] and (end is None or end <= first)):
            return []
        passes, trip = (0, passes) if loop is around[-1] else divmod(passes, -((first - end) // step))
        if end is not None and first + trip * step >= end:
            return []  # its function was called more than once
        counters.append(f"%{loop.body.arguments[0].name or 'counter'} = {first + trip * step}")
    return counters[::-1]
