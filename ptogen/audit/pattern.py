"""What a pattern is: its matcher, its page and its evidence, in one declaration."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ptogen.audit.recording import Recording, Statement
from ptogen.audit.sketch import Sketch
from ptogen.target import Arch


class Match(NamedTuple):
    statements: Sequence[Statement]
    saving: int = 0  # estimated cycles that following the pattern's advice would save


Matcher = Callable[[Recording], Iterable[Match]]


class Pattern(NamedTuple):
    """The meaning is inferred, the evidence observed on the emulator, and the gaps are hypotheses."""

    name: str
    confidence: Literal["high", "medium", "low"]
    match: Matcher
    sketch: Callable[[Sketch, bool], None]  # writes a kernel with the pattern, or its twin without
    meaning: str
    signature: str
    variants: str
    look_alikes: str
    limits: str
    gaps: str
    variation: str  # the one thing in which the twin differs
    advice: str = ""  # only for a pattern that costs time
    block_advice: str = ""  # the same for the author of a Triton kernel, if it lies in their hands
    arch: Arch = Arch.A3  # of its evidence

    @property
    def anchor(self) -> str:
        return self.name.lower().replace(",", "").replace(" ", "-")


def paths(recording: Recording, *stages: str) -> Iterator[list[Statement]]:
    """Statements that feed one another. A stage is a list of names with spaces between, and may end in `?`."""

    def extend(path: list[Statement], rest: Sequence[str]) -> Iterator[list[Statement]]:
        if not rest:
            yield path
            return
        names = rest[0].removesuffix("?").split()
        following = [each for each in recording.consumers[path[-1]] if each.name in names and each not in path]
        for statement in following:
            yield from extend([*path, statement], rest[1:])
        if rest[0].endswith("?") and not following:
            yield from extend(path, rest[1:])

    for first in recording.named(*stages[0].split()):
        yield from extend([first], stages[1:])


def flows(*stages: str, where: Callable[[list[Statement]], bool] = lambda path: True) -> Matcher:
    return lambda recording: (Match(path) for path in paths(recording, *stages) if where(path))
