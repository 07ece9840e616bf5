// Bit encodings of the floating-point formats. Each has `encode` from an exact value and `decode` to float.
#pragma once

#include "rounding.hpp"

namespace ptosim {

constexpr float power_of_two(int exponent) {
    return bit_cast<float>(exponent > -127 ? uint32_t(exponent + 127) << 23 : 1u << (exponent + 149));
}

enum class Specials : uint8_t { InfinityAndNaN, NaNOnly, None };

template <typename Storage, int ExponentBits, int FractionBits, int Bias, Specials Special>
struct BinaryFormat {
    using Bits = Storage;
    static constexpr uint32_t kSign = 1u << (ExponentBits + FractionBits);
    static constexpr uint32_t kFraction = (1u << FractionBits) - 1;
    static constexpr uint32_t kLargest = Special == Specials::InfinityAndNaN ? kSign - kFraction - 2
                                         : Special == Specials::NaNOnly      ? kSign - 2
                                                                             : kSign - 1;

    static constexpr Bits encode(const Exact& value, Rounding mode, Overflow overflow) {
        const uint32_t sign = value.negative ? kSign : 0;
        if (value.kind == Exact::Kind::NaN) {
            if (Special != Specials::InfinityAndNaN) return Special == Specials::None ? 0 : Bits(sign | (kSign - 1));
            return Bits(sign | (kLargest + 1) | (kFraction + 1) / 2 | value.significand >> (64 - FractionBits));
        }
        if (value.kind == Exact::Kind::Finite) {
            if (value.significand == 0) return Bits(sign);
            const int binade = value.binade() > 1 - Bias ? value.binade() : 1 - Bias;
            // The leading one of a normal value, and any carry out of the rounding, land in the exponent field.
            const uint64_t code =
                (uint64_t(binade + Bias - 1) << FractionBits) + round_to_steps(value, binade - FractionBits, mode);
            if (code <= kLargest) return Bits(sign | code);
            if (!rounds_outward(mode, value.negative)) return Bits(sign | kLargest);
        }
        return Bits(sign | (kLargest + (overflow == Overflow::Ieee && Special != Specials::None)));
    }

    static constexpr float decode(Bits bits) {
        if (ExponentBits == 8) return bit_cast<float>(uint32_t(bits) << (23 - FractionBits));
        const uint32_t sign = bits & kSign ? 0x80000000u : 0;
        const uint32_t code = bits & (kSign - 1);
        const uint32_t fraction = (code & kFraction) << (23 - FractionBits);
        if (code > kLargest) return bit_cast<float>(sign | 0x7f800000u | (fraction ? fraction | 0x400000u : 0));
        if (code > kFraction) return bit_cast<float>(sign | ((code >> FractionBits) + 127 - Bias) << 23 | fraction);
        return bit_cast<float>(sign | bit_cast<uint32_t>(float(code) * power_of_two(1 - Bias - FractionBits)));
    }
};

struct F32Format : BinaryFormat<uint32_t, 8, 23, 127, Specials::InfinityAndNaN> {};
struct F16Format : BinaryFormat<uint16_t, 5, 10, 15, Specials::InfinityAndNaN> {};
struct BF16Format : BinaryFormat<uint16_t, 8, 7, 127, Specials::InfinityAndNaN> {};
struct E5M2Format : BinaryFormat<uint8_t, 5, 2, 15, Specials::InfinityAndNaN> {};
struct E4M3Format : BinaryFormat<uint8_t, 4, 3, 7, Specials::NaNOnly> {};
struct E2M1Format : BinaryFormat<uint8_t, 2, 1, 1, Specials::None> {};
struct E1M2Format : BinaryFormat<uint8_t, 1, 2, 1, Specials::None> {};

// The shared scale of an MX block: a power of two with no sign and no zero.
struct E8M0Format {
    using Bits = uint8_t;

    static constexpr Bits encode(const Exact& value, Rounding mode, Overflow overflow) {
        if (value.kind == Exact::Kind::NaN) return 0xff;
        const Bits beyond = overflow == Overflow::Ieee ? 0xff : 0xfe;
        if (value.kind == Exact::Kind::Infinite) return beyond;
        if (value.significand == 0) return 0;
        const int code = value.binade() + 126 + int(round_to_steps(value, value.binade(), mode));
        return code < 0 ? 0 : code > 0xfe ? beyond : Bits(code);
    }

    static constexpr float decode(Bits bits) { return bits == 0xff ? __builtin_nanf("") : power_of_two(bits - 127); }
};

// HiFloat8 tapers: a prefix gives the width of the exponent, and the fraction has the bits that remain.
// There is one zero, and the code of minus zero is NaN.
struct HiF8Format {
    using Bits = uint8_t;
    static constexpr uint32_t kNaN = 0x80, kInfinity = 0x6f, kLargest = 0x6e;

    static constexpr Bits encode(const Exact& value, Rounding mode, Overflow overflow) {
        if (value.kind == Exact::Kind::NaN) return kNaN;
        const uint32_t sign = value.negative ? 0x80 : 0;
        if (value.kind == Exact::Kind::Finite) {
            if (value.significand == 0) return 0;
            const int binade = value.binade() > -22 ? value.binade() : -22;
            const int step = binade - fraction_bits(binade);
            const Exact rounded{Exact::Kind::Finite, false, round_to_steps(value, step, mode), step};
            if (rounded.significand == 0) return 0;
            const uint32_t code = rounded.binade() > 15 ? kInfinity : code_of(rounded);
            if (code != kInfinity) return Bits(sign | code);
            if (!rounds_outward(mode, value.negative)) return Bits(sign | kLargest);
        }
        return Bits(sign | (overflow == Overflow::Ieee ? kInfinity : kLargest));
    }

    static constexpr float decode(Bits bits) {
        if (bits == kNaN) return __builtin_nanf("");
        const int code = bits & 0x7f;
        const float sign = bits & 0x80 ? -1.0f : 1.0f;
        if (code == kInfinity) return sign * __builtin_inff();
        if (code < 8) return code ? sign * power_of_two(code - 23) : 0.0f;
        const int width = code >= 0x20 ? code / 0x20 + 1 : code / 0x10;
        const int fraction = width < 2 ? 3 : 5 - width;
        const int top = (1 << width) / 2;  // holds the exponent's sign; its leading one is implied
        const int field = code >> fraction;
        const int size = width ? top | (field & (top - 1)) : 0;
        const int significand = 1 << fraction | (code & ((1 << fraction) - 1));
        return sign * float(significand) * power_of_two((field & top ? -size : size) - fraction);
    }

  private:
    static constexpr int fraction_bits(int binade) {
        const int size = binade < 0 ? -binade : binade;
        return size < 4 ? 3 : size < 8 ? 2 : size < 16 ? 1 : 0;
    }

    static constexpr uint32_t code_of(const Exact& representable) {
        const int binade = representable.binade();
        if (binade < -15) return uint32_t(binade + 23);
        const int size = binade < 0 ? -binade : binade;
        const int width = size ? 32 - __builtin_clz(unsigned(size)) : 0;
        const int fraction = fraction_bits(binade);
        const int prefix = width < 2 ? 8 << width : (width - 1) << 5;
        const int field = binade < 0 ? size : size - (1 << width) / 2;
        const uint64_t steps = round_to_steps(representable, binade - fraction, Rounding::Truncate);
        return uint32_t(prefix | field << fraction) | (uint32_t(steps) - (1u << fraction));
    }
};

}  // namespace ptosim
