// Register built-ins that work lane by lane: arithmetic, comparison, selection and conversion.
#pragma once

#include <initializer_list>

#include "../../pto/intrinsics/control.hpp"
#include "modes.hpp"
#include "registers.hpp"

namespace ptosim::a5 {

inline constexpr DTypeSet kWords = dtype_set<int32_t, uint32_t>;
inline constexpr DTypeSet kWideIntegers = kWords | dtype_set<int16_t, uint16_t>;
inline constexpr DTypeSet kIntegers = kWideIntegers | dtype_set<int8_t, uint8_t>;
inline constexpr DTypeSet kFloats = dtype_set<half, float>;
inline constexpr DTypeSet kAllFloats = kFloats | dtype_set<bfloat16_t>;
inline constexpr DTypeSet kNumbers = kIntegers | kAllFloats;
inline constexpr DTypeSet kSigned = dtype_set<int8_t, int16_t, int32_t> | kFloats;
inline constexpr DTypeSet kAnyBits = ~dtype_set<int64_t, uint64_t>;

constexpr bool is_shift(Op op) { return op == Op::ShiftLeft || op == Op::ShiftRight; }

// What the optional arguments of vcvt say.
struct Conversion {
    Rounding rounding = Rounding::NearestEven;
    Overflow overflow = Overflow::Ieee;
    uint8_t part = 0;
    bool merging = false;

    constexpr void take(Rounding mode) { rounding = mode; }
    constexpr void take(Overflow mode) { overflow = mode; }
    constexpr void take(Part which) { part = static_cast<uint8_t>(which); }
    constexpr void take(Masking mode) { merging = mode == Masking::Merging; }
};

template <typename... Modes>
constexpr Conversion conversion_of() {
    Conversion conversion;
    (conversion.take(Modes::value), ...);
    return conversion;
}

// Control bit 60 hands the choice from the instruction to bit 59. Between 16-bit floats bit 48 has it.
PTOSIM_UNWATCHED constexpr bool saturates(Overflow asked, uint64_t control, bool between_halves) {
    if (between_halves) return !(control >> 48 & 1);
    return control >> 60 & 1 ? !(control >> 59 & 1) : asked == Overflow::Saturate;
}

}  // namespace ptosim::a5

#define PTOSIM_TAKES(name, types, R) \
    static_assert(contains(types, type_of<R>), #name ": the device has no form for this element type")
#define PTOSIM_ALIKE(name, A, B) static_assert(type_of<A> == type_of<B>, #name ": the registers must have one type")
#define PTOSIM_MASKED const vector_bool &mask, ptosim::a5::Masking mode = ptosim::a5::Masking::Zeroing
#define PTOSIM_MERGING .merging = mode == Masking::Merging

#define PTOSIM_V_UNARY(name, operation, types)                                                           \
    template <typename D, typename A>                                                                    \
    PTOSIM_API void name(D& dst, const A& src, PTOSIM_MASKED) {                                          \
        using namespace ptosim::a5;                                                                      \
        PTOSIM_TAKES(name, types, D);                                                                    \
        PTOSIM_ALIKE(name, D, A);                                                                        \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<D>, .result = &dst, .a = &src, .mask = &mask, \
                      PTOSIM_MERGING);                                                                   \
    }

// `first`, `second` and `third` say which of `dst`, `x` and `y` are the operation's sources.
#define PTOSIM_V_TERNARY(name, operation, types, first, second, third)                                              \
    template <typename D, typename A, typename B>                                                                   \
    PTOSIM_API void name(D& dst, const A& x, const B& y, PTOSIM_MASKED) {                                           \
        using namespace ptosim::a5;                                                                                 \
        PTOSIM_TAKES(name, types, D);                                                                               \
        PTOSIM_ALIKE(name, D, A);                                                                                   \
        static_assert(type_of<D> == type_of<B> || (is_shift(Op::operation) && is_integer(type_of<B>) &&             \
                                                   bits_of(type_of<D>) == bits_of(type_of<B>)),                     \
                      #name ": the registers must have one type");                                                  \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<D>, .result = &dst, .a = first, .b = second, .c = third, \
                      .mask = &mask, PTOSIM_MERGING);                                                               \
    }
#define PTOSIM_V_BINARY(name, operation, types) PTOSIM_V_TERNARY(name, operation, types, &x, &y, nullptr)

#define PTOSIM_V_WITH_SCALAR(name, operation, types, third)                                                          \
    template <typename D, typename A, typename Scalar>                                                               \
    PTOSIM_API void name(D& dst, const A& src, Scalar scalar, PTOSIM_MASKED) {                                       \
        using namespace ptosim::a5;                                                                                  \
        PTOSIM_TAKES(name, types, D);                                                                                \
        PTOSIM_ALIKE(name, D, A);                                                                                    \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<D>, .result = &dst, .a = &src, .c = third, .mask = &mask, \
                      .scalar = bits_for<D>(scalar), PTOSIM_MERGING);                                                \
    }

#define PTOSIM_V_COMPARE(suffix, operation)                                                                      \
    template <typename A, typename B>                                                                            \
    PTOSIM_API void vcmp_##suffix(vector_bool& dst, const A& x, const B& y, const vector_bool& mask) {           \
        using namespace ptosim::a5;                                                                              \
        PTOSIM_TAKES(vcmp, kNumbers, A);                                                                         \
        PTOSIM_ALIKE(vcmp, A, B);                                                                                \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<A>, .result = &dst, .a = &x, .b = &y, .mask = &mask); \
    }                                                                                                            \
    template <typename A, typename Scalar>                                                                       \
    PTOSIM_API void vcmps_##suffix(vector_bool& dst, const A& x, Scalar y, const vector_bool& mask) {            \
        using namespace ptosim::a5;                                                                              \
        PTOSIM_TAKES(vcmps, kNumbers, A);                                                                        \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<A>, .result = &dst, .a = &x, .mask = &mask,           \
                      .scalar = bits_for<A>(y));                                                                 \
    }

// A subtraction's carry is set where nothing was borrowed.
#define PTOSIM_V_CARRY(name, operation, carry_operation, carry_in, ...)                                         \
    template <typename D, typename A, typename B>                                                               \
    PTOSIM_API void name(vector_bool& carry, D& dst, A x, B y, __VA_ARGS__) {                                   \
        using namespace ptosim::a5;                                                                             \
        PTOSIM_TAKES(name, kWords, D);                                                                          \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<D>, .result = &dst, .a = &x, .b = &y, .c = carry_in, \
                      .mask = &mask);                                                                           \
        PTOSIM_RECORD(.op = Op::carry_operation, .type = type_of<D>, .result = &carry, .a = &x, .b = &y,        \
                      .c = carry_in, .mask = &mask, .is_second = true);                                         \
    }

// clang-format off
PTOSIM_V_UNARY(vmov, Copy, kAnyBits)
PTOSIM_V_UNARY(vabs, Abs, kSigned)
PTOSIM_V_UNARY(vneg, Negate, kSigned)
PTOSIM_V_UNARY(vnot, Not, kNumbers)
PTOSIM_V_UNARY(vrelu, Relu, kFloats | ptosim::dtype_set<int32_t>)
PTOSIM_V_UNARY(vexp, Exp, kFloats)
PTOSIM_V_UNARY(vln, Log, kFloats)
PTOSIM_V_UNARY(vsqrt, Sqrt, kFloats)

PTOSIM_V_BINARY(vadd, Add, kNumbers)
PTOSIM_V_BINARY(vsub, Subtract, kNumbers)
PTOSIM_V_BINARY(vmul, Multiply, kWideIntegers | kAllFloats)
PTOSIM_V_BINARY(vdiv, Divide, kWideIntegers | kFloats)
PTOSIM_V_BINARY(vmod, Modulo, kWideIntegers)
PTOSIM_V_BINARY(vmax, Max, kNumbers)
PTOSIM_V_BINARY(vmin, Min, kNumbers)
PTOSIM_V_BINARY(vprelu, LeakyRelu, kFloats)
PTOSIM_V_BINARY(vand, And, kAnyBits)
PTOSIM_V_BINARY(vor, Or, kAnyBits)
PTOSIM_V_BINARY(vxor, Xor, kAnyBits)
PTOSIM_V_BINARY(vshl, ShiftLeft, kIntegers)
PTOSIM_V_BINARY(vshr, ShiftRight, kIntegers)
PTOSIM_V_TERNARY(vmula, MultiplyAdd, kWideIntegers | kAllFloats, &x, &y, &dst)
PTOSIM_V_TERNARY(vmadd, MultiplyAdd, kAllFloats, &dst, &x, &y)

PTOSIM_V_WITH_SCALAR(vadds, Add, kNumbers, nullptr)
PTOSIM_V_WITH_SCALAR(vmuls, Multiply, kWideIntegers | kAllFloats, nullptr)
PTOSIM_V_WITH_SCALAR(vmaxs, Max, kNumbers, nullptr)
PTOSIM_V_WITH_SCALAR(vmins, Min, kNumbers, nullptr)
PTOSIM_V_WITH_SCALAR(vlrelu, LeakyRelu, kFloats, nullptr)
PTOSIM_V_WITH_SCALAR(vshls, ShiftLeft, kIntegers, nullptr)
PTOSIM_V_WITH_SCALAR(vshrs, ShiftRight, kIntegers, nullptr)
PTOSIM_V_WITH_SCALAR(vaxpy, MultiplyAdd, kAllFloats, &dst)

PTOSIM_V_COMPARE(eq, Equal)
PTOSIM_V_COMPARE(ne, NotEqual)
PTOSIM_V_COMPARE(lt, Less)
PTOSIM_V_COMPARE(le, LessEqual)
PTOSIM_V_COMPARE(gt, Greater)
PTOSIM_V_COMPARE(ge, GreaterEqual)

PTOSIM_V_CARRY(vaddc, Add, CarryOut, nullptr, vector_bool mask)
PTOSIM_V_CARRY(vsubc, Subtract, NoBorrow, nullptr, vector_bool mask)
PTOSIM_V_CARRY(vaddcs, AddCarry, CarryOut, &carried, vector_bool carried, vector_bool mask)
PTOSIM_V_CARRY(vsubcs, SubtractCarry, NoBorrow, &carried, vector_bool carried, vector_bool mask)
// clang-format on

template <typename D, typename A>
PTOSIM_API void vmov(D& dst, const A& src) {
    using namespace ptosim::a5;
    PTOSIM_ALIKE(vmov, D, A);
    PTOSIM_RECORD(.op = Op::Copy, .type = type_of<D>, .result = &dst, .a = &src);
}

template <typename D, typename Scalar>
PTOSIM_API void vbr(D& dst, Scalar scalar) {
    using namespace ptosim::a5;
    PTOSIM_RECORD(.op = Op::Copy, .type = type_of<D>, .result = &dst, .scalar = bits_for<D>(scalar));
}

template <typename D, typename Scalar>
PTOSIM_API void vdup(D& dst, Scalar scalar, PTOSIM_MASKED) {
    using namespace ptosim::a5;
    PTOSIM_RECORD(.op = Op::Copy, .type = type_of<D>, .result = &dst, .mask = &mask, .scalar = bits_for<D>(scalar),
                  PTOSIM_MERGING);
}

template <typename D, typename Scalar>
PTOSIM_API void vci(D& dst, Scalar first, ptosim::a5::Direction direction = ptosim::a5::Direction::Up) {
    using namespace ptosim::a5;
    PTOSIM_TAKES(vci, kSigned, D);
    PTOSIM_RECORD(.op = Op::Ramp, .type = type_of<D>, .result = &dst, .scalar = bits_for<D>(first),
                  .variant = int(direction));
}

template <typename Low, typename High, typename A, typename B>
PTOSIM_API void vmull(Low& low, High& high, A x, B y, const vector_bool& mask) {
    using namespace ptosim::a5;
    PTOSIM_TAKES(vmull, kWords, A);
    PTOSIM_RECORD(.op = Op::Multiply, .type = type_of<A>, .result = &low, .a = &x, .b = &y, .mask = &mask);
    PTOSIM_RECORD(.op = Op::MultiplyHigh, .type = type_of<A>, .result = &high, .a = &x, .b = &y, .mask = &mask);
}

template <typename D, typename A>
PTOSIM_API void vtrc(D& dst, const A& src, ptosim::Rounding rounding, PTOSIM_MASKED) {
    using namespace ptosim::a5;
    PTOSIM_TAKES(vtrc, kAllFloats, D);
    PTOSIM_ALIKE(vtrc, D, A);
    PTOSIM_RECORD(.op = Op::Round, .type = type_of<D>, .result = &dst, .a = &src, .mask = &mask,
                  .variant = int(rounding), PTOSIM_MERGING);
}

template <typename D, typename A, typename B>
PTOSIM_API void vsel(D& dst, const A& chosen, const B& otherwise, const vector_bool& mask) {
    using namespace ptosim::a5;
    PTOSIM_ALIKE(vsel, D, A);
    PTOSIM_ALIKE(vsel, D, B);
    PTOSIM_RECORD(.op = Op::Select, .type = type_of<D>, .result = &dst, .a = &chosen, .b = &otherwise, .mask = &mask);
}

// Takes any of a rounding, RS_ENABLE or RS_DISABLE, a part and a masking mode.
template <typename D, typename A, typename... Modes>
PTOSIM_API void vcvt(D& dst, const A& src, const vector_bool& mask, Modes...) {
    using namespace ptosim::a5;
    constexpr Conversion asked = conversion_of<Modes...>();
    constexpr ptosim::DTypeSet kHalves = ptosim::dtype_set<half, bfloat16_t>;
    constexpr bool between_halves = contains(kHalves, type_of<D>) && contains(kHalves, type_of<A>);
    PTOSIM_RECORD(.op = Op::Convert, .type = type_of<D>, .result = &dst, .a = &src, .mask = &mask,
                  .scalar = uint64_t(asked.rounding) << 1 | saturates(asked.overflow, get_ctrl(), between_halves),
                  .variant = asked.part, .merging = asked.merging, .source_type = type_of<A>);
}

// exp(x - y) in f32. Of f16 sources it takes the even or the odd lanes.
template <typename D, typename A, typename B>
PTOSIM_API void vexpdif(D& dst, A x, B y, const vector_bool& mask, ptosim::a5::Part part) {
    using namespace ptosim::a5;
    PTOSIM_TAKES(vexpdif, kFloats, A);
    PTOSIM_ALIKE(vexpdif, D, vector_f32);
    if constexpr (type_of<A> == ptosim::DType::F16) {
        for (void* source : {static_cast<void*>(&x), static_cast<void*>(&y)}) {
            PTOSIM_RECORD(.op = Op::Convert, .type = type_of<D>, .result = source, .a = source, .mask = &mask,
                          .scalar = uint64_t(ptosim::Rounding::NearestEven) << 1, .variant = int(part),
                          .source_type = type_of<A>, .is_second = true);
        }
    }
    PTOSIM_RECORD(.op = Op::Subtract, .type = type_of<D>, .result = &dst, .a = &x, .b = &y, .mask = &mask,
                  .is_second = true);
    PTOSIM_RECORD(.op = Op::Exp, .type = type_of<D>, .result = &dst, .a = &dst, .mask = &mask);
}

#undef PTOSIM_V_CARRY
#undef PTOSIM_V_COMPARE
#undef PTOSIM_V_WITH_SCALAR
#undef PTOSIM_V_BINARY
#undef PTOSIM_V_TERNARY
#undef PTOSIM_V_UNARY
