// Conversions between run-time types, one element or many. For instruction bodies, not for kernels.
// An index or a count is of values, so two to a byte in the packed types.
#pragma once

#include "dtype.hpp"
#include "simd.hpp"

namespace ptosim {

inline uint64_t load_bits(DType type, const void* array, size_t index) {
    const auto* bytes = static_cast<const uint8_t*>(array);
    switch (bits_of(type)) {
        case 4:
            return bytes[index / 2] >> (index % 2 * 4) & 0xf;
        case 8:
            return bytes[index];
        case 16:
            return simd::load<uint16_t>(bytes + 2 * index);
        case 32:
            return simd::load<uint32_t>(bytes + 4 * index);
        default:
            return simd::load<uint64_t>(bytes + 8 * index);
    }
}

inline void store_bits(DType type, void* array, size_t index, uint64_t bits) {
    auto* bytes = static_cast<uint8_t*>(array);
    switch (bits_of(type)) {
        case 4: {
            uint8_t& pair = bytes[index / 2];
            pair = uint8_t(index % 2 ? (pair & 0x0f) | bits << 4 : (pair & 0xf0) | (bits & 0x0f));
            return;
        }
        case 8:
            return simd::store(bytes + index, uint8_t(bits));
        case 16:
            return simd::store(bytes + 2 * index, uint16_t(bits));
        case 32:
            return simd::store(bytes + 4 * index, uint32_t(bits));
        default:
            return simd::store(bytes + 8 * index, bits);
    }
}

// Calls `use` with the format of a floating-point type.
template <typename Use>
constexpr auto with_format(DType type, Use use) {
    switch (type) {
        case DType::F16:
            return use(F16Format{});
        case DType::BF16:
            return use(BF16Format{});
        case DType::E4M3:
            return use(E4M3Format{});
        case DType::E5M2:
            return use(E5M2Format{});
        case DType::HiF8:
            return use(HiF8Format{});
        case DType::E8M0:
            return use(E8M0Format{});
        case DType::E2M1:
            return use(E2M1Format{});
        case DType::E1M2:
            return use(E1M2Format{});
        default:
            return use(F32Format{});
    }
}

inline int64_t decode_integer(DType type, uint64_t bits) {
    const int unused = 64 - bits_of(type);
    return is_unsigned(type) ? int64_t(bits << unused >> unused) : int64_t(bits << unused) >> unused;
}

inline float decode_float(DType type, uint64_t bits) {
    if (is_integer(type)) return type == DType::U64 ? float(bits) : float(decode_integer(type, bits));
    return with_format(type, [=](auto format) { return format.decode(typename decltype(format)::Bits(bits)); });
}

inline Exact decode(DType type, uint64_t bits) {
    if (!is_integer(type)) return exact(double(decode_float(type, bits)));
    return type == DType::U64 ? exact(bits) : exact(decode_integer(type, bits));
}

// Without saturation an integer wraps, and infinity gives 0. NaN always gives 0.
inline uint64_t encode_integer(DType type, const Exact& value, Rounding mode, Overflow overflow) {
    if (value.kind == Exact::Kind::NaN) return 0;
    const bool infinite = value.kind == Exact::Kind::Infinite;
    const uint64_t mask = ~0ull >> (64 - bits_of(type));
    uint64_t size = infinite ? 0 : round_to_steps(value, 0, mode);
    if (overflow == Overflow::Saturate) {
        const uint64_t limit = is_unsigned(type) ? (value.negative ? 0 : mask) : mask / 2 + value.negative;
        if (infinite || size > limit || (value.significand != 0 && value.binade() > 63)) size = limit;
    }
    return (value.negative ? 0 - size : size) & mask;
}

inline uint64_t encode(DType type, const Exact& value, Rounding mode = Rounding::NearestEven,
                       Overflow overflow = Overflow::Ieee) {
    if (is_integer(type)) return encode_integer(type, value, mode, overflow);
    return with_format(type, [&](auto format) -> uint64_t { return format.encode(value, mode, overflow); });
}

namespace simd {

PTOSIM_INLINE Floats from_bf16(Shorts narrow) { return Floats(widen(narrow) << 16); }

PTOSIM_INLINE Floats from_f16(Shorts narrow) {
#if defined(__AVX2__) && defined(__F16C__)
    using Signed = short __attribute__((vector_size(16)));
    return __builtin_ia32_vcvtph2ps256(Signed(narrow));
#else
    const Words wide = widen(narrow);
    const Words code = (wide & 0x7fff) << 13;
    const Words finite = Words(Floats(code) * 0x1p112f);
    const Words special = code | (code > 0x0f800000u ? 0x7fc00000u : 0x7f800000u);
    return Floats((code >= 0x0f800000u ? special : finite) | (wide & 0x8000) << 16);
#endif
}

PTOSIM_INLINE Shorts to_bf16(Floats value, bool ties_away) {
    const Words bits = Words(value);
    const Words rounded = bits + 0x7fff + ((bits >> 16 | uint32_t(ties_away)) & 1);
    return __builtin_convertvector((value != value ? bits | 0x400000 : rounded) >> 16, Shorts);
}

PTOSIM_INLINE Shorts to_f16(Floats value, bool ties_away) {
    // No tie has its lowest bit set, so setting it moves ties outward and changes nothing else.
    if (ties_away) value = value - value == 0 ? Floats(Words(value) | 1) : value;
#if defined(__AVX2__) && defined(__F16C__)
    return Shorts(__builtin_ia32_vcvtps2ph256(value, 0));
#else
    const Words size = Words(value) & 0x7fffffff;
    const Words subnormal = Words(Floats(size) + 0.5f) - 0x3f000000;
    const Words normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const Words special = size > 0x7f800000u ? (size >> 13 & 0x3ff) | 0x7e00 : Words{} + 0x7c00;
    const Words code = size < 0x38800000u ? subnormal : size < 0x47800000u ? normal : special;
    return __builtin_convertvector(code | (Words(value) >> 16 & 0x8000), Shorts);
#endif
}

}  // namespace simd

// The value of each code of a float format of up to 8 bits.
inline const float* decoding_table(DType type) {
    return with_format(type, [](auto format) -> const float* {
        struct Table {
            float values[256];
        };
        static const Table table = [=] {
            Table made;
            for (int code = 0; code < 256; ++code) made.values[code] = format.decode(code);
            return made;
        }();
        return table.values;
    });
}

inline void to_f32(DType type, const void* from, float* to, size_t count) {
    using namespace simd;
    using simd::load, simd::store;
    const auto* bytes = static_cast<const uint8_t*>(from);
    const size_t whole = count - count % kLanes;
    size_t i = 0;
    if (type == DType::F32) {
        __builtin_memmove(to, from, 4 * count);
        return;
    } else if (type == DType::BF16) {
        for (; i < whole; i += kLanes) store(to + i, from_bf16(load<Shorts>(bytes + 2 * i)));
    } else if (type == DType::F16) {
        for (; i < whole; i += kLanes) store(to + i, from_f16(load<Shorts>(bytes + 2 * i)));
    } else if (type == DType::I32) {
        for (; i < whole; i += kLanes) store(to + i, __builtin_convertvector(load<Ints>(bytes + 4 * i), Floats));
    } else if (type == DType::I8) {
        for (; i < count; ++i) to[i] = int8_t(bytes[i]);
    } else if (!is_integer(type) && bits_of(type) <= 8) {
        const float* const values = decoding_table(type);
        if (bits_of(type) == 8) {
            for (; i < count; ++i) to[i] = values[bytes[i]];
        }
        for (; i < count; ++i) to[i] = values[bytes[i / 2] >> (i % 2 * 4) & 0xf];
    }
    for (; i < count; ++i) to[i] = decode_float(type, load_bits(type, from, i));
}

inline void from_f32(DType type, const float* from, void* to, size_t count, Rounding mode = Rounding::NearestEven,
                     Overflow overflow = Overflow::Ieee) {
    using namespace simd;
    using simd::load, simd::store;
    auto* bytes = static_cast<uint8_t*>(to);
    const bool away = mode == Rounding::NearestAway;
    const bool fast = (away || mode == Rounding::NearestEven) && overflow == Overflow::Ieee;
    const size_t whole = fast ? count - count % kLanes : 0;
    size_t i = 0;
    if (type == DType::F32) {
        __builtin_memmove(to, from, 4 * count);
        return;
    } else if (type == DType::BF16) {
        for (; i < whole; i += kLanes) store(bytes + 2 * i, to_bf16(load<Floats>(from + i), away));
    } else if (type == DType::F16) {
        for (; i < whole; i += kLanes) store(bytes + 2 * i, to_f16(load<Floats>(from + i), away));
    }
    for (; i < count; ++i) store_bits(type, to, i, encode(type, exact(double(load<float>(from + i))), mode, overflow));
}

}  // namespace ptosim
