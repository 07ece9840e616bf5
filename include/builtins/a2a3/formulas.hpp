// For bodies: what each operation makes of some lanes. Floats are worked on as f32 and rounded once; integers wrap.
#pragma once

#include "../../pto/numerics/functions.hpp"
#include "lanes.hpp"

namespace ptosim::builtins::formulas {

using namespace simd;

PTOSIM_INLINE Floats relu(Floats x) { return x <= 0.0f ? Floats{} : x; }
PTOSIM_INLINE Floats rounded(Floats x, DType type) { return type == DType::F16 ? from_f16(to_f16(x, false)) : x; }

// The results replace `as`. `ds` are the destination's old values, and `type` is its type.
inline void apply(Operation operation, float* as, const float* bs, const float* ds, int32_t count, DType type) {
#define PTOSIM_MEANS(name, meaning)                                                           \
    case Operation::name:                                                                     \
        for (int32_t i = 0; i < count; i += kLanes) {                                         \
            [[maybe_unused]] const Floats a = load<Floats>(as + i), b = load<Floats>(bs + i), \
                                          d = load<Floats>(ds + i);                           \
            store(as + i, Floats(meaning));                                                   \
        }                                                                                     \
        break;
    switch (operation) {
        PTOSIM_MEANS(Add, a + b)
        PTOSIM_MEANS(Sub, a - b)
        PTOSIM_MEANS(Mul, a * b)
        PTOSIM_MEANS(Dequantize, a * b)
        PTOSIM_MEANS(Div, a / b)
        PTOSIM_MEANS(Max, maximum(a, b))
        PTOSIM_MEANS(Min, minimum(a, b))
        PTOSIM_MEANS(AddRelu, relu(a + b))
        PTOSIM_MEANS(SubRelu, relu(a - b))
        PTOSIM_MEANS(LeakyRelu, a > 0.0f ? a : a * b)
        PTOSIM_MEANS(AddProduct, rounded(unfused(a * b), type) + d)
        PTOSIM_MEANS(MultiplyAdd, rounded(unfused(a * d), type) + b)
        PTOSIM_MEANS(MultiplyAddRelu, relu(rounded(unfused(a * d), type) + b))
        PTOSIM_MEANS(Abs, magnitude(a))
        PTOSIM_MEANS(Relu, relu(a))
        PTOSIM_MEANS(Exp, exponential(a))
        PTOSIM_MEANS(Log, logarithm(a))
        PTOSIM_MEANS(Sqrt, square_root(a))
        PTOSIM_MEANS(Rsqrt, 1.0f / square_root(a))
        PTOSIM_MEANS(Reciprocal, 1.0f / a)
        default:
            break;
    }
#undef PTOSIM_MEANS
}

// `type` is that of the sources.
inline void apply(Operation operation, int64_t* as, const int64_t* bs, int32_t count, DType type) {
    const auto places = [](int64_t b) { return std::min<uint64_t>(b, 63); };
#define PTOSIM_MEANS(name, meaning)                              \
    case Operation::name:                                        \
        for (int32_t i = 0; i < count; ++i) {                    \
            [[maybe_unused]] const int64_t a = as[i], b = bs[i]; \
            as[i] = meaning;                                     \
        }                                                        \
        break;
    switch (operation) {
        PTOSIM_MEANS(Add, a + b)
        PTOSIM_MEANS(Sub, a - b)
        PTOSIM_MEANS(Mul, a * b)
        PTOSIM_MEANS(Max, std::max(a, b))
        PTOSIM_MEANS(Min, std::min(a, b))
        PTOSIM_MEANS(AddRelu, std::max<int64_t>(decode_integer(type, a + b), 0))
        PTOSIM_MEANS(SubRelu, std::max<int64_t>(decode_integer(type, a - b), 0))
        PTOSIM_MEANS(Relu, std::max<int64_t>(a, 0))
        PTOSIM_MEANS(And, a & b)
        PTOSIM_MEANS(Or, a | b)
        PTOSIM_MEANS(Not, ~a)
        PTOSIM_MEANS(ShiftLeft, uint64_t(a) << places(b))
        PTOSIM_MEANS(ShiftRight, a >> places(b))
        PTOSIM_MEANS(RoundedShiftRight, (a >> places(b)) + (b && !is_unsigned(type) ? a >> places(b - 1) & 1 : 0))
        default:
            break;
    }
#undef PTOSIM_MEANS
}

inline void to_integers(DType type, const char* from, int64_t* to, int32_t count) {
    if (type == DType::I32) {
        for (int32_t i = 0; i < count; ++i) to[i] = load<int32_t>(from + 4 * i);
    } else {
        for (int32_t i = 0; i < count; ++i) to[i] = decode_integer(type, load_bits(type, from, i));
    }
}

inline void from_integers(DType type, int64_t* from, char* to, int32_t count, Rounding rounding, bool saturates) {
    if (!is_integer(type)) {
        for (int32_t i = 0; i < count; ++i) from[i] = encode(type, exact(from[i]), rounding);
    } else if (saturates && bits_of(type) < 64) {
        const int64_t high = (int64_t{1} << (bits_of(type) - !is_unsigned(type))) - 1;
        for (int32_t i = 0; i < count; ++i) from[i] = std::clamp(from[i], is_unsigned(type) ? 0 : -high - 1, high);
    }
    for (int32_t i = 0; i < count; ++i) store_bits(type, to, i, from[i]);
}

// Floats reach the narrow integers by way of a saturated int32.
inline void from_floats(DType type, float* from, char* to, int32_t count, Rounding rounding, bool saturates) {
    if (!is_integer(type)) return from_f32(type, from, to, count, rounding);
    if (type == DType::I64) return from_f32(type, from, to, count, rounding, Overflow::Saturate);
    int64_t whole[kMostLanes + kLanes];
    for (int32_t i = 0; i < count; i += kLanes) {
        const Ints some = to_int32(round_to_integer(load<Floats>(from + i), rounding));
        for (size_t lane = 0; lane < kLanes; ++lane) whole[i + lane] = some[lane];
    }
    from_integers(type, whole, to, count, rounding, saturates);
}

}  // namespace ptosim::builtins::formulas
