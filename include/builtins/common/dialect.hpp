// What the device's dialect adds to C++, beyond the qualifiers, flags and number types that every kernel has.
#pragma once

#include "../../pto/intrinsics/all.hpp"
#include "../../pto/intrinsics/quant_mode.hpp"
#include "arguments.hpp"

// `[aicore]` becomes the empty attribute `[[]]`.
#define aicore []

// An on-chip pointer is an offset, and its place in a call says in which memory. Only UB can be read through a pointer,
// so a bare offset is given UB's base, which a built-in replaces with that of the memory it wants.
PTOSIM_API void* get_imm(uint64_t address) { return ptosim::on_chip(ptosim::Space::UB, address); }

namespace ptosim::builtins {
template <typename T>
PTOSIM_API T tile_pointer(T data) {
    if constexpr (std::is_pointer_v<T>) {
        if (space_of(data) == Space::GM) return static_cast<T>(on_chip(Space::UB, reinterpret_cast<uint64_t>(data)));
    }
    return data;
}
}  // namespace ptosim::builtins

#undef __cce_get_tile_ptr
#define __cce_get_tile_ptr(data) ::ptosim::builtins::tile_pointer(data)

enum pad_t : int { PAD_NONE };
enum Order_t : int { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };
enum addr_cal_mode_t : int { inc, dec };

namespace __cce_scalar {
using ::addr_cal_mode_t;
}
