// Transposition of small blocks in host vector registers.
#pragma once

#include <utility>

#include "../numerics/simd.hpp"

namespace ptosim::simd {

// Turns kRows rows of 16 bytes into kCols vectors, each a column. Every 16-byte lane works on a square of its own.
template <typename T>
struct Transposer {
    static constexpr int kCols = 16 / sizeof(T), kRows = sizeof(Floats) / sizeof(T);
    typedef T Lane __attribute__((vector_size(16)));
    typedef T Vector __attribute__((vector_size(sizeof(Floats))));

    Vector columns[kCols];

    PTOSIM_INLINE Transposer(const char* from, int64_t row_bytes) {
        constexpr auto all = std::make_index_sequence<kRows>();
#pragma GCC unroll 16
        for (int i = 0; i < kCols; ++i) columns[i] = load_lanes(from + i * row_bytes, kCols * row_bytes);
#pragma GCC unroll 4
        for (int round = 1; round < kCols; round *= 2) {
            Vector zipped[kCols];
#pragma GCC unroll 16
            for (int i = 0; i < kCols / 2; ++i) {
                zipped[2 * i] = zip<0>(columns[i], columns[i + kCols / 2], all);
                zipped[2 * i + 1] = zip<kCols / 2>(columns[i], columns[i + kCols / 2], all);
            }
#pragma GCC unroll 16
            for (int i = 0; i < kCols; ++i) columns[i] = zipped[i];
        }
    }

    PTOSIM_INLINE void store_to(char* to, int64_t row_bytes) const {
#pragma GCC unroll 16
        for (int i = 0; i < kCols; ++i) store(to + i * row_bytes, columns[i]);
    }

  private:
    PTOSIM_INLINE static Vector load_lanes(const char* from, [[maybe_unused]] int64_t lane_distance) {
#if defined(__AVX2__) && !defined(__clang__)
        using Quad = int __attribute__((vector_size(16)));  // g++ 12 joins generic vectors through memory
        return Vector(__builtin_ia32_vinsertf128_si256(__builtin_ia32_si256_si(load<Quad>(from)),
                                                       load<Quad>(from + lane_distance), 1));
#else
        Lane lanes[kRows / kCols];
        for (int i = 0; i < kRows / kCols; ++i) lanes[i] = load<Lane>(from + i * lane_distance);
        return load<Vector>(lanes);
#endif
    }

    template <int First, size_t... I>
    PTOSIM_INLINE static Vector zip(Vector a, Vector b, std::index_sequence<I...>) {
        return __builtin_shufflevector(a, b, (I / kCols * kCols + I % kCols / 2 + First + I % 2 * kRows)...);
    }
};

// Transposes a packed block of words, on a host that can pick any lanes of two vectors in one step. Each round sorts
// the even words before the odd ones.
template <int Rows, int Cols>
struct WideTransposer {
    static constexpr int kWords = kWidestBytes / 4, kCount = Rows * Cols / kWords;

    WidestWords vectors[kCount];

    PTOSIM_INLINE explicit WideTransposer(const char* from) {
        constexpr auto all = std::make_index_sequence<kWords>();
#pragma GCC unroll 8
        for (int i = 0; i < kCount; ++i) vectors[i] = load<WidestWords>(from + i * kWidestBytes);
#pragma GCC unroll 4
        for (int round = 1; round < Cols; round *= 2) {
            WidestWords sorted[kCount];
#pragma GCC unroll 4
            for (int i = 0; i < kCount / 2; ++i) {
                sorted[i] = unzip<0>(vectors[2 * i], vectors[2 * i + 1], all);
                sorted[kCount / 2 + i] = unzip<1>(vectors[2 * i], vectors[2 * i + 1], all);
            }
#pragma GCC unroll 8
            for (int i = 0; i < kCount; ++i) vectors[i] = sorted[i];
        }
    }

  private:
    template <int First, size_t... I>
    PTOSIM_INLINE static WidestWords unzip(WidestWords a, WidestWords b, std::index_sequence<I...>) {
        return __builtin_shufflevector(a, b, (2 * I + First)...);
    }
};

// Writes the `cols` columns of a block as rows.
template <typename T>
PTOSIM_INLINE void transpose(char* to, int64_t to_row_bytes, const char* from, int64_t from_row_bytes, int rows,
                             int cols) {
    using Block = Transposer<T>;
    constexpr int64_t size = sizeof(T);
    if (rows % Block::kRows == 0 && cols % Block::kCols == 0) {
        for (int r = 0; r < rows; r += Block::kRows) {
            for (int c = 0; c < cols; c += Block::kCols) {
                Block(from + r * from_row_bytes + c * size, from_row_bytes)
                    .store_to(to + c * to_row_bytes + r * size, to_row_bytes);
            }
        }
        return;
    }
    for (int r = 0; r < rows; ++r) {
        for (int c = 0; c < cols; ++c) {
            store(to + c * to_row_bytes + r * size, load<T>(from + r * from_row_bytes + c * size));
        }
    }
}

// A packed square whose rows are 32 bytes.
template <typename T>
PTOSIM_INLINE void transpose_box(char* to, const char* from) {
    if constexpr (kWidestBytes == 64 && sizeof(T) == 4) {
        const WideTransposer<8, 8> box(from);
#pragma GCC unroll 4
        for (int i = 0; i < box.kCount; ++i) store(to + i * kWidestBytes, box.vectors[i]);
    } else {
        transpose<T>(to, 32, from, 32, 32 / sizeof(T), 32 / sizeof(T));
    }
}

}  // namespace ptosim::simd
