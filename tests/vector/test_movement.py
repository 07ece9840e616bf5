"""Instructions that generate, gather, rearrange and sort."""

import numpy as np
from support.tile_calls import Batch, Call, Tile, assert_same

batch = Batch()
PATTERNS = {"P0101": (0, 2), "P1010": (1, 2), "P0010": (1, 4), "P1000": (3, 4), "P1111": (0, 1)}


@batch.each(
    Call(text, arch, expected, d=Tile(t, 1, 96, (1, 77)), tmp=Tile("f32", 1, 640))
    for text, arch, t, expected in [
        ("TCI<D, int32_t, 0>(d, -5)", "a3", "i32", np.arange(-5, 72)),
        ("TCI<D, uint16_t, 1>(d, 5)", "a3", "u16", 5 - np.arange(77)),
        ("TCI<D, TMP, int16_t, 0>(d, 5, tmp)", "a3", "i16", np.arange(5, 82)),
        ("TCI<D, TMP, int32_t, 1>(d, 0, tmp)", "a3", "i32", -np.arange(77)),
        ("TCI<D, TMP, int32_t, 1>(d, 5, tmp)", "a5", "i32", 5 - np.arange(77)),
    ]
)
def test_sequence(call):
    result = call.run("d")
    assert_same(result, call.about.astype(result.dtype))


@batch.each(
    Call(f"TTRI<D, {upper}>(d, {diagonal})", arch, (np.triu if upper else np.tril, diagonal), d=Tile(t, 9, 32, (9, 7)))
    for upper in (0, 1)
    for arch, t, diagonal in [("a3", "f16", 0), ("a3", "i32", -3), ("a5", "u8", 2), ("a5", "f32", 100)]
)
def test_triangle(call):
    result, (triangle, diagonal) = call.run("d"), call.about
    assert_same(result, triangle(np.ones_like(result), diagonal))


@batch.each(
    Call(
        f"TRandomKey k = {{{word}, {word}}}; TRandomCounter c = {{{counter}}}; TRANDOM(d, k, c)",
        "a5",
        known,
        d=Tile("u32", 1, 8),
    )
    for word, counter, known in [
        ("0", "0, 0, 0, 0", (0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])),
        ("0", "~0u, ~0u, ~0u, ~0u", (4, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])),
        ("~0u", "~0u, ~0u, ~0u, ~0u", (0, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD])),
    ]
)
def test_random_gives_the_known_answers_of_philox(call):
    first, words = call.about
    assert call.run("d")[0, first : first + 4].tolist() == words


@batch.each(
    Call(
        "TGATHER(d, a, i, tmp)",
        arch,
        d=Tile(t, 3, 64, (3, 37)),
        a=Tile(t, 4, 32, (4, 20)),
        i=Tile(index, 3, 48, (3, 37)),
        tmp=Tile(index, 3, 64),
    )
    for arch, t, index in [("a3", "f32", "i32"), ("a3", "f16", "u32"), ("a5", "i8", "u16"), ("a5", "i64", "i32")]
)
def test_gather_counts_from_the_tiles_start_padding_included(call):
    a, i = np.arange(128).reshape(4, 32).astype(call.sample("a").dtype)[::-1], call.sample("i") % 128
    assert_same(call.run("d", a=a, i=i), a.ravel()[i])


@batch.each(
    [
        Call(
            "TGATHER(d, a, i, tmp)",
            d=Tile("f32", 1, 8),
            a=Tile("f32", 1, 8),
            i=Tile("i32", 1, 8),
            tmp=Tile("i32", 1, 8),
        )
    ]
)
def test_a_wild_index_is_out_of_bounds(call):
    assert [f.kind for f in call.report(i=np.int32([[0, 1, -1, 3, 1 << 20, 0, 0, 0]])).findings] == ["out-of-bounds"]


@batch.each([Call("TGATHERB(d, a, i)", d=Tile("f16", 2, 128), a=Tile("f16", 8, 64), i=Tile("u32", 2, 8))])
def test_block_gather_takes_byte_offsets(call):
    a, blocks = call.sample("a"), call.sample("i") % 32
    assert_same(call.run("d", a=a, i=blocks * 32), a.reshape(32, 16)[blocks].reshape(2, 128))


@batch.each(
    Call("TSCATTER(d, a, i)", arch, d=Tile(t, 4, 64), a=Tile(t, 3, 64, (3, 37)), i=Tile(index, 3, 48, (3, 37)))
    for arch, t, index in [("a3", "f32", "i32"), ("a5", "u8", "u16")]
)
def test_scatter_zeroes_the_rest_and_the_last_write_wins(call):
    a, i = call.sample("a"), call.sample("i") % 256
    expected = np.zeros(256, a.dtype)
    for place, value in zip(i.ravel(), a.ravel(), strict=True):
        expected[place] = value
    assert_same(call.run("d", a=a, i=i).ravel(), expected)


@batch.each(
    Call(
        f"TGATHER<D, A, MaskPattern::{name}, GatherAxis::GATHER_{axis}>(d, a)",
        "a3",
        pick,
        a=Tile("f32", 8, 64, (shape[0], 64)),
        d=Tile("f32", *shape),
    )
    for name, pick in PATTERNS.items()
    for axis, shape in [("ROW", (8, 64 // pick[1])), ("COL", (8 // pick[1], 64))]
)
def test_gather_by_pattern(call):
    a, (first, step) = np.arange(512, dtype=np.float32).reshape(8, 64), call.about
    assert_same(call.run("d", a=a), a[:, first::step] if "_ROW" in call.text else a[first::step])


@batch.each(
    Call("TGATHER<D, A, MaskPattern::P1010>(d, a)", "a5", pitch, a=Tile(t, 4, 24, (3, 15)), d=Tile(t, 4, 24))
    for t, pitch in [("i32", 7), ("i64", 12)]
)
def test_gather_by_pattern_packs_ragged_rows(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a).ravel()[: 3 * call.about].reshape(3, -1)[:, :7], a[:, 1::2])


@batch.each(
    Call(
        f"TSCATTER<MaskPattern::{name}, ScatterAxis::SCATTER_{axis}>(d, a)",
        arch,
        pick,
        a=Tile("i16", 2, 16),
        d=Tile("i16", *shape),
    )
    for name, pick in PATTERNS.items()
    for arch, axis, shape in [("a3", "ROW", (2, 16 * pick[1])), ("a5", "COL", (2 * pick[1], 16))]
)
def test_scatter_by_pattern(call):
    a, (first, step) = call.sample("a"), call.about
    expected = np.zeros(call["d"].shape, a.dtype)
    expected[np.s_[:, first::step] if "_ROW" in call.text else np.s_[first::step]] = a
    assert_same(call.run("d", a=a), expected)


@batch.each(
    Call(
        text,
        arch,
        a=Tile("f32", 2, 64),
        d=Tile("u32", 2, 64),
        k=Tile("u32", 1, 8),
        n=Tile("u32", 1, 8),
        tmp=Tile("u8", 2, 512),
    )
    for text in [
        "TGATHER<D, A, K, N, TMP, CmpMode::GT>(d, a, k, n, tmp, 10)",
        "TGATHER<D, A, TMP, N, CmpMode::GT>(d, a, 3, tmp, n, 10)",
    ]
    for arch in ("a3", "a5")
)
def test_gather_of_the_places_that_match(call):
    a = np.abs(np.rint(call.sample("a", specials=False)))
    places, counts = call.run("d", "n", a=a, k=np.uint32([[3, 3]]))
    for row in range(2):
        expected = np.flatnonzero(a[row] > 3) + 64 * row + 10
        assert counts[0, row] == len(expected) * (4 if call.arch == "a5" else 1)
        assert places[row, : len(expected)].tolist() == expected.tolist()


@batch.each(
    Call(
        "TTRANS(d, a, tmp)",
        arch,
        a=Tile(t, 21, 64, (21, 37)),
        d=Tile(t, 40, cols, (37, 21), on=on),
        tmp=Tile(t, 64, 32),
    )
    for arch, t, cols, on in [
        ("a3", "f32", 32, "a"),
        ("a3", "f32", 24, None),
        ("a3", "u8", 32, None),
        ("a5", "f16", 32, None),
    ]
)
def test_transpose(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a), a.T)


def relayout(source, source_shape, target, target_shape, meaning):
    declare = "ConvTile<TileType::Vec, float, {size}, Layout::{0}, ConvTileShape<{1}>> {2}; "
    declare += "TASSIGN({2}, (uintptr_t){3}.data()); "
    sizes = int(np.prod(source_shape)), int(np.prod(target_shape))
    text = declare.format(source, str(source_shape)[1:-1], "from", "a", size=sizes[0])
    text += declare.format(target, str(target_shape)[1:-1], "to", "d", size=sizes[1])
    tiles = {"a": Tile("f32", 1, sizes[0]), "d": Tile("f32", 1, sizes[1]), "tmp": Tile("f32", 16, 64)}
    return Call(text + "TTRANS(to, from, tmp)", about=lambda a: meaning(a.reshape(source_shape)), **tiles)


def padded(a, axis, size):
    return np.pad(a, [(0, size - n if k == axis else 0) for k, n in enumerate(a.shape)])


@batch.each(
    [
        relayout("NCHW", (2, 16, 2, 4), "NC1HWC0", (2, 2, 2, 4, 8), lambda a: a.reshape(2, 2, 8, 8).swapaxes(2, 3)),
        relayout("GNCHW", (2, 3, 8, 2, 4), "GNC1HWC0", (2, 3, 1, 2, 4, 8), lambda a: a.reshape(6, 8, 8).swapaxes(1, 2)),
        relayout("NC1HWC0", (2, 2, 1, 3, 8), "NCHW", (2, 16, 1, 3), lambda a: a.transpose(0, 1, 4, 2, 3)),
        relayout(
            "NC1HWC0", (3, 2, 1, 3, 8), "FRACTAL_Z", (6, 1, 16, 8), lambda a: padded(a, 0, 16).transpose(1, 2, 3, 0, 4)
        ),
        relayout(
            "NCDHW",
            (3, 10, 2, 1, 4),
            "FRACTAL_Z_3D",
            (16, 1, 16, 8),
            lambda a: padded(padded(a, 0, 16), 1, 16).reshape(16, 2, 8, 2, 4).transpose(3, 1, 4, 0, 2),
        ),
    ]
)
def test_convolution_layouts(call):
    a = call.sample("a")
    assert_same(call.run("d", a=a), call.about(a).reshape(1, -1))


@batch.each(
    Call(
        "TCONCAT(d, a, b)",
        arch,
        d=Tile("f16", 3, 64, (3, first + 19)),
        a=Tile("f16", 3, 32, (3, first)),
        b=Tile("f16", 3, 48, (3, 19)),
    )
    for arch, first in [("a3", 16), ("a3", 21), ("a5", 21)]
)
def test_concatenation(call):
    a, b = call.sample("a"), call.sample("b")
    assert_same(call.run("d", a=a, b=b), np.hstack([a, b]))


@batch.each(
    [
        Call(
            "TCONCAT(d, a, b, n, i, j)",
            **{t: Tile("f32", 3, 16) for t in "dab"},
            **{t: Tile("i32", 3, 8, (3, 1)) for t in "nij"},
        )
    ]
)
def test_concatenation_by_lengths_in_bytes(call):
    a, b, first, second = call.sample("a"), call.sample("b"), np.int32([[3], [0], [12]]), np.int32([[5], [2], [9]])
    rows, total = call.run("d", "n", a=a, b=b, i=4 * first, j=4 * second)
    assert total.ravel().tolist() == [32, 8, 64]
    for row in range(3):
        expected = np.concatenate([a[row, : first[row, 0]], b[row, : second[row, 0]]])[:16]
        assert_same(rows[row, : len(expected)], expected)


def strands():
    return {name: Tile("i16", 3, 48, (3, 38)) for name in "abpq"}


@batch.each([Call("TINTERLEAVE(q, p, b, a)", "a5", **strands())])
def test_interleave(call):
    a, b = call.sample("a"), call.sample("b")
    assert_same(np.hstack(call.run("p", "q", a=a, b=b)), np.stack([a, b], 2).reshape(3, -1))


@batch.each([Call("TINTERLEAVE(q, p, b, a)", "a5", **{name: Tile("i32", 1, 8, (1, 5)) for name in "abpq"})])
def test_interleave_of_an_odd_width_repeats_the_middle(call):
    first, second = call.run("p", "q", a=[[0, 1, 2, 3, 4]], b=[[10, 11, 12, 13, 14]])
    assert (first.tolist(), second.tolist()) == ([[0, 10, 1, 11, 2]], [[2, 12, 3, 13, 4]])


@batch.each(Call(f"TDEINTERLEAVE(q, p, {sources})", "a5", **strands()) for sources in ("b, a", "a"))
def test_deinterleave(call):
    a, b = call.sample("a"), call.sample("b")
    woven = np.hstack([a, b]) if "b, a" in call.text else a
    for first, strand in enumerate(call.run("p", "q", a=a, b=b)):
        assert_same(strand[:, : woven.shape[1] // 2], woven[:, first::2])


def records(values, indices):
    """Each value beside its index, in the element type, largest first."""
    order = np.argsort(-values, kind="stable")
    words = values[order].view(f"u{values.itemsize}").astype(np.uint64) | indices[order].astype(np.uint64) << 32
    return words.view(values.dtype)


def with_ties(call, name):
    return np.rint(call.sample(name, specials=False))


@batch.each(
    Call(
        text,
        a=Tile(t, 2, 64, (2, cols)),
        i=Tile("u32", rows, 64),
        d=Tile(t, 2, 256, (2, cols * width)),
        tmp=Tile(t, 1, 64),
    )
    for text, t, width, rows, cols in [
        ("TSORT32(d, a, i)", "f32", 2, 2, 64),
        ("TSORT32(d, a, i, tmp)", "f16", 4, 1, 45),
    ]
)
def test_sort_of_each_32(call):
    a, i = with_ties(call, "a"), call.sample("i")
    for row, result in enumerate(call.run("d", a=a, i=i)):
        groups = [records(a[row, k : k + 32], i[row % len(i), k : min(k + 32, a.shape[1])]) for k in (0, 32)]
        assert result.tobytes() == np.concatenate(groups).tobytes()


@batch.each([Call("TMRGSORT(d, a, 64)", a=Tile("f32", 1, 512), d=Tile("f32", 1, 512))])
def test_merge_of_each_four_blocks(call):
    values, indices = with_ties(call, "a")[0, :256], np.arange(256)
    sorted_by = {
        n: np.concatenate([records(values[k : k + n], indices[k : k + n]) for k in range(0, 256, n)]) for n in (32, 128)
    }
    assert call.run("d", a=sorted_by[32][None]).tobytes() == sorted_by[128].tobytes()


@batch.each(
    Call(
        f"MrgSortExecutedNumList taken{{}}; TMRGSORT<D, TMP, A, B, C, {stops}>(d, taken, tmp, a, b, c); "
        "n.SetValue(0, taken.mrgSortList0); n.SetValue(1, taken.mrgSortList1); n.SetValue(2, taken.mrgSortList2)",
        **{name: Tile("f32", 1, 8) for name in "abc"},
        d=Tile("f32", 1, 24),
        tmp=Tile("f32", 1, 24),
        n=Tile("u16", 1, 16, (1, 3)),
    )
    for stops in ("false", "true")
)
def test_merge_of_lists(call):
    values, indices = np.float32([9, 5, 1, 0, 8, 7, 5, 4, 6, 3, 2, 1]), np.arange(12)
    lists = {
        name: records(values[k : k + 4], indices[k : k + 4])[None] for name, k in zip("abc", (0, 4, 8), strict=True)
    }
    merged, taken = call.run("d", "n", **lists)
    assert taken.tolist() == [[2, 4, 1] if "true" in call.text else [0, 0, 0]]
    count = 2 * (int(taken.sum()) or 12)
    assert merged[0, :count].tobytes() == records(values, indices)[:count].tobytes()


@batch.each(
    Call(
        f"THISTOGRAM<HistByte::BYTE_{byte}>(d, a, p)",
        "a5",
        byte,
        a=Tile(t, 2, 320, (2, 301)),
        d=Tile("u32", 2, 256),
        p=prefix,
    )
    for byte, t, prefix in [
        (1, "u16", Tile("u8", 32, 1, col_major=True)),
        (0, "u16", Tile("u8", 32, 1, col_major=True)),
        (1, "u32", Tile("u8", 2, 320)),
    ]
)
def test_histogram_is_cumulative_and_filtered_by_the_higher_bytes(call):
    a, byte = call.sample("a"), call.about
    a &= np.array(0x0101FFFF if a.itemsize == 4 else 0x01FF if byte == 0 else 0xFFFF, a.dtype)
    prefixes = {(2, 1): [0, 0], (2, 0): [1, 0], (4, 1): [0x100, 0x100]}[a.itemsize, byte]
    for row, result in enumerate(call.run("d", a=a, p=np.uint8([[1], [0]]))):
        shifted = a[row].astype(np.int64) >> 8 * byte
        assert (
            result.tolist()
            == np.bincount(shifted[shifted >> 8 == prefixes[row]] & 255, minlength=256).cumsum().tolist()
        )
