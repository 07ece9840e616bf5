"""The emulator with nothing but a compiler and its headers."""

import re
import subprocess
from pathlib import Path

import pytest
from support.cpp_programs import build

ROOT = Path(__file__).parents[2]


def test_the_example_runs_and_names_the_lines_of_a_race(tmp_path):
    program = build(ROOT / "examples/cpp/main.cpp", tmp_path / "square", "-O0")
    right = subprocess.run([program], capture_output=True, text=True)
    assert (right.returncode, re.sub(r".*ASan doesn't fully support makecontext.*\n", "", right.stderr)) == (0, "")
    assert right.stdout.startswith("values right, findings: 0")

    racing = subprocess.run([program, "--forget-a-flag"], capture_output=True, text=True)
    kernel = (ROOT / "examples/cpp/square_plus_one.cpp").read_text().splitlines()
    store, matmul = (
        kernel.index(f"    {call};") + 1 for call in ("TSTORE(output, product)", "TMATMUL(product, left, right)")
    )
    assert racing.returncode == 1
    assert f"square_plus_one.cpp:{store}: error: race: TSTORE on FIX reads" in racing.stderr
    assert f"square_plus_one.cpp:{matmul}: note: TMATMUL writes" in racing.stderr


@pytest.mark.parametrize("flags", ["-O0", pytest.param("-std=c++20 -O2", marks=pytest.mark.slow)])
def test_machine_driven_from_cpp(tmp_path, flags):
    program = build(Path(__file__).with_name("header_only_test.cpp"), tmp_path / "machine", *flags.split())
    done = subprocess.run([program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(": yes\n") == 9, done.stdout + done.stderr
