"""Deletes each piece of sync from right kernels, and counts what the checker and a brute-force oracle make of that.

It takes the project's own kernels, and those of ../shared/cases where that is present.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.sync_mutants import own_kernels, right_cases, tally_case, tally_own  # noqa: E402

CASES = ROOT.parent / "shared" / "cases"
VERDICTS = ("reported", "warned", "harmless", "missed", "false")


def tallies() -> Iterator[tuple[str, Counter[str]]]:
    for path in own_kernels():
        yield f"{path.parent.name}/{path.stem}", tally_own(path)
    for folder in "manual", "scan", "auto":
        for path in right_cases(CASES / folder):
            yield f"{folder}/{path.stem}", tally_case(path)


def main() -> None:
    total: Counter[str] = Counter()
    for name, tally in tallies():
        print(f"{name:48}", ", ".join(f"{tally[verdict]} {verdict}" for verdict in VERDICTS if tally[verdict]))
        total += tally
    print(f"{total.total()} mutants:", ", ".join(f"{total[verdict]} {verdict}" for verdict in VERDICTS))


if __name__ == "__main__":
    main()
