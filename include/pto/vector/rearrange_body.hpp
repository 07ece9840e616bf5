// Transposing, changing convolution layouts, concatenating and interleaving.
#pragma once

#include "../memory/windows.hpp"
#include "steps.hpp"

namespace ptosim::vec::rearrange {

inline void transpose(const Transpose& request) {
    uint8_t snapshot[capacity(Arch::A5, Space::UB)];
    Grid src = request.src;
    if (src.overlaps(request.dst)) {
        src.data = static_cast<uint8_t*>(__builtin_memcpy(snapshot, src.data, size_t(src.span())));
    }
    const Grid& dst = request.dst;
    copy_window(matrix_at(dst.data, Order::DN, src.rows, src.cols, dst.stride, bits_of(src.dtype)),
                src.window(0, 0, src.rows, src.cols));
}

// Every change of convolution layout is one of two: many small transposes, or filters gathered into FRACTAL_Z.
struct Planes {
    uint8_t *dst, *src;
    int32_t count, rows, cols, size;

    int64_t bytes() const { return int64_t{count} * rows * cols * size; }
};

inline void transpose_planes(const Planes& planes, Mover mover) {
    for (int64_t plane = 0, from = 0; plane < planes.count; ++plane) {
        for (int64_t row = 0; row < planes.rows; ++row) {
            for (int64_t col = 0; col < planes.cols; ++col, ++from) {
                const int64_t to = (plane * planes.cols + col) * planes.rows + row;
                mover.copy(planes.dst + to * planes.size, planes.src + from * planes.size, planes.size);
            }
        }
    }
}

struct Filters {
    uint8_t *dst, *src;
    int32_t groups, count, padded_count, runs, run_length, size;
    // Of an NCDHW source, whose runs are not yet contiguous; `channels` is 0 for the other layouts.
    int32_t channels = 0, depth = 0, area = 0;

    int64_t dst_bytes() const { return int64_t{groups} * runs * padded_count * run_length * size; }
    int64_t src_bytes() const {
        if (channels) return int64_t{count} * channels * depth * area * size;
        return (int64_t{groups - 1} * padded_count + count) * runs * run_length * size;
    }
};

// Each run of C0 channels goes beside the same run of the other filters.
inline void box_filters(const Filters& filters, Mover mover) {
    const int64_t run_bytes = int64_t{filters.run_length} * filters.size;
    mover.zero(filters.dst, filters.dst_bytes());
    for (int64_t group = 0; group < filters.groups; ++group) {
        for (int64_t filter = 0; filter < filters.count; ++filter) {
            for (int64_t run = 0; run < filters.runs; ++run) {
                uint8_t* to = filters.dst + ((group * filters.runs + run) * filters.padded_count + filter) * run_bytes;
                if (filters.channels == 0) {
                    mover.copy(to,
                               filters.src + ((group * filters.padded_count + filter) * filters.runs + run) * run_bytes,
                               run_bytes);
                    continue;
                }
                const int64_t blocks = ceil_div(filters.channels, filters.run_length),
                              layer = run / filters.area / blocks;
                const int64_t first = run / filters.area % blocks * filters.run_length;
                for (int64_t channel = first; channel < smaller<int64_t>(first + filters.run_length, filters.channels);
                     ++channel) {
                    const int64_t from =
                        ((filter * filters.channels + channel) * filters.depth + layer) * filters.area +
                        run % filters.area;
                    mover.copy(to + (channel - first) * filters.size, filters.src + from * filters.size, filters.size);
                }
            }
        }
    }
}

inline Planes planes_of(const Relayout& request, int grouped) {
    const int32_t *src = request.src.shape + grouped, *dst = request.dst.shape + grouped;
    const int32_t batch = (grouped ? request.src.shape[0] : 1) * src[0], area = src[2] * src[3];
    const bool splits_channels =
        request.dst.layout == pto::Layout::NC1HWC0 || request.dst.layout == pto::Layout::GNC1HWC0;
    if (!splits_channels) {
        return {request.dst.data, request.src.data, batch * src[1], area, src[4], request.element_bytes};
    }
    return {request.dst.data,     request.src.data, batch * ceil_div(src[1], larger(dst[4], 1)), dst[4], area,
            request.element_bytes};
}

inline Filters filters_of(const Relayout& request, int grouped) {
    const int32_t *src = request.src.shape + grouped, *dst = request.dst.shape;
    Filters filters{request.dst.data, request.src.data,     grouped ? request.src.shape[0] : 1,
                    src[0],           dst[1] * dst[2],      src[1] * src[2] * src[3],
                    src[4],           request.element_bytes};
    if (request.src.layout == pto::Layout::NCDHW) {
        filters.channels = src[1];
        filters.depth = src[2];
        filters.area = src[3] * src[4];
        filters.run_length = dst[3];
        filters.runs = filters.depth * ceil_div(filters.channels, larger(dst[3], 1)) * filters.area;
    }
    return filters;
}

// How many elements row `row` takes from each source.
inline void lengths_of(const Concatenation& request, int32_t row, int64_t (&lengths)[2]) {
    int64_t room = request.dst.cols;
    for (int k = 0; k < 2; ++k) {
        const Grid& given = request.lengths[k];
        lengths[k] = given.data
                         ? int64_t(smaller(bits_at(given, row) / uint64_t(given.element_bytes()), uint64_t(room)))
                         : request.src[k].cols;
        room -= lengths[k];
    }
}

inline void concatenate(const Concatenation& request, Mover mover) {
    const int32_t size = request.dst.element_bytes();
    for (int32_t row = 0; row < request.dst.rows; ++row) {
        int64_t lengths[2];
        lengths_of(request, row, lengths);
        mover.copy(request.dst.at(row), request.src[0].at(row), lengths[0] * size);
        mover.copy(request.dst.at(row, lengths[0]), request.src[1].at(row), lengths[1] * size);
        if (request.total.data == nullptr) continue;
        mover.zero(request.total.at(row), request.total.element_bytes());
        if (!mover.on_record) {
            set_bits(request.total, row, 0, uint64_t((lengths[0] + lengths[1]) * request.total.element_bytes()));
        }
    }
}

// The second woven tile goes on from the middle of the strands, which for an odd width is rounded down.
template <bool Interleaves>
void weave(const Weave& request, Mover mover) {
    const Grid *woven = Interleaves ? request.dst : request.src, *strands = Interleaves ? request.src : request.dst;
    const int32_t middle = woven[0].cols / 2, cols = Interleaves ? woven[0].cols : 2 * middle;
    for (int32_t row = 0; row < request.dst[0].rows; ++row) {
        for (int k = 0; k < 2 && woven[k].data; ++k) {
            for (int32_t col = 0; col < cols; ++col) {
                uint8_t *in_weave = woven[k].at(row, col), *in_strand = strands[col % 2].at(row, k * middle + col / 2);
                mover.copy(Interleaves ? in_weave : in_strand, Interleaves ? in_strand : in_weave,
                           woven[0].element_bytes());
            }
        }
    }
}

template <bool Interleaves>
void issue_weave(Weave request) {
    const bool one_source = request.src[1].data == nullptr;
    const int32_t rows = request.dst[0].rows, width = request.dst[0].cols;
    const int32_t cols = one_source ? request.src[0].cols / 2 : Interleaves ? width : width - width % 2;
    if (rows <= 0 || cols <= 0) return;
    Instruction step(Pipe::V);
    for (int k = 0; k < 2; ++k) {
        step.writes(request.dst[k] = request.dst[k].shaped(rows, cols));
        if (k == 0 || !one_source) {
            step.reads(request.src[k] = request.src[k].shaped(rows, one_source ? 2 * cols : cols), Flow::Row,
                       Alias::Never);
        }
    }
    issue_plan<weave<Interleaves>>(step.costs(Work::Add, 2 * request.dst[0].repeats()), request);
}

}  // namespace ptosim::vec::rearrange

namespace ptosim::vec {

PTOSIM_BODY void issue_transpose(const Transpose& request) {
    const Grid &src = request.src, &dst = request.dst;
    if (src.empty() && on_a2a3())
        device_limit(true, "A2/A3 hangs on a valid shape of %dx%d; skip the call", src.rows, src.cols);
    if (has_no_work(src)) return;
    const int32_t box_rows = src.element_bytes() == 1 ? 32 : 16;
    const bool through_tmp = on_a2a3() && dst.stride % box_rows == 0;
    const auto issue = [&](Instruction& step) {
        step.reads(src, Flow::Transposed, through_tmp ? Alias::Any : Alias::Never)
            .writes(dst)
            .issue<rearrange::transpose>(request);
    };
    if (on_a2a3() && !through_tmp) return on_scalar_unit(2 * elements_in(src), issue);
    Instruction step(Pipe::V);
    if (through_tmp) {
        borrow(step, request.tmp,
               int64_t{round_up(src.cols, src.per_block())} * round_up(src.rows, box_rows) * src.element_bytes());
        spill_to_block_end(step, dst);
        step.costs(Work::Add, src.repeats(), 2).has_inner_barrier();
    }
    issue(step);
}

PTOSIM_BODY void issue_relayout(const Relayout& request) {
    using namespace rearrange;
    using pto::Layout;
    const int grouped = request.src.layout == Layout::GNCHW || request.src.layout == Layout::GNC1HWC0;
    Instruction step(Pipe::V);
    const auto declare = [&](int64_t src_bytes, int64_t dst_bytes) -> Instruction& {
        return step.reads(Range(request.src.data, src_bytes), Flow::All).writes(Range(request.dst.data, dst_bytes));
    };
    if (request.dst.layout != Layout::FRACTAL_Z && request.dst.layout != Layout::FRACTAL_Z_3D) {
        const Planes planes = planes_of(request, grouped);
        if (on_a2a3()) step.uses_tmp(request.tmp).has_inner_barrier();
        return issue_plan<transpose_planes>(declare(planes.bytes(), planes.bytes()), planes);
    }
    const Filters filters = filters_of(request, grouped);
    if (filters.count > filters.padded_count) {
        return fault(Fault::InvalidArgument, "the destination holds %d filters, not %d", filters.padded_count,
                     filters.count);
    }
    if (filters.channels) {
        hand_over(Pipe::MTE3, Pipe::V);
        hand_over(Pipe::MTE3, Pipe::S);
        hand_over(Pipe::S, Pipe::V);
        step.uses_tmp(request.tmp).has_inner_barrier();
    }
    issue_plan<box_filters>(declare(filters.src_bytes(), filters.dst_bytes()), filters);
}

PTOSIM_BODY void issue_concatenation(const Concatenation& given) {
    if (given.dst.rows <= 0) return;
    Concatenation request = given;
    Grid& dst = request.dst;
    const bool by_lengths = request.lengths[0].data != nullptr;
    if (!by_lengths) dst.cols = request.src[0].cols + request.src[1].cols;
    // A2/A3 reads the lengths on the scalar unit, and copies there too whatever starts off a block boundary.
    const bool unaligned = on_a2a3() && !by_lengths && request.src[0].cols % dst.per_block() != 0;
    if (unaligned) hand_over(Pipe::V, Pipe::S);
    if (unaligned || (on_a2a3() && by_lengths)) hand_over(Pipe::MTE2, Pipe::S);
    if (on_a2a3() && by_lengths) hand_over(Pipe::S, Pipe::V);
    Instruction step(unaligned ? Pipe::S : Pipe::V);
    for (int k = 0; k < 2; ++k) {
        const Grid& src = request.src[k];
        step.reads(src.shaped(dst.rows, by_lengths ? smaller(dst.cols, src.stride) : src.cols), Flow::Row);
        if (by_lengths) step.reads(request.lengths[k].shaped(dst.rows, 1), Flow::Address);
    }
    if (request.total.data) step.writes(request.total.shaped(dst.rows, 1));
    step.writes(dst);
    if (unaligned) {
        step.costs(Work::Scalar, 2 * elements_in(request.src[1]));
    } else if (!by_lengths) {
        spill_to_block_end(step, dst);
    }
    issue_plan<rearrange::concatenate>(step, request);
}

PTOSIM_BODY void issue_interleave(const Weave& request) { rearrange::issue_weave<true>(request); }
PTOSIM_BODY void issue_deinterleave(const Weave& request) { rearrange::issue_weave<false>(request); }

}  // namespace ptosim::vec
