// How the device's library carries out element-wise instructions: on which pipes, in how many steps, with what scratch.
#pragma once

#include "steps.hpp"

namespace ptosim::vec::elementwise {

inline bool has_scalar(const Elementwise& request) {
    return request.a.spread == Spread::Scalar || request.b.spread == Spread::Scalar;
}

inline Work work_of(const Elementwise& request) {
    switch (request.formula) {
        case Formula::Div:
        case Formula::Fmod:
        case Formula::Rem:
            return Work::Divide;
        case Formula::Exp:
        case Formula::ExpDif:
        case Formula::Pow:
            return Work::Exp;
        case Formula::Log:
            return Work::Log;
        case Formula::Sqrt:
        case Formula::Rsqrt:
            return Work::Sqrt;
        default:
            break;
    }
    if (request.b.spread == Spread::Absent || has_scalar(request)) return Work::WithScalar;
    return request.formula == Formula::Mul ? Work::Multiply : Work::Add;
}

// An instruction that the library builds from several machine instructions, with barriers between them.
struct Recipe {
    int32_t steps = 1;
    // Whether the destination is written before the last reading of a, and of b.
    bool spoils_a = false, spoils_b = false;
};

inline Recipe a2a3_recipe(const Elementwise& request) {
    const bool with_scalar = has_scalar(request);
    switch (request.formula) {
        case Formula::Div:
            return with_scalar ? Recipe{2, true, true} : Recipe{};
        case Formula::And:
        case Formula::Or:
            return with_scalar ? Recipe{2, true} : Recipe{};
        case Formula::Xor:
            return with_scalar ? Recipe{6, true} : Recipe{4};
        case Formula::LeakyRelu:
            return with_scalar ? Recipe{} : Recipe{3, true};
        case Formula::Fmod:
            return {4, true, true};
        case Formula::Rem:
            return {8, true, true};
        case Formula::Pow:
            return {7, true, true};
        case Formula::ExpDif:
            return {2};
        case Formula::Rsqrt:
            return {request.tmp.empty() ? 1 : 3};
        default:
            return {};
    }
}

inline void borrow_a2a3_tmp(Instruction& step, const Elementwise& request) {
    const Grid &dst = request.dst, &tmp = request.tmp;
    const int64_t row_bytes = int64_t{dst.cols} * dst.element_bytes();
    switch (request.formula) {
        case Formula::Xor:
        case Formula::Pow:
            return borrow_rows(step, tmp, row_bytes, dst.rows);
        case Formula::LeakyRelu:
            return borrow_rows(step, tmp, round_up(dst.cols, dst.per_repeat()) / 8, dst.rows + 1);
        case Formula::Rsqrt:
            return borrow(step, tmp, kBlockBytes);
        case Formula::Rem:
            return borrow(step, tmp, has_scalar(request) ? row_bytes : 4 * dst.stride + round_up(dst.cols, 64) / 8);
        default:
            return;
    }
}

inline void declare_read(Instruction& step, const Source& source, const Grid& dst, bool spoiled = false) {
    const Grid& grid = source.grid;
    switch (source.spread) {
        case Spread::Tile:
            step.reads(grid.shaped(dst.rows, dst.cols), Flow::Element, spoiled ? Alias::Never : Alias::Usual);
            return;
        case Spread::Row:
            step.reads(grid.shaped(dst.rows, 1), Flow::Row);
            return;
        case Spread::Block:
            step.reads(grid.shaped(dst.rows, grid.per_block()), Flow::Row);
            return;
        case Spread::Column:
            step.reads(grid.shaped(1, dst.cols), Flow::Column, dst.rows > 1 ? Alias::Never : Alias::Any);
            return;
        default:
            return;
    }
}

inline Instruction& declare(Instruction& step, const Elementwise& request, const Recipe& recipe = {}) {
    declare_read(step, request.a, request.dst, recipe.spoils_a);
    declare_read(step, request.b, request.dst, recipe.spoils_b);
    declare_read(step, request.c, request.dst);
    if (step.pipe == Pipe::V) {
        step.costs(work_of(request), recipe.steps > 1 ? recipe.steps * request.dst.repeats() : 0, recipe.steps);
    }
    return step.writes(request.dst).has_inner_barrier(recipe.steps > 1);
}

inline bool runs_on_scalar_unit(const Elementwise& request) {
    if (!is_integer(request.dst.dtype)) return false;
    switch (request.formula) {
        case Formula::Div:
            return has_scalar(request) && request.dst.element_bytes() < 8;
        case Formula::Shl:
        case Formula::Shr:
            return on_a2a3() && !has_scalar(request);
        default:
            return on_a2a3() && request.formula == Formula::Pow;
    }
}

inline void issue_on_scalar_unit(const Elementwise& request) {
    hand_over(Pipe::V, Pipe::S);
    Instruction step(Pipe::S);
    declare(step, request).costs(Work::Scalar, 2 * elements_in(request.dst)).issue<evaluate>(request);
    if (on_a2a3()) hand_over(Pipe::S, Pipe::V);
}

// A2/A3 turns both sources into floats where they lie, divides those, and turns them back.
inline void remainder_through_floats(const Elementwise& request) {
    const Grid& dst = request.dst;
    const auto is_exact = [&](const Source& source, int32_t row, int32_t col) {
        const auto value = int32_t(source.spread == Spread::Scalar ? source.bits : bits_at(source.grid, row, col));
        return -op_table::kExactInF32 <= value && value <= op_table::kExactInF32;
    };
    bool exact = true;
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; ++col)
            exact &= is_exact(request.a, row, col) && is_exact(request.b, row, col);
    }
    if (!exact) device_limit(true, "A2/A3 takes the remainder of int32 through float, which is exact only up to 2^24");
    evaluate(request);
}

inline void issue_on_a2a3(const Elementwise& request, const Recipe& recipe) {
    Instruction step(Pipe::V);
    declare(step, request, recipe);
    borrow_a2a3_tmp(step, request);
    if (request.formula == Formula::Rem && request.dst.dtype == DType::I32)
        return step.issue<remainder_through_floats>(request);
    step.issue<evaluate>(request);
    if (request.formula == Formula::Pow) visit_scalar_unit(4 * elements_in(request.dst));
}

// Long runs go in counting mode, as do the instructions that the library builds row by row.
inline void check_mask(const Elementwise& request) {
    const Grid& dst = request.dst;
    const Formula formula = request.formula;
    if (runs_on_scalar_unit(request)) return;
    const bool is_ragged =
        request.b.spread != Spread::Absent && dst.cols > dst.per_repeat() && dst.cols % dst.per_repeat();
    const bool counts = dst.contiguous() && (is_ragged || elements_in(dst) > op_table::kMaxRepeats * dst.per_repeat());
    const bool by_rows =
        (formula >= Formula::Fmod && formula <= Formula::Pow) || (formula == Formula::Rsqrt && !request.tmp.empty());
    const bool starts_with_fill = has_scalar(request) && formula >= Formula::And && formula <= Formula::Xor;
    counts || by_rows || starts_with_fill ? sets_own_mask()
                                          : needs_full_mask(dst, dst.contiguous() && dst.cols >= dst.per_repeat());
}

// Five scalar forms do nothing on A2/A3 unless both tiles have one valid shape.
inline bool skipped_on_a2a3(const Elementwise& request) {
    const Formula formula = request.formula;
    const Grid& src = (request.a.spread == Spread::Scalar ? request.b : request.a).grid;
    if (src.has_shape_of(request.dst)) return false;
    const bool guarded = formula == Formula::Add || formula == Formula::Sub || formula == Formula::Min ||
                         formula == Formula::Div || formula == Formula::MulAdd;
    if (guarded) {
        device_limit(true, "the valid shapes differ (%dx%d into %dx%d), so A2/A3 skips the instruction", src.rows,
                     src.cols, request.dst.rows, request.dst.cols);
    }
    return guarded;
}

// Where A2/A3 computes something other than the formula of a scalar form.
inline void issue_with_scalar_on_a2a3(Elementwise request) {
    if (skipped_on_a2a3(request)) return;
    if (runs_on_scalar_unit(request)) return issue_on_scalar_unit(request);
    const DType type = request.dst.dtype;
    uint64_t& scalar = request.b.bits;
    if (request.formula == Formula::Sub && type == DType::I32) {
        const uint32_t negated = 0 - uint32_t(scalar);
        request.formula = Formula::Add;
        scalar = encode(type, exact(-decode_float(type, scalar)), Rounding::Truncate, Overflow::Saturate);
        if (uint32_t(scalar) != negated) {
            device_limit(true, "A2/A3 rounds the scalar to a float, and adds %d; use TADDS", int32_t(scalar));
        }
    } else if (request.formula == Formula::Div && request.a.grid.data == request.dst.data) {
        request.formula = Formula::Mul;
        scalar = encode(type, exact(1.0f / decode_float(type, scalar)));
    } else if (request.formula == Formula::Div && request.b.grid.data == request.dst.data) {
        // The dividend has been written over the divisor by the time they are divided.
        Instruction step(Pipe::V);
        declare(step, request, a2a3_recipe(request));
        request.b = request.a;
        return step.issue<evaluate>(request);
    }
    issue_on_a2a3(request, a2a3_recipe(request));
}

// Makes the source with the destination's shape the tile, and returns the other one.
inline Source& narrow_source(Elementwise& request, bool a_is_wide) {
    if (!(a_is_wide ? request.a : request.b).grid.has_shape_of(request.dst)) {
        device_limit(true, "neither source has the destination's valid shape, so the device spreads the first");
    }
    (a_is_wide ? request.a : request.b).spread = Spread::Tile;
    return a_is_wide ? request.b : request.a;
}

// A2/A3 first copies each row's value across a block of scratch, whole groups of eight rows at a time.
inline void issue_through_scratch(const Elementwise& request) {
    const int32_t blocks = request.dst.rows < 256 ? round_up(request.dst.rows, 8) : 240;
    Instruction step(Pipe::V);
    declare(step, request, {2}).costs(work_of(request), request.dst.repeats() + blocks / 8, 2);
    if (request.tmp.empty()) step.uses_scratch(blocks * kBlockBytes);
    borrow(step, request.tmp, blocks * kBlockBytes);
    step.issue<evaluate>(request);
}

inline void issue_plainly(const Elementwise& request) {
    Instruction step(Pipe::V);
    declare(step, request, on_a2a3() && request.formula == Formula::ExpDif ? Recipe{2} : Recipe{})
        .issue<evaluate>(request);
}

inline Grid clipped(const Grid& grid, const Grid& limit) {
    return grid.empty() ? grid.shaped(0, 0)
                        : grid.shaped(smaller(grid.rows, limit.rows), smaller(grid.cols, limit.cols));
}

inline void combine_parts(const Elementwise& request) {
    const Grid both = clipped(request.a.grid, request.b.grid), &dst = request.dst;
    const Source* sources[] = {&request.a, &request.b};
    for (const Source* source : sources) {
        const Grid& src = source->grid;
        copy_rows(dst.part(0, both.cols, both.rows, src.cols - both.cols), src.part(0, both.cols, 0, 0));
        copy_rows(dst.part(both.rows, 0, src.rows - both.rows, src.cols), src.part(both.rows, 0, 0, 0));
    }
    evaluate({request.formula, dst.shaped(both.rows, both.cols), request.a, request.b});
}

// The A2/A3 library works in its sources' memory. Where the result lies there too, it is the result that stays.
inline void spoil(const Grid& source, const Grid& dst) {
    barrier(Pipe::V);
    if (!source.overlaps(dst)) Instruction(Pipe::V).uses_tmp(source).issue();
    barrier(Pipe::V);
}

inline void add_and_dequantize(const Elementwise& request) {
    const float scale = bit_cast<float>(uint32_t(request.c.bits));
    for (int32_t row = 0; row < request.dst.rows; ++row) {
        for (int32_t col = 0; col < request.dst.cols; ++col) {
            const auto sum = int32_t(bits_at(request.a.grid, row, col) + bits_at(request.b.grid, row, col));
            const float value = float(sum) * 0x1p-17f * scale * 0x1p17f;
            set_bits(request.dst, row, col, half(value <= 0 ? 0.0f : value).bits);
        }
    }
}

}  // namespace ptosim::vec::elementwise

namespace ptosim::vec {

PTOSIM_BODY void issue_elementwise(const Elementwise& request) {
    using namespace elementwise;
    if (has_no_work(request.dst)) return;
    if (on_a2a3()) check_mask(request);
    if (on_a2a3() && has_scalar(request)) return issue_with_scalar_on_a2a3(request);
    if (runs_on_scalar_unit(request)) return issue_on_scalar_unit(request);
    on_a2a3() ? issue_on_a2a3(request, a2a3_recipe(request)) : issue_plainly(request);
}

PTOSIM_BODY void issue_row_expand(const Elementwise& given) {
    using namespace elementwise;
    if (has_no_work(given.dst)) return;
    needs_full_mask(given.dst);
    Elementwise request = given;
    const Grid &a = given.a.grid, &b = given.b.grid;
    const bool by_stride = on_a2a3() && given.tmp.empty() && b.has_shape_of(given.dst);
    Source& values = narrow_source(request, a.has_shape_of(given.dst) && !(by_stride && a.stride < b.stride));
    if (on_a2a3() && !request.tmp.empty()) values.spread = Spread::Row;
    const int32_t rows = request.dst.rows, last_batch = rows % op_table::kSpreadRows;
    if (on_a2a3() && values.spread == Spread::Block && rows > 1 && values.grid.stride != values.grid.per_block()) {
        device_limit(true, "A2/A3 takes the blocks that it spreads to lie end to end, and these are %d elements apart",
                     values.grid.stride);
    } else if (on_a2a3() && values.spread == Spread::Row && rows > op_table::kMaxRepeats &&
               last_batch > op_table::kSpreadRows - 8) {
        device_limit(false, "A2/A3 rounds these %d rows up to a multiple of %d, and overwrites what follows them", rows,
                     op_table::kSpreadRows);
    }
    values.grid.stride = values.spread == Spread::Row ? 1 : values.grid.per_block();
    on_a2a3() && values.spread == Spread::Row ? issue_through_scratch(request) : issue_plainly(request);
}

PTOSIM_BODY void issue_column_expand(const Elementwise& given) {
    if (has_no_work(given.dst)) return;
    needs_full_mask(given.dst);
    Elementwise request = given;
    elementwise::narrow_source(request, given.a.grid.has_shape_of(given.dst));
    elementwise::issue_plainly(request);
}

PTOSIM_BODY void issue_partial(const Elementwise& given) {
    using namespace elementwise;
    if (has_no_work(given.dst)) return;
    needs_full_mask(given.dst);
    Elementwise request = given;
    const Grid &dst = request.dst, &a = request.a.grid = clipped(given.a.grid, dst),
               &b = request.b.grid = clipped(given.b.grid, dst);
    if (!a.has_shape_of(dst) && !b.has_shape_of(dst)) {
        device_limit(on_a2a3(), "one source must have the destination's valid shape, %dx%d", dst.rows, dst.cols);
        if (on_a2a3()) return;
    }
    // With a narrower source, A2/A3 first copies the wider one to the destination.
    const auto alias = [&](const Grid& src) { return on_a2a3() && src.cols < dst.cols ? Alias::Never : Alias::Usual; };
    Instruction step(Pipe::V);
    step.reads(a, Flow::Element, alias(a)).reads(b, Flow::Element, alias(b)).writes(dst).costs(work_of(request));
    if (!a.has_shape_of(b)) spill_to_block_end(step, dst);
    step.has_inner_barrier(on_a2a3() && a.cols != b.cols).issue<combine_parts>(request);
}

PTOSIM_BODY void issue_quantize(const Elementwise& request) {
    using namespace elementwise;
    if (request.formula == Formula::MulAdd && request.c.spread == Spread::Absent) {
        return fault(Fault::InvalidArgument, "INT8_ASYM needs an offset tile");
    }
    const Grid& src = request.a.grid;
    if (has_no_work(src)) return;
    needs_full_mask(src);
    Instruction step(Pipe::V);
    declare(step, request).costs(Work::Convert, 4 * src.repeats(), 4).has_inner_barrier(on_a2a3());
    if (on_a2a3()) borrow(step, request.tmp, larger<int64_t>(src.span(), round_up(src.rows, 8) * kBlockBytes));
    step.issue<evaluate>(request);
    if (on_a2a3()) spoil(src, request.dst);
}

PTOSIM_BODY void issue_dequantize(const Elementwise& request) {
    if (has_no_work(request.dst)) return;
    sets_own_mask();
    Instruction step(Pipe::V);
    elementwise::declare(step, request, {on_a2a3() ? 3 : 1}).issue<evaluate>(request);
    if (on_a2a3()) visit_scalar_unit(2 * request.dst.rows);
}

PTOSIM_BODY void issue_add_dequantize(const Elementwise& request) {
    using namespace elementwise;
    const Grid& dst = request.dst;
    if (has_no_work(dst)) return;
    Instruction step(Pipe::V);
    declare(step, request, {on_a2a3() ? 8 : 1});
    if (on_a2a3()) borrow_rows(step, request.tmp, 4 * int64_t{dst.cols}, dst.rows);
    step.issue<add_and_dequantize>(request);
    if (!on_a2a3()) return;
    spoil(request.a.grid, dst);
    spoil(request.b.grid, dst);
}

}  // namespace ptosim::vec
