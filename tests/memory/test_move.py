import numpy as np
from support.fragments import Batch, assert_same_bits, boxed, kinds, patterns, unwritten

batch = Batch()


@batch.each(
    """auto source = loaded<$order<Mat, $T, 96, 96>>(0, a);
    auto part = at<Tile$side<$T, 64, 64, -1, -1>>(512, 32, 32);
    TEXTRACT(part, source, 32, 32); peek(out, part, 64 * 64 * sizeof($T));""",
    *(
        {"T": name, "order": order, "side": side + packing}
        for name in ("int8_t", "half", "float")
        for order in ("NZ", "ZN")
        for side in ("Left", "Right")
        for packing in ("", "Compact")
    ),
    cores="cube",
)
def test_operands_arrive_whole_or_packed_to_their_valid_shape(case):
    matrix, left = patterns(case.T, 96, 96), case.side.startswith("Left")
    transposed_bytes = case.T == "int8_t" and left == (case.order == "ZN") and (case.arch == "a5" or not left)
    size = 32 if "Compact" in case.side or transposed_bytes else 64
    expected = unwritten(case.T, 64 * 64)
    order = "ZN" if not left else "NZ" if case.arch == "a5" else "ZZ"
    expected[: size * size] = boxed(matrix[32 : 32 + size, 32 : 32 + size], order).ravel()
    source = matrix if case.order == "NZ" else matrix.T.copy()
    assert_same_bits(case.run(np.zeros_like(expected), source), expected)


@batch.each(
    """auto source = loaded<NZ<Mat, half, 32, 32>>(0, a); auto part = at<TileLeft<half, 16, 16>>(0);
    TEXTRACT(part, source, $row, 0);""",
    {"row": 8, "kind": "misaligned"},
    {"row": 32, "kind": "out-of-bounds"},
    cores="cube",
)
def test_a_part_off_the_boxes_or_past_the_edge_is_reported(case):
    assert kinds(case.check(np.zeros(1), patterns("half", 32, 32))) == {case.kind}


@batch.each(
    """auto whole = loaded<ND<Vec, $T, 16, 96>>(0, a); auto other = loaded<ND<Vec, $T, 16, 96>>(0x4000, out);
    auto part = at<Tile<Vec, $T, 8, 32, ByRows, $rows, $cols>>(0x8000);
    TEXTRACT(part, whole, 3, $col); settle(); TINSERT(other, part, 9, $col + 32); store(out, other);""",
    {"T": "float", "rows": 5, "cols": 13, "col": 8},
    {"T": "int8_t", "rows": 7, "cols": 32, "col": 32},
    {"T": "half", "rows": 1, "cols": 1, "col": 5},
    {"T": "half", "rows": 5, "cols": 13, "col": 3, "only": "a5"},
)
def test_a_part_of_one_vec_tile_goes_into_another(case):
    source, target = patterns(case.T, 16, 96), unwritten(case.T, 16, 96)
    expected = target.copy()
    expected[9:, case.col + 32 :][: case.rows, : case.cols] = source[3:, case.col :][: case.rows, : case.cols]
    assert_same_bits(case.run(target, source), expected)


@batch.each(
    """auto from = loaded<ND<Vec, half, 8, 48>>(0, a); auto to = at<ND<Vec, half, 8, 48>>(0x1000, 5, 19);
    TMOV(to, from); peek(out, to, 8 * 48 * 2);"""
)
def test_a3_moves_whole_blocks_of_a_ragged_row(case):
    source, expected = patterns("half", 8, 48), unwritten("half", 8, 48)
    cols = 32 if case.arch == "a3" else 19
    expected[:5, :cols] = source[:5, :cols]
    assert_same_bits(case.run(np.zeros_like(expected), source), expected)


@batch.each(
    """auto from = loaded<ND<Vec, $T, 32, 64>>(0, a); auto to = at<$order<Vec, $T, 32, 64>>(0x4000);
    TMOV(to, from); peek(out, to, 32 * 64 * sizeof($T));""",
    *({"T": name, "order": order} for name in ("int8_t", "half", "float") for order in ("NZ", "ZN")),
    arches=["a5"],
)
def test_a5_puts_a_vec_tile_into_boxes(case):
    source = patterns(case.T, 32, 64)
    assert_same_bits(case.run(np.zeros_like(source), source), boxed(source, case.order))


@batch.each(
    """auto from = loaded<ND<Vec, half, 48, 64>>(0, a);
    auto first = at<NZ<Vec, half, 16, 32>>(0x4000), second = at<NZ<Vec, half, 16, 32>>(0x4400);
    TEXTRACT(first, second, from, 1, 16, 30, 3); peek(out, first, 0x800);"""
)
def test_two_parts_are_put_into_boxes_at_once(case):
    source = patterns("half", 48, 64)
    expected = np.stack([boxed(source[1:17, 16:48], "NZ"), boxed(source[30:46, 3:35], "NZ")])
    assert_same_bits(case.run(np.zeros_like(expected), source), expected)


@batch.each(
    """auto from = loaded<ND<Vec, uint8_t, $rows, 32>>(0, a); auto tmp = at<ND<Vec, uint8_t, 1, 256>>(0x2000);
    auto to = at<ScalesZZ<Vec, uint8_t, 32, 32>>(0x1000, $rows, 32);
    TMOV<$axis>(to, from, tmp); peek(out, to, $bytes);""",
    {"axis": 1, "rows": 20, "bytes": 1024},
    {"axis": 0, "rows": 4, "bytes": 128},
    arches=["a5"],
)
def test_exponents_are_arranged_for_the_cube(case):
    source = patterns("uint8_t", case.rows, 32)
    lines = np.pad(source, ((0, 12), (0, 0))) if case.axis == 1 else source.T
    assert_same_bits(case.run(np.zeros(case.bytes, np.uint8), source), boxed(lines, "ZZ", (16, 2)))


@batch.each(
    """auto whole = at<NZ<Mat, half, 32, 64>>(0x400);
    if (on_cube()) {
        wait_intra_block(PIPE_MTE1, 0); wait_intra_block(PIPE_MTE1, 16); peek(out, whole, 32 * 64 * 2);
    } else {
        auto rows = loaded<ND<Vec, half, 16, 64>>(0, a + get_subblockid() * 16 * 64 * 2);
        auto boxes = at<NZ<Vec, half, 16, 64>>(0x2000);
        TMOV(boxes, rows); settle(); TINSERT$mode(whole, boxes, 16 * get_subblockid(), 0);
        set_intra_block(PIPE_MTE3, 0);
    }""",
    {"mode": ""},
    {"mode": "<TInsertMode::SPLIT2>"},
    arches=["a5"],
    cores="mixed",
)
def test_both_vector_cores_insert_into_the_cube_cores_l1(case):
    source = patterns("half", 32, 64)
    assert_same_bits(case.run(np.zeros_like(source), source), boxed(source, "NZ"))


@batch.each(
    """auto whole = at<ScalesZZ<Mat, float8_e8m0_t, 32, 4>>(0x400);
    if (on_cube()) {
        wait_intra_block(PIPE_MTE1, 0); peek(out, whole, 128);
    } else if (get_subblockid() == 0) {
        loaded<ND<Vec, uint8_t, 1, 128>>(0, a);
        auto scales = at<ScalesZZ<Vec, float8_e8m0_t, 32, 4>>(0);
        TINSERT(whole, scales, 0, 0); set_intra_block(PIPE_MTE3, 0);
    }""",
    arches=["a5"],
    cores="mixed",
)
def test_arranged_scales_reach_l1_byte_for_byte(case):
    source = patterns("uint8_t", 128)
    assert_same_bits(case.run(np.zeros_like(source), source), source)


@batch.each(
    """auto whole = loaded<ND<Vec, float, 8, 32>>(256, a);
    ND<Vec, float, 16, 16> reshaped(16, 16); TRESHAPE(reshaped, whole); store(out, reshaped);
    ND<Vec, float, 8, 32> corner(3, 8); TSUBVIEW(corner, whole, 2, 16); store(b, corner);"""
)
def test_reshapes_and_subviews_share_their_sources_bytes(case):
    source, corner = patterns("float", 8, 32), np.zeros((3, 8), np.float32)
    assert_same_bits(case.run(np.zeros_like(source), source, corner), source)
    assert_same_bits(corner, source[2:5, 16:24])
