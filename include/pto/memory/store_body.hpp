// Stores from Vec and Mat tiles.
#pragma once

#include "entry_points.hpp"
#include "slices.hpp"

namespace ptosim {

PTOSIM_BODY void issue_store(const ViewDesc& view, const TileDesc& tile, bool atomic) {
    if (has_nothing_to_move(tile)) return;
    check_whole_blocks(tile);
    for_each_part(tile, view,
                  [&](const Matrix& from, const Matrix& to) { issue_write_to_memory(to, from, view.dtype, atomic); });
}

}  // namespace ptosim
