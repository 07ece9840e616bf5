// Control registers and the vector mask.
#pragma once

#include "../../../sim/core_services.hpp"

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

PTOSIM_API void trap() {
    PTOSIM_CALL("trap");
    ptosim::fault(ptosim::Fault::Crash, "the kernel called trap()");
    ptosim::halt();
}
