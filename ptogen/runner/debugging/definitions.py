"""The lines that give an instruction its offsets, shapes and scalars, which the emulator never sees run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ptogen.common.diagnostics import CompileError, Location
from ptogen.cxx.source import CoreKind
from ptogen.ir.nodes import Operation, Value
from ptogen.runner.debugging.journal import Journal, JournalAccess, Use
from ptogen.runner.sites import Locator, Site

_MOST_SCALAR_READS = 64


class Definitions:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._operations: dict[Operation, list[Operation]] = {}
        self._located: set[Journal] = set()

    def site(self, access: JournalAccess) -> Site | None:
        if access.journal not in self._located:  # all at once, since each look-up starts a process
            self._located.add(access.journal)
            self._locator.locate(np.unique(access.journal.accesses["site"]).tolist())
        return self._locator.locate([access["site"]])[access["site"]]

    def lines(self, site: Site | None) -> tuple[Location, ...]:
        if not site:
            return ()
        if site.operation:
            operations = [site.operation, *self._as_written.get(site.location.offset, ())]
            found = [each.location for operation in operations for each in self._behind(operation)]
        else:
            found = [self._locator.source.location(None, line) for line in self._lines_behind(site.cpp_line)]
        by_line = {each.line: each for each in found if each.file == site.location.file}
        return tuple(by_line[line] for line in sorted(by_line.keys() - {site.location.line}))

    def scalar_sources(self, access: JournalAccess) -> list[JournalAccess]:
        """The scalar loads, since this call last ran, on the lines that define its operands."""
        journal, accesses = access.journal, access.journal.accesses
        reads = journal.scalar_reads[: journal.scalar_reads.searchsorted(access.number)][-_MOST_SCALAR_READS:]
        reads = reads[(accesses["block"][reads] == access["block"]) & (accesses["core"][reads] == access["core"])]
        site = self.site(access) if reads.size else None
        if not site:
            return []
        feeding = self._behind(site.operation) if site.operation else []
        lines = {site.cpp_line, *(() if site.operation else self._lines_behind(site.cpp_line))}
        since = self._previous_call(access, int(reads[0]))
        found: dict[int, list[JournalAccess]] = {}
        for read in (JournalAccess(journal, int(number)) for number in reads[::-1]):
            other = self.site(read)
            is_earlier = read["sequence"] < access["sequence"] and read["site"] != access["site"]
            is_fresh = read["sequence"] > since or read["site"] not in found
            if is_earlier and is_fresh and other and (other.cpp_line in lines or other.operation in feeding):
                found.setdefault(read["site"], []).append(read)
        return [read for group in found.values() for read in group]

    @staticmethod
    def _previous_call(access: JournalAccess, first: int) -> int:
        recent = access.journal.accesses[first : access.number]
        same = (recent["site"] == access["site"]) & (recent["block"] == access["block"]) & (recent["use"] != Use.READ)
        return int(recent["sequence"][same & (recent["sequence"] < access["sequence"])].max(initial=0))

    def _behind(self, operation: Operation) -> list[Operation]:
        if operation not in self._operations:
            found: dict[Operation, None] = {}
            values, seen = list(operation.operands), set(operation.operands)
            while values:
                for definition, inputs in self._defining(values.pop()):
                    found[definition] = None
                    values += (fresh := [each for each in inputs if each not in seen])
                    seen.update(fresh)
            self._operations[operation] = list(found)
        return self._operations[operation]

    def _defining(self, value: Value) -> Iterator[tuple[Operation, list[Value]]]:
        owner = value.op or (value.block.parent if value.block else None)
        if owner is None or owner.name == "func.func":
            return
        is_counter = owner.name == "scf.for" and value is owner.body.arguments[0]
        yield owner, owner.operands[:3] if is_counter else owner.operands
        for block in () if is_counter else (block for region in owner.regions for block in region):
            yield from ((last, last.operands) for last in block.ops[-1:] if last.operands)
        yield from ((each, each.operands) for each in self._resizes.get(value, ()))

    @cached_property
    def _as_written(self) -> dict[int, list[Operation]]:
        """The ops of PTO input by their offsets, before folding has merged their constants and dropped lines."""
        from ptogen import dialects

        try:
            return {each.location.offset: [each] for each in dialects.parse(self._locator.input).walk()}
        except CompileError:  # it is above the PTO level
            return {}

    @cached_property
    def _resizes(self) -> dict[Value, list[Operation]]:
        found = defaultdict(list)
        for operation in dict.fromkeys((self._locator.origins or {}).values()):
            if operation.name == "pto.set_validshape":
                found[operation.operands[0]].append(operation)
        return found

    def _lines_behind(self, line: int) -> set[int]:
        found: set[int] = set()
        lines = [line]
        while lines:
            lines += (fresh := self._cpp_definitions.get(lines.pop(), set()) - found)
            found |= fresh
        return found

    @cached_property
    def _cpp_definitions(self) -> dict[int, set[int]]:
        """For each line of C++ input, those that declare or assign the variables and type aliases that it names."""
        from ptogen.cxx import reader

        source = self._locator.source
        unit, kinds = reader.read(source, CoreKind.UNIFIED), reader.Kind
        main = unit.translation_unit.spelling
        named: dict[int, set[object]] = defaultdict(set)
        defined: dict[object, set[int]] = defaultdict(set)
        with reader.interrupts_deferred():
            own = (each for each in unit.declarations() if each.location.file.name == main)
            for cursor in (inner for outer in own for inner in reader.descendants(outer)):
                target = cursor.referenced if reader.kind_of(cursor) in (kinds.DECL_REF_EXPR, kinds.TYPE_REF) else None
                if target is None or not target.location.file or target.location.file.name != main:
                    continue
                if reader.kind_of(target) not in (kinds.VAR_DECL, kinds.TYPE_ALIAS_DECL, kinds.TYPEDEF_DECL):
                    continue
                key, line = target.location.offset, cursor.location.line
                named[line].add(key)
                defined[key].update(range(target.extent.start.line, target.extent.end.line + 1))
                name = rf"\b{re.escape(target.spelling)}\b(\[[^]]*\])*"
                if re.search(rf"TASSIGN\({name}|{name}( ?[-+*/%&|^]?=(?!=)|\.SetValid)", source.file.line_text(line)):
                    defined[key].add(line)
        return {line: set().union(*(defined[key] for key in keys)) for line, keys in named.items()}
