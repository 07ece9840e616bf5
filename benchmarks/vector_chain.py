"""Four f32 vector instructions on 64x128 tiles, with checks and on one thread, beside the same NumPy expression."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ptogen.runner import load

Floats = NDArray[np.float32]
TILE_COUNTS = (128, 512, 2048)
REPEATS = 9
KERNEL = """#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void chain(__gm__ float* x, __gm__ float* y, __gm__ float* out, int tiles) {
    using View = GlobalTensor<float, Shape<1, 1, 1, 64, 128>, Stride<8192, 8192, 8192, 128, 1>>;
    Tile<TileType::Vec, float, 64, 128> a, b, c;
    TASSIGN(a, 0);
    TASSIGN(b, 32768);
    TASSIGN(c, 65536);
    for (int i = 0; i < tiles; ++i) {
        View from_x(x + i * 8192), from_y(y + i * 8192), to(out + i * 8192);
        TLOAD(a, from_x);
        TLOAD(b, from_y);
        set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        TADD(c, a, b);
        pipe_barrier(PIPE_V);
        TMUL(c, c, a);
        pipe_barrier(PIPE_V);
        TSUB(c, c, b);
        pipe_barrier(PIPE_V);
        %s;
        set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
        wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
        TSTORE(to, c);
        set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
        wait_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
    }
}
"""
LAST_STEPS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "TMULS(c, c, 0.5f)": lambda x, y: ((x + y) * x - y) * np.float32(0.5),
    "TEXP(c, c)": lambda x, y: np.exp((x + y) * x - y),
}


def best_cpu_seconds(*contenders: Callable[[], object]) -> list[float]:
    """They take turns, so that a busy host slows them alike."""

    def once(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return [min(times) for times in zip(*([once(work) for work in contenders] for _ in range(REPEATS)), strict=True)]


def main() -> None:
    print("time as a multiple of NumPy's")
    for last_step, expression in LAST_STEPS.items():
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "chain.cpp"
            source.write_text(KERNEL % last_step)
            kernel = load(source)
        for tiles in TILE_COUNTS:
            x, y, out = np.random.default_rng(0).random((3, tiles * 64, 128), np.float32)
            ours, numpys = best_cpu_seconds(
                partial(kernel.launch, x, y, out, tiles, threads=1), partial(expression, x, y)
            )
            np.testing.assert_allclose(out, expression(x, y), rtol=1e-6)
            print(f"TADD, TMUL, TSUB, {last_step:18} {tiles:5} tiles: {ours / numpys:.2f} ({ours * 1e3:.1f} ms)")


if __name__ == "__main__":
    main()
