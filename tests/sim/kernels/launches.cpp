#include "common.hpp"

using Small = Vec<8, 64>;

// Block b adds 1 to `trips` tiles of x, `spacing` floats after block b - 1, and stores them in y or adds them to its
// start.
__global__ AICORE void increment(__gm__ float* x, __gm__ float* y, int trips, int64_t spacing, int atomically) {
    auto tile = at<Small>(0);
    for (int trip = 0; trip < trips; ++trip) {
        const int64_t start = get_block_idx() * spacing + trip * 512;
        View<8, 64> from(x + start), to(y + (atomically ? 0 : start));
        TLOAD(tile, from);
        HAND_OVER(PIPE_MTE2, PIPE_V);
        TADDS(tile, tile, 1.0f);
        HAND_OVER(PIPE_V, PIPE_MTE3);
        atomically ? TSTORE<Small, View<8, 64>, AtomicType::AtomicAdd>(to, tile) : TSTORE(to, tile);
        HAND_OVER(PIPE_MTE3, PIPE_MTE2);
    }
}

// Each block works for a while; all but the first then add to y, so the launch changes from threads to turns.
__global__ AICORE void late_atomics(__gm__ float* x, __gm__ float* y) {
    auto tile = at<Small>(0);
    View<8, 64> from(x + get_block_idx() * 512), to(y);
    for (int trip = 0; trip < 2000; ++trip) pipe_barrier(PIPE_V);
    TLOAD(tile, from);
    HAND_OVER(PIPE_MTE2, PIPE_MTE3);
    if (get_block_idx() > 4) TSTORE<Small, View<8, 64>, AtomicType::AtomicAdd>(to, tile);
}

__global__ AICORE void barrier_of_all(__gm__ float*) {
    ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(0, 0));
    wait_flag_dev(0);
}

// Block 0 spins on a word that the last block stores.
__global__ AICORE void spin_on_gm(__gm__ int32_t* word) {
    if (get_block_idx() == get_block_num() - 1) *word = 1;
    while (get_block_idx() == 0 && *word == 0) dcci(word, SINGLE_CACHE_LINE);
}

__global__ AICORE void forever(__gm__ float*) {
    for (volatile bool spinning = true; spinning;) continue;
}

__global__ AICORE void built_ins(__gm__ int32_t* out) {
    const int64_t before = get_sys_cnt();
    pipe_barrier(PIPE_ALL);
    __gm__ int32_t* own = out + block_idx * 16;
    own[0] = min(block_num, 100) + max(block_idx, 1) * 10;
    own[1] = ptosim::identity().block;
    own[2] = get_sys_cnt() - before;
}

__global__ AICORE void greet(__gm__ float*) {
    for (int trip = 0; trip < 2000; ++trip) pipe_barrier(PIPE_V);
    cce::printf("%d:%.1f", static_cast<int>(get_block_idx()), half(0.5f));
    cce::printf(" ");
}

__global__ AICORE void fill_by_memcpy(__gm__ float* y) {
    auto tile = at<Vec<1, 8>>(0);
    const float values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    volatile size_t bytes = sizeof values;
    __builtin_memcpy(tile.data(), values, bytes);
    View<1, 8> to(y);
    TSTORE(to, tile);
}

// Touches x in `count` patterns of different strides, after which block 1 stores to one word that block 0 has read.
__global__ AICORE void many_strides(__gm__ float* x, int count, int word) {
    if (get_block_idx() == 1) x[word] = 1;
    for (int stride = 2; get_block_idx() == 0 && stride < count + 2; ++stride) {
        for (int i = 1; i <= 6; ++i) static_cast<void>(*static_cast<volatile float*>(x + stride * i));
        pipe_barrier(PIPE_ALL);
    }
}

__global__ AICORE void store_word(__gm__ float* x, __gm__ float* y, int64_t index) { y[index] = x[0]; }

// One store serves both arrays in turn.
__global__ AICORE void fill_both(__gm__ float* x, __gm__ float* y, int tiles) {
    auto tile = filled<Small>(0);
    for (int i = 0; i < 2 * tiles; ++i) {
        View<8, 64> to(i < tiles ? x + i * 512 : y + (i - tiles) * 512);
        TSTORE(to, tile);
    }
}

__global__ AICORE void store_by_address(__gm__ float* x, __gm__ float* y, __gm__ uint64_t* table, uint64_t address) {
    *reinterpret_cast<__gm__ float*>(address ? address : *table) = x[0] + y[0];
}

__global__ AICORE void store_then_load(__gm__ float* x, __gm__ float* y, __gm__ float* out) {
    x[3] = 9;
    out[0] = y[0];
}

// Block 1 stores to `second`, either by its pointer or by an offset from `first`.
__global__ AICORE void store_to_either(__gm__ float* first, __gm__ float* second, int64_t offset) {
    __gm__ float* target = get_block_idx() == 0 ? first : offset ? first + offset : second;
    *target = 1;
}
