import numpy as np
import pytest
from support.fragments import NUMPY, Batch, assert_same_bits, boxed, integers, kinds, patterns, unwritten

batch = Batch()
TYPES = [{"T": name} for name in ("int8_t", "half", "float", "int64_t")]


@batch.each(
    """auto tile = at<ND<Vec, $T, 16, 64>>(64, 12, 37);
    View<$T> from(($T*)a, {2, 1, 2, 3, 37}, {400, 0, 160, 50, 1}), to(($T*)out, {1, 1, 1, 12, 37}, {0, 0, 0, 41, 1});
    TLOAD(tile, from); settle(); TSTORE(to, tile);""",
    *TYPES,
)
def test_outer_dimensions_fold_into_rows(case):
    source = patterns(case.T, 800)
    expected = unwritten(case.T, 12, 41)
    starts = [400 * i + 160 * j + 50 * k for i, j, k in np.ndindex(2, 2, 3)]
    expected[:, :37] = [source[start : start + 37] for start in starts]
    assert_same_bits(case.run(unwritten(case.T, 12, 41), source), expected)


@batch.each(
    "auto tile = loaded<DN<Vec, $T, 32, 8>>(0, a, 21, 5); peek(out, tile, 256 * sizeof($T)); store(b, tile);", *TYPES
)
def test_column_major_tiles_hold_and_return_columns(case):
    columns, returned, expected = patterns(case.T, 5, 21), unwritten(case.T, 5, 21), unwritten(case.T, 8, 32)
    expected[:5, :21] = columns
    assert_same_bits(case.run(np.zeros_like(expected), columns, returned), expected)
    assert_same_bits(returned, columns)


@batch.each(
    "auto tile = loaded<ND<Vec, $T, 4, 64, $pad>>(0, a, 3, 5); peek(out, tile, 256 * sizeof($T));",
    {"T": "float", "pad": "PadValue::Min", "value": -np.inf},
    {"T": "bfloat16_t", "pad": "PadValue::Max", "value": np.inf},
    {"T": "int16_t", "pad": "PadValue::Min", "value": -32768},
    {"T": "int8_t", "pad": "PadValue::Max", "value": 127},
    {"T": "half", "pad": "PadValue::Zero", "value": 0},
    {"T": "float", "pad": "PadValueCustom(-1.5f)", "value": -1.5},
)
def test_padding_stops_at_the_next_32_bytes(case):
    source, expected = patterns(case.T, 3, 5), unwritten(case.T, 4, 64)
    expected[:3, : 32 // source.itemsize] = case.value
    expected[:3, :5] = source
    assert_same_bits(case.run(np.zeros_like(expected), source), expected)


@batch.each(
    """auto tile = at<$order<Mat, $T, 64, 96>>(512, $rows, $cols);
    auto view = matrix<$T, Layout::$source>(a, $rows, $cols, 100);
    TLOAD(tile, view); peek(out, tile, 64 * 96 * sizeof($T));""",
    *(
        {"T": name, "source": source, "order": order, "rows": rows, "cols": cols, **only}
        for name in ("int8_t", "half", "float")
        for source, order, only in (("ND", "NZ", {}), ("DN", "ZN", {}), ("DN", "NZ", {"only": "a5"}))
        for rows, cols in ((64, 96), (35, 41))
    ),
    cores="cube",
)
def test_loads_into_boxes_zero_the_rest_of_each_32_bytes(case):
    source, expected = patterns(case.T, 100, 100), unwritten(case.T, 64, 96)
    run = 32 // source.itemsize
    padded_rows, padded_cols = (-(-size // run) * run for size in (case.rows, case.cols))
    expected[(np.s_[: case.rows, :padded_cols] if case.order == "NZ" else np.s_[:padded_rows, : case.cols])] = 0
    expected[: case.rows, : case.cols] = (source if case.source == "ND" else source.T)[: case.rows, : case.cols]
    assert_same_bits(case.run(np.zeros_like(expected), source), boxed(expected, case.order))


@batch.each(
    """constexpr auto L = Layout::NZ;
    using Boxes = GlobalTensor<half, TileShape2D<half, 32, 48, L>, BaseShape2D<half, 64, 48, L>, L>;
    Boxes from((half*)a), to((half*)out);
    auto tile = at<NZ<Vec, half, 48, 64>>(0, 32, 48);
    TLOAD(tile, from); peek(b, tile, 48 * 64 * 2); TSTORE(to, tile);"""
)
def test_nz_views_move_strips_of_boxes(case):
    matrix, held = patterns("half", 64, 48), unwritten("half", 48, 64)
    stored, in_tile = unwritten("half", 64, 48), held.copy()
    stored[:32] = in_tile[:32, :48] = matrix[:32]
    assert_same_bits(case.run(unwritten("half", 64, 48), boxed(matrix, "NZ"), held), boxed(stored, "NZ"))
    assert_same_bits(held, boxed(in_tile, "NZ"))


@batch.each(
    """auto tile = loaded<ND<Vec, $T, 8, 32>>(0, a, 5, 19);
    auto view = matrix<$T>(out, 5, 19);
    TSTORE<decltype(tile), decltype(view), AtomicType::AtomicAdd>(view, tile);""",
    *({"T": name} for name in ("float", "half", "bfloat16_t", "int32_t", "int8_t")),
)
def test_blocks_may_add_to_the_same_bytes(case):
    addend, start = integers(case.T, 5, 19), integers(case.T, 5, 19, high=9)
    assert_same_bits(case.run(start.copy(), addend, blocks=8), start + NUMPY[case.T](8) * addend)


@batch.each("auto tile = loaded<ND<Mat, half, 8, 64>>(0, a, 5, 48); store(out, tile);", arches=["a3"], cores="cube")
def test_a_mat_tile_is_stored(case):
    source = patterns("half", 5, 48)
    assert_same_bits(case.run(np.zeros_like(source), source), source)


@batch.each(
    """auto tile = at<ND<Vec, float, 4, 16>>(0, 3, 8); auto view = matrix<float>(a, 3, 16);
    TLOAD(tile, view); store(out, tile);"""
)
def test_a_view_wider_than_the_valid_shape_is_misread_only_on_a3(case):
    source, out = integers("float", 3, 16), np.zeros((3, 8), np.float32)
    report = case.check(out, source)
    assert_same_bits(out, source[:, :8] if case.arch == "a5" else source.ravel()[:24])
    assert len(report.findings) == (case.arch == "a3")


@batch.each("auto tile = loaded<ND<Vec, float, 4, 16>>(0, a, 0, 0); store(out, tile);")
def test_an_empty_valid_shape_moves_nothing(case):
    assert not case.run(np.zeros(64, np.float32), np.ones(64, np.float32)).any()


@batch.each(
    """auto tile = loaded<ND<Vec, float, 4, 16>>(0, a);
    auto left = matrix<float>(out, 4, 16, 32), right = matrix<float>(out + $shift, 4, 16, 32);
    TSTORE(get_block_idx() ? right : left, tile);""",
    {"shift": 64, "found": set()},
    {"shift": 60, "found": {"race"}},
)
def test_the_checker_is_told_the_exact_rows_of_a_store(case):
    assert kinds(case.check(np.zeros((4, 32), np.float32), integers("float", 4, 16), blocks=2)) == case.found


@batch.each(
    """auto tile = at<ND<Vec, float, 4, 16>>(0); auto view = matrix<float>(a, $rows, 16, 24);
    TPREFETCH(tile, view); if ($rows == 4) store(out, tile);""",
    {"rows": 4},
    {"rows": 40},
)
def test_a_prefetch_reads_the_whole_view(case):
    source, out = integers("float", case.rows, 24), np.zeros((4, 16), np.float32)
    case.run(out, source)
    assert case.rows > 4 or (out == source[:, :16]).all()
    assert not case.check(out, source[:-1]).ok


@batch.each(
    """auto tile = loaded<ND<Vec, float, 2, 8>>(0, a, 2, 2); auto view = matrix<int32_t>(b, 1, 3);
    TPRINT<PrintFormat::Width8_Precision2>(tile); TPRINT(view);""",
    arches=["a3"],
)
def test_print_shows_the_valid_elements(case, capfd: pytest.CaptureFixture):
    case.run(np.zeros(1), np.array([1, 2.5, -3, 4], np.float32), np.array([7, -8, 9], np.int32))
    lines = [line.split() for line in capfd.readouterr().out.splitlines() if "TPRINT" not in line]
    assert lines[1:3] == [["1.00", "2.50"], ["-3.00", "4.00"]]
    assert lines[4] == ["7", "-8", "9"]


@batch.each(
    """auto tile = at<ND<Mat, float, 1, 64>>(0, 1, 5); auto view = matrix<float>(a, 1, 20);
    TLOAD(tile, view); peek(out, tile, 256);""",
    cores="cube",
)
def test_on_a3_a_single_row_of_l1_takes_its_length_from_the_view(case):
    source, expected = patterns("float", 20), unwritten("float", 64)
    length, padded = (20, 24) if case.arch == "a3" else (5, 8)
    expected[:padded] = 0
    expected[:length] = source[:length]
    assert_same_bits(case.run(np.zeros_like(expected), source), expected)


@batch.each(
    """auto tile = at<NZ<Mat, half, 16, 16>>(0, 2, 16); auto view = matrix<half>(a, 2, 16, $pitch);
    TLOAD(tile, view);""",
    {"pitch": 65535},
    {"pitch": 65536},
    cores="cube",
)
def test_a3_reports_a_stride_too_long_for_a_load_into_boxes(case):
    report = case.check(np.zeros(1), np.zeros(65536 + 16, np.float16))
    too_long = case.arch == "a3" and case.pitch > 65535
    assert [finding.kind for finding in report.findings] == ["invalid-argument"] * too_long
