"""Places in the input, and the errors and warnings that point at them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from typing import Literal, NamedTuple

_EXCERPT_WIDTH = 160
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class Source:
    """An input's name and text."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self.loc_aliases: dict[str, str] = {}

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line_text(self, line: int) -> str:
        start = self.line_starts[line - 1]
        end = self.text.find("\n", start)
        return self.text[start:] if end < 0 else self.text[start:end]

    def shown(self, location: Location) -> Location:
        """Where a message about this place points."""
        return location

    def at_line(self, line: int, column: int = 1) -> Location:
        return Location(self, self.line_starts[min(max(line, 1), len(self.line_starts)) - 1] + column - 1)


class TracedSource(Source):
    """IR that was made from Python, which is all that the user has seen."""

    def shown(self, location: Location) -> Location:
        import linecache

        origin = location.origin
        lines = linecache.getlines(origin.file) if origin else []
        if not origin or not 0 < origin.line <= len(lines):
            return location
        column = min(max(origin.column, 1), len(lines[origin.line - 1]))
        return Source(origin.file, "".join(lines)).at_line(origin.line, column)


class Origin(NamedTuple):
    """The place in a front end's own source that a `loc(...)` names."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Location:
    """An offset into a source. Lines and `loc(...)` are worked out only when something is reported."""

    __slots__ = ("loc", "offset", "source")

    def __init__(self, source: Source, offset: int, loc: str = "") -> None:
        self.source = source
        self.offset = offset
        self.loc = loc

    @property
    def file(self) -> str:
        return self.source.name

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.offset)

    @property
    def column(self) -> int:
        return self.offset - self.source.line_starts[self.line - 1] + 1

    @property
    def origin(self) -> Origin | None:
        if not self.loc:
            return None
        from ptogen.common.origins import first_place

        place = first_place(self.loc, self.source.loc_aliases)
        return Origin(*place) if place else None

    def excerpt(self) -> str:
        """The source line with a caret under this place, cut to a readable width."""
        text, caret = printable(self.source.line_text(self.line)), self.column - 1
        if caret > _EXCERPT_WIDTH - 20:
            text, caret = "..." + text[caret - 40 :], 43
        if len(text) > _EXCERPT_WIDTH:
            text = text[: _EXCERPT_WIDTH - 3] + "..."
        return f"{self.line:>5} | {text}\n{'':>5} | {' ' * caret}^"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


NOWHERE = Location(Source("<generated>", ""), 0)


class Diagnostic(NamedTuple):
    severity: Literal["error", "warning", "note"]
    location: Location
    message: str
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        # Front ends show only the first line, so their own place goes on it.
        place = self.location.source.shown(self.location)
        origin = place.origin
        text = printable(f"{place}: {self.severity}: {self.message}{f' (from {origin})' if origin else ''}")
        excerpt = [place.excerpt()] if place.source.text else []
        return "\n".join([text, *excerpt, *map(str, self.notes)])


class CompileError(Exception):
    """The input is refused. `diagnostics` holds every error that was found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class CompileWarning(UserWarning):
    """The input compiles, but a device may refuse it or do something else than it says."""


def error(location: Location, message: str, *notes: Diagnostic) -> CompileError:
    return CompileError([Diagnostic("error", location, message, notes)])


def note(location: Location, message: str) -> Diagnostic:
    return Diagnostic("note", location, message)


def printable(text: str) -> str:
    """Blanks control characters, so that an input cannot drive the terminal that shows it."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """ "; did you mean ...?" where a known name is close to the word, else nothing."""
    from difflib import get_close_matches

    names = list(known)
    swapped = [name for name in names if sorted(name) == sorted(word) and name != word]  # too short to be "close"
    close = get_close_matches(word[:80], names, n=1, cutoff=0.75) or swapped
    return f"; did you mean '{close[0]}'?" if close else ""
