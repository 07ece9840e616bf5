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

static AICORE int32_t clamped(int32_t value, int32_t limit) {
    return ptogen::Min<int32_t>(value, limit);
}

extern "C" __global__ AICORE void running_total(
        __gm__ int32_t* values, __gm__ int32_t* totals, int64_t count, int32_t limit) {
    int32_t total = 0;
    for (int64_t i = 0; i < count; ++i) {
        const int32_t value = values[i];
        const bool resets = value < 0;
        int32_t next{};
        if (resets) {
            next = 0;
        } else {
            const int32_t call = clamped(value, limit);
            next = int32_t(int64_t(total) + call);
        }
        totals[i] = next;
        total = next;
    }
    pipe_barrier(PIPE_ALL);
    dcci((__gm__ void*)0, cache_line_t::ENTIRE_DATA_CACHE);
    dsb(DSB_ALL);
}
