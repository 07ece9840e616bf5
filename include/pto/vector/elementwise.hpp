// Element-wise instructions: a line each gives the formula. The op table gives the element types.
#pragma once

#include "loop_limits.hpp"

namespace pto::detail {

// A5's high-precision remainders are exact. The others are a - b * round(a / b) in f32.
template <typename Algorithm>
constexpr Formula remainder(Formula formula, Algorithm precision) {
    if (!kA5 || precision == Algorithm::DEFAULT) return formula;
    return formula == Formula::Fmod ? Formula::ExactFmod : Formula::ExactRem;
}

// Instructions that are not named here go row by row in counting mode, which has no limits.
template <Formula What, typename Dst, typename Src0, typename Src1>
PTO_INLINE void check_binary([[maybe_unused]] const Dst& dst) {
    if constexpr (What == Formula::Pow) report_missing_form();
    if constexpr (What <= Formula::Or) check_loops<Loops::Binary, Dst, Src0, Src1>(dst);
}

template <Formula What, typename Dst, typename Src, bool HasTmp = false>
PTO_INLINE void check_scalar_form([[maybe_unused]] const Dst& dst) {
    if constexpr (What == Formula::Pow) {
        if constexpr (!HasTmp) report_missing_form();
    } else if constexpr (What == Formula::And || What == Formula::Or || What == Formula::Xor) {
        check_fill(dst);
    } else if constexpr (What <= Formula::Shr || What == Formula::LeakyRelu) {
        check_loops<Loops::Scalar, Dst, Src>(dst, What == Formula::Div && std::is_integral_v<typename Dst::DType>);
    }
}

template <typename... T>
PTO_INLINE void check_accumulating() {
    if constexpr (kA5 && ((unpadded<T> && ...) || ((T::Rows == 1) && ...))) {
        ptosim::device_limit(true,
                             "on a single run A5 advances dst twice for each register; make the valid columns DYNAMIC, "
                             "or use TMUL and TADD");
    }
}

}  // namespace pto::detail

namespace pto {

// The family macros end in the arguments of the request that follow its destination.
#define PTOSIM_ELEMENTWISE(name, formula, ...) PTOSIM_LOOPED(name, formula, (void)0, __VA_ARGS__)
#define PTOSIM_LOOPED(name, formula, check, ...)                           \
    PTOSIM_INSTRUCTION(#name);                                             \
    PTOSIM_CHECK_TYPE(name, Dst);                                          \
    using detail::Formula;                                                 \
    check;                                                                 \
    detail::issue_elementwise({formula, detail::lines(dst), __VA_ARGS__}); \
    return {}

#define PTOSIM_UNARY(name, formula, ...)                                                                               \
    template <__VA_ARGS__ typename Dst, typename Src, typename... Events>                                              \
    PTOSIM_API detail::IfWaitable<Events...> name(Dst& dst, Src& src, Events&... events) {                             \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Dst, Src);                                                                      \
        PTOSIM_LOOPED(name, formula, (detail::check_loops<detail::Loops::Unary, Dst, Src>(dst)), detail::source(src)); \
    }

#define PTOSIM_BINARY(name, formula, ...)                                                                         \
    template <__VA_ARGS__ typename Dst, typename Src0, typename Src1, typename... Events>                         \
    PTOSIM_API detail::IfWaitable<Events...> name(Dst& dst, Src0& src0, Src1& src1, Events&... events) {          \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Dst, Src0, Src1);                                                          \
        PTOSIM_LOOPED(name, formula, (detail::check_binary<formula, Dst, Src0, Src1>(dst)), detail::source(src0), \
                      detail::source(src1));                                                                      \
    }

#define PTOSIM_BINARY_WITH_TMP(name, formula, ...)                                                             \
    template <__VA_ARGS__ typename Dst, typename Src0, typename Src1, typename Tmp, typename... Events>        \
    PTOSIM_API detail::IfTiles<Tmp> name(Dst& dst, Src0& src0, Src1& src1, Tmp& tmp, Events&... events) {      \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Dst, Src0, Src1);                                                       \
        PTOSIM_ELEMENTWISE(name, formula, detail::source(src0), detail::source(src1), {}, detail::whole(tmp)); \
    }

#define PTOSIM_WITH_SCALAR(name, formula, ...)                                                                         \
    template <__VA_ARGS__ typename Dst, typename Src, typename... Events>                                              \
    PTOSIM_API detail::IfWaitable<Events...> name(Dst& dst, Src& src, typename Src::DType scalar, Events&... events) { \
        PTOSIM_CHECK_ALIKE(#name, Dst, Src);                                                                           \
        PTOSIM_LOOPED(name, formula, (detail::check_scalar_form<formula, Dst, Src>(dst)), detail::source(src),         \
                      detail::scalar_source(scalar));                                                                  \
    }

#define PTOSIM_WITH_SCALAR_AND_TMP(name, formula, ...)                                                               \
    template <__VA_ARGS__ typename Dst, typename Src, typename Tmp, typename... Events>                              \
    PTOSIM_API detail::IfTiles<Tmp> name(Dst& dst, Src& src, typename Src::DType scalar, Tmp& tmp,                   \
                                         Events&... events) {                                                        \
        PTOSIM_CHECK_ALIKE(#name, Dst, Src);                                                                         \
        PTOSIM_LOOPED(name, formula, (detail::check_scalar_form<formula, Dst, Src, true>(dst)), detail::source(src), \
                      detail::scalar_source(scalar), {}, detail::whole(tmp));                                        \
    }

// A5 rounds once. The last three arguments say which of dst, src0 and src1 are the formula's a, b and c.
#define PTOSIM_ACCUMULATING(name, formula, a, b, c)                                                          \
    template <typename Dst, typename Src0, typename Src1, typename... Events>                                \
    PTOSIM_API RecordEvent name(Dst& dst, Src0& src0, Src1& src1, Events&... events) {                       \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Dst, Src0, Src1);                                                     \
        PTOSIM_LOOPED(name, detail::kA5 ? Formula::Fused##formula : Formula::formula,                        \
                      (detail::check_accumulating<Dst, Src0, Src1>()), detail::source(a), detail::source(b), \
                      detail::source(c));                                                                    \
    }

#define PTOSIM_NARROWING(name, formula)                                                                           \
    template <typename Dst, typename Src0, typename Src1, typename... Events>                                     \
    PTOSIM_API RecordEvent name(Dst& dst, Src0& src0, Src1& src1, Events&... events) {                            \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Src0, Src1);                                                               \
        PTOSIM_CHECK_ROW_MAJOR(#name, Dst);                                                                       \
        static_assert(detail::holds<Dst, half> ? detail::holds<Src0, float> : detail::holds<Src0, half, int16_t>, \
                      #name ": narrows float to half, or half or int16_t to int8_t");                             \
        PTOSIM_ELEMENTWISE(name, formula, detail::source(src0), detail::source(src1));                            \
    }

#define PTOSIM_TERNARY(name, scalar_name, formula)                                                              \
    template <typename Dst, typename... Events>                                                                 \
    PTOSIM_API RecordEvent name(Dst& dst, Dst& src0, Dst& src1, Dst& src2, Events&... events) {                 \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Dst);                                                                    \
        PTOSIM_LOOPED(name, formula, detail::report_missing_form(), detail::source(src0), detail::source(src1), \
                      detail::source(src2));                                                                    \
    }                                                                                                           \
    template <typename Dst, typename... Events>                                                                 \
    PTOSIM_API RecordEvent scalar_name(Dst& dst, Dst& src0, typename Dst::DType scalar, Dst& src1,              \
                                       Events&... events) {                                                     \
        PTOSIM_CHECK_ROWS_ALIKE(#scalar_name, Dst);                                                             \
        PTOSIM_LOOPED(scalar_name, formula, detail::report_missing_form(), detail::source(src0),                \
                      detail::scalar_source(scalar), detail::source(src1));                                     \
    }

// clang-format off
PTOSIM_UNARY(TABS, Formula::Abs)
PTOSIM_UNARY(TNOT, Formula::Not)
PTOSIM_UNARY(TRELU, Formula::Relu)
PTOSIM_UNARY(TEXP, Formula::Exp, PTOSIM_PRECISION(ExpAlgorithm))
PTOSIM_UNARY(TLOG, Formula::Log, PTOSIM_PRECISION(LogAlgorithm))
PTOSIM_UNARY(TSQRT, Formula::Sqrt, PTOSIM_PRECISION(SqrtAlgorithm))
PTOSIM_UNARY(TRSQRT, Formula::Rsqrt, PTOSIM_PRECISION(RsqrtAlgorithm))

PTOSIM_BINARY(TADD, Formula::Add)
PTOSIM_BINARY(TSUB, Formula::Sub)
PTOSIM_BINARY(TMUL, Formula::Mul)
PTOSIM_BINARY(TDIV, Formula::Div, PTOSIM_PRECISION(DivAlgorithm))
PTOSIM_BINARY(TMAX, Formula::Max)
PTOSIM_BINARY(TMIN, Formula::Min)
PTOSIM_BINARY(TAND, Formula::And)
PTOSIM_BINARY(TOR, Formula::Or)
PTOSIM_BINARY(TSHL, Formula::Shl)
PTOSIM_BINARY(TSHR, Formula::Shr)
PTOSIM_BINARY(TSUBRELU, Formula::SubRelu)
PTOSIM_BINARY(TFMOD, detail::remainder(Formula::Fmod, Precision), PTOSIM_PRECISION(FmodAlgorithm))
PTOSIM_BINARY(TPOW, Formula::Pow, PTOSIM_PRECISION(PowAlgorithm))

PTOSIM_BINARY_WITH_TMP(TXOR, Formula::Xor)
PTOSIM_BINARY_WITH_TMP(TPRELU, Formula::LeakyRelu)
PTOSIM_BINARY_WITH_TMP(TREM, detail::remainder(Formula::Rem, Precision), PTOSIM_PRECISION(RemAlgorithm))
PTOSIM_BINARY_WITH_TMP(TPOW, Formula::Pow, PTOSIM_PRECISION(PowAlgorithm))

PTOSIM_WITH_SCALAR(TADDS, Formula::Add)
PTOSIM_WITH_SCALAR(TSUBS, Formula::Sub)
PTOSIM_WITH_SCALAR(TMULS, Formula::Mul)
PTOSIM_WITH_SCALAR(TDIVS, Formula::Div, PTOSIM_PRECISION(DivAlgorithm))
PTOSIM_WITH_SCALAR(TMAXS, Formula::Max)
PTOSIM_WITH_SCALAR(TMINS, Formula::Min)
PTOSIM_WITH_SCALAR(TANDS, Formula::And)
PTOSIM_WITH_SCALAR(TORS, Formula::Or)
PTOSIM_WITH_SCALAR(TSHLS, Formula::Shl)
PTOSIM_WITH_SCALAR(TSHRS, Formula::Shr)
PTOSIM_WITH_SCALAR(TLRELU, Formula::LeakyRelu)
PTOSIM_WITH_SCALAR(TFMODS, detail::remainder(Formula::Fmod, Precision), PTOSIM_PRECISION(FmodSAlgorithm))
PTOSIM_WITH_SCALAR(TPOWS, Formula::Pow, PTOSIM_PRECISION(PowAlgorithm))

PTOSIM_WITH_SCALAR_AND_TMP(TXORS, Formula::Xor)
PTOSIM_WITH_SCALAR_AND_TMP(TREMS, detail::remainder(Formula::Rem, Precision), PTOSIM_PRECISION(RemSAlgorithm))
PTOSIM_WITH_SCALAR_AND_TMP(TPOWS, Formula::Pow, PTOSIM_PRECISION(PowAlgorithm))

PTOSIM_ACCUMULATING(TFUSEDMULADD, MulAdd, src0, dst, src1)
PTOSIM_ACCUMULATING(TFUSEDMULADDRELU, MulAddRelu, src0, dst, src1)
PTOSIM_ACCUMULATING(TMULADDDST, MulAdd, src0, src1, dst)

PTOSIM_NARROWING(TADDRELUCONV, Formula::AddRelu)
PTOSIM_NARROWING(TSUBRELUCONV, Formula::SubRelu)

PTOSIM_TERNARY(TADDC, TADDSC, Formula::AddAdd)
PTOSIM_TERNARY(TSUBC, TSUBSC, Formula::SubAdd)
// clang-format on

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TNEG(Dst& dst, Src& src, Events&... events) {
    PTOSIM_CHECK_ALIKE("TNEG", Dst, Src);
    PTOSIM_LOOPED(TNEG, Formula::Mul, (detail::check_scalar_form<Formula::Mul, Dst, Src>(dst)), detail::source(src),
                  detail::scalar_source(typename Src::DType(-1)));
}

template <PTOSIM_PRECISION(RecipAlgorithm) typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TRECIP(Dst& dst, Src& src, Events&... events) {
    PTOSIM_CHECK_ALIKE("TRECIP", Dst, Src);
    PTOSIM_LOOPED(TRECIP, Formula::Div, (detail::check_scalar_form<Formula::Div, Dst, Src>(dst)),
                  detail::scalar_source(typename Src::DType(1)), detail::source(src));
}

template <PTOSIM_PRECISION(DivAlgorithm) typename Dst, typename Src, typename... Events>
PTOSIM_API detail::IfTiles<Src> TDIVS(Dst& dst, typename Dst::DType scalar, Src& src, Events&... events) {
    PTOSIM_CHECK_ALIKE("TDIVS", Dst, Src);
    PTOSIM_LOOPED(TDIVS, Formula::Div, (detail::check_scalar_form<Formula::Div, Dst, Src>(dst)),
                  detail::scalar_source(scalar), detail::source(src));
}

template <PTOSIM_PRECISION(RsqrtAlgorithm) typename Dst, typename Src, typename Tmp, typename... Events>
PTOSIM_API detail::IfTiles<Tmp> TRSQRT(Dst& dst, Src& src, Tmp& tmp, Events&... events) {
    PTOSIM_CHECK_ROWS_ALIKE("TRSQRT", Dst, Src);
    PTOSIM_ELEMENTWISE(TRSQRT, Formula::Rsqrt, detail::source(src), {}, {}, detail::whole(tmp));
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TAXPY(Dst& dst, Src& src, typename Src::DType scalar, Events&... events) {
    PTOSIM_CHECK_VEC("TAXPY", Dst, Src);
    PTOSIM_CHECK_CONVERSION("TAXPY", taxpy, Dst, Src);
    PTOSIM_ELEMENTWISE(TAXPY, detail::kA5 ? Formula::FusedMulAdd : Formula::MulAdd, detail::source(src),
                       detail::scalar_source(scalar), detail::source(dst));
}

#define PTOSIM_PARTIAL(name, formula)                                                                            \
    template <typename Dst, typename Src0, typename Src1, typename... Events>                                    \
    PTOSIM_API RecordEvent name(Dst& dst, Src0& src0, Src1& src1, Events&... events) {                           \
        PTOSIM_INSTRUCTION(#name);                                                                               \
        PTOSIM_CHECK_ROWS_ALIKE(#name, Dst, Src0, Src1);                                                         \
        PTOSIM_CHECK_TYPE(name, Dst);                                                                            \
        detail::issue_partial({detail::formula, detail::grid(dst), detail::source(src0), detail::source(src1)}); \
        return {};                                                                                               \
    }

PTOSIM_PARTIAL(TPARTADD, Formula::Add)
PTOSIM_PARTIAL(TPARTMUL, Formula::Mul)
PTOSIM_PARTIAL(TPARTMAX, Formula::Max)
PTOSIM_PARTIAL(TPARTMIN, Formula::Min)

}  // namespace pto
