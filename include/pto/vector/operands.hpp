// From tiles to the operands of a request, and the compile-time checks that the vector instructions share.
#pragma once

#include <utility>

#include "../common/all.hpp"
#include "requests.hpp"

namespace pto::detail {

using namespace ptosim::vec;

// The valid region.
template <typename T>
PTO_INLINE Grid grid(const T& tile) {
    detail::note(tile);
    return {(uint8_t*)tile.data(), int32_t(tile.GetValidRow()), int32_t(tile.GetValidCol()), T::RowStride,
            ptosim::dtype_of<typename T::DType>};
}

// The valid region in memory order: the columns of a column-major tile count as rows.
template <typename T>
PTO_INLINE Grid lines(const T& tile) {
    const Grid valid = detail::grid(tile);
    return T::isRowMajor ? valid : Grid{valid.data, valid.cols, valid.rows, T::Rows, valid.dtype};
}

// The declared shape, in memory order.
template <typename T>
PTO_INLINE Grid whole(const T& tile) {
    detail::note(tile);
    constexpr int32_t length = T::isRowMajor ? T::Cols : T::Rows;
    return {(uint8_t*)tile.data(), T::Numel / length, length, length, ptosim::dtype_of<typename T::DType>};
}

// For instructions that only move elements: a packed pair counts as one byte.
PTO_INLINE Grid unpacked(Grid elements) {
    if (ptosim::is_packed(elements.dtype)) elements.dtype = ptosim::DType::U8;
    return elements;
}

template <typename T>
PTO_INLINE Source source(const T& tile) {
    return {Spread::Tile, detail::lines(tile)};
}

template <typename T>
PTO_INLINE Source scalar_source(T value) {
    Source scalar{Spread::Scalar, {nullptr, 0, 0, 0, ptosim::dtype_of<T>}};
    __builtin_memcpy(&scalar.bits, &value, sizeof value);
    return scalar;
}

template <typename... T>
inline constexpr bool in_ub = ((T::Loc == TileType::Vec) && ...);
template <typename... T>
inline constexpr bool row_major = (T::isRowMajor && ...);
template <typename... T>
inline constexpr bool all_valid = ((T::ValidRow == T::Rows && T::ValidCol == T::Cols) && ...);

// ptoas writes some calls that run here, but that the device's library lacks.
PTO_INLINE void report_missing_form() {
    ptosim::device_limit(false, "the device's library has no such form, so this kernel does not build there");
}

// Return types that tell an overload with one more operand from one with trailing events.
template <typename... T>
using IfTiles = std::enable_if_t<(is_tile_data_v<T> && ...), RecordEvent>;
template <typename... T>
using IfWaitable = decltype(((void)std::declval<T&>().Wait(), ...), RecordEvent{});

}  // namespace pto::detail

#define PTOSIM_CHECK_VEC(name, ...) \
    static_assert(::pto::detail::in_ub<__VA_ARGS__>, name ": the tiles must be Vec tiles")
#define PTOSIM_CHECK_ALIKE(name, ...)    \
    PTOSIM_CHECK_VEC(name, __VA_ARGS__); \
    static_assert(::pto::detail::same_elements<__VA_ARGS__>, name ": the tiles must have one element type")
#define PTOSIM_CHECK_ROW_MAJOR(name, ...) \
    static_assert(::pto::detail::row_major<__VA_ARGS__>, name ": these tiles must be row-major: " #__VA_ARGS__)
#define PTOSIM_CHECK_ROWS_ALIKE(name, ...) \
    PTOSIM_CHECK_ALIKE(name, __VA_ARGS__); \
    PTOSIM_CHECK_ROW_MAJOR(name, __VA_ARGS__)
#define PTOSIM_CHECK_A5(name, Tile) \
    static_assert(::pto::detail::kA5 || Tile::Rows < 0, name ": only A5 has this instruction")

// The template parameter that comes first in instructions with a choice of precision.
#define PTOSIM_PRECISION(algorithm) auto Precision = algorithm::DEFAULT,
