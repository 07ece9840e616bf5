// A2/A3's vector mask. Many instructions of its library count on finding it full, and others set their own and reset
// it.
#pragma once

#include "../intrinsics/control.hpp"
#include "grid.hpp"

namespace ptosim::vec {

inline void sets_own_mask() {
    if (arch() == Arch::A2A3) core_local<VectorMask>().reset();
}

// An instruction on less than a repeat sets the lanes, but not the mode. `certain` says that it has whole repeats.
inline void needs_full_mask(const Grid& widest, bool certain = false) {
    if (arch() != Arch::A2A3) return;
    VectorMask& mask = core_local<VectorMask>();
    const bool lanes_off = ~mask.low() != 0 || (widest.per_repeat() > 64 && ~mask.high() != 0);
    if (mask.counts || (lanes_off && widest.cols >= widest.per_repeat())) {
        device_limit(certain,
                     "it counts on a full vector mask, which was left %s; call set_mask_norm() and "
                     "set_vector_mask(-1, -1) after a TCI with a tmp tile, and after setting the mask by hand",
                     mask.counts ? "in counting mode" : "partly off");
    }
    mask.reset();
}

// What the vector form of TCI leaves behind.
inline void leave_mask_of_ramp(const Grid& ramp, bool descending) {
    VectorMask& mask = core_local<VectorMask>();
    const int32_t rest = ramp.cols % ramp.per_repeat();
    const bool is_long = ramp.cols >= ramp.per_repeat();
    mask.reset();
    if (is_long && descending && ramp.element_bytes() == 2) return;
    mask.counts = !is_long || descending;
    if (mask.counts) return set_vector_mask(0, uint64_t(ramp.cols));
    if (rest > 0) set_vector_mask(rest > 64 ? ~(~0ull << (rest - 64)) : 0, rest >= 64 ? ~0ull : ~(~0ull << rest));
}

}  // namespace ptosim::vec
