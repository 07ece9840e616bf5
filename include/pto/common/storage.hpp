// What Tile and ConvTile share: an element type and a place in one of the core's memories.
#pragma once

#include "../../../sim/core_services.hpp"
#include "type.hpp"

namespace pto::detail {

constexpr ptosim::Space space_of(TileType location) {
    return location == TileType::Ctrl ? ptosim::Space::UB : static_cast<ptosim::Space>(location);
}
static_assert(space_of(TileType::Acc) == ptosim::Space::L0C &&
              space_of(TileType::ScaleRight) == ptosim::Space::ScaleRight);

// A namespace of its own, or a kernel's call with a tile would also find the library's helpers by their argument.
namespace tile_base {

// The pointer is a host pointer, so a kernel may read through it or pass it back to TASSIGN as an integer.
template <TileType Location, typename Element>
struct Storage {
    using DType = Element;
    using TileDType = Element*;
    static constexpr TileType Loc = Location;

    Storage() = default;
    Storage(const Storage&) = default;
    // Kernels give a placed tile a new valid shape by assigning a fresh one, whose constructor writes no address.
    PTO_INLINE Storage& operator=(const Storage& other) {
        if (other.data_) data_ = other.data_;
        return *this;
    }

    PTO_INLINE Element*& data() { return data_; }
    PTO_INLINE Element* const& data() const { return data_; }

  private:
    Element* data_ = nullptr;
};

}  // namespace tile_base
}  // namespace pto::detail
