"""Triton kernels at the edges of their meaning, on the emulator."""

import numpy as np
import pytest

import ptogen

triton = pytest.importorskip("triton")
tl = triton.language
each_arch = pytest.mark.parametrize("arch", ["a3", "a5"])


@triton.jit
def extrema(x, y, out):
    rows, at = tl.arange(0, 8), tl.arange(0, 8)[:, None] * 16 + tl.arange(0, 16)[None, :]
    a, b = tl.load(x + at), tl.load(y + at)
    tl.store(out + at, tl.maximum(a, b))
    tl.store(out + 128 + at, tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL))
    tl.store(out + 256 + at, tl.clamp(a, -0.5, 0.5))
    tl.store(out + 384 + rows, tl.max(a, 1))
    tl.store(out + 392 + tl.arange(0, 16), tl.min(a, 0))
    tl.store(out + 408 + rows, tl.argmax(a, 1).to(tl.float32))


@each_arch
def test_extrema_pass_over_nan_unless_told_otherwise(arch):
    x, y = np.random.default_rng(0).standard_normal((2, 8, 16), np.float32)
    x[1, 0] = x[2] = x[3, 1:] = y[2, :3] = y[4, 4] = np.nan
    x[3, 0], out = -np.inf, np.zeros(416, np.float32)
    ptogen.load(extrema, arch=arch).launch(x, y, out)
    parts = np.fmax(x, y), np.minimum(x, y), np.fmin(np.fmax(x, -0.5), 0.5), np.fmax.reduce(x, 1), np.fmin.reduce(x, 0)
    np.testing.assert_array_equal(out[:408], np.concatenate([part.ravel() for part in parts]))
    assert out[408:].tolist() == np.nan_to_num(x, nan=-np.inf).argmax(1).tolist()


@triton.jit
def fused(x, y, out):
    at = tl.arange(0, 64)
    a, b = tl.load(x + at), tl.load(y + at)
    tl.store(out + at, tl.fma(a, b, -(a * b)))


def test_fma_gives_the_error_of_a_product():
    (x, y), out = np.random.default_rng(0).standard_normal((2, 64), np.float32), np.zeros(64, np.float32)
    ptogen.load(fused).launch(x, y, out)
    assert out.any() and (out == x.astype(float) * y - x * y).all()


@triton.jit
def chain(source, target, steps):
    at = tl.arange(0, 64)
    for step in range(steps):
        tl.store(target + step * 64 + at, tl.load(source + step * 64 + at) + 1)


@triton.jit
def powers(a, b, out):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    for _ in range(2):
        tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at), input_precision="ieee"))


@each_arch
def test_pointers_may_alias(arch):
    rows = np.zeros((6, 64), np.float32)
    ptogen.load(chain, arch=arch).launch(rows[:-1], rows[1:], 5)
    assert (rows == np.arange(6)[:, None]).all()
    a, b = np.random.default_rng(0).integers(-2, 3, (2, 16, 16)).astype(np.float32)
    expected = a @ b @ b
    ptogen.load(powers, arch=arch).launch(a, b, a)
    assert (a == expected).all()


@triton.jit
def ring(x, out, start, size):
    at = start + tl.arange(0, 64)
    tl.store(out + at - start, tl.load(x + 10 + at % size, mask=at >= -2, other=-1.0))


@pytest.mark.parametrize(("start", "size"), [(-5, 10), (3, -7)])
def test_a_masked_remainder_has_the_sign_of_its_dividend(start, size):
    x, out, at = np.arange(20, dtype=np.float32), np.zeros(64, np.float32), start + np.arange(64)
    ptogen.load(ring).launch(x, out, start, size)
    assert (out == np.where(at >= -2, x[10 + np.fmod(at, size)], -1)).all()


@triton.jit
def pick(table, places, out):
    at = tl.arange(0, 16)
    tl.store(out + at, tl.load(table + tl.load(places + at), mask=at < 15))


def test_no_index_is_cut_to_32_bits():
    kernel, places, out = ptogen.load(pick), np.arange(16), np.zeros(16, np.int8)
    places[15] += 2**32
    kernel.launch(np.arange(16, dtype=np.int8), places, out)
    assert out.tolist() == [*range(15), 0]
    with pytest.raises(ptogen.ArgumentError, match="`table` of pick is too large"):
        kernel.launch(np.zeros(2**31 + 1, np.int8), places, out)
    places[3] += 2**32
    with pytest.raises(ptogen.KernelError, match=r"reaches past 2\^31"):
        kernel.launch(np.arange(16, dtype=np.int8), places, out)


@triton.jit
def marks(out, period):
    tl.store(out + tl.program_id(0) % period * 16 + tl.arange(0, 16), tl.program_id(0))


@triton.jit
def blocks_of_a_product(a, b, out, stride):
    rows, columns = (tl.program_id(0) * 32 + tl.arange(0, 32))[:, None], (tl.program_id(1) * 32 + tl.arange(0, 32))
    depth = tl.arange(0, 16)
    product = tl.dot(tl.load(a + rows * 16 + depth[None, :]), tl.load(b + depth[:, None] * 512 + columns[None, :]))
    tl.store(out + rows * stride + columns[None, :], product)


def test_programs_that_share_a_core_race_too():
    kernel, out = ptogen.load(marks), np.zeros((200, 16), np.int32)
    assert kernel.check(out, 200, blocks=200).ok and (out[:, 0] == np.arange(200)).all()
    for period in 48, 96:
        assert {each.kind for each in kernel.check(out, period, blocks=200).findings} == {"race"}


def test_programs_that_are_merged_race_too():
    kernel, (a, b) = ptogen.load(blocks_of_a_product), np.ones((2, 2048 * 16), np.float16)
    out = np.zeros(2048 * 512, np.float32)
    assert kernel.check(a, b, out, 512, blocks=(16, 16)).ok
    assert "blocks_of_a_product_merged" in kernel.latest.cpp
    assert {each.kind for each in kernel.check(a, b, out, 64, blocks=(48, 4)).findings} == {"race"}


@triton.jit
def softmax(x, cols):
    at = tl.arange(0, 1024)
    scores = tl.load(x + tl.program_id(0) * cols + at, mask=at < cols, other=-float("inf"))
    weights = tl.exp(scores - tl.max(scores))
    total = tl.sum(weights)
    tl.store(x + tl.program_id(0) * cols + at, weights / total, mask=at < cols)


def test_a_softmax_keeps_its_names_and_wraps_nothing():
    kernel, x = ptogen.load(softmax), np.ones((2, 5), np.float32)
    x[1, 2] = np.nan
    kernel.launch(x, 5, blocks=2)
    assert np.allclose(x[0], 0.2) and np.isnan(x[1]).all()
    cpp = kernel.latest.cpp
    assert all(f" {name};" in cpp for name in ("scores", "weights", "total"))
    assert "uint64_t" not in cpp and "TSEL" not in cpp


@triton.jit
def net_flow(x, order, out):
    at = tl.load(order + tl.arange(0, 256))
    flows = tl.load(x + at[:, None] * 256 + at[None, :])
    tl.store(out + tl.arange(0, 256), tl.sum(flows, 0) - tl.sum(flows, 1))


def test_a_block_is_split_whose_two_axes_meet_in_its_sums_and_indices():
    random, out = np.random.default_rng(0), np.zeros(256, np.float32)
    x, order = random.integers(0, 9, (256, 256)).astype(np.float32), random.permutation(256).astype(np.int32)
    ptogen.load(net_flow).launch(x, order, out)
    np.testing.assert_array_equal(out, (x.sum(0) - x.sum(1))[order])
