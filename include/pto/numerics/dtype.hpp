// The element type as a run-time value, which lets one instruction body serve every tile.
#pragma once

#include "scalars.hpp"

namespace pto {
struct int4b_t;  // each instruction library defines its own
}

namespace ptosim {

enum class DType : uint8_t {
    I4,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F16,
    BF16,
    E4M3,
    E5M2,
    HiF8,
    E8M0,
    E2M1,
    E1M2,
    Other
};

template <typename T>
constexpr DType find_dtype() {
    if constexpr (std::is_integral_v<T>) {
        return DType(int(DType::I8) + 2 * __builtin_ctz(sizeof(T)) + std::is_unsigned_v<T>);
    }
    return std::is_same_v<T, float>             ? DType::F32
           : std::is_same_v<T, half>            ? DType::F16
           : std::is_same_v<T, bfloat16_t>      ? DType::BF16
           : std::is_same_v<T, float8_e4m3_t>   ? DType::E4M3
           : std::is_same_v<T, float8_e5m2_t>   ? DType::E5M2
           : std::is_same_v<T, hifloat8_t>      ? DType::HiF8
           : std::is_same_v<T, float8_e8m0_t>   ? DType::E8M0
           : std::is_same_v<T, float4_e2m1x2_t> ? DType::E2M1
           : std::is_same_v<T, float4_e1m2x2_t> ? DType::E1M2
           : std::is_same_v<T, pto::int4b_t>    ? DType::I4
                                                : DType::Other;
}

template <typename T>
inline constexpr DType dtype_of = find_dtype<std::remove_cv_t<T>>();

constexpr bool is_integer(DType type) { return type <= DType::U64; }
constexpr bool is_floating(DType type) { return type >= DType::F32 && type != DType::Other; }
constexpr bool is_unsigned(DType type) { return type != DType::I4 && is_integer(type) && int(type) % 2 == 0; }
constexpr bool is_packed(DType type) { return type == DType::I4 || type == DType::E2M1 || type == DType::E1M2; }

inline constexpr uint8_t kElementBits[] = {4, 8, 8, 16, 16, 32, 32, 64, 64, 32, 16, 16, 8, 8, 8, 8, 4, 4, 8};
constexpr int bits_of(DType type) { return kElementBits[int(type)]; }

// sizeof the C++ type, so 1 for a packed pair.
constexpr int size_of(DType type) { return (bits_of(type) + 7) / 8; }

// A type of that width, for moving bits about.
constexpr DType raw_type(int bits) {
    return bits == 4    ? DType::I4
           : bits == 8  ? DType::U8
           : bits == 16 ? DType::U16
           : bits == 32 ? DType::U32
                        : DType::U64;
}

constexpr const char* name_of(DType type) {
    constexpr const char* kNames[] = {"i4",   "i8",     "u8",     "i16",    "u16",  "i32",    "u32",
                                      "i64",  "u64",    "f32",    "f16",    "bf16", "f8e4m3", "f8e5m2",
                                      "hif8", "f8e8m0", "f4e2m1", "f4e1m2", "other"};
    return kNames[int(type)];
}

// A set of types as a bit mask, for saying which ones an instruction takes.
using DTypeSet = uint32_t;

template <typename... T>
inline constexpr DTypeSet dtype_set = (0u | ... | (1u << int(dtype_of<T>)));

constexpr bool contains(DTypeSet set, DType type) { return set >> int(type) & 1; }

}  // namespace ptosim
