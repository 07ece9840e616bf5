#include "common.hpp"

#ifdef __DAV_CUBE__
constexpr bool kIsCube = true;
#else
constexpr bool kIsCube = false;
#endif

template <int Size>
struct Product {
    Mat<Size> staged = at<Mat<Size>>(0);
    TileLeft<float, Size, Size> left = at<TileLeft<float, Size, Size>>(0);
    TileRight<float, Size, Size> right = at<TileRight<float, Size, Size>>(0);
    TileAcc<float, Size, Size> sum = at<TileAcc<float, Size, Size>>(0);

    explicit Product(__gm__ float* x) {
        View<Size, Size> from(x);
        TLOAD(staged, from);
        HAND_OVER(PIPE_MTE2, PIPE_MTE1);
        TMOV(left, staged);
        TMOV(right, staged);
        HAND_OVER(PIPE_MTE1, PIPE_M);
    }
};

KERNEL(cube_to_vector) {
    View<16, 16> shared(y);
    if (kIsCube) {
        Product<16> p(x);
        TMATMUL(p.sum, p.left, p.right);
        HAND_OVER(PIPE_M, PIPE_FIX);
        TSTORE(shared, p.sum);  // <-
        ffts_cross_core_sync(bad ? PIPE_M : PIPE_FIX, getFFTSMsg(2, 0));
    } else {
        auto a = at<Vec<16, 16>>(0);
        wait_flag_dev(0);
        TLOAD(a, shared);  // <-
    }
}

KERNEL(vector_to_cube_needs_both) {
    if (kIsCube) {
        wait_flag_dev(1);  // <-
    } else if (!bad || get_subblockid() == 0) {
        ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(2, 1));
    }
}

KERNEL(between_the_vector_cores) {
    if (kIsCube) return;
    auto a = filled<Vec<8, 64>>(0), b = at<Vec<8, 64>>(2048);
    View<8, 64> own(y + get_subblockid() * 512), other(y + 512 - get_subblockid() * 512);
    TSTORE(own, a);  // <-
    if (!bad) ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(1, 0));
    if (!bad) wait_flag_dev(0);
    TLOAD(b, other);  // <-
}

KERNEL(sender_runs_ahead) {
    for (int i = 0; i < (bad ? 16 : 15); ++i) {
        if (kIsCube) ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(2, 0));  // <-
        if (!kIsCube) wait_flag_dev(0);
    }
}

KERNEL(sender_is_held_back) {
    for (int i = 0; i < 40; ++i) {
        if (kIsCube) {
            ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(2, 0));  // <-
            if (!bad) wait_flag_dev(1);
        } else {
            wait_flag_dev(0);
            if (!bad) ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(2, 1));
        }
    }
}

KERNEL(signal_left_over) {
    if (kIsCube) ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(2, 0));  // <-
    if (!kIsCube && !bad) wait_flag_dev(0);
}

KERNEL(signal_from_the_scalar_unit) {
    if (kIsCube) ffts_cross_core_sync(bad ? PIPE_S : PIPE_FIX, getFFTSMsg(2, 0));  // <-
    if (!kIsCube) wait_flag_dev(0);
}

KERNEL(small_products_need_a_barrier) {
    if (!kIsCube) return;
    if (bad) {
        Product<48> p(x);
        TMATMUL(p.sum, p.left, p.right);             // <-
        TMATMUL_ACC(p.sum, p.sum, p.left, p.right);  // <-
    } else {
        Product<64> p(x);
        TMATMUL(p.sum, p.left, p.right);
        TMATMUL_ACC(p.sum, p.sum, p.left, p.right);
    }
}

KERNEL(phases_stand_in_for_flags) {
    if (!kIsCube) return;
    Product<64> p(x);
    using Sum = decltype(p.sum);
    for (int i = 0; i < 2; ++i) {
        View<64, 64> to(y + i * 4096);
        if (!bad) TMATMUL<AccPhase::Final>(p.sum, p.left, p.right);
        if (!bad) TSTORE<STPhase::Final, Sum, View<64, 64>>(to, p.sum);
        if (bad) TMATMUL(p.sum, p.left, p.right);  // <-
        if (bad) TSTORE(to, p.sum);                // <-
    }
}

KERNEL(accumulator_never_cleared) {
    if (!kIsCube) return;
    Product<64> p(x);
    if (!bad) TMATMUL(p.sum, p.left, p.right);
    TMATMUL_ACC(p.sum, p.sum, p.left, p.right);  // <-
    HAND_OVER(PIPE_M, PIPE_FIX);
    View<64, 64> to(y);
    TSTORE(to, p.sum);  // <-
}

KERNEL(two_pipes_read_the_accumulator) {
    if (!kIsCube) return;
    Product<16> p(x);
    TMATMUL(p.sum, p.left, p.right);
    pipe_barrier(PIPE_ALL);
    View<16, 16> to(y);
    TSTORE(to, p.sum);  // <-
    if (!bad) pipe_barrier(PIPE_ALL);
    y[1024] = p.sum.data()[0];  // <-
}
