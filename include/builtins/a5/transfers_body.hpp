// From the fields of A5's transfers to the shared loops.
#pragma once

#include "../../pto/memory/windows.hpp"
#include "../common/settings.hpp"
#include "transfers.hpp"

namespace ptosim::a5 {

inline Transfer::Loop outer_loop(const OuterLoops& loops, int level, bool loads) {
    if (!loops.counts) return {};
    const int64_t in_gm = bits_at(loops.strides[level], 0, 40), on_chip = bits_at(loops.strides[level], 40, 21);
    return {bits_at(loops.counts, 21 * level, 21), loads ? on_chip : in_gm, loads ? in_gm : on_chip};
}

inline Transfer transfer_of(char* to, const char* from, const Bursts& bursts, const OuterLoops& loops, bool loads) {
    const int64_t count = field(bursts.count, 21, "burst count"), length = field(bursts.length, 21, "burst length");
    const int64_t from_stride = field(bursts.from_stride, loads ? 40 : 21, "source's stride", count > 1);
    const int64_t to_stride = field(bursts.to_stride, loads ? 21 : 40, "destination's stride", count > 1);
    const int64_t chip_stride = loads ? to_stride : from_stride;
    if (count > 1 && chip_stride % kBlockBytes && chip_stride != length) {
        fault(Fault::Misaligned,
              "bursts are %d bytes apart on chip, which is neither their length nor a multiple of 32",
              int(chip_stride));
    }
    return {loads ? Pipe::MTE2 : Pipe::MTE3,
            to,
            from,
            length,
            {{count, to_stride, from_stride}, outer_loop(loops, 0, loads), outer_loop(loops, 1, loads)}};
}

PTOSIM_BODY void issue_load(Space space, Pointer to, Pointer from, const Bursts& bursts) {
    const TransferSettings& settings = core_local<TransferSettings>();
    const OuterLoops& loops = space == Space::UB ? settings.to_ub : settings.to_l1;
    Transfer load = transfer_of(locate(space, to, kBlockBytes), locate(Space::GM, from), bursts, loops, true);
    const int size = size_of(from.type);
    load.pad_before = size * field(bursts.pad_before, 6, "padding");
    load.pad_after = size * field(bursts.pad_after, 6, "padding");
    load.pad_pattern = repeated(space == Space::UB ? core_local<Settings>().pad_value : loops.pad_value, size);
    // Each burst is filled up to a whole block, unless the bursts lie end to end.
    const int64_t written = load.pad_before + load.bytes + load.pad_after;
    if (load.loops[0].count == 1 || load.loops[0].to_stride != written) {
        const bool pads = bursts.pads_with_value || written != load.bytes;
        (pads ? load.pad_after : load.undefined_after) += align_up(written, kBlockBytes) - written;
    }
    issue_transfer(load);
}

PTOSIM_BODY void issue_store(Pointer to, Pointer from, const Bursts& bursts) {
    issue_transfer(transfer_of(locate(Space::GM, to), locate(Space::UB, from, kBlockBytes), bursts,
                               core_local<TransferSettings>().to_gm, false));
}

PTOSIM_BODY Transfer block_copy(Pipe pipe, char* to, const char* from, const Blocks& blocks) {
    const int64_t count = field(blocks.count, 16, "burst count"), length = field(blocks.length, 16, "burst length");
    return {pipe,
            to,
            from,
            length * blocks.unit,
            {{count, (length + field(blocks.to_gap, 16, "destination's gap", count > 1)) * blocks.unit,
              (length + field(blocks.from_gap, 16, "source's gap", count > 1)) * blocks.unit}}};
}

inline void load_columns(const RowsToStrips& load, int32_t bits) {
    const int64_t cols = load.row_bytes * 8 / bits, strip = block_elements(bits),
                  pitch = load.from_row_stride * 8 / bits;
    const bool packed = load.to_row_stride == kBlockBytes && load.to_strip_stride >= load.rows * kBlockBytes;
    for (int64_t i = 0; i < load.matrices.count; ++i) {
        char* start = load.to + i * load.matrices.to_stride;
        char* source = const_cast<char*>(load.from) + i * load.matrices.from_stride;
        for (int64_t col = 0, count; col < cols; col += count) {
            count = packed ? cols : smaller(strip, cols - col);
            const Matrix to = packed ? matrix_at(start, Order::NZ, load.rows, cols, load.to_strip_stride / 32, bits)
                                     : rows_at(start + col / strip * load.to_strip_stride, load.rows, count,
                                               load.to_row_stride * 8 / bits, bits);
            const Matrix from =
                matrix_at(source + col * load.from_row_stride, Order::DN, load.rows, count, pitch, bits);
            issue_rearrangement(Pipe::MTE2, to, from, tail_of(to, strip));
        }
    }
}

PTOSIM_BODY void issue_strip_load(Pointer to, Pointer from, const StripLoad& given) {
    if (given.has_short_strips) return fault(Fault::Unsupported, "strips of four channels are not emulated");
    const uint64_t strips = core_local<TransferSettings>().strips;
    const int64_t matrices = bits_at(strips, 0, 16);
    if (matrices == 0) warn(Fault::InvalidArgument, "set_mte2_nz_para has given 0 matrices, so nothing is loaded");
    const RowsToStrips load = {locate(Space::L1, to, kBlockBytes),
                               locate(Space::GM, from),
                               field(given.rows, 16, "row count"),
                               field(given.cols, 21, "column count") * size_of(from.type),
                               field(given.from_stride, 40, "source's stride"),
                               kBlockBytes * bits_at(strips, 32, 16),
                               kBlockBytes * bits_at(strips, 16, 16),
                               {matrices, kBlockBytes * bits_at(strips, 48, 16),
                                field(given.from_matrix_stride, 40, "stride of matrices", matrices > 1)}};
    given.by_columns ? load_columns(load, 8 * size_of(from.type)) : issue_rows_to_strips(load);
}

PTOSIM_BODY void issue_l1_fill(Pointer to, uint64_t config, Scalar value) {
    const int64_t blocks = bits_at(config, 16, 15), stride = kBlockBytes * (blocks + bits_at(config, 32, 15));
    // A 16-bit float is repeated as it is, and an integer gives the bits of an element.
    const DType type =
        size_of(value.type) == 2 && is_floating(value.type) ? value.type : raw_type(8 * size_of(to.type));
    issue_fill(Pipe::MTE2,
               Range(locate(Space::L1, to, kBlockBytes), kBlockBytes * blocks).times(bits_at(config, 0, 15), stride),
               repeated(value.as(type), size_of(type)));
}

}  // namespace ptosim::a5
