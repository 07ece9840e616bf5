"""docs/ops.md is made from the declarations."""

import subprocess
import sys
from pathlib import Path

COMMAND = ["-m", "ptogen.dialects.pto.instructions.reference"]


def test_the_op_reference_is_current():
    root = Path(__file__).resolve().parents[2]
    written = subprocess.run([sys.executable, *COMMAND], capture_output=True, check=True, cwd=root).stdout
    assert (root / "docs/ops.md").read_bytes() == written, f"run: python {' '.join(COMMAND)} > docs/ops.md"
