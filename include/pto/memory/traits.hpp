// Questions about operand types that the transfer instructions share.
#pragma once

#include "../common/all.hpp"
#include "entry_points.hpp"

namespace pto::detail {

// Trailing events are told from trailing operands by their Wait().
template <typename... Events>
using IfEvents = decltype(((void)std::declval<Events&>().Wait(), ...), 0);

template <typename T>
using IfTile = std::enable_if_t<is_tile_data_v<T>, int>;
template <typename T>
using IfView = std::enable_if_t<is_global_data_v<T>, int>;

template <typename T>
inline constexpr bool holds_small_float = ptosim::is_floating(element_of<T>) && element_size<T> == 1;
template <typename T>
inline constexpr bool holds_cube_input = holds<T, int8_t, half, bfloat16_t, float> || (kA5 && holds_small_float<T>);

template <typename Tile, typename View>
inline constexpr bool same_layout = (View::layout == Layout::ND && order_of<Tile> == Order::ND) ||
                                    (View::layout == Layout::DN && order_of<Tile> == Order::DN) ||
                                    (View::layout == Layout::NZ && order_of<Tile> == Order::NZ);

// Whether an NZ view's last two sizes are those of a box of 16 rows of 32 bytes.
template <typename View>
inline constexpr bool has_whole_boxes =
    View::staticShape[3] == 16 && View::staticShape[4] * ptosim::bits_of(element_of<View>) == 256;

template <typename Src, typename Dst>
constexpr bool goes(TileType from, TileType to) {
    return Src::Loc == from && Dst::Loc == to;
}

template <typename T, std::enable_if_t<is_conv_tile_v<T>, int> = 0>
PTO_INLINE ptosim::ConvDesc describe(const T& tile) {
    ptosim::ConvDesc described{tile.data(), 8 * element_size<T>, T::totalDimCount, T::layout, {}};
    for (int dim = 0; dim < T::totalDimCount; ++dim) described.shape[dim] = tile.GetShape(dim);
    return described;
}

}  // namespace pto::detail
