// Control registers and the vector mask.
#pragma once

#include "../../../sim/core_services.hpp"

namespace ptosim {
struct ControlRegister {
    uint64_t bits;
};

// Of A2/A3. It starts in normal mode with every lane on, which is all zeros here.
struct VectorMask {
    bool counts;  // `low` is a number of elements, not a bit for each lane
    uint64_t off[2];

    uint64_t low() const { return ~off[0]; }
    uint64_t high() const { return ~off[1]; }
    bool is_full() const { return !counts && !(off[0] | off[1]); }
    void reset() { *this = {}; }
};

// What a store to GM does with the values that are there.
enum class Atomic : uint8_t { None, Add, Max, Min };

// What surrounds a feature map.
struct Padding {
    uint64_t bits;
};
}  // namespace ptosim

PTOSIM_API uint64_t get_ctrl() { return ptosim::core_local<ptosim::ControlRegister>().bits; }
PTOSIM_API void set_ctrl(uint64_t bits) { ptosim::core_local<ptosim::ControlRegister>().bits = bits; }
constexpr uint64_t sbitset1(uint64_t bits, int index) { return bits | uint64_t{1} << index; }
constexpr uint64_t sbitset0(uint64_t bits, int index) { return bits & ~(uint64_t{1} << index); }

PTOSIM_API void set_mask_norm() { ptosim::core_local<ptosim::VectorMask>().counts = false; }
PTOSIM_API void set_mask_count() { ptosim::core_local<ptosim::VectorMask>().counts = true; }
PTOSIM_API void set_vector_mask(uint64_t high, uint64_t low) {
    ptosim::VectorMask& mask = ptosim::core_local<ptosim::VectorMask>();
    mask.off[0] = ~low;
    mask.off[1] = ~high;
}
PTOSIM_API void set_atomic_none() { ptosim::core_local<ptosim::Atomic>() = ptosim::Atomic::None; }
PTOSIM_API void set_padding(uint64_t bits) { ptosim::core_local<ptosim::Padding>().bits = bits; }

PTOSIM_API void trap() {
    PTOSIM_CALL("trap");
    ptosim::fault(ptosim::Fault::Crash, "the kernel called trap()");
    ptosim::halt();
}
