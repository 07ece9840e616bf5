// The names that an instruction library adds to the register built-ins. A device library brings its own.
#pragma once

#include "predicates.hpp"

namespace pto {

using MaskReg = vector_bool;
using UnalignReg = vector_align;
inline constexpr uint32_t VECTOR_REG_WIDTH = CCE_VL;

template <typename T>
struct RegTensor {
    using RegType = ptosim::a5::Register<T>;
    RegType reg;

    operator RegType&() { return reg; }
};

// The first `remaining` lanes of T, at most a register's worth, which it takes off `remaining`.
template <typename T>
__attribute__((always_inline)) inline MaskReg CreatePredicate(uint32_t& remaining) {
    static_assert(sizeof(T) <= 4, "CreatePredicate: elements have 8, 16 or 32 bits");
    return (sizeof(T) == 1 ? plt_b8 : sizeof(T) == 2 ? plt_b16 : plt_b32)(remaining, POST_UPDATE);
}

}  // namespace pto
