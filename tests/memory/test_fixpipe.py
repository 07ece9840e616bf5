import numpy as np
from support.fragments import NUMPY, Batch, assert_same_bits, boxed, integers

batch = Batch()
SIGNED = 1 << 46
FLOATS = "auto sum = product<float, float, 32, 32, 64>(a, b);"
INTEGERS = "auto sum = product<int32_t, int8_t, 32, 32, 64>(a, b);"


def operands(name="float"):
    a, b = integers(name, 32, 32, low=-40, high=41), integers(name, 32, 64, low=-9, high=10)
    return a, b, a.astype(np.float32) @ b.astype(np.float32)


def scale_words(scale, offset=0, signed=True):
    bits = np.asarray(scale, np.float32).view(np.uint32).astype(np.uint64)
    return bits | np.uint64((offset & 0x1FF) << 37 | SIGNED * signed)


@batch.each(
    FLOATS + "auto view = matrix<$T>(out, 32, 64); "
    "TSTORE<decltype(sum), decltype(view), AtomicType::$atomic, ReluPreMode::$relu>(view, sum);",
    {"T": "half", "atomic": "AtomicNone", "relu": "NoRelu"},
    {"T": "bfloat16_t", "atomic": "AtomicNone", "relu": "NormalRelu"},
    {"T": "float", "atomic": "AtomicAdd", "relu": "NormalRelu"},
    cores="cube",
)
def test_a_store_narrows_to_nearest_even_and_applies_relu(case):
    a, b, exact = operands()
    a *= 64  # past the largest half
    with np.errstate(over="ignore"):
        expected = (np.maximum(64 * exact, 0) if case.relu == "NormalRelu" else 64 * exact).astype(NUMPY[case.T])
    start = np.full_like(expected, 3)
    assert_same_bits(case.run(start.copy(), a, b), expected + start if case.atomic == "AtomicAdd" else expected)


@batch.each(
    "$sum auto view = matrix<$T>(out, 32, 64); TSTORE(view, sum, *(uint64_t*)c);",
    {"T": "int8_t", "offset": -7, "sum": INTEGERS},
    {"T": "uint8_t", "offset": 100, "sum": INTEGERS},
    {"T": "int8_t", "offset": 200, "sum": FLOATS},
    cores="cube",
)
def test_quantising_rounds_then_clamps_to_nine_bits_then_adds_the_offset(case):
    a, b, exact = operands("int8_t" if case.sum == INTEGERS else "float")
    limits = np.iinfo(NUMPY[case.T])
    expected = np.clip(np.clip(np.rint(exact * 0.25), -256, 255) + case.offset, limits.min, limits.max)
    word = scale_words([0.25 + 2**-20], case.offset, case.T == "int8_t")  # the scale keeps ten fraction bits
    np.testing.assert_array_equal(case.run(np.zeros((32, 64), NUMPY[case.T]), a, b, word), expected)


@batch.each(
    INTEGERS
    + """auto staged = loaded<ND<Mat, uint64_t, 1, 64>>(0x20000, c);
    auto scales = at<ND<Scaling, uint64_t, 1, 64>>(128);
    TMOV(scales, staged); settle();
    auto view = matrix<half>(out, 32, 64); TSTORE_FP(view, sum, scales);
    auto part = at<NZ<Mat, half, 16, 32>>(0x30000); TEXTRACT_FP(part, sum, scales, 16, 32); peek(d, part, 1024);""",
    cores="cube",
)
def test_each_column_has_its_own_scale(case):
    a, b, exact = operands("int8_t")
    scales, part = np.arange(1, 65, dtype=np.float32) / 8, np.zeros((16, 32), np.float16)
    expected = (exact * scales).astype(np.float16)
    assert_same_bits(case.run(np.zeros_like(expected), a, b, scale_words(scales), part), expected)
    assert_same_bits(part, boxed(expected[16:, 32:], "NZ"))


@batch.each(
    INTEGERS + "auto tile = at<NZ<Mat, int16_t, 32, 64>>(0x20000); TMOV(tile, sum, 2ull << 32); peek(out, tile, 4096);",
    arches=["a3"],
    cores="cube",
)
def test_int16_results_are_shifted(case):
    a, b, exact = operands("int8_t")
    expected = (exact.astype(np.int32) >> 3).astype(np.int16)
    assert_same_bits(case.run(np.zeros_like(expected), a, b), boxed(expected, "NZ"))


@batch.each(
    FLOATS
    + """auto whole = loaded<NZ<Mat, half, 48, 96>>(0x20000, out);
    TINSERT<decltype(whole), decltype(sum), ReluPreMode::NormalRelu>(whole, sum, 16, 32);
    peek(out, whole, 48 * 96 * 2);""",
    cores="cube",
)
def test_an_accumulator_is_inserted_into_a_mat_tile(case):
    a, b, exact = operands()
    expected = np.full((48, 96), -1, np.float16)
    start = expected.copy()
    expected[16:, 32:] = np.maximum(exact, 0)
    assert_same_bits(case.run(start, a, b), boxed(expected, "NZ"))


@batch.each(
    FLOATS + "$view TSTORE(view, sum);",
    *(
        {
            "box": box,
            "view": f"GlobalTensor<float, Shape<1, {64 // box}, 2, 16, {box}>, Stride<>, Layout::NZ> "
            "view((float*)out);",
        }
        for box in (8, 16)
    ),
    {"box": 8, "view": "auto view = dense<float, Layout::NC1HWC0>(out, 1, 8, 4, 8, 8);", "only": "a3"},
    {"box": 1, "view": "auto view = dense<float, Layout::NCHW>(out, 1, 1, 64, 4, 8);", "only": "a5"},
    {"box": 64, "view": "auto view = dense<float, Layout::NHWC>(out, 1, 1, 4, 8, 64);", "only": "a5"},
    cores="cube",
)
def test_stores_in_strips_of_columns(case):
    a, b, exact = operands()
    assert_same_bits(case.run(np.zeros_like(exact), a, b), boxed(exact, "NZ", (16, case.box)))


@batch.each(
    """auto share = at<ND<Vec, float, $rows, $cols>>(0x400);
    if (on_cube()) {"""
    + FLOATS
    + """TMOV<decltype(share), decltype(sum), AccToVecMode::$mode>(share, sum);
        set_intra_block(PIPE_FIX, 0); set_intra_block(PIPE_FIX, 16);
    } else {
        wait_intra_block(PIPE_S, 0);
        if (get_subblockid() >= $first) store(out + get_subblockid() * $rows * $cols * 4, share);
    }""",
    {"mode": "DualModeSplitM", "rows": 16, "cols": 64, "first": 0},
    {"mode": "DualModeSplitN", "rows": 32, "cols": 32, "first": 0},
    {"mode": "SingleModeVec1", "rows": 32, "cols": 64, "first": 1},
    arches=["a5"],
    cores="mixed",
)
def test_a5_hands_an_accumulator_to_its_vector_cores(case):
    a, b, exact = operands()
    shares = [0 * exact, exact] if case.first else np.split(exact, 2, axis=int(case.mode[-1] == "N"))
    np.testing.assert_array_equal(case.run(np.zeros((2, case.rows, case.cols), np.float32), a, b), shares)
