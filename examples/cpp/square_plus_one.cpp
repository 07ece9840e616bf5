// out = a @ a + 1 for a 32x32 matrix. The cube core multiplies, and each vector core finishes half of the rows.
#include <pto/pto-inst.hpp>

using namespace pto;

template <int Rows>
using RowsOfMatrix = GlobalTensor<float, Shape<1, 1, 1, Rows, 32>, Stride<1, 1, 1, 32, 1>>;
constexpr int kProductReady = 0;

__global__ AICORE void square_plus_one([[maybe_unused]] __gm__ float* a, __gm__ float* out,
                                       [[maybe_unused]] bool forget_a_flag) {
#if defined(__DAV_CUBE__)
    Tile<TileType::Mat, float, 32, 32, BLayout::ColMajor, 32, 32, SLayout::RowMajor> staged;
    TileLeft<float, 32, 32> left;
    TileRight<float, 32, 32> right;
    TileAcc<float, 32, 32> product;
    TASSIGN(staged, 0);
    TASSIGN(left, 0);
    TASSIGN(right, 0);
    TASSIGN(product, 0);
    RowsOfMatrix<32> input(a), output(out);

    TLOAD(staged, input);
    set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
    TMOV(left, staged);
    TMOV(right, staged);
    set_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
    wait_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
    TMATMUL(product, left, right);
    if (!forget_a_flag) {
        set_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
        wait_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
    }
    TSTORE(output, product);
    ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(FFTS_MODE_VAL, kProductReady));
#elif defined(__DAV_VEC__)
    Tile<TileType::Vec, float, 16, 32> rows;
    TASSIGN(rows, 0);
    RowsOfMatrix<16> own(out + get_subblockid() * 16 * 32);

    wait_flag_dev(kProductReady);
    TLOAD(rows, own);
    set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
    TADDS(rows, rows, 1.0f);
    set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
    wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
    TSTORE(own, rows);
#endif
}
