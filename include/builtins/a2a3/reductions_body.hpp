// Sums are trees of neighbours, rounded at each level. Of equal extremes the first wins, and NaN beats any number.
#pragma once

#include "lanes.hpp"
#include "reductions.hpp"

namespace ptosim::builtins {
namespace reduction {

struct Job {
    Operation operation;
    Order_t results;
    Located source;
    Lanes lanes;
    int32_t group;  // lanes
    char* dst;
    int64_t result_bytes, dst_repeat_bytes;
};

// Calls visit(result, first lane, end) for each group of a repeat that has a lane on.
template <typename Visit>
PTOSIM_INLINE void for_each_group(const Job& job, int64_t repeat, Visit visit) {
    const int32_t width = job.lanes.width_of(repeat);
    for (int32_t first = 0; first < width; first += job.group) {
        const int32_t end = std::min(width, first + job.group);
        if (job.lanes.next(first, true) >= end) continue;
        visit(job.dst + repeat * job.dst_repeat_bytes + first / job.group * job.result_bytes, first, end);
    }
}

inline float sum(float* values, int32_t count, DType type) {
    for (; count > 1; count /= 2) {
        for (int32_t i = 0; i < count / 2; ++i) values[i] = values[2 * i] + values[2 * i + 1];
        if (type == DType::F32) continue;
        uint16_t halves[kMostLanes / 2];
        from_f32(type, values, halves, count / 2);
        to_f32(type, halves, values, count / 2);
    }
    return values[0];
}

inline void store_extreme(const Job& job, const float* values, int32_t first, int32_t end, char* result) {
    const DType type = job.source.type;
    int32_t best = job.lanes.next(first, true);
    for (int32_t lane = best + 1; lane < end && values[best] == values[best]; ++lane) {
        const bool loses =
            job.operation == Operation::Max ? values[lane] <= values[best] : values[lane] >= values[best];
        if (!loses && job.lanes.is_on(lane)) best = lane;
    }
    if (job.results == ONLY_INDEX) return simd::store<uint32_t>(result, best);
    from_f32(type, values + best, result + (job.results == INDEX_VALUE ? size_of(type) : 0), 1);
    if (job.results != ONLY_VALUE) store_bits(type, result, job.results == VALUE_INDEX, best);
}

inline void reduce(const Job& job) {
    const Located& source = job.source;
    for (int64_t repeat = 0; repeat < job.lanes.repeats; ++repeat) {
        float values[kMostLanes];
        std::fill_n(values, job.lanes.width, -0.0f);
        const int32_t width = job.lanes.width_of(repeat);
        for (int32_t begin = job.lanes.next(0, true), end; begin < width; begin = job.lanes.next(end, true)) {
            char buffer[kRepeatBytes];
            end = job.lanes.next(begin, false);
            const int32_t stop = std::min(end, width);
            to_f32(source.type, source.gathered(repeat, begin, stop, buffer), values + begin, stop - begin);
        }
        for_each_group(job, repeat, [&](char* result, int32_t first, int32_t end) {
            if (job.operation != Operation::Add) return store_extreme(job, values, first, end, result);
            const float total = sum(values + first, job.group, source.type);
            from_f32(source.type, &total, result, 1);
        });
    }
}

inline void follow(const Job& job) {
    for (int64_t repeat = 0; repeat < job.lanes.repeats; ++repeat) {
        bool sound[kMostLanes];
        std::fill_n(sound, kMostLanes, true);
        job.source.check_written(repeat, 0, job.lanes.width_of(repeat), sound);
        for_each_group(job, repeat, [&](char* result, int32_t first, int32_t end) {
            bool good = true;
            for (int32_t lane = first; lane < end; ++lane) good &= sound[lane] || !job.lanes.is_on(lane);
            set_written(result, job.result_bytes, good);
        });
    }
}

}  // namespace reduction

PTOSIM_BODY void issue_reduction(Operation operation, LaneGroup group, Order_t results, int64_t repeats, Pointer dst,
                                 int64_t dst_stride, const Strided& a) {
    using namespace reduction;
    const DType type = a.pointer.type;
    if (!takes(kFloats, type)) return;
    const Lanes lanes = Lanes::masked(repeats, bits_of(type));
    if (lanes.repeats == 0 || lanes.next(0, true) == lanes.width) return;
    const Located source(a, lanes, 16, 16);
    const int32_t size = group == LaneGroup::Repeat  ? lanes.width
                         : group == LaneGroup::Block ? source.block_lanes()
                                                     : 2;
    const int64_t result_bytes = results == ONLY_INDEX ? 4 : size_of(type) * (results == ONLY_VALUE ? 1 : 2);
    const int64_t repeat_bytes = lanes.width / size * result_bytes;
    const Job job{
        operation,
        results,
        source,
        lanes,
        size,
        locate(Space::UB, dst, group == LaneGroup::Repeat ? size_of(type) : std::min(repeat_bytes, kBlockBytes)),
        result_bytes,
        repeat_bytes * field(dst_stride, 16, "destination's stride", lanes.repeats > 1)};
    Instruction instruction(Pipe::V);
    declare_reads(instruction, source, lanes);
    const auto declare_writes = [&](int64_t first_repeat, int64_t count) {
        char *first = nullptr, *last = nullptr;
        for_each_group(job, first_repeat,
                       [&](char* result, int32_t, int32_t) { last = result, first = first ? first : result; });
        instruction.writes(Range(first, last + result_bytes - first).times(count, job.dst_repeat_bytes));
    };
    const bool ragged = lanes.last_width < lanes.width;
    if (lanes.repeats > ragged) declare_writes(0, lanes.repeats - ragged);
    if (ragged) declare_writes(lanes.repeats - 1, 1);
    instruction.in_repeats()
        .costs(group == LaneGroup::Repeat ? Work::Reduce : Work::Add, lanes.repeats)
        .follows<follow>(job)
        .issue<reduce>(job);
}

}  // namespace ptosim::builtins
