// From global memory into a tile.
#pragma once

#include "traits.hpp"

namespace pto {
namespace detail {

template <typename Dst, typename View>
constexpr void check_conv_load() {
    constexpr Layout from = View::layout, to = Dst::layout;
    static_assert(Dst::Loc == TileType::Mat, "TLOAD: a ConvTile lives in Mat");
    static_assert(kA5 || (from == to && (to == Layout::NC1HWC0 || to == Layout::NDC1HWC0 || to == Layout::FRACTAL_Z ||
                                         to == Layout::FRACTAL_Z_3D)),
                  "TLOAD: on A2/A3 a ConvTile and its view are both NC1HWC0, NDC1HWC0, FRACTAL_Z or FRACTAL_Z_3D");
    static_assert(!kA5 || (to == Layout::NC1HWC0 && (from == to || from == Layout::NHWC || from == Layout::NCHW)) ||
                      (to == Layout::FRACTAL_Z && (from == to || from == Layout::NCHW)) ||
                      (from == Layout::NCDHW && (to == Layout::NDC1HWC0 || to == Layout::FRACTAL_Z_3D)),
                  "TLOAD: A5 loads NC1HWC0 from itself, NHWC or NCHW; FRACTAL_Z from itself or NCHW; and NDC1HWC0 or "
                  "FRACTAL_Z_3D from NCDHW");
}

template <typename Dst, typename View>
constexpr void check_scale_load() {
    constexpr Layout from = View::layout;
    constexpr bool right = from == Layout::MX_B_ND || from == Layout::MX_B_DN || from == Layout::MX_B_NN;
    static_assert(holds<Dst, float8_e8m0_t> && holds<View, float8_e8m0_t> && Dst::SFractalSize == 32,
                  "TLOAD: MX scales are float8_e8m0_t in 32-byte fractals");
    static_assert(order_of<Dst> == (right ? Order::NN : Order::ZZ),
                  "TLOAD: the scales of a left operand go into a ZZ tile, and those of a right one into an NN tile");
}

template <typename Dst, typename View>
constexpr void check_tile_load() {
    constexpr Layout from = View::layout;
    constexpr Order to = order_of<Dst>;
    constexpr auto& shape = View::staticShape;
    constexpr bool boxes = (to == Order::NZ && (from == Layout::ND || (kA5 && from == Layout::DN))) ||
                           (to == Order::ZN && from == Layout::DN);
    static_assert(Dst::Loc == TileType::Vec || Dst::Loc == TileType::Mat, "TLOAD: the tile must be Vec or Mat");
    static_assert(same_layout<Dst, View> || (boxes && Dst::Loc == TileType::Mat),
                  "TLOAD keeps the layout (ND, DN or NZ), except from ND to NZ and from DN to ZN into a Mat tile, "
                  "and on A5 from DN to NZ");
    static_assert(!boxes || (kA5 && to == Order::ZN) || (shape[0] == 1 && shape[1] == 1 && shape[2] == 1),
                  "TLOAD: a change of layout needs a view whose first three sizes are 1");
    static_assert(!Dst::isBoxedLayout || Dst::SFractalSize == 512 || (kA5 && !boxes),
                  "TLOAD: fractals must be 512 bytes");
    static_assert(element_size<Dst> < 8 || !Dst::isBoxedLayout || (kA5 && !boxes), "TLOAD: 64-bit tiles are ND or DN");
    static_assert(from != Layout::NZ || has_whole_boxes<View>, "TLOAD: an NZ view ends in 16 rows of 32 bytes");
    if constexpr (Dst::Loc == TileType::Vec && to == Order::ND) {
        constexpr bool known = shape[0] > 0 && shape[1] > 0 && shape[2] > 0 && shape[3] > 0;
        static_assert(kA5 || Dst::Rows < 4096, "TLOAD: A2/A3 loads fewer than 4096 rows");
        static_assert(!kA5 || Dst::ValidCol <= 0 || shape[4] <= 0 || Dst::ValidCol == shape[4],
                      "TLOAD: the view must have as many columns as the tile's valid shape");
        static_assert(
            !kA5 || Dst::ValidRow <= 0 || !known || Dst::ValidRow == shape[0] * shape[1] * shape[2] * shape[3],
            "TLOAD: the view's first four sizes must multiply to the tile's valid rows");
    }
}

}  // namespace detail

template <typename Dst, typename View, typename... Events>
PTOSIM_API RecordEvent TLOAD(Dst& dst, View& src, Events&... events) {
    using namespace detail;
    PTOSIM_CHECK_TYPE(TLOAD, Dst);
    static_assert(element_size<Dst> == element_size<View>, "TLOAD does not convert: element sizes must match");
    if constexpr (is_conv_tile_v<Dst>) {
        check_conv_load<Dst, View>();
    } else if constexpr (kA5 && Dst::Loc == TileType::Mat &&
                         ((View::layout >= Layout::MX_A_ND && View::layout <= Layout::HIF4_B_NN) ||
                          (Dst::Rows == 1 && order_of<Dst> == Order::ZZ))) {
        check_scale_load<Dst, View>();
    } else {
        check_tile_load<Dst, View>();
    }
    PTOSIM_INSTRUCTION("TLOAD");
    ptosim::issue_load(describe(dst), describe(src));
    return {};
}

// Warms the cache by reading the view through `dst`.
template <typename Dst, typename View>
PTOSIM_API RecordEvent TPREFETCH(Dst& dst, View& src) {
    PTOSIM_CALL("TPREFETCH");
    ptosim::issue_prefetch(detail::describe(dst), detail::describe(src));
    return {};
}

}  // namespace pto
