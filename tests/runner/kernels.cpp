// The runner's test kernels, in one file so that they take one build for each kind of core.
#include <acl/acl.h>
#include <runtime/rt.h>
#include <stdlib.h>

#include <pto/pto-inst.hpp>

using namespace pto;

using Row = Tile<TileType::Vec, float, 1, 64>;
using RowView = GlobalTensor<float, Shape<1, 1, 1, 1, 64>, Stride<64, 64, 64, 64, 1>>;

static AICORE void order(pipe_t before, pipe_t after) {
    set_flag(before, after, EVENT_ID0);
    wait_flag(before, after, EVENT_ID0);
}

// Each block multiplies its own `rows` rows.
static AICORE void scale_rows(float* x, float* y, float factor, int64_t rows, bool waits_for_load) {
    Row in, out;
    TASSIGN(in, 0);
    TASSIGN(out, 256);
    for (int64_t row = get_block_idx() * rows; row < (get_block_idx() + 1) * rows; ++row) {
        RowView from(x + 64 * row), to(y + 64 * row);
        TLOAD(in, from);  // load
        if (waits_for_load) order(PIPE_MTE2, PIPE_V);
        TMULS(out, in, factor);  // multiply
        order(PIPE_V, PIPE_MTE3);
        TSTORE(to, out);
        pipe_barrier(PIPE_ALL);
    }
}

__global__ AICORE void scale(__gm__ float* x, __gm__ float* y, float factor, int32_t rows) {
    scale_rows(x, y, factor, rows, true);
}

__global__ AICORE void racy(__gm__ float* x, __gm__ float* y, int32_t rows) { scale_rows(x, y, 2, rows, false); }

__global__ AICORE void loads_twice(__gm__ float* x) {
    Row in;
    RowView from(x);
    TASSIGN(in, 0);
    TLOAD(in, from);
    TLOAD(in, from);  // second load
}

__global__ AICORE void scale_at(__gm__ float* x, int64_t offset) { scale_rows(x + offset, x + offset, 2, 1, true); }

// Only a small `n` gives an offset that an array could hold.
__global__ AICORE void far_off(__gm__ float* x, int64_t n) {
    if (n > 2) scale_rows(x + (n << 40), x, 2, 1, true);
}

struct Tiling {
    int32_t rows, columns, depth;
};

__global__ AICORE void echo(__gm__ double* out, int8_t a, uint64_t b, half c, bfloat16_t d, bool e, Tiling tiling,
                            __gm__ bfloat16_t* optional) {
    const double values[] = {double(a),
                             double(b),
                             float(c),
                             float(d),
                             double(e),
                             double(tiling.depth),
                             optional ? float(optional[1]) : -1.0};
    for (int i = 0; i < 7; ++i) out[i] = values[i];
}

// Each core marks a cache line of its own.
__global__ AICORE void roll_call(__gm__ int32_t* marks, __gm__ uint64_t* ffts, int32_t __pypto_spmd_block_idx,
                                 int32_t __pypto_spmd_block_num, int32_t __pypto_spmd_subblock_idx) {
    set_ffts_base_addr(uint64_t(ffts));
#ifdef __DAV_CUBE__
    marks[48 * __pypto_spmd_block_idx] = __pypto_spmd_block_num;
    (void)__pypto_spmd_subblock_idx;
#else
    marks[48 * __pypto_spmd_block_idx + 16 * (1 + __pypto_spmd_subblock_idx)] = 10 * __pypto_spmd_block_num;
#endif
}

// Reads a neighbour's row through a table of addresses.
__global__ AICORE void pull(__gm__ int64_t* table, __gm__ float* y, int32_t peer) {
    scale_rows(reinterpret_cast<float*>(table[peer]), y, 1, 1, true);
}

__global__ AICORE void stuck() { wait_flag(PIPE_MTE2, PIPE_V, EVENT_ID3); }  // never set

__global__ AICORE void endless(__gm__ int32_t* flag) {
    while (*static_cast<volatile int32_t*>(flag) == 0) {
    }
}

__global__ AICORE void counts(__gm__ int32_t* which) {
    int32_t counters[2] = {};
    ++counters[which[0]];  // count
    which[1] = counters[1];
}

__global__ AICORE void exits() { exit(0); }  // exit

__global__ AICORE void traps() { __builtin_trap(); }  // trap

void call_roll(int32_t* marks) {
    uint64_t ffts = 0;
    uint32_t length = 0;
    if (rtGetC2cCtrlAddr(&ffts, &length) != RT_ERROR_NONE) return;
    roll_call<<<1, nullptr, nullptr>>>(marks, reinterpret_cast<uint64_t*>(ffts), 0, 7, 0);
}

__global__ AICORE void count_cube_blocks(__gm__ float* y) {
#ifdef __DAV_CUBE__
    y[0] = get_block_num();
#endif
    (void)y;
}

void cube_then_vector(float* x, float* y) {
    count_cube_blocks<<<1, nullptr, nullptr>>>(x);
    scale<<<2, nullptr, nullptr>>>(x, y, 3, 1);
}

void scale_twice(uint32_t blocks, aclrtStream stream, float* x, float* y) {
    scale<<<blocks, nullptr, stream>>>(x, y, 2, 1);
    scale<<<blocks, nullptr, stream>>>(y, y, 5, 1);
}
