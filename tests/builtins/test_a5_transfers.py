"""A5's transfers, cube and fixpipe, called by hand."""

import ml_dtypes
import numpy as np
import pytest

import ptogen

SOURCE = """#include <pto/pto-inst.hpp>
#define THEN(from, to) set_flag(PIPE_##from, PIPE_##to, EVENT_ID0); wait_flag(PIPE_##from, PIPE_##to, EVENT_ID0)
template <typename T> AICORE T* at(int address) { return (T*)get_imm(address); }

// Two matrices of 3 rows of 5, padded to rows of 8.
__global__ AICORE void padded(__gm__ float* x, __gm__ float* out, int pads, int stride) {
    set_mov_pad_val(0x3f800000);
    set_loop_size_outtoub(1 << 21 | 2);
    set_loop1_stride_outtoub(96ul << 40 | 80);
    copy_gm_to_ubuf_align_v2(at<float>(0), x, 0, 3, 20, 0, 0, pads, 0, 20, stride);
    THEN(MTE2, MTE3);
    copy_ubuf_to_gm_align_v2(out, at<float>(0), 0, 1, 192, 0, 0, 0);
}

// [32, 64] by [64, 32]. `b` is loaded by columns or transposed on its way to L0B, and the result is stored likewise.
__global__ AICORE void product(__gm__ half* a, __gm__ half* b, __gm__ float* out, int by_columns) {
    set_mte2_nz_para(32ul << 32 | 1 << 16 | 1);
    copy_gm_to_cbuf_multi_nd2nz(at<half>(0), a, 0, 128, 0, 32, 64, 0, false);
    if (by_columns) {
        copy_gm_to_cbuf_multi_dn2nz(at<half>(4096), b, 0, 64, 0, 32, 64, 0, false);
    } else {
        set_mte2_nz_para(64ul << 32 | 1 << 16 | 1);
        copy_gm_to_cbuf_multi_nd2nz(at<half>(4096), b, 0, 64, 0, 64, 32, 0, false);
    }
    THEN(MTE2, MTE1);
    load_cbuf_to_ca(at<half>(0), at<half>(0), 0, 0, 2, 4, 2, 2, false);
    if (by_columns) load_cbuf_to_cb(at<half>(0), at<half>(4096), 0, 0, 2, 4, 2, 2, false);
    else load_cbuf_to_cb(at<half>(0), at<half>(4096), 0, 0, 4, 2, 4, 2, true);
    THEN(MTE1, M);
    mad(at<float>(0), at<half>(0), at<half>(0), 32, 64, 32, 0, true, false, true);
    THEN(M, FIX);
    set_loop3_para(1);
    set_channel_para(1ul << 48);
    copy_matrix_cc_to_gm(out, at<float>(0), 32ul << 32 | 32 << 16 | 32 << 4, 32 | 1ul << (by_columns ? 62 : 43));
}

// [16, 64] by the transpose of [16, 64], with a scale for each 32 values of a row.
__global__ AICORE void scaled(__gm__ float8_e4m3_t* ab, __gm__ uint8_t* scales, __gm__ float* out) {
    using Byte = float8_e4m3_t;
    set_mte2_nz_para(32ul << 48 | 16ul << 32 | 1 << 16 | 2);
    copy_gm_to_cbuf_multi_nd2nz(at<Byte>(0), ab, 0, 64, 0, 16, 64, 1024, false);
    copy_gm_to_cbuf_align_v2(at<uint8_t>(2048), scales, 0, 1, 64, 0, 0, false, 0, 0, 0);
    THEN(MTE2, MTE1);
    load_cbuf_to_ca(at<Byte>(0), at<Byte>(0), 0, 0, 1, 2, 1, 1, false);
    load_cbuf_to_cb(at<Byte>(0), at<Byte>(1024), 0, 0, 1, 2, 1, 1, false);
    load_cbuf_to_ca_mx(uint64_t{0}, at<uint8_t>(2048), 0, 0, 1, 1, 1, 1);
    load_cbuf_to_cb_mx(uint64_t(at<Byte>(0)) / 16, at<uint8_t>(2048), 1, 0, 1, 1, 1, 1);
    THEN(MTE1, M);
    mad_mx(at<float>(0), at<Byte>(0), at<Byte>(0), 16, 64, 16, 0, true, false, true);
    THEN(M, FIX);
    set_loop3_para(1);
    copy_matrix_cc_to_gm(out, at<float>(0), 16ul << 32 | 16 << 16 | 16 << 4, 16 | 1ul << 43);
}
"""
RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("transfers") / "kernels.cpp"
    path.write_text(SOURCE)
    return lambda name: ptogen.load(path, kernel=name, arch="a5", isa="")


def test_bursts_are_padded_to_whole_blocks_in_nested_loops(load):
    x, out = np.arange(40, dtype=np.float32).reshape(2, 4, 5), np.zeros((2, 3, 8), np.float32)
    load("padded").launch(x, out, 1, 32)
    assert (out == np.pad(x[:, :3], [(0, 0), (0, 0), (0, 3)], constant_values=1)).all()


@pytest.mark.parametrize(
    ("pads", "stride", "kind"), [(0, 32, "uninitialized"), (1, 24, "misaligned"), (1, 2**21 + 32, "invalid-argument")]
)
def test_faults_of_a_load(load, pads, stride, kind):
    report = load("padded").check(np.zeros(40, np.float32), np.zeros(48, np.float32), pads, stride)
    assert report.findings[0].kind == kind


@pytest.mark.parametrize("by_columns", [0, 1])
def test_a_product_in_both_layouts(load, by_columns):
    a, b = (RANDOM.integers(-4, 5, shape).astype(np.float16) for shape in [(32, 64), (64, 32)])
    out = np.zeros((32, 32), np.float32)
    load("product").launch(a, b, out, by_columns)
    assert ((out.T if by_columns else out) == a.astype(np.float32) @ b).all()


def test_a_product_with_mx_scales(load):
    ab = RANDOM.integers(-4, 5, (2, 16, 64)).astype(ml_dtypes.float8_e4m3fn)
    scales, out = RANDOM.integers(125, 130, (2, 16, 2), np.uint8), np.zeros((16, 16), np.float32)
    load("scaled").launch(ab, scales, out)
    a, b = ab.astype(np.float64) * 2.0 ** (scales.repeat(32, 2) - 127.0)
    assert (out == a @ b.T).all()
