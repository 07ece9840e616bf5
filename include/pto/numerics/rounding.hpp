// Rounding of an exact value to a binary grid, on which every narrow format and conversion is built.
#pragma once

#include <cstdint>

namespace ptosim {

// Numbered like pto::RoundMode, whose CAST_NONE has no meaning of its own.
enum class Rounding : uint8_t { NearestEven = 1, NearestAway, Floor, Ceil, Truncate, Odd };

// What becomes of a value beyond the largest finite one: infinity (NaN in a format without it), or that largest value.
enum class Overflow : uint8_t { Ieee, Saturate };

template <typename To, typename From>
constexpr To bit_cast(const From& from) {
    return __builtin_bit_cast(To, from);
}

// Any double or 64-bit integer, without loss: a finite one is significand * 2^exponent.
struct Exact {
    enum class Kind : uint8_t { Finite, Infinite, NaN };
    Kind kind;
    bool negative;
    uint64_t significand;  // of a NaN: its payload, left-aligned
    int exponent;

    // floor(log2(|value|)), for a finite value that is not zero.
    constexpr int binade() const { return 63 - __builtin_clzll(significand) + exponent; }
};

constexpr Exact exact(uint64_t value) { return {Exact::Kind::Finite, false, value, 0}; }

constexpr Exact exact(int64_t value) {
    return {Exact::Kind::Finite, value < 0, value < 0 ? 0 - uint64_t(value) : uint64_t(value), 0};
}

constexpr Exact exact(double value) {
    const uint64_t bits = bit_cast<uint64_t>(value);
    const bool negative = bits >> 63;
    const int biased = int(bits >> 52) & 0x7ff;
    const uint64_t fraction = bits & ((1ull << 52) - 1);
    if (biased == 0x7ff) return {fraction ? Exact::Kind::NaN : Exact::Kind::Infinite, negative, fraction << 12, 0};
    if (biased == 0) return {Exact::Kind::Finite, negative, fraction, -1074};
    return {Exact::Kind::Finite, negative, fraction | 1ull << 52, biased - 1075};
}

// |value| as a whole number of steps of 2^step, modulo 2^64.
constexpr uint64_t round_to_steps(const Exact& value, int step, Rounding mode) {
    const int dropped = step - value.exponent;
    if (dropped <= 0) return dropped > -64 ? value.significand << -dropped : 0;
    const uint64_t kept = dropped < 64 ? value.significand >> dropped : 0;
    // What is dropped, as a fraction of one step in 0.64 fixed point.
    const uint64_t rest = dropped <= 64 ? value.significand << (64 - dropped) : value.significand != 0;
    constexpr uint64_t kHalf = 1ull << 63;
    switch (mode) {
        case Rounding::NearestEven:
            return kept + (rest > kHalf || (rest == kHalf && (kept & 1)));
        case Rounding::NearestAway:
            return kept + (rest >= kHalf);
        case Rounding::Floor:
            return kept + (rest != 0 && value.negative);
        case Rounding::Ceil:
            return kept + (rest != 0 && !value.negative);
        case Rounding::Odd:
            return kept | (rest != 0);
        case Rounding::Truncate:
            break;
    }
    return kept;
}

// Whether the mode may step from the largest finite value to infinity.
constexpr bool rounds_outward(Rounding mode, bool negative) {
    return mode == Rounding::NearestEven || mode == Rounding::NearestAway ||
           mode == (negative ? Rounding::Floor : Rounding::Ceil);
}

}  // namespace ptosim
