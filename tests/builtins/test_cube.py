"""A2/A3's transfers, cube and fixpipe, in kernels written in built-ins."""

import numpy as np
import pytest

import ptogen

SOURCE = """#include <pto/pto-inst.hpp>
#define AT(type, address) (type*)get_imm(address)
#define DRAIN pipe_barrier(PIPE_ALL)

// 32 by 48 times 48 by 16, plus a bias.
__global__ AICORE void product(__gm__ half* a, __gm__ half* b, __gm__ float* bias, __gm__ half* out, int mode) {
    copy_gm_to_cbuf_multi_nd2nz_b16(AT(half, 0), a, 0, 1, 32, 48, 0, 48, 32, 1, 0);
    copy_gm_to_cbuf_multi_nd2nz_b16(AT(half, 8192), b, 0, 1, 48, 16, 0, 16, 48, 1, 0);
    copy_gm_to_cbuf(AT(float, 16384), bias, 0, 1, 2, 0, 0, PAD_NONE);
    DRAIN;
    for (int row = 0; row < 2; ++row) load_cbuf_to_ca(AT(half, 1536 * row), AT(half, 0), row, 3, 2, 0, false);
    load_cbuf_to_cb_transpose(AT(half, 0), AT(half, 8192), 0, 3, 1, 0, inc, 0);
    copy_cbuf_to_bt(64, AT(float, 16384), 0, 1, 1, 0, 0);
    if (mode != 2) DRAIN;
    mad((float*)(uint64_t{64} << 32), AT(half, 0), AT(half, 0), 32, 48, 16, 0, false, true, false);
    DRAIN;
    set_nd_para(1);
    if (mode == 1) set_atomic_f16(), set_atomic_add();
    copy_matrix_cc_to_gm(out, AT(float, 0), 0, 16, 32, 16, 32, 0, QuantMode_t::F322F16, 1, false, true);
}

// A 3 by 3 filter over 4 by 4 pixels of 16 channels, padded by one. The filter is [9][16 outputs][16 channels].
__global__ AICORE void convolution(__gm__ half* image, __gm__ half* filter, __gm__ float* out) {
    copy_gm_to_cbuf(AT(half, 0), image, 0, 1, 16, 0, 0, PAD_NONE);
    copy_gm_to_cbuf(AT(half, 512), filter, 0, 1, 144, 0, 0, PAD_NONE);
    DRAIN;
    set_fmatrix(0x0101010100040004);
    set_padding(half(2).bits);
    img2colv2_cbuf_to_ca(AT(half, 0), AT(half, 0), 144, 16, 0, 0, 1, 1, 3, 3, 1, 1, false, false, false, false, 16);
    load_cbuf_to_cb(AT(half, 0), AT(half, 512), 0, 9, 1, 0, 0, false, inc);
    DRAIN;
    mad(AT(float, 0), AT(half, 0), AT(half, 0), 16, 144, 16, 0, false, false, true);
    DRAIN;
    copy_matrix_cc_to_gm(out, AT(float, 0), 0, 16, 16, 32, 16, 0, NoQuant, 0, false, false);
}

__global__ AICORE void padded_rows(__gm__ int16_t* x, __gm__ int16_t* out, int rows) {
    set_mov_pad_val(7);
    copy_gm_to_ubuf_align_b16(AT(int16_t, 0), x, 0, rows, 10, 2, 1, 6, 0);
    DRAIN;
    copy_ubuf_to_gm_align_b16(out, AT(int16_t, 0), 0, rows, 32, 0, 0, 0, 0);
}

__global__ AICORE void count_blocks(__gm__ int32_t* counter) { st_atomic<int32_t>(get_block_idx() + 1, counter); }

__global__ AICORE void signal_by_store(__gm__ uint64_t* base, int sends) {
    set_ffts_base_addr((uint64_t)base);
#if defined(__DAV_CUBE__)
    if (sends) st_dev(pto::getFFTSMsg(2, 5), base, 0);
#elif defined(__DAV_VEC__)
    wait_flag_dev(5);
#endif
}
"""
RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("cube") / "kernels.cpp"
    path.write_text(SOURCE)
    return lambda name: ptogen.load(path, kernel=name, arch="a3", isa="")


def small(*shape, dtype=np.float16):
    return RANDOM.integers(-4, 5, shape).astype(dtype)


@pytest.mark.parametrize("atomic", [0, 1])
def test_product_with_bias_and_relu(load, atomic):
    a, b, bias, out = small(32, 48), small(48, 16), small(16, dtype=np.float32), np.ones((32, 16), np.float16)
    load("product").launch(a, b, bias, out, atomic)
    np.testing.assert_array_equal(out, np.maximum(a @ b + bias, 0) + atomic)


def test_product_before_its_loads_is_a_race(load):
    report = load("product").check(small(32, 48), small(48, 16), small(16, dtype=np.float32), small(32, 16), 2)
    assert {(each.kind, *sorted(each.lines)) for each in report.findings} == {
        ("race", line, 15) for line in (11, 12, 13)
    }


def test_convolution(load):
    image, weights, out = small(4, 4, 16), small(3, 3, 16, 16), np.zeros((4, 4, 16), np.float32)
    load("convolution").launch(image, weights, out)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(image, [(1, 1), (1, 1), (0, 0)], constant_values=2), (3, 3), (0, 1)
    )
    np.testing.assert_array_equal(out, np.einsum("yxcij,ijoc->yxo", windows, weights, dtype=np.float32))


def test_padding_fills_the_block(load):
    x, out = small(3, 8, dtype=np.int16), np.zeros((3, 16), np.int16)
    load("padded_rows").launch(x, out, 3)
    np.testing.assert_array_equal(out, np.pad(x[:, :5], [(0, 0), (2, 9)], constant_values=7))


def test_burst_count_has_twelve_bits(load):
    x, out = small(3, 8, dtype=np.int16), np.zeros((3, 16), np.int16)
    report = load("padded_rows").check(x, out, 4096 + 2)
    assert [each.kind for each in report.findings] == ["invalid-argument"] * 2
    assert out[:2].any(1).all() and not out[2].any()


def test_scalar_atomics_do_not_race(load):
    counter = np.zeros(16, np.int32)
    load("count_blocks").launch(counter, blocks=4)
    assert counter[0] == 10


def test_a_store_to_the_ffts_address_is_a_signal(load):
    kernel, base = load("signal_by_store"), np.zeros(8, np.uint64)
    assert kernel.check(base, 1).ok
    assert {each.kind for each in kernel.check(base, 0).findings} == {"deadlock"}
