"""Written for a device, with no word of ptogen. `ptogen exec` runs it on the emulator."""

import torch
import torch_npu  # noqa: F401 - it brings the device
import triton
import triton.language as tl


@triton.jit
def square(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, mask=at < n)
    tl.store(out + at, value * value, mask=at < n)


x = torch.randn(10_000, device="npu")
out = torch.empty_like(x)
square[(triton.cdiv(len(x), 1024),)](x, out, len(x), BLOCK=1024)
torch.testing.assert_close(out, x * x)
