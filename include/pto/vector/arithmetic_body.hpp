// What each formula computes. Floats are worked on as f32 vectors and rounded once; integers wrap.
#pragma once

#include "../numerics/functions.hpp"
#include "steps.hpp"

namespace ptosim::vec::arithmetic {

using namespace simd;
using simd::load, simd::store;

// Element i of a source is data[i & mask], so that one loop serves tiles, scalars and repeated blocks.
template <typename T>
struct Inputs {
    const T* data[3];
    size_t mask[3];
    DType type;  // of the result
};

template <typename T>
using Loop = void (*)(T* result, const Inputs<T>& inputs, size_t count);

#define PTOSIM_LOOP(T, Value, step, meaning)                                             \
    return [](T* result, const Inputs<T>& inputs, size_t count) {                        \
        const Inputs<T> in = inputs;                                                     \
        for (size_t i = 0; i < count; i += step) {                                       \
            [[maybe_unused]] const Value a = load<Value>(in.data[0] + (i & in.mask[0])), \
                                         b = load<Value>(in.data[1] + (i & in.mask[1])), \
                                         c = load<Value>(in.data[2] + (i & in.mask[2])); \
            store(result + i, Value(meaning));                                           \
        }                                                                                \
    }

PTOSIM_INLINE Floats relu(Floats x) { return x <= 0.0f ? Floats{} : x; }
PTOSIM_INLINE Floats as_stored(Floats x, DType type) { return type == DType::F16 ? from_f16(to_f16(x, false)) : x; }

PTOSIM_INLINE Floats product(Floats a, Floats b, DType type) { return as_stored(unfused(a * b), type); }

inline Floats fused(Floats a, Floats b, Floats c) {
    for (size_t lane = 0; lane < kLanes; ++lane) a[lane] = __builtin_fmaf(a[lane], b[lane], c[lane]);
    return a;
}

PTOSIM_INLINE Floats remainder_after(Floats a, Floats b, Rounding mode) {
    return a - unfused(round_to_integer(a / b, mode) * b);
}
PTOSIM_INLINE Floats signed_like_divisor(Floats rest, Floats b) { return rest * b < 0.0f ? rest + b : rest; }

inline Floats lane_by_lane(double (*function)(double, double), Floats a, Floats b) {
    for (size_t lane = 0; lane < kLanes; ++lane) a[lane] = float(function(a[lane], b[lane]));
    return a;
}
inline double power(double base, double exponent) { return __builtin_pow(base, exponent); }
inline double exact_fmod(double a, double b) { return __builtin_fmod(a, b); }
inline double exact_rem(double a, double b) {
    const double rest = __builtin_fmod(a, b);
    return rest * b < 0 ? rest + b : rest;
}

inline Loop<float> float_loop(Formula formula) {
#define PTOSIM_MEANS(meaning) PTOSIM_LOOP(float, Floats, kLanes, meaning)
    // clang-format off
    switch (formula) {
        case Formula::Add:        PTOSIM_MEANS(a + b);
        case Formula::Sub:        PTOSIM_MEANS(a - b);
        case Formula::Mul:        PTOSIM_MEANS(a * b);
        case Formula::Div:        PTOSIM_MEANS(a / b);
        case Formula::Max:        PTOSIM_MEANS(maximum(a, b));
        case Formula::Min:        PTOSIM_MEANS(minimum(a, b));
        case Formula::Fmod:       PTOSIM_MEANS(remainder_after(a, b, Rounding::Truncate));
        case Formula::Rem:        PTOSIM_MEANS(signed_like_divisor(remainder_after(a, b, Rounding::Floor), b));
        case Formula::ExactFmod:  PTOSIM_MEANS(lane_by_lane(exact_fmod, a, b));
        case Formula::ExactRem:   PTOSIM_MEANS(lane_by_lane(exact_rem, a, b));
        case Formula::Pow:        PTOSIM_MEANS(lane_by_lane(power, a, b));
        case Formula::LeakyRelu:  PTOSIM_MEANS(a > 0.0f ? a : a * b);
        case Formula::AddRelu:    PTOSIM_MEANS(relu(a + b));
        case Formula::SubRelu:    PTOSIM_MEANS(relu(a - b));
        case Formula::ExpDif:     PTOSIM_MEANS(exponential(as_stored(a - b, in.type)));
        case Formula::Abs:        PTOSIM_MEANS(magnitude(a));
        case Formula::Relu:       PTOSIM_MEANS(relu(a));
        case Formula::Exp:        PTOSIM_MEANS(exponential(a));
        case Formula::Log:        PTOSIM_MEANS(logarithm(a));
        case Formula::Sqrt:       PTOSIM_MEANS(square_root(a));
        case Formula::Rsqrt:      PTOSIM_MEANS(1.0f / as_stored(square_root(a), in.type));
        case Formula::MulAdd:     PTOSIM_MEANS(product(a, b, in.type) + c);
        case Formula::MulAddRelu: PTOSIM_MEANS(relu(product(a, b, in.type) + c));
        case Formula::FusedMulAdd: PTOSIM_MEANS(fused(a, b, c));
        case Formula::FusedMulAddRelu: PTOSIM_MEANS(relu(fused(a, b, c)));
        case Formula::AddAdd:     PTOSIM_MEANS(as_stored(a + b, in.type) + c);
        case Formula::SubAdd:     PTOSIM_MEANS(as_stored(a - b, in.type) + c);
        case Formula::SubMul:     PTOSIM_MEANS((a - b) * c);
        default:                  __builtin_trap();
    }
        // clang-format on
#undef PTOSIM_MEANS
}

inline bool less(uint64_t a, uint64_t b, DType type) { return type == DType::U64 ? a < b : int64_t(a) < int64_t(b); }

// Division by zero is unspecified on the device; here it gives 0.
inline uint64_t quotient(uint64_t a, uint64_t b, DType type) {
    if (b == 0) return 0;
    return type == DType::U64 ? a / b : int64_t(b) == -1 ? 0 - a : uint64_t(int64_t(a) / int64_t(b));
}

inline uint64_t rest(uint64_t a, uint64_t b, DType type) { return b == 0 ? 0 : a - quotient(a, b, type) * b; }

// The 64-bit form keeps the dividend's sign.
inline uint64_t floored_rest(uint64_t a, uint64_t b, DType type) {
    const uint64_t truncated = rest(a, b, type);
    return size_of(type) < 8 && truncated != 0 && int64_t(truncated ^ b) < 0 ? truncated + b : truncated;
}

// A 64-bit shift takes its count modulo 64. In the others a negative count shifts the other way.
inline uint64_t shift(uint64_t a, uint64_t b, bool left, DType type) {
    const int64_t count = size_of(type) == 8 ? int64_t(b % 64) : int64_t(b);
    const int64_t places = smaller<int64_t>(count < 0 ? -count : count, 63);
    if (left == (count >= 0)) return a << places;
    return type == DType::U64 ? a >> places : uint64_t(int64_t(a) >> places);
}

inline uint64_t integer_power(uint64_t base, uint64_t exponent) {
    if (int64_t(exponent) < 0 && base != 1 && int64_t(base) != -1) return 0;
    uint64_t product = 1;
    for (; exponent != 0; exponent /= 2, base *= base) product *= exponent % 2 ? base : 1;
    return product;
}

// Sums of int16 wrap before they are narrowed.
inline uint64_t relu_to_int8(uint64_t sum) { return uint64_t(smaller(larger<int>(int16_t(sum), 0), 127)); }

// The commonest formulas, for integers of up to 32 bits. Null for the rest.
inline Loop<int32_t> word_loop(Formula formula, DType type) {
#define PTOSIM_MEANS(meaning) PTOSIM_LOOP(int32_t, Words, kLanes, meaning)
    if (size_of(type) > 4 || (type == DType::U32 && (formula == Formula::Max || formula == Formula::Min)))
        return nullptr;
    // clang-format off
    switch (formula) {
        case Formula::Add: PTOSIM_MEANS(a + b);
        case Formula::Sub: PTOSIM_MEANS(a - b);
        case Formula::Mul: PTOSIM_MEANS(a * b);
        case Formula::Max: PTOSIM_MEANS(maximum(Ints(a), Ints(b)));
        case Formula::Min: PTOSIM_MEANS(minimum(Ints(a), Ints(b)));
        case Formula::And: PTOSIM_MEANS(a & b);
        case Formula::Or:  PTOSIM_MEANS(a | b);
        default:           return nullptr;
    }
        // clang-format on
#undef PTOSIM_MEANS
}

inline Loop<int64_t> integer_loop(Formula formula) {
#define PTOSIM_MEANS(meaning) PTOSIM_LOOP(int64_t, uint64_t, 1, meaning)
    // clang-format off
    switch (formula) {
        case Formula::Add:       PTOSIM_MEANS(a + b);
        case Formula::Sub:       PTOSIM_MEANS(a - b);
        case Formula::Mul:       PTOSIM_MEANS(a * b);
        case Formula::Div:       PTOSIM_MEANS(quotient(a, b, in.type));
        case Formula::Max:       PTOSIM_MEANS(less(a, b, in.type) ? b : a);
        case Formula::Min:       PTOSIM_MEANS(less(b, a, in.type) ? b : a);
        case Formula::And:       PTOSIM_MEANS(a & b);
        case Formula::Or:        PTOSIM_MEANS(a | b);
        case Formula::Xor:       PTOSIM_MEANS(a ^ b);
        case Formula::Not:       PTOSIM_MEANS(~a);
        case Formula::Shl:       PTOSIM_MEANS(shift(a, b, true, in.type));
        case Formula::Shr:       PTOSIM_MEANS(shift(a, b, false, in.type));
        case Formula::ExactFmod:
        case Formula::Fmod:      PTOSIM_MEANS(rest(a, b, in.type));
        case Formula::ExactRem:
        case Formula::Rem:       PTOSIM_MEANS(floored_rest(a, b, in.type));
        case Formula::Pow:       PTOSIM_MEANS(integer_power(a, b));
        case Formula::AddRelu:   PTOSIM_MEANS(relu_to_int8(a + b));
        case Formula::SubRelu:   PTOSIM_MEANS(relu_to_int8(a - b));
        case Formula::Abs:       PTOSIM_MEANS(int64_t(a) < 0 ? 0 - a : a);
        case Formula::Relu:      PTOSIM_MEANS(int64_t(a) < 0 ? 0 : a);
        case Formula::AddAdd:    PTOSIM_MEANS(a + b + c);
        case Formula::SubAdd:    PTOSIM_MEANS(a - b + c);
        default:                 __builtin_trap();
    }
        // clang-format on
#undef PTOSIM_MEANS
}
#undef PTOSIM_LOOP

// Runs a loop over the rows of a request, widening into buffers whatever is not already whole vectors of T.
template <typename T>
class Sweep {
  public:
    Sweep(const Elementwise& request, Loop<T> loop)
        : dst_(request.dst), sources_{&request.a, &request.b, &request.c}, loop_(loop) {
        inputs_.type = dst_.dtype;
        bool one_run = dst_.contiguous();
        native_ = is_native(dst_);
        for (int k = 0; k < 3; ++k) {
            const Source& source = *sources_[k];
            inputs_.data[k] = buffers_[k];
            inputs_.mask[k] = streams(source)                  ? ~size_t{0}
                              : source.spread == Spread::Block ? size_t(source.grid.per_block() - 1)
                                                               : 0;
            if (source.spread == Spread::Scalar) repeat(k, reinterpret_cast<const uint8_t*>(&source.bits));
            if (source.spread == Spread::Absent) __builtin_memset(buffers_[k], 0, kGroup * sizeof(T));
            if (streams(source)) native_ &= is_native(source.grid);
            if (source.spread == Spread::Tile) one_run &= source.grid.stride == dst_.cols;
            one_run &= source.spread <= Spread::Scalar;
        }
        if (one_run) dst_ = dst_.flat(dst_.rows * dst_.cols);
    }

    void run() {
        const int32_t direct = native_ ? dst_.cols - dst_.cols % kGroup : 0;
        for (int32_t row = 0; row < dst_.rows; ++row) {
            start_row(row);
            if (direct > 0) loop_(reinterpret_cast<T*>(dst_.at(row)), inputs_, size_t(direct));
            for (int32_t col = direct; col < dst_.cols; col += kChunk) {
                run_buffered(row, col, smaller(kChunk, dst_.cols - col));
            }
        }
    }

  private:
    static constexpr int32_t kGroup = 8;  // a whole number of vectors, and of f32 blocks, in every build

    static bool streams(const Source& source) {
        return source.spread == Spread::Tile || source.spread == Spread::Column;
    }
    static bool is_native(const Grid& grid) { return grid.dtype == dtype_of<T>; }
    static const uint8_t* place(const Source& source, int32_t row, int32_t col) {
        return source.grid.at(source.spread == Spread::Column ? 0 : row, col);
    }

    void repeat(int k, const uint8_t* element) {
        T value;
        if (is_native(sources_[k]->grid)) {
            value = load<T>(element);
        } else {
            widen(sources_[k]->grid.dtype, element, &value, 1);
        }
        for (int32_t i = 0; i < kGroup; ++i) buffers_[k][i] = value;
    }

    void start_row(int32_t row) {
        for (int k = 0; k < 3; ++k) {
            const Source& source = *sources_[k];
            if (streams(source)) {
                inputs_.data[k] = reinterpret_cast<const T*>(place(source, row, 0));
            } else if (source.spread == Spread::Row) {
                repeat(k, source.grid.at(row));
            } else if (source.spread == Spread::Block) {
                widen(source.grid.dtype, source.grid.at(row), buffers_[k], size_t(source.grid.per_block()));
            }
        }
    }

    void run_buffered(int32_t row, int32_t col, int32_t count) {
        const int32_t padded = round_up(count, kGroup);
        for (int k = 0; k < 3; ++k) {
            if (!streams(*sources_[k])) continue;
            __builtin_memset(buffers_[k] + padded - kGroup, 0, kGroup * sizeof(T));
            widen(sources_[k]->grid.dtype, place(*sources_[k], row, col), buffers_[k], size_t(count));
            inputs_.data[k] = buffers_[k];
        }
        loop_(result_, inputs_, size_t(padded));
        narrow(dst_.dtype, result_, dst_.at(row, col), size_t(count));
    }

    Grid dst_;
    const Source* sources_[3];
    Loop<T> loop_;
    bool native_;
    Inputs<T> inputs_;
    alignas(32) T buffers_[3][kChunk], result_[kChunk];
};

}  // namespace ptosim::vec::arithmetic

namespace ptosim::vec {

PTOSIM_BODY void evaluate(const Elementwise& request) {
    using namespace arithmetic;
    if (request.dst.empty()) return;
    if (is_integer(request.dst.dtype) && is_integer(request.a.grid.dtype)) {
        const Loop<int32_t> on_words = word_loop(request.formula, request.dst.dtype);
        on_words ? Sweep<int32_t>(request, on_words).run()
                 : Sweep<int64_t>(request, integer_loop(request.formula)).run();
    } else if (request.formula == Formula::And || request.formula == Formula::Or) {
        Elementwise on_bits = request;
        on_bits.dst.dtype = on_bits.a.grid.dtype = on_bits.b.grid.dtype = raw_type(bits_of(request.dst.dtype));
        evaluate(on_bits);
    } else {
        Sweep<float>(request, float_loop(request.formula)).run();
    }
}

}  // namespace ptosim::vec
