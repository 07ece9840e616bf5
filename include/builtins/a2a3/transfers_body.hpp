// From the fields of a transfer to bytes.
#pragma once

#include "../common/settings.hpp"
#include "transfers.hpp"

namespace ptosim::builtins {

inline Bursts cut(const Bursts& given, int length_bits, int gap_bits) {
    const int64_t count = field(given.count, 12, "burst count");
    return {count, field(given.length, length_bits, "burst length"),
            field(given.from_gap, gap_bits, "source's gap", count > 1),
            field(given.to_gap, gap_bits, "destination's gap", count > 1)};
}

PTOSIM_BODY void issue_block_copy(Pipe pipe, Space to_space, Pointer to, Space from_space, Pointer from,
                                  const Bursts& given, int64_t unit, bool widens) {
    const Bursts bursts = cut(given, 16, 16);
    const int64_t bytes = bursts.length * unit;
    const Transfer transfer{
        pipe,
        locate(to_space, to, unit),
        locate(from_space, from, kBlockBytes),
        bytes,
        {{bursts.count, bytes + bursts.to_gap * unit / (1 + widens), bytes + bursts.from_gap * kBlockBytes}}};
    widens ? issue_widening(transfer, DType::F16) : issue_transfer(transfer);
}

// A burst always ends on a whole block in UB. What fills that block is known only if there is padding.
PTOSIM_BODY void issue_unaligned_load(int64_t element_bytes, Pointer to, Pointer from, const Bursts& given,
                                      int64_t pad_before, int64_t pad_after) {
    const Bursts bursts = cut(given, 21, 32);
    const int64_t before = element_bytes * field(pad_before, 6, "left padding");
    const int64_t after = element_bytes * field(pad_after, 6, "right padding");
    if (before > kBlockBytes || after > kBlockBytes)
        fault(Fault::InvalidArgument, "padding may be at most 32 bytes on a side");
    if (bursts.length == 0) return;
    const int64_t whole = align_up(before + bursts.length + after, kBlockBytes);
    Transfer transfer{Pipe::MTE2,
                      locate(Space::UB, to, kBlockBytes),
                      locate(Space::GM, from),
                      bursts.length,
                      {{bursts.count, whole + bursts.to_gap * kBlockBytes, bursts.length + bursts.from_gap}},
                      before};
    (before || after ? transfer.pad_after : transfer.undefined_after) = whole - before - bursts.length;
    transfer.pad_pattern = before || after ? repeated(core_local<Settings>().pad_value, element_bytes) : ~uint64_t{0};
    issue_transfer(transfer);
}

PTOSIM_BODY void issue_unaligned_store(Pointer to, Pointer from, const Bursts& given) {
    const Bursts bursts = cut(given, 21, 32);
    issue_transfer({Pipe::MTE3,
                    locate(Space::GM, to),
                    locate(Space::UB, from, kBlockBytes),
                    bursts.length,
                    {{bursts.count, bursts.length + bursts.to_gap,
                      align_up(bursts.length, kBlockBytes) + bursts.from_gap * kBlockBytes}}});
}

PTOSIM_BODY void issue_matrix_load(int64_t size, Pointer to, Pointer from, const MatrixLoad& load) {
    const int64_t matrices = field(load.matrices, 12, "matrix count"), rows = field(load.rows, 16, "row count");
    issue_rows_to_strips(
        {locate(Space::L1, to, kBlockBytes),
         locate(Space::GM, from),
         rows,
         size * field(load.cols, 16, "column count"),
         size * field(load.from_row_stride, 16, "source's row stride", rows > 1),
         kBlockBytes * field(load.to_strip_stride, 16, "strip stride"),
         kBlockBytes * field(load.to_row_stride, 16, "destination's row stride"),
         {matrices, size * field(load.to_matrix_stride, 16, "destination's matrix stride", matrices > 1),
          size * field(load.from_matrix_stride, 16, "source's matrix stride", matrices > 1)}});
}

PTOSIM_BODY void issue_matrix_fill(Space space, Pointer to, uint64_t config, Scalar value) {
    const int64_t unit = space == Space::L1 ? kBlockBytes : kFractalBytes, bytes = unit * bits_at(config, 16, 15);
    issue_fill(
        space == Space::L1 ? Pipe::MTE2 : Pipe::MTE1,
        Range(locate(space, to, unit), bytes).times(bits_at(config, 0, 15), bytes + unit * bits_at(config, 32, 15)),
        repeated(value.bits, size_of(to.type) == 2 || size_of(value.type) == 2 ? 2 : 4));
}

}  // namespace ptosim::builtins
