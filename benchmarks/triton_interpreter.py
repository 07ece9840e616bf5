"""A cached Triton launch, and a softmax and a matmul with all checks on against Triton's own interpreter."""

import json
import os
import subprocess
import sys
import timeit
from functools import partial

import torch
import triton
import triton.language as tl

import ptogen


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    row, at = tl.program_id(0) * width, tl.arange(0, BLOCK)
    values = tl.load(x + row + at, mask=at < width, other=-float("inf"))
    powers = tl.exp(values - tl.max(values, 0))
    tl.store(out + row + at, powers / tl.sum(powers, 0), mask=at < width)


@triton.jit
def matmul(a, b, out, SIZE: tl.constexpr, BLOCK: tl.constexpr):
    steps = tl.arange(0, BLOCK)
    rows, columns = tl.program_id(0) * BLOCK + steps[:, None], tl.program_id(1) * BLOCK + steps[None, :]
    total = tl.full((BLOCK, BLOCK), 0, tl.float32)
    for start in range(0, SIZE, BLOCK):
        left, right = a + rows * SIZE + start + steps[None, :], b + (start + steps[:, None]) * SIZE + columns
        total = tl.dot(tl.load(left), tl.load(right), total)
    tl.store(out + rows * SIZE + columns, total)


def milliseconds(launch, repeat):
    launch()
    return 1000 * min(timeit.repeat(launch, number=1, repeat=repeat))


def workloads():
    torch.manual_seed(0)
    x, (a, b) = torch.randn(1823, 781), torch.randn(2, 1024, 1024).half()
    yield "softmax of 1823 x 781", softmax, (1823,), (x, torch.zeros_like(x), 781, 1024), x.softmax(1)
    yield "f16 matmul of 1024^3", matmul, (16, 16), (a, b, torch.zeros(1024, 1024), 1024, 64), a.float() @ b.float()


def measure(bind):
    times = {}
    for name, function, grid, arguments, expected in workloads():
        times[name] = milliseconds(partial(bind(function)[grid], *arguments), 3)
        torch.testing.assert_close(arguments[-3], expected, atol=1e-3, rtol=1e-3)
    return times


def main():
    if os.environ.get("TRITON_INTERPRET"):  # Triton chooses its interpreter when it is imported
        return print(json.dumps(measure(lambda function: function)))
    theirs = json.loads(subprocess.check_output([sys.executable, __file__], env=os.environ | {"TRITON_INTERPRET": "1"}))
    for name, ours in measure(ptogen.load).items():
        print(
            f"{name}: {ours:.1f} ms, Triton's interpreter {theirs[name]:.0f} ms, {theirs[name] / ours:.0f} times that"
        )
    with ptogen.emulate():
        x, out = torch.randn(2, 4, 60, device="npu")
        print(f"a cached launch of 4 programs: {milliseconds(lambda: softmax[(4,)](x, out, 60, BLOCK=64), 200):.2f} ms")


if __name__ == "__main__":
    main()
