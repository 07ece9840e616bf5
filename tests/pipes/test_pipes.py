import numpy as np
from support.fragments import Batch, integers, kinds

batch = Batch()
ENTRIES = 7  # more than the ring holds, so credits must come back


def slots():
    return np.zeros(1 << 16, np.uint8)


def shares(entries, split):
    """Each vector core's part of each entry."""
    axis = 2 if "LEFT_RIGHT" in split else 1
    return np.stack(np.split(entries, 2, axis) if split != "NO_SPLIT" else [entries, entries], axis=1)


def splits(direction, *names):
    shapes = {"UP_DOWN": (16, 64), "LEFT_RIGHT": (32, 32), "NO_SPLIT": (32, 64)}
    cases = [{"split": name, "rows": shapes[name][0], "cols": shapes[name][1], "way": direction} for name in names]
    return [*cases, {**cases[0], "way": f"{direction}_GM", "only": "a5"}]


@batch.each(
    """constexpr auto split = TILE_$split;
    using Pipe = SoundPipe<2, DIR_$way, 8192, 4, 2, split == TILE_NO_SPLIT>;
    if (!on_cube() && get_subblockid() == 1 && split == TILE_NO_SPLIT && detail::kA5) return;
    Pipe pipe(c, 0x1000, 0);
    for (int i = 0; i < 7; ++i) {
        if (on_cube()) {
            auto sum = product<float, half, 32, 16, 64>(a + i * 1024, b);
            TPUSH<Pipe, decltype(sum), split>(pipe, sum); settle();
        } else {
            ND<Vec, float, $rows, $cols> share($rows, $cols);
            TPOP<Pipe, decltype(share), split>(pipe, share);
            store(out + (2 * i + get_subblockid()) * $rows * $cols * 4, share);
            if (!Pipe::through_memory) TFREE<Pipe, split>(pipe);
        }
    }""",
    *splits("C2V", "UP_DOWN", "LEFT_RIGHT", "NO_SPLIT"),
    cores="mixed",
)
def test_from_cube_to_vector(case):
    a, b = integers("half", ENTRIES, 32, 16), integers("half", 16, 64)
    expected = shares(a.astype(np.float32) @ b.astype(np.float32), case.split)
    if case.arch == "a5" and case.split == "NO_SPLIT":
        expected[:, 1] = 0
    for seed in range(3):
        np.testing.assert_array_equal(case.run(np.zeros_like(expected), a, b, slots(), schedule_seed=seed), expected)


@batch.each(
    """constexpr auto split = TILE_$split;
    using Pipe = SoundPipe<0, DIR_$way, 4096, 4>;
    Pipe pipe(c, 0, 0x20000);
    for (int i = 0; i < 7; ++i) {
        if (on_cube()) {
            NZ<Mat, half, 32, 64> entry(32, 64);
            auto weights = loaded<NZ<Mat, half, 64, 16>>(0, b);
            auto left = at<TileLeft<half, 32, 64>>(0); auto right = at<TileRight<half, 64, 16>>(0);
            auto sum = at<TileAcc<float, 32, 16>>(0);
            pipe.cons.setFreeStatus(!detail::kA5);
            TPOP<Pipe, decltype(entry), split>(pipe, entry); settle();
            TMOV(left, entry); TMOV(right, weights); settle();
            pipe.cons.setFreeStatus(true);
            TFREE<Pipe, split>(pipe);
            TMATMUL(sum, left, right); store(out + i * 2048, sum);
        } else {
            auto rows = loaded<ND<Vec, half, $rows, $cols>>(0, a + (2 * i + get_subblockid()) * 2048);
            using Share = std::conditional_t<Pipe::through_memory, decltype(rows), NZ<Vec, half, $rows, $cols>>;
            auto share = at<Share>(0x1000);
            TMOV(share, rows); settle();
            TPUSH<Pipe, decltype(share), split>(pipe, share); settle();
        }
    }""",
    *splits("V2C", "UP_DOWN", "LEFT_RIGHT"),
    cores="mixed",
)
def test_from_vector_to_cube(case):
    a, b = integers("half", ENTRIES, 32, 64), integers("half", 64, 16)
    expected = a.astype(np.float32) @ b.astype(np.float32)
    np.testing.assert_array_equal(case.run(np.zeros_like(expected), shares(a, case.split), b, slots()), expected)


@batch.each(
    """using Pipe = SoundPipe<0, detail::kA5 ? DIR_C2V_GM : DIR_C2V, 2048, 2>;
    Pipe pipe(c, 0, 0);
    for (int i = 0; i < 7; ++i) {
        auto slot = matrix<float>(nullptr, on_cube() ? 32 : 16, 16);
        if (on_cube()) {
            auto sum = product<float, half, 32, 16, 16>(a + i * 1024, b);
            TALLOC<Pipe, decltype(slot), TILE_UP_DOWN>(pipe, slot); TSTORE(slot, sum);
            TPUSH<Pipe, decltype(slot), TILE_UP_DOWN>(pipe, slot); settle();
        } else {
            auto share = at<ND<Vec, float, 16, 16>>(0);
            TPOP<Pipe, decltype(slot), TILE_UP_DOWN>(pipe, slot); TLOAD(share, slot);
            if (*d) TFREE<Pipe, decltype(slot), TILE_UP_DOWN>(pipe, slot);
            store(out + (2 * i + get_subblockid()) * 1024, share);
        }
    }""",
    cores="mixed",
)
def test_entries_as_views_and_the_deadlock_when_they_are_never_freed(case):
    a, b = integers("half", ENTRIES, 32, 16), integers("half", 16, 16)
    expected = a.astype(np.float32) @ b.astype(np.float32)
    np.testing.assert_array_equal(case.run(np.zeros_like(expected), a, b, slots(), np.uint8([1])), expected)
    assert kinds(case.check(expected, a, b, slots(), np.uint8([0]))) == {"deadlock"}


@batch.each(
    """using Pipe = TPipe<0, DIR_C2V, 1024, 2>;
    Pipe pipe(c, 0, 0);
    if (on_cube()) {
        product<float, half, 16, 16, 16>(a, b);
        auto sum = at<TileAcc<float, 16, 16, 15, 13>>(0);
        TPUSH<Pipe, decltype(sum), TILE_$split>(pipe, sum);
    } else {
        ND<Vec, float, 16, 16> share($shape);
        TPOP<Pipe, decltype(share), TILE_$split>(pipe, share); store(out + get_subblockid() * $bytes, share);
    }""",
    {"split": "UP_DOWN_ODD", "shape": "8 - get_subblockid(), 13", "bytes": 8 * 13 * 4, "axis": 0},
    {"split": "LEFT_RIGHT_ODD", "shape": "15, 7 - get_subblockid()", "bytes": 15 * 7 * 4, "axis": 1},
    arches=["a3"],
    cores="mixed",
)
def test_the_first_vector_core_takes_the_odd_row_or_column(case):
    a, b = integers("half", 16, 16), integers("half", 16, 16, high=7)
    halves = np.array_split((a.astype(np.float32) @ b.astype(np.float32))[:15, :13], 2, case.axis)
    out = case.run(np.zeros(15 * 13, np.float32), a, b, slots())
    np.testing.assert_array_equal(out, np.concatenate([half.ravel() for half in halves]))


@batch.each(
    """using Pipe = TPipe<0, DIR_C2V, 1024, 2, 2, true>;
    if (!on_cube() && get_subblockid() == 1 && detail::kA5) return;
    Pipe pipe(c, 0, 0);
    if (on_cube()) {
        auto sum = product<int32_t, int8_t, 16, 32, 32>(a, b);
        SET_QUANT_SCALAR<half>(0.5f);
        using Params = FixpipeParams<LayoutMode_t::NZ2ND, QuantMode_t::DEQF16, ReluPreMode::NormalRelu>;
        TPUSH<Pipe, decltype(sum), Params>(pipe, sum);
    } else {
        ND<Vec, half, 16, 32> entry(16, 32);
        TPOP<Pipe, decltype(entry), TILE_NO_SPLIT>(pipe, entry);
        if (get_subblockid() == 0) store(out, entry);
    }""",
    cores="mixed",
)
def test_a_push_can_scale_and_narrow(case):
    a, b = integers("int8_t", 16, 32), integers("int8_t", 32, 32)
    out = case.run(np.zeros((16, 32), np.float16), a, b, slots())
    np.testing.assert_array_equal(out, np.maximum(a.astype(int) @ b.astype(int), 0) / 2)


@batch.each(
    """const int core = 2 * get_block_idx() + get_subblockid(); auto counter = matrix<int32_t>(c, 1, 16);
    auto pass_on = [&](uint8_t* to, uint8_t* from) {
        if (on_cube()) return;
        auto row = loaded<ND<Vec, float, 1, 16>>(0, from + (core + 1) % 6 * 64); store(to + core * 64, row);
    };
    pass_on(b, a); $barrier; pass_on(out, b);""",
    {"barrier": "SYNCALL()"},
    {"barrier": "SYNCALL<SyncCoreType::Mix>()"},
    {"barrier": "SYNCALL<SyncAllMode::Soft, SyncCoreType::Mix>(counter)"},
    {"barrier": "SYNCALL<SyncAllMode::Soft>(counter, 6)"},
    {"barrier": "SYNCALL<SyncCoreType::AICOnly>()"},
    cores="mixed",
)
def test_a_barrier_orders_the_cores_that_it_includes(case):
    rows, (out, between) = integers("float", 6, 16), np.zeros((2, 6, 16), np.float32)
    report = case.check(out, rows, between, np.zeros(16, np.int32), blocks=3)
    if "AICOnly" in case.barrier:
        assert "race" in kinds(report)
    else:
        assert report.ok and (out == np.roll(rows, -2, axis=0)).all()


@batch.each(
    """using Share = Tile<Vec, float, 16, 32>;
    using Pipe = TMPipe<0, FIFOType::$kind, 2, 1, TileAcc<float, 32, 32>, Share>;
    Pipe pipe((float*)c, 0x1000);
    if (Pipe::through_memory && !on_cube()) pipe.cons.setEntryOffset(2048 * get_subblockid());
    for (int i = 0; i < 7; ++i) {
        pipe.prod.setTileId(i, 0); pipe.cons.setTileId(i, 0);
        if (on_cube()) {
            auto sum = product<float, half, 32, 16, 32>(a + i * 1024, b);
            TPUSH(sum, pipe); settle();
        } else {
            auto share = at<Share>(0x1000 + i % 2 * 2048);
            TPOP(share, pipe); store(out + (2 * i + get_subblockid()) * 2048, share);
            if (!Pipe::through_memory) TFREE(pipe);
        }
    }""",
    {"kind": "GM_FIFO"},
    {"kind": "VEC_FIFO", "only": "a5"},
    cores="mixed",
)
def test_a_typed_pipe_from_cube_to_vector(case):
    a, b = integers("half", ENTRIES, 32, 16), integers("half", 16, 32)
    expected = a.astype(np.float32) @ b.astype(np.float32)
    np.testing.assert_array_equal(case.run(np.zeros_like(expected), a, b, slots()), expected)


@batch.each(
    """using Entry = Tile<Mat, half, 32, 16, ByCols, 32, 16, SLayout::RowMajor>;
    using Rows = Tile<Vec, half, 16, 16>;
    constexpr auto kind = FIFOType::$kind;
    using Share = std::conditional_t<kind == FIFOType::GM_FIFO, Rows, NZ<Vec, half, 48, 16>>;
    TMPipe<0, kind, 2, 1, Share, Entry> pipe((half*)c, 0x400);
    if (on_cube()) {
        auto entry = at<Entry>(0x400);
        TPOP(entry, pipe); peek(out, entry, 1024);
        if (kind != FIFOType::GM_FIFO) TFREE(pipe);
    } else {
        auto rows = loaded<Rows>(0, a + 512 * get_subblockid());
        auto share = at<Share>(0, 16, 16);  // a single box lies like its rows
        pipe.prod.setEntryOffset(512 * get_subblockid());
        TPUSH(share, pipe);
    }""",
    {"kind": "GM_FIFO"},
    {"kind": "MAT_FIFO", "only": "a5"},
    cores="mixed",
)
def test_a_typed_pipe_from_vector_to_cube(case):
    a = integers("half", 32, 16)
    np.testing.assert_array_equal(case.run(np.zeros_like(a), a, a, slots()), a)


@batch.each(
    """constexpr TSync_Custom<SyncOpType::TSTORE_C2GM, SyncOpType::TLOAD> sync = {4};
    for (int i = 0; i < 3; ++i) {
        if (on_cube()) {
            auto sum = product<float, half, 16, 16, 16>(a + 512 * i, b);
            if (i > 0 && $allocates) sync.allocate();
            store(c, sum); sync.record();
        } else {
            sync.wait(); auto tile = loaded<ND<Vec, float, 8, 16>>(0, c + 512 * get_subblockid());
            if (i < 2 && $allocates) sync.free();
            store(out + 1024 * i + 512 * get_subblockid(), tile);
        }
    }""",
    {"allocates": 1},
    {"allocates": 0},
    cores="mixed",
)
def test_a_custom_handshake_guards_a_buffer_only_with_its_free_signal(case):
    left, right, out = integers("half", 48, 16), integers("half", 16, 16), np.zeros((48, 16), np.float32)
    if case.allocates:
        np.testing.assert_array_equal(case.run(out, left, right, slots()), left @ right)
    else:
        assert kinds(case.check(out, left, right, slots())) == {"race"}


@batch.each(
    """using Pipe = $pipe<0, DIR_C2V, 1024, 2, 2, true>;
    if (!on_cube() && get_subblockid() == 1) return;
    Pipe pipe(c, 0, 0);
    for (int i = 0; i < *d; ++i) {
        if (on_cube()) {
            auto sum = product<float, half, 16, 16, 16>(a, b);
            TPUSH<Pipe, decltype(sum), TILE_NO_SPLIT>(pipe, sum); settle();
        } else {
            ND<Vec, float, 16, 16> entry(16, 16);
            TPOP<Pipe, decltype(entry), TILE_NO_SPLIT>(pipe, entry); store(out, entry);
            TFREE<Pipe, TILE_NO_SPLIT>(pipe);
        }
    }""",
    {"pipe": "TPipe"},
    {"pipe": "SoundPipe"},
    arches=["a5"],
    cores="mixed",
)
def test_a5_warns_of_its_opening_credits_once_a_slot_is_reused(case):
    for entries in range(6):
        report = case.check(slots(), slots(), slots(), slots(), np.uint8([entries]))
        is_at_risk = case.pipe == "TPipe" and entries > 2
        assert report.ok and [each.rule for each in report.warnings] == ["library-limit"] * is_at_risk
