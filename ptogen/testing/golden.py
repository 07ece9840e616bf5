"""A tree of inputs, each beside the C++ that it must give (`NAME.cpp`) and its flags (`NAME.flags`)."""

import difflib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ptogen.cli.flags import flags_of, parse_flags
from ptogen.cli.terminal import UsageError
from ptogen.compiler import compile_file
from ptogen.diagnostics import CompileError, Source, error, printable
from ptogen.files import INPUT_SUFFIXES, beside, inputs_under, read_source, write_atomically
from ptogen.options import Options

Status = Literal["ok", "updated", "differs", "missing", "stale", "error"]
_SHOWN_LINES = 60


class Verdict(NamedTuple):
    path: Path
    status: Status
    detail: str = ""

    @property
    def ok(self) -> bool:
        return self.status in ("ok", "updated")

    def __str__(self) -> str:
        return f"{self.status}: {self.path}" + (f"\n{self.detail}" if self.detail else "")


def stale_files(root: Path) -> list[Verdict]:
    """Goldens and flags whose input is gone."""
    wanted = {beside(source, suffix) for source in inputs_under(root) for suffix in (".cpp", ".flags")}
    found = (path for path in root.rglob("*") if path.suffix in (".cpp", ".flags") and path not in wanted)
    return [Verdict(path, "stale") for path in sorted(found)]


def options_beside(source: Path) -> Options:
    """The flags file holds what would follow `ptogen compile`, on any number of lines, with `#` comments."""
    path = beside(source, ".flags")
    if not path.exists():
        return Options()
    flags = read_source(path)
    try:
        return parse_flags(shlex.split(flags.text, comments=True))
    except (UsageError, ValueError) as failure:
        raise error(flags.at_line(1), str(failure)) from None


def _differences(old: Source, new: Source, options: Options, structural: bool) -> list[str]:
    if not structural:
        return list(difflib.unified_diff(old.text.splitlines(), new.text.splitlines(), old.name, new.name, lineterm=""))
    from ptogen.diff.files import diff_sources
    from ptogen.diff.steps import Scope

    return "\n".join(map(str, diff_sources(old, new, options, Scope()))).splitlines()


def check_golden(source: Path, *, update: bool = False, structural: bool = False, flags: Sequence[str] = ()) -> Verdict:
    """A structural check passes, and an update leaves alone, a golden that differs only in spelling.

    `flags` are for an input with no flags file, and an update writes them to one.
    """
    golden, flags_file = beside(source, ".cpp"), beside(source, ".flags")
    takes_flags = bool(flags) and not flags_file.exists()
    twins = [each for suffix in INPUT_SUFFIXES if (each := beside(source, suffix)).exists() and each != source]
    if twins:
        return Verdict(source, "error", f"it shares its golden with {twins[0].name}; rename one of them")
    try:
        options = parse_flags(flags) if takes_flags else options_beside(source)
        if flags and not takes_flags and flags_of(options) != list(flags):
            return Verdict(source, "error", f"{flags_file.name} has other flags; edit or delete that file")
        program = compile_file(source, options)
        if update and takes_flags:
            write_atomically(flags_file, shlex.join(flags) + "\n")
        if golden.exists():
            old, new = read_source(golden), Source(f"{source}.cpp", program.cpp)
            lines = (
                [] if old.text == new.text else _differences(old, new, options._replace(arch=program.arch), structural)
            )
            if not lines:
                return Verdict(golden, "ok")
            more = [f"... and {len(lines) - _SHOWN_LINES} more lines"] * (len(lines) > _SHOWN_LINES)
            verdict = Verdict(golden, "differs", "\n".join(map(printable, lines[:_SHOWN_LINES] + more)))
        else:
            verdict = Verdict(golden, "missing")
    except CompileError as failure:
        return Verdict(source, "error", str(failure))
    if not update:
        return verdict
    write_atomically(golden, program.cpp)
    return Verdict(golden, "updated")
