// Comparisons, which give one bit for each element, and selection by such bits.
#pragma once

#include "operands.hpp"

namespace pto::detail {

template <typename Mask>
PTO_INLINE Grid mask_bytes(const Mask& mask) {
    detail::note(mask);
    return {(uint8_t*)mask.data(), Mask::Rows, 0, int32_t(Mask::RowStride * element_size<Mask>)};
}

}  // namespace pto::detail

namespace pto {

template <typename Mask, typename Src0, typename Src1, typename... Events>
PTOSIM_API RecordEvent TCMP(Mask& mask, Src0& src0, Src1& src1, CmpMode mode, Events&... events) {
    PTOSIM_INSTRUCTION("TCMP");
    PTOSIM_CHECK_VEC("TCMP", Mask);
    PTOSIM_CHECK_ROWS_ALIKE("TCMP", Src0, Src1);
    PTOSIM_CHECK_TYPE(TCMP, Src0);
    detail::issue_comparison({mode, detail::mask_bytes(mask), detail::grid(src0), detail::source(src1)});
    return {};
}

template <typename Mask, typename Src, typename... Events>
PTOSIM_API RecordEvent TCMPS(Mask& mask, Src& src, typename Src::DType scalar, CmpMode mode, Events&... events) {
    PTOSIM_INSTRUCTION("TCMPS");
    PTOSIM_CHECK_VEC("TCMPS", Mask, Src);
    PTOSIM_CHECK_ROW_MAJOR("TCMPS", Mask);
    PTOSIM_CHECK_TYPE(TCMPS, Src);
    detail::issue_comparison({mode, detail::mask_bytes(mask), detail::lines(src), detail::scalar_source(scalar)});
    return {};
}

// Compares with the first element of `src1`.
template <typename Mask, typename Src0, typename Src1, typename... Events>
PTOSIM_API detail::IfTiles<Src1> TCMPS(Mask& mask, Src0& src0, Src1& src1, CmpMode mode, Events&... events) {
    PTOSIM_INSTRUCTION("TCMPS");
    PTOSIM_CHECK_ALIKE("TCMPS", Src0, Src1);
    PTOSIM_CHECK_ROW_MAJOR("TCMPS", Mask);
    PTOSIM_CHECK_TYPE(TCMPS, Src0);
    // For 64-bit elements A5 compares with the whole tile.
    const detail::Spread spread = detail::element_size<Src0> == 8 ? detail::Spread::Tile : detail::Spread::Row;
    detail::issue_comparison({mode, detail::mask_bytes(mask), detail::lines(src0), {spread, detail::lines(src1)}});
    return {};
}

template <typename Dst, typename Mask, typename Tmp, typename Src0, typename Src1, typename... Events>
PTOSIM_API RecordEvent TSEL(Dst& dst, Mask& mask, Src0& src0, Src1& src1, Tmp& tmp, Events&... events) {
    PTOSIM_INSTRUCTION("TSEL");
    PTOSIM_CHECK_ROWS_ALIKE("TSEL", Dst, Src0, Src1);
    PTOSIM_CHECK_TYPE(TSEL, Dst);
    detail::issue_selection(
        {detail::grid(dst), detail::mask_bytes(mask), detail::grid(src0), detail::source(src1), detail::whole(tmp)});
    return {};
}

template <typename Dst, typename Mask, typename Src, typename Tmp, typename... Events>
PTOSIM_API RecordEvent TSELS(Dst& dst, Mask& mask, Src& src, Tmp& tmp, typename Src::DType scalar, Events&... events) {
    PTOSIM_INSTRUCTION("TSELS");
    PTOSIM_CHECK_ROWS_ALIKE("TSELS", Dst, Src);
    PTOSIM_CHECK_TYPE(TSELS, Dst);
    detail::issue_selection({detail::grid(dst), detail::mask_bytes(mask), detail::grid(src),
                             detail::scalar_source(scalar), detail::whole(tmp)});
    return {};
}

}  // namespace pto
