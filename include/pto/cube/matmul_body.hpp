// What the cube unit reads and computes. It is told m, k and n but no strides, so it takes every tile as packed.
#pragma once

#include "../common/constants.hpp"
#include "panels.hpp"
#include "phases.hpp"
#include "product.hpp"

namespace ptosim {
namespace matmul {

using Start = Product::Start;

constexpr int32_t kMaxSize = 4095;

struct Operands {
    Matrix acc, left, right, left_scales, right_scales;
    DType left_type, right_type;
    Product product;
    int32_t dropped_bits;  // by the TF32 mode
};

inline void round_to_tf32(float* values, int64_t count, const Operands& in) {
    const uint32_t unit = 1u << in.dropped_bits, ties_away = in.product.control >> pto::MAD_ROUND_MODE_BIT & 1;
    for (int64_t i = 0; i < count; ++i) {
        const uint32_t bits = bit_cast<uint32_t>(values[i]);
        const uint32_t rounded = bits + unit / 2 - 1 + ((bits >> in.dropped_bits | ties_away) & 1);
        if (values[i] == values[i]) values[i] = bit_cast<float>(rounded & (0 - unit));
    }
}

// Up to 16 rows, from `row`, times the panel, over `count` values of k from `first`.
inline void multiply(float* out, const Operands& in, const float* left, const float* panel, int32_t row, int32_t first,
                     int32_t count, bool accumulates) {
    const Matrix& shape = in.left;
    const float* start = left + shape.offset(row, first);
    panel += 16 * first;
    if (in.product.single_row) return panels::multiply_rows<1>(out, {start, count, 0}, panel, count, accumulates);
    const int64_t run = shape.box_cols, run_stride = run * (shape.order == Order::ZZ ? 16 : shape.full_rows);
    Lookahead& lookahead = Lookahead::of_this_thread();
    // With a constant run, rows are addressed by constants.
    if (run == 8) return panels::multiply_box(out, {start, 8, run_stride}, panel, count, accumulates, lookahead);
    if (run == 16) return panels::multiply_box(out, {start, 16, run_stride}, panel, count, accumulates, lookahead);
    panels::multiply_box(out, {start, run, run_stride}, panel, count, accumulates, lookahead);
}

// Sums of 1024 products of bytes are exact in a float, so integers use the same kernel, a stretch of k at a time.
inline void add_integer_box(uint32_t* out, const Operands& in, const float* left, const float* panel, int32_t row) {
    for (int32_t first = 0; first < in.left.cols; first += 1024) {
        float sums[256];
        multiply(sums, in, left, panel, row, first, smaller(1024, in.left.cols - first), false);
        for (int32_t i = 0; i < 16 * smaller(16, in.left.rows); ++i) out[i] += uint32_t(int32_t(sums[i]));
    }
}

// Each 32 values of k share a scale on either side. A box of scales holds a pair for each of 16 rows or columns.
inline void add_scaled_box(float* out, const Operands& in, const float* left, const float* panel, int32_t row,
                           int32_t col) {
    const float* const values = decoding_table(DType::E8M0);
    const auto* left_scales = static_cast<const uint8_t*>(in.left_scales.data) + in.left_scales.offset(row, 0);
    const auto* right_scales = static_cast<const uint8_t*>(in.right_scales.data) + in.right_scales.offset(0, col);
    for (int32_t first = 0; first < in.left.cols; first += 32) {
        const int32_t group = first / 32, place = group / 2 * 32 + group % 2;
        float sums[256];
        double right_scale[16];
        multiply(sums, in, left, panel, row, first, smaller(32, in.left.cols - first), false);
        for (int32_t c = 0; c < 16; ++c) right_scale[c] = values[right_scales[place + 2 * c]];
        for (int32_t r = 0; r < smaller(16, in.left.rows); ++r) {
            const double left_scale = values[left_scales[in.product.single_row ? group : place + 2 * r]];
            for (int32_t c = 0; c < 16; ++c) out[16 * r + c] += float(sums[16 * r + c] * left_scale * right_scale[c]);
        }
    }
}

inline void compute(const Operands& in) {
    const Product& product = in.product;
    alignas(64) float wide_left[2 * capacity(Arch::A5, Space::L0A)];
    alignas(64) float panel[16 * (kMaxSize + 1)];
    const float* left = static_cast<const float*>(in.left.data);
    if (in.left_type != DType::F32 || in.dropped_bits) {
        const int64_t count = in.left.offset(in.left.rows - 1, in.left.cols - 1) + 1;
        to_f32(in.left_type, in.left.data, wide_left, count);
        if (in.dropped_bits) round_to_tf32(wide_left, count, in);
        left = wide_left;
    }
    const bool plain = !product.scaled && in.left_type != DType::I8;
    for (int32_t col = 0; col < in.acc.cols; col += 16) {
        panels::unpack_panel(panel, in.right, in.right_type, col);
        if (in.dropped_bits) round_to_tf32(panel, 16 * in.right.rows, in);
        float* strip = static_cast<float*>(in.acc.data) + col * in.acc.full_rows;
        if (product.start == Start::Bias) {
            for (int32_t r = 0; r < in.acc.rows; ++r)
                __builtin_memcpy(strip + 16 * r, advanced(product.bias, col, 32), 64);
        } else if (product.start == Start::Zero && !plain) {
            __builtin_memset(strip, 0, 64 * in.acc.rows);
        }
        for (int32_t row = 0; row < in.acc.rows; row += 16) {
            float* box = strip + 16 * row;
            if (plain) {
                multiply(box, in, left, panel, row, 0, in.left.cols, product.start != Start::Zero);
            } else if (product.scaled) {
                add_scaled_box(box, in, left, panel, row, col);
            } else {
                add_integer_box(reinterpret_cast<uint32_t*>(box), in, left, panel, row);
            }
        }
    }
}

// A tile that is not compact was filled in its declared shape, which the cube unit never learns.
inline void check_packing(const char* name, const TileDesc& tile, const Matrix& packed) {
    if (tile.compact == pto::CompactMode::Normal || tile.element_bits <= 8) return;
    const bool differs = packed.order == Order::NZ
                             ? packed.full_rows != tile.full_rows && packed.cols > packed.box_cols
                             : packed.full_cols != tile.full_cols && packed.rows > packed.box_rows;
    if (differs) {
        device_limit(true,
                     "the %s tile is laid out as %d by %d but is read as packed to its valid %d by %d; give it "
                     "CompactMode::Normal",
                     name, tile.full_rows, tile.full_cols, tile.rows, tile.cols);
    }
}

}  // namespace matmul

PTOSIM_BODY void issue_matmul(const TileDesc& acc, const TileDesc& left, const TileDesc& right,
                              const Product& product) {
    using namespace matmul;
    const bool a5 = arch() == Arch::A5, single_row = product.single_row;
    const int32_t m = single_row ? 1 : left.rows, k = single_row && !product.scaled ? right.rows : left.cols,
                  n = right.cols;
    if (m == 0 || k == 0 || n == 0) return;
    if (m < 0 || k < 0 || n < 0 || m > kMaxSize || k > kMaxSize || n > kMaxSize) {
        return fault(Fault::InvalidArgument, "m, k and n are %d, %d and %d, but each must be from 1 to %d", m, k, n,
                     kMaxSize);
    }
    const int32_t bits = left.element_bits, rows = single_row ? 1 : round_up(m, 16), cols = round_up(n, 16);
    const int32_t packed_k = round_up(k, product.k_aligned ? 16 : block_elements(bits));
    const bool tf32 = product.control >> pto::MAD_MODE_BIT & 1;
    Operands in{{acc.data, rows, cols, round_up(m, 16), cols, 32, Order::NZ, 16, 16},
                matrix_at(left.data,
                          single_row ? Order::ND
                          : a5       ? Order::NZ
                                     : Order::ZZ,
                          rows, k, a5 && !single_row ? rows : packed_k, bits),
                matrix_at(right.data, Order::ZN, k, cols, cols, bits),
                {},
                {},
                left.dtype,
                right.dtype,
                product,
                !tf32 ? 0
                : a5  ? 13
                      : 12};
    if (!single_row) check_packing("Left", left, in.left);
    check_packing("Right", right, in.right);

    Instruction instruction(Pipe::M);
    instruction.reads(in.left, Flow::Row).reads(in.right, Flow::Column);
    if (product.start == Start::Accumulator) instruction.reads(in.acc);
    if (product.start == Start::Bias) instruction.reads(rows_at(product.bias, 1, cols, cols, 32), Flow::Column);
    if (product.scaled) {
        const int32_t groups = (k + 31) / 32, pitch = round_up(groups, 2);
        in.left_scales = {on_chip(Space::ScaleLeft, address_of(left.data) / 16),
                          rows,
                          groups,
                          rows,
                          pitch,
                          8,
                          single_row ? Order::ND : Order::ZZ,
                          16,
                          2};
        in.right_scales = {
            on_chip(Space::ScaleRight, address_of(right.data) / 16), groups, cols, pitch, cols, 8, Order::NN, 2, 16};
        instruction.reads(in.left_scales, Flow::Row).reads(in.right_scales, Flow::Column);
    }
    if (product.phase == pto::AccPhase::Final) phases::finish(in.acc);
    instruction.has_phase(product.phase != pto::AccPhase::Unspecified);
    instruction.writes(in.acc).multiplies(m, k, n, bits).issue<compute>(in);
}

}  // namespace ptosim
