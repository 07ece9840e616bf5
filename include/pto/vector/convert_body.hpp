// TCVT: which rounding and saturation each generation really applies, and the conversion itself.
#pragma once

#include "../numerics/functions.hpp"
#include "conversions.hpp"
#include "steps.hpp"

namespace ptosim::vec::conversion {

struct Plan {
    Grid dst, src;
    Rounding rounding;
    Overflow overflow;
};

inline Rounding rounding_of(const Conversion& request) {
    const DType to = request.dst.dtype, from = request.src.dtype;
    if (to == DType::HiF8) return Rounding::NearestAway;
    if (to == DType::E4M3 || to == DType::E5M2 || (from == DType::I32 && to == DType::F16)) {
        return Rounding::NearestEven;
    }
    const bool has_odd = from == DType::F32 && to == DType::F16;
    if (request.mode == pto::RoundMode::CAST_NONE || (request.mode == pto::RoundMode::CAST_ODD && !has_odd)) {
        return is_integer(to) && to != DType::I4 ? Rounding::Truncate : Rounding::NearestEven;
    }
    return Rounding(request.mode);
}

inline Overflow overflow_of(const Conversion& request) {
    const DType to = request.dst.dtype;
    if (is_integer(to)) {
        const bool ignores_off = on_a2a3() && request.tmp.empty() && !wraps_by_default(to, request.src.dtype);
        return request.saturate || ignores_off ? Overflow::Saturate : Overflow::Ieee;
    }
    return request.saturate && !on_a2a3() && size_of(to) == 2 ? Overflow::Saturate : Overflow::Ieee;
}

inline void store_integers(const Plan& plan, int64_t* values, uint8_t* to, size_t count) {
    const DType type = plan.dst.dtype;
    if (plan.overflow == Overflow::Saturate && size_of(type) < 8) {
        const int64_t high = (int64_t{1} << (bits_of(type) - !is_unsigned(type))) - 1,
                      low = is_unsigned(type) ? 0 : -high - 1;
        for (size_t i = 0; i < count; ++i) values[i] = smaller(larger(values[i], low), high);
    }
    narrow(type, values, to, count);
}

// Floats reach the narrow integers by way of a saturated int32, so that without saturation +inf wraps to -1.
inline void store_floats(const Plan& plan, float* values, uint8_t* to, size_t count) {
    using namespace simd;
    using simd::load, simd::store;
    const DType type = plan.dst.dtype;
    const auto each_vector = [&](auto change) {
        for (size_t i = 0; i < count; i += kLanes) store(values + i, change(load<Floats>(values + i)));
    };
    if (is_integer(type) && !is_packed(type) && size_of(type) < 8) {
        each_vector([&](Floats x) { return to_int32(round_to_integer(x, plan.rounding)); });
        if (type == DType::I32) return void(__builtin_memcpy(to, values, 4 * count));
        int64_t wide[kChunk];
        widen(DType::I32, reinterpret_cast<const uint8_t*>(values), wide, count);
        return store_integers(plan, wide, to, count);
    }
    if (type == DType::F32 && plan.src.dtype == DType::F32) {
        each_vector([&](Floats x) { return round_to_integer(x, plan.rounding); });
    } else if (!is_integer(type) && plan.overflow == Overflow::Saturate) {
        const float largest = decode_float(type, type == DType::F16 ? F16Format::kLargest : BF16Format::kLargest);
        each_vector([&](Floats x) { return clamp(x, -largest, largest); });
    }
    from_f32(type, values, to, count, plan.rounding, is_integer(type) ? plan.overflow : Overflow::Ieee);
}

inline void convert_run(const Plan& plan, const uint8_t* from, uint8_t* to, size_t count) {
    const DType source = plan.src.dtype, target = plan.dst.dtype;
    if (is_integer(source) && is_integer(target)) {
        int64_t values[kChunk];
        widen(source, from, values, count);
        store_integers(plan, values, to, count);
    } else if (source == DType::I64 || (source == DType::I32 && plan.rounding != Rounding::NearestEven)) {
        for (size_t i = 0; i < count; ++i) {
            store_bits(target, to, i, encode(target, decode(source, load_bits(source, from, i)), plan.rounding));
        }
    } else {
        alignas(32) float values[kChunk];
        simd::store(values + (count - 1) / simd::kLanes * simd::kLanes, simd::Floats{});
        to_f32(source, from, values, count);
        store_floats(plan, values, to, count);
    }
}

inline void convert(const Plan& plan) {
    Grid dst = plan.dst, src = plan.src;
    if (is_packed(dst.dtype) && is_floating(dst.dtype)) fill(dst.as(DType::U8).flat(dst.rows * dst.stride / 2), 0);
    if (dst.contiguous() && src.contiguous()) dst = dst.flat(dst.rows * dst.cols);
    const bool disjoint = !plan.dst.overlaps(plan.src);
    const bool from_floats =
        src.dtype == DType::F32 && size_of(dst.dtype) == 2 && !is_integer(dst.dtype) && plan.overflow == Overflow::Ieee;
    const bool to_floats = dst.dtype == DType::F32 && size_of(src.dtype) < 4 && disjoint;
    for (int32_t row = 0; row < dst.rows; ++row) {
        if (from_floats) {
            from_f32(dst.dtype, reinterpret_cast<const float*>(src.at(row)), dst.at(row), size_t(dst.cols),
                     plan.rounding);
        } else if (to_floats) {
            to_f32(src.dtype, src.at(row), reinterpret_cast<float*>(dst.at(row)), size_t(dst.cols));
        } else {
            for (int32_t col = 0; col < dst.cols; col += kChunk) {
                convert_run(plan, src.at(row, col), dst.at(row, col), size_t(smaller(kChunk, dst.cols - col)));
            }
        }
    }
}

// To wrap a float, A2/A3 parks int32 values in tmp: a row's worth of f32, or one repeat of f16.
inline void borrow_for_wrapping(Instruction& step, const Conversion& request) {
    const Grid &dst = request.dst, &src = request.src;
    if (src.dtype == DType::F16 && (dst.dtype == DType::I8 || dst.dtype == DType::I16)) {
        borrow(step, request.tmp, dst.dtype == DType::I8 ? int32_t{kRepeatBytes} : 4 * smaller(dst.cols, 64));
    } else if (src.dtype == DType::F32 && dst.dtype == DType::I16) {
        const int64_t whole = smaller(dst.cols / 64, 255) * int64_t{kRepeatBytes};
        const int64_t ragged =
            dst.cols % 64 ? 4 * ((smaller(dst.rows, 255) - 1) * int64_t{src.stride} + dst.cols % 64) : 0;
        borrow(step, request.tmp, larger(whole, ragged));
    } else {
        return;
    }
    step.costs(Work::Convert, 2 * src.repeats(), 2).has_inner_barrier();
}

}  // namespace ptosim::vec::conversion

namespace ptosim::vec {

PTOSIM_BODY void issue_conversion(const Conversion& request) {
    using namespace conversion;
    const Grid& dst = request.dst;
    if (has_no_work(dst)) return;
    needs_full_mask(dst.element_bytes() > request.src.element_bytes() ? dst : request.src);
    if (!contains(op_table::tcvt(!on_a2a3(), request.src.dtype), dst.dtype)) {
        return fault(Fault::Unsupported,
                     "the device has no conversion from %s to %s, and leaves the destination as it was",
                     name_of(request.src.dtype), name_of(dst.dtype));
    }
    // Rows of 4-bit floats are zeroed, then filled in whole bytes.
    const bool to_fp4 = is_packed(dst.dtype) && is_floating(dst.dtype);
    const int32_t cols = dst.cols - (to_fp4 ? dst.cols % 2 : 0);
    const Plan plan{dst.shaped(dst.rows, cols), request.src.shaped(dst.rows, cols), rounding_of(request),
                    overflow_of(request)};
    Instruction step(Pipe::V);
    step.reads(plan.src).writes(plan.dst).costs(Work::Convert);
    if (to_fp4) step.fills(dst.window(0, cols, dst.rows, dst.stride - cols));
    if (on_a2a3() && !request.saturate && !request.tmp.empty()) borrow_for_wrapping(step, request);
    step.issue<convert>(plan);
}

}  // namespace ptosim::vec
