// TQUANT to MXFP8 and MXFP4: each group of 32 values shares a power of two, stored as E8M0.
#pragma once

#include "steps.hpp"

namespace ptosim::vec::microscaling {

inline constexpr int32_t kGroup = 32;
inline constexpr uint32_t kNaNExponent = 0xff;

// With every operand shaped to what is touched; the three results have one element for each group.
struct Plan {
    Microscaling request;
    int32_t valid_cols;  // beyond them a 16-bit source counts as zero
    bool down_columns() const { return request.grouping != Grouping::AlongRows; }
};

// The OCP rule drops the format's own largest exponent from the group's; the other rounds max / largest up.
inline uint32_t shared_exponent(const Microscaling& request, float largest) {
    if (largest != largest) return kNaNExponent;
    if (!request.rounds_scale_up) {
        const uint32_t own = request.four_bit ? 2 : 8;
        return larger(bit_cast<uint32_t>(largest) >> 23, own) - own;
    }
    const uint32_t bits = bit_cast<uint32_t>(largest * (request.four_bit ? 1.0f / 6 : 1.0f / 448));
    return smaller((bits >> 23) + ((bits & 0x7fffff) != 0 && bits > 0x400000), 0xfeu);
}

inline uint64_t encode_scaled(const Microscaling& request, float value) {
    if (value != value) return request.four_bit ? E2M1Format::kLargest : 0x7f;
    return encode(request.dst.dtype, exact(value), Rounding::NearestEven, Overflow::Saturate);
}

inline uint8_t* exponent_place(const Microscaling& request, int32_t row, int32_t col) {
    const bool interleaved = request.grouping == Grouping::DownColumnsInterleaved;
    return interleaved ? request.exponents.at(row / 2, 2 * col + row % 2) : request.exponents.at(row, col);
}

// Calls `use(row, col, i)` for the elements of one group that lie in the source.
template <typename Use>
void each_member(const Plan& plan, int32_t group_row, int32_t group_col, Use use) {
    for (int32_t i = 0; i < kGroup; ++i) {
        const int32_t row = plan.down_columns() ? group_row * kGroup + i : group_row,
                      col = plan.down_columns() ? group_col : group_col * kGroup + i;
        if (row < plan.request.src.rows && col < plan.request.src.cols) use(row, col, i);
    }
}

inline bool is_padding(const Plan& plan, int32_t col) { return col % plan.request.src.stride >= plan.valid_cols; }

inline void quantize_group(const Plan& plan, int32_t group_row, int32_t group_col) {
    const Microscaling& request = plan.request;
    const DType type = request.src.dtype;
    float values[kGroup] = {};
    uint32_t largest_bits = 0;
    each_member(plan, group_row, group_col, [&](int32_t row, int32_t col, int32_t i) {
        if (!is_padding(plan, col)) values[i] = decode_float(type, bits_at(request.src, row, col));
        largest_bits = larger(largest_bits, bit_cast<uint32_t>(values[i]) & INT32_MAX);
    });
    const float largest = bit_cast<float>(largest_bits);
    const uint32_t exponent = shared_exponent(request, largest);
    const float scale = exponent == kNaNExponent ? __builtin_nanf("") : power_of_two(127 - int(exponent));
    each_member(plan, group_row, group_col, [&](int32_t row, int32_t col, int32_t i) {
        set_bits(request.dst, row, col, encode_scaled(request, values[i] * scale));
    });
    *exponent_place(request, group_row, group_col) = uint8_t(exponent);
    // For 16-bit sources the device keeps scales, and under the OCP rule maxima, as bf16.
    const DType scale_type = type == DType::F32 ? type : DType::BF16;
    set_bits(request.maxima, group_row, group_col,
             encode(request.rounds_scale_up ? type : scale_type, exact(largest), Rounding::Truncate));
    set_bits(request.scales, group_row, group_col, encode(scale_type, exact(scale)));
}

// Boxes of 16 rows by 2 exponents, as a matmul's left scale takes them.
inline void box_exponents(const Plan& plan) {
    const Microscaling& request = plan.request;
    const Grid& exponents = request.exponents;
    const int32_t cols = ceil_div(request.src.stride, kGroup);
    const Matrix boxes{nullptr, 0, 0, 0, round_up(cols, 2), 8, Order::ZZ, 16, 2};
    for (int32_t i = 0; i < exponents.rows * exponents.cols; ++i) {
        const int64_t place = boxes.offset(i / cols, i % cols);
        if (place < request.boxed_exponents.span()) {
            request.boxed_exponents.data[place] = *exponents.at(i / exponents.cols, i % exponents.cols);
        }
    }
}

inline void quantize(const Plan& plan) {
    const Grid& groups = plan.request.maxima;
    for (int32_t row = 0; row < groups.rows; ++row) {
        for (int32_t col = 0; col < groups.cols; ++col) quantize_group(plan, row, col);
    }
    if (!plan.request.boxed_exponents.empty()) box_exponents(plan);
}

inline void follow(const Plan& plan) {
    const Microscaling& request = plan.request;
    const auto size = size_t(request.src.element_bytes());
    for (int32_t group_row = 0; group_row < request.maxima.rows; ++group_row) {
        for (int32_t group_col = 0; group_col < request.maxima.cols; ++group_col) {
            bool sound = true;
            each_member(plan, group_row, group_col, [&](int32_t row, int32_t col, int32_t) {
                sound &= is_padding(plan, col) || is_written(request.src.at(row, col), size);
            });
            each_member(plan, group_row, group_col,
                        [&](int32_t row, int32_t col, int32_t) { set_written(request.dst.at(row, col), 1, sound); });
            set_written(exponent_place(request, group_row, group_col), 1, sound);
            set_written(request.maxima.at(group_row, group_col), size, sound);
            set_written(request.scales.at(group_row, group_col), size, sound);
        }
    }
}

inline Plan plan_of(const Microscaling& given) {
    Plan plan{given, given.src.dtype == DType::F32 ? given.src.stride : given.src.cols};
    Microscaling& request = plan.request;
    Grid& src = request.src;
    const int32_t stride = src.stride;
    // With one row of exponents, the groups run on through the whole width of every row.
    const bool flat = !plan.down_columns() && given.exponents.rows == 1;
    if (flat) src = src.shaped(1, src.rows * stride);
    if (!flat && !plan.down_columns()) src.cols = smaller(round_up(src.cols, kGroup), stride);
    const int32_t dst_stride = plan.down_columns() && !given.four_bit ? given.dst.stride : stride;
    request.dst = {given.dst.data, src.rows, src.cols, flat ? src.cols : dst_stride,
                   given.four_bit ? DType::E2M1 : DType::E4M3};

    const int32_t rows = plan.down_columns() ? ceil_div(src.rows, kGroup) : src.rows,
                  cols = plan.down_columns() ? src.cols : ceil_div(src.cols, kGroup);
    const int32_t group_stride = plan.down_columns() ? stride : cols;
    request.maxima = {given.maxima.data, rows, cols, group_stride, src.dtype};
    request.scales = {given.scales.data, rows, cols, group_stride, src.dtype};
    request.exponents = {given.exponents.data, rows, cols,
                         flat || plan.down_columns() ? group_stride : given.exponents.stride};
    if (given.grouping == Grouping::DownColumnsInterleaved) {
        request.exponents = {given.exponents.data, ceil_div(rows, 2), 2 * cols, given.exponents.stride};
    }
    return plan;
}

}  // namespace ptosim::vec::microscaling

namespace ptosim::vec {

PTOSIM_BODY void issue_microscaling(const Microscaling& given) {
    if (has_no_work(given.src)) return;
    const microscaling::Plan plan = microscaling::plan_of(given);
    const Microscaling& request = plan.request;
    Instruction step(Pipe::V);
    step.reads(request.src.rows == 1 ? request.src.flat(request.src.cols) : request.src, Flow::All)
        .writes(request.dst)
        .writes(request.exponents)
        .writes(request.maxima)
        .writes(request.scales);
    if (!request.boxed_exponents.empty()) step.fills(request.boxed_exponents);
    step.costs(Work::Convert, 4 * given.src.repeats(), 3)
        .follows<microscaling::follow>(plan)
        .issue<microscaling::quantize>(plan);
}

}  // namespace ptosim::vec
