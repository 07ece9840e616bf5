#ifndef PTOGEN_BITS
#define PTOGEN_BITS
namespace ptogen {
template <typename T>
AICORE inline int SetBits(T bits) {
    return __builtin_popcountll(bits);
}
template <typename T>
AICORE inline int LeadingZeros(T bits) {
    return int(8 * sizeof(T)) - (bits ? 64 - __builtin_clzll(bits) : 0);
}
template <typename T>
AICORE inline int TrailingZeros(T bits) {
    return bits ? __builtin_ctzll(bits) : int(8 * sizeof(T));
}
template <typename T>
AICORE inline uint64_t Abs(T a) {
    return a < 0 ? 0 - uint64_t(a) : uint64_t(a);
}
template <typename T>
AICORE inline uint64_t Power(T base, T exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    uint64_t result = 1, factor = uint64_t(base);
    for (uint64_t rest = Abs(exponent); rest; rest >>= 1, factor *= factor) result *= rest & 1 ? factor : 1;
    return result;
}
// The upper 64 bits of a 128-bit product.
AICORE inline uint64_t HighProduct(uint64_t a, uint64_t b, bool is_signed) {
    const uint64_t a_low = uint32_t(a), a_high = a >> 32, b_low = uint32_t(b), b_high = b >> 32;
    const uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
    const uint64_t high = a_high * b_high + (middle >> 32) + ((uint32_t(middle) + a_low * b_high) >> 32);
    return is_signed ? high - (a >> 63) * b - (b >> 63) * a : high;
}
}  // namespace ptogen
#endif
