// The two ways to describe the bytes that an instruction touches. Both hold host pointers, on chip and in GM alike.
#pragma once

#include "hardware.hpp"

namespace ptosim {

// Runs of `bytes` contiguous bytes, repeated along up to five strided axes. A zero anywhere makes it empty.
//   Range(p, 128).times(rows, row_stride_in_bytes).times(batches, batch_stride_in_bytes)
struct Range {
    static constexpr int kMaxAxes = 5;
    struct Axis {
        int64_t count;
        int64_t stride;
    };

    const void* base;
    int64_t bytes;
    int axis_count;
    Axis axes[kMaxAxes];

    Range() = default;
    Range(const void* start, int64_t run_bytes) : base(start), bytes(run_bytes), axis_count(0) {}

    Range& times(int64_t count, int64_t stride) {
        if (count != 1) axes[axis_count++] = {count, stride};
        return *this;
    }
};

// The first letter orders the boxes and the second the elements in a box, as in the vendor's manuals.
enum class Order : uint8_t { ND, DN, NZ, ZN, ZZ, NN };

// A window of `rows` by `cols` elements on a tile. Unlike a Range it lets never-written elements be followed one by
// one.
struct Matrix {
    void* data;          // the tile's first byte
    int32_t rows, cols;  // the window: usually the valid shape
    int32_t full_rows;   // the shape that fixes the strides: the declared one, or the packed one of a matmul
    int32_t full_cols;
    int32_t element_bits;  // 1 for a mask and 4 for fp4; whole bytes are touched
    Order order = Order::ND;
    int32_t box_rows = 1, box_cols = 1;    // unused by ND and DN
    int32_t first_row = 0, first_col = 0;  // where the window starts in the tile

    // In elements from `data`, for a row and column of the window.
    int64_t offset(int64_t row, int64_t col) const {
        const int64_t r = row + first_row, c = col + first_col, h = box_rows, w = box_cols;
        switch (order) {
            case Order::ND:
                return r * full_cols + c;
            case Order::DN:
                return c * full_rows + r;
            case Order::NZ:
                return c / w * full_rows * w + r * w + c % w;
            case Order::ZN:
                return r / h * full_cols * h + c * h + r % h;
            case Order::ZZ:
                return r / h * full_cols * h + c / w * h * w + r % h * w + c % w;
            default:
                return c / w * full_rows * w + r / h * h * w + c % w * h + r % h;
        }
    }

    Matrix window(int32_t row, int32_t col, int32_t row_count, int32_t col_count) const {
        Matrix part = *this;
        part.first_row += row;
        part.first_col += col;
        part.rows = row_count;
        part.cols = col_count;
        return part;
    }
};

}  // namespace ptosim
