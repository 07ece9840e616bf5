// These may work in place, and some find their places in data, so each picks up its elements before it puts any down.
#pragma once

#include <vector>

#include "../common/results.hpp"
#include "lanes.hpp"
#include "rearrange.hpp"

namespace ptosim::builtins {
namespace rearrange {

// Elements on their way, each with whether it was ever written.
class Staged {
  public:
    Staged(int64_t element_bytes, int64_t expected) : size_(element_bytes) { bytes_.reserve(expected * size_); }

    int64_t count() const { return bytes_.size() / size_; }
    // `sound` saves asking.
    void pick(const char* from, bool sound) {
        if (!sound && !is_written(from, size_)) unwritten_.push_back(count());
        bytes_.insert(bytes_.end(), from, from + size_);
    }
    // Puts down the next elements, on bytes that `touch` has been told of.
    void put(char* to, int64_t elements) {
        __builtin_memcpy(to, bytes_.data() + next_ * size_, elements * size_);
        for (; marked_ < unwritten_.size() && unwritten_[marked_] < next_ + elements; ++marked_) {
            set_written(to + (unwritten_[marked_] - next_) * size_, size_, false);
        }
        next_ += elements;
    }

  private:
    int64_t size_, next_ = 0;
    size_t marked_ = 0;
    std::vector<char> bytes_;
    std::vector<int64_t> unwritten_;
};

struct Broadcast {
    Located dst;
    const char* source;
    int64_t repeats;
};

inline void broadcast(const Broadcast& job) {
    const int32_t size = size_of(job.dst.type);
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        char values[8 * sizeof(uint32_t)];
        __builtin_memcpy(values, job.source + 8 * size * repeat, 8 * size);
        for (int32_t block = 0; block < 8; ++block) {
            char* to = job.dst.at(repeat, block * job.dst.block_lanes());
            const uint64_t pattern = repeated(load_bits(job.dst.type, values, block), size);
            for (int32_t at = 0; at < kBlockBytes; at += 8) simd::store(to + at, pattern);
        }
    }
}

inline void follow_broadcast(const Broadcast& job) {
    const int32_t size = size_of(job.dst.type);
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        bool sound[8];
        for (int32_t i = 0; i < 8; ++i) sound[i] = is_written(job.source + (8 * repeat + i) * size, size);
        for (int32_t i = 0; i < 8; ++i)
            set_written(job.dst.at(repeat, i * job.dst.block_lanes()), kBlockBytes, sound[i]);
    }
}

// For whole blocks, a lane is a block.
struct Gather {
    Located dst;
    const char *offsets, *base;
    Lanes lanes;
};

template <typename Visit>
void for_each_lane(const Lanes& lanes, Visit visit) {
    for_each_patch(lanes, 0, [&](const Patch& patch) {
        for (int64_t repeat = patch.first_repeat; repeat < patch.first_repeat + patch.repeats; ++repeat) {
            for (int32_t lane = patch.begin; lane < patch.end; ++lane) visit(repeat, lane);
        }
    });
}

inline void gather(const Gather& job) {
    const int64_t size = job.dst.bytes(1);
    const auto offset = [&](int64_t repeat, int32_t lane) {
        return simd::load<uint32_t>(job.offsets + 4 * (repeat * job.lanes.width + lane));
    };
    int64_t low = INT64_MAX, high = 0, misplaced = 0;
    for_each_lane(job.lanes, [&](int64_t repeat, int32_t lane) {
        const int64_t at = offset(repeat, lane);
        low = std::min(low, at), high = std::max(high, at + size), misplaced |= at % size;
    });
    // A far offset must not land in another memory's window.
    high = std::min<int64_t>(high, 2 * capacity(arch(), Space::UB));
    const bool inside =
        touch(Range(job.base + std::min(low, high - size), high - std::min(low, high - size)), Use::Read);
    if (inside && misplaced) fault(Fault::Misaligned, "an offset of a gather is not a multiple of %d bytes", int(size));
    const bool sound = inside && is_written(job.base + low, high - low);
    Staged staged(size, job.lanes.repeats * job.lanes.width);
    if (inside)
        for_each_lane(job.lanes,
                      [&](int64_t repeat, int32_t lane) { staged.pick(job.base + offset(repeat, lane), sound); });
    bool fits = true;
    for_each_patch(job.lanes, 0, [&](const Patch& patch) { fits &= touch(job.dst.range(patch), Use::Write); });
    if (inside && fits)
        for_each_lane(job.lanes, [&](int64_t repeat, int32_t lane) { staged.put(job.dst.at(repeat, lane), 1); });
}

struct KeptCount : ResultRegister {};

struct Compression {
    char* dst;
    Located source;
    int64_t repeats, length, pattern;
    const char* bits;
    int64_t bits_stride;
    KeptCount* kept;
    uint32_t ticket;
};

inline void compress(const Compression& job) {
    constexpr uint8_t kPatterns[] = {0, 0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};
    Staged staged(size_of(job.source.type), job.repeats * job.length);
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        const bool sound = !job.source.has_gaps() && is_written(job.source.at(repeat, 0), job.source.bytes(job.length));
        for (int32_t i = 0; i < job.length; ++i) {
            const uint8_t bits = job.pattern ? kPatterns[job.pattern] : job.bits[repeat * job.bits_stride + i / 8];
            if (bits >> i % 8 & 1) staged.pick(job.source.at(repeat, i), sound);
        }
    }
    job.kept->set(job.ticket, staged.count());
    if (staged.count() && touch(Range(job.dst, job.source.bytes(staged.count())), Use::Write))
        staged.put(job.dst, staged.count());
}

struct Transposition {
    char *dst[16], *source[16];
    bool source_used[16];
    int64_t element_bytes, run_bytes, repeats, dst_stride, source_stride;
};

// Blocks that are evenly spaced, singly or in pairs, are declared together.
inline bool touch_blocks(char* const (&blocks)[16], const bool* used, const Transposition& job, int64_t stride,
                         Use use) {
    bool regular = !used || std::count(used, used + 16, true) == 16, fits = true;
    for (int i = 2; i < 16; ++i) regular &= blocks[i] - blocks[i - 2] == blocks[2] - blocks[0];
    if (regular) {
        return touch(Range(blocks[0], job.run_bytes)
                         .times(2, blocks[1] - blocks[0])
                         .times(8, blocks[2] - blocks[0])
                         .times(job.repeats, stride),
                     use);
    }
    for (int i = 0; i < 16; ++i) {
        if (!used || used[i]) fits &= touch(Range(blocks[i], job.run_bytes).times(job.repeats, stride), use);
    }
    return fits;
}

inline void transpose(const Transposition& job) {
    if (!touch_blocks(job.source, job.source_used, job, job.source_stride, Use::Read)) return;
    const int64_t size = job.element_bytes, per_block = job.run_bytes / size;
    Staged staged(size, job.repeats * 16 * per_block);
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        const char* rows[16];
        bool sound[16];
        for (int i = 0; i < 16; ++i) {
            rows[i] = job.source[i] + (job.source_used[i] ? repeat * job.source_stride : 0);
            sound[i] = is_written(rows[i], job.run_bytes);
        }
        for (int64_t col = 0; col < per_block; ++col) {
            for (int i = 0; i < 16; ++i) staged.pick(rows[i] + col * size, sound[i]);
        }
    }
    if (!touch_blocks(job.dst, nullptr, job, job.dst_stride, Use::Write)) return;
    for (int64_t repeat = 0; repeat < job.repeats; ++repeat) {
        for (char* block : job.dst) staged.put(block + repeat * job.dst_stride, per_block);
    }
}

}  // namespace rearrange

PTOSIM_BODY void issue_broadcast(int64_t repeats, const Strided& dst, Pointer source) {
    using namespace rearrange;
    if (!takes(kAnyWords, dst.pointer.type)) return;
    const Lanes lanes = Lanes::all(field(repeats, 8, "repeat count"), kRepeatBytes / size_of(dst.pointer.type));
    const Broadcast job{{dst, lanes, 16, 12}, locate(Space::UB, source, kBlockBytes), lanes.repeats};
    if (job.repeats == 0) return;
    Instruction(Pipe::V)
        .reads(Range(job.source, job.dst.bytes(8 * job.repeats)), Flow::All, Alias::Any)
        .writes(job.dst.range({0, job.repeats, 0, lanes.width}))
        .in_repeats()
        .costs(Work::WithScalar, job.repeats)
        .follows<follow_broadcast>(job)
        .issue<broadcast>(job);
}

PTOSIM_BODY void issue_gather(bool blocks, int64_t repeats, const Strided& dst, Pointer offsets, uint32_t base) {
    using namespace rearrange;
    if (!takes(kAnyWords, dst.pointer.type)) return;
    const Lanes lanes =
        blocks ? Lanes::all(field(repeats, 8, "repeat count"), 8) : Lanes::masked(repeats, bits_of(dst.pointer.type));
    Gather job{{dst, lanes, 8, 12}, locate(Space::UB, offsets, kBlockBytes), locate(Space::UB, base), lanes};
    if (lanes.repeats == 0 || lanes.next(0, true) == lanes.width) return;
    if (blocks) job.dst.bits = 8 * kBlockBytes;
    Located words = job.dst;
    words.data = const_cast<char*>(job.offsets), words.bits = 32, words.block_bytes = kBlockBytes,
    words.repeat_bytes = 4 * lanes.width;
    Instruction instruction(Pipe::V);
    declare_reads(instruction, words, lanes, Flow::Address);
    instruction.costs(Work::Reduce, lanes.repeats).issue<gather>(job);
}

// Here count mode gives the length of each repeat, and the repeat count still holds.
PTOSIM_BODY void issue_compression(int64_t repeats, Pointer dst, const Strided& a, int64_t pattern, Pointer bits,
                                   int64_t bits_stride) {
    using namespace rearrange;
    const DType type = a.pointer.type;
    if (!takes(kAnyWords, type)) return;
    const VectorMask& mask = core_local<VectorMask>();
    const int32_t length = mask.counts ? field(mask.low(), 24, "mask's element count") : kRepeatBytes / size_of(type);
    const Lanes lanes = Lanes::all(field(repeats, 16, "repeat count"), length);
    KeptCount& kept = core_local<KeptCount>();
    const Compression job{locate(Space::UB, dst, kBlockBytes),
                          {a, lanes, 8, 16},
                          lanes.repeats,
                          length,
                          field(pattern, 3, "pattern"),
                          locate(Space::UB, bits),
                          kBlockBytes * field(bits_stride, 8, "repeat stride", !pattern),
                          &kept,
                          kept.expect()};
    Instruction instruction(Pipe::V);
    instruction.reads(job.source.range({0, job.repeats, 0, length}), Flow::None);
    if (!job.pattern)
        instruction.reads(Range(job.bits, ceil_div(length, 8)).times(job.repeats, job.bits_stride), Flow::Address);
    instruction.costs(Work::Add, job.repeats * ceil_div(job.source.bytes(length), kRepeatBytes)).issue<compress>(job);
}

PTOSIM_BODY uint64_t compressed_count() { return core_local<rearrange::KeptCount>().read(); }

PTOSIM_BODY void issue_transposition(const BlockTransposition& given) {
    using namespace rearrange;
    const auto& registers = core_local<VectorSettings>().addresses;
    Transposition job{{},
                      {},
                      {},
                      given.element_bytes,
                      given.element_bytes == 1 ? kBlockBytes / 2 : kBlockBytes,
                      field(given.repeats, 8, "repeat count"),
                      kBlockBytes * field(given.dst_stride, 16, "repeat stride"),
                      kBlockBytes * field(given.source_stride, 16, "repeat stride")};
    if (job.repeats == 0) return;
    const bool once = job.repeats == 1;  // a single repeat starts one stride on
    for (int i = 0; i < 16; ++i) {
        const uint64_t to = registers[(given.dst + i / 8) & 7][i % 8],
                       from = registers[(given.source + i / 8) & 7][i % 8];
        job.dst[i] = locate(Space::UB, to, kBlockBytes) + once * job.dst_stride + given.dst_upper * job.run_bytes;
        job.source[i] =
            locate(Space::UB, from, kBlockBytes) + once * job.source_stride + given.source_upper * job.run_bytes;
        // A short matrix leaves the rest of the list null, and what is read there is never used.
        job.source_used[i] = from != 0 || i == 0;
    }
    Instruction(Pipe::V).costs(Work::Add, 2 * job.repeats).issue<transpose>(job);
}

}  // namespace ptosim::builtins
