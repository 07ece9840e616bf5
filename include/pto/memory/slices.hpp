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

// An empty valid shape is allowed. The device would take a negative one as huge.
inline bool has_nothing_to_move(const TileDesc& tile) {
    if (tile.rows < 0 || tile.cols < 0) fault(Fault::InvalidArgument, "the valid shape is %dx%d", tile.rows, tile.cols);
    return is_empty(tile);
}

// A transfer moves runs of neighbours, so the view's stride along them is never read.
inline void check_run_stride(const ViewDesc& view, bool by_rows, int64_t length) {
    const int axis = by_rows ? 4 : 3;
    if (length <= 1 || view.shape[axis] <= 1 || view.stride[axis] == 1) return;
    // Front ends write the pitch twice, and mean 1.
    device_limit(view.stride[3] != view.stride[4],
                 "the view's elements are %lld apart along the tile's %s, but a transfer moves neighbours",
                 (long long)view.stride[axis], by_rows ? "rows" : "columns");
}

// The view alone says how many runs move.
inline void check_run_count(const char* lines, int64_t count, int64_t valid, int64_t declared) {
    if (count > valid) {
        device_limit(count > declared, "the view has %lld %s, which all move, but the tile has %lld valid of %lld",
                     (long long)count, lines, (long long)valid, (long long)declared);
    }
}

// `gap` is the distance in bytes from the end of one run to the start of the next.
inline void check_a2a3_runs(const TileDesc& tile, int64_t count, int64_t gap) {
    if (arch() != Arch::A2A3 || count <= 1) return;
    if (count > op_table::kMaxBursts) {
        device_limit(true, "A2/A3 moves at most %d runs at a time, not %lld", op_table::kMaxBursts, (long long)count);
    } else if (tile.space == Space::L1 && (gap < 0 || gap % 32 != 0 || gap / 32 > op_table::kMaxGap)) {
        device_limit(true, "the runs are %lld bytes apart, and for L1 A2/A3 keeps that gap as 16 bits of whole blocks",
                     (long long)gap);
    }
}

// Calls `visit(in_tile, in_memory)` for an ND, DN or NZ tile. The view says how many runs there are and the tile how
// long they are.
template <typename Visit>
void for_each_part(const TileDesc& tile, const ViewDesc& view, Visit visit) {
    const int64_t *shape = view.shape, *stride = view.stride;
    const int32_t bits = tile.element_bits;
    if (tile.order == Order::NZ) {
        const int32_t width = block_elements(bits);
        check_run_count("columns", shape[0] * shape[1] * width, round_up(tile.cols, width), tile.full_cols);
        check_a2a3_runs(tile, shape[1], (stride[1] - int64_t{tile.rows} * width) * bits / 8);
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
    check_run_stride(view, by_rows, length);
    check_run_count(by_rows ? "rows" : "columns", shape[0] * shape[1] * shape[2] * shape[step_axis],
                    by_rows ? tile.rows : tile.cols, by_rows ? tile.full_rows : tile.full_cols);
    check_a2a3_runs(tile, shape[step_axis], (stride[step_axis] - shape[run_axis]) * bits / 8);
    // A2/A3 is given the gap between runs, not their distance.
    const int64_t drift = arch() == Arch::A2A3 && shape[step_axis] > 1 ? length - shape[run_axis] : 0;
    if (drift != 0) {
        device_limit(
            true, "the tile has %lld valid %s but the view has %lld, so on A2/A3 each %s after the first is misplaced",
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
