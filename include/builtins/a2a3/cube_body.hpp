// From the fields of the cube core's built-ins to the shared loops.
#pragma once

#include "../../pto/memory/windows.hpp"
#include "../common/cube.hpp"
#include "../common/fixpipe.hpp"
#include "../common/transfer.hpp"
#include "cube.hpp"

namespace ptosim::builtins {
namespace squares {

struct Job {
    char *to, *from;
    int32_t bits;
    int64_t repeats, to_stride, from_stride, second_offset;

    int32_t fractals() const { return bits == 16 ? 1 : 2; }
};

// Calls visit(to, from) for each fractal of the result, and the window of the transposed source that it gets.
template <typename Visit>
void for_each_fractal(const Job& job, Visit visit) {
    const int32_t side = job.bits == 8 ? 32 : 16, width = block_elements(job.bits);
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        const Matrix square = matrix_at(job.from + repeat * job.from_stride, Order::ZN, side, side, side, job.bits);
        for (int32_t f = 0; f < job.fractals(); ++f) {
            visit(rows_at(job.to + repeat * job.to_stride + f * job.second_offset, 16, width, width, job.bits),
                  job.bits == 8 ? square.window(16 * f, 0, 16, width) : square.window(0, width * f, 16, width));
        }
    }
}

inline void transpose(const Job& job) { for_each_fractal(job, copy_window); }

inline void follow(const Job& job) {
    for_each_fractal(job, [&](const Matrix& to, const Matrix& from) {
        if (is_written(from.data, job.fractals() * kFractalBytes)) return set_written(to.data, kFractalBytes, true);
        for (int32_t r = 0; r < to.rows; ++r) {
            for (int32_t c = 0; c < to.cols; ++c) {
                copy_written(advanced(to.data, to.offset(r, c), job.bits),
                             advanced(from.data, from.offset(r, c), job.bits), job.bits / 8);
            }
        }
    });
}

}  // namespace squares

PTOSIM_BODY void issue_fractal_load(Space space, Pointer to, Pointer from, const FractalLoad& load) {
    const int32_t bits = bits_of(from.type);
    const int64_t repeats = field(load.repeats, 8, "repeat count");
    const int64_t unit = load.transposes && bits != 16 ? 2 * kFractalBytes : kFractalBytes;
    const squares::Job job{locate(space, to, kFractalBytes),
                           locate(Space::L1, from, kBlockBytes) + unit * field(load.first, 16, "first index"),
                           bits,
                           repeats,
                           kFractalBytes * (1 + field(load.to_gap, 16, "destination's gap", repeats > 1)),
                           (load.descends ? -unit : unit) * field(load.from_stride, 16, "source's stride", repeats > 1),
                           kFractalBytes * (1 + field(load.second_gap, 16, "gap between fractals"))};
    if (!load.transposes)
        return issue_transfer({Pipe::MTE1, job.to, job.from, unit, {{repeats, job.to_stride, job.from_stride}}});
    if (!takes(kAnyWords | dtype_set<int8_t, uint8_t>, from.type)) return;
    Instruction(Pipe::MTE1)
        .reads(Range(job.from, unit).times(repeats, job.from_stride))
        .writes(Range(job.to, kFractalBytes).times(job.fractals(), job.second_offset).times(repeats, job.to_stride))
        .follows<squares::follow>(job)
        .issue<squares::transpose>(job);
}

PTOSIM_BODY void issue_window_load(Space space, Pointer to, Pointer from, const WindowLoad& load) {
    const CubeSettings& settings = core_local<CubeSettings>();
    if (bits_at(settings.unfolding_repeat, 16, 8) > 1)
        return fault(Fault::Unsupported, "repeats of an unfolding are not emulated");
    const uint64_t map = settings.feature_maps[load.uses_map_b];
    const int32_t bits = bits_of(from.type);
    const int64_t rows = field(load.rows, 16, "row count"), cols = field(load.cols, 16, "column count");
    char* data = locate(space, to, kFractalBytes);
    const bool transposes = load.transposes && space == Space::L0A;
    const Matrix result = space == Space::L0B ? matrix_at(data, Order::ZN, rows, cols, align_up(cols, 16), bits)
                          : transposes
                              ? matrix_at(data, Order::ZZ, cols, rows, align_up(rows, 16), bits)
                              : matrix_at(data, Order::ZZ, rows, cols, align_up(cols, block_elements(bits)), bits);
    issue_unfolding({result,
                     locate(Space::L1, from, kBlockBytes),
                     {bits_at(map, 16, 16), bits_at(map, 48, 8), bits_at(map, 56, 8), load.filter_h,
                      field(load.stride_h, 6, "stride"), field(load.dilation_h, 8, "dilation")},
                     {bits_at(map, 0, 16), bits_at(map, 32, 8), bits_at(map, 40, 8), load.filter_w,
                      field(load.stride_w, 6, "stride"), field(load.dilation_w, 8, "dilation")},
                     field(load.channels, 16, "channel count"),
                     field(load.first_row, 16, "first row"),
                     field(load.first_col, 16, "first column"),
                     repeated(core_local<Padding>().bits, bits == 32 ? 4 : 2),
                     transposes});
}

PTOSIM_BODY void issue_product(Pointer acc, Pointer left, Pointer right, int64_t m, int64_t k, int64_t n,
                               int64_t unit_flag, bool k_aligned, bool has_bias, bool from_zero) {
    if (!takes(kFloats | dtype_set<bfloat16_t, int8_t>, left.type) || !takes(DTypeSet{1} << int(left.type), right.type))
        return;
    const bool packed = space_of(reinterpret_cast<void*>(acc.address)) == Space::GM;
    const Mad::Start start = from_zero ? Mad::Start::Zero : has_bias ? Mad::Start::Bias : Mad::Start::Accumulator;
    issue_mad({locate(Space::L0C, packed ? bits_at(acc.address, 0, 32) : acc.address, 64),
               locate(Space::L0A, left, kFractalBytes), locate(Space::L0B, right, kFractalBytes),
               locate(Space::Bias, packed ? acc.address >> 32 : 0, 64), left.type, right.type, field(m, 12, "size m"),
               field(k, 12, "size k"), field(n, 12, "size n"), start, field(unit_flag, 2, "unit flag"), m == 1,
               k_aligned && left.type == DType::F32});
}

PTOSIM_BODY void issue_fixpipe(Space space, Pointer to, Pointer from, const FixpipeFields& fields) {
    const uint64_t matrices = core_local<CubeSettings>().matrices;
    const int64_t size = size_of(to.type), count = fields.to_rows ? bits_at(matrices, 0, 16) : 1;
    if (count == 0) warn(Fault::InvalidArgument, "set_nd_para has given 0 matrices, so nothing is stored");
    Drain drain{locate(space, to, kBlockBytes),
                locate(Space::L0C, from, 64),
                to.type,
                from.type,
                field(fields.rows, 16, "row count"),
                field(fields.cols, 12, "column count"),
                field(fields.from_stride, 16, "source's stride"),
                fields.to_rows ? Order::ND : Order::NZ,
                field(fields.to_stride, 32, "destination's stride") * (fields.to_rows ? size : kBlockBytes),
                field(fields.quant_mode, 5, "quantisation mode"),
                fields.relu,
                fields.unit_flag,
                fields.splits_channels};
    for (int64_t i = 0; i < count; ++i) {
        issue_drain(drain);
        drain.from += 2 * kFractalBytes * bits_at(matrices, 16, 16);
        drain.to += size * bits_at(matrices, 32, 16);
    }
}

}  // namespace ptosim::builtins
