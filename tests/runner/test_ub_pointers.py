import numpy as np
import pytest

import ptogen
from ptogen.runner.ub_pointers import rewrite_ub_casts

KERNEL = """#include <pto/pto-inst.hpp>
using namespace pto;
__global__ AICORE void k(__gm__ float* out, int offset) {
    Tile<TileType::Vec, float, 1, 8> tile;
    TASSIGN(tile, 0);
    __ubuf__ float* first = (__ubuf__ float*)((__ubuf__ uint8_t*)0);
    first[0] = 1;
    *(__ubuf__ float*)(uintptr_t)offset = 2;
    *reinterpret_cast<__ubuf__ float*>(8) = 3;
    ((__ubuf__ float*)tile.data())[3] = 4;
    *reinterpret_cast<__ubuf__ float*>(reinterpret_cast<uint64_t>(tile.data()) + 16) = 5;
    for (int i = 0; i < 5; ++i) out[i] = tile.GetValue(i);
}
"""


def test_a_pointer_cast_from_an_offset_points_into_ub(tmp_path):
    (tmp_path / "k.cpp").write_text(KERNEL)
    kernel, out = ptogen.load(tmp_path / "k.cpp"), np.zeros(5, np.float32)
    kernel.launch(out, 4)
    assert out.tolist() == [1, 2, 3, 4, 5]
    assert [(each.kind, each.lines) for each in kernel.check(out, 200 << 10).findings] == [("out-of-bounds", [8])]


@pytest.mark.parametrize(
    "text",
    [
        "void f(__ubuf__ float*);",
        "void f<int>(__ubuf__ float*) noexcept {}",
        "float operator()(__ubuf__ float*) const;",
        "sizeof(__ubuf__ float*) * 2",
        'printf("= (__ubuf__ float*)0");  // = (__ubuf__ float*)0',
    ],
)
def test_what_is_no_cast_stays(text):
    assert rewrite_ub_casts(text) == text
