// Written by ptogen for Ascend A2/A3.
#include "pto/pto-inst.hpp"
using namespace pto;

#ifndef PTOGEN_MIN_MAX
#define PTOGEN_MIN_MAX
namespace ptogen {
template <typename T>
AICORE inline T Min(T a, T b) {
    return b < a ? b : a;
}
template <typename T>
AICORE inline T Max(T a, T b) {
    return a < b ? b : a;
}
}  // namespace ptogen
#endif

// `name[id].Set()` runs `set`, and `TSYNC(name[id])` runs `wait`. The device takes a pipe only as a literal.
#define PTOGEN_EVENTS(name, set, wait) \
    const struct name##_t { \
        int64_t id; \
        AICORE inline __attribute__((always_inline)) const name##_t operator[](int64_t at) const { return {at}; } \
        AICORE inline __attribute__((always_inline)) void Set() const { set; } \
        AICORE inline __attribute__((always_inline)) void Wait() const { wait; } \
    } name{}
#define PTOGEN_FLAGS(name, from, to) PTOGEN_EVENTS(name, set_flag(from, to, event_t(id)), wait_flag(from, to, event_t(id)))

extern "C" __global__ AICORE void gated_halves(__gm__ float* x, __gm__ half* out, int64_t rows) {
    // How many elements each array needs when every integer argument is 1:
    //   view = GlobalTensor<float, Shape<128>, Stride<1>>(x, ...);
    //   out_part = GlobalTensor<half, Shape<64>, Stride<1>>(out, ...);
#if defined(__DAV_VEC__)
    using GmF32_Nx128 = GlobalTensor<float, pto::Shape<1, 1, 1, DYNAMIC, 128>, pto::Stride<DYNAMIC, DYNAMIC, DYNAMIC, 128, 1>>;
    using GmF16_Nx64 = GlobalTensor<half, pto::Shape<1, 1, 1, DYNAMIC, 64>, pto::Stride<DYNAMIC, DYNAMIC, DYNAMIC, 64, 1>>;
    using VecF32_8x128_Dyn = Tile<TileType::Vec, float, 8, 128, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
    using VecF32_8x64_Dyn = Tile<TileType::Vec, float, 8, 64, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
    using VecF16_8x64_Dyn = Tile<TileType::Vec, half, 8, 64, BLayout::RowMajor, DYNAMIC, DYNAMIC>;
    PTOGEN_FLAGS(v_to_mte2, PIPE_V, PIPE_MTE2);
    PTOGEN_FLAGS(mte3_to_v, PIPE_MTE3, PIPE_V);
    PTOGEN_FLAGS(mte2_to_v, PIPE_MTE2, PIPE_V);
    PTOGEN_FLAGS(v_to_mte3, PIPE_V, PIPE_MTE3);

    set_mask_norm();
    set_vector_mask(-1, -1);
    v_to_mte2[0].Set();  // lets the first iteration start
    mte3_to_v[0].Set();  // lets the first iteration start
    for (int64_t row = 0; row < rows; row += 8) {
        const int64_t height = ptogen::Min<int64_t>(rows - row, 8);
        VecF32_8x128_Dyn both(height, 128); TASSIGN(both, 0);
        VecF32_8x64_Dyn product(height, 64); TASSIGN(product, 4096);
        VecF16_8x64_Dyn result(height, 64); TASSIGN(result, 6144);
        VecF32_8x128_Dyn value(height, 64); TASSIGN(value, 0);
        VecF32_8x128_Dyn gate(height, 64); TASSIGN(gate, 256);
        GmF32_Nx128 x_part(x + row * 128, {1, 1, 1, height, 128}, {height * 128, height * 128, height * 128, 128, 1});
        GmF16_Nx64 out_part(out + row * 64, {1, 1, 1, height, 64}, {height * 64, height * 64, height * 64, 64, 1});
        TSYNC(v_to_mte2[0]);  // tmul reads %gate (line 26) before tload writes %both (line 25) in a later iteration
        TLOAD(both, x_part);
        mte2_to_v[0].Set();  // tload writes %both (line 25) before tmul reads %value (line 26)
        pipe_barrier(PIPE_V);  // tcvt reads %product (line 27) before tmul writes %product (line 26) in a later iteration
        TSYNC(mte2_to_v[0]);  // tload writes %both (line 25) before tmul reads %value (line 26)
        TMUL(product, value, gate);
        v_to_mte2[0].Set();  // tmul reads %gate (line 26) before tload writes %both (line 25) in a later iteration
        pipe_barrier(PIPE_V);  // tmul writes %product (line 26) before tcvt reads %product (line 27)
        TSYNC(mte3_to_v[0]);  // tstore reads %result (line 28) before tcvt writes %result (line 27) in a later iteration
        TCVT(result, product, RoundMode::CAST_RINT, SaturationMode::OFF);
        v_to_mte3[0].Set();  // tcvt writes %result (line 27) before tstore reads %result (line 28)
        TSYNC(v_to_mte3[0]);  // tcvt writes %result (line 27) before tstore reads %result (line 28)
        TSTORE(out_part, result);
        mte3_to_v[0].Set();  // tstore reads %result (line 28) before tcvt writes %result (line 27) in a later iteration
    }
    TSYNC(v_to_mte2[0]);  // takes the last iteration's set
    TSYNC(mte3_to_v[0]);  // takes the last iteration's set
    pipe_barrier(PIPE_ALL);
#endif  // __DAV_VEC__
}
