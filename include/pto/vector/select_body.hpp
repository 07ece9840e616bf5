// Comparison into masks, and selection by them.
#pragma once

#include "steps.hpp"

namespace ptosim::vec::masks {

template <typename T>
bool holds(pto::CmpMode mode, T a, T b) {
    switch (mode) {
        case pto::CmpMode::NE:
            return a != b;
        case pto::CmpMode::LT:
            return a < b;
        case pto::CmpMode::LE:
            return a <= b;
        case pto::CmpMode::GT:
            return a > b;
        case pto::CmpMode::GE:
            return a >= b;
        default:
            return a == b;
    }
}

template <typename T>
void compare_as(const Comparison& request) {
    const Grid &a = request.a, &b = request.b.grid;
    const bool with_tile = request.b.spread == Spread::Tile;
    T left[kChunk], right[kChunk];
    if (!with_tile) {
        widen(a.dtype, request.b.spread == Spread::Scalar ? reinterpret_cast<const uint8_t*>(&request.b.bits) : b.data,
              right, 1);
    }
    for (int32_t row = 0; row < a.rows; ++row) {
        uint8_t* bytes = request.mask.at(row);
        for (int32_t col = 0; col < a.cols; col += kChunk) {
            const int32_t count = smaller(kChunk, a.cols - col);
            widen(a.dtype, a.at(row, col), left, size_t(count));
            if (with_tile) widen(a.dtype, b.at(row, col), right, size_t(count));
            for (int32_t first = 0; first < count; first += 8) {
                unsigned byte = 0;
                for (int32_t i = first; i < smaller(first + 8, count); ++i) {
                    const T other = right[with_tile ? i : 0];
                    const bool set = a.dtype == DType::U64 ? holds(request.mode, uint64_t(left[i]), uint64_t(other))
                                                           : holds(request.mode, left[i], other);
                    byte |= unsigned{set} << i % 8;
                }
                *bytes++ = uint8_t(byte);
            }
        }
        __builtin_memset(bytes, 0, size_t(request.mask.at(row, request.mask.cols) - bytes));
    }
}

inline void compare(const Comparison& request) {
    is_integer(request.a.dtype) ? compare_as<int64_t>(request) : compare_as<float>(request);
}

// The record of written data is kept by the byte. One sound comparison among its eight makes a byte count as written,
// so that padding beside real elements raises no false finding.
inline void follow_comparison(const Comparison& request) {
    const Grid &a = request.a, &b = request.b.grid;
    const auto size = size_t(a.element_bytes());
    for (int32_t row = 0; row < a.rows; ++row) {
        set_written(request.mask.at(row), size_t(request.mask.cols), true);
        for (int32_t first = 0; first < a.cols; first += 8) {
            bool sound = false;
            for (int32_t col = first; !sound && col < smaller(first + 8, a.cols); ++col) {
                const uint8_t* other = request.b.spread == Spread::Tile ? b.at(row, col) : b.data;
                sound = is_written(a.at(row, col), size) && (other == nullptr || is_written(other, size));
            }
            if (!sound) set_written(request.mask.at(row, first / 8), 1, false);
        }
    }
}

inline bool is_set(const Grid& mask, int32_t row, int32_t col) { return mask.at(row)[col / 8] >> col % 8 & 1; }

template <typename Bits>
void select_as(const Selection& request) {
    const bool with_tile = request.otherwise.spread == Spread::Tile;
    for (int32_t row = 0; row < request.dst.rows; ++row) {
        const uint8_t *mask = request.mask.at(row), *chosen = request.chosen.at(row),
                      *otherwise = with_tile ? request.otherwise.grid.at(row) : nullptr;
        uint8_t* to = request.dst.at(row);
        for (size_t col = 0, cols = size_t(request.dst.cols); col < cols; ++col) {
            const Bits yes = simd::load<Bits>(chosen + col * sizeof(Bits));
            const Bits no = with_tile ? simd::load<Bits>(otherwise + col * sizeof(Bits)) : Bits(request.otherwise.bits);
            simd::store(to + col * sizeof(Bits), Bits(no ^ ((yes ^ no) & (0 - Bits(mask[col / 8] >> col % 8 & 1)))));
        }
    }
}

inline void select(const Selection& request) {
    switch (request.dst.element_bytes()) {
        case 1:
            return select_as<uint8_t>(request);
        case 2:
            return select_as<uint16_t>(request);
        case 4:
            return select_as<uint32_t>(request);
        default:
            return select_as<uint64_t>(request);
    }
}

inline void follow_selection(const Selection& request) {
    const Grid& dst = request.dst;
    const auto size = size_t(dst.element_bytes());
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; ++col) {
            const Grid& from = is_set(request.mask, row, col) ? request.chosen : request.otherwise.grid;
            const bool sound = is_written(request.mask.at(row, col / 8), 1) &&
                               (from.data == nullptr || is_written(from.at(row, col), size));
            set_written(dst.at(row, col), size, sound);
        }
    }
}

// A2/A3 compares only f16 and f32 properly.
inline void apply_a2a3_limits(Comparison& request) {
    if (request.a.dtype == DType::I32 && request.mode != pto::CmpMode::EQ && request.mode != pto::CmpMode::NE) {
        device_limit(true, "A2/A3 compares int32 only for equality, whatever the mode");
        request.mode = pto::CmpMode::EQ;
    }
    if (request.a.element_bytes() == 2 && is_integer(request.a.dtype)) {
        device_limit(false, "A2/A3 compares the bits of 16-bit integers as half, which is right only from 0 to 31744");
    }
    if (request.a.element_bytes() == 2) request.a.dtype = DType::F16;
}

}  // namespace ptosim::vec::masks

namespace ptosim::vec {

PTOSIM_BODY void issue_comparison(const Comparison& given) {
    const Grid& a = given.a;
    if (has_no_work(a)) return;
    sets_own_mask();
    Comparison request = given;
    // The bits of whole repeats are stored; on A5, of at least 128 elements.
    const int32_t stored =
        round_up(a.cols, on_a2a3() || a.element_bytes() == 8 ? a.per_repeat() : larger(a.per_repeat(), 128)) / 8;
    request.mask = given.mask.shaped(a.rows, larger(smaller(stored, given.mask.stride), ceil_div(a.cols, 8)));
    if (on_a2a3()) masks::apply_a2a3_limits(request);
    Instruction step(Pipe::V);
    step.reads(a, Flow::Row).writes(request.mask).costs(Work::Add, a.repeats(), on_a2a3() ? a.rows : 1);
    if (request.b.spread == Spread::Tile) step.reads(request.b.grid.shaped(a.rows, a.cols), Flow::Row);
    if (request.b.spread == Spread::Row) step.reads(request.b.grid.shaped(1, 1), Flow::All);
    if (request.b.spread == Spread::Row && on_a2a3()) {
        hand_over(Pipe::V, Pipe::S);
        hand_over(Pipe::MTE2, Pipe::S);
    }
    step.has_inner_barrier(on_a2a3() && request.mode == pto::CmpMode::NE)
        .follows<masks::follow_comparison>(request)
        .issue<masks::compare>(request);
}

PTOSIM_BODY void issue_selection(const Selection& request) {
    const Grid& dst = request.dst;
    if (has_no_work(dst)) return;
    sets_own_mask();
    const bool with_tile = request.otherwise.spread == Spread::Tile;
    Instruction step(Pipe::V);
    step.reads(request.mask.shaped(dst.rows, ceil_div(dst.cols, 8)), Flow::Row)
        .reads(request.chosen.shaped(dst.rows, dst.cols))
        .writes(dst);
    if (with_tile) step.reads(request.otherwise.grid.shaped(dst.rows, dst.cols));
    if (on_a2a3() && with_tile) {
        borrow(step, request.tmp, 32 / dst.element_bytes());
    } else if (on_a2a3()) {
        // The scalar unit leaves the scalar in tmp for V to read.
        const Range scalar(request.tmp.data, dst.element_bytes());
        Instruction(Pipe::S).uses_tmp(scalar).costs(Work::Scalar, 1).issue();
        hand_over(Pipe::S, Pipe::V);
    }
    step.costs(Work::Add, dst.repeats(), on_a2a3() ? dst.rows * (1 + with_tile) : 1).has_inner_barrier(on_a2a3());
    step.follows<masks::follow_selection>(request).issue<masks::select>(request);
}

}  // namespace ptosim::vec
