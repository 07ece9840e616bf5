import ml_dtypes
import numpy as np
from support.fragments import NUMPY, Batch, assert_same_bits, boxed, integers, kinds

batch = Batch()
OPERANDS = """
    auto left_source = loaded<NZ<Mat, $A, 64, 128>>(0, a, $m, $k);
    auto right_source = loaded<NZ<Mat, $B, 128, 64>>(0x10000, b, $k, $n);
    auto left = at<TileLeftCompact<$A, 64, 128, -1, -1>>(512, $m, $k);
    auto right = at<TileRightCompact<$B, 128, 64, -1, -1>>(1024, $k, $n);
    auto sum = at<TileAccCompact<$Sum, 64, 64, -1, -1>>(1024, $m, $n);
    TMOV(left, left_source); TMOV(right, right_source); settle();
"""


def sizes(name, m, k, n, other=None, **more):
    return {
        "A": name,
        "B": other or name,
        "Sum": "int32_t" if name == "int8_t" else "float",
        "m": m,
        "k": k,
        "n": n,
    } | more


def inputs(case):
    a, b = integers(case.A, case.m, case.k), integers(case.B, case.k, case.n, high=6)
    return a, b, a.astype(np.float64) @ b.astype(np.float64)


def result(case, *arrays):
    return case.run(np.zeros((case.m, case.n), NUMPY[case.Sum]), *arrays)


@batch.each(
    OPERANDS + "TMATMUL(sum, left, right); store(out, sum);",
    *(
        sizes(name, *shape)
        for name in ("float", "half", "bfloat16_t", "int8_t")
        for shape in ((64, 128, 64), (35, 77, 41), (1, 3, 2))
    ),
    sizes("float8_e4m3_t", 35, 77, 41, "float8_e5m2_t", only="a5"),
    cores="cube",
)
def test_products_of_ragged_shapes(case):
    a, b, expected = inputs(case)
    np.testing.assert_array_equal(result(case, a, b), expected)


@batch.each(
    OPERANDS + "TMATMUL(sum, left, right); store(out, sum);",
    *(sizes(name, 17, 19, 18) for name in ("float", "half", "bfloat16_t")),
    cores="cube",
)
def test_infinities_and_nans_reach_only_their_own_rows_and_columns(case):
    a, b, _ = inputs(case)
    a[3, 18], a[16, 0], b[7, 17] = np.inf, np.nan, -np.inf
    with np.errstate(invalid="ignore"):
        expected = (a.astype(np.float64)[:, :, None] * b.astype(np.float64)).sum(axis=1)
    np.testing.assert_array_equal(result(case, a, b), expected)


@batch.each(
    """auto sum = product<int32_t, int8_t, 16, 2048, 32>(a, b); store(out, sum);""",
    cores="cube",
)
def test_integer_sums_are_exact_past_the_precision_of_a_float(case):
    a, b = integers("int8_t", 16, 2048, low=120, high=128), integers("int8_t", 2048, 32, low=-128, high=-120)
    np.testing.assert_array_equal(case.run(np.zeros((16, 32), np.int32), a, b), a.astype(int) @ b.astype(int))


@batch.each(
    OPERANDS
    + """auto staged = loaded<ND<Mat, $C, 1, 64>>(0x20000, c); auto bias = at<ND<Bias, $Sum, 1, 64>>(64);
    TMOV(bias, staged); settle(); TMATMUL_BIAS(sum, left, right, bias); settle();
    TMATMUL_ACC(sum, sum, left, right); store(out, sum);""",
    sizes("half", 20, 33, 50, C="half"),
    sizes("int8_t", 20, 33, 50, C="int32_t"),
    sizes("bfloat16_t", 20, 33, 50, C="bfloat16_t", only="a5"),
    cores="cube",
)
def test_a_bias_starts_the_sum_and_accumulating_adds_to_it(case):
    (a, b, product), bias = inputs(case), integers(case.C, 64, high=50)
    np.testing.assert_array_equal(result(case, a, b, bias), 2 * product + bias[: case.n].astype(np.float64))


@batch.each(
    """auto row = loaded<ND<Mat, half, 1, 256>>(0, a, 1, 100);
    auto source = loaded<NZ<Mat, half, 112, 48>>(0x1000, b, 100, 37);
    auto left = at<TileLeft<half, 1, 256, -1, -1>>(0, 1, 100); auto right = at<TileRight<half, 112, 48, 100, 37>>(0);
    auto sum = at<TileAcc<float, 16, 48, 1, 37>>(0);
    TMOV(left, row); TMOV(right, source); settle();
    TGEMV(sum, left, right); settle(); TGEMV_ACC(sum, sum, left, right); store(out, sum);""",
    cores="cube",
)
def test_a_row_times_a_matrix(case):
    a, b = integers("half", 100), integers("half", 100, 37)
    np.testing.assert_array_equal(case.run(np.zeros(37, np.float32), a, b), 2 * a.astype(float) @ b.astype(float))


@batch.each(
    OPERANDS + "left.SetMadTF32Mode(RoundMode::$rounding); TMATMUL(sum, left, right); store(out, sum);",
    sizes("float", 4, 1, 1, rounding="CAST_ROUND"),
    sizes("float", 4, 1, 1, rounding="CAST_RINT"),
    cores="cube",
)
def test_tf32_rounds_the_inputs(case):
    unit = 2.0 ** (-10 if case.arch == "a5" else -11)
    steps = np.array([0.25, 0.5, 0.75, 1.5])
    rounded = np.floor(steps + 0.5) if case.rounding == "CAST_ROUND" else np.rint(steps)
    out = result(case, np.float32(1 + steps * unit), np.ones(1, np.float32))
    np.testing.assert_array_equal(out.ravel(), 1 + rounded * unit)


@batch.each(
    OPERANDS
    + """using E = float8_e8m0_t;
    auto staged_left = at<ScalesZZ<Mat, E, 64, 4>>(0x20000, $m, 4);
    auto staged_right = at<ScalesNN<Mat, E, 4, 64>>(0x21000, 4, $n);
    constexpr auto L = Layout::MX_A_$left, R = Layout::MX_B_$right;
    GlobalTensor<E, TileShape2D<E, $m, 4, L>, BaseShape2D<E, $m, 4, L>, L> from_left((E*)c);
    GlobalTensor<E, TileShape2D<E, 4, $n, R>, BaseShape2D<E, 4, $n, R>, R> from_right((E*)d);
    TLOAD(staged_left, from_left); TLOAD(staged_right, from_right); settle();
    TileLeftScaleCompact<E, 64, 4, $m, 4> left_scales; TileRightScaleCompact<E, 4, 64, 4, $n> right_scales;
    TGET_SCALE_ADDR(left_scales, left); TASSIGN(right_scales, GetScaleAddr(right.data()));
    TMOV(left_scales, staged_left); TMOV(right_scales, staged_right); settle();
    TMATMUL_MX(sum, left, left_scales, right, right_scales); store(out, sum);""",
    sizes("float8_e4m3_t", 35, 128, 41, "float8_e5m2_t", left="ND", right="ND"),
    sizes("float8_e5m2_t", 32, 100, 48, left="ZZ", right="NN"),
    sizes("float4_e2m1x2_t", 35, 128, 64, left="DN", right="DN"),
    arches=["a5"],
    cores="cube",
)
def test_each_32_values_of_k_share_an_mx_scale(case):
    packed = case.A not in NUMPY
    types = [ml_dtypes.float4_e2m1fn] * 2 if packed else [case.A, case.B]
    a, b = integers(types[0], case.m, case.k), integers(types[1], case.k, case.n)
    left, right = integers("uint8_t", case.m, 4) + 125, integers("uint8_t", case.n, 4) + 126
    scaled_a = a.astype(float) * 2.0 ** (left.repeat(32, 1)[:, : case.k] - 127.0)
    scaled_b = b.astype(float) * 2.0 ** (right.repeat(32, 1)[:, : case.k].T - 127.0)
    if packed:
        a, b = (each.view(np.uint8)[:, ::2] | each.view(np.uint8)[:, 1::2] << 4 for each in (a, b))

    def stored(scales, k_is_contiguous):
        if case.left == "ZZ":
            return boxed(scales, "ZZ", (16, 2))
        return scales if k_is_contiguous else scales.view(np.uint16).T.copy()

    out = result(case, a, b, stored(left, case.left == "ND"), stored(right, case.right == "DN"))
    np.testing.assert_array_equal(out, scaled_a @ scaled_b)


@batch.each(
    OPERANDS + "auto view = matrix<float>(out, 16, 16); TMATMUL$a(sum, left, right); TSTORE$s(view, sum);",
    sizes("half", 16, 16, 16, a="<AccPhase::Final>", s="<STPhase::Final>", found=set()),
    sizes("half", 16, 16, 16, a="", s="", found={"race"}),
    cores="cube",
)
def test_phases_stand_in_for_the_flag_between_product_and_store(case):
    a, b, expected = inputs(case)
    out = np.zeros((16, 16), np.float32)
    assert kinds(case.check(out, a, b)) == case.found
    assert case.found or (out == expected).all()


@batch.each(
    """auto sum = product<float, half, 32, 32, 32>(a, b);
    auto left = at<TileLeft<half, 32, 32>>(0); auto right = at<TileRight<half, 32, 32, 32, 16>>(0);
    TMATMUL(sum, left, right); peek(out, sum, 32 * 16 * 4);""",
    cores="cube",
)
def test_a_tile_that_is_not_compact_is_misread_and_reported(case):
    a, b, out = integers("half", 32, 32), integers("half", 32, 32, high=9), np.zeros((32, 16), np.float32)
    (finding,) = case.check(out, a, b).findings
    assert "CompactMode::Normal" in finding.message
    assert_same_bits(out, a.astype(np.float32) @ np.vstack([b[:16, :16], b[:16, 16:]]).astype(np.float32))


@batch.each(
    OPERANDS + "left.SetValidCol(48); right.SetValidRow(48); TMATMUL(sum, left, right); store(out, sum);",
    sizes("half", 16, 32, 16),
    cores="cube",
)
def test_never_written_operands_are_followed_into_the_result(case):
    a, b, _ = inputs(case)
    assert kinds(case.check(np.zeros((16, 16), np.float32), a, b)) == {"uninitialized"}
