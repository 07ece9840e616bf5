// Instructions that only say where a tile or a view lies.
#pragma once

#include "buffer_limits.hpp"
#include "conv_tile.hpp"
#include "event.hpp"
#include "tile.hpp"

namespace pto {

template <typename Object, typename Address>
PTOSIM_API void TASSIGN(Object& object, Address address) {
    if constexpr (is_global_data_v<Object>) {
        static_assert(std::is_same_v<std::remove_cv_t<std::remove_pointer_t<Address>>, typename Object::DType> &&
                          std::is_pointer_v<Address>,
                      "TASSIGN: a GlobalTensor takes a pointer to its own element type");
        object.SetAddr(const_cast<typename Object::DType*>(address));
    } else {
        static_assert(is_tile_data_v<Object> || is_conv_tile_v<Object>, "TASSIGN takes a tile or a GlobalTensor");
        static_assert(std::is_integral_v<Address>, "TASSIGN: a tile takes an integer address");
        object.data() = static_cast<typename Object::DType*>(
            ptosim::on_chip(detail::space_of(Object::Loc), static_cast<uint64_t>(address)));
    }
}

template <size_t Address, typename T, std::enable_if_t<is_tile_data_v<T> || is_conv_tile_v<T>, int> = 0>
PTO_INLINE void TASSIGN(T& tile) {
    constexpr size_t capacity = detail::capacity_of(detail::space_of(T::Loc));
    static_assert(capacity > 0, "TASSIGN: this generation has no such memory");
    static_assert(Address % 32 == 0, "TASSIGN: the address must be a multiple of 32");
    if constexpr (is_tile_data_v<T>) {
        static_assert(Address + T::Numel * sizeof(typename T::DType) <= capacity,
                      "TASSIGN: the tile ends past its memory");
    } else {
        static_assert(Address + T::bufferSize * sizeof(typename T::DType) <= capacity,
                      "TASSIGN: the tile ends past its memory");
    }
    TASSIGN(tile, Address);
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TRESHAPE(Dst& dst, Src& src, Events&... events) {
    static_assert(Dst::Loc == Src::Loc, "TRESHAPE: both tiles must be in the same memory");
    static_assert(Dst::Numel * sizeof(typename Dst::DType) == Src::Numel * sizeof(typename Src::DType),
                  "TRESHAPE: both tiles must have the same size in bytes");
    static_assert(Dst::isBoxedLayout == Src::isBoxedLayout, "TRESHAPE: both tiles must be boxed, or neither");
    PTOSIM_INSTRUCTION("TRESHAPE");
    dst.data() = reinterpret_cast<typename Dst::DType*>(src.data());
    return {};
}

// As on the device, the offset comes from the row and column strides even for a boxed tile.
template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TSUBVIEW(Dst& dst, Src& src, uint16_t row, uint16_t col, Events&... events) {
    static_assert(Dst::Loc == Src::Loc, "TSUBVIEW: both tiles must be in the same memory");
    PTOSIM_INSTRUCTION("TSUBVIEW");
    dst.data() = reinterpret_cast<typename Dst::DType*>(src.data() + row * Src::RowStride + col * Src::ColStride);
    return {};
}

// The MX scales of a Left or Right tile lie at a sixteenth of its address, in the scale buffer beside it.
PTOSIM_API uint64_t GetScaleAddr(const void* operand) { return ptosim::address_of(operand) >> 4; }

template <typename Scale, typename Operand, typename... Events>
PTOSIM_API RecordEvent TGET_SCALE_ADDR(Scale& scale, Operand& operand, Events&... events) {
    static_assert(detail::kA5 && is_tile_data_v<Scale>, "TGET_SCALE_ADDR: only A5 has scale tiles");
    PTOSIM_INSTRUCTION("TGET_SCALE_ADDR");
    TASSIGN(scale, GetScaleAddr(operand.data()));
    return {};
}

}  // namespace pto
