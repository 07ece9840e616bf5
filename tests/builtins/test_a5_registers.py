"""Register loops written by hand, beside our own library's tiles."""

import ml_dtypes
import numpy as np
import pytest

import ptogen

FRAME = """#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void kernel(__gm__ uint8_t* x, __gm__ uint8_t* out, int which, int bytes) {
    Tile<TileType::Vec, uint8_t, 1, 1024> in, next;
    Tile<TileType::Vec, uint8_t, 1, 1024, BLayout::RowMajor, 1, -1> result(bytes);
    TASSIGN(in, 0); TASSIGN(next, 1024); TASSIGN(result, 4096);
    GlobalTensor<uint8_t, Shape<1, 1, 1, 1, 1024>, Stride<1, 1, 1, 1024, 1>> from(x);
    GlobalTensor<uint8_t, Shape<1, 1, 1, 1, -1>, Stride<1, 1, 1, 1024, 1>> to(out, {bytes});
    TLOAD(in, from);
    set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0); wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    TLOAD(next, from);  // unordered
    uint8_t *p8 = __cce_get_tile_ptr(in.data()), *q8 = __cce_get_tile_ptr(result.data());
    float *p = (float*)p8, *q = (float*)q8;
    __VEC_SCOPE__ {
        RegTensor<float> a, b, c; RegTensor<half> h, g; vector_s32 i, j, k; vector_u16 u; vector_u8 v; vector_align s;
        MaskReg all = pset_b8(PAT_ALL), m, n;
        uint32_t ten = 10;
        MaskReg first = CreatePredicate<float>(ten);
        vlds(a, p, 0, NORM); vlds(b, p, 64, NORM); i = (vector_s32)a; j = (vector_s32)b;
        switch (which) {
CASES
        }
    }
    set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0); wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
    TSTORE(to, result);
}
"""
X = (np.random.default_rng(0).standard_normal(256) * 100).astype(np.float32)
A, B, I, J = X[:64], X[64:128], X[:64].view(np.int32), X[64:128].view(np.int32)  # noqa: E741
LANE = np.arange(64)
C, K = "vsts(c, q, 0, NORM_B32, all);", "vsts(k, q, 0, NORM_B32, all);"


def interleaved(even, odd):
    return np.stack([even, odd], 1).ravel()


VALUES = {
    "zeroing": (f"vadd(c, a, b, first); {C}", np.where(LANE < 10, A + B, 0)),
    "merging": (f"c = b; vmuls(c, a, 2, first, MODE_MERGING); {C}", np.where(LANE < 10, A * 2, B)),
    "a copy is a value": (f"c = a; vadd(a, a, a, all); {C}", A),
    "fused": (f"c = a; vmula(c, a, b, all); {C}", (A.astype(np.float64) * B + A).astype(np.float32)),
    "select": (f"vcmp_lt(m, a, b, all); pnot(m, m, all); vsel(c, a, b, m); {C}", np.maximum(A, B)),
    "round": (f"vtrc(c, a, ROUND_F, all); {C}", np.floor(A)),
    "shift": (f"vshrs(k, i, 3, all); {K}", I >> 3),
    "high product": (f"vmull(i, k, i, j, all); {K}", (I.astype(np.int64) * J >> 32).astype(np.int32)),
    "carry": (
        f"vaddc(m, k, i, j, all); vbr(i, 0); vaddcs(m, k, i, i, m, all); {K}",
        (I.view(np.uint32).astype(np.int64) + J.view(np.uint32) >> 32).astype(np.int32),
    ),
    "ramp": (f"vci(k, 5, DEC_ORDER); {K}", (68 - LANE).astype(np.int32)),
    "narrow": ("vcvt(h, a, all, ROUND_R, RS_DISABLE, PART_EVEN); vsts(h, q, 0, PK_B32, all);", A.astype(np.float16)),
    "both parts": (
        "vcvt(h, a, all, ROUND_R, PART_EVEN); vcvt(g, b, all, ROUND_R, PART_ODD); vor(h, h, g, all);"
        "vsts(h, q, 0, NORM_B16, all);",
        interleaved(A, B).astype(np.float16),
    ),
    "widen": (
        f"vector_bf16 w; vlds(w, p, 0, UNPK_B16); vcvt(c, w, all, PART_EVEN); {C}",
        X.view(ml_dtypes.bfloat16)[:64].astype(np.float32),
    ),
    "saturate": (
        "vcvt(k, a, all, ROUND_Z); vcvt(v, k, all, RS_ENABLE, PART_P0); vsts(v, q, 0, PK4_B32, all);",
        np.clip(A, 0, 255).astype(np.uint8),
    ),
    "wrap": (
        "vcvt(k, a, all, ROUND_Z); vcvt(v, k, all, RS_DISABLE, PART_P0); vsts(v, q, 0, PK4_B32, all);",
        A.astype(np.int32).astype(np.uint8),
    ),
    "sum": ("vcadd(k, i, first); vsts(k, q, 0, ONEPT_B32, all);", I[:10].sum(dtype=np.int32, keepdims=True)),
    "largest and its lane": (f"vcmax(c, a, all); {C}", np.int32([I[A.argmax()], A.argmax(), 0])),
    "blocks": (f"vcgmin(c, a, all); {C}", A.reshape(8, 8).min(1)),
    "pairs": (f"vcpadd(c, a, all); {C}", A[::2] + A[1::2]),
    "histogram": (
        "vbr(u, 0); dhistv2(u, (vector_u8&)a, all, Bin_N1); vsts(u, q, 0, NORM_B16, all);",
        np.bincount(A.view(np.uint8), minlength=256)[128:].astype(np.uint16),
    ),
    "broadcast load": (f"vlds(c, p, 3, BRC_B32); {C}", np.full(64, A[3])),
    "elements to blocks": (f"vlds(c, p, 8, E2B_B32); {C}", A[8:16].repeat(8)),
    "broadcast lane": (f"vdup(c, a, all, POS_HIGHEST, MODE_ZEROING); {C}", np.full(64, A[63])),
    "dual load": (f"vlds(a, c, p, 0, DINTLV_B32); {C}", X[1:128:2]),
    "dual store": ("vsts(a, b, q, 0, INTLV_B32, all);", interleaved(A, B)),
    "masked dual store": (
        "vsts(a, b, p, 0, INTLV_B32, first); mem_bar(VV_ALL); vlds(c, p, 0, NORM); " + C,
        np.concatenate([interleaved(A, B)[:20], A[20:]]),
    ),
    "interleave": (f"vintlv(a, c, a, b); {C}", interleaved(A, B)[64:]),
    "post update": (f"vlds(c, p, 64, NORM, POST_UPDATE); vlds(c, p, 64, NORM, POST_UPDATE); {C}", B),
    "unaligned": (
        "{ vector_align l; vldas(l, p + 1); vldus(c, l, p + 1); } vstus(s, 3, c, q, POST_UPDATE);"
        "vstus(s, 2, b, q, POST_UPDATE); vstas(s, q, 0);",
        np.concatenate([A[1:4], B[:2]]),
    ),
    "squeeze": (
        "sprclr(SPR_AR); vcmps_gt(m, a, 0, all); vsqz(c, a, m, MODE_STORED); vstur(s, c, q, POST_UPDATE);"
        "vcmps_gt(m, b, 0, all); vsqz(c, b, m, MODE_STORED); vstur(s, c, q, POST_UPDATE); vstar(s, q);",
        X[:128][X[:128] > 0],
    ),
    "gather": (f"vci(k, 0); vmuls(k, k, 3, all); vgather2(c, p, (vector_u32&)k, all); {C}", X[:192:3]),
    "scatter": ("vci(k, 0, DEC_ORDER); vscatter(a, q, (vector_u32&)k, all);", A[::-1]),
    "strided blocks": (f"vsldb(c, p, 2 << 16 | 1, all); {C}", X.reshape(32, 8)[1:17:2].ravel()),
    "predicate to bits": (
        "vcmps_gt(m, a, 0, all); ppack(m, m, LOWER); psts(m, q8, 0, PK);",
        np.packbits(A > 0, bitorder="little"),
    ),
    "bits to predicate": (
        f"plds(m, p8, 0, US); punpack(m, m, LOWER); vsel(c, a, b, m); {C}",
        np.where(np.unpackbits(X.view(np.uint8)[:8], bitorder="little"), A, B),
    ),
    "a scalar load is in pipe V's order": (f"vbr(c, p[5]); {C}", np.full(64, A[5])),
    "in place": ("vadd(c, a, a, all); vsts(c, p, 0, NORM_B32, all); " + C, A + A),
    "narrowing in place": (f"vsts(b, p, 0, NORM_B32, all); c = a; {C}", A),
    "reload after a barrier": (
        "vsts(a, q, 64, NORM_B32, all); mem_bar(VST_VLD); vlds(c, q, 64, NORM); " + C,
        A,
    ),
    # The load reaches into a tile that is being loaded, but only its first lanes are stored.
    "unused lanes": ("vlds(c, p, 240, NORM); vneg(c, c, all); vsts(c, q, 0, NORM_B32, first);", -X[240:250]),
}

# The rule, or the kind, and how many lines it names. A line break parts the two accesses of a race.
FAULTS = {
    "reload": (f"vsts(a, q, 64, NORM_B32, all);\nvlds(c, q, 64, NORM); {C}", "register-reload", 2),
    "wrong barrier": (
        f"vsts(a, q, 64, NORM_B32, all); mem_bar(VST_VST);\nvlds(c, q, 64, NORM); {C}",
        "register-reload",
        2,
    ),
    "two stores": (f"c = a; {C}\nc = b; {C}", "register-overwrite", 2),
    "store on a load": (f"vlds(c, p, 128, NORM); {C}\nvsts(b, p, 128, NORM_B32, all);", "register-overwrite", 2),
    "used lanes": (f"vlds(c, p, 240, NORM); {C}", "between-pipes", 2),
    "unwritten bytes": (f"vlds(c, p, 512, NORM); vadd(c, c, a, all); {C}", "never-written", 2),
    "unwritten register": (f"vadd(c, c, a, all); {C}", "never-written", 2),
    "unwritten index": (f"vscatter(a, q, (vector_u32&)k, all); c = a; {C}", "uninitialized", 1),
    "misaligned": (f"vlds(c, p, 1, NORM); {C}", "misaligned", 1),
    "past UB": (f"c = a; {C} vsts(a, p, 65536 - 8, NORM_B32, all);", "past-memory", 1),
    "gather past UB": (f"vbr(k, 1 << 16); vgather2(c, p, (vector_u32&)k, all); {C}", "past-memory", 1),
    "from GM": (f"vlds(c, x, 0, NORM); {C}", "invalid-argument", 1),
    "no flush": (f"c = a; {C} vstus(s, 3, a, q + 64);", "invalid-argument", 1),
    "nested": ("__VEC_SCOPE__ {}", "unsupported", 1),
}
BODIES = {name: case[0] for name, case in (VALUES | FAULTS).items()}
SOURCE = FRAME.replace("CASES", "\n".join(f"case {n}: {{ {body} }} break;" for n, body in enumerate(BODIES.values())))


def load(folder, text):
    (folder / "kernel.cpp").write_text(text)
    return ptogen.load(folder / "kernel.cpp", arch="a5", isa="")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return load(tmp_path_factory.mktemp("registers"), SOURCE)


@pytest.mark.parametrize("name", VALUES)
def test_values(kernel, name):
    expected = np.ascontiguousarray(VALUES[name][1])
    out = np.zeros(1024, np.uint8)
    report = kernel.launch(X.view(np.uint8), out, list(BODIES).index(name), expected.nbytes)
    assert out[: expected.nbytes].tobytes() == expected.tobytes()
    assert not report.warnings


@pytest.mark.parametrize("name", FAULTS)
def test_faults_name_their_lines(kernel, name):
    body, rule, line_count = FAULTS[name]
    number = list(BODIES).index(name)
    report = kernel.check(X.view(np.uint8), np.zeros(1024, np.uint8), number, 256)
    (finding,) = [*report.findings, *report.warnings]
    first = SOURCE[: SOURCE.index(f"case {number}:")].count("\n") + 1
    assert rule in (finding.rule, finding.kind)
    assert len(finding.lines) == line_count
    assert set(range(first, first + body.count("\n") + 1)) <= set(finding.lines)


LOOPS = """#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void kernel(__gm__ float* x, int fused) {
    Tile<TileType::Vec, float, 1, 8192> t;
    TASSIGN(t, 0);
    GlobalTensor<float, Shape<1, 1, 1, 1, 8192>, Stride<1, 1, 1, 8192, 1>> data(x);
    wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);  // pipe V waits for a load that is issued after the scopes
    for (int scope = 0; scope < (fused ? 1 : 3); ++scope) {
        if (fused < 0) {
            TADDS(t, t, 1.0f); TADDS(t, t, 1.0f); TADDS(t, t, 1.0f);
            break;
        }
        __VEC_SCOPE__ {
            RegTensor<float> a;
            uint32_t remaining = 8192;
            for (uint16_t i = 0; i < 128; ++i) {
                MaskReg mask = CreatePredicate<float>(remaining);
                vlds(a, t.data(), 64 * i, NORM);
                for (uint16_t turn = 0; turn < (fused ? 3 : 1); ++turn) vadds(a, a, 1.0f, mask);
                vsts(a, t.data(), 64 * i, NORM_B32, mask);
            }
        }
    }
    TLOAD(t, data);
    set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0); wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
    TSTORE(data, t);
}
"""


def test_a_scope_waits_its_turn_and_costs_what_a_tile_instruction_does(tmp_path):
    kernel, busy = load(tmp_path, LOOPS), {}
    for fused in -1, 0, 1:
        x = np.zeros(8192, np.float32)
        report = kernel.launch(x, fused, profile=True)
        assert (x == 3).all()
        assert report.runs[0]["work"]["vector_bytes"] == 3 * x.nbytes
        busy[fused] = sum(site["cycles"] for site in report.sites if site["pipe"] == "V")
    assert busy[0] == pytest.approx(busy[-1], rel=0.15)
    assert busy[1] < 0.6 * busy[0]


def test_a_type_that_the_device_lacks_is_refused(tmp_path):
    with pytest.raises(ptogen.CompileError, match="vexp: the device has no form"):
        load(tmp_path, FRAME.replace("CASES", "case 0: vexp(i, i, all);")).check(
            X.view(np.uint8), X.view(np.uint8), 0, 1
        )
