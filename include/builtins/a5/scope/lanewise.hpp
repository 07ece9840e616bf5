// What each lane-by-lane operation computes, on all lanes. Floats round as our own library's do.
#pragma once

#include "../../../pto/numerics/functions.hpp"
#include "step.hpp"

namespace ptosim::a5 {

constexpr bool is_lanewise(Op op) { return op <= Op::NoBorrow; }
constexpr bool is_unary(Op op) { return op == Op::Copy || is_between(op, Op::Abs, Op::Round); }
constexpr bool gives_predicate(Op op) { return is_between(op, Op::Equal, Op::NoBorrow); }

struct Sources {
    const Value &a, &b, &c;
};

template <typename T>
bool compare(Op op, T a, T b) {
    // clang-format off
    switch (op) {
        case Op::Equal:     return a == b;
        case Op::NotEqual:  return a != b;
        case Op::Less:      return a < b;
        case Op::LessEqual: return a <= b;
        case Op::Greater:   return a > b;
        default:            return a >= b;
    }
    // clang-format on
}

inline const float* floats_of(DType type, const Value& value, float* room) {
    if (type == DType::F32) return reinterpret_cast<const float*>(value.bytes);
    to_f32(type, value.bytes, room, kRegisterBytes / 2);
    return room;
}

inline void compute_floats(const Step& step, const Sources& sources, Value& result) {
    using namespace simd;
    const int width = step.width(), lanes = kRegisterBytes / width;
    alignas(32) float room[4][kRegisterBytes / 2];
    const float* x = floats_of(step.type, sources.a, room[0]);
    const float* y = is_unary(step.op) ? x : floats_of(step.type, sources.b, room[1]);
    if (gives_predicate(step.op)) {
        result.clear();
        for (int i = 0; i < lanes; ++i) result.bytes[i * width] = compare(step.op, x[i], y[i]);
        return;
    }
    void* out = step.type == DType::F32 ? static_cast<void*>(result.bytes) : room[3];
    if (step.op == Op::MultiplyAdd) {
        const float* z = floats_of(step.type, sources.c, room[2]);
        for (int i = 0; i < lanes && width == 4; ++i) store(result.bytes + 4 * i, __builtin_fmaf(x[i], y[i], z[i]));
        for (int i = 0; i < lanes && width == 2; ++i) {
            store_bits(step.type, result.bytes, i, encode(step.type, exact(double(x[i]) * y[i] + z[i])));
        }
        return;
    }
#define PTOSIM_MEANS(meaning)                                                           \
    for (int i = 0; i < lanes; i += kLanes) {                                           \
        [[maybe_unused]] const Floats a = load<Floats>(x + i), b = load<Floats>(y + i); \
        store(static_cast<float*>(out) + i, Floats(meaning));                           \
    }                                                                                   \
    break
    // clang-format off
    switch (step.op) {
        case Op::Add:       PTOSIM_MEANS(a + b);
        case Op::Subtract:  PTOSIM_MEANS(a - b);
        case Op::Multiply:  PTOSIM_MEANS(a * b);
        case Op::Divide:    PTOSIM_MEANS(a / b);
        case Op::Max:       PTOSIM_MEANS(maximum(a, b));
        case Op::Min:       PTOSIM_MEANS(minimum(a, b));
        case Op::LeakyRelu: PTOSIM_MEANS(a > 0.0f ? a : a * b);
        case Op::Abs:       PTOSIM_MEANS(magnitude(a));
        case Op::Negate:    PTOSIM_MEANS(-a);
        case Op::Relu:      PTOSIM_MEANS(a <= 0.0f ? Floats{} : a);
        case Op::Exp:       PTOSIM_MEANS(exponential(a));
        case Op::Log:       PTOSIM_MEANS(logarithm(a));
        case Op::Sqrt:      PTOSIM_MEANS(square_root(a));
        case Op::Round:     PTOSIM_MEANS(round_to_integer(a, Rounding(step.variant)));
        default:            __builtin_trap();
    }
        // clang-format on
#undef PTOSIM_MEANS
    if (step.type != DType::F32) from_f32(step.type, room[3], result.bytes, lanes);
}

// Calls `use` with a value of the integer type.
template <typename Use>
void with_integer(DType type, Use use) {
    // clang-format off
    switch (type) {
        case DType::I8:  return use(int8_t{});
        case DType::U8:  return use(uint8_t{});
        case DType::I16: return use(int16_t{});
        case DType::U16: return use(uint16_t{});
        case DType::I32: return use(int32_t{});
        case DType::U32: return use(uint32_t{});
        default:         return use(int64_t{});
    }
    // clang-format on
}

inline void widen(DType type, const uint8_t* from, int64_t* to, int count) {
    with_integer(type, [&](auto element) {
        for (int i = 0; i < count; ++i) to[i] = simd::load<decltype(element)>(from + i * sizeof element);
    });
}

inline void narrow(DType type, const int64_t* from, uint8_t* to, int count) {
    with_integer(type, [&](auto element) {
        for (int i = 0; i < count; ++i) simd::store(to + i * sizeof element, decltype(element)(from[i]));
    });
}

// A negative count shifts the other way.
inline int64_t shift_left(int64_t value, int64_t count) {
    return count >= 0 ? int64_t(uint64_t(value) << std::min<int64_t>(count, 63))
                      : value >> std::min<int64_t>(-count, 63);
}

inline int64_t floored_rest(int64_t a, int64_t b) {
    const int64_t rest = b ? a % b : 0;
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

inline void compute_integers(const Step& step, const Sources& sources, Value& result) {
    const int width = step.width(), lanes = kRegisterBytes / width;
    const bool shifts = step.op == Op::ShiftLeft || step.op == Op::ShiftRight;
    int64_t x[kRegisterBytes], y[kRegisterBytes], z[kRegisterBytes];
    widen(step.type, sources.a.bytes, x, lanes);
    widen(shifts && is_unsigned(step.type) ? DType(int(step.type) - 1) : step.type, sources.b.bytes, y, lanes);
    widen(step.type, sources.c.bytes, z, lanes);
    const bool carries_in = step.c != kAbsent;
#define PTOSIM_MEANS(meaning)                                        \
    for (int i = 0; i < lanes; ++i) {                                \
        [[maybe_unused]] const int64_t a = x[i], b = y[i], c = z[i]; \
        x[i] = int64_t(meaning);                                     \
    }                                                                \
    break
    // clang-format off
    switch (step.op) {
        case Op::Add:           PTOSIM_MEANS(a + b);
        case Op::Subtract:      PTOSIM_MEANS(a - b);
        case Op::Multiply:      PTOSIM_MEANS(uint64_t(a) * b);
        case Op::MultiplyHigh:  PTOSIM_MEANS(uint64_t(a) * b >> 32);
        case Op::MultiplyAdd:   PTOSIM_MEANS(uint64_t(a) * b + c);
        case Op::Divide:        PTOSIM_MEANS(b ? a / b : 0);
        case Op::Modulo:        PTOSIM_MEANS(floored_rest(a, b));
        case Op::Max:           PTOSIM_MEANS(std::max(a, b));
        case Op::Min:           PTOSIM_MEANS(std::min(a, b));
        case Op::ShiftLeft:     PTOSIM_MEANS(shift_left(a, b));
        case Op::ShiftRight:    PTOSIM_MEANS(shift_left(a, -b));
        case Op::Abs:           PTOSIM_MEANS(a < 0 ? -a : a);
        case Op::Negate:        PTOSIM_MEANS(-a);
        case Op::Relu:          PTOSIM_MEANS(a < 0 ? 0 : a);
        case Op::AddCarry:      PTOSIM_MEANS(a + b + (c & 1));
        case Op::SubtractCarry: PTOSIM_MEANS(a - b - 1 + (c & 1));
        case Op::CarryOut:      PTOSIM_MEANS((uint64_t{uint32_t(a)} + uint32_t(b) + (c & 1)) >> 32);
        case Op::NoBorrow:      PTOSIM_MEANS(uint32_t(a) >= uint64_t{uint32_t(b)} + (carries_in && !(c & 1)));
        default:                PTOSIM_MEANS(compare(step.op, a, b));
    }
        // clang-format on
#undef PTOSIM_MEANS
    narrow(step.type, x, result.bytes, lanes);
}

inline void compute_lanewise(const Step& step, const Sources& sources, Value& result) {
    const auto each_word = [&](auto meaning) {
        for (int i = 0; i < kRegisterBytes / 8; ++i) {
            simd::store(result.bytes + 8 * i, meaning(sources.a.at<uint64_t>(i), sources.b.at<uint64_t>(i)));
        }
    };
    // clang-format off
    switch (step.op) {
        case Op::Copy: return each_word([](uint64_t a, uint64_t) { return a; });
        case Op::Not:  return each_word([](uint64_t a, uint64_t) { return ~a; });
        case Op::And:  return each_word([](uint64_t a, uint64_t b) { return a & b; });
        case Op::Or:   return each_word([](uint64_t a, uint64_t b) { return a | b; });
        case Op::Xor:  return each_word([](uint64_t a, uint64_t b) { return a ^ b; });
        default:       return (is_integer(step.type) ? compute_integers : compute_floats)(step, sources, result);
    }
    // clang-format on
}

// Bitwise work keeps the bytes of a lane apart. In the rest each depends on all.
inline int dependent_bytes(const Step& step) {
    const bool bitwise = step.op == Op::Copy || step.op == Op::Not || is_between(step.op, Op::And, Op::Xor);
    return bitwise ? 1 : step.width();
}

// The scalar is the lowest value in either direction.
inline void compute_ramp(const Step& step, Value& result) {
    for (int i = 0, lanes = kRegisterBytes / step.width(); i < lanes; ++i) {
        const uint64_t bits = is_integer(step.type)
                                  ? step.scalar + i
                                  : encode(step.type, exact(double(decode_float(step.type, step.scalar)) + i));
        store_bits(step.type, result.bytes, Direction(step.variant) == Direction::Up ? i : lanes - 1 - i, bits);
    }
}

// The predicate of a Count or a Pattern.
inline ByteSet predicate_of(const Step& step) {
    const int width = step.width(), lanes = kRegisterBytes / width;
    const Pattern pattern = Pattern(step.variant);
    if (step.op == Op::Pattern && (pattern == Pattern::M3 || pattern == Pattern::M4)) {
        ByteSet multiples;
        for (int i = 0; i < lanes; i += pattern == Pattern::M3 ? 3 : 4) multiples.add_lane(i * width, 1);
        return multiples;
    }
    const int counts[] = {lanes, 1, 2, 3, 4, 8, 16, 32, 64, 128, 0, 0, lanes / 2, lanes / 4, 0};
    const int64_t count = step.op == Op::Count ? int64_t(step.scalar) : counts[step.variant];
    return ByteSet::first(count * width).spread(width, 0, 0, 1);
}

}  // namespace ptosim::a5
