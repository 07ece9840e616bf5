import ml_dtypes
import numpy as np
import pytest
from support.tile_calls import BF16, Batch, Call, Tile, assert_same, numpy_type

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
batch = Batch()
VALID = (3, 541)
TO_INTEGER = {
    "NONE": np.trunc,
    "RINT": np.rint,
    "ROUND": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "FLOOR": np.floor,
    "CEIL": np.ceil,
    "TRUNC": np.trunc,
}


def conversion(source, target, mode="RINT", arch="a3", saturation=None, tmp=""):
    text = f"TCVT(d, a, {tmp}RoundMode::CAST_{mode}{f', SaturationMode::{saturation}' if saturation else ''})"
    return Call(text, arch, mode, d=Tile(target, 3, 576, VALID), a=Tile(source, 3, 544, VALID), tmp=Tile("i32", 3, 544))


def saturated(values, dtype):
    limits = np.iinfo(dtype)
    clipped = [0 if v != v else int(min(max(v, limits.min), limits.max)) for v in values.ravel().tolist()]
    return np.array(clipped, dtype).reshape(values.shape)


def quarters(call):
    """Values with many ties, small and beyond every integer type."""
    a = call.sample("a").astype(np.float64)
    return (np.round(a * 4) / 4 * np.array([[1], [40], [3e8]])).astype(np.float32).astype(numpy_type(call["a"].dtype))


@batch.each(
    [conversion("f32", "i32", mode) for mode in TO_INTEGER]
    + [
        conversion(s, t, "ROUND", saturation="ON")
        for s, t in [("f32", "i16"), ("f32", "i64"), ("f16", "i8"), ("f16", "u8")]
    ]
    + [conversion("bf16", "i32", "FLOOR", "a5"), conversion("f16", "i32", "CEIL", saturation="OFF")]
)
def test_floats_round_and_saturate_to_integers(call):
    a = quarters(call)
    assert_same(
        call.run("d", a=a), saturated(TO_INTEGER[call.about](a.astype(np.float64)), numpy_type(call["d"].dtype))
    )


@batch.each(
    [conversion("f32", "i16", tmp="tmp, "), conversion("f16", "i8", tmp="tmp, "), conversion("f16", "u8", arch="a5")]
)
def test_narrow_integers_wrap_by_default(call):
    a = quarters(call)
    assert_same(
        call.run("d", a=a), saturated(np.rint(a.astype(np.float64)), np.int32).astype(numpy_type(call["d"].dtype))
    )


@batch.each(conversion("f32", "f32", mode) for mode in ["RINT", "ROUND", "FLOOR", "CEIL", "TRUNC"])
def test_f32_to_f32_rounds_to_a_whole_number(call):
    a = quarters(call)
    assert_same(call.run("d", a=a), TO_INTEGER[call.about](a.astype(np.float64)).astype(np.float32))


@batch.each(
    [conversion(s, t) for s, t in [("f32", "f16"), ("f32", "bf16"), ("f16", "f32"), ("bf16", "f32"), ("u8", "f16")]]
    + [conversion(s, t) for s, t in [("i16", "f16"), ("i32", "f32"), ("i64", "f32"), ("i32", "f16"), ("i32", "i64")]]
    + [conversion("i32", "i16"), conversion("i64", "i32"), conversion("i8", "i32", arch="a5")]
    + [conversion("f32", t, arch="a5", saturation="OFF") for t in ("f16", "e4m3", "e5m2")]
)
def test_conversions_that_numpy_makes_too(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a), a.astype(numpy_type(call["d"].dtype)))


@batch.each(
    [conversion("i32", "i16", saturation="ON"), conversion("u32", "u8", arch="a5"), conversion("i16", "u32", arch="a5")]
)
def test_integers_saturate(call):
    a = call.sample("a") >> np.array([[0], [8], [15]], numpy_type(call["a"].dtype))
    assert_same(call.run("d", a=a), saturated(a, numpy_type(call["d"].dtype)))


@batch.each([conversion("f32", "f16", arch="a5"), conversion("bf16", "f16", arch="a5")])
def test_a5_saturates_narrow_floats_by_default(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a), np.clip(a.astype(np.float32), -65504, 65504).astype(np.float16))


@batch.each([conversion("f32", "bf16", "ROUND", saturation="OFF")])
def test_round_takes_ties_away_from_zero(call):
    a = ((call.sample("a", specials=False).view(np.uint32) & 0xFFFF0000) | 0x8000).view(np.float32)
    assert_same(call.run("d", a=a), ((a.view(np.uint32) >> 16) + 1).astype(np.uint16).view(BF16))


@batch.each([conversion("i32", "f32", "FLOOR")])
def test_integers_round_to_floats_in_the_given_direction(call):
    a = call.sample("a")
    nearest = a.astype(np.float32)
    assert_same(
        call.run("d", a=a), np.where(nearest.astype(np.int64) > a, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    )


def pack(nibbles):
    return (nibbles[:, ::2] & 15 | nibbles[:, 1::2] << 4).astype(np.uint8)


@batch.each(
    [
        Call(
            "TCVT(p, a, RoundMode::CAST_RINT); pipe_barrier(PIPE_V); TCVT(d, p, RoundMode::CAST_NONE)",
            a=Tile("f16", 2, 64),
            p=Tile("i4", 2, 64),
            d=Tile("f16", 2, 64),
        )
    ]
)
def test_int4_fills_the_first_half_of_each_row(call):
    a = call.sample("a", specials=False)
    packed, back = call.run("p", "d", a=a)
    expected = np.clip(np.rint(a), -8, 7).astype(np.int8)
    assert_same(packed[:, :32], pack(expected))
    assert_same(back, expected.astype(np.float16))


@batch.each(
    [
        Call(
            "TCVT(p, a, RoundMode::CAST_RINT); TCVT(d, p, RoundMode::CAST_NONE)",
            "a5",
            a=Tile("bf16", 2, 64),
            p=Tile("e2m1", 2, 64),
            d=Tile("bf16", 2, 64),
        )
    ]
)
def test_fp4_rows_are_packed(call):
    a = call.sample("a", specials=False)
    packed, back = call.run("p", "d", a=a)
    expected = a.astype(np.float32).astype(ml_dtypes.float4_e2m1fn)
    assert_same(packed[0].reshape(2, 32), pack(expected.view(np.uint8)))
    assert_same(back, expected.astype(np.float32).astype(BF16))


@batch.each([Call("TCVT(p, a, RoundMode::CAST_RINT)", "a5", a=Tile("bf16", 1, 64), p=Tile("e2m1", 1, 64, (1, 5)))])
def test_fp4_rows_are_zero_after_their_last_whole_byte(call):
    assert call.run("p", whole=True, a=np.ones((1, 64), BF16))[0, :32].tolist() == [0x22, 0x22] + [0] * 30


@batch.each([Call("TCVT(d, a, RoundMode::CAST_RINT)", a=Tile("f32", 4, 128), d=Tile("bf16", 4, 128, on="a"))])
def test_narrowing_in_place(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a), a.astype(BF16))


@batch.each([conversion("f32", "i8")])
def test_a_pair_that_a2a3_lacks_is_a_finding(call):
    assert "no conversion from f32 to i8" in call.report().findings[0].message


def parameters():
    return {"s": Tile("f32", 8, 1, (3, 1), col_major=True), "z": Tile("f32", 8, 1, (3, 1), col_major=True)}


@batch.each(
    Call(text, arch, d=Tile(t, 3, 96, (3, 77)), a=Tile("f32", 3, 96, (3, 77)), tmp=Tile("f32", 3, 96), **parameters())
    for text, arch, t in [
        ("TQUANT<QuantType::INT8_SYM>(d, a, s, tmp)", "a3", "i8"),
        ("TQUANT<QuantType::INT8_ASYM>(d, a, s, tmp, &z)", "a3", "u8"),
        ("TQUANT<QuantType::INT8_ASYM>(d, a, s, &z)", "a5", "u8"),
    ]
)
def test_quantize(call):
    a, s, z = call.sample("a"), np.float32([[0.5], [20], [-3]]), np.float32([[0.5], [128], [7]])
    expected = saturated(np.rint(a * s + (z if "ASYM" in call.text else 0)), numpy_type(call["d"].dtype))
    assert_same(call.run("d", a=a, s=s, z=z), expected)


@batch.each(
    Call("TDEQUANT(d, a, s, z)", arch, d=Tile("f32", 3, 80, (3, 77)), a=Tile(t, 3, 96, (3, 77)), **parameters())
    for arch, t in [("a3", "i8"), ("a5", "i16")]
)
def test_dequantize(call):
    a, s, z = (call.sample(name, specials=False) for name in "asz")
    assert_same(call.run("d", a=a, s=s, z=z), (a.astype(np.float32) - z) * s)


@batch.each(
    [
        Call(
            "TADDDEQRELU(d, a, b, 0.01f, tmp)",
            d=Tile("f16", 3, 80, (3, 77)),
            **{n: Tile("i32", 3, 80, (3, 77)) for n in ("a", "b", "tmp")},
        )
    ]
)
def test_add_and_dequantize(call):
    a, b = call.sample("a") >> 10, call.sample("b") >> 10
    assert_same(
        call.run("d", a=a, b=b), np.maximum((a + b).astype(np.float32) * np.float32(0.01), 0).astype(np.float16)
    )


def microscaling(axis, algorithm, source, exponents):
    target = "e2m1" if "Fp4" in algorithm else "u8"
    scratch = {name: Tile(source, 2, 128) for name in "ms"}
    text = f"TQUANT<{axis}, MxQuantAlg::{algorithm}>(d, a, &e, &m, &s)"
    return Call(text, "a5", axis, a=Tile(source, 64, 64), d=Tile(target, 64, 64), e=exponents, **scratch)


@batch.each(
    [
        microscaling(1, "OcpMxFp8E4M3", "f32", Tile("u8", 1, 128)),
        microscaling(1, "NvMxFp8E4M3", "f16", Tile("u8", 64, 32, (64, 2))),
        microscaling(1, "OcpMxFp4E2M1", "bf16", Tile("u8", 64, 32, (64, 2))),
        microscaling(0, "NvMxFp4E2M1", "f16", Tile("u8", 2, 64)),
        microscaling(0, "OcpMxFp8E4M3", "bf16", Tile("u8", 2, 64)),
    ]
)
def test_microscaling(call):
    a = call.sample("a", specials=False) * (2.0 ** np.arange(-8, 8, 0.25)).astype(numpy_type(call["a"].dtype))
    target = ml_dtypes.float4_e2m1fn if "Fp4" in call.text else ml_dtypes.float8_e4m3fn
    top = float(ml_dtypes.finfo(target).max)
    groups = a.astype(np.float64).reshape((64, 2, 32) if call.about else (2, 32, 64))
    largest = np.abs(groups).max(1 + call.about, keepdims=True)
    power = (
        np.ceil(np.log2(largest / top)) if "Nv" in call.text else np.floor(np.log2(largest)) - np.floor(np.log2(top))
    )
    codes = np.clip(groups / 2**power, -top, top).astype(target).view(np.uint8).reshape(64, 64)
    values, exponents, *_ = call.run("d", "e", "m", "s", a=a)
    assert_same(exponents.ravel(), (power + 127).astype(np.uint8).ravel())
    assert_same(
        values[:32].reshape(64, 32) if "Fp4" in call.text else values, pack(codes) if "Fp4" in call.text else codes
    )
