// Reductions along rows and down columns, and searches for the place of an extreme.
#pragma once

#include "operands.hpp"

namespace pto::detail {

template <typename T>
inline constexpr bool plain_rows = T::isRowMajor && !T::isBoxedLayout;
template <typename T>
inline constexpr bool one_per_row = !T::isBoxedLayout && (T::isRowMajor || T::Cols == 1);

// Four shapes of f32 that A2/A3 reduces 32 bytes at a time, which takes another amount of tmp.
template <typename Dst, typename Src>
inline constexpr bool reduced_by_blocks = !Dst::isRowMajor && Dst::ValidCol == 1 && holds<Src, float> &&
                                          all_valid<Src> && Src::Numel == 8192 && Src::Rows >= 8 && Src::Rows <= 64;

}  // namespace pto::detail

namespace pto {

#define PTOSIM_CHECK_ROW_REDUCTION(name, Dst, Src)                                               \
    PTOSIM_CHECK_VEC(name, Dst, Src);                                                            \
    static_assert(detail::plain_rows<Src>, name ": the source must be row-major and not boxed"); \
    static_assert(detail::one_per_row<Dst>, name ": a destination must be row-major, or column-major with one column")

#define PTOSIM_CHECK_COLUMN_REDUCTION(name, Dst, Src)                 \
    PTOSIM_CHECK_VEC(name, Dst, Src);                                 \
    static_assert(detail::plain_rows<Dst> && detail::plain_rows<Src>, \
                  name ": the tiles must be row-major and not boxed")

#define PTOSIM_ROW_REDUCTION(name, formula)                                                                     \
    template <typename Dst, typename Src, typename Tmp, typename... Events>                                     \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, Tmp& tmp, Events&... events) {                              \
        PTOSIM_INSTRUCTION(#name);                                                                              \
        PTOSIM_CHECK_ALIKE(#name, Dst, Src);                                                                    \
        PTOSIM_CHECK_ROW_REDUCTION(#name, Dst, Src);                                                            \
        PTOSIM_CHECK_TYPE(name, Src);                                                                           \
        detail::issue_row_reduction({detail::formula, detail::grid(dst), detail::grid(src), detail::whole(tmp), \
                                     detail::reduced_by_blocks<Dst, Src>});                                     \
        return {};                                                                                              \
    }

#define PTOSIM_COLUMN_REDUCTION(name, formula)                                                   \
    template <typename Dst, typename Src, typename... Events>                                    \
    PTOSIM_API detail::IfWaitable<Events...> name(Dst& dst, Src& src, Events&... events) {       \
        PTOSIM_INSTRUCTION(#name);                                                               \
        PTOSIM_CHECK_ALIKE(#name, Dst, Src);                                                     \
        PTOSIM_CHECK_COLUMN_REDUCTION(#name, Dst, Src);                                          \
        PTOSIM_CHECK_TYPE(name, Src);                                                            \
        detail::issue_column_reduction({detail::formula, detail::grid(dst), detail::grid(src)}); \
        return {};                                                                               \
    }

#define PTOSIM_SEARCH(name, issue, formula, check_layout)                                                           \
    template <typename Indices, typename Src, typename Tmp, typename... Events>                                     \
    PTOSIM_API detail::IfWaitable<Events...> name(Indices& indices, Src& src, Tmp& tmp, Events&... events) {        \
        PTOSIM_INSTRUCTION(#name);                                                                                  \
        check_layout(#name, Indices, Src);                                                                          \
        PTOSIM_CHECK_TYPE(name, Src);                                                                               \
        PTOSIM_CHECK_TYPE_FOR(name, dst, Indices);                                                                  \
        detail::issue({detail::formula, {}, detail::grid(indices), detail::grid(src), detail::whole(tmp)});         \
        return {};                                                                                                  \
    }                                                                                                               \
    template <typename Values, typename Indices, typename Src, typename Tmp, typename... Events>                    \
    PTOSIM_API detail::IfTiles<Tmp> name(Values& values, Indices& indices, Src& src, Tmp& tmp, Events&... events) { \
        PTOSIM_INSTRUCTION(#name);                                                                                  \
        check_layout(#name, Values, Src);                                                                           \
        check_layout(#name, Indices, Src);                                                                          \
        PTOSIM_CHECK_ALIKE(#name, Values, Src);                                                                     \
        PTOSIM_CHECK_TYPE(name, Src);                                                                               \
        PTOSIM_CHECK_INDICES(name, with_values, Indices, Src);                                                      \
        detail::issue(                                                                                              \
            {detail::formula, detail::grid(values), detail::grid(indices), detail::grid(src), detail::whole(tmp)}); \
        return {};                                                                                                  \
    }

#define PTOSIM_CHECK_INDICES(name, key, Indices, Values)                         \
    PTOSIM_CHECK_TYPE_FOR(name, key, Indices);                                   \
    static_assert(detail::element_size<Indices> >= detail::element_size<Values>, \
                  #name ": 32-bit values need 32-bit indices")

#define PTOSIM_PARTIAL_SEARCH(name, formula)                                                                           \
    template <typename Dst, typename Src0, typename Src1, typename DstIdx, typename Src0Idx, typename Src1Idx,         \
              typename... Events>                                                                                      \
    PTOSIM_API RecordEvent name(Dst& dst, Src0& src0, Src1& src1, DstIdx& dst_index, Src0Idx& src0_index,              \
                                Src1Idx& src1_index, Events&... events) {                                              \
        PTOSIM_INSTRUCTION(#name);                                                                                     \
        PTOSIM_CHECK_ALIKE(#name, Dst, Src0, Src1);                                                                    \
        PTOSIM_CHECK_ALIKE(#name, DstIdx, Src0Idx, Src1Idx);                                                           \
        PTOSIM_CHECK_TYPE(name, Dst);                                                                                  \
        PTOSIM_CHECK_INDICES(name, dstIdx, DstIdx, Dst);                                                               \
        detail::issue_partial_search({detail::formula,                                                                 \
                                      {detail::grid(dst), detail::grid(src0), detail::grid(src1)},                     \
                                      {detail::grid(dst_index), detail::grid(src0_index), detail::grid(src1_index)}}); \
        return {};                                                                                                     \
    }

PTOSIM_ROW_REDUCTION(TROWSUM, Formula::Add)
PTOSIM_ROW_REDUCTION(TROWPROD, Formula::Mul)
PTOSIM_ROW_REDUCTION(TROWMAX, Formula::Max)
PTOSIM_ROW_REDUCTION(TROWMIN, Formula::Min)

PTOSIM_COLUMN_REDUCTION(TCOLSUM, Formula::Add)
PTOSIM_COLUMN_REDUCTION(TCOLPROD, Formula::Mul)
PTOSIM_COLUMN_REDUCTION(TCOLMAX, Formula::Max)
PTOSIM_COLUMN_REDUCTION(TCOLMIN, Formula::Min)

PTOSIM_SEARCH(TROWARGMAX, issue_row_search, Formula::Max, PTOSIM_CHECK_ROW_REDUCTION)
PTOSIM_SEARCH(TROWARGMIN, issue_row_search, Formula::Min, PTOSIM_CHECK_ROW_REDUCTION)
PTOSIM_SEARCH(TCOLARGMAX, issue_column_search, Formula::Max, PTOSIM_CHECK_COLUMN_REDUCTION)
PTOSIM_SEARCH(TCOLARGMIN, issue_column_search, Formula::Min, PTOSIM_CHECK_COLUMN_REDUCTION)

PTOSIM_PARTIAL_SEARCH(TPARTARGMAX, Formula::Max)
PTOSIM_PARTIAL_SEARCH(TPARTARGMIN, Formula::Min)

template <typename Dst, typename Src, typename Tmp, typename... Events>
PTOSIM_API detail::IfTiles<Tmp> TCOLSUM(Dst& dst, Src& src, Tmp& tmp, bool pairwise, Events&... events) {
    PTOSIM_INSTRUCTION("TCOLSUM");
    PTOSIM_CHECK_ALIKE("TCOLSUM", Dst, Src);
    PTOSIM_CHECK_COLUMN_REDUCTION("TCOLSUM", Dst, Src);
    PTOSIM_CHECK_TYPE_FOR(TCOLSUM, tmp, Src);
    detail::issue_column_reduction(
        {detail::Formula::Add, detail::grid(dst), detail::grid(src), detail::whole(tmp), false, pairwise});
    return {};
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TPAIRREDUCESUM(Dst& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TPAIRREDUCESUM");
    PTOSIM_CHECK_ROWS_ALIKE("TPAIRREDUCESUM", Dst, Src);
    PTOSIM_CHECK_TYPE(TPAIRREDUCESUM, Dst);
    detail::Grid sums = detail::grid(dst);
    detail::Grid pairs = detail::grid(src).shaped(sums.rows, sums.cols);
    // A5 takes tiles of full width as one long row, so that their sums come out packed.
    if constexpr (detail::kA5 && Dst::ValidCol == Dst::Cols && Src::ValidCol == Src::Cols) {
        pairs = pairs.flat(sums.rows * sums.cols);
    }
    detail::issue_pair_sums(pairs.rows == 1 ? sums.flat(pairs.cols / 2) : sums.shaped(pairs.rows, pairs.cols / 2),
                            pairs);
    return {};
}

}  // namespace pto
