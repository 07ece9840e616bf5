import numpy as np
from support.fragments import Batch, assert_clean, integers, kinds

batch = Batch()
TILES = "using Stage = ND<Vec, float, 4, 16>; auto ping = at<Stage>(0), pong = at<Stage>(512), total = at<Stage>(1024);"
GROUP = """Matrix<float> views[3];
    for (int rank = 0; rank < 3; ++rank) views[rank] = matrix<float>(a + rank * 10 * 21 * 4, 10, 21);
    auto group = comm::ParallelGroup<Matrix<float>>::Create(views, 3, 1);"""
STAGING = [{"tiles": "ping"}, {"tiles": "ping, pong"}]


@batch.each(
    TILES + "auto to = matrix<float>(out, $rows, $cols, 30), from = matrix<float>(a, $rows, $cols); comm::$call;",
    {"call": "TPUT(to, from, ping)", "rows": 4, "cols": 16},
    {"call": "TPUT(to, from, ping, AtomicType::AtomicAdd)", "rows": 10, "cols": 21},
    {"call": "TPUT<AtomicType::AtomicAdd>(to, from, ping, pong)", "rows": 10, "cols": 21},
    {"call": "TGET(to, from, ping, pong)", "rows": 10, "cols": 21},
)
def test_a_view_passes_through_ub_in_pieces(case):
    source, expected = integers("float", case.rows, case.cols), np.ones((10, 30), np.float32)
    expected[: case.rows, : case.cols] = source + ("Add" in case.call)
    np.testing.assert_array_equal(case.run(np.ones_like(expected), source), expected)


@batch.each(
    """auto tile = at<Tile<Vec, float, 4, 16>>(0); auto to = matrix<float>(out, 6, 16), from = matrix<float>(a, 6, 16);
    comm::TPUT(to, from, tile);""",
    arches=["a3"],
)
def test_a_static_tile_must_divide_the_view(case):
    assert kinds(case.check(*np.zeros((2, 6, 16), np.float32))) == {"invalid-argument"}


@batch.each(
    TILES
    + GROUP
    + """auto all = matrix<float>(out, 30, 21), next = matrix<float>(b, 30, 21), one = matrix<float>(c, 10, 21);
    comm::TGATHER(group, all, $tiles); settle(); comm::TSCATTER(group, next, $tiles); settle();
    group.nranks = 2; comm::TBROADCAST(group, one, $tiles);""",
    *STAGING,
)
def test_gather_scatter_and_broadcast(case):
    ranks, scattered, shared = (integers("float", 3, 10, 21, high=high) for high in (5, 6, 7))
    before = ranks.copy()
    np.testing.assert_array_equal(case.run(np.zeros_like(ranks), ranks, scattered, shared), before)
    np.testing.assert_array_equal(ranks, [shared[0], shared[0], scattered[2]])


@batch.each(
    TILES
    + GROUP
    + "auto to = matrix<float>(out, 10, 21); comm::TREDUCE(group, to, total, $tiles, comm::ReduceOp::$op);",
    *({**staging, "op": op} for staging, op in zip([*STAGING, *STAGING], ("Sum", "Sum", "Max", "Min"), strict=True)),
)
def test_reduce(case):
    ranks = integers("float", 3, 10, 21)
    ranks[2, 3, 4] = np.nan
    expected = getattr(np, case.op.lower())(ranks, axis=0)
    np.testing.assert_array_equal(case.run(np.zeros_like(expected), ranks), expected)


# Each device puts `a` into its neighbour's inbox `b`, notifies it through `c`, and copies its own inbox `d` out.
@batch.each(
    TILES
    + """auto inbox = matrix<float>(b, 4, 16), mine = matrix<float>(a, 4, 16);
    comm::Signal theirs((int32_t*)(b + 256)), ours((int32_t*)(c + 256));
    comm::TPUT(inbox, mine, ping); $drain
    comm::TNOTIFY(theirs, 3, comm::NotifyOp::$op); $wait;
    auto received = loaded<ND<Vec, float, 4, 16>>(2048, c); store(out, received);""",
    {"op": "Set", "drain": "settle();", "wait": "comm::TWAIT(ours, 3, comm::WaitCmp::EQ)", "found": set()},
    {
        "op": "AtomicAdd",
        "drain": "settle();",
        "wait": "while (!comm::TTEST(ours, 2, comm::WaitCmp::GT))",
        "found": set(),
    },
    {"op": "Set", "drain": "", "wait": "comm::TWAIT(ours, 0, comm::WaitCmp::NE)", "found": {"race"}},
    {"op": "Set", "drain": "settle();", "wait": "comm::TWAIT(ours, 4, comm::WaitCmp::GE)", "found": {"deadlock"}},
)
def test_a_ring_of_devices_is_ordered_by_its_signals(case):
    sent, received, windows = integers("float", 3, 64), np.zeros((3, 64), np.float32), np.zeros((3, 80), np.float32)
    report = case.check_on_devices([(received[i], sent[i], windows[(i + 1) % 3], windows[i]) for i in range(3)])
    assert kinds(report) == case.found
    assert case.found or (received == np.roll(sent, 1, axis=0)).all()


@batch.each(
    """comm::Signal2D<2, 3> grid((int32_t*)a, 4); *(bool*)out = comm::TTEST(grid, 1, comm::WaitCmp::LE);""",
    arches=["a3"],
)
def test_every_word_of_a_grid_of_signals_must_agree(case):
    assert case.run(np.zeros(1, bool), np.int32([0, 1, 1, 9, 1, 0, 1, 9]))
    assert not case.run(np.ones(1, bool), np.int32([0, 1, 1, 0, 1, 0, 2, 0]))


@batch.each(
    """GlobalTensor<int32_t, Shape<2, 2, 2, 2, 2>, Stride<32, 16, 8, 4, 2>> words((int32_t*)a);
    *(bool*)out = comm::TTEST(words, 0, comm::WaitCmp::EQ);""",
    arches=["a3"],
)
def test_signals_with_five_strided_axes_are_all_kept_in_bounds(case):
    assert case.run(np.zeros(1, bool), np.zeros(63, np.int32))
    assert kinds(case.check(np.zeros(1, bool), np.zeros(62, np.int32))) == {"out-of-bounds"}


@batch.each(
    TILES
    + """comm::AsyncSession session; comm::BuildAsyncSession(total, c, session);
    auto from = matrix<float>(a, 1, 64), to = matrix<float>(b, 1, 64), again = matrix<float>(b, 4, 16);
    PrefetchAsyncContext context(c); TPREFETCH_ASYNC(from, context).Wait(context.session);
    auto event = comm::$call(to, from, session);
    if (*d == 1) event.Wait(session);
    if (*d == 2) settle();
    TLOAD(ping, again);
    if (*d == 2) event.Wait(session);
    store(out, ping);""",
    {"call": "TPUT_ASYNC"},
    {"call": "TGET_ASYNC"},
)
def test_an_asynchronous_transfer_is_safe_only_after_its_wait(case):
    source, (out, between, workspace) = integers("float", 64), np.zeros((3, 64), np.float32)
    assert_clean(case.check(out, source, between, workspace, np.uint8([1])))
    np.testing.assert_array_equal(out, source)
    assert kinds(case.check(out, source, between, workspace, np.uint8([0]))) == {"race"}
    assert kinds(case.check(out, source, between, workspace, np.uint8([2]))) == {"race"}
