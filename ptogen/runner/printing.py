"""Writes what a kernel printed, with the name, line and iteration of each printed tile."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

from ptogen.common.diagnostics import printable
from ptogen.runner.findings import Party
from ptogen.runner.sites import Locator


def print_held_output(runs: Sequence[dict[str, Any]], locator: Locator) -> None:
    if pieces := [piece for run in runs for piece in run.pop("output", ())]:
        sys.stdout.writelines(_texts(pieces, locator))
        sys.stdout.flush()


def _texts(pieces: list[Any], locator: Locator) -> Iterator[str]:
    sites = locator.locate(piece["site"] for piece in pieces if isinstance(piece, dict))
    for piece in pieces:
        if isinstance(piece, str):
            yield piece
        elif site := sites[piece["site"]]:
            names = [f"%{value.name}" for value in site.operation.operands[:1] if value.name] if site.operation else []
            party = Party(site, piece | {"pipe": None, "action": " ".join(["of", *names]) * bool(names)})
            yield printable(f"{site.location.file}:{site.location.line}: {party}") + "\n"
