"""Takes the softmax of each row on a simulated vector core."""

from pathlib import Path

import numpy as np

import ptogen

rng = np.random.default_rng(0)
x = rng.standard_normal((64, 256), np.float32)
out = np.zeros_like(x)

kernel = ptogen.load(Path(__file__).with_suffix(".pto"), insert_sync=True)
report = kernel.launch(x, out, len(x))

np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(axis=1, keepdims=True), rtol=1e-5)
print(f"softmax matches NumPy: {report.verdict()}")
