"""What the vector instructions tell the checker: the bytes they touch, their hidden sync, and where garbage goes."""

import numpy as np
import pytest
from support.tile_calls import Batch, Call, Tile

batch = Batch()
SQUARE = Tile("f32", 8, 64)
COLUMN = Tile("f32", 8, 1, col_major=True)
MASK = Tile("u8", 8, 32)


def rules(report):
    return [finding.rule for finding in (*report.findings, *report.warnings)]


@batch.each(
    Call(text, arch, expected, a=SQUARE, b=SQUARE, v=COLUMN, tmp=SQUARE, shifted=Tile("f32", 8, 64, address=32))
    for text, arch, expected in [
        ("TADD(a, a, b)", "a3", []),
        ("TADD(shifted, a, a)", "a3", ["operand-overlap"]),
        ("TFMOD(a, a, b)", "a3", ["operand-overlap"]),
        ("TFMOD(a, a, b)", "a5", []),
        ("TRECIP(a, a)", "a5", []),
        ("TROWEXPANDMUL(a, a, v)", "a3", []),
        ("TROWEXPANDMUL(a, b, v, b)", "a3", ["operand-overlap"]),
        ("TROWEXPANDMUL(a, b, v, b)", "a5", []),
        ("TROWSUM(v, a, a)", "a3", []),
    ]
)
def test_operands_that_share_bytes(call):
    assert rules(call.report()) == call.about


@batch.each(
    Call(
        f"set_flag(PIPE_V, PIPE_S, EVENT_ID0); {text}; wait_flag(PIPE_V, PIPE_S, EVENT_ID0)",
        arch,
        collides,
        a=Tile("i32", 8, 64),
        b=Tile("i32", 8, 64),
        v=Tile("i32", 8, 1, col_major=True),
    )
    for text, arch, collides in [
        ("TSHL(a, a, b)", "a3", True),
        ("TSHL(a, a, b)", "a5", False),
        ("TSHLS(a, a, 1)", "a3", False),
        ("TDIVS(a, b, 3)", "a5", True),
        ("TROWSUM(v, a, b)", "a3", True),
        ("TROWEXPAND(a, v)", "a3", True),
        ("TROWEXPAND(a, v)", "a5", False),
    ]
)
def test_hidden_flags_collide_with_the_kernels(call):
    assert {finding.kind for finding in call.report().findings} == ({"flag-misuse"} if call.about else set())


@batch.each(
    Call(f"TADD(a, a, a); {between}; TADD(b, a, a)", "a3", races, a=SQUARE, b=SQUARE, c=SQUARE, d=SQUARE, v=COLUMN)
    for between, races in [("TADD(c, d, d)", True), ("TROWMAX(v, c, d)", False), ("TRECIP(c, d)", False)]
)
def test_an_inner_barrier_orders_the_neighbours(call):
    assert {finding.kind for finding in call.report().findings} == ({"race"} if call.about else set())


@batch.each(
    Call(
        f"TEXPANDS(high, 1); pipe_barrier(PIPE_ALL); {text}; pipe_barrier(PIPE_ALL); TADD(a, high, high)",
        arch,
        lost,
        a=SQUARE,
        v=COLUMN,
        tmp=SQUARE,
        high=Tile("f32", 8, 64, address=184 * 1024),
    )
    for text, arch, lost in [
        ("TROWEXPANDADD(a, a, v)", "a3", True),
        ("TROWEXPANDADD(a, a, v, tmp)", "a3", False),
        ("TROWEXPANDADD(a, a, v)", "a5", False),
    ]
)
def test_the_hidden_scratch_takes_a_block_for_each_row(call):
    assert call.garbage_reaches(("a", 0, 0), ("a", 0, 256)) == call.about
    assert not call.garbage_reaches(("a", 0, 0), ("a", 256, 2048))


@batch.each([Call("TROWSUM(v, a, tmp)", a=Tile("f32", 8, 256), v=COLUMN, tmp=Tile("f32", 8, 256))])
def test_only_the_part_of_tmp_that_is_used_becomes_garbage(call):
    assert call.garbage_reaches(("a", 0, 0), ("tmp", 480, 512))
    assert not call.garbage_reaches(("a", 0, 0), ("tmp", 512, 1024))


@batch.each([Call("TROWSUM(v, a, tmp)", a=Tile("f32", 8, 256), v=COLUMN, tmp=SQUARE)])
def test_a_tmp_tile_that_is_too_small_is_reported(call):
    report = call.report()
    assert any("too small" in finding.message for finding in (*report.findings, *report.warnings))


@batch.each([Call("a.SetValidShape(2, -8); TEXP(a, a)", a=Tile("f32", 8, 64, (8, 64)))])
def test_a_negative_valid_shape_is_a_finding(call):
    assert "2x-8" in call.report().findings[0].message


# The first 32 bytes of row 1 of `a` are never written. Each case names bytes of `d` that they spoil, then spare.
@batch.each(
    Call(text, "a5", (spoiled, spared), a=SQUARE, b=SQUARE, d=result, m=MASK, tmp=SQUARE)
    for text, result, spoiled, spared in [
        ("TMUL(d, a, b)", SQUARE, (256, 288), (288, 2048)),
        ("TCVT(d, a, RoundMode::CAST_RINT)", Tile("f16", 8, 64), (128, 144), (160, 1024)),
        ("TROWSUM(d, a, tmp)", Tile("f32", 8, 8, (8, 1)), (32, 36), (64, 256)),
        ("TCOLMAX(d, a)", Tile("f32", 1, 64), (0, 32), (32, 256)),
        ("TTRANS(d, a, tmp)", Tile("f32", 64, 8), (224, 256), (256, 2048)),
        ("TSELS(d, m, a, tmp, 0)", SQUARE, (256, 260), (288, 2048)),
        ("TCMPS(m, a, 0, CmpMode::GT); TSEL(d, m, b, b, tmp)", SQUARE, (256, 288), (288, 2048)),
        ("TCONCAT(d, b, a)", Tile("f32", 8, 128), (768, 800), (0, 768)),
        ("TGATHER<D, A, MaskPattern::P0101>(d, a)", Tile("f32", 8, 32), (128, 144), (160, 1024)),
    ]
)
def test_garbage_follows_the_values(call):
    mask = np.full((8, 32), 255, np.uint8)
    spoiled, spared = (call.garbage_reaches(("a", 256, 288), ("d", *span), m=mask) for span in call.about)
    assert (spoiled, spared) == (True, False)


@batch.each([Call("TSEL(d, m, a, b, tmp)", a=SQUARE, b=SQUARE, d=SQUARE, m=MASK, tmp=MASK)])
@pytest.mark.parametrize("mask", [0, 1])
def test_garbage_that_a_mask_drops_is_no_finding(call, mask):
    assert call.garbage_reaches(("a", 0, 2048), ("d", 0, 2048), m=np.full((8, 32), mask, np.uint8)) == bool(mask)


@batch.each([Call("TFILLPAD_INPLACE(d, a)", a=Tile("f32", 8, 64, (7, 37)), d=Tile("f32", 8, 64, pad="Zero", on="a"))])
def test_padding_replaces_garbage(call):
    assert not call.garbage_reaches(("a", 1696, 2048), ("d", 0, 2048))
    assert call.garbage_reaches(("a", 1664, 2048), ("d", 0, 2048))


@batch.each([Call("TGATHER(d, a, i, tmp)", a=SQUARE, d=SQUARE, i=Tile("i32", 8, 64), tmp=Tile("i32", 8, 64))])
def test_a_gather_takes_garbage_only_where_it_points(call):
    indices = np.full((8, 64), 7, np.int32)
    assert call.garbage_reaches(("a", 0, 32), ("d", 0, 32), i=indices)
    assert not call.garbage_reaches(("a", 32, 2048), ("d", 0, 2048), i=indices)
