// The narrow number types as kernels use them. They are classes, so that every compiler reads them alike.
#pragma once

#include <cstdint>
#include <type_traits>

#include "formats.hpp"

namespace ptosim {

// Arithmetic between two of one type rounds to that type; any other mixture goes through float.
template <typename Self, typename FormatT>
struct NarrowFloat {
    using Format = FormatT;
    using Bits = typename Format::Bits;
    Bits bits;

    NarrowFloat() = default;

    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    constexpr NarrowFloat(T value) : bits(encode(value)) {}

    static constexpr Self from_bits(Bits code) {
        Self result{};
        result.bits = code;
        return result;
    }

    constexpr operator float() const { return Format::decode(bits); }
    constexpr Self operator-() const { return Self(-float(*this)); }

#define PTOSIM_NARROW_OPERATOR(op)                                              \
    template <typename T, typename = std::enable_if_t<std::is_same_v<T, Self>>> \
    friend constexpr Self operator op(T a, T b) {                               \
        return Self(float(a) op float(b));                                      \
    }                                                                           \
    constexpr Self& operator op## = (float other) { return static_cast<Self&>(*this) = Self(float(*this) op other); }
    PTOSIM_NARROW_OPERATOR(+)
    PTOSIM_NARROW_OPERATOR(-)
    PTOSIM_NARROW_OPERATOR(*)
    PTOSIM_NARROW_OPERATOR(/)
#undef PTOSIM_NARROW_OPERATOR

  private:
    template <typename T>
    static constexpr Bits encode(T value) {
        using Wide = std::conditional_t<std::is_integral_v<T>,
                                        std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>, double>;
        constexpr Rounding kNearest =
            std::is_same_v<Format, HiF8Format> ? Rounding::NearestAway : Rounding::NearestEven;
        return Format::encode(exact(Wide(value)), kNearest, Overflow::Ieee);
    }
};

}  // namespace ptosim

// The device compiler has these built in, outside any namespace.
#define PTOSIM_NARROW_TYPE(name, format)                      \
    struct name : ptosim::NarrowFloat<name, ptosim::format> { \
        using NarrowFloat::NarrowFloat;                       \
    }
PTOSIM_NARROW_TYPE(half, F16Format);
PTOSIM_NARROW_TYPE(bfloat16_t, BF16Format);
PTOSIM_NARROW_TYPE(float8_e4m3_t, E4M3Format);
PTOSIM_NARROW_TYPE(float8_e5m2_t, E5M2Format);
PTOSIM_NARROW_TYPE(hifloat8_t, HiF8Format);
PTOSIM_NARROW_TYPE(float8_e8m0_t, E8M0Format);
// In memory a byte holds two of these, the first in its low half. As a scalar it is that first one.
PTOSIM_NARROW_TYPE(float4_e2m1x2_t, E2M1Format);
PTOSIM_NARROW_TYPE(float4_e1m2x2_t, E1M2Format);
#undef PTOSIM_NARROW_TYPE

using float16_t = half;
using float32_t = float;
#define __fp16 half  // a keyword to some compilers, so it cannot be an alias
