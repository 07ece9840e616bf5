import numpy as np
import pytest
from support.tile_calls import Batch, Call, Tile, assert_same, numpy_type

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
batch = Batch()
VALID = (5, 77)
MEANINGS = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "MAX": np.maximum,
    "MIN": np.minimum,
}


def narrow_sources(t):
    block = 32 // np.dtype(numpy_type(t)).itemsize
    return [
        ("ROW", Tile(t, 32, 1, (5, 1), col_major=True)),
        ("ROW", Tile(t, 5, block)),
        ("COL", Tile(t, 1, 96, (1, 77))),
    ]


def spread(values):
    return np.tile(values, (1, -(-VALID[1] // values.shape[1])))[:, : VALID[1]]


@batch.each(
    Call(
        f"T{axis}EXPAND{name}(d, {operands})",
        arch,
        meaning,
        d=Tile(t, 8, 96, VALID),
        a=Tile(t, 5, 128, VALID),
        v=values,
    )
    for name, meaning in MEANINGS.items()
    for arch, t, operands in [("a3", "f32", "a, v"), ("a3", "f16", "v, a"), ("a5", "bf16", "a, v")]
    for axis, values in narrow_sources(t)
)
def test_binary_expansion(call):
    a, v = call.sample("a"), call.sample("v", specials=False)
    expected = call.about(a, spread(v)) if "a, v" in call.text else call.about(spread(v), a)
    assert_same(call.run("d", a=a, v=v), expected)


@batch.each(
    Call(f"T{axis}EXPANDSUB(d, a, v)", "a5", d=Tile("i8", 8, 96, VALID), a=Tile("i8", 5, 128, VALID), v=values)
    for axis, values in narrow_sources("i8")
)
def test_integer_expansion_wraps(call):
    a, v = call.sample("a"), call.sample("v")
    assert_same(call.run("d", a=a, v=v), a - spread(v))


@batch.each(
    Call(
        f"T{axis}EXPANDEXPDIF(d, a, v{tmp})",
        d=Tile(t, 8, 96, VALID),
        a=Tile(t, 5, 128, VALID),
        v=narrow_sources(t)[k][1],
        tmp=Tile(t, 8, 16),
    )
    for t in ("f32", "f16")
    for axis, k, tmp in [("ROW", 0, ""), ("ROW", 0, ", tmp"), ("COL", 2, "")]
)
def test_exponential_of_the_rounded_difference(call):
    a, v = call.sample("a"), call.sample("v", specials=False)
    expected, limits = np.exp((a - v).astype(np.float64)).astype(a.dtype), np.finfo(a.dtype)
    np.testing.assert_allclose(call.run("d", a=a, v=v), expected, rtol=2 * limits.eps, atol=limits.smallest_subnormal)


@batch.each(
    Call("TEXPANDS(d, 3)", arch, d=tile)
    for arch, tile in [
        ("a3", Tile("bf16", 4, 48, (3, 37))),
        ("a3", Tile("i8", 3, 64)),
        ("a3", Tile("f32", 16, 3, (11, 2), col_major=True)),
        ("a5", Tile("u64", 3, 12, (2, 9))),
    ]
)
def test_fill(call):
    assert (call.run("d") == 3).all()


@batch.each(
    Call(f"T{axis}EXPAND(d, v)", arch, d=Tile(t, 8, 96, VALID), v=values)
    for arch, t in [("a3", "f16"), ("a3", "u8"), ("a5", "i64")]
    for axis, values in narrow_sources(t)
)
def test_plain_expansion(call):
    v = call.sample("v")
    assert_same(call.run("d", v=v), v if "COL" in call.text else v[:, :1])


@batch.each([Call("TROWEXPAND(d, v)", d=Tile("f32", 16, 8), v=Tile("f32", 1, 16))])
def test_a2a3_spreads_a_row_of_values_over_blocks(call):
    v = call.sample("v")
    assert_same(call.run("d", v=v), v.T)


@batch.each(
    Call(text, arch, value, d=Tile(t, rows, cols, (rows - 1, cols), pad=pad), a=Tile(t, 6, 64, (3, 37), on=on))
    for text, rows, cols, on in [
        ("TFILLPAD(d, a)", 6, 64, None),
        ("TFILLPAD_INPLACE(d, a)", 6, 64, "d"),
        ("TFILLPAD_EXPAND(d, a)", 8, 96, None),
    ]
    for arch, t, pad, value in [("a3", "f32", "Min", -np.inf), ("a3", "i8", "Max", 127), ("a5", "f16", "Zero", 0)]
)
def test_padding(call):
    a = call.sample("a")
    expected = np.full(call["d"].shape, call.about, a.dtype)
    expected[:3, :37] = a
    assert_same(call.run("d", a=a), expected)


@batch.each([Call("TFILLPAD(d, a)", d=Tile("f32", 2, 32, pad="Zero"), a=Tile("f32", 2, 32, (2, 11), pad="Zero"))])
def test_a2a3_keeps_the_last_block_of_a_source_with_the_same_pad(call):
    result = call.run("d", a=np.ones((2, 32), np.float32))
    assert (result[:, :16] == 1).all() and (result[:, 16:] == 0).all()
