// Which moves between tiles a generation has, and the body that serves each.
#pragma once

#include "fixpipe.hpp"

namespace pto::detail {

using ptosim::Placement;
using Kind = Placement::Kind;

template <Kind How, typename Dst, typename Src, auto... Options>
constexpr void check_from_acc() {
    constexpr Fixpipe fixed = kFixpipe<Options...>;
    constexpr Order to = order_of<Dst>;
    constexpr bool scaled = fixed.scaling != Fixpipe::Scaling::None;
    check_conversion<Dst, Src, scaled>();
    static_assert(order_of<Src> == Order::NZ, "an Acc tile is NZ");
    static_assert(Dst::Loc == TileType::Mat || (kA5 && Dst::Loc == TileType::Vec),
                  "an Acc tile moves to Mat, or on A5 to Vec; A2/A3 reaches a vector core through GM");
    static_assert(kA5 || (to == Order::NZ && Dst::SFractalSize == 512), "on A2/A3 an Acc tile moves to an NZ tile");
    static_assert(to == Order::NZ || to == Order::ND || (to == Order::DN && How != Kind::Extract),
                  "an Acc tile moves to ND or NZ, or with TMOV and TINSERT to DN");
    static_assert(How != Kind::Insert || Dst::Loc != TileType::Mat || to == Order::NZ,
                  "TINSERT: the Mat tile must be NZ");
    static_assert(fixed.target == AccToVecMode::SingleModeVec0 || Dst::Loc == TileType::Vec,
                  "an AccToVecMode needs a Vec destination");
    static_assert(
        fixed.target < AccToVecMode::DualModeSplitM || (!scaled && same_elements<Dst, Src> && to != Order::DN),
        "an Acc tile that is split between the vector cores cannot be converted, scaled or made DN");
}

template <Kind How, typename Dst, typename Src>
constexpr void check_from_mat() {
    constexpr TileType to = Dst::Loc;
    constexpr bool is_vector = Src::Rows == 1 && Src::isRowMajor;
    static_assert(How != Kind::Insert, "TINSERT: the source must be Acc or Vec");
    if constexpr (to == TileType::Bias) {
        static_assert(How == Kind::Move && Src::Rows == 1, "a Bias tile is filled by TMOV from a Mat tile of one row");
        static_assert((holds<Dst, float, int32_t> && same_elements<Dst, Src>) ||
                          (holds<Dst, float> && (holds<Src, half> || (kA5 && holds<Src, bfloat16_t>))),
                      "a Bias tile takes float or int32_t as it is, or float from half (on A5 also from bfloat16_t)");
        static_assert(Src::Cols * element_size<std::conditional_t<kA5, Dst, Src>> % 64 == 0,
                      "a bias moves in units of 64 bytes");
    } else if constexpr (to == TileType::Scaling) {
        static_assert(How == Kind::Move && Src::Rows == 1,
                      "a Scaling tile is filled by TMOV from a Mat tile of one row");
        static_assert(holds<Dst, uint64_t, int64_t> && Dst::Cols % 16 == 0,
                      "a Scaling tile holds a multiple of 16 words of 64 bits");
    } else if constexpr (to == TileType::ScaleLeft || to == TileType::ScaleRight) {
        constexpr Order order = to == TileType::ScaleLeft ? Order::ZZ : Order::NN;
        static_assert(kA5 && same_elements<Dst, Src>, "only A5 has MX scales, and they move without conversion");
        static_assert(order_of<Dst> == order && order_of<Src> == order, "left scales are ZZ and right scales NN");
    } else {
        constexpr bool checked = kA5 || How == Kind::Extract;
        static_assert(to == TileType::Left || to == TileType::Right,
                      "a Mat tile moves to Left, Right, Bias, Scaling or, on A5, a scale tile");
        static_assert(!checked || same_elements<Dst, Src>, "a move into Left or Right does not convert");
        if constexpr (How == Kind::Move) PTOSIM_CHECK_TYPE_FOR(TMOV, to_the_cube_unit, Dst);
        if constexpr (How == Kind::Extract) PTOSIM_CHECK_TYPE_FOR(TEXTRACT, to_the_cube_unit, Dst);
        static_assert(!checked || order_of<Dst> == (to == TileType::Right ? Order::ZN
                                                    : kA5                 ? Order::NZ
                                                                          : Order::ZZ),
                      "Right is ZN; Left is ZZ on A2/A3 and NZ on A5");
        static_assert(How != Kind::Extract || order_of<Src> == Order::NZ || order_of<Src> == Order::ZN ||
                          (is_vector && to == TileType::Left),
                      "TEXTRACT: the Mat tile must be NZ or ZN, or a single row for Left");
        static_assert(!is_vector || to != TileType::Left || Src::Cols * ptosim::bits_of(element_of<Src>) % 4096 == 0,
                      "a single row moves to Left in units of 512 bytes");
    }
}

template <Kind How, typename Dst, typename Src>
constexpr void check_from_vec() {
    using Part = std::conditional_t<How == Kind::Insert, Src, Dst>;
    using Whole = std::conditional_t<How == Kind::Insert, Dst, Src>;
    static_assert(Dst::Loc == TileType::Vec || (kA5 && Dst::Loc == TileType::Mat),
                  "a Vec tile moves to Vec, or on A5 to Mat; A2/A3 reaches the cube core through GM");
    static_assert(element_size<Dst> == element_size<Src>, "a move does not convert; use TCVT");
    if constexpr (How != Kind::Move && Dst::Loc == TileType::Vec) {
        static_assert(same_elements<Dst, Src>, "TEXTRACT and TINSERT need one element type");
        PTOSIM_CHECK_TYPE_FOR(TEXTRACT, within_UB, Dst);
        static_assert(kA5 || Part::isBoxedLayout || Part::ValidCol * element_size<Part> % 2 == 0 ||
                          (Part::ValidRow == 1 && Part::ValidCol == 1),
                      "A2/A3 moves 8-bit elements in pairs, so their valid columns must be an even constant");
        static_assert(Dst::isRowMajor == Src::isRowMajor, "TEXTRACT and TINSERT need two ND or two NZ tiles");
        static_assert(Part::Cols <= Whole::Cols && (Part::Rows <= Whole::Rows || (kA5 && Part::isBoxedLayout)),
                      "the part must not be larger than the tile that it is taken from or put into");
    }
}

template <Kind How, typename Dst, typename Src, auto... Options>
PTO_INLINE RecordEvent move(Dst& dst, Src& src, Placement at, uint64_t scalar = 0, const void* per_column = nullptr) {
    if constexpr (is_conv_tile_v<Src>) {
        static_assert(goes<Src, Dst>(TileType::Mat, TileType::Right) && order_of<Dst> == Order::ZN &&
                          (Src::layout == Layout::FRACTAL_Z || Src::layout == Layout::FRACTAL_Z_3D),
                      "a ConvTile moves only as a FRACTAL_Z filter into a Right tile; use TIMG2COL for a feature map");
        ptosim::issue_from_filter(describe(dst), describe(src), at);
    } else {
        static_assert(How != Kind::Move || (kA5 && Src::Loc != TileType::Mat) ||
                          (Dst::Rows == Src::Rows && Dst::Cols == Src::Cols),
                      "TMOV: both tiles must have the same shape; use TEXTRACT or TINSERT for a part");
        ptosim::TileDesc from = describe(src);
        if constexpr (Src::Loc == TileType::Acc || sizeof...(Options) > 0) {
            check_from_acc<How, Dst, Src, Options...>();
            if constexpr (How == Kind::Move) from.compact = kMovedAs<Src>;
            ptosim::issue_from_acc(describe(dst), from, at, fixpipe_with<Options...>(scalar, per_column));
        } else if constexpr (Src::Loc == TileType::Mat) {
            check_from_mat<How, Dst, Src>();
            at.k_aligned = dst.GetKAligned();
            ptosim::issue_from_mat(describe(dst), from, at);
        } else {
            static_assert(Src::Loc == TileType::Vec, "only a Vec, Mat or Acc tile can be moved");
            check_from_vec<How, Dst, Src>();
            using Part = std::conditional_t<How == Kind::Insert, Src, Dst>;
            at.one_element = How != Kind::Move && Part::ValidRow == 1 && Part::ValidCol == 1;
            ptosim::issue_from_vec(describe(dst), from, at);
        }
    }
    return {};
}

}  // namespace pto::detail
