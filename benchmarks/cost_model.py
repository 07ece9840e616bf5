"""The cost model's estimate for an f16 GEMM on 24 cores, beside the timings that the vendor publishes for an A3.

The vendor's figures are from pto-isa, kernels/manual/a2a3/gemm_performance/README.md.
The kernel is our own, with the same tiling.
"""

from pathlib import Path

import numpy as np

import ptogen

KERNELS = Path(__file__).with_name("kernels") / "tiled.cpp"
CORES = 24
PIPES = ("M", "MTE1", "MTE2", "FIX")
# size: milliseconds, and each pipe's busy share
PUBLISHED = {
    1536: (0.0388, (0.545, 0.422, 0.722, 0.077)),
    3072: (0.2067, (0.790, 0.620, 0.909, 0.058)),
    6144: (1.5060, (0.867, 0.681, 0.952, 0.031)),
    7680: (3.1680, (0.806, 0.630, 0.984, 0.024)),
}


def main() -> None:
    kernel = ptogen.load(KERNELS, kernel="large_tile_gemm", cores="cube")
    for size, (milliseconds, shares) in PUBLISHED.items():
        a = np.ones((size, size), np.float16)
        c = np.zeros((size, size), np.float32)
        report = kernel.launch(a, a, c, size, blocks=CORES, time_limit=0)
        assert (c == size).all()
        error = report.microseconds / milliseconds / 1e3 - 1
        print(f"{size}: an estimated {report.microseconds / 1e3:.4f} ms, published {milliseconds} ({error:+.0%})")
        busy = {pipe["pipe"]: pipe["share"] for pipe in report.pipes}
        pairs = (f"{pipe} {busy[pipe]:.0%} ({share:.0%})" for pipe, share in zip(PIPES, shares, strict=True))
        print(f"  busy (published): {', '.join(pairs)}")


if __name__ == "__main__":
    main()
