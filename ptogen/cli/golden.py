"""`ptogen golden`"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from ptogen.cli import batch
from ptogen.cli.flags import positive
from ptogen.cli.terminal import UsageError
from ptogen.testing.golden import check_golden, inputs_under, stale_files

HELP = "check or update a tree of inputs and the C++ that each must give"
EXAMPLE = """
ptogen golden kernels/            # NAME.pto against NAME.cpp, with the flags in NAME.flags
ptogen golden kernels/ --structural --update
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR")
    add("--update", action="store_true", help="write the goldens that are missing or differ")
    add("--structural", action="store_true", help="compare by meaning, as `ptogen diff` does, not by text")
    add("--prune", action="store_true", help="delete the .cpp and .flags files whose input is gone")
    add("-j", "--jobs", type=positive, metavar="N", help="check N files at a time")


def run(arguments: argparse.Namespace) -> int:
    root: Path = arguments.directory
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder")
    sources, stale = inputs_under(root), stale_files(root)
    if not sources and (arguments.prune or not stale):
        raise UsageError(f"there are no .pto, .mlir or .ttir files under {root}")
    if arguments.prune:
        for verdict in stale:
            verdict.path.unlink()
            print(f"deleted: {verdict.path}")
    check = partial(check_golden, update=arguments.update, structural=arguments.structural)
    verdicts = [*batch.each(check, sources, arguments.jobs), *stale * (not arguments.prune)]
    for verdict in verdicts:
        if verdict.status != "ok":
            print(verdict)
    print(", ".join(f"{count} {status}" for status, count in Counter(each.status for each in verdicts).items()))
    return int(not all(each.ok for each in verdicts))
