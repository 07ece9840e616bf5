// Gathers and scatters within UB: by index, by a fixed pattern, and of the places where a comparison holds.
#pragma once

#include "operands.hpp"

namespace pto::detail {

template <typename Dst, typename Src, typename Indices>
PTO_INLINE RecordEvent gather_elements(Dst& dst, Src& src, Indices& indices, const Grid& tmp) {
    PTOSIM_CHECK_ALIKE("TGATHER", Dst, Src);
    PTOSIM_CHECK_TYPE_FOR(TGATHER, copy, Dst);
    PTOSIM_CHECK_TYPE_FOR(TGATHER, indices, Indices);
    static_assert(element_size<Dst> < 8 || element_size<Indices> == 4, "TGATHER: 64-bit elements take 32-bit indices");
    issue_gather({unpacked(detail::grid(dst)), unpacked(detail::lines(src)), detail::grid(indices), tmp});
    return {};
}

template <CmpMode Mode, typename Dst, typename Src, typename Counts, typename Tmp>
PTO_INLINE RecordEvent gather_matches(Dst& dst, Src& src, const Source& key, Counts& counts, Tmp& tmp,
                                      int first_index) {
    PTOSIM_CHECK_VEC("TGATHER", Dst, Src);
    PTOSIM_CHECK_TYPE_FOR(TGATHER, cdst, Dst);
    PTOSIM_CHECK_TYPE_FOR(TGATHER, compare, Src);
    static_assert(Mode == CmpMode::EQ || (Mode == CmpMode::GT && (kA5 || !holds<Src, int32_t>)),
                  "TGATHER: compares by EQ or GT, and on A2/A3 integers only by EQ");
    issue_matches(
        {Mode, detail::whole(dst), detail::grid(counts), detail::grid(src), key, detail::whole(tmp), first_index});
    return {};
}

}  // namespace pto::detail

namespace pto {

template <MaskPattern Pattern>
constexpr int GetTimesByMask() {
    return detail::period_of(Pattern);
}

template <typename Dst, typename Src, typename Indices, typename Tmp, typename... Events>
PTOSIM_API detail::IfTiles<Indices, Tmp> TGATHER(Dst& dst, Src& src, Indices& indices, Tmp& tmp, Events&... events) {
    PTOSIM_INSTRUCTION("TGATHER");
    return detail::gather_elements(dst, src, indices, detail::whole(tmp));
}

// The form that ptoas emits for A5, which has no use for a tmp tile.
template <typename Dst, typename Src, typename Indices>
PTOSIM_API detail::IfTiles<Indices> TGATHER(Dst& dst, Src& src, Indices& indices) {
    PTOSIM_CALL("TGATHER");
    PTOSIM_CHECK_A5("TGATHER without a tmp tile", Dst);
    detail::report_missing_form();
    return detail::gather_elements(dst, src, indices, {});
}

template <typename Dst, typename Src, MaskPattern Pattern = MaskPattern::P1111, auto Axis = GatherAxis::GATHER_ROW,
          typename... Events>
PTOSIM_API detail::IfWaitable<Events...> TGATHER(Dst& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TGATHER");
    PTOSIM_CHECK_VEC("TGATHER", Dst, Src);
    PTOSIM_CHECK_ROW_MAJOR("TGATHER", Dst, Src);
    PTOSIM_CHECK_TYPE_FOR(TGATHER, copy, Dst);
    static_assert(detail::element_size<Dst> == detail::element_size<Src>,
                  "TGATHER: the elements of both tiles must have one size");
    detail::issue_pattern_gather({detail::grid(dst), detail::grid(src), Pattern, Axis == GatherAxis::GATHER_COL});
    return {};
}

template <typename Dst, typename Src, typename Keys, typename Counts, typename Tmp, CmpMode Mode, typename... Events>
PTOSIM_API RecordEvent TGATHER(Dst& dst, Src& src, Keys& keys, Counts& counts, Tmp& tmp, int first_index,
                               Events&... events) {
    PTOSIM_INSTRUCTION("TGATHER");
    return detail::gather_matches<Mode>(dst, src, {detail::Spread::Row, detail::grid(keys).strided(1)}, counts, tmp,
                                        first_index);
}

// The form that ptoas emits, with one key for all rows.
template <typename Dst, typename Src, typename Tmp, typename Counts, CmpMode Mode, typename... Events>
PTOSIM_API RecordEvent TGATHER(Dst& dst, Src& src, typename Src::DType key, Tmp& tmp, Counts& counts, int first_index,
                               Events&... events) {
    PTOSIM_INSTRUCTION("TGATHER");
    detail::report_missing_form();
    return detail::gather_matches<Mode>(dst, src, detail::scalar_source(key), counts, tmp, first_index);
}

template <typename Dst, typename Src, typename Offsets, typename... Events>
PTOSIM_API RecordEvent TGATHERB(Dst& dst, Src& src, Offsets& offsets, Events&... events) {
    PTOSIM_INSTRUCTION("TGATHERB");
    PTOSIM_CHECK_VEC("TGATHERB", Dst, Src, Offsets);
    PTOSIM_CHECK_ROW_MAJOR("TGATHERB", Dst);
    PTOSIM_CHECK_TYPE(TGATHERB, Dst);
    PTOSIM_CHECK_TYPE_FOR(TGATHERB, offsets, Offsets);
    detail::issue_block_gather(
        {detail::unpacked(detail::grid(dst)), detail::unpacked(detail::lines(src)), detail::grid(offsets)});
    return {};
}

template <typename Dst, typename Src, typename Indices, typename... Events>
PTOSIM_API detail::IfTiles<Indices> TSCATTER(Dst& dst, Src& src, Indices& indices, Events&... events) {
    PTOSIM_INSTRUCTION("TSCATTER");
    PTOSIM_CHECK_ALIKE("TSCATTER", Dst, Src);
    PTOSIM_CHECK_TYPE(TSCATTER, Dst);
    PTOSIM_CHECK_TYPE_FOR(TSCATTER, indexes, Indices);
    static_assert(detail::element_size<Indices> == (detail::element_size<Dst> < 4 ? 2 : 4),
                  "TSCATTER: elements of up to 16 bits take 16-bit indices, and wider ones 32-bit indices");
    detail::issue_scatter({detail::whole(dst), detail::lines(src), detail::lines(indices)});
    return {};
}

template <MaskPattern Pattern = MaskPattern::P1111, auto Axis = ScatterAxis::SCATTER_ROW, typename Dst, typename Src,
          typename... Events>
PTOSIM_API detail::IfWaitable<Events...> TSCATTER(Dst& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TSCATTER");
    PTOSIM_CHECK_ALIKE("TSCATTER", Dst, Src);
    PTOSIM_CHECK_TYPE(TSCATTER, Dst);
    detail::issue_pattern_scatter({detail::whole(dst), detail::grid(src), Pattern, Axis == ScatterAxis::SCATTER_COL});
    return {};
}

}  // namespace pto
