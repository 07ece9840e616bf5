import numpy as np
from support.fragments import Batch, assert_same_bits, boxed, integers, kinds, patterns

batch = Batch()
ROWS = np.array([3, 9, 0, 12, 3, 7, 25, 1], np.int32)  # of a table of ten


def resolved(indices, size, rule):
    return np.minimum(indices, size - 1) if rule == "Clamp" else indices % size


@batch.each(
    """auto indices = loaded<ND<Vec, int32_t, 1, 8>>(0, b); auto tile = at<ND<Vec, $T, 8, 32>>(256, 8, 21);
    auto table = matrix<$T>(a, 10, 21);
    MGATHER<Coalesce::Row, GatherOOB::$rule>(tile, table, indices); store(out, tile);""",
    {"T": "float", "rule": "Clamp"},
    {"T": "half", "rule": "Wrap"},
    {"T": "int8_t", "rule": "Zero"},
)
def test_rows_are_gathered(case):
    table = patterns(case.T, 10, 21)
    expected = table[resolved(ROWS, 10, case.rule)]
    expected[(ROWS >= 10) & (case.rule == "Zero")] = 0
    assert_same_bits(case.run(np.zeros_like(expected), table, ROWS), expected)


@batch.each(
    """auto indices = loaded<ND<Vec, int32_t, 4, 16>>(0, b, 3, 11); auto tile = at<ND<Vec, half, 4, 16>>(512, 3, 11);
    auto table = matrix<half>(a, 5, 10);
    MGATHER<Coalesce::Elem>(tile, table, indices); store(out, tile);"""
)
def test_elements_are_gathered_and_a_stray_index_is_reported(case):
    table, indices = patterns("half", 50), integers("int32_t", 3, 11, low=0, high=50)
    assert_same_bits(case.run(np.zeros((3, 11), np.float16), table, indices), table[indices])
    indices[2, 4] = 50
    assert kinds(case.check(np.zeros((3, 11), np.float16), table, indices)) == {"out-of-bounds"}


@batch.each(
    """auto indices = loaded<ND<Vec, int32_t, 1, 8>>(0, b); auto tile = loaded<ND<Vec, float, 8, 24>>(256, a, 8, 21);
    auto table = matrix<float>(out, 10, 21);
    MSCATTER<Coalesce::Row, ScatterAtomicOp::$op, ScatterOOB::Skip>(table, tile, indices);""",
    {"op": "None"},
    {"op": "Add"},
    {"op": "Max", "only": "a5"},
    {"op": "Min", "only": "a5"},
)
def test_rows_are_scattered_in_order(case):
    rows, table = integers("float", 8, 21), integers("float", 10, 21)
    expected = table.copy()
    combine = {"None": lambda _, new: new, "Add": np.add, "Max": np.maximum, "Min": np.minimum}[case.op]
    for index, row in zip(ROWS[ROWS < 10], rows[ROWS < 10], strict=True):
        expected[index] = combine(expected[index], row)
    np.testing.assert_array_equal(case.run(table, rows, ROWS), expected)


@batch.each(
    """auto indices = loaded<ND<Vec, int32_t, 4, 16>>(0, b, 3, 11);
    auto tile = loaded<ND<Vec, int32_t, 4, 16>>(512, a, *(int*)c, 11); tile.SetValidRow(3);
    auto table = matrix<int32_t>(out, 1, 7);
    MSCATTER<Coalesce::Elem, ScatterAtomicOp::Add, ScatterOOB::Wrap>(table, tile, indices);"""
)
def test_scattered_elements_add_up_and_must_have_been_written(case):
    values, indices = integers("int32_t", 3, 11), integers("int32_t", 3, 11, low=0, high=50)
    expected = np.bincount(indices.ravel() % 7, values.ravel())
    np.testing.assert_array_equal(case.run(np.zeros(7, np.int32), values, indices, np.int32([3])), expected)
    assert kinds(case.check(np.zeros(7, np.int32), values, indices, np.int32([2]))) == {"uninitialized"}


@batch.each(
    """auto tile = at<NZ<Mat, half, 16, 32>>(0);
    auto table = matrix<half>(a, 10, 32), scratch = matrix<half>(c, 16, 32); auto indices = matrix<int32_t>(b, 16, 32);
    MGATHER<Coalesce::$unit, GatherOOB::Wrap>(tile, table, indices $scratch); peek(out, tile, 1024);""",
    {"unit": "Row", "scratch": ""},
    {"unit": "Elem", "scratch": ", scratch"},
    cores="cube",
)
def test_a_mat_tile_is_gathered_into_boxes(case):
    table, indices = patterns("half", 10, 32), integers("int32_t", 16, 32, low=0, high=999)
    expected = table[indices[0, :16] % 10] if case.unit == "Row" else table.ravel()[indices % 320]
    out = case.run(np.zeros_like(expected), table, indices, np.zeros_like(expected))
    assert_same_bits(out, boxed(expected, "NZ"))


@batch.each(
    """auto values = at<ND<Vec, int32_t, 1, 8>>(0), places = at<ND<Vec, int32_t, 1, 8>>(32);
    for (int i = 0; i < 8; ++i) values.SetValue(i, i + *a * get_block_idx()), places.SetValue(i, 3 * i);
    auto table = matrix<int32_t>(out, 1, 32); settle();
    MSCATTER<Coalesce::Elem>(table, values, places);""",
    arches=["a5"],
)
def test_blocks_that_scatter_equal_values_are_only_warned_of(case):
    equal, unequal = (case.check(np.zeros(32, np.int32), np.uint8([step]), blocks=2) for step in (0, 1))
    assert equal.ok and {each.rule for each in equal.warnings} == {"equal-bytes"}
    assert kinds(unequal) == {"race"}


@batch.each(
    """auto values = loaded<ND<Vec, int32_t, 1, 8>>(0, a), places = loaded<ND<Vec, int32_t, 1, 8>>(32, b);
    auto table = matrix<int32_t>(out, 1, 8);
    MSCATTER<Coalesce::Elem>(table, values, places);
    if (*d) { dcci(out, ENTIRE_DATA_CACHE); dsb(DSB_DDR); }
    settle(); auto copy = loaded<ND<Vec, int32_t, 1, 8>>(64, out); store(c, copy);""",
    arches=["a3"],
)
def test_a2a3_scatters_elements_through_the_scalar_cache(case):
    out, values, copy = np.zeros((3, 8), np.int32)
    arrays = out, values, np.arange(8, dtype=np.int32), copy
    assert case.check(*arrays, np.uint8([1])).ok
    assert kinds(case.check(*arrays, np.uint8([0]))) == {"race"}
