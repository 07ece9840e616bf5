// Reductions and searches. Columns are combined in the device's order; rows in f32, in one order on every host.
#pragma once

#include "../numerics/functions.hpp"
#include "steps.hpp"

namespace ptosim::vec::reduce {

template <Formula How, typename V>
PTOSIM_INLINE V combine(V a, V b) {
    if constexpr (How == Formula::Add) return a + b;
    if constexpr (How == Formula::Mul) return a * b;
    return How == Formula::Max ? simd::maximum(a, b) : simd::minimum(a, b);
}

// Sixteen running results, each of every sixteenth element, joined as a tree at the end.
template <Formula How>
void reduce_float_rows(const Reduction& request) {
    using namespace simd;
    using simd::load, simd::store;
    using Quad = float __attribute__((vector_size(16)));
    constexpr int32_t kWidth = 16;
    constexpr float kNeutral = How == Formula::Add   ? -0.0f
                               : How == Formula::Mul ? 1.0f
                               : How == Formula::Max ? -__builtin_inff()
                                                     : __builtin_inff();
    const Grid& src = request.src;
    const int32_t direct = src.dtype == DType::F32 ? src.cols - src.cols % kWidth : 0;
    for (int32_t row = 0; row < src.rows; ++row) {
        Floats running[kWidth / kLanes];
        for (Floats& part : running) part = splat(kNeutral);
        const auto take = [&](const void* values, int32_t count) __attribute__((always_inline)) {
            for (const auto* next = static_cast<const uint8_t*>(values); count > 0; count -= kWidth) {
#pragma GCC unroll 4
                for (Floats& part : running) {
                    part = combine<How>(part, load<Floats>(next));
                    next += sizeof part;
                }
            }
        };
        take(src.at(row), direct);
        for (int32_t col = direct; col < src.cols; col += kChunk) {
            float buffer[kChunk];
            const int32_t count = smaller(kChunk, src.cols - col);
            to_f32(src.dtype, src.at(row, col), buffer, size_t(count));
            for (int32_t i = count; i % kWidth != 0; ++i) buffer[i] = kNeutral;
            take(buffer, count);
        }
        Quad quads[4];
        __builtin_memcpy(quads, running, sizeof quads);
        const Quad last = combine<How>(combine<How>(quads[0], quads[2]), combine<How>(quads[1], quads[3]));
        const float result = combine<How>(combine<How>(last[0], last[2]), combine<How>(last[1], last[3]));
        src.dtype == DType::F32 ? store(request.dst.at(row), result)
                                : narrow(src.dtype, &result, request.dst.at(row), 1);
    }
}

inline void reduce_integer_rows(const Reduction& request) {
    const Grid& src = request.src;
    for (int32_t row = 0; row < src.rows; ++row) {
        uint64_t result = bits_at(src, row);
        for (int32_t col = 1; col < src.cols; ++col) {
            const uint64_t next = bits_at(src, row, col);
            if (request.formula == Formula::Add) {
                result += next;
            } else if (request.formula == Formula::Mul) {
                result *= next;
            } else if ((order_key(src.dtype, next) > order_key(src.dtype, result)) ==
                       (request.formula == Formula::Max)) {
                result = next;
            }
        }
        set_bits(request.dst, row, 0, result);
    }
}

inline void reduce_rows(const Reduction& request) {
    if (is_integer(request.src.dtype)) return reduce_integer_rows(request);
    switch (request.formula) {
        case Formula::Add:
            return reduce_float_rows<Formula::Add>(request);
        case Formula::Mul:
            return reduce_float_rows<Formula::Mul>(request);
        case Formula::Max:
            return reduce_float_rows<Formula::Max>(request);
        default:
            return reduce_float_rows<Formula::Min>(request);
    }
}

// Folds the repeats of each row together in tmp, then reduces one repeat. Returns false if the device gives up.
inline bool plan_a2a3_float_rows(Instruction& step, const Reduction& request) {
    const Grid& src = request.src;
    const int32_t whole_repeats = src.cols / src.per_repeat();
    if (request.by_blocks) {
        borrow(step, request.tmp, src.span() / 8);
        step.costs(Work::Add, src.repeats() * 5 / 8, 4);
    } else if (src.cols > src.per_repeat()) {
        if (whole_repeats == 1 && request.tmp.stride < src.per_repeat()) return false;
        const int32_t tmp_repeats = request.formula == Formula::Add ? larger(whole_repeats / 2, 1) : 1;
        borrow(step, request.tmp, int64_t{tmp_repeats} * kRepeatBytes, src.rows,
               int64_t{request.tmp.stride} * src.element_bytes());
        // In units of an addition's repeat, of which a reduction's takes three and a half.
        step.costs(Work::Add, src.repeats() + src.rows * 5 / 2, ceil_div(src.cols, src.per_repeat()) + 1);
    }
    return true;
}

inline Source row_of(const Grid& grid, int32_t row) { return {Spread::Tile, grid.part(row, 0, 1, grid.cols)}; }

inline void reduce_columns(const Reduction& request) {
    const Grid &src = request.src, &dst = request.dst;
    copy_rows(dst, src);
    const Grid running = dst.shaped(src.rows - 1, src.cols).strided(0);
    evaluate({request.formula, running, {Spread::Tile, running}, {Spread::Tile, src.part(1, 0, 0, 0)}});
}

// Adds neighbouring rows until one is left. A row without a partner joins the first sum on A2/A3, the last on A5.
inline void add_columns_pairwise(const Reduction& request) {
    alignas(32) uint8_t storage[capacity(Arch::A5, Space::UB)];
    Grid rows = request.src;
    while (rows.rows > 1) {
        const Grid sums{storage, rows.rows / 2, rows.cols, rows.cols, rows.dtype},
            pairs = rows.strided(2 * rows.stride);
        evaluate({Formula::Add, sums, {Spread::Tile, pairs}, {Spread::Tile, pairs.part(0, rows.stride, 0, 0)}});
        if (rows.rows % 2) {
            const Source joined = row_of(sums, on_a2a3() ? 0 : sums.rows - 1);
            evaluate({Formula::Add, joined.grid, joined, row_of(rows, rows.rows - 1)});
        }
        rows = sums;
    }
    copy_rows(request.dst, rows);
}

inline Grid every_other(const Grid& pairs, int32_t row, int32_t first, int32_t count) {
    return pairs.part(row, first, count, 1).strided(2);
}

inline void add_pairs(const Reduction& request) {
    const Grid& dst = request.dst;
    for (int32_t row = 0; row < dst.rows; ++row) {
        evaluate({Formula::Add,
                  dst.part(row, 0, dst.cols, 1).strided(1),
                  {Spread::Tile, every_other(request.src, row, 0, dst.cols)},
                  {Spread::Tile, every_other(request.src, row, 1, dst.cols)}});
    }
}

inline void follow_pairs(const Reduction& request) {
    const Grid& dst = request.dst;
    const auto size = size_t(dst.element_bytes());
    for (int32_t row = 0; row < dst.rows; ++row) {
        for (int32_t col = 0; col < dst.cols; ++col) {
            set_written(dst.at(row, col), size, is_written(request.src.at(row, 2 * col), 2 * size));
        }
    }
}

// Whether `next` displaces `best`. Ties go to the earlier, and the first NaN wins.
template <typename T>
bool beats(Formula formula, T next, T best) {
    return !(formula == Formula::Max ? next <= best : next >= best) && best == best;
}

inline void store_found(const Search& request, int32_t row, int32_t col, int32_t place, const uint8_t* element) {
    if (request.values.data) copy_element(request.values.at(row, col), element, request.src.element_bytes());
    set_bits(request.indices, row, col, uint64_t(place));
}

template <typename T>
void search_rows(const Search& request) {
    const Grid& src = request.src;
    for (int32_t row = 0; row < src.rows; ++row) {
        T values[kChunk], best{};
        int32_t place = 0;
        for (int32_t col = 0; col < src.cols; ++col) {
            if (col % kChunk == 0) widen(src.dtype, src.at(row, col), values, size_t(smaller(kChunk, src.cols - col)));
            if (col != 0 && !beats(request.formula, values[col % kChunk], best)) continue;
            best = values[col % kChunk];
            place = col;
        }
        store_found(request, row, 0, place, src.at(row, place));
    }
}

template <typename T>
void search_columns(const Search& request) {
    const Grid& src = request.src;
    for (int32_t first = 0; first < src.cols; first += kChunk) {
        const int32_t count = smaller(kChunk, src.cols - first);
        T values[kChunk], best[kChunk];
        int32_t places[kChunk] = {};
        widen(src.dtype, src.at(0, first), best, size_t(count));
        for (int32_t row = 1; row < src.rows; ++row) {
            widen(src.dtype, src.at(row, first), values, size_t(count));
            for (int32_t i = 0; i < count; ++i) {
                if (!beats(request.formula, values[i], best[i])) continue;
                best[i] = values[i];
                places[i] = row;
            }
        }
        for (int32_t i = 0; i < count; ++i) store_found(request, 0, first + i, places[i], src.at(places[i], first + i));
    }
}

inline void choose_parts(const PartialSearch& request, Mover mover) {
    const Grid *values = request.values, *indices = request.indices;
    const int32_t size = values[0].element_bytes();
    for (int32_t row = 0; row < values[0].rows; ++row) {
        for (int32_t col = 0; col < values[0].cols; ++col) {
            const auto has = [&](int k) { return row < values[k].rows && col < values[k].cols; };
            if (!has(1) && !has(2)) continue;
            const bool both = has(1) && has(2);
            const auto value = [&](int k) { return decode_float(values[k].dtype, bits_at(values[k], row, col)); };
            int from = !has(1) || (both && beats(request.formula, value(2), value(1))) ? 2 : 1;
            if (mover.on_record && both && !is_written(values[3 - from].at(row, col), size_t(size))) from = 3 - from;
            mover.copy(indices[0].at(row, col), indices[from].at(row, col), indices[0].element_bytes());
            mover.copy(values[0].at(row, col), values[from].at(row, col), size);
        }
    }
}

}  // namespace ptosim::vec::reduce

namespace ptosim::vec {

PTOSIM_BODY void issue_row_reduction(const Reduction& request) {
    const Grid& src = request.src;
    if (has_no_work(src)) return;
    Instruction step(Pipe::V);
    step.reads(src, Flow::Row)
        .writes(request.dst.shaped(src.rows, 1))
        .costs(Work::Reduce, src.repeats())
        .has_inner_barrier(on_a2a3());
    const bool ends_on_scalar_unit = on_a2a3() && (is_integer(src.dtype) || request.formula == Formula::Mul);
    ends_on_scalar_unit || (src.cols % src.per_repeat() == 0 && !request.by_blocks) ? sets_own_mask()
                                                                                    : needs_full_mask(src);
    if (ends_on_scalar_unit) {
        const int32_t blocks = src.rows * (ceil_div(src.cols, src.per_block()) + 1);
        borrow(step, request.tmp, kBlockBytes);
        step.costs(Work::Add, blocks, blocks);
    } else if (on_a2a3() && !reduce::plan_a2a3_float_rows(step, request)) {
        return device_limit(true, "a row of the tmp tile is under 256 bytes, so A2/A3 skips the instruction");
    }
    step.issue<reduce::reduce_rows>(request);
    if (ends_on_scalar_unit) visit_scalar_unit(int64_t{src.rows} * (src.per_block() + 1));
}

PTOSIM_BODY void issue_column_reduction(const Reduction& given) {
    const Grid& src = given.src;
    if (has_no_work(src)) return;
    given.formula == Formula::Add || src.cols >= src.per_repeat() ? sets_own_mask() : needs_full_mask(src);
    Reduction request = given;
    request.dst = given.dst.shaped(1, src.cols);
    Instruction step(Pipe::V);
    step.reads(src, Flow::Column)
        .writes(request.dst)
        .costs(Work::Add, src.repeats(), on_a2a3() ? src.rows : 1)
        .has_inner_barrier(on_a2a3());
    spill_to_block_end(step, request.dst);
    if (!request.pairwise || src.rows == 1 || src.cols > src.stride) return step.issue<reduce::reduce_columns>(request);
    const int32_t tmp_cols = on_a2a3() ? src.cols : smaller(src.cols, src.per_repeat());
    borrow_rows(step, request.tmp, int64_t{tmp_cols} * src.element_bytes(), src.rows / 2);
    step.issue<reduce::add_columns_pairwise>(request);
}

PTOSIM_BODY void issue_pair_sums(const Grid& dst, const Grid& src) {
    if (has_no_work(dst)) return;
    const Reduction request{Formula::Add, dst, src.shaped(dst.rows, 2 * dst.cols)};
    Instruction(Pipe::V)
        .reads(request.src, Flow::Row)
        .writes(dst)
        .has_inner_barrier(on_a2a3())
        .follows<reduce::follow_pairs>(request)
        .issue<reduce::add_pairs>(request);
}

PTOSIM_BODY void issue_row_search(const Search& request) {
    const Grid& src = request.src;
    if (has_no_work(src)) return;
    const bool with_values = request.values.data != nullptr;
    const int32_t repeats = ceil_div(src.cols, src.per_repeat()), size = src.element_bytes();
    Instruction step(Pipe::V);
    step.reads(src, Flow::Row).writes(request.indices.shaped(src.rows, 1)).costs(Work::Reduce, src.repeats());
    if (with_values) step.writes(request.values.shaped(src.rows, 1));
    if (on_a2a3() && repeats > 1) {
        borrow_rows(step, request.tmp, round_up(2 * repeats * size, kBlockBytes) + larger(repeats, 2) * size, src.rows);
    } else if (on_a2a3() && with_values) {
        borrow(step, request.tmp, 2 * src.rows * size);
    }
    if (on_a2a3() && with_values && request.indices.stride == 1 && request.indices.element_bytes() > size &&
        src.rows > 128) {
        device_limit(true,
                     "A2/A3 widens the indices of these %d rows in place, which is safe up to 128; use 16-bit indices",
                     src.rows);
    }
    step.has_inner_barrier(on_a2a3());
    is_integer(src.dtype) ? step.issue<reduce::search_rows<int64_t>>(request)
                          : step.issue<reduce::search_rows<float>>(request);
    const bool strided = with_values && (request.values.stride != 1 || request.indices.stride != 1);
    if (on_a2a3() && (repeats > 1 || strided)) visit_scalar_unit(4 * src.rows);
}

PTOSIM_BODY void issue_column_search(const Search& request) {
    const Grid& src = request.src;
    if (has_no_work(src)) return;
    const bool with_values = request.values.data != nullptr;
    Instruction step(Pipe::V);
    step.reads(src, Flow::Column)
        .writes(request.indices.shaped(1, src.cols))
        .costs(Work::Add, 4 * src.repeats(), on_a2a3() ? 2 * src.rows : 1);
    if (with_values) step.writes(request.values.shaped(1, src.cols));
    // A counter and the best values so far, and 16-bit indices that are still to be widened.
    const int32_t strip = round_up(smaller(src.cols, src.per_repeat()) * src.element_bytes(), kBlockBytes);
    if (on_a2a3()) borrow(step, request.tmp, strip * (src.element_bytes() == 2 && !with_values ? 3 : 2));
    step.has_inner_barrier(on_a2a3());
    is_integer(src.dtype) ? step.issue<reduce::search_columns<int64_t>>(request)
                          : step.issue<reduce::search_columns<float>>(request);
}

PTOSIM_BODY void issue_partial_search(const PartialSearch& given) {
    if (has_no_work(given.values[0])) return;
    Instruction step(Pipe::V);
    for (int k = 0; k < 3; ++k) {
        const Grid &values = given.values[k], indices = given.indices[k].shaped(values.rows, values.cols);
        k == 0 ? step.writes(values).writes(indices)
               : step.reads(values, Flow::Element, Alias::Any).reads(indices, Flow::Element, Alias::Any);
    }
    const int64_t repeats = given.values[0].repeats();
    step.costs(Work::Add, 3 * repeats, on_a2a3() ? int32_t(2 * repeats) : 1).has_inner_barrier(on_a2a3());
    issue_plan<reduce::choose_parts>(step, given);
}

}  // namespace ptosim::vec
