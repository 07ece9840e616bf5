// Which pairs of element types TCVT converts.
#pragma once

#include "../../../sim/hardware.hpp"
#include "../numerics/all.hpp"

namespace ptosim::vec {

constexpr DTypeSet conversions_from(Arch generation, DType source) {
    const DTypeSet a5 = generation == Arch::A5 ? ~0u : 0u, a2a3 = ~a5;
    switch (source) {
        case DType::F32:
            return dtype_set<float, half, bfloat16_t, int16_t, int32_t, int64_t> |
                   (a5 & dtype_set<float8_e4m3_t, float8_e5m2_t, hifloat8_t>);
        case DType::F16:
            return dtype_set<float, int8_t, uint8_t, int16_t, int32_t> | (a5 & dtype_set<hifloat8_t>) |
                   (a2a3 & dtype_set<pto::int4b_t>);
        case DType::BF16:
            return dtype_set<float, int32_t> | (a5 & dtype_set<half, float4_e2m1x2_t, float4_e1m2x2_t>);
        case DType::E4M3:
        case DType::E5M2:
        case DType::HiF8:
            return a5 & dtype_set<float>;
        case DType::E2M1:
        case DType::E1M2:
            return a5 & dtype_set<bfloat16_t>;
        case DType::I4:
            return a2a3 & dtype_set<half>;
        case DType::I8:
            return dtype_set<half> | (a5 & dtype_set<int16_t, int32_t>);
        case DType::U8:
            return dtype_set<half> | (a5 & dtype_set<uint16_t>);
        case DType::I16:
            return dtype_set<half, float> | (a5 & dtype_set<uint8_t, int32_t, uint32_t>);
        case DType::I32:
            return dtype_set<float, int16_t, int64_t> | (a5 & dtype_set<uint8_t, uint16_t>) | (a2a3 & dtype_set<half>);
        case DType::U32:
            return a5 & dtype_set<uint8_t, int16_t, uint16_t>;
        case DType::I64:
            return dtype_set<float, int32_t>;
        default:
            return 0;
    }
}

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
