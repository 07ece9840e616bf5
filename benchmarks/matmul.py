"""A 512x512x512 product in 128x128x128 tiles, checks on and one thread, beside NumPy's f32 product on one thread."""

import os
import tempfile
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # read when NumPy is first imported

import numpy as np
from vector_chain import best_cpu_seconds

from ptogen.runner import load

SIZE = 512
KERNEL = """#include <pto/pto-inst.hpp>
using namespace pto;
template <typename T>
__global__ AICORE void matmul(__gm__ T* a, __gm__ T* b, __gm__ float* c) {
    using Extent = Shape<1, 1, 1, 128, 128>;
    using Steps = Stride<1, 1, 1, 512, 1>;
    Tile<TileType::Mat, T, 128, 128, BLayout::ColMajor, 128, 128, SLayout::RowMajor> staged_a, staged_b;
    TileLeft<T, 128, 128> left;
    TileRight<T, 128, 128> right;
    TileAcc<float, 128, 128> sum;
    TASSIGN(staged_a, 0);
    TASSIGN(staged_b, 65536);
    TASSIGN(left, 0);
    TASSIGN(right, 0);
    TASSIGN(sum, 0);
    for (int row = 0; row < 512; row += 128) {
        for (int col = 0; col < 512; col += 128) {
            for (int k = 0; k < 512; k += 128) {
                GlobalTensor<T, Extent, Steps> from_a(a + row * 512 + k), from_b(b + k * 512 + col);
                TLOAD(staged_a, from_a);
                TLOAD(staged_b, from_b);
                PtoSetWaitFlag<PIPE_MTE2, PIPE_MTE1>();
                TMOV(left, staged_a);
                TMOV(right, staged_b);
                PtoSetWaitFlag<PIPE_MTE1, PIPE_M>();
                k == 0 ? TMATMUL(sum, left, right) : TMATMUL_ACC(sum, sum, left, right);
                PtoSetWaitFlag<PIPE_M, PIPE_MTE2>();
            }
            GlobalTensor<float, Extent, Steps> to(c + row * 512 + col);
            PtoSetWaitFlag<PIPE_M, PIPE_FIX>();
            TSTORE(to, sum);
            PtoSetWaitFlag<PIPE_FIX, PIPE_M>();
        }
    }
}
"""


def main() -> None:
    print("rate as a share of NumPy's in f32")
    for name, dtype in ("float", np.float32), ("half", np.float16):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "matmul.cpp"
            source.write_text(KERNEL)
            kernel = load(source, kernel=f"matmul<{name}>")
        a, b = np.random.default_rng(0).standard_normal((2, SIZE, SIZE)).astype(dtype)
        wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
        out, expected = np.zeros((2, SIZE, SIZE), np.float32)
        ours, numpys = best_cpu_seconds(
            partial(kernel.launch, a, b, out, threads=1), partial(np.matmul, wide_a, wide_b, expected)
        )
        np.testing.assert_allclose(out, expected, atol=1e-3)
        print(f"{name:5}: {numpys / ours:.2f} ({ours * 1e3:.1f} against {numpys * 1e3:.1f} ms)")


if __name__ == "__main__":
    main()
