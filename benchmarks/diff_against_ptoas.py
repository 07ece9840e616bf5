"""Compares our C++ for the public model kernels with ptoas's, leaving out sync, and counts each kind of difference."""

import argparse
import re
from collections import Counter, defaultdict

from corpus import CORPUS, HELPERS, Row, model_rows, ptoas_output

from ptogen.cli.batch import each
from ptogen.cli.flags import parse_flags
from ptogen.common.diagnostics import CompileError
from ptogen.common.files import read_source
from ptogen.diff.compare import compare
from ptogen.diff.files import read_sources
from ptogen.diff.steps import Scope


def differences(row: Row) -> list[str] | None:
    """None where ptoas refuses the kernel."""
    path = CORPUS / row["path"]
    if not path.with_suffix(".ptoas.cpp").exists():
        return None
    sides = ptoas_output(path), read_source(path)
    try:
        kernels = read_sources(*sides, parse_flags(row["flags"].split()), Scope(True), defines=HELPERS)
        return list(map(str, compare(*kernels)))
    except CompileError as failure:
        return [f"error: {failure}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth kernel")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    rows = model_rows()[:: arguments.every]
    verdicts: Counter[str] = Counter()
    examples = defaultdict(list)
    for found in each(differences, rows, arguments.jobs):
        verdicts["refused by ptoas" if found is None else "different" if found else "equal"] += 1
        for kind, text in {
            re.sub(r"[A-Z]\w+: the|\d+|, though.*| was [^ar].*", "", text.splitlines()[0]): text
            for text in reversed(found or [])
        }.items():
            examples[kind].append(text)
    for texts in sorted(examples.values(), key=len, reverse=True):
        print(f"{len(texts)} kernels, such as {texts[0]}")
    print(dict(verdicts))


if __name__ == "__main__":
    main()
