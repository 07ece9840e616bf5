import pytest
from support.fragments import refusals

BOTH = {
    "Tile<Vec, float, 4, 5> t;": "multiple of 32 bytes",
    "TileLeft<half, 20, 16> t;": "whole boxes",
    "Tile<Vec, float, 4, 8, ByRows, 5, 8> t;": "larger than the tile",
    "Tile<Vec, float, 4, 8> t; TASSIGN<16>(t);": "multiple of 32",
    "Tile<Vec, float, 256, 512> t; TASSIGN<0>(t);": "past its memory",
    "Tile<Vec, float, 1, 8> t; TASSIGN<PTO_UBUF_SIZE_BYTES>(t);": "past its memory",
    "ND<Vec, float, 4, 8> t; ND<Vec, float, 4, 16> u; TRESHAPE(t, u);": "same size",
    "ND<Vec, float, 4, 8> t; Matrix<half> v; TLOAD(t, v);": "does not convert",
    "NZ<Vec, half, 16, 16> t; Matrix<half> v; TLOAD(t, v);": "keeps the layout",
    "ND<Vec, uint16_t, 4, 16> t; Matrix<uint16_t> v; "
    "TSTORE<decltype(t), decltype(v), AtomicType::AtomicAdd>(v, t);": "for atomic",
    "TileAcc<float, 16, 16> t; Matrix<int8_t> v; TSTORE(v, t);": "for unquantised",
    "TileLeft<half, 16, 16> t; NZ<Mat, half, 32, 16> u; TMOV(t, u);": "same shape",
    "TileAcc<float, 16, 16> c; TileLeft<half, 16, 16> l; TileRight<float, 16, 16> r; TMATMUL(c, l, r);": "takes only",
    "Event<Op::TMOV_A2V, Op::VECTOR, false> e; TSYNC(e);": "Wait<id>",
    "TPipe<14, DIR_BOTH, 1024, 2> p(a, 0, 0);": "below 16",
}
ONLY = {
    "a3": {
        "ND<Vec, float, 16, 16> t; TileAcc<float, 16, 16> u; TMOV(t, u);": "through GM",
        "NZ<Mat, half, 16, 16> t; NZ<Vec, half, 16, 16> u; TINSERT(t, u, 0, 0);": "through GM",
        "ND<Vec, float8_e4m3_t, 4, 32> t; Matrix<float8_e4m3_t> v; TLOAD(t, v);": "the element type must be",
        "TPipe<0, DIR_C2V_GM, 1024, 2> p(a, 0, 0);": "A5's",
    },
    "a5": {
        "ND<Mat, float, 4, 8> t; Matrix<float> v; TSTORE(v, t);": "Vec or Acc",
        "TSYNC<Op::TADD>();": "barriers only on",
        "Tile<TileType::Left, half, 16, 16, ByRows, 16, 16, SLayout::RowMajor> t; "
        "NZ<Mat, half, 16, 16> u; TMOV(t, u);": "NZ on A5",
    },
}


@pytest.mark.parametrize("arch", ONLY)
def test_what_the_device_refuses_is_refused_with_a_reason(arch):
    reasons = BOTH | ONLY[arch]
    for (statement, reason), message in zip(reasons.items(), refusals(list(reasons), arch), strict=True):
        assert reason in message, statement


@pytest.mark.parametrize(("arch", "other"), [("a3", "a5"), ("a5", "a3")])
def test_the_other_generation_takes_it(arch, other):
    assert not any(refusals(list(ONLY[other]), arch))
