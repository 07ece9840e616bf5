#ifndef PTOGEN_CONVERSIONS
#define PTOGEN_CONVERSIONS
// The device's compiler has no scalar cast for bf16, or between a float and an unsigned integer.
namespace ptogen {
AICORE inline float FromBf16(bfloat16_t value) { return BitCast<float>(uint32_t(BitCast<uint16_t>(value)) << 16); }
AICORE inline bfloat16_t ToBf16(float value) {
    const uint32_t bits = BitCast<uint32_t>(value);
    const uint32_t rounded = value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
    return BitCast<bfloat16_t>(uint16_t(rounded >> 16));
}
template <typename Float>
AICORE inline Float FromUint64(uint64_t value) {
    return value >> 63 ? 2 * Float(int64_t(value >> 1 | (value & 1))) : Float(int64_t(value));
}
template <typename Float>
AICORE inline uint64_t ToUint64(Float value) {
    return value < 0x1p63f ? uint64_t(int64_t(value)) : uint64_t(int64_t(value - 0x1p63f)) + (1ULL << 63);
}
}  // namespace ptogen
#endif
