"""What a trace does not show, read from the C++: where its loops are, and the types that each line works on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ptogen.cxx import reader
from ptogen.cxx.source import CoreKind, CppSource
from ptogen.diff.syntax import CppType

_LOOPS = (reader.Kind.FOR_STMT, reader.Kind.WHILE_STMT, reader.Kind.DO_STMT, reader.Kind.CXX_FOR_RANGE_STMT)


class Loop(NamedTuple):
    """Lines of the C++."""

    first: int
    last: int


@dataclass
class Outline:
    loops: set[Loop] = field(default_factory=set)
    operand_types: dict[tuple[int, str], list[str]] = field(default_factory=dict)  # by line and instruction

    def loops_around(self, line: int) -> tuple[Loop, ...]:
        """The outermost first."""
        found = (loop for loop in self.loops if loop.first <= line <= loop.last)
        return tuple(sorted(found, key=lambda loop: (loop.first, -loop.last)))


@reader.interrupts_deferred()
def read_outline(source: CppSource, cores: Iterable[CoreKind]) -> Outline:
    outline = Outline()
    for core in cores:
        unit = reader.read(source, core)
        for declaration in unit.declarations():
            if unit.location(declaration).source is not source.file:
                continue
            for cursor in reader.descendants(declaration):
                kind = reader.kind_of(cursor)
                if kind in _LOOPS:
                    outline.loops.add(Loop(cursor.extent.start.line, cursor.extent.end.line))
                elif kind == reader.Kind.CALL_EXPR and cursor.spelling.isupper():
                    types = [CppType(argument.type).name for argument in cursor.get_arguments()]
                    outline.operand_types[cursor.location.line, cursor.spelling] = types
    return outline
