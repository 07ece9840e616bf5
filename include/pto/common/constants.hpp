// Sizes that kernels may name, and pad values.
#pragma once

#include "../../../sim/hardware.hpp"
#include "type.hpp"

namespace pto {

constexpr int DYNAMIC = -1;

constexpr int BLOCK_BYTE_SIZE = 32, C0_SIZE_BYTE = 32, CUBE_BLOCK_SIZE = 512, FIXP_BURST_UNIT_LEN = 64;
constexpr int BLOCK_LEN = 16, FRACTAL_NZ_ROW = 16, FRACTAL_ZZ_ROW = 16, ACC_C0_SIZE = 16;
constexpr uint32_t SHIFT_BLOCK_LEN = 4, SHIFT_BLOCK_BYTE = 5, SHIFT_FRACTAL_BYTE = 9, B4_C0_SIZE = 64;
constexpr int REPEAT_BYTE = 256, REPEAT_MAX = 255, REPEAT_STRIDE_MAX = 255;
constexpr uint64_t BLOCK_MAX_PER_REPEAT = 8, MASK_LEN = 64;
constexpr int MX_ROW_LEN = 16, MX_COL_LEN = 2, MX_BLOCK_SIZE = 32;
constexpr int HIF4_ROW_LEN = 16, HIF4_COL_LEN = 4, HIF4_BLOCK_SIZE = 64;
constexpr int MAD_MODE_BIT = 46, MAD_ROUND_MODE_BIT = 47;

// The part of UB that some A2/A3 instructions overwrite unasked.
constexpr uint32_t TMP_UB_OFFSET = ptosim::kScratchAddress, TMP_UB_SIZE = ptosim::kScratchBytes;

namespace TileConfig {
constexpr int alignedSize = 32;
constexpr int fixedRowSize = 16, fixedColSize = 16, fixedMxRowSize = 16, fixedMxColSize = 2;
constexpr int fractalABSize = 512, fractalCSize = 1024, fractalMxSize = 32;
}  // namespace TileConfig

constexpr int32_t CeilDivision(int32_t value, int32_t unit) { return unit == 0 ? 0 : (value + unit - 1) / unit; }
constexpr uint32_t CeilAlignment(uint32_t value, uint32_t unit) {
    return unit == 0 ? 0 : (value + unit - 1) / unit * unit;
}

// A custom pad value carries the element's bits below `PadValue::CustomBase`.
constexpr bool isCustomPadValue(PadValue pad) { return pad >= PadValue::CustomBase; }
constexpr uint32_t getCustomPadBits(PadValue pad) { return static_cast<uint32_t>(pad); }

template <typename T>
constexpr PadValue PadValueCustom(T value) {
    static_assert(sizeof(T) <= 4, "PadValueCustom: a pad value has at most 32 bits");
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>;
    return PadValue{static_cast<uint64_t>(PadValue::CustomBase) | __builtin_bit_cast(Bits, value)};
}
constexpr PadValue PadValueCustom16(uint16_t bits) { return PadValueCustom(bits); }

template <auto Value>
inline constexpr PadValue PadCustom =
    PadValueCustom(static_cast<std::conditional_t<std::is_integral_v<decltype(Value)>, uint32_t, float>>(Value));

namespace detail {

// The bits of one padding element. The device pads 64-bit types and the small floats with zero for Max and Min.
template <typename T>
constexpr uint32_t pad_bits(PadValue pad) {
    constexpr uint32_t ones = sizeof(T) >= 4 ? ~0u : (1u << (8 * sizeof(T) % 32)) - 1;
    constexpr uint32_t sign = ones ^ (ones >> 1);
    if (isCustomPadValue(pad)) return getCustomPadBits(pad) & ones;
    if (pad == PadValue::Null || pad == PadValue::Zero || sizeof(T) == 8) return 0;
    const bool largest = pad == PadValue::Max;
    if (std::is_integral_v<T>) return std::is_signed_v<T> ? (largest ? ones >> 1 : sign) : (largest ? ones : 0);
    const uint32_t infinity = std::is_same_v<T, float>        ? 0x7f800000
                              : std::is_same_v<T, half>       ? 0x7c00
                              : std::is_same_v<T, bfloat16_t> ? 0x7f80
                                                              : 0;
    return largest || infinity == 0 ? infinity : infinity | sign;
}

}  // namespace detail

template <typename TileData>
constexpr uint32_t GetPadValue() {
    return detail::pad_bits<typename TileData::DType>(TileData::PadVal);
}

}  // namespace pto
