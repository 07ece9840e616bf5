import numpy as np
import pytest
from support.tile_calls import Batch, Call, Tile, assert_same, is_float, numpy_type

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
batch = Batch()
BASIC = [("a3", "f32"), ("a3", "f16"), ("a3", "i16"), ("a3", "i32"), ("a5", "bf16"), ("a5", "u16"), ("a5", "u64")]
FLOATS = [("a3", "f32"), ("a5", "f16")]
INTEGERS = [("a3", "i16"), ("a3", "u32"), ("a5", "i8")]


def calls(meanings, types, valid=(3, 77)):
    """Every tile has another row stride, and the valid width is no whole number of vectors."""
    return [
        Call(
            text,
            arch,
            meaning,
            d=Tile(t, 4, 96, valid),
            a=Tile(t, 3, 128, valid),
            b=Tile(t, 5, 160, valid),
            tmp=Tile(t, 4, 128),
        )
        for text, meaning in meanings.items()
        for arch, t in types
    ]


def like(a, value):
    return np.array(value).astype(a.dtype)


def wide(a):
    return a.astype(np.float32)


def relu(x):
    return np.where(x <= 0, like(x, 0), x)


# Which zero comes of comparing +0 with -0 is unspecified; here it is the second operand.
def larger(a, b):
    return np.where(a == b, b, np.maximum(a, b))


def smaller(a, b):
    return np.where(a == b, b, np.minimum(a, b))


ARITHMETIC = {
    "TADD(d, a, b)": lambda a, b, d: a + b,
    "TSUB(d, a, b)": lambda a, b, d: a - b,
    "TMUL(d, a, b)": lambda a, b, d: a * b,
    "TMAX(d, a, b)": lambda a, b, d: larger(a, b),
    "TMIN(d, a, b)": lambda a, b, d: smaller(a, b),
    "TADDS(d, a, 3)": lambda a, b, d: a + like(a, 3),
    "TSUBS(d, a, 3)": lambda a, b, d: a - like(a, 3),
    "TMULS(d, a, 3)": lambda a, b, d: a * like(a, 3),
    "TMAXS(d, a, 3)": lambda a, b, d: np.maximum(a, like(a, 3)),
    "TMINS(d, a, 3)": lambda a, b, d: np.minimum(a, like(a, 3)),
    "TNEG(d, a)": lambda a, b, d: -a,
}
TERNARY = {
    "TADDC(d, d, d, d)": lambda a, b, d: d + d + d,
    "TSUBC(d, d, d, d)": lambda a, b, d: d - d + d,
    "TADDSC(d, d, 3, d)": lambda a, b, d: d + like(a, 3) + d,
    "TSUBSC(d, d, 3, d)": lambda a, b, d: d - like(a, 3) + d,
}
OF_FLOATS = {
    "TDIV(d, a, b)": lambda a, b, d: a / b,
    "TDIVS(d, a, 3)": lambda a, b, d: a / like(a, 3),
    "TDIVS(d, 3, a)": lambda a, b, d: like(a, 3) / a,
    "TRECIP(d, a)": lambda a, b, d: like(a, 1) / a,
    "TABS(d, a)": lambda a, b, d: np.abs(a),
    "TRELU(d, a)": lambda a, b, d: relu(a),
    "TSQRT(d, a)": lambda a, b, d: np.sqrt(a),
    "TRSQRT(d, a)": lambda a, b, d: like(a, 1) / np.sqrt(a),
    "TRSQRT(d, a, tmp)": lambda a, b, d: like(a, 1) / np.sqrt(a),
    "TLRELU(d, a, 0.25f)": lambda a, b, d: np.where(a > 0, a, a * like(a, 0.25)),
    "TPRELU(d, a, b, tmp)": lambda a, b, d: np.where(a > 0, a, a * b),
    "TSUBRELU(d, a, b)": lambda a, b, d: relu(a - b),
    "TFMOD(d, a, b)": lambda a, b, d: like(a, wide(a) - np.trunc(wide(a) / wide(b)) * wide(b)),
    "TFMODS(d, a, 3)": lambda a, b, d: like(a, wide(a) - np.trunc(wide(a) / 3) * 3),
}
MULTIPLY_ADDS = {
    "TMULADDDST(d, a, b)": lambda a, b, d: a * b + d,
    "TFUSEDMULADD(d, a, b)": lambda a, b, d: a * d + b,
    "TFUSEDMULADDRELU(d, a, b)": lambda a, b, d: relu(a * d + b),
}
ROUNDED_ONCE = {
    text: lambda a, b, d, meaning=meaning: like(a, wide(meaning(*(x.astype(np.float64) for x in (a, b, d)))))
    for text, meaning in MULTIPLY_ADDS.items()
}
BITWISE = {
    "TAND(d, a, b)": lambda a, b, d: a & b,
    "TOR(d, a, b)": lambda a, b, d: a | b,
    "TXOR(d, a, b, tmp)": lambda a, b, d: a ^ b,
    "TNOT(d, a)": lambda a, b, d: ~a,
    "TANDS(d, a, 85)": lambda a, b, d: a & 85,
    "TORS(d, a, 85)": lambda a, b, d: a | 85,
    "TXORS(d, a, 85, tmp)": lambda a, b, d: a ^ 85,
    "TSHLS(d, a, 3)": lambda a, b, d: a << 3,
    "TSHRS(d, a, 3)": lambda a, b, d: a >> 3,
}


@batch.each(
    calls(ARITHMETIC, BASIC)
    + calls(TERNARY, BASIC[:3])
    + calls(OF_FLOATS, FLOATS)
    + calls({"TAXPY(d, a, 3)": lambda a, b, d: a * 3 + d}, BASIC[:2])
    + calls({"TAXPY(d, a, 3)": lambda a, b, d: like(a, a.astype(np.float64) * 3 + d)}, [("a5", "f32"), ("a5", "f16")])
    + calls(MULTIPLY_ADDS, BASIC[:2])
    + calls(ROUNDED_ONCE, [("a5", "f16")])
    + calls(BITWISE, INTEGERS)
    + calls({"TABS(d, a)": OF_FLOATS["TABS(d, a)"], "TRELU(d, a)": OF_FLOATS["TRELU(d, a)"]}, [("a5", "i32")])
)
def test_exact_formula(call):
    a, b, d = map(call.sample, "abd")
    assert_same(call.run("d", a=a, b=b, d=d), call.about(a, b, d))


def truncated(a, b):
    return (np.abs(a.astype(object)) // np.abs(b.astype(object)) * np.sign(a).astype(object) * np.sign(b)).astype(
        a.dtype
    )


BY_SMALL_INTEGERS = {
    "TSHL(d, a, b)": lambda a, b: a << b,
    "TSHR(d, a, b)": lambda a, b: a >> b,
    "TPOW(d, a, b, tmp)": lambda a, b: a**b,
    "TPOWS(d, a, 3, tmp)": lambda a, b: a**3,
    "TREM(d, a, b, tmp)": lambda a, b: a % b,
    "TREMS(d, a, -7, tmp)": lambda a, b: a % -7,
    "TDIVS(d, a, -7)": lambda a, b: truncated(a, np.full_like(a, -7)),
}
ON_A5 = {"TDIV(d, a, b)": truncated, "TFMOD(d, a, b)": np.fmod}


@batch.each(calls(BY_SMALL_INTEGERS, [("a3", "i32"), ("a5", "i16")]) + calls(ON_A5, [("a5", "i32")]))
def test_integer_formula(call):
    a, b = call.sample("a"), call.sample("b") % 14 + 1
    if call.arch == "a3" and call.text.startswith("TREM"):
        assert "through float" in call.report(a=a, b=b).findings[0].message
        a >>= 7
    assert_same(call.run("d", a=a, b=b), call.about(a, b))


APPROXIMATE = {
    "TEXP(d, a)": lambda a, b: np.exp(a),
    "TLOG(d, a)": lambda a, b: np.log(a),
    "TPOW(d, a, b, tmp)": np.power,
    "TPOWS(d, a, -3, tmp)": lambda a, b: a**-3,
}


@batch.each(calls(APPROXIMATE, FLOATS))
def test_functions_are_within_two_units_in_the_last_place(call):
    a, b = call.sample("a"), call.sample("b")
    expected = call.about(a.astype(np.float64), b.astype(np.float64)).astype(a.dtype)
    limits = np.finfo(a.dtype)
    np.testing.assert_allclose(call.run("d", a=a, b=b), expected, rtol=2 * limits.eps, atol=limits.smallest_subnormal)


@batch.each(calls({"TREM(d, a, b, tmp)": np.mod}, FLOATS))
def test_remainder_has_the_divisors_sign(call):
    a, b = (np.round(call.sample(name, specials=False) * 4) / 4 for name in "ab")
    b[b == 0] = 0.5
    np.testing.assert_array_equal(call.run("d", a=a, b=b), np.mod(a, b))


PRECISE = {
    "TFMOD<FmodAlgorithm::HIGH_PRECISION>(d, a, b)": np.fmod,
    "TREM<RemAlgorithm::HIGH_PRECISION>(d, a, b, tmp)": np.mod,
}


@batch.each(calls(PRECISE, [("a5", "f32")]))
def test_high_precision_remainders_are_exact_for_huge_quotients(call):
    a, b = call.sample("a", specials=False) * np.float32(1e12), call.sample("b", specials=False)
    np.testing.assert_array_equal(call.run("d", a=a, b=b), call.about(a, b))


@batch.each(
    Call(
        f"{name}(d, a, b)", "a3", sign, d=Tile(to, 3, 96, (3, 77)), a=Tile(t, 3, 96, (3, 77)), b=Tile(t, 3, 96, (3, 77))
    )
    for name, sign in [("TADDRELUCONV", 1), ("TSUBRELUCONV", -1)]
    for t, to in [("f32", "f16"), ("f16", "i8"), ("i16", "i8")]
)
def test_narrowing_relu(call):
    a, b = (call.sample(name, specials=False) for name in "ab")
    a, b = (a * 20, b) if is_float(call["a"].dtype) else (a // 200, b // 200)
    total = np.maximum(wide(a) + call.about * wide(b), 0)
    expected = total if call["d"].dtype == "f16" else np.minimum(np.rint(total), 127)
    assert_same(call.run("d", a=a, b=b), expected.astype(numpy_type(call["d"].dtype)))


@batch.each([Call("TAXPY(d, a, 0.5f)", d=Tile("f32", 2, 1040, (2, 1033)), a=Tile("f16", 2, 1040, (2, 1033)))])
def test_axpy_widens_half(call):
    a, d = call.sample("a"), call.sample("d")
    assert_same(call.run("d", a=a, d=d), wide(a) * np.float32(0.5) + d)


@batch.each([Call("TMULS(d, a, 2)", d=Tile("f32", 16, 1, None, True), a=Tile("f32", 16, 1, None, True))])
def test_scalar_forms_take_a_column(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a), a * 2)


@batch.each([Call("TDIVS(d, d, 3)", d=Tile("f32", 4, 64))])
def test_a2a3_divides_in_place_by_multiplying(call):
    d = call.sample("d")
    result = call.run("d", d=d)
    assert_same(result, d * (np.float32(1) / np.float32(3)))
    assert not np.array_equal(result, d / 3, equal_nan=True)


@batch.each([Call("TRECIP(d, d)", d=Tile("f32", 4, 64))])
def test_a2a3_reciprocal_in_place_gives_one_and_is_reported(call):
    d = call.sample("d")
    assert [finding.rule for finding in call.report(d=d).findings] == ["operand-overlap"]
    assert (call["d"].view(call.image_after(d=d)) == 1).all()


@batch.each([Call("TADDS(d, a, 1)", d=Tile("f32", 4, 64, (4, 60)), a=Tile("f32", 4, 64))])
def test_a2a3_skips_a_scalar_form_on_unequal_shapes_and_that_is_an_error(call):
    d = call.sample("d")
    assert "skips" in call.report(d=d).findings[0].message
    assert_same(call["d"].view(call.image_after(d=d)), d)


PARTIAL = {"TPARTADD": np.add, "TPARTMUL": np.multiply, "TPARTMAX": larger, "TPARTMIN": smaller}


@batch.each(
    Call(
        f"{name}(d, a, b)", arch, meaning, d=Tile(t, 6, 64, (5, 37)), a=Tile(t, 6, 96, first), b=Tile(t, 5, 64, second)
    )
    for name, meaning in PARTIAL.items()
    for arch, t, first, second in [
        ("a3", "f32", (5, 37), (2, 19)),
        ("a5", "i8", (3, 37), (5, 37)),
        ("a3", "f16", (0, 0), (5, 37)),
    ]
)
def test_partial_forms_copy_where_one_source_ends(call):
    a, b = call.sample("a"), call.sample("b")
    expected = (a if a.size > b.size else b).copy()
    both = np.s_[: min(len(a), len(b)), : min(a.shape[1], b.shape[1])]
    expected[both] = call.about(a[both], b[both])
    assert_same(call.run("d", a=a, b=b), expected)
