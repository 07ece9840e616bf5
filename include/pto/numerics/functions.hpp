// Elementary functions on host vectors. They use only IEEE operations in a fixed order, so every host agrees.
#pragma once

#include "rounding.hpp"
#include "simd.hpp"

namespace ptosim::simd {

PTOSIM_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return unfused(a * b) + c; }
PTOSIM_INLINE Floats magnitude(Floats x) { return Floats(Words(x) & 0x7fffffff); }
PTOSIM_INLINE Floats with_sign_of(Floats size, Floats x) { return Floats(Words(size) | (Words(x) & 0x80000000)); }

// Both give NaN if either operand is one.
template <typename V>
PTOSIM_INLINE V maximum(V a, V b) {
    const V b_unless_less = a > b ? a : b;
    return a != a ? a : b_unless_less;
}
template <typename V>
PTOSIM_INLINE V minimum(V a, V b) {
    const V b_unless_greater = a < b ? a : b;
    return a != a ? a : b_unless_greater;
}

// Leaves NaN alone.
PTOSIM_INLINE Floats clamp(Floats x, float low, float high) {
    x = x < low ? splat(low) : x;
    return x > high ? splat(high) : x;
}

PTOSIM_INLINE Floats round_to_integer(Floats x, Rounding mode) {
    const Floats size = magnitude(x);
    const Floats nearest = size < 0x1p23f ? (size + 0x1p23f) - 0x1p23f : size;
    if (mode == Rounding::NearestEven) return with_sign_of(nearest, x);
    const Floats inward = nearest > size ? nearest - 1.0f : nearest;
    const Ints outward = mode == Rounding::NearestAway ? size - inward >= 0.5f
                         : mode == Rounding::Floor     ? (inward < size) & (x < 0.0f)
                         : mode == Rounding::Ceil      ? (inward < size) & (x > 0.0f)
                                                       : Ints{};
    return with_sign_of(outward ? inward + 1.0f : inward, x);
}

// Of whole numbers. Saturates, and gives 0 for NaN.
PTOSIM_INLINE Ints to_int32(Floats whole) {
    const Ints inside = __builtin_convertvector(magnitude(whole) < 0x1p31f ? whole : Floats{}, Ints);
    return whole >= 0x1p31f ? Ints{} + INT32_MAX : whole <= -0x1p31f ? Ints{} + INT32_MIN : inside;
}

PTOSIM_INLINE Floats square_root(Floats x) {
#if defined(__AVX2__)
    return __builtin_ia32_sqrtps256(x);
#else
    for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrtf(x[lane]);
    return x;
#endif
}

// ln 2 in two parts, the first short enough that its products with exponents are exact.
inline constexpr float kLn2High = 0x1.62e4p-1f, kLn2Low = 0x1.7f7d1cp-20f;

// Within 1.5 units in the last place: e^x = 2^n * e^r, with the Taylor series of e^r on |r| <= ln(2) / 2.
PTOSIM_INLINE Floats exponential(Floats x) {
    const Ints vanishes = x < -104.0f;  // set apart, since hosts are slow at products that underflow
    x = Floats(Ints(x > 89.0f ? splat(89.0f) : x) & ~vanishes);
    const Floats shifted = multiply_add(x, splat(0x1.715476p0f), splat(0x1.8p23f));
    const Floats n = shifted - 0x1.8p23f;
    const Floats r = (x - unfused(n * kLn2High)) - unfused(n * kLn2Low);
    const Floats r2 = r * r;
    const Floats high = multiply_add(r, splat(1.0f / 5040), splat(1.0f / 720));
    const Floats middle = multiply_add(r, splat(1.0f / 120), splat(1.0f / 24));
    const Floats low = multiply_add(r, splat(1.0f / 6), splat(0.5f));
    const Floats series = multiply_add(multiply_add(multiply_add(high, r2, middle), r2, low), r2, r) + 1.0f;
    // 2^n is applied in two halves, each of which is a normal number.
    const Ints power = Ints(Words(shifted) - 0x4b400000), half_power = power >> 1;
    const Floats scaled =
        series * Floats(Words(half_power + 127) << 23) * Floats(Words(power - half_power + 127) << 23);
    return Floats(Ints(scaled) & ~vanishes);
}

// Within one unit in the last place: x = 2^n * (1 + f), and ln(1 + f) = 2 atanh(s) with s = f / (2 + f).
PTOSIM_INLINE Floats logarithm(Floats x) {
    constexpr uint32_t kHalfRootTwo = 0x3f3504f3;
    const Ints subnormal = x < 0x1p-126f;
    const Words bits = Words(subnormal ? x * 0x1p23f : x) - kHalfRootTwo;
    const Floats n = __builtin_convertvector((Ints(bits) >> 23) - (subnormal & 23), Floats);
    const Floats f = Floats((bits & 0x7fffff) + kHalfRootTwo) - 1.0f;
    const Floats s = f / (2.0f + f), s2 = s * s, half_square = unfused(0.5f * f * f);
    Floats series = multiply_add(splat(2.0f / 9), s2, splat(2.0f / 7));
    series = multiply_add(multiply_add(series, s2, splat(2.0f / 5)), s2, splat(2.0f / 3));
    const Floats small = multiply_add(s, multiply_add(series, s2, half_square), unfused(n * kLn2Low)) - half_square;
    const Floats result = multiply_add(n, splat(kLn2High), small + f);
    const Floats special = x == 0.0f ? splat(-__builtin_inff()) : x < 0.0f ? splat(__builtin_nanf("")) : x;
    return ((x > 0.0f) & (x < __builtin_inff())) ? result : special;
}

}  // namespace ptosim::simd
