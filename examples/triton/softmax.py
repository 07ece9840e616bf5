"""Runs a Triton kernel on the emulator and checks it against NumPy. Needs `pip install triton`."""

import numpy as np
import triton
import triton.language as tl

import ptogen


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    c = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + c
    row = tl.load(x + at, mask=c < cols, other=float("-inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), mask=c < cols)


x = np.random.default_rng(0).standard_normal((100, 781), np.float32)
out = np.empty_like(x)
report = ptogen.load(softmax).launch(x, out, 781, BLOCK=1024, blocks=100)  # raises on a race or a stray access
np.testing.assert_allclose(out, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-4)
print(f"right, in an estimated {report.cycles} cycles")
