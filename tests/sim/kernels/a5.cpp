#include "common.hpp"

using Small = Vec<8, 64>;

KERNEL(buffer_ids_order_pipes) {
    auto a = at<Small>(0);
    for (int i = 0; i < 3; ++i) {
        View<8, 64> from(x + i * 512), to(y + i * 512);
        get_buf(PIPE_MTE2, 4, 0);
        TLOAD(a, from);  // <-
        rls_buf(PIPE_MTE2, 4, 0);
        get_buf(PIPE_MTE3, 4, bad);
        TSTORE(to, a);  // <-
        rls_buf(PIPE_MTE3, 4, bad);
    }
}

KERNEL(buffer_id_never_released) {
    get_buf(PIPE_V, 31, 0);  // <-
    if (!bad) rls_buf(PIPE_V, 31, 0);
}

KERNEL(vector_pipe_is_ordered) {
    auto a = filled<Small>(0), b = at<Small>(256 * 1024 - (bad ? 1024 : 2048));
    TADD(a, a, a);
    TADD(b, a, a);  // <-
}

KERNEL(intra_block_signals_are_one_to_one) {
#ifdef __DAV_CUBE__
    set_intra_block(PIPE_FIX, 3);
    if (!bad) set_intra_block(PIPE_FIX, 3 + 16);
#else
    wait_intra_block(PIPE_V, 3);  // <-
#endif
}

KERNEL(intra_block_wait_holds_only_its_pipe) {
#ifdef __DAV_CUBE__
    auto staged = at<Mat<16>>(0);
    View<16, 16> from(y + 256);
    wait_intra_block(PIPE_MTE2, 0);
    wait_intra_block(bad ? PIPE_MTE1 : PIPE_MTE2, 16);
    TLOAD(staged, from);  // <-
#else
    auto a = filled<Vec<16, 16>>(0);
    View<16, 16> to(y + get_subblockid() * 256);
    TSTORE(to, a);  // <-
    set_intra_block(PIPE_MTE3, 0);
#endif
}

KERNEL(barrier_on_the_ordered_vector_pipe) {
    pipe_barrier(bad ? PIPE_V : PIPE_MTE2);  // <-
}
