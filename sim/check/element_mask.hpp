// One flag for each element of a matrix operand, whatever its layout: is the element garbage?
#pragma once

#include <cstring>
#include <vector>

#include "../memory/chip.hpp"
#include "../memory/footprint.hpp"

namespace ptosim::machine {

class ElementMask {
  public:
    ElementMask(int64_t rows, int64_t cols) : rows_(rows), cols_(cols), flags_(rows * cols) {}

    ElementMask(const Matrix& matrix, const Shadow& shadow) : ElementMask(matrix.rows, matrix.cols) {
        for_each_line(matrix, [&](const Line& line) {
            if (!shadow.has_garbage(line.bytes(0, line.length))) return;
            const bool whole = shadow.is_garbage(line.bytes(0, line.length));
            for (int64_t i = 0; i < line.length; ++i) {
                flags_[line.first_flag + i * line.flag_step] = whole || shadow.has_garbage(line.bytes(i, i + 1));
            }
        });
    }

    // Marks the elements that depend on a marked element of `source`.
    void add(const ElementMask& source, Flow flow) {
        if (flow == Flow::Element || flow == Flow::Transposed) {
            const bool flipped = flow == Flow::Transposed;
            const int64_t rows = std::min(rows_, flipped ? source.cols_ : source.rows_);
            const int64_t cols = std::min(cols_, flipped ? source.rows_ : source.cols_);
            for (int64_t r = 0; r < rows; ++r) {
                uint8_t* line = row(r);
                const uint8_t* from = flipped ? source.row(0) + r : source.row(r);
                const int64_t step = flipped ? source.cols_ : 1;
                for (int64_t c = 0; c < cols; ++c) line[c] |= from[c * step];
            }
        } else if (flow == Flow::Row) {
            for (int64_t r = 0; r < std::min(rows_, source.rows_); ++r) {
                if (std::memchr(source.row(r), 1, source.cols_)) std::memset(row(r), 1, cols_);
            }
        } else {
            const int64_t cols = std::min(cols_, source.cols_);
            std::vector<uint8_t> columns(cols);
            for (int64_t r = 0; r < source.rows_; ++r) merge(columns.data(), source.row(r), cols);
            for (int64_t r = 0; r < rows_; ++r) merge(row(r), columns.data(), cols);
        }
    }

    // Spoils the marked elements of `matrix`, which has this mask's shape.
    void spoil(const Matrix& matrix, Shadow& shadow, Shadow::Taint taint) const {
        for_each_line(matrix, [&](const Line& line) {
            const auto marked = [&](int64_t i) { return flags_[line.first_flag + i * line.flag_step] != 0; };
            for (int64_t begin = 0, end; begin < line.length; begin = end) {
                for (end = begin + 1; end < line.length && marked(end) == marked(begin);) ++end;
                if (marked(begin)) shadow.spoil(line.bytes(begin, end), taint);
            }
        });
    }

  private:
    // Elements that are adjacent both in memory and in a row or column.
    struct Line {
        int64_t first_bit, element_bits, length, first_flag, flag_step;

        Span bytes(int64_t begin, int64_t end) const {
            return {(first_bit + begin * element_bits) >> 3, (first_bit + end * element_bits + 7) >> 3};
        }
    };

    uint8_t* row(int64_t r) { return flags_.data() + r * cols_; }
    const uint8_t* row(int64_t r) const { return flags_.data() + r * cols_; }
    static void merge(uint8_t* into, const uint8_t* from, int64_t count) {
        for (int64_t i = 0; i < count; ++i) into[i] |= from[i];
    }

    template <typename Visit>
    void for_each_line(const Matrix& any_order, Visit&& visit) const {
        const Matrix matrix = along_rows(any_order);
        const bool flipped = runs_along_columns(any_order);
        const int64_t row_step = flipped ? 1 : cols_, col_step = flipped ? cols_ : 1;
        const int64_t first_bit = Chip::address_in_window(host_address(matrix.data)) * 8, bits = matrix.element_bits;
        for (int64_t c = 0, length; c < matrix.cols; c += length) {
            length = matrix.cols - c;
            if (matrix.order != Order::ND)
                length = std::min(length, matrix.box_cols - (c + matrix.first_col) % matrix.box_cols);
            for (int64_t r = 0; r < matrix.rows; ++r) {
                visit(
                    Line{first_bit + matrix.offset(r, c) * bits, bits, length, r * row_step + c * col_step, col_step});
            }
        }
    }

    int64_t rows_, cols_;
    std::vector<uint8_t> flags_;
};

}  // namespace ptosim::machine
