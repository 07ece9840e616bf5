// Turns an instruction's operands into strips of host addresses.
#pragma once

#include "../instruction.hpp"
#include "strip.hpp"

namespace ptosim::machine {

inline int64_t host_address(const void* pointer) { return static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer)); }
inline const void* start_of(const Operand& operand) {
    return operand.is_matrix ? operand.matrix.data : operand.range.base;
}

// Negative if the operand has a negative extent, 0 if it is empty.
inline int64_t smallest_extent(const Operand& operand) {
    if (operand.is_matrix) return std::min(operand.matrix.rows, operand.matrix.cols);
    int64_t smallest = operand.range.bytes;
    for (int i = 0; i < operand.range.axis_count; ++i) smallest = std::min(smallest, operand.range.axes[i].count);
    return smallest;
}

// From the lowest to the highest byte of an operand that is not empty. Absurd extents saturate instead of wrapping.
inline Span bounds_of(const Operand& operand) {
    constexpr int64_t kFar = int64_t{1} << 58;
    const auto limited = [](__int128 value) { return static_cast<int64_t>(std::clamp<__int128>(value, -kFar, kFar)); };
    const int64_t start = limited(host_address(start_of(operand)));
    if (operand.is_matrix) {
        const Matrix& matrix = operand.matrix;
        const int64_t first = limited(matrix.offset(0, 0)),
                      last = limited(matrix.offset(matrix.rows - 1, matrix.cols - 1));
        return {start + (limited(__int128{first} * matrix.element_bits) >> 3),
                start + (limited(__int128{last + 1} * matrix.element_bits + 7) >> 3)};
    }
    Span span = {start, start + limited(operand.range.bytes)};
    for (int i = 0; i < operand.range.axis_count; ++i) {
        const int64_t reach = limited(__int128{operand.range.axes[i].count - 1} * operand.range.axes[i].stride);
        (reach < 0 ? span.begin : span.end) += reach;
    }
    return span;
}

inline bool runs_along_columns(const Matrix& matrix) {
    return matrix.order == Order::DN || matrix.order == Order::ZN || matrix.order == Order::NN;
}

// The same bytes as ND, NZ or ZZ: transposed if they run along columns.
inline Matrix along_rows(const Matrix& matrix) {
    if (!runs_along_columns(matrix)) return matrix;
    const Order order = matrix.order == Order::DN ? Order::ND : matrix.order == Order::ZN ? Order::NZ : Order::ZZ;
    return {matrix.data, matrix.cols,     matrix.rows,     matrix.full_cols, matrix.full_rows, matrix.element_bits,
            order,       matrix.box_cols, matrix.box_rows, matrix.first_col, matrix.first_row};
}

template <typename Visit>
void for_each_strip(const Range& range, Visit&& visit) {
    int64_t begin = host_address(range.base), run = range.bytes;
    Range::Axis sorted[Range::kMaxAxes], axes[Range::kMaxAxes];
    int sorted_count = 0, axis_count = 0;
    for (int i = 0; i < range.axis_count; ++i) {
        Range::Axis axis = range.axes[i];
        if (axis.stride < 0) begin += (axis.count - 1) * axis.stride, axis.stride = -axis.stride;
        int place = sorted_count++;
        for (; place > 0 && sorted[place - 1].stride > axis.stride; --place) sorted[place] = sorted[place - 1];
        sorted[place] = axis;
    }
    for (int i = 0; i < sorted_count; ++i) {
        const Range::Axis axis = sorted[i];
        if (axis.stride <= run) {
            run += (axis.count - 1) * axis.stride;
        } else if (axis_count && axis.stride == axes[axis_count - 1].stride * axes[axis_count - 1].count) {
            axes[axis_count - 1].count *= axis.count;
        } else {
            axes[axis_count++] = axis;
        }
    }
    if (axis_count == 0) return visit(Strip::contiguous(begin, run));

    // The longest axis stays in the strips, and the others are enumerated.
    int64_t strips = 1;
    for (int i = 1; i < axis_count; ++i) {
        if (axes[i].count > axes[0].count) std::swap(axes[0], axes[i]);
        strips *= axes[i].count;
    }
    for (int64_t index = 0; index < strips; ++index) {
        int64_t start = begin, rest = index;
        for (int i = 1; i < axis_count; rest /= axes[i++].count) start += rest % axes[i].count * axes[i].stride;
        visit(Strip::strided(start, run, axes[0].count, axes[0].stride));
    }
}

// Cuts `count` indices from `first` into a ragged head, whole boxes and a ragged tail: visit(start, length, boxes).
template <typename Visit>
void for_each_box_group(int64_t first, int64_t count, int64_t box, Visit&& visit) {
    const int64_t head = std::min(count, (box - first % box) % box);
    const int64_t boxes = (count - head) / box, tail = (count - head) % box;
    if (head) visit(int64_t{0}, head, int64_t{1});
    if (boxes) visit(head, box, boxes);
    if (tail) visit(count - tail, tail, int64_t{1});
}

template <typename Visit>
void for_each_strip(const Matrix& any_order, Visit&& visit) {
    const Matrix matrix = along_rows(any_order);
    const int64_t bits = matrix.element_bits, h = matrix.box_rows, w = matrix.box_cols;
    const auto bytes = [&](int64_t elements) { return elements * bits >> 3; };
    const auto run_at = [&](int64_t row, int64_t col, int64_t length) {
        const int64_t first = matrix.offset(row, col);
        return Range(static_cast<const char*>(matrix.data) + bytes(first),
                     (((first + length) * bits + 7) >> 3) - bytes(first));
    };
    if (matrix.order == Order::ND) {
        const Range row = run_at(0, 0, matrix.cols);
        return visit(Strip::strided(host_address(row.base), row.bytes, matrix.rows, bytes(matrix.full_cols)));
    }
    if (matrix.order == Order::NZ && matrix.first_col % w == 0 && matrix.cols % w == 0) {
        return visit(Strip::strided(host_address(run_at(0, 0, w).base), bytes(matrix.rows * w), matrix.cols / w,
                                    bytes(matrix.full_rows * w)));
    }
    for_each_box_group(matrix.first_col, matrix.cols, w, [&](int64_t col, int64_t cols, int64_t col_boxes) {
        if (matrix.order == Order::NZ) {
            Range boxes = run_at(0, col, cols);
            return for_each_strip(boxes.times(matrix.rows, bytes(w)).times(col_boxes, bytes(matrix.full_rows * w)),
                                  visit);
        }
        for_each_box_group(matrix.first_row, matrix.rows, h, [&](int64_t row, int64_t rows, int64_t row_boxes) {
            Range boxes = run_at(row, col, cols);
            boxes.times(rows, bytes(w)).times(col_boxes, bytes(h * w)).times(row_boxes, bytes(matrix.full_cols * h));
            for_each_strip(boxes, visit);
        });
    });
}

template <typename Visit>
void for_each_strip(const Operand& operand, Visit&& visit) {
    operand.is_matrix ? for_each_strip(operand.matrix, visit) : for_each_strip(operand.range, visit);
}

}  // namespace ptosim::machine
