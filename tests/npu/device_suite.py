"""Tests as they are written for a device. test_exec.py runs them, in a process of their own."""

import pytest
import torch
import torch_npu
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al
from triton.language.extra.cann import libdevice


@triton.jit
def scale(x, out, factor, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, mask=at < count) * factor, mask=at < count)


def scaled(x, factor):
    assert x.is_npu and x.device.type == "npu"
    out = torch.empty(x.shape, device=x.device)
    scale[(triton.cdiv(x.numel(), 64),)](x, out, factor, x.numel(), BLOCK=64, multibuffer=True)
    return out


def test_a_move_between_host_and_device_is_a_copy():
    host = torch.ones(64)
    x = host.npu()
    before = x.cpu()
    scale[(1,)](x, x, 3.0, 64, BLOCK=64)
    torch_npu.npu.synchronize()
    with pytest.raises(NotImplementedError, match="CANN's operators"):
        torch_npu.npu_rms_norm(x)
    assert (host.device.type, (x + 1).device, x.to("npu:0") is x) == ("cpu", torch.device("npu:0"), True)
    assert (host.sum(), before.sum(), x.sum()) == (64, 64, 192)


def test_the_default_device_counts_and_a_host_tensor_is_warned_of():
    with torch.device("npu"):
        x = torch.ones(64)
    with pytest.warns(UserWarning, match="`out` of scale is on the host") as caught:
        assert "tt.store" in scale[(1,)](x, torch.ones(64), 3.0, 64, BLOCK=64).asm["ttir"]
    assert not any("`x`" in str(each.message) for each in caught)


def test_a_module_trains_through_a_kernel():
    class Tripled(torch.autograd.Function):
        forward = staticmethod(lambda context, x: scaled(x, 3.0))
        backward = staticmethod(lambda context, dy: scaled(dy.contiguous(), 3.0) + torch.zeros(1, device="npu"))

    layer, x = torch.nn.Linear(8, 4).npu(), torch.randn(5, 8, device="npu")
    Tripled.apply(layer(x)).sum().backward()
    torch.testing.assert_close(layer.bias.grad, torch.full([4], 15.0, device="npu"))
    torch.optim.Adam(layer.parameters()).step()


def test_autotune_goes_by_the_estimate_and_changes_no_array():
    tuned = triton.autotune([triton.Config({"BLOCK": size}) for size in (8, 1024, 16)], key=["count"])(scale)
    tuned.cache_results = True
    x = torch.ones(65536, device="npu")
    tuned[lambda meta: (65536 // meta["BLOCK"],)](x, x, 2.0, 65536)
    assert tuned.best_config.kwargs == {"BLOCK": 1024} and (x == 2).all()


def test_the_kernel_that_a_launch_returns_launches_again():
    x = torch.ones(64, device="npu")
    compiled = scale.warmup(torch.float32, torch.float32, 2.0, 64, BLOCK=64, grid=(1,))
    compiled[(1, 1, 1)](x, x, 2.0, 64)
    compiled[(1, 1, 1)](x, x, 5.0, 64, 64)
    assert (x == 10).all()
    assert 0 < triton.testing.do_bench(lambda: scaled(x, 2.0)) < 0.1


@triton.jit
def rearrange(x, out, row):
    at = tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :]
    block = tl.load(x + at)
    al.compile_hint(block, "mayDiscretememaccess")
    for half in al.parallel(0, 2, bind_sub_block=True):
        part = al.extract_slice(block, (row, 8 * half), (2, 4), (1, 2))
        block = al.insert_slice(block, libdevice.tanh(part), (6, 4 * half), (2, 4), (1, 1))
    tl.store(out + at, libdevice.relu(block) + al.get_element(block, (row, 3)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_the_language_extensions(dtype):
    x = torch.randn(8, 16, dtype=dtype, device="npu")
    out, expected = torch.empty_like(x), x.clone()
    rearrange[(1,)](x, out, 2)
    expected[6:, :8] = x[2:4, ::2].tanh()
    torch.testing.assert_close(out, expected.relu() + x[2, 3], atol=2e-3, rtol=2e-3)
