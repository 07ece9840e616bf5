"""Multiplies two matrices on six simulated cube cores."""

from pathlib import Path

import numpy as np

import ptogen

rng = np.random.default_rng(0)
m, n, k = 256, 384, 512
a, b = rng.standard_normal((m, k)).astype(np.float16), rng.standard_normal((k, n)).astype(np.float16)
c = np.zeros((m, n), np.float32)

kernel = ptogen.load(Path(__file__).with_suffix(".pto"), insert_sync=True)
report = kernel.launch(a, b, c, m, n, k, blocks=(m // 128) * (n // 128))

np.testing.assert_allclose(c, a.astype(np.float32) @ b.astype(np.float32), atol=1e-3)
print(f"gemm matches NumPy: {report.verdict()}")
