// From one tile into another. `Options`, for an Acc source, are an AccToVecMode and a ReluPreMode.
#pragma once

#include "move_rules.hpp"

namespace pto {
namespace detail {

// A third tile is either the scales of an Acc tile, or the tmp tile with which A5 puts MX exponents into ZZ order.
template <int GroupAxis, typename Dst, typename Src, auto... Options, typename Third>
PTO_INLINE RecordEvent move_with_tile(Dst& dst, Src& src, Third& third) {
    if constexpr (Src::Loc == TileType::Acc) {
        return move<Kind::Move, Dst, Src, kByColumn, Options...>(dst, src, {Kind::Move}, 0, scales_in(third));
    } else {
        PTOSIM_CHECK_TYPE_FOR(TMOV, repack, Dst);
        static_assert(kA5 && same_elements<Dst, Src> && order_of<Src> == Order::ND && order_of<Dst> == Order::ZZ,
                      "TMOV with a tmp tile turns 8-bit exponents from ND into ZZ, on A5");
        ptosim::issue_arrange_scales(describe(dst), describe(src), describe(third), GroupAxis == 0);
        return {};
    }
}

}  // namespace detail

// The forms of TMOV, once as they are and once with a leading phase.
#define PTOSIM_MOVE_WITH_TILE(name, leading, phase)                                                    \
    template <leading typename Dst, typename Src, typename Third, auto... Options, typename... Events, \
              detail::IfTile<Third> = 0>                                                               \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, Third& third, Events&... events) {                 \
        PTOSIM_INSTRUCTION(#name);                                                                     \
        return detail::move_with_tile<1, Dst, Src, phase Options...>(dst, src, third);                 \
    }
#define PTOSIM_MOVES(leading, phase)                                                                         \
    template <leading typename Dst, typename Src, auto... Options, typename... Events,                       \
              detail::IfEvents<Events...> = 0>                                                               \
    PTOSIM_API RecordEvent TMOV(Dst& dst, Src& src, Events&... events) {                                     \
        PTOSIM_INSTRUCTION("TMOV");                                                                          \
        return detail::move<detail::Kind::Move, Dst, Src, phase Options...>(dst, src, {detail::Kind::Move}); \
    }                                                                                                        \
    template <leading typename Dst, typename Src, auto... Options, typename... Events>                       \
    PTOSIM_API RecordEvent TMOV(Dst& dst, Src& src, uint64_t scale, Events&... events) {                     \
        PTOSIM_INSTRUCTION("TMOV");                                                                          \
        return detail::move<detail::Kind::Move, Dst, Src, detail::kByScalar, phase Options...>(              \
            dst, src, {detail::Kind::Move}, scale);                                                          \
    }
#define PTOSIM_LEADING_PHASE STPhase Phase,
#define PTOSIM_PHASE Phase,
PTOSIM_MOVES(, )
PTOSIM_MOVES(PTOSIM_LEADING_PHASE, PTOSIM_PHASE)
PTOSIM_MOVE_WITH_TILE(TMOV, , )
PTOSIM_MOVE_WITH_TILE(TMOV, PTOSIM_LEADING_PHASE, PTOSIM_PHASE)
PTOSIM_MOVE_WITH_TILE(TMOV_FP, , )
PTOSIM_MOVE_WITH_TILE(TMOV_FP, PTOSIM_LEADING_PHASE, PTOSIM_PHASE)
#undef PTOSIM_MOVES
#undef PTOSIM_MOVE_WITH_TILE
#undef PTOSIM_LEADING_PHASE
#undef PTOSIM_PHASE

template <int GroupAxis, typename Dst, typename Src, typename Tmp, typename... Events, detail::IfTile<Tmp> = 0>
PTOSIM_API RecordEvent TMOV(Dst& dst, Src& src, Tmp& tmp, Events&... events) {
    PTOSIM_INSTRUCTION("TMOV");
    return detail::move_with_tile<GroupAxis, Dst, Src>(dst, src, tmp);
}

// TEXTRACT takes the part of `src` at (row, col); TINSERT puts `src` there in `dst`.
#define PTOSIM_PART_WITH_SCALES(name, how)                                                                           \
    template <typename Dst, typename Src, typename Scales, auto... Options, typename... Events,                      \
              detail::IfTile<Scales> = 0, std::enable_if_t<Src::Loc == TileType::Acc, int> = 0>                      \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, Scales& scales, uint16_t row, uint16_t col, Events&... events) { \
        PTOSIM_INSTRUCTION(#name);                                                                                   \
        return detail::move<how, Dst, Src, detail::kByColumn, Options...>(dst, src, {how, row, col}, 0,              \
                                                                          detail::scales_in(scales));                \
    }
#define PTOSIM_PARTS(name, how)                                                                                      \
    template <typename Dst, typename Src, auto... Options, typename... Events, detail::IfEvents<Events...> = 0>      \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, uint16_t row = 0, uint16_t col = 0, Events & ... events) {       \
        PTOSIM_INSTRUCTION(#name);                                                                                   \
        return detail::move<how, Dst, Src, Options...>(dst, src, {how, row, col});                                   \
    }                                                                                                                \
    template <typename Dst, typename Src, auto... Options, typename... Events>                                       \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, uint64_t scale, uint16_t row, uint16_t col, Events&... events) { \
        PTOSIM_INSTRUCTION(#name);                                                                                   \
        return detail::move<how, Dst, Src, detail::kByScalar, Options...>(dst, src, {how, row, col}, scale);         \
    }                                                                                                                \
    PTOSIM_PART_WITH_SCALES(name, how)                                                                               \
    PTOSIM_PART_WITH_SCALES(name##_FP, how)
PTOSIM_PARTS(TEXTRACT, detail::Kind::Extract)
PTOSIM_PARTS(TINSERT, detail::Kind::Insert)
#undef PTOSIM_PARTS
#undef PTOSIM_PART_WITH_SCALES

// Two parts of an ND tile, each into an NZ tile.
template <typename First, typename Second, typename Src, typename... Events, detail::IfTile<Src> = 0,
          std::enable_if_t<Second::Loc != TileType::Acc, int> = 0>
PTOSIM_API RecordEvent TEXTRACT(First& first, Second& second, Src& src, uint16_t first_row = 0, uint16_t first_col = 0,
                                uint16_t second_row = 0, uint16_t second_col = 0, Events&... events) {
    using namespace detail;
    static_assert(goes<Src, First>(TileType::Vec, TileType::Vec) && Second::Loc == TileType::Vec &&
                      order_of<Src> == Order::ND && order_of<First> == Order::NZ && order_of<Second> == Order::NZ,
                  "TEXTRACT into two tiles goes from an ND Vec tile to NZ Vec tiles");
    static_assert(
        same_elements<First, Src> && same_elements<Second, Src> && (holds_cube_input<Src> || holds<Src, int32_t>),
        "TEXTRACT into two tiles needs one element type: int32_t, or one that a matmul takes");
    PTOSIM_INSTRUCTION("TEXTRACT");
    ptosim::issue_extract_to_boxes(describe(first), describe(src), first_row, first_col);
    ptosim::issue_extract_to_boxes(describe(second), describe(src), second_row, second_col);
    return {};
}

// The device cuts the transfer into two or four; the bytes are the same.
template <TInsertMode Mode, typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TINSERT(Dst& dst, Src& src, uint16_t row = 0, uint16_t col = 0, Events&... events) {
    using namespace detail;
    static_assert(goes<Src, Dst>(TileType::Vec, TileType::Mat) && order_of<Src> == Order::NZ,
                  "a split TINSERT goes from an NZ Vec tile to a Mat tile");
    PTOSIM_INSTRUCTION("TINSERT");
    return move<Kind::Insert, Dst, Src>(dst, src, {Kind::Insert, row, col, false, false, true});
}

}  // namespace pto
