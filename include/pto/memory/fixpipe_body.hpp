// Everything that leaves L0C: where it goes, and how it is scaled and narrowed on the way.
#pragma once

#include "../cube/phases.hpp"
#include "../numerics/convert.hpp"
#include "entry_points.hpp"
#include "slices.hpp"

namespace ptosim {
namespace fixpipe {

using pto::Layout;
using Scaling = Fixpipe::Scaling;

struct Drain {
    Matrix to, from;
    DType to_type, from_type;
    Fixpipe options;
};

constexpr int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return value < low ? low : value > high ? high : value;
}

// A scale word holds a 19-bit float in bits 13 to 31, a shift less one in 32 to 35, a signed offset in 37 to 45, and in
// bit 46 whether an 8-bit result is signed.
inline uint64_t quantise(uint32_t bits, uint64_t word, const Drain& drain) {
    const bool relu = drain.options.relu;
    if (drain.to_type == DType::I16) {
        return clamp(int32_t(bits) >> ((word >> 32 & 15) + 1), relu ? 0 : INT16_MIN, INT16_MAX);
    }
    float value = decode_float(drain.from_type, bits) * bit_cast<float>(uint32_t(word) & 0xffffe000);
    if (relu && value <= 0) value = 0;
    if (!is_integer(drain.to_type)) {
        const bool saturates = drain.to_type != DType::F32 && value - value == 0;
        return encode(drain.to_type, exact(double(value)),
                      drain.to_type == DType::HiF8 ? Rounding::NearestAway : Rounding::NearestEven,
                      saturates ? Overflow::Saturate : Overflow::Ieee);
    }
    const int16_t rounded = encode(DType::I16, exact(double(value)), Rounding::NearestEven, Overflow::Saturate);
    const int64_t shifted = clamp(rounded, -256, 255) + (int64_t(word << 18) >> 55);
    return word >> 46 & 1 ? clamp(shifted, INT8_MIN, INT8_MAX) : clamp(shifted, 0, UINT8_MAX);
}

// In place: the results are never wider than the accumulators.
inline void convert_row(uint32_t* row, int32_t count, const Drain& drain) {
    const Fixpipe& options = drain.options;
    if (options.scaling != Scaling::None) {
        for (int32_t c = 0; c < count; ++c) {
            const uint64_t word =
                options.scaling == Scaling::Scalar ? options.scalar : load_bits(DType::U64, options.per_column, c);
            store_bits(drain.to_type, row, c, quantise(simd::load<uint32_t>(row + c), word, drain));
        }
        return;
    }
    if (options.relu) {
        const uint32_t most_negative = drain.from_type == DType::F32 ? 0xff800000 : 0xffffffff;
        for (int32_t c = 0; c < count; ++c) row[c] = row[c] >= 0x80000000 && row[c] <= most_negative ? 0 : row[c];
    }
    if (size_of(drain.to_type) == 2) from_f32(drain.to_type, reinterpret_cast<const float*>(row), row, count);
}

inline void run(const Drain& drain) {
    const Fixpipe& options = drain.options;
    Matrix from = drain.from;
    uint32_t staged[capacity(Arch::A5, Space::L0C) / 4];
    if (options.relu || options.scaling != Scaling::None || size_of(drain.to_type) != 4) {
        from = rows_at(staged, from.rows, from.cols, from.cols, 32);
        copy_window(from, drain.from);
        for (int32_t r = 0; r < from.rows; ++r) convert_row(staged + r * from.cols, from.cols, drain);
        from = rows_at(staged, from.rows, from.cols, from.cols * 4 / size_of(drain.to_type), drain.to.element_bits);
    }
    options.atomic ? combine_window(drain.to, from, drain.to_type) : copy_window(drain.to, from);
}

inline void issue(const Drain& drain, const Operand& target) {
    const Fixpipe& options = drain.options;
    if (is_empty(drain.to)) return;
    if (int64_t{drain.from.rows} * drain.from.cols * 4 > capacity(arch(), Space::L0C)) {
        return fault(Fault::OutOfBounds, "%d by %d accumulators do not fit in L0C", drain.from.rows, drain.from.cols);
    }
    if (options.phase != pto::STPhase::Unspecified) phases::take(drain.from, options.phase);
    Instruction instruction(Pipe::FIX);
    instruction.reads(drain.from);
    if (options.scaling == Scaling::PerColumn) {
        instruction.reads(rows_at(const_cast<void*>(options.per_column), 1, drain.to.cols, drain.to.cols, 64),
                          Flow::Column);
    }
    options.atomic ? instruction.adds_atomically(target) : instruction.writes(target);
    instruction.has_phase(options.phase != pto::STPhase::Unspecified).issue<run>(drain);
}

// L0C holds boxes of 16 by 16 whatever the tile's type says.
inline Matrix accumulators(const TileDesc& acc, bool packed) {
    return {acc.data,  acc.rows, acc.cols, packed ? round_up(acc.rows, 16) : acc.full_rows, acc.full_cols, 32,
            Order::NZ, 16,       16};
}

inline Matrix destination_in(const ViewDesc& view, int32_t rows, int32_t cols) {
    const int64_t *shape = view.shape, *stride = view.stride;
    const int32_t bits = bits_of(view.dtype);
    const auto strips = [&](int64_t pitch, int64_t width) {
        Matrix matrix = matrix_at(view.data, Order::NZ, rows, cols, pitch, bits);
        matrix.box_cols = width;
        return matrix;
    };
    switch (view.layout) {
        case Layout::NZ:
            return strips(shape[2] * shape[3], shape[4]);
        case Layout::NC1HWC0:
            return strips(shape[0] * stride[1] / stride[3], shape[4]);
        case Layout::NDC1HWC0:
            return strips(shape[0] * stride[2] / stride[4], view.dtype == DType::I32 ? 16 : block_elements(bits));
        case Layout::NCHW:
            return matrix_at(view.data, Order::DN, rows, cols, stride[2], bits);
        case Layout::NCDHW:
            return matrix_at(view.data, Order::DN, rows, cols, stride[1], bits);
        default:
            return rows_at(view.data, rows, cols, stride[3], bits);
    }
}

// Each vector core gets its half at the same place in its own UB.
inline void to_vector_cores(const Drain& whole) {
    using Mode = pto::AccToVecMode;
    const Mode mode = whole.options.target;
    for (int core = 0; core < 2; ++core) {
        if (mode == (core == 0 ? Mode::SingleModeVec1 : Mode::SingleModeVec0)) continue;
        const bool by_rows = mode == Mode::DualModeSplitM, by_cols = mode == Mode::DualModeSplitN;
        const int32_t rows = by_rows ? (whole.from.rows + 1 - core) / 2 : whole.from.rows;
        const int32_t cols = by_cols ? whole.from.cols / 2 : whole.from.cols;
        Drain half = whole;
        half.from = whole.from.window(core * (whole.from.rows - rows), core * (whole.from.cols - cols), rows, cols);
        half.to = whole.to.window(0, 0, rows, cols);
        half.to.data = in_subblock(whole.to.data, core);
        issue(half, half.to);
    }
}

}  // namespace fixpipe

PTOSIM_BODY void issue_store_from_acc(const ViewDesc& view, const TileDesc& acc, const Fixpipe& options) {
    if (has_nothing_to_move(acc)) return;
    if (view.layout == pto::Layout::ND) {
        check_run_stride(view, true, acc.cols);
        // The library takes the quotient of the two widths as a number of matrices.
        if (view.shape[4] > acc.cols || 2 * view.shape[4] <= acc.cols) {
            device_limit(true, "the tile has %d valid columns and the view %lld, so the device stores %s", acc.cols,
                         (long long)view.shape[4], view.shape[4] > acc.cols ? "nothing" : "several matrices");
        }
    }
    const Matrix to = fixpipe::destination_in(view, acc.rows, acc.cols);
    fixpipe::issue(
        {to, fixpipe::accumulators(acc, acc.compact == pto::CompactMode::Normal), view.dtype, acc.dtype, options},
        memory_range(to));
}

PTOSIM_BODY void issue_from_acc(const TileDesc& dst, const TileDesc& acc, const Placement& at, const Fixpipe& options) {
    using Kind = Placement::Kind;
    const bool extracts = at.kind == Kind::Extract, to_ub = dst.space == Space::UB, boxed = dst.order == Order::NZ;
    const bool splits = options.target >= pto::AccToVecMode::DualModeSplitM;
    const Matrix& extent = extracts && !splits ? static_cast<const Matrix&>(dst) : acc;
    if (is_empty(extent)) return;

    const int32_t rows = boxed && !extracts ? acc.full_rows : extent.rows;
    int32_t unit = boxed ? dst.box_cols : extracts ? block_elements(dst.element_bits) : 1;
    if (boxed && splits) unit = options.target == pto::AccToVecMode::DualModeSplitN ? 32 : 16;
    const int32_t cols = smaller(round_up(extent.cols, unit), acc.full_cols - (extracts ? at.col : 0));

    const bool compact = acc.compact == pto::CompactMode::Normal;
    const Matrix from =
        fixpipe::accumulators(acc, extracts ? to_ub && compact : !boxed && (compact || at.kind == Kind::Insert));
    fixpipe::Drain drain{dst.window(extracts ? 0 : at.row, extracts ? 0 : at.col, rows, cols),
                         from.window(extracts ? at.row : 0, extracts ? at.col : 0, rows, cols), dst.dtype, acc.dtype,
                         options};
    if (extracts && options.per_column) drain.options.per_column = advanced(options.per_column, at.col, 64);
    to_ub ? fixpipe::to_vector_cores(drain) : fixpipe::issue(drain, drain.to);
}

}  // namespace ptosim
