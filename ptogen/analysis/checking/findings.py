"""What the static check reports."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Literal, NamedTuple

from ptogen.common.diagnostics import Diagnostic, note
from ptogen.ir.nodes import Operation
from ptogen.target import Core, Pipe

Kind = Literal["race", "deadlock", "flag-misuse", "needless-sync", "undecided"]


class Finding(NamedTuple):
    """A fault in some run, unless it is not `certain`. `op` is where it shows, and `notes` name the other parties."""

    kind: Kind
    is_error: bool
    op: Operation
    message: str
    notes: tuple[tuple[Operation, str], ...] = ()
    certain: bool = True
    gap: tuple[Pipe, Pipe, Core] | None = None  # for a race: the order that is missing, from pipe to pipe
    cure: str = ""

    @property
    def identity(self) -> Hashable:
        """Equal for the same fault in two iterations or runs."""
        return self.kind, self.op.location.offset, *(op.location.offset for op, _ in self.notes[:1])

    @property
    def subject(self) -> Hashable:
        """Equal for the races of one instruction with one pipe, of which the nearest in each direction is reported."""
        if self.gap is None:
            return self.identity
        at = self.op.location.offset
        return self.kind, self.is_error, at, self.gap, self.notes[0][0].location.offset < at

    @property
    def lines(self) -> list[int]:
        return sorted({op.location.line for op in (self.op, *(op for op, _ in self.notes))})

    @property
    def diagnostic(self) -> Diagnostic:
        notes = tuple(note(op.location, text) for op, text in self.notes)
        return Diagnostic(
            "error" if self.is_error else "warning", self.op.location, f"{self.kind}: {self.message}", notes
        )

    def __str__(self) -> str:
        return str(self.diagnostic) + f"\n      = cure: {self.cure}" * bool(self.cure)

    def undecided(self) -> Finding:
        return self._replace(kind="undecided", is_error=False, message=f"cannot rule out that {self.message}")
