// Copies between layouts. Nearly every byte that a kernel moves passes through here.
#pragma once

#include "../numerics/convert.hpp"
#include "lookahead.hpp"
#include "transpose.hpp"
#include "windows.hpp"

namespace ptosim {
namespace windows {

// In every layout an element's place is a term for its row plus a term for its column. This is one such term, in bytes.
struct Axis {
    int64_t inner, outer;  // the step within a box, and from box to box
    int shift;             // log2 of the box; kUnboxed where `inner` holds throughout
    int32_t first;

    static constexpr int kUnboxed = 30;

    int64_t at(int32_t index) const { return ((first + index) >> shift) * outer + within(index) * inner; }
    int32_t left_in_box(int32_t index) const { return (1 << shift) - within(index); }
    int32_t within(int32_t index) const { return (first + index) & ((1 << shift) - 1); }
};

// `along` is the contiguous axis.
struct Lines {
    char* data;
    Axis across, along;

    char* start() const { return data + across.at(0) + along.at(0); }
};

inline Lines lines_of(const Matrix& matrix) {
    const bool by_rows = runs_along_rows(matrix.order);
    const int64_t size = matrix.element_bits / 8;
    const int64_t line_count = by_rows ? matrix.full_rows : matrix.full_cols;
    const int64_t length = by_rows ? matrix.full_cols : matrix.full_rows;
    const int32_t box_lines = by_rows ? matrix.box_rows : matrix.box_cols;
    const int32_t box_length = by_rows ? matrix.box_cols : matrix.box_rows;
    Axis across{length * size, 0, Axis::kUnboxed, by_rows ? matrix.first_row : matrix.first_col};
    Axis along{size, 0, Axis::kUnboxed, by_rows ? matrix.first_col : matrix.first_row};
    if (matrix.order != Order::ND && matrix.order != Order::DN) {
        const bool zigzag = matrix.order == Order::ZZ || matrix.order == Order::NN;
        across.inner = box_length * size;
        along.shift = __builtin_ctz(box_length);
        along.outer = (zigzag ? box_lines : line_count) * across.inner;
        if (zigzag) across.shift = __builtin_ctz(box_lines), across.outer = box_lines * length * size;
    }
    return {static_cast<char*>(matrix.data), across, along};
}

// Cuts `count` indices into the stretches over which both axes advance evenly.
template <typename Visit>
PTOSIM_INLINE void for_each_stretch(const Axis& to, const Axis& from, int32_t count, Visit visit) {
    for (int32_t index = 0, size; index < count; index += size) {
        size = smaller(count - index, smaller(to.left_in_box(index), from.left_in_box(index)));
        visit(to.at(index), from.at(index), size);
    }
}

PTOSIM_INLINE void copy_block(char* to, const char* from) {
    for (size_t i = 0; i < 32; i += sizeof(simd::Words)) simd::store(to + i, simd::load<simd::Words>(from + i));
}

PTOSIM_INLINE void copy_line(char* to, const char* from) {
    for (size_t i = 0; i < 64; i += simd::kWidestBytes) simd::store(to + i, simd::load<simd::WidestWords>(from + i));
}

// The C library's copy is several times slower on some hosts when the two sides differ in alignment, as they do here.
PTOSIM_INLINE void copy_run(char* to, const char* from, int64_t bytes, int64_t ahead) {
    int64_t at = 0;
    if (uint64_t(to - from) >= uint64_t(bytes)) {
        for (; at + 64 <= bytes; at += 64) {
            __builtin_prefetch(from + at + ahead);
            copy_line(to + at, from + at);
        }
        if (at + 32 <= bytes) copy_block(to + at, from + at), at += 32;
    }
    if (at < bytes) __builtin_memmove(to + at, from + at, bytes - at);
}

inline void copy_runs(char* to, int64_t to_step, const char* from, int64_t from_step, int32_t count, int64_t bytes) {
    constexpr int64_t kBytesAhead = 2048;
    if (to_step == bytes && from_step == bytes) return copy_run(to, from, count * bytes, kBytesAhead);
    const int64_t ahead =
        bytes >= kBytesAhead ? kBytesAhead : from_step * (kBytesAhead >> (63 - __builtin_clzll(bytes)));
    for (int32_t i = 0; i < count; ++i) copy_run(to + i * to_step, from + i * from_step, bytes, ahead);
}

// Long rows into strips of 32 bytes: the load of a matmul operand. Rows of a large matrix are too short and too far
// apart for the host to fetch ahead unasked. Two go at a time, so that each cache line of a strip is written once.
inline void rows_to_strips(char* to, int64_t strip_bytes, const char* from, int64_t row_bytes, int32_t rows,
                           int64_t bytes) {
    constexpr int kRowsAhead = 8;
    Lookahead::of_this_thread().saw_load(from, row_bytes, rows, bytes);
    for (int32_t r = 0; r < rows; r += 2, to += 64, from += 2 * row_bytes) {
        const int64_t ahead = (r + kRowsAhead < rows ? kRowsAhead : 0) * row_bytes;
        char* strip = to;
        for (int64_t at = 0; at < bytes; at += 32, strip += strip_bytes) {
            __builtin_prefetch(from + ahead + (at & 32 ? row_bytes - 32 : 0) + at);
            copy_block(strip, from + at);
            copy_block(strip + 32, from + row_bytes + at);
        }
    }
}

// The reverse, for strips of 64 bytes: the store of a product. Each row is written in one go.
inline void strips_to_rows(char* to, int64_t row_bytes, const char* from, int64_t strip_bytes, int32_t rows,
                           int64_t bytes) {
    constexpr int kRowsAhead = 4;
    for (int32_t r = 0; r < rows; ++r, to += row_bytes, from += 64) {
        for (int64_t at = 0; at < bytes; at += 64) {
            __builtin_prefetch(to + kRowsAhead * row_bytes + at);
            copy_line(to + at, from + at / 64 * strip_bytes);
        }
    }
}

// Whether `boxed` is whole strips of that many bytes a line, and `plain` has no boxes.
inline bool is_in_strips(const Lines& boxed, const Lines& plain, int64_t bytes, int32_t length) {
    return plain.along.shift == Axis::kUnboxed && boxed.along.shift != Axis::kUnboxed &&
           boxed.across.shift == Axis::kUnboxed && boxed.across.inner == bytes && boxed.along.within(0) == 0 &&
           length * boxed.along.inner % bytes == 0;
}

inline void copy_lines(const Lines to, const Lines from, int32_t lines, int32_t length) {
    const int64_t size = to.along.inner;
    if (is_in_strips(to, from, 32, length) && lines % 2 == 0) {
        return rows_to_strips(to.start(), to.along.outer, from.start(), from.across.inner, lines, length * size);
    }
    if (is_in_strips(from, to, 64, length)) {
        return strips_to_rows(to.start(), to.across.inner, from.start(), from.along.outer, lines, length * size);
    }
    for_each_stretch(to.across, from.across, lines, [&](int64_t to_line, int64_t from_line, int32_t count) {
        for_each_stretch(to.along, from.along, length, [&](int64_t to_at, int64_t from_at, int32_t run) {
            copy_runs(to.data + to_line + to_at, to.across.inner, from.data + from_line + from_at, from.across.inner,
                      count, run * size);
        });
    });
}

// `lines` and `length` are the source's.
template <typename T>
void transpose_lines(const Lines to, const Lines from, int32_t lines, int32_t length) {
    constexpr int kSide = 32 / sizeof(T);
    const bool box_to_box = to.across.inner == 32 && from.across.inner == 32;
    for_each_stretch(to.along, from.across, lines, [&](int64_t to_at, int64_t from_line, int32_t rows) {
        const auto turn = [&](int64_t to_line, int64_t from_at, int32_t cols) __attribute__((always_inline)) {
            char* target = to.data + to_line + to_at;
            const char* source = from.data + from_line + from_at;
            if (box_to_box && rows == kSide && cols == kSide) return simd::transpose_box<T>(target, source);
            simd::transpose<T>(target, to.across.inner, source, from.across.inner, rows, cols);
        };
        for_each_stretch(to.across, from.along, length, turn);
    });
}

template <typename Value>
PTOSIM_INLINE void set_each(const Matrix& to, Value value) {
    const DType type = raw_type(to.element_bits);
    for (int32_t r = 0; r < to.rows; ++r) {
        for (int32_t c = 0; c < to.cols; ++c) store_bits(type, to.data, to.offset(r, c), value(r, c));
    }
}

struct Copy {
    Matrix to, from, padding;
    uint32_t pad_bits;
    DType type;
};

inline void copy_and_pad(const Copy& copy) {
    copy_window(copy.to, copy.from);
    fill_window(copy.padding, copy.pad_bits * uint64_t{0x100000001});
}

inline void add(const Copy& copy) { combine_window(copy.to, copy.from, copy.type); }

}  // namespace windows

PTOSIM_BODY void copy_window(const Matrix& to, const Matrix& from) {
    using namespace windows;
    const bool by_rows = runs_along_rows(from.order), transposes = by_rows != runs_along_rows(to.order);
    const int32_t lines = by_rows ? to.rows : to.cols, length = by_rows ? to.cols : to.rows, bits = to.element_bits;
    if (bits == 4 || (bits == 64 && transposes)) {
        return set_each(to,
                        [&](int32_t r, int32_t c) { return load_bits(raw_type(bits), from.data, from.offset(r, c)); });
    }
    const auto copy = !transposes  ? copy_lines
                      : bits == 8  ? transpose_lines<uint8_t>
                      : bits == 16 ? transpose_lines<uint16_t>
                                   : transpose_lines<uint32_t>;
    copy(lines_of(to), lines_of(from), lines, length);
}

PTOSIM_BODY void combine_window(const Matrix& to, const Matrix& from, DType type, pto::ScatterAtomicOp op) {
    using Op = pto::ScatterAtomicOp;
    if (op == Op::None) return copy_window(to, from);
    const auto value = [=](uint64_t bits) {
        return is_integer(type) ? double(decode_integer(type, bits)) : decode_float(type, bits);
    };
    windows::set_each(to, [&](int32_t r, int32_t c) -> uint64_t {
        const uint64_t a = load_bits(type, to.data, to.offset(r, c)), b = load_bits(type, from.data, from.offset(r, c));
        if (op != Op::Add)
            return value(b) != value(b) || (op == Op::Max ? value(b) > value(a) : value(b) < value(a)) ? b : a;
        if (is_integer(type)) return a + b;
        if (type == DType::F32) return bit_cast<uint32_t>(bit_cast<float>(uint32_t(a)) + bit_cast<float>(uint32_t(b)));
        return encode(type, exact(double(decode_float(type, a) + decode_float(type, b))));
    });
}

PTOSIM_BODY void fill_window(const Matrix& to, uint64_t bits) {
    windows::set_each(to, [=](int32_t, int32_t) { return bits; });
}

PTOSIM_BODY void issue_copy(Pipe pipe, const Matrix& to, const Matrix& from) {
    if (is_empty(to)) return;
    Instruction(pipe).reads(from).writes(to).issue<windows::copy_and_pad>(windows::Copy{to, from, {}, 0, {}});
}

PTOSIM_BODY void issue_read_from_memory(const Matrix& to, const Matrix& from, const Matrix& padding,
                                        uint32_t pad_bits) {
    if (is_empty(to)) return;
    Instruction load(Pipe::MTE2);
    load.reads(memory_range(from)).writes(to);
    if (!is_empty(padding)) load.fills(padding);
    load.issue<windows::copy_and_pad>(windows::Copy{to, from, padding, pad_bits, {}});
}

PTOSIM_BODY void issue_read_and_spoil(const Matrix& to, const Matrix& from, const Matrix& spoilt) {
    if (is_empty(to)) return;
    Instruction(Pipe::MTE2)
        .reads(memory_range(from))
        .writes(to)
        .uses_tmp(spoilt, Alias::Any)
        .issue<windows::copy_and_pad>(windows::Copy{to, from, {}, 0, {}});
}

PTOSIM_BODY void issue_write_to_memory(const Matrix& to, const Matrix& from, DType type, bool atomic) {
    if (is_empty(to)) return;
    const windows::Copy copy{to, from, {}, 0, type};
    Instruction store(Pipe::MTE3);
    store.reads(from);
    if (atomic) return store.adds_atomically(memory_range(to)).issue<windows::add>(copy);
    store.writes(memory_range(to)).issue<windows::copy_and_pad>(copy);
}

}  // namespace ptosim
