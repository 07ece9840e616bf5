// Transposing, concatenating and interleaving.
#pragma once

#include "operands.hpp"

namespace pto::detail {

constexpr bool has_relayout(Layout to, Layout from) {
    switch (from) {
        case Layout::NCHW:
            return to == Layout::NC1HWC0;
        case Layout::GNCHW:
            return to == Layout::GNC1HWC0;
        case Layout::NC1HWC0:
            return to == Layout::FRACTAL_Z || (!kA5 && to == Layout::NCHW);
        case Layout::GNC1HWC0:
            return to == Layout::FRACTAL_Z || (!kA5 && to == Layout::GNCHW);
        default:
            return !kA5 && from == Layout::NCDHW && to == Layout::FRACTAL_Z_3D;
    }
}

template <typename T>
PTO_INLINE ConvOperand conv_operand(const T& tile) {
    ConvOperand operand{(uint8_t*)tile.data(), T::layout, {}};
    for (int dim = 0; dim < T::totalDimCount; ++dim) operand.shape[dim] = int32_t(tile.GetShape(dim));
    return operand;
}

}  // namespace pto::detail

namespace pto {

template <typename Dst, typename Src, typename Tmp, typename... Events>
PTOSIM_API RecordEvent TTRANS(Dst& dst, Src& src, Tmp& tmp, Events&... events) {
    PTOSIM_INSTRUCTION("TTRANS");
    PTOSIM_CHECK_VEC("TTRANS", Dst, Src);
    PTOSIM_CHECK_TYPE(TTRANS, Src);
    static_assert(detail::element_size<Dst> == detail::element_size<Src>,
                  "TTRANS: the elements of both tiles must have one size");
    if constexpr (is_conv_tile_v<Src>) {
        static_assert(detail::has_relayout(Dst::layout, Src::layout),
                      "TTRANS: this generation has no such change of layout");
        detail::issue_relayout(
            {detail::conv_operand(dst), detail::conv_operand(src), detail::element_size<Src>, detail::whole(tmp)});
    } else {
        PTOSIM_CHECK_ROW_MAJOR("TTRANS", Src);
        const detail::Grid from = detail::unpacked(detail::grid(src));
        detail::issue_transpose(
            {detail::grid(dst).shaped(from.cols, from.rows).as(from.dtype), from, detail::whole(tmp)});
    }
    return {};
}

#define PTOSIM_CONCATENATE(...)                                                                              \
    PTOSIM_INSTRUCTION("TCONCAT");                                                                           \
    PTOSIM_CHECK_ALIKE("TCONCAT", Dst, Src0, Src1);                                                          \
    PTOSIM_CHECK_TYPE(TCONCAT, Dst);                                                                         \
    detail::issue_concatenation({detail::grid(dst), {detail::grid(src0), detail::grid(src1)}, __VA_ARGS__}); \
    return {}

template <typename Dst, typename Src0, typename Src1, typename... Events>
PTOSIM_API detail::IfWaitable<Events...> TCONCAT(Dst& dst, Src0& src0, Src1& src1, Events&... events) {
    PTOSIM_CONCATENATE({}, {});
}

// The lengths say how much of each row to take, in elements times the size of a length.
template <typename Dst, typename Src0, typename Src1, typename Lengths0, typename Lengths1, typename... Events>
PTOSIM_API std::enable_if_t<is_tile_data_v<Lengths1>, detail::IfWaitable<Events...>> TCONCAT(
    Dst& dst, Src0& src0, Src1& src1, Lengths0& lengths0, Lengths1& lengths1, Events&... events) {
    PTOSIM_CHECK_ALIKE("TCONCAT", Lengths0, Lengths1);
    PTOSIM_CHECK_TYPE_FOR(TCONCATIDX, src0Idx, Lengths0);
    PTOSIM_CONCATENATE({detail::grid(lengths0), detail::grid(lengths1)}, {});
}

template <typename Dst, typename Src0, typename Src1, typename Total, typename Lengths0, typename Lengths1,
          typename... Events>
PTOSIM_API detail::IfTiles<Lengths1> TCONCAT(Dst& dst, Src0& src0, Src1& src1, Total& total, Lengths0& lengths0,
                                             Lengths1& lengths1, Events&... events) {
    PTOSIM_CHECK_ALIKE("TCONCAT", Total, Lengths0, Lengths1);
    PTOSIM_CHECK_TYPE_FOR(TCONCATIDX, src0Idx, Lengths0);
    PTOSIM_CONCATENATE({detail::grid(lengths0), detail::grid(lengths1)}, detail::grid(total));
}

#define PTOSIM_WEAVE(name, issue, ...)                                        \
    PTOSIM_INSTRUCTION(#name);                                                \
    PTOSIM_CHECK_A5(#name, Dst);                                              \
    PTOSIM_CHECK_ROWS_ALIKE(#name, Dst, Src);                                 \
    PTOSIM_CHECK_TYPE(name, Dst);                                             \
    detail::issue({{detail::grid(dst0), detail::grid(dst1)}, {__VA_ARGS__}}); \
    return {}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TINTERLEAVE(Dst& dst1, Dst& dst0, Src& src1, Src& src0, Events&... events) {
    PTOSIM_WEAVE(TINTERLEAVE, issue_interleave, detail::grid(src0), detail::grid(src1));
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TDEINTERLEAVE(Dst& dst1, Dst& dst0, Src& src1, Src& src0, Events&... events) {
    PTOSIM_WEAVE(TDEINTERLEAVE, issue_deinterleave, detail::grid(src0), detail::grid(src1));
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API detail::IfWaitable<Events...> TDEINTERLEAVE(Dst& dst1, Dst& dst0, Src& src, Events&... events) {
    PTOSIM_WEAVE(TDEINTERLEAVE, issue_deinterleave, detail::grid(src), {});
}

}  // namespace pto
