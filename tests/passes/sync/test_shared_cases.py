"""The public kernels without sync run right, and as fast as their hand-synchronised twins."""

import json

import numpy as np

from ptogen.cli.flags import parse_flags
from ptogen.runner.loading import load_file


def run(path):
    case = json.loads(path.read_text())
    arrays = dict(np.load(path.with_suffix(".npz")))
    arguments = [arrays[each["array"]] if "array" in each else each["scalar"] for each in case["args"]]
    report = load_file(path.parent / case["file"], parse_flags(case["flags"])).launch(*arguments, blocks=case["blocks"])
    assert not report.warnings, path.name
    for name, expected in arrays.items():
        if name.startswith("expected_"):
            actual = arrays[name.removeprefix("expected_")]
            np.testing.assert_allclose(actual, expected, rtol=case["rtol"], atol=case["atol"], err_msg=path.name)
    return case, report


def test_every_case(shared):
    paths = sorted((shared / "cases" / "auto").glob("*.json"))
    assert paths
    for path in paths:
        case, report = run(path)
        if "compare_with" in case:
            assert report.cycles <= 1.02 * run(shared / "cases" / case["compare_with"])[1].cycles, path.name
