"""A2/A3's vector built-ins, each run on an image of UB and held to NumPy. All share one build."""

import numpy as np
import pytest

import ptogen

KERNEL = """#include <pto/pto-inst.hpp>
#define AT(type, address) (__ubuf__ type*)get_imm(address)
#define BARRIER pipe_barrier(PIPE_V)
// Blocks A and B are loaded, and C holds ones. D is never written. C is stored.
__global__ AICORE void one_case(__gm__ uint8_t* image, int which) {{
    enum {{ A = 0, B = 8192, C = 16384, D = 24576 }};
    auto a = AT(float, A), b = AT(float, B), c = AT(float, C), d = AT(float, D);
    copy_gm_to_ubuf(a, image, 0, 1, 768, 0, 0);
    pipe_barrier(PIPE_ALL);
    switch (which) {{
{cases}
    }}
    pipe_barrier(PIPE_ALL);
    copy_ubuf_to_gm(image + C, c, 0, 1, 256, 0, 0);
}}
"""
FIRST_LINE = 11
f16, f32, i32 = np.float16, np.float32, np.int32
A, B = np.random.default_rng(0).integers(-400, 400, (2, 2048)).astype(f32) / 8
INT_A, INT_B = A.view(i32), B.view(i32)
ROWS = A.reshape(32, 64)
COUNT = "set_mask_count(); set_vector_mask(0, {});"
TO_HALVES = "vconv_f322f16(AT(half, D), a, 32, 1, 1, 4, 8); BARRIER;"


def ones_but(where, values, dtype=f32):
    result = np.ones(2048, f32).view(dtype)
    result[where] = np.ravel(values)
    return result


def starting(values):
    return ones_but(slice(np.size(values)), values, np.asarray(values).dtype)


def lanes(repeats, stride, chosen):
    return (np.arange(repeats)[:, None] * stride + np.asarray(chosen)).ravel()


def records(values):
    order = np.argsort(-values, kind="stable")
    return np.stack([values[order].view(i32), INT_B[order]], 1).ravel()


GAPS = lanes(2, 128, lanes(8, 16, range(8)))
RIGHT = {
    "whole repeats": ("vadd(c, a, b, 3, 1, 1, 1, 8, 8, 8);", starting(A[:192] + B[:192])),
    "no repeats": ("vadd(c, a, b, 0, 1, 1, 1, 8, 8, 8);", np.ones(2048, f32)),
    "block strides": ("vsub(c, a, b, 2, 2, 1, 0, 16, 8, 0);", ones_but(GAPS, A[:128] - np.tile(B[:8], 16))),
    "a mask with holes": (
        "set_vector_mask(0, 0x8000000000000ff5); vmuls(c, a, 2, 3, 1, 1, 8, 8);",
        ones_but(HOLES := lanes(3, 64, [0, 2, *range(4, 12), 63]), 2 * A[HOLES]),
    ),
    "count mode ignores the repeats": (
        COUNT.format(150) + "vmax(c, a, b, 0, 1, 1, 1, 8, 8, 8);",
        starting(np.maximum(A, B)[:150]),
    ),
    "count mode with strides": (
        COUNT.format(70) + "vabs(c, a, 9, 1, 1, 16, 8);",
        ones_but(np.r_[:64, 128:134], abs(A[:70])),
    ),
    "a copy counts each repeat": (
        COUNT.format(70) + "vcopy(c, a, 2, 1, 1, 16, 9);",
        ones_but(np.r_[:70, 128:198], A[np.r_[:70, 72:142]]),
    ),
    "a stride of zero accumulates": ("vadd(c, c, a, 5, 1, 1, 1, 0, 0, 8);", starting(1 + ROWS[:5].sum(0))),
    "the mask is taken at issue": (
        "wait_flag(PIPE_S, PIPE_V, EVENT_ID0); set_vector_mask(0, 3); vector_dup(c, 5, 1, 1, 1, 8, 8);"
        "set_vector_mask(-1, -1); set_flag(PIPE_S, PIPE_V, EVENT_ID0);",
        starting(f32([5, 5])),
    ),
    "integers wrap": ("vmul(AT(int, C), AT(int, A), AT(int, B), 1, 1, 1, 1, 8, 8, 8);", starting((INT_A * INT_B)[:64])),
    "a signed shift": ("vshr(AT(int, C), AT(int, A), 20, 1, 1, 1, 8, 8, false);", starting(INT_A[:64] >> 20)),
    "a product added": ("vmla(c, a, b, 1, 1, 1, 1, 8, 8, 8);", starting((A * B + 1)[:64])),
    "halves use both mask words": (
        TO_HALVES + "set_vector_mask(1, 0); vrelu(AT(half, C), AT(half, D), 1, 1, 1, 8, 8);",
        ones_but([64], max(A[64], 0), f16),
    ),
    "rounding to even": ("vconv_f322s32r(AT(int, C), a, 4, 1, 1, 8, 8);", starting(np.rint(A[:256]).astype(i32))),
    "rounding down": ("vconv_f322f32f(c, a, 4, 1, 1, 8, 8);", starting(np.floor(A[:256]))),
    "narrowing saturates": (
        "vconv_s322s16(AT(int16_t, C), AT(int, A), 1, 1, 1, 4, 8);",
        starting(INT_A[:64].clip(-32768, 32767).astype(np.int16)),
    ),
    "narrowing wraps on request": (
        "set_ctrl(sbitset1(get_ctrl(), 59)); vconv_s322s16(AT(int16_t, C), AT(int, A), 1, 1, 1, 4, 8);",
        starting(INT_A[:64].astype(np.int16)),
    ),
    "comparison": (
        "vcmpv_lt(AT(uint8_t, C), a, b, 2, 1, 1, 1, 8, 8, 8);",
        starting(np.packbits(A[:128] < B[:128], bitorder="little")),
    ),
    "selection by register": (
        "vcmp_ge(a, b, 1, 1, 1, 1, 8, 8, 8); vsel(c, a, b, 1, 1, 1, 1, 8, 8, 8);",
        starting(np.where(A >= B, A, B)[:64]),
    ),
    "selection by address": (
        "vcmpvs_gt(AT(uint8_t, D), a, 0, 2, 1, 1, 8, 8); vector_dup(AT(uint32_t, D + 256), D, 1, 1, 1, 8, 8); BARRIER;"
        "set_cmpmask(d + 64); vsel(c, a, b, 2, 1, 1, 1, 8, 8, 8, 2);",
        starting(np.where(A > 0, A, B)[:128]),
    ),
    "sums of repeats": (
        "set_vector_mask(0, 0x3ff); vcadd(c, a, 5, 2, 1, 8, false);",
        ones_but(slice(0, 10, 2), ROWS[:5, :10].sum(1)),
    ),
    "maxima of blocks": ("vcgmax(c, a, 2, 1, 1, 8);", starting(A[:128].reshape(16, 8).max(1))),
    "places of minima": ("vcmin(c, a, 4, 1, 1, 8, ONLY_INDEX);", starting(ROWS[:4].argmin(1).astype(i32))),
    "sums of pairs": ("vcpadd(c, a, 2, 1, 1, 8);", starting(A[:128:2] + A[1:128:2])),
    "broadcast": ("vbrcb(c, a, 1, 8, 2);", starting(A[:16].repeat(8))),
    "gather": (
        "for (int i = 0; i < 64; ++i) (AT(int, D))[i] = 4 * (200 - 3 * i); pipe_barrier(PIPE_ALL);"
        "vgather(c, d, B, 8, 1);",
        starting(B[200 - 3 * np.arange(64)]),
    ),
    "compression": (
        COUNT.format(20) + "vreducev2(c + 8, a, a, 2, 1, 2, 8, 0); c[0] = get_rsvd_cnt();",
        ones_but(np.r_[0, 8:28], np.r_[20, ROWS[:2, 1:20:2].ravel()]),
    ),
    "transposition": (
        "uint64_t from[16], to[16];"
        "for (int i = 0; i < 16; ++i) from[i] = uint64_t(a + 64 * i), to[i] = uint64_t(c + 8 * i);"
        "set_va_reg_sb(VA0, to); set_va_reg_sb(VA1, to + 8); set_va_reg_sb(VA2, from); set_va_reg_sb(VA3, from + 8);"
        "scatter_vnchwconv_b32(VA0, VA2, 2, 16, 1);",
        starting(ROWS[:16, :16].T),
    ),
    "sort and merge": (
        "vbitsort(d, a, b, 4); BARRIER; float* lists[] = {d, d + 64, d + 128, d + 192};"
        "vmrgsort4(c, lists, 0x20002000200020, 0xf01);",
        starting(records(A[:128])),
    ),
    "unwritten lanes that the mask leaves out": (
        "set_vector_mask(0, 7); vcopy(d, a, 1, 1, 1, 8, 8); BARRIER; vcadd(c, d, 1, 1, 1, 8, false);",
        starting(A[:3].sum(keepdims=True)),
    ),
    "rows far enough apart need no barrier": (
        "for (int i = 0; i < 4; ++i) vmuls(d + 256 * i, a + 256 * i, 2, 4, 1, 1, 8, 8); vabs(c, d, 16, 1, 1, 8, 8);",
        starting(abs(2 * A[:1024])),
    ),
}
FAULTY = {
    "a repeat count past 8 bits": (
        "vadd(c, a, b, 257, 1, 1, 1, 8, 8, 8);",
        "invalid-argument",
        "is 257, but has only 8 bits",
    ),
    "a stride past 8 bits": ("vadd(c, a, b, 2, 1, 1, 1, 8, 256, 8);", "invalid-argument", "repeat stride is 256"),
    "a type that the device lacks": (
        "vdiv(AT(int, C), AT(int, A), AT(int, B), 1, 1, 1, 1, 8, 8, 8);",
        "unsupported",
        "i32",
    ),
    "a misaligned operand": ("vabs(c, a + 1, 1, 1, 1, 8, 8);", "misaligned", "byte 4 of UB"),
    "a pointer into GM": ("vabs(c, (float*)image, 1, 1, 1, 8, 8);", "invalid-argument", "points into GM"),
    "past the end of UB": ("vabs(AT(float, 196608 - 256), a, 2, 1, 1, 8, 8);", "out-of-bounds", "UB"),
    "a gather past the end of UB": (
        "vector_dup(AT(int, D), 1 << 30, 1, 1, 1, 8, 8); BARRIER; vgather(c, d, A, 8, 1);",
        "out-of-bounds",
        "vgather",
    ),
    "no barrier": ("vabs(d, a, 4, 1, 1, 8, 8); vabs(c, d, 4, 1, 1, 8, 8);", "race", "no barrier"),
    "the end of a long result": (
        "vabs(d, a, 32, 1, 1, 8, 8); vabs(c, d + 31 * 64, 1, 1, 1, 8, 8);",
        "race",
        "no barrier",
    ),
    "one unwritten lane": (
        "set_vector_mask(0, 3); vcopy(d, a, 1, 1, 1, 8, 8); BARRIER;"
        "set_vector_mask(0, 7); vadd(c, d, b, 1, 1, 1, 1, 8, 8, 8);",
        "uninitialized",
        "bytes 16392 to 16396",
    ),
    "the rest of a loaded block": (
        "copy_gm_to_ubuf_align_b32(c, image, 0, 1, 12, 0, 0, 0, 0);",
        "uninitialized",
        "bytes 16396 to 16416",
    ),
}
CODE = {name: case[0] for name, case in (RIGHT | FAULTY).items()}
CODE |= {f"chained by {factor}": f"vmuls(c + 64, c, {factor}, 2, 1, 1, 8, 8);" for factor in (1, 2)}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("vector") / "kernel.cpp"
    cases = (f"case {number}: {{ {code} }} break;" for number, code in enumerate(CODE.values()))
    path.write_text(KERNEL.format(cases="\n".join(cases)))
    kernel = ptogen.load(path, arch="a3", isa="")

    def run(name):
        image = np.concatenate([A, B, np.ones(2048, f32)]).view(np.uint8)
        return kernel.check(image, list(CODE).index(name)), image[16384:]

    return run


@pytest.mark.parametrize("name", RIGHT)
def test_values(run, name):
    report, result = run(name)
    assert not report.findings and not report.warnings, report
    np.testing.assert_array_equal(result.view(RIGHT[name][1].dtype), RIGHT[name][1])


@pytest.mark.parametrize("name", FAULTY)
def test_faults(run, name):
    (finding,) = run(name)[0].findings
    assert finding.kind == FAULTY[name][1] and FAULTY[name][2] in finding.message
    assert FIRST_LINE + list(CODE).index(name) in finding.lines


def test_a_count_that_is_cut_runs_as_cut(run):
    np.testing.assert_array_equal(run("a repeat count past 8 bits")[1].view(f32), starting((A + B)[:64]))


def test_a_repeat_may_not_depend_on_an_earlier_one(run):
    report, result = run("chained by 2")
    assert [each.kind for each in report.warnings] == ["overlap"]
    np.testing.assert_array_equal(result.view(f32), ones_but(slice(64, 192), np.full(128, 2)))
    assert not run("chained by 1")[0].warnings
