// Which of TCVT's pairs of element types wrap.
#pragma once

#include "../common/type.hpp"

namespace ptosim::vec {

// The pairs that wrap unless saturation is asked for. All others saturate unless told not to.
constexpr bool wraps_by_default(DType target, DType source) {
    switch (target) {
        case DType::I8:
        case DType::U8:
            return source == DType::F16;
        case DType::I16:
            return contains(dtype_set<half, float, int32_t>, source);
        default:
            return target == DType::I32 && source == DType::I64;
    }
}

}  // namespace ptosim::vec
