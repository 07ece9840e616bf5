// Bodies that write constants or copies of a few values: broadcasts, padding, sequences, triangles, random numbers.
#pragma once

#include "steps.hpp"

namespace ptosim::vec::fills {

struct Constant {
    Grid dst;
    uint64_t bits;
};

inline void fill_constant(const Constant& request) { fill(request.dst, request.bits); }

struct Copies {
    Grid dst, src;
};

inline void copy_along_rows(const Copies& request) {
    const Grid& dst = request.dst;
    for (int32_t row = 0; row < dst.rows; ++row) {
        fill_elements(dst.at(row), dst.cols, dst.element_bytes(), bits_at(request.src, row));
    }
}

inline void copy_down_columns(const Copies& request) { copy_rows(request.dst, request.src.strided(0)); }

// Here `src` is the part that is kept, and `dst` has its full width.
inline void pad(const Padding& request) {
    const Grid &dst = request.dst, &kept = request.src;
    if (request.copies) copy_rows(dst.shaped(kept.rows, kept.cols), kept);
    fill(dst.part(0, kept.cols, kept.rows, dst.cols - kept.cols), request.bits);
    fill(dst.part(kept.rows, 0, dst.rows - kept.rows, dst.cols), request.bits);
}

inline void check_a2a3_padding(const Padding& request) {
    const Grid &dst = request.dst, &kept = request.src;
    // The fill is issued even where nothing is left of the row.
    if (address_of(dst.data) + round_up(kept.cols, kept.per_block()) * dst.element_bytes() ==
        capacity(arch(), Space::UB)) {
        device_limit(true, "A2/A3 addresses the byte after this row, which lies past UB; place the tile lower");
    }
    if (kept.rows > 2 * op_table::kMaxRepeats && kept.cols % kept.per_block() != 0 && dst.element_bytes() > 1) {
        device_limit(true, "A2/A3 pads the last block of at most %d rows, not of %d", 2 * op_table::kMaxRepeats,
                     kept.rows);
    }
}

inline void count_up_or_down(const Sequence& request) {
    const Grid& dst = request.dst;
    // The A2/A3 vector form counts up and negates, so it descends from minus the start.
    const bool negates = request.descending && on_a2a3() && !request.tmp.empty();
    for (int32_t col = 0; col < dst.cols; ++col) {
        const int32_t step = request.descending ? -col : col;
        if (is_integer(dst.dtype)) {
            set_bits(dst, 0, col, (negates ? 0 - request.start_bits : request.start_bits) + uint64_t(step));
        } else {
            set_bits(dst, 0, col, encode(dst.dtype, exact(decode_float(dst.dtype, request.start_bits) + float(step))));
        }
    }
}

inline void draw_triangle(const Triangle& request) {
    const Grid& dst = request.dst;
    const uint64_t one = encode(dst.dtype, exact(1.0));
    for (int32_t row = 0; row < dst.rows; ++row) {
        const int64_t edge = int64_t{row} + request.diagonal + !request.upper;
        fill_elements(dst.at(row), dst.cols, dst.element_bytes(), request.upper ? one : 0);
        fill_elements(dst.at(row), smaller<int64_t>(edge, dst.cols), dst.element_bytes(), request.upper ? 0 : one);
    }
}

// Philox 4x32 (Salmon et al., 2011) on the request's counter plus `offset`.
inline void philox(const Random& request, uint64_t offset, uint32_t (&words)[4]) {
    for (int i = 0; i < 4; ++i) {
        offset += request.counter[i];
        words[i] = uint32_t(offset);
        offset >>= 32;
    }
    uint32_t key0 = request.key[0], key1 = request.key[1];
    for (int round = 0; round < request.rounds; ++round, key0 += 0x9e3779b9, key1 += 0xbb67ae85) {
        const uint64_t product0 = uint64_t{0xd2511f53} * words[0], product1 = uint64_t{0xcd9e8d57} * words[2];
        words[0] = uint32_t(product1 >> 32) ^ words[1] ^ key0;
        words[1] = uint32_t(product1);
        words[2] = uint32_t(product0 >> 32) ^ words[3] ^ key1;
        words[3] = uint32_t(product0);
    }
}

inline void draw_random(const Random& request) {
    const Grid& dst = request.dst;
    // From row to row the counter moves by 64 for each 256 columns but the last, and by the ragged part of 64.
    const uint64_t row_advance = uint64_t((dst.cols - 1) / 256 * 64 + (dst.cols - 1) % 64 + 1);
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; col += 4) {
            uint32_t words[4];
            philox(request, uint64_t(row) * row_advance + uint64_t(col / 4), words);
            __builtin_memcpy(dst.at(row, col), words, 4 * size_t(smaller(4, dst.cols - col)));
        }
    }
}

}  // namespace ptosim::vec::fills

namespace ptosim::vec {

PTOSIM_BODY void issue_fill(const Grid& dst, uint64_t bits) {
    sets_own_mask();
    if (!dst.empty()) {
        Instruction(Pipe::V)
            .writes(dst)
            .costs(Work::WithScalar)
            .issue<fills::fill_constant>(fills::Constant{dst, bits});
    }
}

PTOSIM_BODY void issue_fill_l1(const Grid& dst, uint64_t bits) {
    const int32_t size = dst.element_bytes();
    const Range bytes = Range(dst.data, int64_t{dst.cols} * size).times(dst.rows, int64_t{dst.stride} * size);
    if (!dst.empty()) Instruction(Pipe::MTE2).fills(bytes).issue<fills::fill_constant>(fills::Constant{dst, bits});
}

PTOSIM_BODY void issue_row_copies(const Grid& dst, const Grid& src, bool one_block_each) {
    if (has_no_work(dst)) return;
    const Grid values = src.shaped(dst.rows, 1);
    const bool row_by_row = on_a2a3() && !one_block_each;
    if (row_by_row) sets_own_mask();
    if (row_by_row) on_scalar_unit(dst.rows, [&](Instruction& step) { step.reads(values, Flow::None).issue(); });
    Instruction(Pipe::V)
        .reads(values, Flow::Row)
        .writes(dst)
        .costs(Work::WithScalar, 0, row_by_row ? dst.rows : 1)
        .issue<fills::copy_along_rows>(fills::Copies{dst, values});
}

PTOSIM_BODY void issue_column_copies(const Grid& dst, const Grid& src) {
    if (dst.empty() || src.empty()) return;
    Instruction step(Pipe::V);
    step.reads(src.shaped(1, dst.cols), Flow::Column).writes(dst).costs(Work::WithScalar);
    spill_to_block_end(step, dst);
    step.issue<fills::copy_down_columns>(fills::Copies{dst, src});
}

PTOSIM_BODY void issue_padding(const Padding& given) {
    if (on_a2a3() && given.dst.empty()) return;
    sets_own_mask();
    Padding request = given;
    Grid &dst = request.dst, &kept = request.src;
    kept.rows = larger(kept.rows, 0);
    kept.cols = larger(kept.cols, 0);
    // A2/A3 trusts the load of a tile with the same pad value to have padded each row's last block.
    if (on_a2a3() && request.src_has_same_pad) kept.cols = round_up(kept.cols, kept.per_block());
    if (on_a2a3() && !request.src_has_same_pad && dst.element_bytes() == 1) hand_over(Pipe::V, Pipe::S);
    if (on_a2a3()) fills::check_a2a3_padding(request);
    dst.cols = dst.stride;
    Instruction step(Pipe::V);
    if (request.copies) step.reads(kept).writes(dst.shaped(kept.rows, kept.cols));
    step.fills(dst.window(0, kept.cols, kept.rows, dst.cols - kept.cols))
        .fills(dst.window(kept.rows, 0, dst.rows - kept.rows, dst.cols));
    step.costs(Work::WithScalar, 0, on_a2a3() ? 4 : 1).has_inner_barrier(on_a2a3()).issue<fills::pad>(request);
    // The fill of the first row ends in a barrier, and those of further rows have none.
    if (on_a2a3() && dst.rows == 1 && kept.rows == 1) barrier(Pipe::V);
}

PTOSIM_BODY void issue_l1_padding(const Grid& valid, int32_t full_rows, int32_t full_cols, bool last_box_only) {
    if (identity().kind == CoreKind::Vector) return;
    // Each row of `strips` is one column of boxes.
    const int32_t per_strip = kBlockBytes * 8 / bits_of(valid.dtype), used = ceil_div(valid.cols, per_strip);
    const Grid strips{valid.data, ceil_div(full_cols, per_strip), full_rows * kBlockBytes, full_rows * kBlockBytes};
    const int32_t end_row = last_box_only ? round_up(valid.rows, 16) : full_rows;
    issue_fill_l1(strips.part(0, valid.rows * kBlockBytes, used, (end_row - valid.rows) * kBlockBytes), 0);
    if (!last_box_only) issue_fill_l1(strips.part(used, 0, strips.rows - used, strips.cols), 0);
}

PTOSIM_BODY void issue_sequence(const Sequence& request) {
    const Grid& dst = request.dst;
    if (has_no_work(dst)) return;
    const bool vectorised = !request.tmp.empty();
    Instruction step(vectorised ? Pipe::V : Pipe::S);
    step.writes(dst).costs(vectorised ? Work::WithScalar : Work::Scalar, vectorised ? 0 : dst.cols);
    if (vectorised && on_a2a3()) {
        if (request.descending && request.start_bits != 0) {
            device_limit(
                true, "with a tmp tile A2/A3 counts down from minus the start; count up and negate, or leave tmp out");
        }
        const bool is_long = dst.cols >= dst.per_repeat();
        borrow(step, request.tmp, dst.element_bytes() == 2 ? 1792 : is_long ? op_table::kRampScratchBytes : 768);
        step.costs(Work::WithScalar, 0, 7).has_inner_barrier();
        leave_mask_of_ramp(dst, request.descending);
    }
    step.issue<fills::count_up_or_down>(request);
}

PTOSIM_BODY void issue_triangle(const Triangle& request) {
    if (has_no_work(request.dst)) return;
    sets_own_mask();
    const int32_t steps = on_a2a3() ? 2 * request.dst.rows : 1;
    Instruction(Pipe::V)
        .writes(request.dst)
        .costs(Work::WithScalar, 0, steps)
        .has_inner_barrier(on_a2a3())
        .issue<fills::draw_triangle>(request);
}

PTOSIM_BODY void issue_random(const Random& request) {
    if (has_no_work(request.dst)) return;
    Instruction(Pipe::V)
        .writes(request.dst)
        .costs(Work::Multiply, 2 * request.rounds * request.dst.repeats())
        .issue<fills::draw_random>(request);
}

}  // namespace ptosim::vec
