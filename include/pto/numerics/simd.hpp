// Host vectors for instruction bodies. Their width follows the build; no result may depend on it.
#pragma once

#include <cstddef>
#include <cstdint>

#define PTOSIM_INLINE inline __attribute__((always_inline))

namespace ptosim::simd {

#ifdef __AVX2__
inline constexpr size_t kLanes = 8;
#else
inline constexpr size_t kLanes = 4;
#endif

// Copies and the matrix kernel, which deal in whole boxes, use the host's widest vectors.
#ifdef __AVX512F__
inline constexpr size_t kWidestBytes = 64;
#else
inline constexpr size_t kWidestBytes = 4 * kLanes;
#endif

using WidestWords = uint32_t __attribute__((vector_size(kWidestBytes)));
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Words = uint32_t __attribute__((vector_size(4 * kLanes)));
using Shorts = uint16_t __attribute__((vector_size(2 * kLanes)));

template <typename V>
PTOSIM_INLINE V load(const void* from) {
    V value;
    __builtin_memcpy(&value, from, sizeof value);
    return value;
}

template <typename V>
PTOSIM_INLINE void store(void* to, V value) {
    __builtin_memcpy(to, &value, sizeof value);
}

PTOSIM_INLINE Floats splat(float value) { return value - Floats{}; }  // adding zero would lose the sign of -0

// A product that the compiler may not fuse into a later sum, as it would on some hosts and not on others.
template <typename V>
PTOSIM_INLINE V unfused(V product) {
#if defined(__FMA__) || defined(__FMA4__)
    asm("" : "+x"(product));
#elif defined(__aarch64__)
    asm("" : "+w"(product));
#elif !defined(__x86_64__)
    asm("" : "+m"(product));
#endif
    return product;
}

PTOSIM_INLINE Words widen(Shorts narrow) {
#if defined(__AVX2__) && !defined(__clang__)
    using Signed = short __attribute__((vector_size(16)));
    return Words(__builtin_ia32_pmovzxwd256(Signed(narrow)));  // g++ 12 takes four steps for the generic form
#else
    return __builtin_convertvector(narrow, Words);
#endif
}

}  // namespace ptosim::simd
