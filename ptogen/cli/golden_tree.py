"""A tree of inputs, each beside the C++ that it must give (`NAME.cpp`) and its flags (`NAME.flags`)."""

import difflib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ptogen.cli.flags import flags_of, options_from, parse_flags
from ptogen.cli.flags_file import flags_beside, read_flags_file
from ptogen.cli.results import Record, file_record, refusal_record
from ptogen.common.diagnostics import CompileError, Source, printable
from ptogen.common.errors import OverwriteError
from ptogen.common.files import INPUT_SUFFIXES, beside, inputs_under, read_source, write_atomically
from ptogen.compiler import compile_file
from ptogen.emitter.program import Program
from ptogen.options import Options
from ptogen.overwriting import Outputs, is_ours

Status = Literal["ok", "updated", "deleted", "differs", "missing", "stale", "over budget", "error"]
_SHOWN_LINES = 60


class Verdict(NamedTuple):
    path: Path
    status: Status
    detail: str = ""
    compiled: Record | None = None  # the compiler's errors and warnings

    @property
    def ok(self) -> bool:
        return self.status in ("ok", "updated", "deleted")

    def to_json(self) -> Record:
        record = (self.compiled or file_record(str(self.path))) | {"status": self.status}
        failure = {"kind": "golden", "lines": [], "message": str(self), "file": str(self.path)}
        return record | {"findings": [] if self.ok or record["refused"] else [failure]}

    def __str__(self) -> str:
        return f"{self.status}: {self.path}" + (f"\n{self.detail}" if self.detail else "")


def stale_files(root: Path) -> list[Verdict]:
    """Goldens and flags whose input is gone. Any other C++ in the tree is the user's own, and so are its flags."""
    wanted = {beside(source, ".cpp") for source in inputs_under(root)}
    found = [path for path in inputs_under(root, (".cpp", ".flags")) if path.with_suffix(".cpp") not in wanted]
    return [Verdict(path, "stale") for path in found if _belongs_to_a_golden(path)]


def _belongs_to_a_golden(path: Path) -> bool:
    golden = path.with_suffix(".cpp")
    if golden.exists() and not is_ours(golden):
        return False
    try:
        return path == golden or bool(read_flags_file(path).given)
    except CompileError:  # another tool's flags
        return False


def options_beside(source: Path) -> Options:
    stored = flags_beside(source)
    return options_from(stored) if stored else Options()


def _over_budget(source: Path) -> str:
    """What is wrong with the run that a `--max-cycles` in the flags file asks for."""
    stored = flags_beside(source)
    if not (stored and stored.max_cycles):
        return ""
    from ptogen.cli.run_many import run_kernels

    vars(stored).update(isa=None, cores=None, include_dirs=[], defines=[], supply=[], given=set())
    failed = (each for each in run_kernels(stored, str(source)) if each.record["refused"] or each.record["findings"])
    return "\n".join(message for each in failed for message in each.messages)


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
        verdict = _compared(golden, program, options, structural)
        if update and not verdict.ok:
            Outputs([source]).claim_derived(golden)
        overrun = _over_budget(source)
    except CompileError as failure:
        return Verdict(source, "error", str(failure), refusal_record(str(source), failure))
    except OverwriteError as failure:
        return Verdict(source, "error", str(failure))
    if update and takes_flags:
        write_atomically(flags_file, shlex.join(flags) + "\n")
    if update and not verdict.ok:
        write_atomically(golden, program.cpp)
        verdict = Verdict(golden, "updated")
    if overrun and verdict.ok:
        verdict = Verdict(source, "over budget", overrun)
    return verdict._replace(compiled=file_record(str(source), program.warnings))


def _compared(golden: Path, program: Program, options: Options, structural: bool) -> Verdict:
    if not golden.exists():
        return Verdict(golden, "missing")
    old, new = read_source(golden), Source(f"{program.module.location.file}.cpp", program.cpp)
    lines = [] if old.text == new.text else _differences(old, new, options._replace(arch=program.arch), structural)
    more = [f"... and {len(lines) - _SHOWN_LINES} more lines"] * (len(lines) > _SHOWN_LINES)
    return Verdict(golden, "differs" if lines else "ok", "\n".join(map(printable, lines[:_SHOWN_LINES] + more)))
