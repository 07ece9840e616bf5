"""Hand-written C++ that runs here, but that the device's library gets wrong, is reported. Each has a sound twin."""

import numpy as np
import pytest
from support.fragments import Batch, assert_clean, refusals

batch = Batch()


def twins(code, *cases, **where):
    """`*d` is 1 in the faulty run. Each case says what must then be `reported`."""
    return batch.each(code, *cases, **{"arches": ["a3"], **where})


def check_twins(case, grade="findings"):
    def run(faulty):
        return case.check(*np.zeros((4, 1 << 16), np.uint8), np.uint8([faulty]))

    assert_clean(run(0))
    assert case.reported in " ".join(finding.message for finding in getattr(run(1), grade))


RAMP = "auto n = at<ND<Vec, int32_t, 1, 128>>(8192, 1, $length); auto tmp = at<ND<Vec, float, 1, 640>>(9216);"


@twins(
    f"""auto x = loaded<ND<Vec, float, 4, 64>>(0, a); {RAMP} $leave;
    if (!*d) {{ set_mask_norm(); set_vector_mask(-1, -1); }}
    settle(); TADD(x, x, x);""",
    {"leave": "set_mask_count(); set_vector_mask(0, 128)", "length": 1, "reported": "in counting mode"},
    {"leave": "set_vector_mask(0, 255)", "length": 1, "reported": "partly off"},
    {"leave": "TCI<decltype(n), decltype(tmp), int32_t, 0>(n, 0, tmp)", "length": 32, "reported": "in counting mode"},
    {"leave": "TCI<decltype(n), decltype(tmp), int32_t, 0>(n, 0, tmp)", "length": 70, "reported": "partly off"},
)
def test_a_mask_that_is_left_set(case):
    check_twins(case)


@twins(
    f"""auto x = at<ND<Vec, float, 4, 64>>(0); {RAMP} TCI<decltype(n), decltype(tmp), int32_t, 0>(n, 0, tmp);
    TEXPANDS(x, 1.0f); settle(); TADD(x, x, x);""",
    {"length": 32},
)
def test_an_instruction_that_sets_its_own_mask_also_resets_it(case):
    assert_clean(case.check(np.zeros(1)))


@twins(
    """const int address = *d ? 192 * 1024 - 256 : 0;
    auto x = loaded<ND<Vec, float, 1, 64>>(address, a, 1, $valid);
    auto y = at<ND<Vec, float, 1, 64, PadValue::Zero>>(address);
    TFILLPAD_INPLACE(y, x); TEXP(y, y);""",
    {"valid": 64, "reported": "past UB"},
    {"valid": 57, "reported": "past UB"},
)
def test_padding_a_full_row_at_the_top_of_ub(case):
    check_twins(case)


@twins(
    "auto x = at<ND<Vec, float, 2, 16>>(0); auto view = matrix<float>(a, *d ? 3 : 2, 16); TLOAD(x, view);",
    {"reported": "the view has 3 rows"},
    arches=["a3", "a5"],
)
def test_a_view_that_is_taller_than_its_tile(case):
    check_twins(case)


@twins(
    """auto whole = loaded<ND<Vec, float, 2, 16>>(0, a); loaded<ND<Vec, float, 2, 16>>(0, b, 2, *d ? 5 : 8);
    store(out, whole);""",
    {"reported": "stores them to GM"},
    arches=["a3", "a5"],
)
def test_a_ragged_load_spoils_the_rest_of_its_last_block(case):
    check_twins(case)


@twins(
    """auto loose = loaded<ND<Vec, float, 2, 64>>(0, a); auto tight = at<Tile<Vec, float, 2, 64>>(0);
    *d ? TMULADDDST(tight, tight, tight) : TMULADDDST(loose, loose, loose);""",
    {"reported": "advances dst twice"},
    arches=["a5"],
)
def test_a_multiply_and_add_on_a_single_run(case):
    check_twins(case)


@twins(
    "auto x = at<ND<Vec, float, 2, 16>>(0, 2, *d ? -4 : 0); auto view = matrix<float>(a, 2, 16); $call;",
    {"call": "TLOAD(x, view)", "reported": "the valid shape is 2x-4"},
    {"call": "TSTORE(view, x)", "reported": "the valid shape is 2x-4"},
)
def test_a_transfer_of_a_negative_valid_shape(case):
    check_twins(case)


SQUARE = """auto staged = loaded<NZ<Mat, half, 16, 16>>(0, a);
    auto left = at<TileLeft<half, 16, 16>>(0); auto right = at<TileRight<half, 16, 16>>(0);
    auto sum = at<TileAcc<float, 16, 16>>(0), other = at<TileAcc<float, 16, 16>>(1024);
    auto to = matrix<float>(out, 16, 16);
    TMOV(left, staged); TMOV(right, staged); settle();"""
FINAL = "TMATMUL<AccPhase::Final>(sum, left, right); TSTORE<STPhase::Final>(to, sum);"


@twins(
    f"{SQUARE} if (*d) {{ $fault }} else {{ {FINAL} }} settle();",
    {"fault": "TMATMUL(sum, left, right); settle(); TSTORE<STPhase::Final>(to, sum);", "reported": "there is none"},
    {"fault": f"{FINAL} settle(); TSTORE<STPhase::Final>(to, sum);", "reported": "there is none"},
    {"fault": "TMATMUL<AccPhase::Final>(sum, left, right); settle(); TSTORE(to, sum);", "reported": "later kernel"},
    {"fault": "TMATMUL(sum, left, right); settle(); TMATMUL_ACC(other, sum, left, right);", "reported": "never reads"},
    {
        "fault": "TMATMUL(sum, left, right); settle(); auto wide = matrix<float>(out, 16, 32); TSTORE(wide, sum);",
        "reported": "stores nothing",
    },
    arches=["a3", "a5"],
    cores="cube",
)
def test_a_product_and_its_store_must_agree(case):
    check_twins(case)


@twins(
    """using Pipe = TPipe<0, DIR_C2V, 4096, 4, 1>; Pipe pipe(c, 0, 0);
    for (int i = 0; i < 2; ++i) {
        if (on_cube()) {
            auto sum = product<float, half, 32, 16, 32>(a, b); TPUSH<Pipe, decltype(sum), TILE_UP_DOWN>(pipe, sum);
        } else {
            ND<Vec, float, 16, 32> share(*d ? $rows : 16, *d ? $cols : 32);
            TPOP<Pipe, decltype(share), TILE_UP_DOWN>(pipe, share);
            if (!*d || !$holds || i == 1) TFREE<Pipe, TILE_UP_DOWN>(pipe);
        }
        settle();
    }""",
    {"rows": 16, "cols": 24, "holds": 0, "reported": "popped in rows of 24"},
    {"rows": 5, "cols": 32, "holds": 0, "reported": "starts at row 5"},
    {"rows": 16, "cols": 32, "holds": 1, "reported": "2 popped tiles were held at once"},
    cores="mixed",
)
def test_the_ends_of_a_pipe_must_agree(case):
    check_twins(case)


@twins(
    """auto x = at<ND<Vec, float, 4, 16>>(64); x = decltype(x)(2, 16);
    auto view = matrix<float>(a, 2, 16); TLOAD(x, view); store(out, x);"""
)
def test_assigning_a_fresh_tile_changes_the_valid_shape_and_keeps_the_place(case):
    source = np.arange(32, dtype=np.float32)
    np.testing.assert_array_equal(case.run(np.zeros(32, np.float32), source), source)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("Tile<Vec, float, 8, 32, BLayout::RowMajor, 8, 0> t; TADD(t, t, t);", "0 valid columns"),
        ("ND<Vec, int32_t, 1, 640> t; TCI<decltype(t), decltype(t), int32_t, 0>(t, 0, t);", "for tmp"),
    ],
)
def test_what_does_not_build_for_the_device_does_not_build_here(statement, reason):
    (refusal,) = refusals([statement], "a3")
    assert reason in refusal


@twins(
    """auto values = at<ND<Vec, int32_t, 1, 8>>(0), places = at<ND<Vec, int32_t, 1, 8>>(32);
    for (int i = 0; i < 8; ++i) values.SetValue(i, i), places.SetValue(i, $place);
    auto table = matrix<int32_t>(a, 1, $length); settle();
    MSCATTER<Coalesce::Elem, ScatterAtomicOp::None, ScatterOOB::Skip, ScatterConflict::$winner>(
        table, values, places);""",
    {"winner": "Last", "length": "*d ? INT32_MAX : 64", "place": "i / 2", "reported": "for each of the table's"},
    {"winner": "Default", "length": "INT32_MAX", "place": "i >> *d", "reported": "index 0 gets different values"},
    arches=["a5"],
)
def test_who_wins_in_a_scatter(case):
    check_twins(case, "warnings")
