import numpy as np
from support.fragments import Batch, integers, kinds

batch = Batch()
COPY = "auto tile = at<ND<Vec, float, 4, 16>>(0); auto from = matrix<float>(a, 4, 16), to = matrix<float>(out, 4, 16);"


@batch.each(
    COPY + "Event<Op::TLOAD, Op::TSTORE_VEC> loaded; loaded = TLOAD(tile, from); $store;",
    {"store": "TSTORE(to, tile, loaded)"},
    {"store": "TSYNC(loaded); TSTORE(to, tile)"},
    {"store": "struct { decltype(loaded)& e; void Wait() { e.Wait(); } } own{loaded}; TSTORE(to, tile, own)"},
)
def test_an_event_orders_two_pipes(case):
    source = integers("float", 4, 16)
    np.testing.assert_array_equal(case.run(np.zeros_like(source), source), source)


@batch.each(COPY + "Event<Op::TLOAD, Op::TADD> loaded = TLOAD(tile, from); TSTORE(to, tile, loaded);")
def test_an_event_for_another_pipe_does_not(case):
    assert "race" in kinds(case.check(np.zeros(64, np.float32), np.ones(64, np.float32)))


@batch.each("for (int i = 0; i < 10; ++i) out[64 * get_block_idx() + i] = Event<Op::TLOAD, Op::TADD>().token;")
def test_each_core_hands_out_its_own_ids_in_turn(case):
    np.testing.assert_array_equal(case.run(np.zeros((3, 64), np.uint8), blocks=3)[:, :10], [np.arange(10) % 8] * 3)


@batch.each(
    """Event<Op::TMOV_A2V, Op::VECTOR, false> ready;
    if (on_cube()) {
        auto sum = product<float, half, 16, 16, 16>(a, a); auto view = matrix<float>(b, 16, 16);
        TSTORE(view, sum); ready.Init<3>();
    } else {
        ready.Wait<3>();
        auto half = loaded<ND<Vec, float, 8, 16>>(0, b + 512 * get_subblockid());
        store(out + 512 * get_subblockid(), half);
    }""",
    arches=["a3"],
    cores="mixed",
)
def test_a_cross_core_event(case):
    a, (out, between) = integers("half", 16, 16), np.zeros((2, 16, 16), np.float32)
    np.testing.assert_array_equal(case.run(out, a, between), a.astype(float) @ a.astype(float))


@batch.each(
    """using Steps = BaseShape2D<float, -1, -1, Layout::NZ>;
    GlobalTensor<float, Shape<1, -1, 3, -1, 5>, Steps> view(nullptr, {2, 4}, {32, 16});
    view.SetShape<3>(9);
    auto* sizes = (int64_t*)out;
    for (int dim = 0; dim < 5; ++dim) sizes[dim] = view.GetShape(dim), sizes[5 + dim] = view.GetStride(dim);""",
    arches=["a3"],
)
def test_dynamic_sizes_fill_the_gaps_between_static_ones(case):
    assert case.run(np.zeros(10, np.int64)).tolist() == [1, 2, 3, 9, 5, 512, 256, 128, 8, 1]
