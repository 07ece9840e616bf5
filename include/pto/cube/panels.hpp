// The host's matrix kernel. L0C keeps 16 columns side by side, so the right operand is taken 16 columns at a time.
#pragma once

#include "../memory/lookahead.hpp"
#include "../memory/transpose.hpp"
#include "../memory/windows.hpp"
#include "../numerics/convert.hpp"

namespace ptosim::panels {

// As many rows at once as leave their sums in registers.
#if defined(__AVX512F__)
constexpr int kLanes = 16, kRowsAtOnce = 16;
#elif defined(__AVX2__)
constexpr int kLanes = 8, kRowsAtOnce = 6;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kRowsAtOnce = 4;
#else
constexpr int kLanes = 4, kRowsAtOnce = 2;
#endif
using Floats = float __attribute__((vector_size(4 * kLanes)));

// Rows of floats, still in their boxes: `run` values of k lie side by side, and the next run is `run_stride` further.
struct LeftRows {
    const float* data;
    int64_t run, run_stride;
};

// out[r][0..16) (+)= sum over k of left[r][k] * panel[k][0..16). Each sum goes through k in order.
template <int Rows>
PTOSIM_INLINE void multiply_rows(float* out, LeftRows left, const float* panel, int64_t k, bool accumulates) {
    constexpr int kParts = 16 / kLanes;
    Floats sums[Rows][kParts] = {};
    for (; k > 0; k -= left.run, left.data += left.run_stride) {
        const float *value = left.data, *end = value + (k < left.run ? k : left.run);
        for (; value != end; ++value, panel += 16) {
#pragma GCC unroll 16
            for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
                for (int p = 0; p < kParts; ++p)
                    sums[r][p] += value[r * left.run] * simd::load<Floats>(panel + p * kLanes);
            }
        }
    }
#pragma GCC unroll 16
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (int p = 0; p < kParts; ++p) {
            float* place = out + r * 16 + p * kLanes;
            simd::store(place, accumulates ? simd::load<Floats>(place) + sums[r][p] : sums[r][p]);
        }
    }
}

// In groups of nearly equal size, since a small last group would wait on its own sums.
template <int Rows = 16>
PTOSIM_INLINE void multiply_box(float* out, LeftRows left, const float* panel, int64_t k, bool accumulates,
                                Lookahead& lookahead) {
    constexpr int kGroups = (Rows + kRowsAtOnce - 1) / kRowsAtOnce, kNow = (Rows + kGroups - 1) / kGroups;
    lookahead.fetch(2 * kNow * k);  // a box of 16 rows uses up a 16-bit panel
    multiply_rows<kNow>(out, left, panel, k, accumulates);
    if constexpr (Rows > kNow) {
        left.data += kNow * left.run;
        multiply_box<Rows - kNow>(out + kNow * 16, left, panel, k, accumulates, lookahead);
    }
}

// Calls `use(i, first, words)` with word i of the 16 lines of a box, from line `first` on.
template <typename Use>
PTOSIM_INLINE void for_each_column(const char* box, Use use) {
#if defined(__AVX512F__)
    const simd::WideTransposer<16, 8> block(box);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) use(i, 0, block.vectors[i]);
#else
    using Block = simd::Transposer<uint32_t>;
#pragma GCC unroll 4
    for (int line = 0; line < 16; line += Block::kRows) {
#pragma GCC unroll 2
        for (int word = 0; word < 8; word += Block::kCols) {
            const Block block(box + 32 * line + 4 * word, 32);
#pragma GCC unroll 4
            for (int i = 0; i < Block::kCols; ++i) use(word + i, line, block.columns[i]);
        }
    }
#endif
}

// Columns `first` to `first + 16` of a ZN matrix as floats, row after row. A pair of bf16 is one word, so
// transposing words and then splitting them halves the shuffles.
inline void unpack_panel(float* panel, const Matrix& right, DType type, int32_t first) {
    const int32_t depth = right.box_rows;
    const char* box = static_cast<const char*>(right.data) + 32 * first;
    for (int32_t k = 0; k < right.rows; k += depth, box += 32 * right.full_cols, panel += 16 * depth) {
        if (type == DType::F32) {
            for_each_column(box, [=](int i, int n, auto words) { simd::store(panel + i * 16 + n, words); });
        } else if (type == DType::BF16) {
            for_each_column(box, [=](int i, int n, auto pairs) {
                simd::store(panel + 2 * i * 16 + n, pairs << 16);
                simd::store(panel + (2 * i + 1) * 16 + n, pairs & 0xffff0000);
            });
        } else {
            alignas(64) float wide[16 * 64];
            to_f32(type, box, wide, 16 * depth);
            simd::transpose<uint32_t>(reinterpret_cast<char*>(panel), 64, reinterpret_cast<char*>(wide), 4 * depth, 16,
                                      depth);
        }
    }
}

}  // namespace ptosim::panels
