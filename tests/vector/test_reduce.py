from functools import reduce

import numpy as np
import pytest
from support.tile_calls import Batch, Call, Tile, assert_same, is_float

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
batch = Batch()
MEANINGS = {"SUM": np.add, "PROD": np.multiply, "MAX": np.maximum, "MIN": np.minimum}


def column(t, col_major):
    return Tile(t, 32, 1, (5, 1), col_major=True) if col_major else Tile(t, 5, 32, (5, 1))


@batch.each(
    Call(
        f"TROW{name}(d, a, tmp)",
        arch,
        meaning,
        d=column(t, cols > 9),
        a=Tile(t, 5, 608, (5, cols)),
        tmp=Tile(t, 5, 608),
    )
    for name, meaning in MEANINGS.items()
    for arch, t, cols in [("a3", "f32", 9), ("a3", "f32", 601), ("a5", "f16", 601), ("a3", "i32", 77), ("a5", "i16", 9)]
)
def test_row_reduction(call):
    a = call.sample("a", specials=False)
    if not is_float(call["a"].dtype):
        return assert_same(call.run("d", a=a), call.about.reduce(a, 1, a.dtype, keepdims=True))
    a = 1 + a / 100 if call.about is np.multiply else a
    a[1, 3], a[2, -1], a[3, 0] = np.nan, np.inf, -np.inf
    expected = call.about.reduce(a.astype(np.float64), 1, keepdims=True)
    np.testing.assert_allclose(call.run("d", a=a), expected, rtol=1e-3 if a.dtype == np.float16 else 1e-5)


@batch.each(
    Call(f"TCOL{name}(d, a)", arch, meaning, d=Tile(t, 1, 96, (1, 77)), a=Tile(t, 8, 128, (7, 77)))
    for name, meaning in MEANINGS.items()
    for arch, t in [("a3", "f32"), ("a3", "f16"), ("a5", "u32"), ("a5", "bf16")]
)
def test_columns_are_combined_row_by_row_in_their_own_type(call):
    a = call.sample("a", specials=False)
    assert_same(call.run("d", a=a), reduce(call.about, a))


@batch.each(
    Call(
        "TCOLSUM(d, a, tmp, true)",
        arch,
        order,
        d=Tile("f16", 1, 96, (1, 77)),
        a=Tile("f16", 8, 128, (7, 77)),
        tmp=Tile("f16", 4, 96),
    )
    for arch, order in [
        ("a3", lambda r: ((r[0] + r[1]) + r[6]) + (r[2] + r[3]) + (r[4] + r[5])),
        ("a5", lambda r: (r[0] + r[1]) + (r[2] + r[3]) + ((r[4] + r[5]) + r[6])),
    ]
)
def test_pairwise_column_sum_follows_the_devices_tree(call):
    a = call.sample("a", specials=False)
    assert_same(call.run("d", a=a), call.about(a))


@batch.each(Call("TPAIRREDUCESUM(d, a)", arch, d=Tile("f16", 3, 96), a=Tile("f16", 3, 96)) for arch in ("a3", "a5"))
def test_pair_sums_are_packed_only_on_a5(call):
    a = call.sample("a")
    result = call.run("d", a=a)
    assert_same(result[:, :48] if call.arch == "a3" else result.ravel()[:144].reshape(3, 48), a[:, ::2] + a[:, 1::2])


def with_ties(call, name):
    return np.random.default_rng(len(name)).integers(0, 9, call[name].shape).astype(call.sample(name).dtype)


@batch.each(
    Call(
        f"T{axis}ARG{name}({results}, a, tmp)",
        arch,
        find,
        v=shaped(t),
        i=shaped("u32"),
        a=Tile(t, 5, 160, (5, 141)),
        tmp=Tile(t, 5, 256),
    )
    for name, find in [("MAX", np.argmax), ("MIN", np.argmin)]
    for axis, shaped in [("ROW", lambda t: column(t, t == "f32")), ("COL", lambda t: Tile(t, 1, 160, (1, 141)))]
    for arch, t, results in [("a3", "f32", "v, i"), ("a3", "f16", "i"), ("a5", "i32", "v, i")]
)
def test_search_finds_the_first_extreme(call):
    a, axis = with_ties(call, "a"), int("ROW" in call.text)
    a = a - 4 if call["a"].dtype != "f16" else a
    values, indices = call.run("v", "i", a=a)
    expected = call.about(a, axis, keepdims=True)
    assert_same(indices, expected.astype(np.uint32))
    if "v, i" in call.text:
        assert_same(values, np.take_along_axis(a, expected, axis))


@batch.each(
    Call(
        f"TPARTARG{name}(d, a, bb, di, ai, bi)",
        arch,
        wins,
        **{n: Tile(t, 4, 48, (4, 37)) for n, t in [("d", "f16"), ("di", "u32"), ("a", "f16"), ("ai", "u32")]},
        bb=Tile("f16", 4, 32, (3, 21)),
        bi=Tile("u32", 4, 32, (3, 21)),
    )
    for name, wins, arch in [("MAX", np.greater, "a3"), ("MIN", np.less, "a5")]
)
def test_partial_search_prefers_the_first_source(call):
    inputs = {"a": with_ties(call, "a"), "bb": with_ties(call, "bb"), "ai": call.sample("ai"), "bi": call.sample("bi")}
    second = call.about(inputs["bb"], inputs["a"][:3, :21])
    for result, first, other in zip(call.run("d", "di", **inputs), ["a", "ai"], ["bb", "bi"], strict=True):
        expected = inputs[first].copy()
        expected[:3, :21][second] = inputs[other][second]
        assert_same(result, expected)
