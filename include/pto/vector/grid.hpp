// A vector operand as the V pipe sees it: rows of contiguous elements, a stride apart.
#pragma once

#include "../../../sim/instruction.hpp"
#include "../numerics/all.hpp"

namespace ptosim::vec {

inline constexpr int32_t kBlockBytes = 32;

constexpr int32_t ceil_div(int32_t value, int32_t unit) { return (value + unit - 1) / unit; }
constexpr int32_t round_up(int32_t value, int32_t unit) { return ceil_div(value, unit) * unit; }

template <typename T>
constexpr T smaller(T a, T b) {
    return b < a ? b : a;
}
template <typename T>
constexpr T larger(T a, T b) {
    return a < b ? b : a;
}

// Counts are of values, so two to a byte in the packed types. An absent operand has no rows.
struct Grid {
    uint8_t* data = nullptr;
    int32_t rows = 0, cols = 0, stride = 0;
    DType dtype = DType::U8;

    bool empty() const { return rows <= 0 || cols <= 0; }
    bool has_shape_of(const Grid& other) const { return rows == other.rows && cols == other.cols; }
    bool contiguous() const { return rows == 1 || cols == stride; }
    int32_t element_bytes() const { return size_of(dtype); }
    int32_t per_block() const { return kBlockBytes / element_bytes(); }
    int32_t per_repeat() const { return int32_t{kRepeatBytes} / element_bytes(); }
    int64_t repeats() const { return int64_t{rows} * ceil_div(cols, per_repeat()); }

    uint8_t* at(int64_t row, int64_t col = 0) const { return data + ((row * stride + col) * bits_of(dtype) >> 3); }
    // From the first byte to the last.
    int64_t span() const { return empty() ? 0 : at(rows - 1, cols) - data; }
    bool overlaps(const Grid& other) const { return data < other.data + other.span() && other.data < data + span(); }

    Grid shaped(int32_t row_count, int32_t col_count) const { return {data, row_count, col_count, stride, dtype}; }
    Grid strided(int32_t elements) const { return {data, rows, cols, elements, dtype}; }
    Grid as(DType type) const { return {data, rows, cols, stride, type}; }
    Grid flat(int32_t count) const { return {data, 1, count, count, dtype}; }
    Grid part(int32_t row, int32_t col, int32_t row_count, int32_t col_count) const {
        return {at(row, col), row_count, col_count, stride, dtype};
    }

    // Like `part`, for the checker: the operand's address stays that of the tile.
    Matrix window(int32_t row, int32_t col, int32_t row_count, int32_t col_count) const {
        const Matrix all{data, 0, 0, row + larger(row_count, 0), stride, bits_of(dtype)};
        return all.window(row, col, larger(row_count, 0), larger(col_count, 0));
    }
    operator Operand() const { return window(0, 0, rows, cols); }
};

}  // namespace ptosim::vec
