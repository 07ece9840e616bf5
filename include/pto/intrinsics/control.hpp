// Control registers, the vector mask and the scalar data cache.
#pragma once

#include "../../../sim/core_services.hpp"
#include "../../../sim/sync.hpp"

namespace ptosim {
struct ControlRegister {
    uint64_t bits;
};
}  // namespace ptosim

PTOSIM_API uint64_t get_ctrl() { return ptosim::core_local<ptosim::ControlRegister>().bits; }
PTOSIM_API void set_ctrl(uint64_t bits) { ptosim::core_local<ptosim::ControlRegister>().bits = bits; }
constexpr uint64_t sbitset1(uint64_t bits, int index) { return bits | uint64_t{1} << index; }
constexpr uint64_t sbitset0(uint64_t bits, int index) { return bits & ~(uint64_t{1} << index); }

// Tile instructions take their extent and padding from their tiles and their atomic mode from their arguments, so the
// resets with which kernels begin have nothing to change.
inline void set_mask_norm() {}
inline void set_mask_count() {}
inline void set_vector_mask(uint64_t, uint64_t) {}
inline void set_atomic_none() {}
inline void set_padding(uint64_t) {}

enum cache_line_t : int { SINGLE_CACHE_LINE = 0, ENTIRE_DATA_CACHE = 1 };
enum dcci_dst_t : int { CACHELINE_ALL = 0, CACHELINE_UB = 1, CACHELINE_OUT = 2, CACHELINE_ATOMIC = 3 };
enum mem_dsb_t : int { DSB_ALL = 0, DSB_DDR = 1, DSB_UB = 2, DSB_SEQ = 3 };

// Simulated scalar stores reach GM at once. A kernel that invalidates its cache may be polling, so others get a turn.
inline void dcci(const volatile void*, int, int = CACHELINE_ALL) { ptosim::yield_core(); }
inline void dsb(int) {}

PTOSIM_API void trap() {
    PTOSIM_CALL("trap");
    ptosim::fault(ptosim::Fault::Crash, "the kernel called trap()");
    ptosim::halt();
}
