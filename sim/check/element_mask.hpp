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
            const Span bytes = line.bytes(0, line.length);
            for (Span bad = shadow.first_garbage(bytes); !bad.empty();
                 bad = shadow.first_garbage(Span{bad.end, bytes.end})) {
                const Span marked = line.elements(bad);
                uint8_t* flags = flags_.data() + line.first_flag;
                if (line.flag_step == 1) std::memset(flags + marked.begin, 1, marked.end - marked.begin);
                for (int64_t i = marked.begin; line.flag_step != 1 && i < marked.end; ++i) {
                    flags[i * line.flag_step] = 1;
                }
            }
        });
    }

    uint8_t& at(int64_t r, int64_t c) { return row(r)[c]; }

    // Marks the elements that depend on a marked element of `source`.
    void add(const ElementMask& source, Flow flow) {
        if (flow == Flow::Element) {
            for (int64_t r = 0; r < std::min(rows_, source.rows_); ++r) {
                merge(row(r), source.row(r), std::min(cols_, source.cols_));
            }
        } else if (flow == Flow::Transposed) {
            for (int64_t r = 0; r < std::min(rows_, source.cols_); ++r) {
                for (int64_t c = 0; c < std::min(cols_, source.rows_); ++c) row(r)[c] |= source.row(c)[r];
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
            for (int64_t begin = find(line, 0, 1), end; begin < line.length; begin = find(line, end, 1)) {
                end = find(line, begin, 0);
                shadow.spoil(line.bytes(begin, end), taint);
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
        // Those that have a bit in `span`.
        Span elements(Span span) const {
            return {std::max<int64_t>(span.begin * 8 - first_bit, 0) / element_bits,
                    std::min(length, (span.end * 8 - first_bit + element_bits - 1) / element_bits)};
        }
    };

    // The first element of `line` from `begin` on that has `flag`, or the line's length.
    int64_t find(const Line& line, int64_t begin, uint8_t flag) const {
        const uint8_t* flags = flags_.data() + line.first_flag;
        if (line.flag_step == 1) {
            const void* found = std::memchr(flags + begin, flag, line.length - begin);
            return found ? static_cast<const uint8_t*>(found) - flags : line.length;
        }
        while (begin < line.length && flags[begin * line.flag_step] != flag) ++begin;
        return begin;
    }

    uint8_t* row(int64_t r) { return flags_.data() + r * cols_; }
    const uint8_t* row(int64_t r) const { return flags_.data() + r * cols_; }
    static void merge(uint8_t* into, const uint8_t* from, int64_t count) {
        typedef uint8_t Flags __attribute__((vector_size(16), aligned(1), may_alias));
        int64_t i = 0;
        for (; i + 16 <= count; i += 16) {
            *reinterpret_cast<Flags*>(into + i) |= *reinterpret_cast<const Flags*>(from + i);
        }
        for (; i < count; ++i) into[i] |= from[i];
    }

    template <typename Visit>
    void for_each_line(const Matrix& any_order, Visit&& visit) const {
        const Matrix matrix = along_rows(any_order);
        const bool flipped = runs_along_columns(any_order);
        const int64_t row_step = flipped ? 1 : cols_, col_step = flipped ? cols_ : 1;
        const int64_t first_bit = Chip::address_in_window(host_address(matrix.data)) * 8, bits = matrix.element_bits;
        for (int64_t c = 0, length; c < matrix.cols; c += length) {
            length = matrix.cols - c;
            if (matrix.order != Order::ND) {
                length = std::min(length, matrix.box_cols - (c + matrix.first_col) % matrix.box_cols);
            }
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
