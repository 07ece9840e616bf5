// For bodies: how a view of GM and a tile of the same layout are cut into matrices, one a machine instruction.
#pragma once

#include "windows.hpp"

namespace ptosim {

// Four nested loops over the runs of a view, outermost first.
struct Runs {
    int64_t count[4], stride[4];
};

// Calls `visit(runs_before, offset, count, pitch)` for each group of evenly spaced runs.
template <typename Visit>
void for_each_slice(const Runs& runs, Visit visit) {
    int64_t count = 1, pitch = runs.stride[3], outer[4] = {1, 1, 1, 1};
    bool even = true;
    for (int axis = 3; axis >= 0; --axis) {
        if (runs.count[axis] <= 0) return;
        if (count == 1 && runs.count[axis] > 1) pitch = runs.stride[axis];
        even = even && (runs.count[axis] == 1 || runs.stride[axis] == count * pitch);
        (even ? count : outer[axis]) *= runs.count[axis];
    }
    int64_t before = 0;
    for (int64_t i = 0; i < outer[0]; ++i) {
        for (int64_t j = 0; j < outer[1]; ++j) {
            for (int64_t k = 0; k < outer[2]; ++k, before += count) {
                visit(before, i * runs.stride[0] + j * runs.stride[1] + k * runs.stride[2], count, pitch);
            }
        }
    }
}

// Calls `visit(in_tile, in_memory)` for an ND, DN or NZ tile. The view says how many runs there are and the tile how
// long they are, and the view's stride within a run is never read.
template <typename Visit>
void for_each_part(const TileDesc& tile, const ViewDesc& view, Visit visit) {
    if (is_empty(tile)) return;
    const int64_t *shape = view.shape, *stride = view.stride;
    const int32_t bits = tile.element_bits;
    if (tile.order == Order::NZ) {
        const int32_t width = block_elements(bits);
        return for_each_slice(
            {{1, 1, shape[0], shape[1]}, {0, 0, stride[0], stride[1]}},
            [&](int64_t before, int64_t offset, int64_t count, int64_t pitch) {
                visit(rows_at(tile.data, count, tile.rows * width, tile.full_rows * width, bits)
                          .window(before, 0, count, tile.rows * width),
                      rows_at(advanced(view.data, offset, bits), count, tile.rows * width, pitch, bits));
            });
    }
    const bool by_rows = tile.order == Order::ND;
    const int run_axis = by_rows ? 4 : 3, step_axis = by_rows ? 3 : 4;
    const int64_t length = by_rows ? tile.cols : tile.rows;
    // A2/A3 is given the gap between runs, not their distance.
    const int64_t drift = arch() == Arch::A2A3 && shape[step_axis] > 1 ? length - shape[run_axis] : 0;
    if (drift != 0) {
        warn(Fault::InvalidArgument,
             "the tile has %lld valid %s but the view has %lld, so on A2/A3 each %s after the first is misplaced",
             (long long)length, by_rows ? "columns" : "rows", (long long)shape[run_axis], by_rows ? "row" : "column");
    }
    const Runs runs{{shape[0], shape[1], shape[2], shape[step_axis]},
                    {stride[0], stride[1], stride[2], stride[step_axis] + drift}};
    for_each_slice(runs, [&](int64_t before, int64_t offset, int64_t count, int64_t pitch) {
        const Matrix part = by_rows ? tile.window(before, 0, count, length) : tile.window(0, before, length, count);
        visit(part, matrix_at(advanced(view.data, offset, bits), tile.order, part.rows, part.cols, pitch, bits));
    });
}

// A2/A3 moves whole blocks between GM and an unboxed Mat tile.
inline void check_whole_blocks(const TileDesc& tile) {
    const int64_t bytes = int64_t{tile.order == Order::ND ? tile.cols : tile.rows} * tile.element_bits / 8;
    if (arch() == Arch::A2A3 && tile.space == Space::L1 && tile.order != Order::NZ && bytes % 32 != 0) {
        fault(Fault::InvalidArgument, "an unboxed Mat tile moves in runs of a multiple of 32 bytes, not of %lld",
              (long long)bytes);
    }
}

}  // namespace ptosim
