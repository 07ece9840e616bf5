// Written by ptogen for Ascend A2/A3.
#include "pto/pto-inst.hpp"
using namespace pto;

// `name[id].Set()` runs `set`, and `TSYNC(name[id])` runs `wait`. The device takes a pipe only as a literal.
#define PTOGEN_EVENTS(name, set, wait) \
    const struct name##_t { \
        int64_t id; \
        AICORE inline __attribute__((always_inline)) const name##_t operator[](int64_t at) const { return {at}; } \
        AICORE inline __attribute__((always_inline)) void Set() const { set; } \
        AICORE inline __attribute__((always_inline)) void Wait() const { wait; } \
    } name{}
#define PTOGEN_FLAGS(name, from, to) PTOGEN_EVENTS(name, set_flag(from, to, event_t(id)), wait_flag(from, to, event_t(id)))
#define PTOGEN_SIGNALS(name, pipe, mode) PTOGEN_EVENTS(name, ffts_cross_core_sync(pipe, getFFTSMsg(mode, int(id))), )
#define PTOGEN_WAITS(name) PTOGEN_EVENTS(name, , wait_flag_dev(int(id)))

extern "C" __global__ AICORE void mirrored_rows(__gm__ float* middle, __gm__ float* out, __gm__ int64_t* ffts) {
    // How many elements each array needs when every integer argument is 1:
    //   mine = GlobalTensor<float, Shape<128>, Stride<1>>(middle, ...);
    //   result = GlobalTensor<float, Shape<128>, Stride<1>>(out, ...);
    set_ffts_base_addr(reinterpret_cast<uint64_t>(ffts));
#if defined(__DAV_CUBE__)
    {
        PTOGEN_WAITS(signals);
        PTOGEN_SIGNALS(signal_from_fix, PIPE_FIX, 2);

        TSYNC(signals[1]);
        signal_from_fix[2].Set();
    }
#endif  // __DAV_CUBE__
#if defined(__DAV_VEC__)
    {
        using GmF32_1x64 = GlobalTensor<float, pto::Shape<1, 1, 1, 1, 64>, pto::Stride<64, 64, 64, 64, 1>>;
        using VecF32_1x64 = Tile<TileType::Vec, float, 1, 64>;
        PTOGEN_FLAGS(v_to_mte3, PIPE_V, PIPE_MTE3);
        PTOGEN_FLAGS(mte3_to_mte2, PIPE_MTE3, PIPE_MTE2);
        PTOGEN_SIGNALS(signal_from_mte3, PIPE_MTE3, 2);
        PTOGEN_WAITS(signals_1);
        PTOGEN_FLAGS(mte2_to_v, PIPE_MTE2, PIPE_V);

        set_mask_norm();
        set_vector_mask(-1, -1);
        const int64_t half_v = get_subblockid();
        const int64_t me = half_v;
        const int64_t other = 1 - me;
        const float mark = float(half_v) + 0.1f;
        GmF32_1x64 mine(middle + me * 64);
        GmF32_1x64 theirs(middle + other * 64);
        GmF32_1x64 result(out + me * 64);
        VecF32_1x64 sent; TASSIGN(sent, 0);
        VecF32_1x64 received; TASSIGN(received, 256);
        TEXPANDS(sent, mark);
        v_to_mte3[0].Set();
        TSYNC(v_to_mte3[0]);
        TSTORE(mine, sent);
        mte3_to_mte2[0].Set();
        signal_from_mte3[1].Set();
        TSYNC(signals_1[2]);
        TSYNC(mte3_to_mte2[0]);
        TLOAD(received, theirs);
        mte2_to_v[0].Set();
        TSYNC(mte2_to_v[0]);
        TNEG(received, received);
        v_to_mte3[1].Set();
        TSYNC(v_to_mte3[1]);
        TSTORE(result, received);
    }
#endif  // __DAV_VEC__
    pipe_barrier(PIPE_ALL);
}
