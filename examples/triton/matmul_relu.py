"""A Triton matmul with a vector tail and ragged sizes, on both generations."""

import numpy as np
import triton
import triton.language as tl

import ptogen


@triton.jit
def matmul_relu(a, b, bias, out, M, N, K, BLOCK: tl.constexpr):
    m = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    n = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for first in range(0, K, BLOCK):
        k = first + tl.arange(0, BLOCK)
        left = tl.load(a + m * K + k[None, :], mask=(m < M) & (k[None, :] < K), other=0.0)
        right = tl.load(b + k[:, None] * N + n, mask=(k[:, None] < K) & (n < N), other=0.0)
        total = tl.dot(left, right, total)
    total += tl.load(bias + n, mask=n < N)
    tl.store(out + m * N + n, tl.maximum(total, 0.0), mask=(m < M) & (n < N))


M, N, K = 150, 100, 210
random = np.random.default_rng(0)
a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((M, K), (K, N)))
bias = random.standard_normal(N, np.float32)
for arch in ("a3", "a5"):
    out = np.zeros((M, N), np.float32)
    grid = (triton.cdiv(M, 64), triton.cdiv(N, 64))
    report = ptogen.load(matmul_relu, arch=arch).launch(a, b, bias, out, M, N, K, BLOCK=64, blocks=grid)
    np.testing.assert_allclose(out, np.maximum(a.astype(np.float64) @ b + bias, 0), atol=1e-3)
    print(f"{arch}: right, in an estimated {report.cycles} cycles")
