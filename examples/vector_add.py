"""Adds two vectors on four simulated cores."""

from pathlib import Path

import numpy as np

import ptogen

rng = np.random.default_rng(0)
x, y = rng.standard_normal((2, 100_000), np.float32)
out = np.zeros_like(x)

kernel = ptogen.load(Path(__file__).with_suffix(".pto"))
report = kernel.launch(x, y, out, len(x), blocks=4)

np.testing.assert_allclose(out, x + y)
print(f"vector_add matches NumPy: {report.verdict()}")
