"""`ptogen golden`"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from ptogen.cli import batch
from ptogen.cli.flags import add_compile_flags, flags_of, options_from, positive
from ptogen.cli.golden_tree import check_golden, stale_files
from ptogen.cli.results import add_result_arguments
from ptogen.cli.terminal import UsageError, outcome, print_diagnostic
from ptogen.common.files import inputs_under
from ptogen.overwriting import Outputs

HELP = "check or update a tree of inputs and the C++ that each must give"
OPERANDS = "PATH"
EXAMPLE = """
ptogen golden kernels/ --update --enable-insert-sync   # writes NAME.cpp and NAME.flags beside each NAME.pto
ptogen golden kernels/ --structural
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, metavar="PATH", help="a folder of inputs, or one input")
    add("--update", action="store_true", help="write the goldens that are missing or differ")
    add("--structural", action="store_true", help="compare by meaning, as `ptogen diff` does, not by text")
    add("--prune", action="store_true", help="delete the goldens and flags whose input is gone")
    add("-j", "--jobs", type=positive, metavar="N", help="check N files at a time")
    add_result_arguments(parser, "print one JSON object for each golden")
    add_compile_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    root: Path = arguments.path
    if not root.exists():
        raise UsageError(f"{root} is neither a folder nor a file")
    sources, stale = (inputs_under(root), stale_files(root)) if root.is_dir() else ([root], [])
    if not sources and (arguments.prune or not stale):
        raise UsageError(f"there are no .pto, .mlir or .ttir files under {root}")
    options = options_from(arguments)
    if options.print_after or options.report_fusion or options.dump_dir:
        raise UsageError("a golden is only C++; `ptogen compile` shows passes and fusion")
    Outputs(sources).claim_named(arguments.sarif, ".sarif")
    check = partial(check_golden, update=arguments.update, structural=arguments.structural, flags=flags_of(options))
    verdicts = list(batch.each(check, sources, arguments.jobs))
    if arguments.prune:  # last, so that a command that is refused or stopped deletes nothing
        for verdict in stale:
            verdict.path.unlink()
        stale = [verdict._replace(status="deleted") for verdict in stale]
    verdicts += stale
    for verdict in verdicts:
        arguments.results.add(verdict.to_json())
        if verdict.status != "ok" and not arguments.json:
            print(verdict)
    counts, is_good = Counter(each.status for each in verdicts), all(each.ok for each in verdicts)
    if not arguments.json:
        print(outcome(", ".join(f"{count} {status}" for status, count in counts.items()), is_good=is_good))
    if counts["missing"] or counts["differs"]:
        print_diagnostic("ptogen golden: note: --update accepts the new C++")
    return int(not is_good)
