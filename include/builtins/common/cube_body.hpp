// Matrix products, and the unfolding of a feature map.
#pragma once

#include "../../pto/cube/product.hpp"
#include "../../pto/intrinsics/control.hpp"
#include "../../pto/memory/windows.hpp"
#include "../../pto/numerics/convert.hpp"
#include "cube.hpp"

namespace ptosim::builtins {
namespace cube {

inline TileDesc packed(char* data, int64_t rows, int64_t cols, Space space, DType type) {
    TileDesc tile{};
    static_cast<Matrix&>(tile) = rows_at(data, rows, cols, cols, bits_of(type));
    tile.space = space;
    tile.dtype = type;
    tile.compact = pto::CompactMode::Normal;
    return tile;
}

inline Matrix transposed(const Matrix& m) {
    constexpr Order kTransposed[] = {Order::DN, Order::ND, Order::ZN, Order::NZ, Order::NN, Order::ZZ};
    return {m.data,     m.cols,     m.rows,      m.full_cols, m.full_rows, m.element_bits, kTransposed[int(m.order)],
            m.box_cols, m.box_rows, m.first_col, m.first_row};
}

inline int64_t positions(const Unfolding::Axis& axis) {
    const int64_t room = axis.size + axis.pad_before + axis.pad_after - axis.dilation * (axis.filter - 1) - 1;
    return room < 0 || axis.stride == 0 ? 0 : room / axis.stride + 1;
}

// Calls visit(row, col, source) for each run of up to C0 columns, with a null source in the padding.
template <typename Visit>
void for_each_run(const Unfolding& job, Visit visit) {
    const Unfolding::Axis &h = job.height, &w = job.width;
    const int64_t bits = job.to.element_bits, across = positions(w), taps = h.filter * w.filter;
    const int64_t c0 = smaller(job.channels, block_elements(bits));
    for (int64_t col = 0; col < job.to.cols; col += c0) {
        const int64_t run = (job.first_col + col) / c0, plane = run / taps, tap = run % taps;
        for (int64_t row = 0; row < job.to.rows; ++row) {
            const int64_t position = job.first_row + row;
            const int64_t y = position / across * h.stride + tap / w.filter * h.dilation - h.pad_before;
            const int64_t x = position % across * w.stride + tap % w.filter * w.dilation - w.pad_before;
            const bool inside = 0 <= y && y < h.size && 0 <= x && x < w.size && plane * c0 < job.channels;
            visit(job.to.window(row, col, 1, smaller(c0, job.to.cols - col)),
                  inside ? job.from + ((plane * h.size + y) * w.size + x) * c0 * bits / 8 : nullptr);
        }
    }
}

inline void unfold(const Unfolding& job) {
    for_each_run(job, [&](const Matrix& to, const char* from) {
        if (!from) return fill_window(to, job.pad_pattern);
        copy_window(to, rows_at(const_cast<char*>(from), 1, to.cols, to.cols, to.element_bits));
    });
}

inline void follow_unfolding(const Unfolding& job) {
    const int64_t bits = job.to.element_bits, size = ceil_div(bits, 8);
    for_each_run(job, [&](const Matrix& to, const char* from) {
        for (int32_t c = 0; c < to.cols; ++c) {
            set_written(advanced(to.data, to.offset(0, c), bits), size, !from || is_written(from + c * bits / 8, size));
        }
    });
}

}  // namespace cube

PTOSIM_BODY void issue_mad(const Mad& mad) {
    using cube::packed;
    Product product{};
    product.start = Product::Start(mad.start);
    product.single_row = mad.single_row;
    product.scaled = mad.scaled;
    product.phase = pto::AccPhase(mad.unit_flag);
    product.k_aligned = mad.k_aligned;
    product.control = get_ctrl();
    product.bias = mad.bias;
    issue_matmul(packed(mad.acc, mad.m, mad.n, Space::L0C, is_integer(mad.left_type) ? DType::I32 : DType::F32),
                 packed(mad.left, mad.m, mad.k, Space::L0A, mad.left_type),
                 packed(mad.right, mad.k, mad.n, Space::L0B, mad.right_type), product);
}

PTOSIM_BODY void issue_unfolding(const Unfolding& given) {
    using namespace cube;
    Unfolding job = given;
    if (job.transposes) job.to = transposed(job.to);
    if (is_empty(job.to)) return;
    const Unfolding::Axis &h = job.height, &w = job.width;
    if (job.channels == 0 || h.filter * w.filter == 0 || positions(h) * positions(w) == 0) {
        return fault(Fault::InvalidArgument, "a filter of %d by %d has no place on a feature map of %d by %d by %d",
                     int(h.filter), int(w.filter), int(h.size), int(w.size), int(job.channels));
    }
    const int64_t bits = job.to.element_bits, c0 = smaller(job.channels, block_elements(bits)),
                  pixels = h.size * w.size;
    const auto is_plain = [](const Unfolding::Axis& axis) {
        return axis.filter == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.pad_after == 0;
    };
    // With a filter of 1 by 1 the feature map is an NZ matrix, which is how an ordinary matmul gets its operands.
    if (is_plain(h) && is_plain(w) && c0 == block_elements(bits) && job.first_row + job.to.rows <= pixels &&
        job.first_col + job.to.cols <= job.channels) {
        const Matrix map = matrix_at(const_cast<char*>(job.from), Order::NZ, pixels, job.channels, pixels, bits);
        return issue_copy(Pipe::MTE1, job.to, map.window(job.first_row, job.first_col, job.to.rows, job.to.cols));
    }
    const int64_t plane_cols = h.filter * w.filter * c0, plane_bytes = pixels * c0 * bits / 8;
    const int64_t first = job.first_col / plane_cols;
    const int64_t end = smaller(ceil_div(job.first_col + job.to.cols, plane_cols), ceil_div(job.channels, c0));
    Instruction(Pipe::MTE1)
        .reads(Range(job.from + first * plane_bytes, end > first ? (end - first) * plane_bytes : 0))
        .writes(job.to)
        .follows<follow_unfolding>(job)
        .issue<unfold>(job);
}

}  // namespace ptosim::builtins
