"""`ptogen.explain`."""

from collections.abc import Sequence
from typing import Any

from ptogen.audit import explanation
from ptogen.audit.page import as_page
from ptogen.audit.summary import Record, as_text, summarise
from ptogen.common.errors import ArgumentError
from ptogen.common.files import StrPath, write_atomically
from ptogen.runner.kernel import Launchable


class Audit:
    """Prints as `ptogen audit` does. `report` is that of the launch, and `advice` has the most useful first."""

    def __init__(
        self,
        explained: explanation.Explanation,
        inputs: str = "",
        other_arch: Record | None = None,
        flags: Sequence[Record] = (),
    ) -> None:
        self._explained = explained
        self._summary = summarise(explained, inputs, other_arch, flags)
        self.report = explained.report
        self.advice: list[Record] = self._summary["advice"]

    def to_json(self) -> Record:
        return self._summary

    def save_html(self, path: StrPath) -> None:
        write_atomically(path, as_page(self._explained, self._summary))

    def __str__(self) -> str:
        return as_text(self._summary)


def explain(kernel: Launchable, *arguments: object, blocks: Any = None, **keywords: Any) -> Audit:
    """Launches a loaded kernel as its `check` would, and explains the run."""
    if not isinstance(kernel, Launchable):
        raise ArgumentError(
            f"ptogen.explain takes what ptogen.load returns, not a value of type {type(kernel).__name__}"
        )
    return Audit(explanation.explain(kernel, arguments, blocks, **keywords))
