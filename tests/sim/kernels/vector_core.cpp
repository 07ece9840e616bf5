#include "common.hpp"

using Small = Vec<8, 64>;

KERNEL(read_after_write) {
    auto a = at<Small>(0);
    View<8, 64> from(x), to(y);
    TLOAD(a, from);  // <-
    if (!bad) HAND_OVER(PIPE_MTE2, PIPE_MTE3);
    TSTORE(to, a);  // <-
}

KERNEL(write_after_read_in_a_loop) {
    auto a = at<Small>(0);
    for (int i = 0; i < 5; ++i) {
        View<8, 64> from(x + i * 512), to(y + i * 512);
        TLOAD(a, from);  // <-
        HAND_OVER(PIPE_MTE2, PIPE_MTE3);
        TSTORE(to, a);  // <-
        if (!bad) HAND_OVER(PIPE_MTE3, PIPE_MTE2);
    }
}

KERNEL(order_is_transitive) {
    auto a = at<Small>(0);
    View<8, 64> from(x), to(y);
    TLOAD(a, from);  // <-
    if (bad) HAND_OVER(PIPE_V, PIPE_MTE3);
    HAND_OVER(PIPE_MTE2, PIPE_V);
    if (!bad) HAND_OVER(PIPE_V, PIPE_MTE3);
    TSTORE(to, a);  // <-
}

KERNEL(wait_issued_before_its_set) {
    auto a = at<Small>(0);
    View<8, 64> from(x), to(y);
    wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID1);
    TSTORE(to, a);  // <-
    if (bad) set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID1);
    TLOAD(a, from);  // <-
    if (!bad) set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID1);
}

KERNEL(interleaved_columns_on_chip) {
    auto left = at<Vec<8, 64, 8, 32>>(0);
    auto right = resizable<Vec<8, 64, 8, 32>>(bad ? 96 : 128);
    View<8, 32> from(x);
    TLOAD(left, from);      // <-
    TEXPANDS(right, 1.0f);  // <-
}

KERNEL(through_gm) {
    auto a = filled<Small>(0), b = at<Small>(2048);
    View<8, 64> middle(y);
    TSTORE(middle, a);  // <-
    if (!bad) HAND_OVER(PIPE_MTE3, PIPE_MTE2);
    TLOAD(b, middle);  // <-
}

KERNEL(short_vector_chain) {
    auto a = filled<Small>(0), b = at<Small>(2048), c = at<Small>(4096);
    TADD(b, a, a);  // <-
    if (!bad) pipe_barrier(PIPE_V);
    TADD(c, b, b);  // <-
    HAND_OVER(PIPE_V, PIPE_MTE3);
    View<8, 64> to(y);
    TSTORE(to, c);
}

KERNEL(a_set_is_no_barrier_but_a_round_trip_is) {
    auto a = filled<Small>(0), b = at<Small>(2048), c = at<Small>(4096);
    TADD(b, a, a);  // <-
    HAND_OVER(PIPE_V, PIPE_MTE2);
    if (!bad) HAND_OVER(PIPE_MTE2, PIPE_V);
    TADD(c, b, b);  // <-
}

KERNEL(long_chain_needs_the_same_bytes) {
    auto a = filled<Vec<16, 64>>(0), b = at<Vec<16, 64>>(4096);
    auto part = at<Small>(4096), c = at<Small>(8192);
    TADD(b, a, a);  // <-
    if (!bad) TMUL(b, b, a);
    if (bad) TADD(c, part, part);  // <-
}

KERNEL(inner_barrier) {
    auto a = filled<Vec<8, 128>>(0), tmp = at<Vec<8, 128>>(4096);
    auto sums = at<Column<8>>(16384);
    auto early = at<Small>(8192), late = at<Small>(12288);
    TEXPANDS(early, 1.0f);  // <-
    if (!bad) TROWSUM(sums, a, tmp);
    TADD(late, early, early);  // <-
}

KERNEL(two_loads_into_one_tile) {
    auto a = at<Small>(0);
    View<8, 64> from(x);
    TLOAD(a, from);  // <-
    if (!bad) pipe_barrier(PIPE_MTE2);
    TLOAD(a, from);  // <-
}

KERNEL(scalar_read_needs_a_flag) {
    auto a = at<Small>(0);
    View<8, 64> from(x);
    TLOAD(a, from);  // <-
    if (!bad) HAND_OVER(PIPE_MTE2, PIPE_S);
    y[0] = a.GetValue(3);  // <-
    if (!bad) TLOAD(a, from);
}

KERNEL(raw_pointer_read_needs_a_flag) {
    auto a = at<Small>(0);
    __ubuf__ float* values = a.data();
    TEXPANDS(a, 2.0f);  // <-
    if (!bad) HAND_OVER(PIPE_V, PIPE_S);
    y[0] = values[9];  // <-
}

KERNEL(scalar_write_needs_a_flag) {
    auto a = at<Vec<1, 8>>(0);
    View<1, 8> to(y);
    for (int i = 0; i < 8; ++i) a.SetValue(i, x[i]);  // <-
    if (!bad) HAND_OVER(PIPE_S, PIPE_MTE3);
    TSTORE(to, a);  // <-
}

KERNEL(scalar_load_of_a_stored_tile) {
    auto a = filled<Small>(0);
    View<8, 64> to(y);
    TSTORE(to, a);  // <-
    if (!bad) pipe_barrier(PIPE_ALL);
    y[1000] = y[511];  // <-
}

KERNEL(blocks_store_column_blocks) {
    auto a = filled<Small>(0, get_block_idx());
    View<8, 64, 256> to(y + get_block_idx() * (bad ? 63 : 64));
    TSTORE(to, a);  // <-
}

KERNEL(blocks_store_equal_bytes) {
    auto a = filled<Small>(0);
    View<8, 64> to(y + (bad ? 0 : get_block_idx() * 512));
    TSTORE(to, a);  // <-
}

KERNEL(blocks_store_overlapping_copies) {
    auto a = at<Small>(0);
    const int64_t start = get_block_idx() * (bad ? 448 : 512);
    View<8, 64> from(x + start), to(y + start);
    TLOAD(a, from);
    HAND_OVER(PIPE_MTE2, PIPE_MTE3);
    TSTORE(to, a);  // <-
}

KERNEL(blocks_add_atomically) {
    auto a = filled<Small>(0);
    View<8, 64> to(y);
    if (bad && get_block_idx() == 3) return static_cast<void>(TSTORE(to, a));  // <-
    TSTORE<Small, View<8, 64>, AtomicType::AtomicAdd>(to, a);                  // <-
}

KERNEL(blocks_share_a_cache_line) {
    y[get_block_idx() * (bad ? 15 : 16)] = 1;  // <-
}

KERNEL(blocks_meet_at_a_barrier) {
    auto a = filled<Small>(0), b = at<Small>(2048);
    View<8, 64> own(y + get_block_idx() * 512), next(y + (get_block_idx() + 1) % 4 * 512);
    TSTORE(own, a);  // <-
    ffts_cross_core_sync(bad ? PIPE_V : PIPE_MTE3, getFFTSMsg(0, 2));
    wait_flag_dev(2);
    TLOAD(b, next);  // <-
}

KERNEL(block_skips_the_barrier) {
    if (bad && get_block_idx() == 2) return;
    ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(0, 2));
    wait_flag_dev(2);  // <-
}

KERNEL(wait_without_a_set) {
    set_flag(PIPE_MTE2, bad ? PIPE_MTE3 : PIPE_V, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);  // <-
}

KERNEL(waits_form_a_cycle) {
    if (!bad) set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);  // <-
    wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);  // <-
    set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);   // <-
    if (bad) set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
}

KERNEL(set_twice) {
    set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);  // <-
    if (!bad) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
    set_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);  // <-
    wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
    if (bad) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID0);
}

KERNEL(flag_collides_with_the_library) {
    auto a = filled<Vec<8, 64, 8, 64, int32_t>>(0), b = at<Vec<8, 64, 8, 64, int32_t>>(2048);
    set_flag(PIPE_V, PIPE_S, bad ? EVENT_ID0 : EVENT_ID1);  // <-
    TSHL(b, a, a);                                          // <-
    wait_flag(PIPE_V, PIPE_S, bad ? EVENT_ID0 : EVENT_ID1);
}

KERNEL(set_again_in_program_order_only) {
    HAND_OVER(PIPE_V, PIPE_MTE2);  // <-
    if (!bad) HAND_OVER(PIPE_MTE2, PIPE_V);
    HAND_OVER(PIPE_V, PIPE_MTE2);  // <-
}

KERNEL(left_set) {
    set_flag(PIPE_V, PIPE_MTE2, EVENT_ID3);  // <-
    pipe_barrier(PIPE_ALL);
    if (!bad) wait_flag(PIPE_V, PIPE_MTE2, EVENT_ID3);
}

KERNEL(flag_on_a_missing_pipe) {
    HAND_OVER(bad ? PIPE_FIX : PIPE_V, PIPE_MTE2);  // <-
}

KERNEL(barrier_on_the_scalar_unit) {
    pipe_barrier(bad ? PIPE_S : PIPE_V);  // <-
}

KERNEL(flag_id_out_of_range) {
    if (bad) set_flag(PIPE_V, PIPE_MTE2, 8);  // <-
}

KERNEL(buffer_id_before_a5) {
    if (bad) get_buf(PIPE_V, 0, 0);  // <-
}

KERNEL(padding_is_computed_on_but_not_stored) {
    filled<Vec<8, 64, 5, 40>>(0);
    auto a = at<Small>(0), b = at<Small>(2048);
    TEXP(b, a);  // <-
    HAND_OVER(PIPE_V, PIPE_MTE3);
    auto good = at<Vec<8, 64, 5, 40>>(2048);
    auto wide = at<Vec<8, 64, 5, 41>>(2048);
    View<5, 40> to(y);
    View<5, 41> wider(y);
    bad ? TSTORE(wider, wide) : TSTORE(to, good);  // <-
}

KERNEL(garbage_follows_rows) {
    filled<Vec<8, 64, 5, 64>>(0);
    auto a = at<Small>(0), tmp = at<Small>(2048);
    auto sums = at<Column<8>>(4096);
    TROWSUM(sums, a, tmp);  // <-
    HAND_OVER(PIPE_V, PIPE_MTE3);
    auto five = at<Vec<1, 8, 1, 5>>(4096);
    auto six = at<Vec<1, 8, 1, 6>>(4096);
    View<1, 5> to(y);
    View<1, 6> longer(y);
    bad ? TSTORE(longer, six) : TSTORE(to, five);  // <-
}

KERNEL(garbage_reaches_a_scalar) {
    auto a = filled<Vec<8, 64, 1, 8>>(0);
    y[0] = a.GetValue(bad ? 8 : 7);  // <-
}

KERNEL(garbage_is_used_as_an_index) {
    auto table = filled<Small>(0), out = at<Small>(2048);
    auto indices = at<Vec<8, 64, 8, 64, int32_t>>(4096), tmp = at<Vec<8, 64, 8, 64, int32_t>>(6144);
    if (!bad) TEXPANDS(indices, 0);
    pipe_barrier(PIPE_V);
    TGATHER(out, table, indices, tmp);  // <-
}

KERNEL(live_tile_under_the_scratch) {
    auto live = filled<Small>(bad ? 184 * 1024 : 182 * 1024), a = filled<Small>(0);
    filled<Vec<1, 8>>(2048);
    auto factors = at<Column<8>>(2048);
    TROWEXPANDMUL(a, a, factors);  // <-
    pipe_barrier(PIPE_ALL);
    View<8, 64> to(y);
    TSTORE(to, live);  // <-
}

KERNEL(tile_past_the_end_of_ub) {
    auto a = at<Small>(192 * 1024 - (bad ? 2016 : 2048));
    TEXPANDS(a, 1.0f);  // <-
}

KERNEL(tile_at_a_negative_address) {
    auto a = at<Small>(bad ? -32 : 32);
    TEXPANDS(a, 1.0f);  // <-
}

KERNEL(tile_in_the_other_core) {
    auto a = at<Mat<16>>(0);
    View<16, 16> from(x);
    if (bad) TLOAD(a, from);  // <-
}

KERNEL(misaligned_tile) {
    auto a = at<Small>(bad ? 16 : 32);
    TEXPANDS(a, 1.0f);  // <-
}

KERNEL(store_past_the_array) {
    auto a = filled<Small>(0);
    View<8, 64> to(y + 16384 - 512 + bad);
    TSTORE(to, a);  // <-
}

KERNEL(scalar_store_before_the_array) {
    y[-bad] = 1;  // <-
}

KERNEL(shifted_overlap) {
    auto a = filled<Small>(0), b = at<Small>(bad ? 32 : 0);
    TADD(b, a, a);  // <-
}

KERNEL(rows_packed_over_their_source) {
    auto spread = filled<Vec<8, 256, 8, 64>>(bad ? 1792 : 2048);
    auto packed = at<Small>(0);
    TEXP(packed, spread);  // <-
}

KERNEL(widening_in_place) {
    auto narrow = filled<Vec<8, 64, 8, 64, half>>(0);
    auto wide = filled<Small>(0);
    bad ? TCVT(wide, narrow, RoundMode::CAST_NONE) : TCVT(narrow, wide, RoundMode::CAST_RINT);  // <-
}

KERNEL(ragged_narrowing_in_place) {
    filled<Vec<8, 128>>(0);
    auto wide = at<Vec<8, 128, 8, 80>>(0);
    auto narrow = at<Vec<8, 128, 8, 80, half>>(bad ? 0 : 4096);
    TCVT(narrow, wide, RoundMode::CAST_RINT);  // <-
}

KERNEL(reciprocal_in_place) {
    auto a = filled<Small>(0), b = at<Small>(bad ? 0 : 2048);
    TRECIP(b, a);  // <-
}

KERNEL(tmp_over_a_source) {
    auto a = filled<Vec<8, 256>>(0), tmp = at<Vec<8, 256>>(bad ? 1024 : 8192);
    auto sums = at<Column<8>>(16384);
    TROWSUM(sums, a, tmp);  // <-
}

KERNEL(pointer_cast_from_a_number) {
    if (bad) y[0] = *reinterpret_cast<float*>(256);  // <-
}

KERNEL(division_by_zero) {
    volatile int divisor = 1 - bad;
    y[0] = 7 / divisor;  // <-
}

static int descend(int depth) {
    volatile char frame[4096];
    frame[0] = depth;
    return depth ? descend(depth - 1) + frame[0] : 0;
}
KERNEL(stack_overflow) { y[0] = descend(bad ? 1 << 30 : 10); }

KERNEL(endless_scalar_loop) {
    for (volatile int forever = bad; forever;) continue;  // <-
}

KERNEL(endless_loop_through_a_pointer) {
    for (int forever = bad, *flag = &forever; *flag;) continue;  // <-
}

KERNEL(endless_issue) {
    while (bad) pipe_barrier(PIPE_V);  // <-
}

KERNEL(scalar_store_beside_a_running_tile_store) {
    auto a = filled<Vec<1, 8>>(0);
    View<1, 8> to(y);
    TSTORE(to, a);  // <-
    if (!bad) pipe_barrier(PIPE_ALL);
    y[15] = 1;  // <-
    y[16] = 1;
}

KERNEL(tile_store_beside_a_cached_scalar_store) {
    auto a = filled<Vec<1, 8>>(0);
    View<1, 8> to(y);
    y[8] = 1;  // <-
    if (!bad) dcci(y, SINGLE_CACHE_LINE);
    pipe_barrier(PIPE_ALL);
    TSTORE(to, a);  // <-
}

KERNEL(barrier_on_a_missing_pipe) {
    pipe_barrier(bad ? PIPE_M : PIPE_V);  // <-
}

// The library's own instructions deal with a negative shape before the machine sees it.
PTOSIM_API void read_bytes(__gm__ float* from, int64_t bytes) {
    PTOSIM_CALL("read_bytes");
    ptosim::Instruction(ptosim::Pipe::MTE2).reads(ptosim::Range(from, bytes)).issue();
}

KERNEL(operand_of_negative_size) {
    read_bytes(x, bad ? -32 : 0);  // <-
}

KERNEL(tile_load_of_a_cached_scalar_store) {
    auto a = at<Vec<1, 32>>(0);
    View<1, 32> from(y);
    y[17] = 1;  // <-
    dcci(y + (bad ? 15 : 31), SINGLE_CACHE_LINE);
    pipe_barrier(PIPE_ALL);
    TLOAD(a, from);  // <-
}

KERNEL(scalar_load_of_a_line_cached_before_a_tile_store) {
    auto a = filled<Vec<1, 8>>(0);
    View<1, 8> to(y);
    const float neighbour = y[12];  // <-
    pipe_barrier(PIPE_ALL);
    TSTORE(to, a);  // <-
    pipe_barrier(PIPE_ALL);
    if (!bad) dcci(nullptr, ENTIRE_DATA_CACHE);
    y[64] = y[0] + neighbour;  // <-
}

KERNEL(scalar_store_into_a_line_cached_before_a_tile_store) {
    auto a = filled<Vec<1, 8>>(0);
    View<1, 8> to(y);
    const float old = y[12];  // <-
    pipe_barrier(PIPE_ALL);
    TSTORE(to, a);  // <-
    pipe_barrier(PIPE_ALL);
    if (!bad) dcci(y, SINGLE_CACHE_LINE);
    y[12] = old + 1;  // <-
}

static void meet_all_blocks() {
    ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(0, 0));
    wait_flag_dev(0);
}

KERNEL(blocks_flush_after_the_barrier) {
    if (get_block_idx() == 0) y[0] = 7;  // <-
    if (!bad) dcci(y, SINGLE_CACHE_LINE);
    dsb(DSB_DDR);
    meet_all_blocks();
    dcci(y, SINGLE_CACHE_LINE);
    if (get_block_idx() == 1) y[16] = y[0];  // <-
}

KERNEL(blocks_take_turns_on_a_line_without_flushing) {
    if (get_block_idx() == 0) y[0] = 7;  // <-
    if (!bad) dcci(y, SINGLE_CACHE_LINE);
    dsb(DSB_DDR);
    meet_all_blocks();
    if (get_block_idx() == 1) y[1] = 8;  // <-
}

KERNEL(blocks_keep_a_line_across_the_barrier) {
    float seen = 0;
    if (get_block_idx() == 1) seen = y[0];  // <-
    meet_all_blocks();
    if (get_block_idx() == 0) y[0] = 7;  // <-
    if (get_block_idx() == 0) dcci(y, SINGLE_CACHE_LINE);
    dsb(DSB_DDR);
    meet_all_blocks();
    if (!bad) dcci(y, SINGLE_CACHE_LINE);
    if (get_block_idx() == 1) y[16] = y[0] - seen;  // <-
}

KERNEL(short_result_read_after_a_long_instruction) {
    auto a = filled<Small>(0);
    auto large = at<Vec<16, 64>>(4096);
    TADDS(a, a, 1.0f);  // <-
    TEXPANDS(large, 1.0f);
    if (!bad) pipe_barrier(PIPE_V);
    auto b = at<Small>(2048);
    TABS(b, a);  // <-
}

KERNEL(fixpipe_barrier_after_a_store) {
    auto a = filled<Small>(0);
    View<8, 64> to(y);
    TSTORE(to, a);
    pipe_barrier(bad ? PIPE_FIX : PIPE_MTE3);  // <-
}

KERNEL(element_of_a_local_array_is_never_set) {
    float parts[4];
    for (int i = 0; i < 4 - bad; ++i) parts[i] = x[i];
    for (int i = 0; i < 4; ++i) y[i] = parts[i];  // <-
}

KERNEL(lowest_integer_over_minus_one) {
    y[0] = (INT32_MIN + 1 - bad) / (bad * 0 - 1 + int(x[0]));  // <-
}

KERNEL(blocks_signal_before_the_write_back_is_over) {
    if (get_block_idx() == 0) y[0] = 7;  // <-
    dcci(y, SINGLE_CACHE_LINE);
    if (!bad) dsb(DSB_DDR);
    meet_all_blocks();
    if (get_block_idx() == 1) y[16] = y[0];  // <-
}

KERNEL(library_copy_past_the_array) {
    __builtin_memcpy(y + 16000, x, (384 + bad) * sizeof(float));  // <-
}
