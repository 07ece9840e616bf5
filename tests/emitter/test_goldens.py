"""Each golden is compared with its C++, then built, run and compared with NumPy."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support.snippets import GOLDEN

from ptogen.cli.main import main

rng = np.random.default_rng(0)


def gated_halves():
    x, out = rng.standard_normal((21, 128), np.float32), np.zeros((21, 64), np.float16)
    return (x, out, 21), out, (x[:, :64] * x[:, 64:]).astype(np.float16)


def mirrored_rows():
    middle, out = np.zeros((2, 2, 64), np.float32)
    return (middle, out), out, -np.repeat(np.float32([[1], [0]]) + np.float32(0.1), 64, axis=1)


def running_total():
    values, totals = np.int32([5, 2**31 - 1, 2**31 - 1, -1, 7, 3]), np.zeros(6, np.int32)
    return (values, totals, 6, 2**31 - 2), totals, np.int32([5, -(2**31) + 3, 1, 0, 7, 10])


def transposed_product():
    a, b = rng.integers(-4, 5, (2, 32, 32)).astype(np.float16)
    out = np.zeros((32, 32), np.float32)
    return (a, b, out), out, a.astype(np.float32) @ b.astype(np.float32).T


def test_the_goldens_are_current(check_golden):
    check_golden(GOLDEN)


@pytest.mark.parametrize("source", sorted(GOLDEN.glob("*.pto")), ids=lambda path: path.stem)
def test_a_golden_computes_what_numpy_does(source, run_kernel):
    arguments, result, expected = globals()[source.stem]()
    run_kernel(source, *arguments)
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("name", ["gated_halves", "transposed_product"])
def test_a_golden_of_the_first_release_still_runs_and_compares(name, run_kernel, tmp_path):
    old = shutil.copy(Path(__file__).parent / "released" / f"{name}.cpp.txt", tmp_path / f"{name}.cpp")
    arguments, result, expected = globals()[name]()
    run_kernel(old, *arguments)
    np.testing.assert_array_equal(result, expected)
    for suffix in ".pto", ".flags":
        shutil.copy(GOLDEN / f"{name}{suffix}", tmp_path)
    assert main(["golden", str(tmp_path)]) == 1
    assert main(["golden", str(tmp_path), "--structural"]) == 0
