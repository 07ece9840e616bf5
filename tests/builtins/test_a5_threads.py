"""Thread functions written by hand."""

import numpy as np
import pytest

import ptogen

FRAME = """#include <pto/pto-inst.hpp>
using namespace pto;
AICORE __simt_vf__ LAUNCH_BOUND(1024) inline
void body(__gm__ int32_t* x, __gm__ int32_t* out, __ubuf__ int32_t* ub, int which) {
    const int32_t me = threadIdx.y * blockDim.x + threadIdx.x, own = x[me];
    switch (which) {
CASES
    }
}
__global__ AICORE void kernel(__gm__ int32_t* x, __gm__ int32_t* out, int which, int warps) {
    Tile<TileType::Vec, int32_t, 1, 128> shared;
    TASSIGN(shared, 0);
    GlobalTensor<int32_t, Shape<1, 1, 1, 1, 128>, Stride<1, 1, 1, 128, 1>> from(x);
    if (which < 0) TLOAD(shared, from);
    cce::async_invoke<body>(cce::dim3(32, warps), x, out, shared.data(), which < 0 ? 0 : which);
}
"""
X = np.random.default_rng(0).integers(0, 100, 128, np.int32)
WARPS = X.reshape(4, 32)

VALUES = {
    "barrier": ("ub[me] = own; __sync_workitems(); out[me] = ub[127 - me];", X[::-1]),
    "barriers in a loop": (
        "ub[me] = own; for (int n = 64; n; n /= 2) { __sync_workitems(); if (me < n) ub[me] += ub[me + n]; }"
        "if (me == 0) out[0] = ub[0];",
        [X.sum()],
    ),
    "threads that have ended": (
        "if (me >= 40) return; ub[me] = own; __sync_workitems(); out[me] = ub[39 - me];",
        X[39::-1],
    ),
    "sum": ("out[me] = __builtin_cce_redux_add_f32(float(own));", WARPS.sum(1).repeat(32)),
    "diverged": (
        "int r = 0; if (me % 2) r = __reduce_max(own); out[me] = __reduce_add(r);",
        16 * WARPS[:, 1::2].max(1).repeat(32),
    ),
    "shuffle": ("out[me] = __shfl_up(own, 1);", np.hstack([WARPS[:, :1], WARPS[:, :-1]]).ravel()),
    "ballot": (
        "out[me] = __ballot(own > 50);",
        np.packbits(X > 50, bitorder="little").view(np.int32).repeat(32),
    ),
    "histogram": ("atomicAdd(&out[own % 8], 1);", np.bincount(X % 8)),
    "largest in UB": (
        "if (me == 0) ub[0] = 0; __sync_workitems(); atomicMax(ub, own); __sync_workitems(); out[me] = ub[0];",
        np.full(128, X.max()),
    ),
    "spinning": ("if (me == 127) atomicExch(out, 7); while (atomicAdd(out, 0) == 0) {}", [7]),
}
FAULTS = {
    "no barrier": ("if (me < 32) ub[me] = own;\nelse out[me] = ub[me % 32];", "between-warps", 2),
    "no barrier in GM": ("if (me == 0) out[0] = own;\nif (me == 99) atomicAdd(out, 1);", "between-warps", 2),
    "lanes of a warp": ("if (me == 0) ub[0] = own;\nif (me == 1) out[0] = ub[0];", "in-warp", 2),
    "one store": ("out[me / 64] = own;", "thread-stores", 1),
    "unwritten": ("out[me] = ub[me];", "never-written", 1),
    "past an array": ("out[me] = x[me + 1];", "outside-array", 1),
    "the threads' share of UB": ("ub[56000 + me] = own;", "out-of-bounds", 1),
    "a flag": ("set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);", "unsupported", 1),
}
BODIES = {name: case[0] for name, case in (VALUES | FAULTS).items()}
SOURCE = FRAME.replace("CASES", "\n".join(f"case {n}: {{ {body} }} break;" for n, body in enumerate(BODIES.values())))


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    path = tmp_path_factory.mktemp("threads") / "kernel.cpp"
    path.write_text(SOURCE)
    return ptogen.load(path, arch="a5", isa="")


@pytest.mark.parametrize("name", VALUES)
def test_values(kernel, name):
    expected, out = VALUES[name][1], np.zeros(128, np.int32)
    report = kernel.launch(X, out, list(BODIES).index(name), 4)
    assert out[: len(expected)].tolist() == list(expected)
    assert not report.warnings


@pytest.mark.parametrize("name", FAULTS)
def test_faults_name_their_lines(kernel, name):
    _, rule, line_count = FAULTS[name]
    number = list(BODIES).index(name)
    report = kernel.check(X, np.zeros(128, np.int32), number, 4)
    (finding,) = [*report.findings, *report.warnings]
    first = SOURCE[: SOURCE.index(f"case {number}:")].count("\n") + 1
    assert rule in (finding.rule, finding.kind)
    assert sorted(finding.lines) == list(range(first, first + line_count))


def test_threads_race_with_other_pipes_and_blocks(kernel):
    out = np.zeros(128, np.int32)
    assert {each.rule for each in kernel.check(X, out, -1, 4).findings} == {"between-pipes"}
    assert {each.rule for each in kernel.check(X, out, 0, 4, blocks=2).findings} == {"between-blocks"}


def test_atomics_of_several_blocks_add_up(kernel):
    out = np.zeros(128, np.int32)
    kernel.launch(X, out, list(BODIES).index("histogram"), 4, blocks=6)
    assert (out[:8] == 6 * np.bincount(X % 8)).all()


@pytest.mark.parametrize("warps", [0, 65])
def test_the_number_of_threads_is_limited(kernel, warps):
    (finding,) = kernel.check(X, X.copy(), 0, warps).findings
    assert "1 to 2048" in finding.message
