import operator

import numpy as np
from support.tile_calls import Batch, Call, Tile, assert_same

batch = Batch()
VALID = (3, 77)
MODES = {mode: getattr(operator, mode.lower()) for mode in ("EQ", "NE", "LT", "LE", "GT", "GE")}


def comparison(text, mode, arch, t):
    tiles = {"a": Tile(t, 3, 96, VALID), "b": Tile(t, 3, 128, VALID), "m": Tile("u8", 3, 32)}
    return Call(f"{text}, CmpMode::{mode})", arch, MODES[mode], **tiles)


def bits(mask):
    return np.unpackbits(mask, axis=1, bitorder="little")[:, : VALID[1]].astype(bool)


@batch.each(
    comparison("TCMP(m, a, b", mode, arch, t)
    for mode in MODES
    for arch, t in [("a3", "f32"), ("a5", "u64"), ("a5", "i8")]
)
def test_comparison_of_tiles(call):
    a, b = call.sample("a"), call.sample("b")
    b[:, ::5] = a[:, ::5]
    np.testing.assert_array_equal(bits(call.run("m", a=a, b=b)), call.about(a, b))


@batch.each(comparison(text, "GE", arch, "f16") for text in ("TCMPS(m, a, 1", "TCMPS(m, a, b") for arch in ("a3", "a5"))
def test_comparison_with_one_value(call):
    a, b = call.sample("a"), call.sample("b")
    b[0, 0] = 1
    np.testing.assert_array_equal(bits(call.run("m", a=a, b=b)), a >= 1)


@batch.each([comparison("TCMP(m, a, b", "LT", "a3", "i32")])
def test_a2a3_tests_integers_only_for_equality_and_that_is_an_error(call):
    a, b = call.sample("a") % 3, call.sample("b") % 3
    assert "equality" in call.report(a=a, b=b).findings[0].message
    np.testing.assert_array_equal(bits(call["m"].view(call.image_after(a=a, b=b))), a == b)


@batch.each(
    Call(text, arch, **{name: Tile(t, 3, 96, VALID) for name in "dab"}, m=Tile("u8", 3, 32), tmp=Tile("u8", 1, 32))
    for text in ("TSEL(d, m, a, b, tmp)", "TSELS(d, m, a, tmp, 7)")
    for arch, t in [("a3", "f32"), ("a3", "i16"), ("a5", "u8"), ("a5", "i64")]
)
def test_selection(call):
    a, b, m = map(call.sample, "abm")
    assert_same(call.run("d", a=a, b=b, m=m), np.where(bits(m), a, np.full_like(a, 7) if "TSELS" in call.text else b))
