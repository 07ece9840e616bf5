// From a tile's or a view's type to its plain descriptor.
#pragma once

#include "descriptors.hpp"
#include "global_tensor.hpp"
#include "tile.hpp"

namespace pto::detail {

using ptosim::Order;

template <typename T>
inline constexpr Order order_of = !T::isBoxedLayout    ? (T::isRowMajor ? Order::ND : Order::DN)
                                  : T::isInnerRowMajor ? (T::isRowMajor ? Order::ZZ : Order::NZ)
                                                       : (T::isRowMajor ? Order::ZN : Order::NN);

template <typename T>
inline constexpr ptosim::DType element_of = ptosim::dtype_of<typename T::DType>;

template <typename T>
inline constexpr int element_size = sizeof(typename T::DType);
template <typename First, typename... Rest>
inline constexpr bool same_elements = (std::is_same_v<typename First::DType, typename Rest::DType> && ...);

// Whether a tile or view holds one of these types.
template <typename T, typename... Allowed>
inline constexpr bool holds = (std::is_same_v<typename T::DType, Allowed> || ...);

template <typename T>
constexpr ptosim::TileDesc static_part() {
    constexpr ptosim::DType dtype = element_of<T>;
    constexpr int bits = ptosim::is_packed(dtype) ? 4 : 8 * sizeof(typename T::DType);
    constexpr int per_byte = bits == 4 ? 2 : 1;
    return {{nullptr, T::ValidRow, T::ValidCol, T::Rows, T::Cols, bits, order_of<T>,
             T::InnerRows * (T::isInnerColMajor ? per_byte : 1), T::InnerCols * (T::isInnerRowMajor ? per_byte : 1)},
            space_of(T::Loc),
            dtype,
            T::Compact,
            T::PadVal != PadValue::Null,
            GetPadValue<T>()};
}

template <typename T>
inline constexpr ptosim::TileDesc kStaticPart = static_part<T>();

template <typename T>
inline constexpr const char* kElementName = ptosim::name_of(element_of<T>);

// Shows a debugger the whole tile, of which the machine sees only the parts that each step touches.
template <typename T>
PTO_INLINE void note(const T& tile) {
    ptosim::note_tile(kStaticPart<T>, kElementName<T>, tile.data(), tile.GetValidRow(), tile.GetValidCol());
}

template <typename T, std::enable_if_t<is_tile_data_v<T>, int> = 0>
PTO_INLINE ptosim::TileDesc describe(const T& tile) {
    detail::note(tile);
    ptosim::TileDesc described = kStaticPart<T>;
    described.data = tile.data();
    if constexpr (T::ValidRow == DYNAMIC) described.rows = static_cast<int32_t>(tile.RowMaskInternal);
    if constexpr (T::ValidCol == DYNAMIC) described.cols = static_cast<int32_t>(tile.ColMaskInternal);
    return described;
}

template <typename T, std::enable_if_t<is_global_data_v<T>, int> = 0>
PTO_INLINE ptosim::ViewDesc describe(const T& view) {
    ptosim::note_view(view.data(), kElementName<T>);
    ptosim::ViewDesc described;
    described.data = view.data();
    described.dtype = element_of<T>;
    described.layout = T::layout;
    __builtin_memcpy(described.shape, view.sizes(), sizeof described.shape);
    __builtin_memcpy(described.stride, view.strides(), sizeof described.stride);
    return described;
}

}  // namespace pto::detail
