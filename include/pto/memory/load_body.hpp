// Which bytes a load moves, for each pair of layouts.
#pragma once

#include "entry_points.hpp"
#include "slices.hpp"

namespace ptosim {
namespace load {

using pto::Layout;

// A load that changes the layout fills the last 32 bytes of each line with zeros.
inline void into_boxes(const Matrix& to, const Matrix& from) {
    issue_read_from_memory(to, from, tail_of(to, block_elements(to.element_bits)));
}

inline void changing_layout(const TileDesc& tile, const ViewDesc& view) {
    const bool a5 = arch() == Arch::A5, from_rows = view.layout == Layout::ND;
    const int32_t rows = a5 && tile.order == Order::ZN ? tile.rows : view.shape[3];
    const int32_t cols = a5 && tile.order == Order::NZ ? tile.cols : view.shape[4];
    const int64_t pitch = view.stride[from_rows ? 3 : 4];
    check_run_stride(view, from_rows, from_rows ? cols : rows);
    check_run_count("rows", rows, tile.full_rows, tile.full_rows);
    check_run_count("columns", cols, tile.full_cols, tile.full_cols);
    if (!a5 && pitch > op_table::kMaxGap && (from_rows ? rows : cols) > 1) {
        device_limit(true, "the view's stride is %lld, but A2/A3 keeps only 16 bits of it when it makes boxes",
                     static_cast<long long>(pitch));
    }
    into_boxes(tile.window(0, 0, rows, cols),
               matrix_at(view.data, from_rows ? Order::ND : Order::DN, rows, cols, pitch, tile.element_bits));
}

inline void keeping_layout(TileDesc tile, const ViewDesc& view) {
    const bool single_line = (tile.order == Order::ND ? tile.full_rows : tile.full_cols) == 1;
    const bool to_l1 = tile.space == Space::L1, pads = tile.order != Order::NZ && (tile.padded || to_l1);
    const uint32_t pad_bits = to_l1 && arch() == Arch::A2A3 ? 0 : tile.pad_bits;
    if (!single_line) {
        check_whole_blocks(tile);
    } else if (to_l1 && arch() == Arch::A2A3) {
        // A single row or column, such as a bias, takes its length from the view.
        tile.rows = view.shape[3], tile.cols = view.shape[4];
    }
    for_each_part(tile, view, [&](const Matrix& to, const Matrix& from) {
        const Matrix tail = tile.order == Order::NZ ? Matrix{} : tail_of(to, block_elements(to.element_bits));
        pads || is_empty(tail) ? issue_read_from_memory(to, from, tail, pad_bits)
                               : issue_read_and_spoil(to, from, tail);
    });
}

// Scales travel in pairs along k, so here they are 16-bit elements: a row for each row of A or column of B.
inline void scales(const TileDesc& tile, const ViewDesc& view) {
    const bool left = tile.order == Order::ZZ;
    const int32_t lines = left ? tile.rows : tile.cols, pairs = (left ? tile.cols : tile.rows) / 2;
    const int32_t full_pairs = (left ? tile.full_cols : tile.full_rows) / 2;
    if (left && tile.full_rows == 1) {
        const Matrix row = rows_at(tile.data, 1, tile.cols, tile.full_cols, 8);
        return issue_read_from_memory(row, rows_at(view.data, 1, tile.cols, tile.cols, 8));
    }
    if (view.layout == Layout::MX_A_ZZ || view.layout == Layout::MX_B_NN) {
        const int64_t length = 16 * view.shape[2] * view.shape[4];
        return for_each_slice(
            {{1, 1, view.shape[0], view.shape[1]}, {0, 0, view.stride[0], view.stride[1]}},
            [&](int64_t before, int64_t offset, int64_t count, int64_t pitch) {
                issue_read_from_memory(
                    rows_at(advanced(tile.data, before * 32 * full_pairs, 8), count, length, 32 * full_pairs, 8),
                    rows_at(advanced(view.data, offset, 8), count, length, pitch, 8));
            });
    }
    const bool along_k = view.layout == Layout::MX_A_ND || view.layout == Layout::MX_B_DN;
    into_boxes(matrix_at(tile.data, Order::ZN, lines, pairs, full_pairs, 16),
               matrix_at(view.data, along_k ? Order::ND : Order::DN, lines, pairs, view.stride[2] / 2, 16));
}

// A feature map or filter that is already in blocks of C0 channels: runs of `length` elements, packed end to end.
inline void packed_runs(const ConvDesc& tile, const ViewDesc& view, const Runs& runs, int64_t length) {
    const int32_t bits = tile.element_bits;
    for_each_slice(runs, [&](int64_t before, int64_t offset, int64_t count, int64_t pitch) {
        issue_read_from_memory(rows_at(advanced(tile.data, before * length, bits), count, length, length, bits),
                               rows_at(advanced(view.data, offset, bits), count, length, pitch, bits));
    });
}

// NHWC, NCHW or NCDHW into planes of [C1][H][W][C0]. Each row of pixels is a W by C matrix that becomes NZ.
inline void feature_map(const ConvDesc& tile, const ViewDesc& view) {
    const bool deep = view.layout == Layout::NCDHW, channels_last = view.layout == Layout::NHWC;
    const int batch_axis = deep ? 0 : 1,
              channel_axis = deep            ? 1
                             : channels_last ? 4
                                             : 2,
              h_axis = channels_last ? 2 : 3;
    const int64_t* shape = tile.shape + deep;
    const int32_t bits = tile.element_bits, height = shape[2], width = shape[3], channels = view.shape[channel_axis];
    const int64_t plane = shape[1] * height * width * block_elements(bits), depth = deep ? tile.shape[1] : 1;
    const int64_t pixel_stride = channels_last ? view.stride[3] : 1;
    for (int64_t n = 0; n < tile.shape[0]; ++n) {
        for (int64_t d = 0; d < (deep ? view.shape[2] : 1); ++d) {
            const Matrix to = matrix_at(advanced(tile.data, (n * depth + d) * plane, bits), Order::NZ, height * width,
                                        channels, height * width, bits);
            const int32_t rows = view.stride[h_axis] == width * pixel_stride ? height : 1;
            for (int32_t h = 0; h < height; h += rows) {
                const int64_t offset = n * view.stride[batch_axis] + d * view.stride[2] + h * view.stride[h_axis];
                into_boxes(to.window(h * width, 0, rows * width, channels),
                           matrix_at(advanced(view.data, offset, bits), channels_last ? Order::ND : Order::DN,
                                     rows * width, channels, view.stride[channels_last ? 3 : channel_axis], bits));
            }
        }
    }
}

struct Filter {
    Matrix to, from;  // of the first output channel
    int64_t count, stride, padded_count;
};

// Tap t of output channel n goes to row t * padded_count + n of an NZ matrix whose columns are the input channels.
inline void arrange_filter(const Filter& filter) {
    const int32_t bits = filter.to.element_bits;
    for (int64_t n = 0; n < filter.count; ++n) {
        Matrix from = filter.from;
        from.data = advanced(from.data, n * filter.stride, bits);
        for (int32_t tap = 0; tap < from.rows; ++tap) {
            const Matrix to = filter.to.window(tap * filter.padded_count + n, 0, 1, from.cols);
            copy_window(to, from.window(tap, 0, 1, from.cols));
            fill_window(tail_of(to, block_elements(bits)), 0);
        }
    }
}

// NCHW or NCDHW into [C1][taps][N][C0].
inline void filter(const ConvDesc& tile, const ViewDesc& view) {
    const int first = view.layout == Layout::NCHW ? 1 : 0;
    const int32_t bits = tile.element_bits, width = block_elements(bits), channels = view.shape[first + 1];
    const int64_t taps = view.shape[3] * view.shape[4] * (first ? 1 : view.shape[2]);
    const int64_t count = view.shape[first], padded_count = tile.shape[1] * tile.shape[2];
    const int64_t blocks = round_up(channels, width) / width, rows = tile.shape[0] / blocks * padded_count;
    const Filter filter{matrix_at(tile.data, Order::NZ, rows, channels, rows, bits),
                        matrix_at(view.data, Order::DN, taps, channels, view.stride[first + 1], bits), count,
                        view.stride[first], padded_count};
    Instruction(Pipe::MTE2)
        .reads(memory_range(filter.from).times(count, filter.stride * bits / 8))
        .writes(Range(tile.data, count * 32).times(taps, padded_count * 32).times(blocks, rows * 32))
        .issue<arrange_filter>(filter);
}

}  // namespace load

PTOSIM_BODY void issue_load(const TileDesc& tile, const ViewDesc& view) {
    if (has_nothing_to_move(tile)) return;
    if (tile.order == Order::ZZ || tile.order == Order::NN) return load::scales(tile, view);
    const bool boxed = tile.order == Order::NZ || tile.order == Order::ZN;
    if (boxed && view.layout != pto::Layout::NZ) return load::changing_layout(tile, view);
    load::keeping_layout(tile, view);
}

PTOSIM_BODY void issue_load(const ConvDesc& tile, const ViewDesc& view) {
    using pto::Layout;
    const int64_t *shape = tile.shape, *stride = view.stride, width = block_elements(tile.element_bits);
    const bool is_filter = tile.layout == Layout::FRACTAL_Z || tile.layout == Layout::FRACTAL_Z_3D;
    if (view.layout != tile.layout) return is_filter ? load::filter(tile, view) : load::feature_map(tile, view);
    if (is_filter && tile.rank == 4) {
        load::packed_runs(tile, view, {{1, 1, 1, shape[0]}, {0, 0, 0, stride[1]}}, shape[1] * shape[2] * width);
    } else if (tile.layout == Layout::NDC1HWC0) {
        load::packed_runs(tile, view,
                          {{shape[0], shape[1], shape[2], shape[3]}, {stride[0], stride[1], stride[2], stride[3]}},
                          shape[4] * width);
    } else {
        load::packed_runs(tile, view, {{1, shape[0], shape[1], shape[2]}, {0, stride[0], stride[1], stride[2]}},
                          shape[3] * width);
    }
}

// A view that fits arrives with its rows end to end. A larger one passes through in pieces, and leaves nothing of use.
PTOSIM_BODY void issue_prefetch(const TileDesc& tile, const ViewDesc& view) {
    const int64_t *shape = view.shape, *stride = view.stride;
    const int32_t bits = bits_of(view.dtype), pitch = round_up(shape[4], block_elements(bits));
    const int64_t tile_bits = int64_t{tile.full_rows} * tile.full_cols * tile.element_bits;
    const Matrix slice = rows_at(view.data, shape[3], shape[4], stride[3], bits);
    if (shape[0] * shape[1] * shape[2] == 1 && shape[3] * pitch * bits <= tile_bits) {
        return issue_read_from_memory(rows_at(tile.data, shape[3], shape[4], pitch, bits), slice);
    }
    Range all = memory_range(slice);
    for (int axis = 2; axis >= 0; --axis) all.times(shape[axis], stride[axis] * bits / 8);
    Instruction(Pipe::MTE2).reads(all).uses_tmp(Range(tile.data, tile_bits / 8)).issue();
}

}  // namespace ptosim
