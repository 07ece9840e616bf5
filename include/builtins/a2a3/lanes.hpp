// For bodies: which lanes of which repeats the mask leaves on, and where an operand keeps them.
#pragma once

#include <algorithm>

#include "../../pto/intrinsics/control.hpp"
#include "../../pto/numerics/convert.hpp"
#include "vector.hpp"

namespace ptosim::builtins {

constexpr int kMostLanes = 128;

// The mask as it was at issue.
struct Lanes {
    int64_t repeats;
    int32_t width;       // lanes in a repeat
    int32_t last_width;  // of them in the last repeat, which in count mode may be short
    uint64_t on[2];

    static Lanes all(int64_t repeats, int32_t width) { return {repeats, width, width, {~uint64_t{0}, ~uint64_t{0}}}; }

    // In count mode the mask gives the number of elements, and the repeat count is ignored.
    static Lanes masked(int64_t repeats, int32_t element_bits) {
        const VectorMask& mask = core_local<VectorMask>();
        const int32_t width = 8 * kRepeatBytes / element_bits;
        if (!mask.counts) return {field(repeats, 8, "repeat count"), width, width, {mask.low(), mask.high()}};
        const int64_t count = field(mask.low(), 32, "mask's element count");
        Lanes lanes = all(ceil_div(count, width), width);
        lanes.last_width = count - (lanes.repeats - 1) * width;
        return lanes;
    }

    bool is_on(int32_t lane) const { return on[lane / 64] >> lane % 64 & 1; }
    int32_t width_of(int64_t repeat) const { return repeat == repeats - 1 ? last_width : width; }

    // The first lane from `lane` on that is on, or off; or the width.
    int32_t next(int32_t lane, bool wanted) const {
        for (; lane < width; lane = (lane | 63) + 1) {
            const uint64_t rest = (wanted ? on[lane / 64] : ~on[lane / 64]) >> lane % 64;
            if (rest) return std::min(width, lane + __builtin_ctzll(rest));
        }
        return width;
    }
};

// Lanes `begin` to `end` of some repeats.
struct Patch {
    int64_t first_repeat, repeats;
    int32_t begin, end;
};

struct Located {
    char* data;
    DType type;
    int32_t bits;
    int64_t block_bytes, repeat_bytes;

    Located() = default;
    Located(const Strided& given, const Lanes& lanes, int block_bits, int repeat_bits)
        : data(locate(Space::UB, given.pointer, kBlockBytes)),
          type(given.pointer.type),
          bits(bits_of(type)),
          block_bytes(kBlockBytes * field(given.block_stride, block_bits, "block stride")),
          repeat_bytes(kBlockBytes * field(given.repeat_stride, repeat_bits, "repeat stride", lanes.repeats > 1)) {}

    int32_t block_lanes() const { return 8 * kBlockBytes / bits; }
    int64_t bytes(int64_t lanes) const { return (lanes * bits + 7) / 8; }
    bool has_gaps() const { return block_bytes != kBlockBytes; }

    char* at(int64_t repeat, int32_t lane) const {
        const int32_t byte = lane * bits / 8;
        return data + repeat * repeat_bytes + byte / kBlockBytes * block_bytes + byte % kBlockBytes;
    }

    // With gaps, the patch must be whole blocks or lie inside one.
    Range range(const Patch& patch) const {
        const int64_t length = bytes(patch.end - patch.begin);
        Range range(at(patch.first_repeat, patch.begin), has_gaps() ? std::min(length, kBlockBytes) : length);
        if (has_gaps()) range.times(ceil_div(length, kBlockBytes), block_bytes);
        return range.times(patch.repeats, repeat_bytes);
    }

    // Calls visit(place, lanes before it, lanes) for each unbroken part of some lanes of a repeat.
    template <typename Visit>
    PTOSIM_INLINE void for_each_part(int64_t repeat, int32_t begin, int32_t end, Visit visit) const {
        if (!has_gaps()) return visit(at(repeat, begin), 0, end - begin);
        for (int32_t lane = begin, count; lane < end; lane += count) {
            count = std::min(end - lane, block_lanes() - lane % block_lanes());
            visit(at(repeat, lane), lane - begin, count);
        }
    }

    // Those lanes side by side: where they are, or else in `buffer`.
    const char* gathered(int64_t repeat, int32_t begin, int32_t end, char* buffer) const {
        if (!has_gaps()) return at(repeat, begin);
        for_each_part(repeat, begin, end, [&](const char* from, int32_t before, int32_t count) {
            __builtin_memcpy(buffer + bytes(before), from, bytes(count));
        });
        return buffer;
    }

    // Clears `sound[i]` where lane `begin + i` was never written, and returns whether all were.
    bool check_written(int64_t repeat, int32_t begin, int32_t end, bool* sound) const {
        bool all = true;
        for_each_part(repeat, begin, end, [&](const char* place, int32_t before, int32_t count) {
            if (is_written(place, bytes(count))) return;
            all = false;
            for (int32_t i = 0; i < count; ++i) sound[before + i] &= is_written(place + i * bits / 8, bytes(1));
        });
        return all;
    }
};

// Cuts the lanes that are on into patches. With a `block` of lanes, each is whole blocks or lies inside one.
template <typename Visit>
void for_each_patch(const Lanes& lanes, int32_t block, Visit visit) {
    const auto cut = [&](int64_t first, int64_t repeats, int32_t begin, int32_t end) {
        if (repeats <= 0) return;
        const int32_t head = block ? std::min<int32_t>(end, align_up(begin, block)) : begin;
        const int32_t tail = block ? std::max(head, end / block * block) : end;
        if (begin < head) visit(Patch{first, repeats, begin, head});
        if (head < tail) visit(Patch{first, repeats, head, tail});
        if (tail < end) visit(Patch{first, repeats, tail, end});
    };
    const bool ragged = lanes.repeats > 0 && lanes.last_width < lanes.width;
    for (int32_t begin = lanes.next(0, true), end; begin < lanes.width; begin = lanes.next(end, true)) {
        end = lanes.next(begin, false);
        cut(0, lanes.repeats - ragged, begin, end);
    }
    if (ragged) cut(lanes.repeats - 1, 1, 0, lanes.last_width);
}

// Declares the reads of all lanes from the first that is on to the last.
inline void declare_reads(Instruction& instruction, const Located& source, Lanes lanes, Flow flow = Flow::All) {
    int32_t last = 0;
    for_each_patch(lanes, 0, [&](const Patch& patch) { last = std::max(last, patch.end); });
    for (int32_t lane = lanes.next(0, true); lane < last; ++lane) lanes.on[lane / 64] |= uint64_t{1} << lane % 64;
    for_each_patch(lanes, source.has_gaps() ? source.block_lanes() : 0,
                   [&](const Patch& patch) { instruction.reads(source.range(patch), flow, Alias::Any); });
}

// The compare mask register. It belongs to the vector pipe, so only bodies touch it.
struct CompareMask {
    uint8_t bytes[16];
    bool written[16];
};

}  // namespace ptosim::builtins
