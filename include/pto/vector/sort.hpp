// Sorting, merging and histograms. A sorted record has 8 bytes: the value, then at byte 4 its index.
#pragma once

#include "operands.hpp"

namespace pto {

constexpr uint32_t BLOCK_SIZE = 32;  // the values that TSORT32 sorts together

struct MrgSortExecutedNumList {
    uint16_t mrgSortList0, mrgSortList1, mrgSortList2, mrgSortList3;
};

template <typename... Lists>
constexpr uint32_t GETMRGSORTTMPSIZE() {
    return (Lists::Cols + ...);
}

namespace detail {

template <typename Dst, typename Src, typename Indices>
PTO_INLINE RecordEvent sort_groups(Dst& dst, Src& src, Indices& indices, const Grid& tmp) {
    PTOSIM_CHECK_ROWS_ALIKE("TSORT32", Dst, Src);
    PTOSIM_CHECK_ROW_MAJOR("TSORT32", Indices);
    PTOSIM_CHECK_TYPE(TSORT32, Dst);
    PTOSIM_CHECK_TYPE_FOR(TSORT32, idx, Indices);
    issue_sort({detail::grid(dst), detail::grid(src), detail::grid(indices), tmp});
    return {};
}

#define PTOSIM_CHECK_MERGE(...)                            \
    PTOSIM_CHECK_ROWS_ALIKE("TMRGSORT", Dst, __VA_ARGS__); \
    PTOSIM_CHECK_TYPE(TMRGSORT, Dst);                      \
    static_assert(detail::one_row<Dst, __VA_ARGS__>, "TMRGSORT: each tile must have one row")

template <typename... T>
inline constexpr bool one_row = ((T::Rows == 1) && ...);

template <bool StopsEarly, typename Dst, typename Tmp, typename... Lists>
PTO_INLINE RecordEvent merge_lists(Dst& dst, MrgSortExecutedNumList& taken, Tmp& tmp, Lists&... lists) {
    PTOSIM_CHECK_MERGE(Tmp, Lists...);
    uint16_t counts[4] = {};
    issue_merge({detail::grid(dst), detail::whole(tmp), {detail::grid(lists)...}, StopsEarly ? counts : nullptr});
    if (StopsEarly) taken = {counts[0], counts[1], counts[2], counts[3]};
    return {};
}

}  // namespace detail

template <typename Dst, typename Src, typename Indices>
PTOSIM_API RecordEvent TSORT32(Dst& dst, Src& src, Indices& indices) {
    PTOSIM_CALL("TSORT32");
    return detail::sort_groups(dst, src, indices, {});
}

template <typename Dst, typename Src, typename Indices, typename Tmp>
PTOSIM_API RecordEvent TSORT32(Dst& dst, Src& src, Indices& indices, Tmp& tmp) {
    PTOSIM_CALL("TSORT32");
    return detail::sort_groups(dst, src, indices, detail::whole(tmp));
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API detail::IfTiles<Src> TMRGSORT(Dst& dst, Src& src, uint32_t block_length, Events&... events) {
    PTOSIM_INSTRUCTION("TMRGSORT");
    PTOSIM_CHECK_MERGE(Src);
    detail::issue_block_merge({detail::grid(dst), detail::grid(src), int32_t(block_length)});
    return {};
}

template <typename Dst, typename Tmp, typename Src0, typename Src1, bool StopsEarly, typename... Events>
PTOSIM_API RecordEvent TMRGSORT(Dst& dst, MrgSortExecutedNumList& taken, Tmp& tmp, Src0& src0, Src1& src1,
                                Events&... events) {
    PTOSIM_INSTRUCTION("TMRGSORT");
    return detail::merge_lists<StopsEarly>(dst, taken, tmp, src0, src1);
}

template <typename Dst, typename Tmp, typename Src0, typename Src1, typename Src2, bool StopsEarly, typename... Events>
PTOSIM_API RecordEvent TMRGSORT(Dst& dst, MrgSortExecutedNumList& taken, Tmp& tmp, Src0& src0, Src1& src1, Src2& src2,
                                Events&... events) {
    PTOSIM_INSTRUCTION("TMRGSORT");
    return detail::merge_lists<StopsEarly>(dst, taken, tmp, src0, src1, src2);
}

template <typename Dst, typename Tmp, typename Src0, typename Src1, typename Src2, typename Src3, bool StopsEarly,
          typename... Events>
PTOSIM_API RecordEvent TMRGSORT(Dst& dst, MrgSortExecutedNumList& taken, Tmp& tmp, Src0& src0, Src1& src1, Src2& src2,
                                Src3& src3, Events&... events) {
    PTOSIM_INSTRUCTION("TMRGSORT");
    return detail::merge_lists<StopsEarly>(dst, taken, tmp, src0, src1, src2, src3);
}

// For each row, how many elements have at most each value in one byte, among those whose higher bytes equal `prefix`.
template <HistByte Byte, typename Dst, typename Src, typename Prefix, typename... Events>
PTOSIM_API RecordEvent THISTOGRAM(Dst& dst, Src& src, Prefix& prefix, Events&... events) {
    PTOSIM_INSTRUCTION("THISTOGRAM");
    PTOSIM_CHECK_A5("THISTOGRAM", Dst);
    PTOSIM_CHECK_ROW_MAJOR("THISTOGRAM", Dst, Src);
    PTOSIM_CHECK_TYPE(THISTOGRAM, Src);
    PTOSIM_CHECK_TYPE_FOR(THISTOGRAM, dst, Dst);
    PTOSIM_CHECK_TYPE_FOR(THISTOGRAM, idx, Prefix);
    constexpr int higher_bytes = int{detail::element_size<Src>} - 1 - int(Byte);
    static_assert(higher_bytes >= 0, "THISTOGRAM: the element has no such byte");
    static_assert(
        detail::holds<Src, uint16_t>
            ? !Prefix::isRowMajor && Prefix::Cols == 1
            : higher_bytes == 0 || (Prefix::isRowMajor && Prefix::Rows == higher_bytes && Prefix::Cols == Src::Cols),
        "THISTOGRAM: the prefix of uint16_t is one column; that of uint32_t has the source's width and a row for each "
        "higher byte");
    detail::issue_histogram({detail::grid(dst), detail::grid(src), detail::grid(prefix), int(Byte)});
    return {};
}

}  // namespace pto
