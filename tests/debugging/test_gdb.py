"""gdb stops on lines of the user's file, and shows locals and tiles."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
GEMM = Path(__file__).parents[2] / "examples/gemm.pto"


def test_gdb_stops_on_a_line_of_pto_and_prints_a_boxed_tile_by_rows(tmp_path):
    a = (np.arange(128 * 256) % 251).reshape(128, 256).astype(np.float16)
    np.savez(tmp_path / "in.npz", a=a, b=a.T, c=np.zeros(10, np.float32))
    lines = GEMM.read_text().splitlines()
    stop, store = (next(n for n, line in enumerate(lines, 1) if word in line) for word in ("tmatmul.acc", "tstore"))
    steps = f"break gemm.pto:{stop}\nrun\nprint step\nprint a_l1\ncontinue\n"
    words = ["--enable-insert-sync", "--data", "in.npz", "--args", *"abc", "128", "128", "256", "--gdb"]
    command = [sys.executable, "-m", "ptogen", "run", GEMM, *words]
    done = subprocess.run(command, input=steps, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert lines[stop - 1].strip() in done.stdout and "$1 = 1" in done.stdout, done.stdout + done.stderr
    assert f"[17] = {' '.join(str(int(each)) for each in a[17, 128:])}" in done.stdout
    assert f"gemm.pto:{store}:3: error: out-of-bounds" in done.stderr  # findings keep their lines
