// The checker's unit of memory: equally spaced runs of bytes.
#pragma once

#include <stdint.h>

#include <algorithm>

namespace ptosim::machine {

struct Span {
    int64_t begin, end;

    bool empty() const { return begin >= end; }
    bool holds(int64_t position) const { return begin <= position && position < end; }
};

// `count` runs of `run` bytes, `stride` apart. Runs never touch: contiguous bytes are one run, with stride 0.
struct Strip {
    int64_t begin, end, run, count, stride;

    static Strip contiguous(int64_t begin, int64_t bytes) { return {begin, begin + bytes, bytes, 1, 0}; }
    static Strip strided(int64_t begin, int64_t run, int64_t count, int64_t stride) {
        const int64_t extent = (count - 1) * stride + run;
        return count == 1 || stride <= run ? contiguous(begin, extent)
                                           : Strip{begin, begin + extent, run, count, stride};
    }

    int64_t bytes() const { return run * count; }
    Strip shifted(int64_t distance) const { return {begin + distance, end + distance, run, count, stride}; }
    Span row(int64_t index) const { return {begin + index * stride, begin + index * stride + run}; }

    bool operator==(const Strip& other) const {
        return begin == other.begin && end == other.end && run == other.run && stride == other.stride;
    }

    // The first and last byte that it shares with `span`.
    Span within(Span span) const {
        if (span.end <= begin || end <= span.begin) return {0, 0};
        if (count == 1) return {std::max(begin, span.begin), std::min(end, span.end)};
        const int64_t first = span.begin < begin + run ? 0 : (span.begin - begin - run) / stride + 1;
        const int64_t last = std::min(count - 1, (span.end - 1 - begin) / stride);
        if (first > last) return {0, 0};
        return {std::max(row(first).begin, span.begin), std::min(row(last).end, span.end)};
    }
};

// From the first to the last byte that both hold.
inline Span shared_span(const Strip& a, const Strip& b) {
    if (a.count > b.count) return shared_span(b, a);
    Span shared = {0, 0};
    for (int64_t index = 0; index < a.count; ++index) {
        const Span part = b.within(a.row(index));
        if (!part.empty()) shared = {shared.empty() ? part.begin : shared.begin, part.end};
    }
    return shared;
}

inline bool intersect(const Strip& a, const Strip& b) {
    if (a.end <= b.begin || b.end <= a.begin) return false;
    if (a.stride != b.stride) return !shared_span(a, b).empty();
    // With equal strides, the first run of the later strip meets the other if any of its runs does.
    return !(a.begin <= b.begin ? a.within(b.row(0)) : b.within(a.row(0))).empty();
}

}  // namespace ptosim::machine
