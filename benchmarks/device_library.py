"""Runs the public model kernels on our instruction library and on one from a folder, and compares them."""

import argparse
import os
import random
import re
import statistics
import time
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from corpus import CORPUS, Row, model_rows
from model_kernels import run

from ptogen.cli import batch
from ptogen.cli.flags import parse_flags
from ptogen.common.diagnostics import CompileError
from ptogen.compiler import compile_file
from ptogen.runner import ArgumentError, Report, generate_inputs
from ptogen.runner.debugging.comparison import compare
from ptogen.runner.loading import load_program


def measure(isa: str, row: Row) -> Row:
    result: Row = {"path": row["path"]}
    try:
        program = compile_file(CORPUS / row["path"], parse_flags(row["flags"].split()))
        ours = load_program(program, isa="")
        inputs = generate_inputs(ours)
        our_arrays, our_report = run(ours, inputs)
    except (CompileError, ArgumentError) as error:
        return result | {"verdict": "does not run on ours", "detail": str(error)}
    if any(each.kind != "uninitialized" for each in our_report.findings):  # such bytes are the same on both
        return result | {"verdict": "has findings on ours", "detail": findings(our_report)}
    start = time.perf_counter()
    try:
        theirs = load_program(program, isa=isa)
    except CompileError as error:
        return result | {"verdict": "does not build", "detail": str(error)}
    result["build"] = time.perf_counter() - start
    their_arrays, their_report = run(theirs, inputs)
    if places(their_report) != places(our_report):
        detail = f"{findings(their_report) or 'none'}, against {findings(our_report) or 'none'}"
        return result | {"verdict": "has other findings", "detail": detail}
    ends: Counter[str] = Counter()
    for report in our_report, their_report:
        ends |= Counter({array["name"]: array["end"] for array in report.arrays if array["stores"]})
    pairs = {name: (written(their_arrays[name], end), written(our_arrays[name], end)) for name, end in ends.items()}
    unequal = {name: pair for name, pair in pairs.items() if pair[0].tobytes() != pair[1].tobytes()}
    wrong = [found.message for name, pair in unequal.items() if (found := compare(name, *pair, None, None))]
    verdict = "differs" if wrong else "same within tolerance" if unequal else "same bytes"
    verdict += ", and stores never-written bytes on both" * bool(our_report.findings)
    return result | {"verdict": verdict, "detail": "; ".join(wrong)}


def written(array: Any, end: int) -> Any:
    return np.ravel(array)[: -(-end // array.itemsize)]


def places(report: Report) -> set[tuple[str, int]]:
    return {(each.kind, each.lines[0]) for each in report.findings}


def findings(report: Report) -> str:
    return "; ".join(f"{each.rule}@{each.lines}: {each.message}" for each in report.findings[:2])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("isa", nargs="?", default=os.environ.get("PTOGEN_ISA"), help="as for --isa")
    parser.add_argument("--arch", choices=["a3", "a5"], help="only this generation's kernels")
    parser.add_argument("--sample", type=int, default=0, help="only this many kernels, in a fixed random order")
    parser.add_argument("--skip", type=int, default=0, help="leave out this many first")
    parser.add_argument("--match", default="", help="only paths that match this pattern")
    parser.add_argument("--jobs", type=int, default=None, help="worker processes; one for each core by default")
    options = parser.parse_args()
    if not options.isa:
        return print("nothing to compare with: name a library's folder, or set PTOGEN_ISA")
    rows = [row for row in model_rows() if options.arch in (None, "a5" if "a5" in row["flags"] else "a3")]
    random.Random(0).shuffle(rows)
    rows = [row for row in rows if re.search(options.match, row["path"])][options.skip :][: options.sample or None]
    results = []
    for result in batch.each(partial(measure, options.isa), rows, options.jobs):
        results.append(result)
        if result["detail"]:
            print(f"{result['path']}: {result['verdict']}: {result['detail'].splitlines()[0]}", flush=True)
    for verdict, count in Counter(each["verdict"] for each in results).most_common():
        print(f"{count} of {len(results)}: {verdict}")
    if builds := [each["build"] for each in results if "build" in each]:
        print(f"to build on the library: median {statistics.median(builds):.2f} s, at most {max(builds):.2f} s")


if __name__ == "__main__":
    main()
