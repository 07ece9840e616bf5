// Pieces that the bodies of the vector instructions share: how they appear to the checker, and how they move bytes.
#pragma once

#include "../numerics/convert.hpp"
#include "mask.hpp"
#include "requests.hpp"

namespace ptosim::vec {

// Elements that a body widens at a time.
inline constexpr int32_t kChunk = 512;

inline bool on_a2a3() { return arch() == Arch::A2A3; }

// An empty valid shape is allowed. The device would take a negative one as huge.
inline bool has_no_work(const Grid& valid) {
    if (valid.rows < 0 || valid.cols < 0) {
        fault(Fault::InvalidArgument, "the valid shape is %dx%d", valid.rows, valid.cols);
    }
    return valid.empty();
}

// Declares that the step overwrites `rows` runs of `bytes` in `tmp`, `stride` bytes apart.
inline void borrow(Instruction& step, const Grid& tmp, int64_t bytes, int64_t rows = 1, int64_t stride = 0) {
    if (tmp.empty()) return;
    const int64_t needed = (rows - 1) * stride + bytes;
    if (needed > tmp.span() || (rows > 1 && bytes > stride)) {
        // What lies behind the tile is spoilt, which is a finding of its own if it matters.
        device_limit(rows > 1 && bytes > stride,
                     "the tmp tile is too small: the device uses %ld row(s) of %ld bytes, and it has %d of %d",
                     long(rows), long(bytes), tmp.rows, tmp.cols * tmp.element_bytes());
    }
    step.uses_tmp(bytes > stride ? Range(tmp.data, needed) : Range(tmp.data, bytes).times(rows, stride));
}

inline void borrow_rows(Instruction& step, const Grid& tmp, int64_t bytes, int64_t rows) {
    borrow(step, tmp, bytes, rows, int64_t{tmp.stride} * tmp.element_bytes());
}

// A2/A3 copies in whole blocks, which leaves garbage between a ragged row's end and the next 32-byte boundary.
inline void spill_to_block_end(Instruction& step, const Grid& dst) {
    const int32_t spilled = smaller(round_up(dst.cols, dst.per_block()), dst.stride) - dst.cols;
    if (on_a2a3() && spilled > 0) step.uses_tmp(dst.window(0, dst.cols, dst.rows, spilled), Alias::Any);
}

// The library's detour through the scalar unit, which waits for V and holds it until the step is done.
template <typename Issue>
void on_scalar_unit(int64_t accesses, Issue issue) {
    hand_over(Pipe::V, Pipe::S);
    Instruction step(Pipe::S);
    issue(step.costs(Work::Scalar, accesses));
    hand_over(Pipe::S, Pipe::V);
}

// Such a detour, where a V step has already accounted for the values.
inline void visit_scalar_unit(int64_t accesses) {
    on_scalar_unit(accesses, [](Instruction& step) { step.issue(); });
}

inline int64_t elements_in(const Grid& grid) { return int64_t{grid.rows} * grid.cols; }

inline uint64_t bits_at(const Grid& grid, int64_t row, int64_t col = 0) {
    return load_bits(grid.dtype, grid.at(row), size_t(col));
}
inline void set_bits(const Grid& grid, int64_t row, int64_t col, uint64_t bits) {
    store_bits(grid.dtype, grid.at(row), size_t(col), bits);
}

inline void copy_element(uint8_t* to, const uint8_t* from, int64_t bytes) {
    switch (bytes) {
        case 2:
            return simd::store(to, simd::load<uint16_t>(from));
        case 4:
            return simd::store(to, simd::load<uint32_t>(from));
        default:
            __builtin_memmove(to, from, size_t(bytes));
    }
}

inline void fill_elements(uint8_t* to, int64_t count, int32_t element_bytes, uint64_t bits) {
    for (int width = 8 * element_bytes; width < 64; width *= 2) bits = (bits & ((1ull << width) - 1)) | bits << width;
    using Pattern = uint64_t __attribute__((vector_size(sizeof(simd::Words))));
    const Pattern pattern = Pattern{} + bits;
    const size_t bytes = size_t(larger<int64_t>(count, 0) * element_bytes), whole = bytes - bytes % sizeof pattern;
    for (size_t i = 0; i < whole; i += sizeof pattern) simd::store(to + i, pattern);
    if (whole < bytes) __builtin_memcpy(to + whole, &pattern, bytes - whole);
}

inline void fill(const Grid& dst, uint64_t bits) {
    if (dst.empty()) return;
    if (dst.contiguous()) return fill_elements(dst.data, elements_in(dst), dst.element_bytes(), bits);
    for (int32_t row = 0; row < dst.rows; ++row) fill_elements(dst.at(row), dst.cols, dst.element_bytes(), bits);
}

// The shape is that of `dst`.
inline void copy_rows(const Grid& dst, const Grid& src) {
    if (dst.empty()) return;
    for (int32_t row = 0; row < dst.rows; ++row) {
        __builtin_memmove(dst.at(row), src.at(row), size_t(dst.cols) * size_t(dst.element_bytes()));
    }
}

// A rearrangement is written once, as a plan of copies. It runs on the values and, when some source has never been
// written, on the checker's record of that.
struct Mover {
    bool on_record;

    void copy(uint8_t* to, const uint8_t* from, int64_t bytes) const {
        if (bytes > 0) on_record ? copy_written(to, from, size_t(bytes)) : copy_element(to, from, bytes);
    }
    void zero(uint8_t* to, int64_t bytes) const {
        if (bytes > 0) on_record ? set_written(to, size_t(bytes), true) : void(__builtin_memset(to, 0, size_t(bytes)));
    }
};

template <auto Plan, bool OnRecord, typename Request>
void run_plan(const Request& request) {
    Plan(request, Mover{OnRecord});
}

template <auto Plan, typename Request>
void issue_plan(Instruction& step, const Request& request) {
    step.follows<run_plan<Plan, true, Request>>(request).template issue<run_plan<Plan, false, Request>>(request);
}

template <typename Use>
void with_integer_type(DType type, Use use) {
    switch (type) {
        case DType::I8:
            return use(int8_t{});
        case DType::U8:
            return use(uint8_t{});
        case DType::I16:
            return use(int16_t{});
        case DType::U16:
            return use(uint16_t{});
        case DType::I32:
            return use(int32_t{});
        case DType::U32:
            return use(uint32_t{});
        default:
            return use(int64_t{});
    }
}

template <typename Integer>
void widen(DType type, const uint8_t* from, Integer* to, size_t count) {
    with_integer_type(type, [=](auto sample) {
        for (size_t i = 0; i < count; ++i) to[i] = simd::load<decltype(sample)>(from + i * sizeof sample);
    });
}
inline void widen(DType type, const uint8_t* from, float* to, size_t count) { to_f32(type, from, to, count); }

template <typename Integer>
void narrow(DType type, const Integer* from, uint8_t* to, size_t count) {
    with_integer_type(type, [=](auto sample) {
        for (size_t i = 0; i < count; ++i) simd::store(to + i * sizeof sample, decltype(sample)(from[i]));
    });
}
inline void narrow(DType type, const float* from, uint8_t* to, size_t count) {
    from_f32(type, from, to, count, Rounding::NearestEven, is_integer(type) ? Overflow::Saturate : Overflow::Ieee);
}

// Integers, or floats widened to f32, as 64-bit keys in the same order. Both zeros have one key.
inline int64_t order_key(DType type, uint64_t bits) {
    if (is_integer(type)) return decode_integer(type, bits) ^ (type == DType::U64 ? INT64_MIN : 0);
    const int32_t wide = bit_cast<int32_t>(decode_float(type, bits));
    return wide < 0 ? -int64_t{wide & INT32_MAX} : wide;
}

}  // namespace ptosim::vec
