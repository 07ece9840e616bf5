// Bursts, fills and changes of layout.
#pragma once

#include "../../pto/memory/windows.hpp"
#include "../../pto/numerics/convert.hpp"
#include "atomics.hpp"
#include "transfer.hpp"

namespace ptosim::builtins {
namespace transfer {

struct Job : Transfer {
    Atomic atomic = Atomic::None;
    DType type = DType::Other;
};

template <typename Visit>
PTOSIM_INLINE void for_each_burst(const Transfer& transfer, Visit visit) {
    const auto& [inner, middle, outer] = transfer.loops;
    for (int64_t k = 0; k < outer.count; ++k) {
        for (int64_t j = 0; j < middle.count; ++j) {
            char* to = transfer.to + k * outer.to_stride + j * middle.to_stride + transfer.pad_before;
            const char* from = transfer.from + k * outer.from_stride + j * middle.from_stride;
            for (int64_t i = 0; i < inner.count; ++i) visit(to + i * inner.to_stride, from + i * inner.from_stride);
        }
    }
}

inline Range range_of(const Transfer& transfer, const char* start, int64_t bytes, int64_t Transfer::Loop::* stride) {
    Range range(start, bytes);
    for (const Transfer::Loop& loop : transfer.loops) range.times(loop.count, loop.*stride);
    return range;
}

inline void fill(char* to, int64_t bytes, uint64_t pattern) {
    int64_t at = 0;
    for (; at + 8 <= bytes; at += 8) simd::store(to + at, pattern);
    for (; at < bytes; ++at) to[at] = char(pattern >> at % 8 * 8);
}

inline void run(const Job& job) {
    if (job.atomic != Atomic::None) {
        const int32_t count = job.bytes / size_of(job.type), bits = bits_of(job.type);
        return for_each_burst(job, [&](char* to, const char* from) {
            combine_window(rows_at(to, 1, count, count, bits), rows_at(const_cast<char*>(from), 1, count, count, bits),
                           job.type, operation_of(job.atomic));
        });
    }
    if (job.bytes == kBlockBytes) {
        for_each_burst(job, [](char* to, const char* from) { __builtin_memmove(to, from, kBlockBytes); });
    } else {
        for_each_burst(job, [&](char* to, const char* from) { __builtin_memmove(to, from, job.bytes); });
    }
    if (!(job.pad_before | job.pad_after | job.undefined_after)) return;
    for_each_burst(job, [&](char* to, const char*) {
        fill(to - job.pad_before, job.pad_before, job.pad_pattern);
        fill(to + job.bytes, job.pad_after + job.undefined_after, job.pad_pattern);
        if (job.undefined_after) set_written(to + job.bytes + job.pad_after, job.undefined_after, false);
    });
}

inline void follow(const Job& job) {
    for_each_burst(job, [&](char* to, const char* from) {
        copy_written(to, from, job.bytes);
        if (job.pad_before) set_written(to - job.pad_before, job.pad_before, true);
        if (job.pad_after) set_written(to + job.bytes, job.pad_after, true);
    });
}

inline void widen(const Job& job) {
    for_each_burst(
        job, [&](char* to, const char* from) { to_f32(job.type, from, reinterpret_cast<float*>(to), job.bytes / 2); });
}

inline void follow_widening(const Job& job) {
    for_each_burst(job, [&](char* to, const char* from) {
        for (int64_t at = 0; at < job.bytes; at += 2) set_written(to + 2 * at, 4, is_written(from + at, 2));
    });
}

struct Rearrangement {
    Matrix to, from, zeros;
};

inline void rearrange(const Rearrangement& job) {
    copy_window(job.to, job.from);
    if (!is_empty(job.zeros)) fill_window(job.zeros, 0);
}

inline Operand operand_of(const Matrix& window) {
    return space_of(window.data) == Space::GM ? Operand(memory_range(window)) : Operand(window);
}

struct Fill {
    Range to;
    uint64_t pattern;
};

inline void fill_range(const Fill& job) {
    const Range::Axis axis = job.to.axis_count ? job.to.axes[0] : Range::Axis{1, 0};
    char* start = static_cast<char*>(const_cast<void*>(job.to.base));
    for (int64_t i = 0; i < axis.count; ++i) fill(start + i * axis.stride, job.to.bytes, job.pattern);
}

}  // namespace transfer

PTOSIM_BODY void issue_transfer(const Transfer& given) {
    using namespace transfer;
    Job job{given};
    const Range from = range_of(job, job.from, job.bytes, &Transfer::Loop::from_stride);
    const Range to = range_of(job, job.to, job.pad_before + job.bytes + job.pad_after + job.undefined_after,
                              &Transfer::Loop::to_stride);
    if (space_of(job.to) == Space::GM && (job.atomic = atomic_mode()) != Atomic::None) {
        job.type = core_local<Settings>().atomic_type;
    }
    Instruction instruction(job.pipe);
    instruction.reads(from).follows<follow>(job);
    if (job.pipe == Pipe::V) instruction.in_repeats().costs(Work::Transfer);
    (job.atomic == Atomic::None ? instruction.writes(to) : instruction.adds_atomically(to)).issue<run>(job);
}

PTOSIM_BODY void issue_rearrangement(Pipe pipe, const Matrix& to, const Matrix& from, const Matrix& zeros) {
    using namespace transfer;
    if (is_empty(to)) return;
    Instruction instruction(pipe);
    instruction.reads(operand_of(from)).writes(operand_of(to));
    if (!is_empty(zeros)) instruction.fills(zeros);
    instruction.issue<rearrange>(Rearrangement{to, from, zeros});
}

PTOSIM_BODY void issue_fill(Pipe pipe, const Range& to, uint64_t pattern) {
    Instruction(pipe).fills(to).issue<transfer::fill_range>(transfer::Fill{to, pattern});
}

PTOSIM_BODY void issue_widening(const Transfer& given, DType from_type) {
    using namespace transfer;
    Job job{given, Atomic::None, from_type};
    for (Transfer::Loop& loop : job.loops) loop.to_stride *= 2;
    Instruction(job.pipe)
        .reads(range_of(job, job.from, job.bytes, &Transfer::Loop::from_stride))
        .writes(range_of(job, job.to, 2 * job.bytes, &Transfer::Loop::to_stride))
        .follows<follow_widening>(job)
        .issue<widen>(job);
}

PTOSIM_BODY void issue_rows_to_strips(const RowsToStrips& load) {
    const int64_t strips = load.row_bytes / kBlockBytes, rest = load.row_bytes % kBlockBytes;
    // The usual form has a loop that is tuned for a matmul's weights.
    if (load.matrices.count == 1 && load.to_row_stride == kBlockBytes && load.from_row_stride >> 31 == 0 &&
        load.to_strip_stride >= load.rows * kBlockBytes) {
        const Matrix to = matrix_at(load.to, Order::NZ, load.rows, load.row_bytes, load.to_strip_stride / 32, 8);
        const Matrix from = rows_at(const_cast<char*>(load.from), load.rows, load.row_bytes, load.from_row_stride, 8);
        return issue_rearrangement(Pipe::MTE2, to, from, tail_of(to, kBlockBytes));
    }
    const Transfer::Loop rows{load.rows, load.to_row_stride, load.from_row_stride};
    const Transfer::Loop across{strips, load.to_strip_stride, kBlockBytes};
    if (strips) issue_transfer({Pipe::MTE2, load.to, load.from, kBlockBytes, {across, rows, load.matrices}});
    if (!rest) return;
    char* last = load.to + strips * load.to_strip_stride;
    issue_transfer({Pipe::MTE2, last, load.from + strips * kBlockBytes, rest, {rows, load.matrices}, 0, 32 - rest});
}

}  // namespace ptosim::builtins
