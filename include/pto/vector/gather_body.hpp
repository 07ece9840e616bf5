// Gathers and scatters within UB.
#pragma once

#include "steps.hpp"

namespace ptosim::vec::gathers {

// The place that an index names, counted from the start of `tile`. One outside the valid region is the device's to
// touch all the same, so it is declared now; null if that was refused.
inline uint8_t* locate(const Grid& tile, uint64_t offset, int32_t bytes, Use use, Mover mover) {
    const auto row_bytes = uint64_t(tile.stride) * uint64_t(tile.element_bytes());
    const bool valid =
        offset + uint64_t(bytes) <= uint64_t(tile.span()) &&
        (tile.contiguous() || offset % row_bytes + uint64_t(bytes) <= uint64_t(tile.cols * tile.element_bytes()));
    if (valid) return tile.data + offset;
    const uint64_t address = address_of(tile.data) + offset;
    if (address + uint64_t(bytes) > capacity(arch(), Space::UB)) {
        if (!mover.on_record) {
            fault(Fault::OutOfBounds, "an index leads to byte %lu, past the end of UB",
                  static_cast<unsigned long>(address));
        }
        return nullptr;
    }
    return mover.on_record || touch(Range(tile.data + offset, bytes), use) ? tile.data + offset : nullptr;
}

inline void fetch(uint8_t* to, const Grid& src, uint64_t offset, int32_t bytes, Mover mover) {
    const uint8_t* from = locate(src, offset, bytes, Use::Read, mover);
    from ? mover.copy(to, from, bytes) : mover.zero(to, bytes);
}

inline void gather_elements(const Indexed& request, Mover mover) {
    const Grid& dst = request.dst;
    const int32_t size = dst.element_bytes();
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; ++col) {
            fetch(dst.at(row, col), request.src, bits_at(request.indices, row, col) * uint64_t(size), size, mover);
        }
    }
}

inline void gather_blocks(const Indexed& request, Mover mover) {
    const Grid& dst = request.dst;
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; col += dst.per_block()) {
            const int32_t bytes = smaller(dst.per_block(), dst.cols - col) * dst.element_bytes();
            fetch(dst.at(row, col), request.src, bits_at(request.indices, row, col / dst.per_block()), bytes, mover);
        }
    }
}

inline void scatter_elements(const Indexed& request, Mover mover) {
    const Grid &dst = request.dst, &indices = request.indices;
    const int32_t size = dst.element_bytes();
    mover.zero(dst.data, dst.span());
    for (int32_t row = 0; row < indices.rows; ++row) {
        for (int32_t col = 0; col < indices.cols; ++col) {
            uint8_t* to = locate(dst, bits_at(indices, row, col) * uint64_t(size), size, Use::Write, mover);
            if (to) mover.copy(to, request.src.at(row, col), size);
        }
    }
}

struct Pick {
    int32_t period, phase;

    explicit Pick(pto::MaskPattern pattern)
        : period(period_of(pattern)), phase(period == 1 ? 0 : int(pattern) - (period == 2 ? 1 : 3)) {}

    int32_t among(int32_t count) const { return ceil_div(count - phase, period); }
    Grid rows_of(const Grid& grid, int32_t rows, int32_t cols) const {
        return grid.part(phase, 0, rows, cols).strided(period * grid.stride);
    }
};

inline void copy_plainly(const Patterned& request) { copy_rows(request.dst, request.src); }

inline void gather_by_pattern(const Patterned& request, Mover mover) {
    const Pick pick(request.pattern);
    const Grid& dst = request.dst;
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; ++col) {
            mover.copy(dst.at(row, col), request.src.at(row, col * pick.period + pick.phase), dst.element_bytes());
        }
    }
}

inline void scatter_by_pattern(const Patterned& request, Mover mover) {
    const Pick pick(request.pattern);
    const Grid &dst = request.dst, &src = request.src;
    mover.zero(dst.data, dst.span());
    for (int32_t row = 0; row < src.rows; ++row) {
        for (int32_t col = 0; col < src.cols; ++col) {
            uint8_t* to = request.of_rows ? dst.at(row * pick.period + pick.phase, col)
                                          : dst.at(row, col * pick.period + pick.phase);
            mover.copy(to, src.at(row, col), src.element_bytes());
        }
    }
}

// A tile of keys holds integers. A5 rounds an f32 element to an integer, and compares all but f16 without sign.
inline bool matches(const Matches& request, int32_t row, int32_t col) {
    const Grid &src = request.src, &keys = request.key.grid;
    const uint64_t bits = bits_at(src, row, col);
    double value =
               is_integer(src.dtype) ? double(decode_integer(src.dtype, bits)) : double{decode_float(src.dtype, bits)},
           key;
    if (request.key.spread == Spread::Scalar) {
        key = is_integer(src.dtype) ? double(decode_integer(src.dtype, request.key.bits))
                                    : double{decode_float(src.dtype, request.key.bits)};
    } else if (on_a2a3() || src.dtype == DType::F16) {
        key = double(decode_integer(keys.element_bytes() == 2 ? DType::I16 : DType::I32, bits_at(keys, row)));
    } else {
        key = double(bits_at(keys, row));
        value = double(src.dtype == DType::F32 ? encode(DType::I32, exact(value)) : bits);
    }
    return request.mode == pto::CmpMode::GT ? value > key : value == key;
}

inline void list_matches(const Matches& request) {
    const Grid &src = request.src, &dst = request.dst;
    const int32_t indices_per_row = on_a2a3() ? src.stride : round_up(src.cols, src.element_bytes() == 1 ? 128 : 64);
    for (int32_t row = 0; row < src.rows; ++row) {
        int64_t count = 0;
        for (int32_t col = 0; col < src.cols; ++col) {
            if (!matches(request, row, col)) continue;
            uint8_t* to = locate(dst, 4 * uint64_t(int64_t{row} * dst.stride + count++), 4, Use::Write, Mover{false});
            if (to) simd::store(to, uint32_t(request.first_index) + uint32_t(row * indices_per_row + col));
        }
        // A5 counts bytes.
        set_bits(request.counts, row, 0, uint64_t(on_a2a3() ? count : 4 * count));
    }
}

}  // namespace ptosim::vec::gathers

namespace ptosim::vec {

PTOSIM_BODY void issue_gather(const Indexed& request) {
    const Grid& dst = request.dst;
    if (has_no_work(dst)) return;
    sets_own_mask();
    Instruction step(Pipe::V);
    step.reads(request.src, Flow::All, Alias::Never)
        .reads(request.indices.shaped(dst.rows, dst.cols), Flow::Address)
        .writes(dst);
    // A2/A3 turns indices into byte offsets first: in the destination, or in tmp if they do not fit there.
    if (on_a2a3() && dst.element_bytes() == 2) {
        borrow(step, request.tmp, 4 * int64_t{dst.cols}, dst.rows, 4 * int64_t{dst.stride});
    }
    step.costs(Work::Add, 2 * dst.repeats(), on_a2a3() ? 2 * dst.rows : 1).has_inner_barrier(on_a2a3());
    issue_plan<gathers::gather_elements>(step, request);
}

PTOSIM_BODY void issue_block_gather(const Indexed& request) {
    const Grid& dst = request.dst;
    if (has_no_work(dst)) return;
    if (on_a2a3() && dst.cols % dst.per_repeat() != 0) {
        device_limit(dst.rows > 1 && (request.indices.stride != 8 || dst.cols > dst.per_repeat()),
                     "A2/A3 gathers whole repeats, and takes the offsets of each row's last one to lie end to end");
    }
    Instruction step(Pipe::V);
    step.reads(request.src, Flow::All, Alias::Never)
        .reads(request.indices.shaped(dst.rows, ceil_div(dst.cols, dst.per_block())), Flow::Address);
    issue_plan<gathers::gather_blocks>(step.writes(dst).costs(Work::Add, dst.repeats()), request);
}

PTOSIM_BODY void issue_scatter(const Indexed& request) {
    const Grid& indices = request.indices;
    const auto issue = [&](Instruction& step) {
        step.reads(request.src.shaped(indices.rows, indices.cols), Flow::All, Alias::Never)
            .reads(indices, Flow::Address, Alias::Never);
        issue_plan<gathers::scatter_elements>(step.writes(request.dst), request);
    };
    if (on_a2a3()) {
        issue_fill(request.dst, 0);
        return on_scalar_unit(3 * elements_in(indices), issue);
    }
    Instruction step(Pipe::V);
    issue(step);
}

PTOSIM_BODY void issue_pattern_gather(const Patterned& given) {
    const gathers::Pick pick(given.pattern);
    const Grid& src = given.src;
    if (has_no_work(src)) return;
    sets_own_mask();
    Patterned request = given;
    Instruction step(Pipe::V);
    if (request.of_rows) {
        if (src.rows > given.dst.rows) {
            device_limit(true,
                         "the library copies as many rows as src has valid, %d, into a result of %d; give src the "
                         "result's valid rows",
                         src.rows, given.dst.rows);
        }
        request.dst = given.dst.shaped(smaller(given.dst.rows, src.rows), src.cols);
        request.src = pick.rows_of(src, request.dst.rows, src.cols);
        return step.reads(request.src, Flow::Element, Alias::Any)
            .writes(request.dst)
            .issue<gathers::copy_plainly>(request);
    }
    // The picked elements are packed, whatever the destination's shape; 64-bit ones as if whole rows were picked from.
    const int32_t picked = pick.among(src.cols);
    request.dst =
        given.dst.shaped(src.rows, picked).strided(src.element_bytes() == 8 ? given.dst.stride / pick.period : picked);
    step.reads(src, Flow::Row).writes(request.dst).costs(Work::Reduce, src.repeats());
    issue_plan<gathers::gather_by_pattern>(step, request);
}

PTOSIM_BODY void issue_pattern_scatter(const Patterned& given) {
    const gathers::Pick pick(given.pattern);
    const Grid &src = given.src, &dst = given.dst;
    if ((given.of_rows ? src.rows * pick.period > dst.rows || src.cols > dst.cols
                       : src.rows > dst.rows || src.cols * pick.period > dst.cols)) {
        return fault(Fault::InvalidArgument, "a %dx%d destination cannot hold a %dx%d source spread %d apart", dst.rows,
                     dst.cols, src.rows, src.cols, pick.period);
    }
    Instruction step(Pipe::V);
    if (pick.period == 1) {
        const Patterned copy{dst.shaped(src.rows, src.cols), src, given.pattern, false};
        return step.reads(src).writes(copy.dst).issue<gathers::copy_plainly>(copy);
    }
    const auto issue = [&](Instruction& on) {
        issue_plan<gathers::scatter_by_pattern>(on.reads(src, Flow::All, Alias::Never).writes(dst), given);
    };
    if (!on_a2a3()) return issue(step);
    issue_fill(dst, 0);
    if (!given.of_rows) return on_scalar_unit(2 * elements_in(src), issue);
    visit_scalar_unit(src.rows);
    issue(step);
}

PTOSIM_BODY void issue_matches(const Matches& given) {
    const Grid& src = given.src;
    if (has_no_work(src)) return;
    Matches request = given;
    request.counts = given.counts.shaped(src.rows, 1).strided(1);
    Instruction step(Pipe::V);
    step.reads(src, Flow::Row, Alias::Never)
        .writes(request.dst.shaped(src.rows, request.dst.cols))
        .writes(request.counts)
        .costs(Work::Reduce, 2 * src.repeats(), src.rows);
    if (request.key.spread == Spread::Row) step.reads(request.key.grid.shaped(src.rows, 1), Flow::Row);
    if (on_a2a3()) {
        // Integer keys are read on the scalar unit, which waits for no other pipe first.
        if (request.key.spread == Spread::Row && is_integer(src.dtype)) {
            Instruction(Pipe::S).reads(request.key.grid.shaped(src.rows, 1), Flow::None).issue();
        }
        visit_scalar_unit(elements_in(src));
        step.uses_tmp(request.tmp).has_inner_barrier();
    }
    step.issue<gathers::list_matches>(request);
}

}  // namespace ptosim::vec
