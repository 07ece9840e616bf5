"""Audits the public model kernels on generated data, and counts the patterns and the instructions that they explain."""

import argparse
import json
from collections import Counter
from pathlib import Path

from corpus import CORPUS, Row, model_rows

from ptogen.audit.explanation import explain
from ptogen.audit.patterns import PATTERNS
from ptogen.audit.summary import summarise
from ptogen.cli.batch import each
from ptogen.cli.flags import parse_flags
from ptogen.runner import generate_inputs
from ptogen.runner.loading import load_file


def audit(row: Row) -> Row:
    kernel = load_file(CORPUS / row["path"], parse_flags(row["flags"].split()))
    inputs = generate_inputs(kernel)
    return summarise(explain(kernel, list(inputs.arguments().values()), inputs.blocks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth kernel")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--save", type=Path, metavar="OUT.json", help="keep every audit")
    arguments = parser.parse_args()
    audits = list(each(audit, model_rows()[:: arguments.every], arguments.jobs))
    if arguments.save:
        arguments.save.write_text(json.dumps(audits))
    regions = [one["regions"] for one in audits]
    kernels = Counter(name for own in regions for name in {p["pattern"] for each in own for p in each["patterns"]})
    print("| Pattern | Kernels |\n|---|--:|")
    for pattern in sorted(PATTERNS, key=lambda pattern: -kernels[pattern.name]):
        print(f"| {pattern.name} | {kernels[pattern.name]} |")
    explained, total = (sum(one[key] for one in audits) for key in ("explained", "instructions"))
    print(f"{len(audits)} kernels; {explained} of {total} instructions explained ({explained / total:.0%})")
    left = Counter(item["instruction"] for own in regions for region in own for item in region["unexplained"])
    print("most often unexplained:", ", ".join(f"{name} {count}" for name, count in left.most_common(12)))


if __name__ == "__main__":
    main()
