"""Estimated cycles with inserted sync, against the same run of the hand-synchronised twin. Needs ../shared."""

import json
import sys
from pathlib import Path

import numpy as np

from ptogen.cli.flags import parse_flags
from ptogen.runner.loading import load_file

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases"


def run(path):
    case = json.loads(path.read_text())
    arrays = np.load(path.with_suffix(".npz"))
    arguments = [arrays[each["array"]] if "array" in each else each["scalar"] for each in case["args"]]
    kernel = load_file(path.parent / case["file"], parse_flags(case["flags"]))
    return kernel.launch(*arguments, blocks=case["blocks"])


def main():
    if not CASES.is_dir():
        sys.exit(f"{CASES} is missing")
    for path in sorted((CASES / "auto").glob("*.json")):
        if twin := json.loads(path.read_text()).get("compare_with"):
            ours, theirs = run(path), run(CASES / twin)
            print(
                f"{path.stem:20} {ours.cycles:6} against {theirs.cycles:6} cycles: {ours.cycles / theirs.cycles:.3f} "
                f"with {ours.sets} against {theirs.sets} sets"
            )


if __name__ == "__main__":
    main()
