// The sorting and merging units. Ties keep their given order.
#pragma once

#include "../../pto/numerics/convert.hpp"
#include "results.hpp"
#include "sort.hpp"

namespace ptosim::builtins {
namespace sorting {

constexpr int64_t kGroup = 32, kRecordBytes = 8;
constexpr DTypeSet kTypes = dtype_set<half, float>;

// NaN lies beyond the infinity of its sign.
inline int64_t key_of(DType type, const char* value) {
    const int32_t bits = bit_cast<int32_t>(decode_float(type, load_bits(type, value, 0)));
    return bits < 0 ? -int64_t{bits & INT32_MAX} : bits;
}

struct Sort {
    char* to;
    const char *values, *indices;
    DType type;
    int64_t groups;
};

// Calls place(record, value, index) for each record of the result.
template <typename Place>
void for_each_sorted(const Sort& job, Place place) {
    const int64_t size = size_of(job.type);
    for (int64_t first = 0; first < job.groups * kGroup; first += kGroup) {
        int64_t keys[kGroup], order[kGroup];
        for (int64_t i = 0; i < kGroup; ++i) {
            const int64_t key = key_of(job.type, job.values + (first + i) * size);
            int64_t at = i;
            for (; at > 0 && keys[at - 1] < key; --at) keys[at] = keys[at - 1], order[at] = order[at - 1];
            keys[at] = key, order[at] = first + i;
        }
        for (int64_t i = 0; i < kGroup; ++i) {
            place(job.to + (first + i) * kRecordBytes, job.values + order[i] * size, job.indices + order[i] * 4);
        }
    }
}

inline void sort(const Sort& job) {
    for_each_sorted(job, [&](char* record, const char* value, const char* index) {
        simd::store(record, load_bits(job.type, value, 0) | load_bits(DType::U32, index, 0) << 32);
    });
}

// A never-written value could land anywhere in its group, but an index only goes where its value does.
inline void follow_sort(const Sort& job) {
    const int64_t group_bytes = kGroup * size_of(job.type);
    for_each_sorted(job, [&](char* record, const char* value, const char* index) {
        const char* group = value - (value - job.values) % group_bytes;
        set_written(record, kRecordBytes, is_written(group, group_bytes) && is_written(index, 4));
    });
}

struct MergedCounts : ResultRegister {};

struct Merge {
    char* to;
    const char* lists[4];
    int64_t lengths[4], total, repeats;
    DType type;
    bool stops_early;
    MergedCounts* counts;
    uint32_t ticket;
};

// Calls move(to, from) for each record of the result, and returns how many each list gave.
template <typename Move>
uint64_t for_each_merged(const Merge& job, Move move) {
    int64_t taken[4] = {};
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        const int64_t start = repeat * job.total * kRecordBytes;
        const auto head = [&](int k) { return job.lists[k] + start + taken[k] * kRecordBytes; };
        taken[0] = taken[1] = taken[2] = taken[3] = 0;
        for (int64_t i = 0; i < job.total; ++i) {
            int best = -1;
            for (int k = 0; k < 4; ++k) {
                if (taken[k] == job.lengths[k]) continue;
                if (best < 0 || key_of(job.type, head(k)) > key_of(job.type, head(best))) best = k;
            }
            move(job.to + start + i * kRecordBytes, head(best));
            if (++taken[best] == job.lengths[best] && job.stops_early) break;
        }
    }
    return taken[0] | taken[1] << 16 | taken[2] << 32 | uint64_t(taken[3]) << 48;
}

inline void merge(const Merge& job) {
    const auto move = [](char* to, const char* from) { __builtin_memmove(to, from, kRecordBytes); };
    job.counts->set(job.ticket, for_each_merged(job, move));
}

inline void follow_merge(const Merge& job) {
    for_each_merged(job, [](char* to, const char* from) { copy_written(to, from, kRecordBytes); });
}

}  // namespace sorting

PTOSIM_BODY void issue_sort(Pointer to, Pointer values, Pointer indices, int64_t repeats) {
    using namespace sorting;
    const Sort job{locate(Space::UB, to, kBlockBytes), locate(Space::UB, values, kBlockBytes),
                   locate(Space::UB, indices, kBlockBytes), values.type, field(repeats, 8, "repeat count")};
    if (!takes(kTypes, job.type) || job.groups == 0) return;
    const int64_t count = job.groups * kGroup;
    Instruction(Pipe::V)
        .reads(Range(job.values, count * size_of(job.type)), Flow::All, Alias::Never)
        .reads(Range(job.indices, count * 4), Flow::All, Alias::Never)
        .writes(Range(job.to, count * kRecordBytes))
        .costs(Work::Reduce, 2 * job.groups)
        .follows<follow_sort>(job)
        .issue<sort>(job);
}

PTOSIM_BODY void issue_merge(Pointer to, const uint64_t (&lists)[4], uint64_t lengths, uint64_t config) {
    using namespace sorting;
    Merge job{
        locate(Space::UB, to, kBlockBytes), {}, {}, 0, bits_at(config, 0, 8), to.type, bits_at(config, 12, 1) != 0,
        &core_local<MergedCounts>(),        0};
    for (int k = 0; k < 4; ++k) {
        if (!bits_at(config, 8 + k, 1)) continue;
        job.lists[k] = locate(Space::UB, lists[k], kRecordBytes);
        job.total += job.lengths[k] = bits_at(lengths, 16 * k, 16);
    }
    if (!takes(kTypes, job.type) || job.total * job.repeats == 0) return;
    job.ticket = job.counts->expect();
    Instruction instruction(Pipe::V);
    for (int k = 0; k < 4; ++k) {
        instruction.reads(
            Range(job.lists[k], job.lengths[k] * kRecordBytes).times(job.repeats, job.total * kRecordBytes), Flow::All,
            Alias::Never);
    }
    instruction.writes(Range(job.to, job.repeats * job.total * kRecordBytes))
        .costs(Work::Merge, job.repeats * job.total)
        .follows<follow_merge>(job)
        .issue<merge>(job);
}

PTOSIM_BODY uint64_t merged_counts() { return core_local<sorting::MergedCounts>().read(); }

}  // namespace ptosim::builtins
