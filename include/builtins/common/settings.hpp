// The special registers that transfers and the fixpipe read on both generations.
#pragma once

#include "../../pto/intrinsics/control.hpp"
#include "arguments.hpp"

namespace ptosim::builtins {

// One for each core: core_local<Settings>(). The atomic operation is with the control registers, since every kernel
// may reset it.
struct Settings {
    bool has_atomic_type;
    DType atomic_type;
    uint64_t pad_value;       // of loads from GM
    uint64_t quant_scale;     // of the fixpipe
    uint64_t fixpipe_config;  // bits 8 to 15: where the scales of the columns are, in units of 128 bytes
};

}  // namespace ptosim::builtins

#define PTOSIM_ATOMIC_TYPE(suffix, type)                                                   \
    PTOSIM_BUILTIN(set_atomic_##suffix, (), core_local<Settings>().has_atomic_type = true, \
                   core_local<Settings>().atomic_type = DType::type)
PTOSIM_ATOMIC_TYPE(f32, F32)
PTOSIM_ATOMIC_TYPE(f16, F16)
PTOSIM_ATOMIC_TYPE(bf16, BF16)
PTOSIM_ATOMIC_TYPE(s32, I32)
PTOSIM_ATOMIC_TYPE(s16, I16)
PTOSIM_ATOMIC_TYPE(s8, I8)
#undef PTOSIM_ATOMIC_TYPE

PTOSIM_BUILTIN(set_atomic_add, (), core_local<Atomic>() = Atomic::Add)
PTOSIM_BUILTIN(set_atomic_max, (), core_local<Atomic>() = Atomic::Max)
PTOSIM_BUILTIN(set_atomic_min, (), core_local<Atomic>() = Atomic::Min)

PTOSIM_BUILTIN(set_mov_pad_val, (uint64_t bits), core_local<Settings>().pad_value = bits)
PTOSIM_BUILTIN(set_quant_pre, (uint64_t word), core_local<Settings>().quant_scale = word)
PTOSIM_BUILTIN(set_fpc, (uint64_t word), core_local<Settings>().fixpipe_config = word)
