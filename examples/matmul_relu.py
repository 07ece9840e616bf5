"""Runs one block of a cube core and two vector cores."""

from pathlib import Path

import numpy as np

import ptogen

rng = np.random.default_rng(0)
a, b = rng.standard_normal((2, 64, 64)).astype(np.float16)
out = np.zeros((64, 64), np.float32)

kernel = ptogen.load(Path(__file__).with_suffix(".pto"), insert_sync=True)
report = kernel.launch(a, b, out)

np.testing.assert_allclose(out, np.maximum(a.astype(np.float32) @ b.astype(np.float32), 0), atol=1e-4)
print(f"matmul_relu matches NumPy: {report.verdict()}")
