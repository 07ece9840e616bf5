// For bodies: copies between windows of any two layouts, and the instructions that are no more than such a copy.
#pragma once

#include "../common/descriptors.hpp"

namespace ptosim {

constexpr int32_t round_up(int64_t value, int32_t unit) {
    return static_cast<int32_t>((value + unit - 1) / unit * unit);
}
constexpr int32_t smaller(int64_t a, int64_t b) { return static_cast<int32_t>(a < b ? a : b); }

// The elements in 32 bytes: the device's C0.
constexpr int32_t block_elements(int32_t element_bits) { return 256 / element_bits; }
constexpr bool runs_along_rows(Order order) { return order == Order::ND || order == Order::NZ || order == Order::ZZ; }

inline void* advanced(const void* start, int64_t elements, int32_t element_bits) {
    return static_cast<char*>(const_cast<void*>(start)) + elements * element_bits / 8;
}

// A matrix with 512-byte boxes, or none. `pitch` is the declared size that sets its strides: the columns for ND, ZN and
// ZZ, and the rows for DN and NZ.
inline Matrix matrix_at(void* data, Order order, int64_t rows, int64_t cols, int64_t pitch, int32_t element_bits) {
    Matrix matrix{data, int32_t(rows), int32_t(cols), int32_t(rows), int32_t(cols), element_bits, order};
    if (order != Order::ND && order != Order::DN) {
        matrix.box_rows = runs_along_rows(order) ? 16 : block_elements(element_bits);
        matrix.box_cols = runs_along_rows(order) ? block_elements(element_bits) : 16;
        matrix.full_rows = round_up(rows, matrix.box_rows);
        matrix.full_cols = round_up(cols, matrix.box_cols);
    }
    (order == Order::DN || order == Order::NZ ? matrix.full_rows : matrix.full_cols) = int32_t(pitch);
    return matrix;
}

inline Matrix rows_at(void* data, int64_t rows, int64_t cols, int64_t pitch, int32_t element_bits) {
    return matrix_at(data, Order::ND, rows, cols, pitch, element_bits);
}

// What lies between a window's rows (or columns, if those are contiguous) and the next multiple of `unit` elements.
inline Matrix tail_of(const Matrix& window, int32_t unit) {
    return runs_along_rows(window.order)
               ? window.window(0, window.cols, window.rows, round_up(window.cols, unit) - window.cols)
               : window.window(window.rows, 0, round_up(window.rows, unit) - window.rows, window.cols);
}

inline bool is_empty(const Matrix& window) { return window.rows <= 0 || window.cols <= 0; }

// The bytes of an ND, DN or NZ matrix in GM, where strides may be anything.
inline Range memory_range(const Matrix& matrix) {
    const int64_t bits = matrix.element_bits;
    if (matrix.order == Order::NZ) {
        const int64_t line = matrix.box_cols * bits / 8;
        return Range(matrix.data, matrix.rows * line)
            .times(round_up(matrix.cols, matrix.box_cols) / matrix.box_cols, matrix.full_rows * line);
    }
    const bool by_rows = matrix.order == Order::ND;
    return Range(matrix.data, ((by_rows ? matrix.cols : matrix.rows) * bits + 7) / 8)
        .times(by_rows ? matrix.rows : matrix.cols, (by_rows ? matrix.full_cols : matrix.full_rows) * bits / 8);
}

// Element (r, c) of `from` goes to element (r, c) of `to`, over the shape of `to`.
void copy_window(const Matrix& to, const Matrix& from);
// Integer sums wrap, and NaN wins a maximum or minimum.
void combine_window(const Matrix& to, const Matrix& from, DType type,
                    pto::ScatterAtomicOp op = pto::ScatterAtomicOp::Add);
void fill_window(const Matrix& to, uint64_t bits);

void issue_copy(Pipe pipe, const Matrix& to, const Matrix& from);
// Also sets the on-chip window `padding` to `pad_bits`.
void issue_read_from_memory(const Matrix& to, const Matrix& from, const Matrix& padding = {}, uint32_t pad_bits = 0);
// Without a pad value, a load into UB still writes whole blocks.
void issue_read_and_spoil(const Matrix& to, const Matrix& from, const Matrix& spoilt);
void issue_write_to_memory(const Matrix& to, const Matrix& from, DType type, bool atomic);

}  // namespace ptosim
