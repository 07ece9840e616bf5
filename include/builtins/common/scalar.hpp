// Scalar accesses to GM that pass by the data cache. Cores signal with them, so a load is ordered after what it sees.
#pragma once

#include "arguments.hpp"

enum atomic_type_t : int { ATOMIC_NONE, ATOMIC_F32, ATOMIC_F16, ATOMIC_S16, ATOMIC_S32, ATOMIC_S8, ATOMIC_BF16 };
enum atomic_op_t : int { ATOMIC_SUM };

namespace ptosim::builtins {
void load_word(void* value, const char* from, int64_t bytes);
void store_word(char* to, Scalar value, DType type, bool adds);
}  // namespace ptosim::builtins

// The type of the sum is that of st_atomic's pointer.
PTOSIM_API void set_st_atomic_cfg(atomic_type_t, atomic_op_t) {}

template <typename T>
PTOSIM_API std::remove_cv_t<T> ld_dev(T* from, int16_t offset) {
    PTOSIM_CALL("ld_dev");
    std::remove_cv_t<T> value{};
    ptosim::builtins::load_word(&value, ptosim::builtins::locate(ptosim::Space::GM, from) + offset, sizeof value);
    return value;
}

PTOSIM_BUILTIN(st_dev, (ptosim::builtins::Scalar value, ptosim::builtins::Pointer to, int16_t offset),
               store_word(locate(Space::GM, to) + offset, value, to.type, false))

template <typename T>
PTOSIM_BUILTIN(st_atomic, (std::common_type_t<T> value, T* to),
               store_word(locate(Space::GM, to), value, dtype_of<T>, true))
