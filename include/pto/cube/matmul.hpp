// Matrix products. As on the device, the accumulating forms add to their first operand and never read the second.
#pragma once

#include "../memory/traits.hpp"
#include "product.hpp"

namespace pto {
namespace detail {

using Start = ptosim::Product::Start;

template <bool Scaled, typename Acc, typename Left, typename Right>
constexpr void check_product() {
    constexpr bool fp8 = holds<Left, float8_e4m3_t, float8_e5m2_t> && holds<Right, float8_e4m3_t, float8_e5m2_t>;
    constexpr bool fp4 =
        holds<Left, float4_e2m1x2_t, float4_e1m2x2_t> && holds<Right, float4_e2m1x2_t, float4_e1m2x2_t>;
    static_assert(Acc::Loc == TileType::Acc && Left::Loc == TileType::Left && Right::Loc == TileType::Right,
                  "a matrix product takes an Acc, a Left and a Right tile, in that order");
    static_assert(!kA5 || (order_of<Acc> == Order::NZ && order_of<Left> == Order::NZ && order_of<Right> == Order::ZN),
                  "on A5 Acc and Left are NZ, and Right is ZN");
    if constexpr (Scaled) {
        static_assert(kA5 && holds<Acc, float> && (fp8 || fp4),
                      "MX products are A5's: two fp8 or two fp4 tiles into float");
        static_assert(Left::Cols % 64 == 0, "an MX product needs a Left tile with a multiple of 64 columns");
    } else {
        constexpr auto factors = ptosim::dtype_set<typename Left::DType, typename Right::DType>;
        static_assert(ptosim::contains(ptosim::op_table::products(kA5, factors), element_of<Acc>),
                      "on " PTOSIM_GENERATION " a matrix product takes only " PTOSIM_PAIRS_products);
    }
}

template <bool SingleRow, bool Scaled, AccPhase Phase, typename Acc, typename Left, typename Right>
PTO_INLINE RecordEvent multiply(Start start, Acc& acc, Left& left, Right& right, void* bias = nullptr) {
    check_product<Scaled, Acc, Left, Right>();
    constexpr bool full_floats = holds<Left, float>;
    const bool k_aligned = full_floats && (left.GetKAligned() || right.GetKAligned());
    ptosim::issue_matmul(describe(acc), describe(left), describe(right),
                         {start, SingleRow, Scaled, Phase, k_aligned, full_floats ? get_ctrl() : 0, bias});
    return {};
}

template <typename Acc>
PTO_INLINE Start added_to(const Acc& acc, const Acc& in) {
    if (in.data() != acc.data())
        ptosim::device_limit(true, "the device adds to the result tile, and never reads the other Acc tile");
    return Start::Accumulator;
}

template <typename Acc, typename Bias>
PTO_INLINE void* bias_in(Bias& bias) {
    static_assert(Bias::Loc == TileType::Bias && Bias::Rows == 1 && same_elements<Acc, Bias>,
                  "the bias must be a Bias tile of one row, of the accumulator's type");
    return bias.data();
}

}  // namespace detail

// Each form exists as TMATMUL and as TGEMV. An MX product finds its scales by its operands' addresses, as
// TGET_SCALE_ADDR does, so the scale tiles only say where they are meant to be.
#define PTOSIM_PRODUCTS(name, single_row)                                                                              \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename Right, typename... Events, \
              detail::IfEvents<Events...> = 0>                                                                         \
    PTOSIM_API RecordEvent name(Acc& acc, Left& left, Right& right, Events&... events) {                               \
        PTOSIM_INSTRUCTION(#name);                                                                                     \
        return detail::multiply<single_row, false, Phase>(detail::Start::Zero, acc, left, right);                      \
    }                                                                                                                  \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename Right, typename... Events, \
              detail::IfEvents<Events...> = 0>                                                                         \
    PTOSIM_API RecordEvent name##_ACC(Acc& acc, Left& left, Right& right, Events&... events) {                         \
        PTOSIM_INSTRUCTION(#name "_ACC");                                                                              \
        return detail::multiply<single_row, false, Phase>(detail::Start::Accumulator, acc, left, right);               \
    }                                                                                                                  \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename Right, typename... Events, \
              detail::IfEvents<Events...> = 0>                                                                         \
    PTOSIM_API RecordEvent name##_ACC(Acc& acc, Acc& in, Left& left, Right& right, Events&... events) {                \
        PTOSIM_INSTRUCTION(#name "_ACC");                                                                              \
        return detail::multiply<single_row, false, Phase>(detail::added_to(acc, in), acc, left, right);                \
    }                                                                                                                  \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename Right, typename Bias,      \
              typename... Events, detail::IfEvents<Events...> = 0>                                                     \
    PTOSIM_API RecordEvent name##_BIAS(Acc& acc, Left& left, Right& right, Bias& bias, Events&... events) {            \
        PTOSIM_INSTRUCTION(#name "_BIAS");                                                                             \
        return detail::multiply<single_row, false, Phase>(detail::Start::Bias, acc, left, right,                       \
                                                          detail::bias_in<Acc>(bias));                                 \
    }                                                                                                                  \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename LeftScales,                \
              typename Right, typename RightScales, typename... Events, detail::IfEvents<Events...> = 0>               \
    PTOSIM_API RecordEvent name##_MX(Acc& acc, Left& left, LeftScales&, Right& right, RightScales&,                    \
                                     Events&... events) {                                                              \
        PTOSIM_INSTRUCTION(#name "_MX");                                                                               \
        return detail::multiply<single_row, true, Phase>(detail::Start::Zero, acc, left, right);                       \
    }                                                                                                                  \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename LeftScales,                \
              typename Right, typename RightScales, typename... Events, detail::IfEvents<Events...> = 0>               \
    PTOSIM_API RecordEvent name##_MX(Acc& acc, Acc& in, Left& left, LeftScales&, Right& right, RightScales&,           \
                                     Events&... events) {                                                              \
        PTOSIM_INSTRUCTION(#name "_MX");                                                                               \
        return detail::multiply<single_row, true, Phase>(detail::added_to(acc, in), acc, left, right);                 \
    }                                                                                                                  \
    template <AccPhase Phase = AccPhase::Unspecified, typename Acc, typename Left, typename LeftScales,                \
              typename Right, typename RightScales, typename Bias, typename... Events,                                 \
              detail::IfEvents<Events...> = 0, std::enable_if_t<Bias::Loc == TileType::Bias, int> = 0>                 \
    PTOSIM_API RecordEvent name##_MX(Acc& acc, Left& left, LeftScales&, Right& right, RightScales&, Bias& bias,        \
                                     Events&... events) {                                                              \
        PTOSIM_INSTRUCTION(#name "_MX");                                                                               \
        return detail::multiply<single_row, true, Phase>(detail::Start::Bias, acc, left, right,                        \
                                                         detail::bias_in<Acc>(bias));                                  \
    }
PTOSIM_PRODUCTS(TMATMUL, false)
PTOSIM_PRODUCTS(TGEMV, true)
#undef PTOSIM_PRODUCTS

}  // namespace pto
