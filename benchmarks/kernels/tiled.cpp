// Hand-synchronised kernels on which the checker's cost and the cost model are measured.
#include <pto/pto-inst.hpp>

using namespace pto;

template <typename T, int Rows, int Cols>
using RowMajorView = GlobalTensor<T, Shape<1, 1, 1, Rows, Cols>, Stride<1, 1, 1, -1, 1>>;

// out = x + y, in 8x64 tiles that lie side by side in rows of `trips` tiles, so that their byte ranges interleave.
__global__ AICORE void small_tiles(__gm__ float* x, __gm__ float* y, __gm__ float* out, int trips) {
    Tile<TileType::Vec, float, 8, 64> a, b, sum;
    TASSIGN(a, 0);
    TASSIGN(b, 2048);
    TASSIGN(sum, 4096);
    const int64_t pitch = 64 * trips;
    for (int trip = 0; trip < trips; ++trip) {
        const int64_t start = get_block_idx() * 8 * pitch + 64 * trip;
        RowMajorView<float, 8, 64> from_x(x + start, {}, {pitch}), from_y(y + start, {}, {pitch}),
            to(out + start, {}, {pitch});
        TLOAD(a, from_x);
        TLOAD(b, from_y);
        set_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID0);
        TADD(sum, a, b);
        set_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
        wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID0);
        TSTORE(to, sum);
        set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
        wait_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
    }
}

// c = a @ b for square f16 matrices, in M x N tiles of c. L1 holds two panels of Steps * K, and L0 two steps of K.
template <int M, int K, int N, int Steps>
AICORE void gemm(__gm__ half* a, __gm__ half* b, __gm__ float* c, int64_t size) {
    constexpr int kDepth = K * Steps;
    Tile<TileType::Mat, half, M, kDepth, BLayout::ColMajor, M, kDepth, SLayout::RowMajor> a_panel[2];
    Tile<TileType::Mat, half, kDepth, N, BLayout::ColMajor, kDepth, N, SLayout::RowMajor> b_panel[2];
    TileLeft<half, M, K> left[2];
    TileRight<half, K, N> right[2];
    TileAcc<float, M, N> sum;
    TASSIGN(sum, 0);
    for (int slot = 0; slot < 2; ++slot) {
        TASSIGN(a_panel[slot], slot * 262144);
        TASSIGN(b_panel[slot], slot * 262144 + M * kDepth * 2);
        TASSIGN(left[slot], slot * 32768);
        TASSIGN(right[slot], slot * 32768);
        set_flag(PIPE_MTE1, PIPE_MTE2, slot);
        set_flag(PIPE_M, PIPE_MTE1, slot);
    }
    int panel = 0, slot = 0;
    for (int64_t tile = get_block_idx(); tile < size / M * (size / N); tile += get_block_num()) {
        const int64_t row = tile / (size / N) * M, col = tile % (size / N) * N;
        for (int64_t depth = 0; depth < size; depth += kDepth, panel ^= 1) {
            RowMajorView<half, M, kDepth> from_a(a + row * size + depth, {}, {size});
            RowMajorView<half, kDepth, N> from_b(b + depth * size + col, {}, {size});
            wait_flag(PIPE_MTE1, PIPE_MTE2, panel);
            TLOAD(a_panel[panel], from_a);
            TLOAD(b_panel[panel], from_b);
            set_flag(PIPE_MTE2, PIPE_MTE1, panel);
            wait_flag(PIPE_MTE2, PIPE_MTE1, panel);
            for (int step = 0; step < Steps; ++step, slot ^= 1) {
                wait_flag(PIPE_M, PIPE_MTE1, slot);
                TEXTRACT(left[slot], a_panel[panel], 0, step * K);
                TEXTRACT(right[slot], b_panel[panel], step * K, 0);
                set_flag(PIPE_MTE1, PIPE_M, slot);
                wait_flag(PIPE_MTE1, PIPE_M, slot);
                depth + step == 0 ? TMATMUL(sum, left[slot], right[slot])
                                  : TMATMUL_ACC(sum, sum, left[slot], right[slot]);
                set_flag(PIPE_M, PIPE_MTE1, slot);
            }
            set_flag(PIPE_MTE1, PIPE_MTE2, panel);
        }
        RowMajorView<float, M, N> to(c + row * size + col, {}, {size});
        set_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
        wait_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
        TSTORE(to, sum);
        set_flag(PIPE_FIX, PIPE_M, EVENT_ID0);
        wait_flag(PIPE_FIX, PIPE_M, EVENT_ID0);
    }
    for (int id = 0; id < 2; ++id) {
        wait_flag(PIPE_MTE1, PIPE_MTE2, id);
        wait_flag(PIPE_M, PIPE_MTE1, id);
    }
}

// The tiling for which the vendor publishes timings.
__global__ AICORE void large_tile_gemm(__gm__ half* a, __gm__ half* b, __gm__ float* c, int size) {
    gemm<128, 64, 256, 4>(a, b, c, size);
}

__global__ AICORE void small_tile_gemm(__gm__ half* a, __gm__ half* b, __gm__ float* c, int size) {
    gemm<64, 64, 64, 1>(a, b, c, size);
}
