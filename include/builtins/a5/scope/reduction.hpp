// Sums, extremes and counts over the active lanes. The results lie at the start of the register, and the rest is zero.
#pragma once

#include <cmath>
#include <limits>

#include "lanewise.hpp"

namespace ptosim::a5 {

// Neighbours are added first, as a tree.
template <typename T>
void sum_groups(T* values, int count, int groups) {
    for (; count > groups; count /= 2) {
        for (int i = 0; i < count / 2; ++i) values[i] = values[2 * i] + values[2 * i + 1];
    }
}

// The lane of the first extreme or of the first NaN.
template <typename T>
int find_extreme(const T* values, int count, bool largest) {
    int best = 0;
    for (int i = 1; i < count && values[best] == values[best]; ++i) {
        if (largest ? !(values[i] <= values[best]) : !(values[i] >= values[best])) best = i;
    }
    return best;
}

// Leaves each group's result at the start of `values`. Returns the lane of the last group's extreme.
template <typename T>
int reduce(const Step& step, const ByteSet& active, T* values, T lowest, T highest) {
    const int width = size_of(step.source_type), lanes = kRegisterBytes / width, group = int(step.scalar) / width;
    const T neutral = step.op == Op::Sum ? 0 : step.op == Op::Largest ? lowest : highest;
    (~active).for_each_run(
        [&](int begin, int end) { std::fill(values + begin / width, values + end / width, neutral); });
    int lane = 0;
    if (step.op == Op::Sum) sum_groups(values, lanes, lanes / group);
    for (int i = 0; step.op != Op::Sum && i < lanes / group; ++i) {
        lane = find_extreme(values + i * group, group, step.op == Op::Largest);
        values[i] = values[i * group + lane];
    }
    return lane;
}

inline void compute_reduction(const Step& step, const Value& source, const ByteSet& active, Value& result) {
    const DType type = step.source_type;
    const int lanes = kRegisterBytes / size_of(type), groups = kRegisterBytes / int(step.scalar);
    int lane;
    result.clear();
    if (is_integer(type)) {
        int64_t values[kRegisterBytes];
        const int64_t highest = (int64_t{1} << (bits_of(type) - !is_unsigned(type))) - 1;
        widen(type, source.bytes, values, lanes);
        lane = reduce(step, active, values, is_unsigned(type) ? 0 : -highest - 1, highest);
        narrow(step.type, values, result.bytes, groups);
    } else {
        float values[kRegisterBytes / 2];
        to_f32(type, source.bytes, values, lanes);
        lane = reduce(step, active, values, -INFINITY, INFINITY);
        from_f32(type, values, result.bytes, groups);
    }
    if (step.op != Op::Sum && groups == 1) store_bits(raw_type(bits_of(type)), result.bytes, 1, lane);
}

// The bytes of the result that depend on the `bytes` of the source.
inline ByteSet reduced(const Step& step, const ByteSet& bytes) {
    const int group = int(step.scalar), width = step.width();
    if (!bytes.any()) return {};
    if (group == kRegisterBytes) return ByteSet::first(step.op == Op::Sum ? width : 2 * width);
    ByteSet results;
    for (int i = 0; i < kRegisterBytes / group; ++i) {
        if (bytes.lane(i * group, group)) results.add_lane(i * width, ByteSet::ones(width));
    }
    return results;
}

inline ByteSet reduction_sources(const Step& step, const ByteSet& results) {
    const int group = int(step.scalar), width = step.width();
    if (group == kRegisterBytes) return results.any() ? ByteSet::all() : ByteSet{};
    ByteSet sources;
    for (int i = 0; i < kRegisterBytes / group; ++i) {
        if (results.lane(i * width, width)) sources.add_lane(i * group, ByteSet::ones(group));
    }
    return sources;
}

// Adds to 128 counters of 16 bits, for the lower or the higher half of the 256 values of a byte.
inline void compute_histogram(const Step& step, const Sources& sources, const ByteSet& active, Value& result) {
    constexpr int kBins = kRegisterBytes / 2;
    uint16_t counts[2 * kBins] = {};
    for (int i = 0; i < kRegisterBytes; ++i) counts[sources.a.bytes[i]] += active.has(i);
    for (int i = 1; i < 2 * kBins && step.op == Op::CumulativeHistogram; ++i) counts[i] += counts[i - 1];
    for (int i = 0; i < kBins; ++i) {
        simd::store(result.bytes + 2 * i, uint16_t(sources.b.at<uint16_t>(i) + counts[step.variant * kBins + i]));
    }
}

inline void count_before(const Step& step, const ByteSet& active, Value& result) {
    for (int i = 0, count = 0; i < kRegisterBytes / step.width(); count += active.has(step.width() * i++)) {
        store_bits(step.type, result.bytes, i, count);
    }
}

}  // namespace ptosim::a5
