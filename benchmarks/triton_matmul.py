"""Estimated cycles of a 2048^3 f16 Triton matmul against a GEMM pipelined by hand in PTO. Needs Triton."""

from pathlib import Path

import numpy as np
from inputs.triton_workloads import matmul_workload

import ptogen


def by_hand():
    workload = matmul_workload()
    out = np.zeros(workload.expected.shape, np.float16)
    kernel = ptogen.load(Path(__file__).parent / "inputs" / "hand_gemm.pto", level=3)
    report = kernel.launch(*workload.inputs, out, len(out), blocks=24)
    np.testing.assert_allclose(out, workload.expected, rtol=4e-3, atol=4e-3)
    return report.cycles


def main():
    hand = by_hand()
    print(f"by hand, 128x256x64: {hand} cycles")
    for blocks in (128, 256, 64), (128, 128, 64), (64, 64, 32):
        cycles = matmul_workload(blocks=blocks).run().cycles
        name = "x".join(map(str, blocks))
        print(f"Triton, {name}: {cycles} cycles, {cycles / hand:.2f} times those")


if __name__ == "__main__":
    main()
