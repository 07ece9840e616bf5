// Written by ptogen for Ascend A2/A3.
#include "pto/pto-inst.hpp"
using namespace pto;

#ifndef PTOGEN_EVENT_CrossCoreFromFix
#define PTOGEN_EVENT_CrossCoreFromFix
namespace ptogen {
template <int id>
struct CrossCoreFromFix {
    AICORE inline __attribute__((always_inline)) void Set() const { ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(FFTS_MODE_VAL, id)); }
};
}  // namespace ptogen
#endif

#ifndef PTOGEN_EVENT_CrossCoreFromMte3
#define PTOGEN_EVENT_CrossCoreFromMte3
namespace ptogen {
template <int id>
struct CrossCoreFromMte3 {
    AICORE inline __attribute__((always_inline)) void Set() const { ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(FFTS_MODE_VAL, id)); }
};
}  // namespace ptogen
#endif

#ifndef PTOGEN_EVENT_CrossCoreWait
#define PTOGEN_EVENT_CrossCoreWait
namespace ptogen {
template <int id>
struct CrossCoreWait {
    AICORE inline __attribute__((always_inline)) void Wait() const { wait_flag_dev(id); }
};
}  // namespace ptogen
#endif

#ifndef PTOGEN_EVENT_Mte2ToV
#define PTOGEN_EVENT_Mte2ToV
namespace ptogen {
template <event_t id>
struct Mte2ToV {
    AICORE inline __attribute__((always_inline)) void Set() const { set_flag(PIPE_MTE2, PIPE_V, id); }
    AICORE inline __attribute__((always_inline)) void Wait() const { wait_flag(PIPE_MTE2, PIPE_V, id); }
};
}  // namespace ptogen
#endif

#ifndef PTOGEN_EVENT_Mte3ToMte2
#define PTOGEN_EVENT_Mte3ToMte2
namespace ptogen {
template <event_t id>
struct Mte3ToMte2 {
    AICORE inline __attribute__((always_inline)) void Set() const { set_flag(PIPE_MTE3, PIPE_MTE2, id); }
    AICORE inline __attribute__((always_inline)) void Wait() const { wait_flag(PIPE_MTE3, PIPE_MTE2, id); }
};
}  // namespace ptogen
#endif

#ifndef PTOGEN_EVENT_VToMte3
#define PTOGEN_EVENT_VToMte3
namespace ptogen {
template <event_t id>
struct VToMte3 {
    AICORE inline __attribute__((always_inline)) void Set() const { set_flag(PIPE_V, PIPE_MTE3, id); }
    AICORE inline __attribute__((always_inline)) void Wait() const { wait_flag(PIPE_V, PIPE_MTE3, id); }
};
}  // namespace ptogen
#endif

extern "C" __global__ AICORE void mirrored_rows(__gm__ float* middle, __gm__ float* out, __gm__ int64_t* ffts) {
    set_ffts_base_addr(reinterpret_cast<uint64_t>(ffts));
#if defined(__DAV_CUBE__)
    {
        ptogen::CrossCoreWait<1> signal_1;
        ptogen::CrossCoreFromFix<2> signal_from_fix_2;

        TSYNC(signal_1);
        signal_from_fix_2.Set();
    }
#endif  // __DAV_CUBE__
#if defined(__DAV_VEC__)
    {
        using GmF32_1x64 = GlobalTensor<float, pto::Shape<1, 1, 1, 1, 64>, pto::Stride<64, 64, 64, 64, 1>>;
        using VecF32_1x64 = Tile<TileType::Vec, float, 1, 64>;
        ptogen::VToMte3<EVENT_ID0> v_to_mte3_0;
        ptogen::Mte3ToMte2<EVENT_ID0> mte3_to_mte2_0;
        ptogen::CrossCoreFromMte3<1> signal_from_mte3_1;
        ptogen::CrossCoreWait<2> signal_2;
        ptogen::Mte2ToV<EVENT_ID0> mte2_to_v_0;
        ptogen::VToMte3<EVENT_ID1> v_to_mte3_1;

        set_mask_norm();
        set_vector_mask(-1, -1);
        const int64_t half_v = get_subblockid();
        const int64_t me = half_v;
        const int64_t other = 1 - me;
        const float mark = float(half_v) + 0.1f;
        GmF32_1x64 mine(middle + me * 64);
        GmF32_1x64 theirs(middle + other * 64);
        GmF32_1x64 result(out + me * 64);
        VecF32_1x64 sent;
        TASSIGN(sent, 0);
        VecF32_1x64 received;
        TASSIGN(received, 256);
        TEXPANDS(sent, mark);
        v_to_mte3_0.Set();
        TSYNC(v_to_mte3_0);
        TSTORE(mine, sent);
        mte3_to_mte2_0.Set();
        signal_from_mte3_1.Set();
        TSYNC(signal_2);
        TSYNC(mte3_to_mte2_0);
        TLOAD(received, theirs);
        mte2_to_v_0.Set();
        TSYNC(mte2_to_v_0);
        TNEG(received, received);
        v_to_mte3_1.Set();
        TSYNC(v_to_mte3_1);
        TSTORE(result, received);
    }
#endif  // __DAV_VEC__
    pipe_barrier(PIPE_ALL);
}
