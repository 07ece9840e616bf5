// Moves bytes, and the marks of never-written bytes, between UB and registers.
// Bytes outside UB are skipped here. They are reported once it is known whether they matter.
#pragma once

#include "trace.hpp"

namespace ptosim::a5 {

// The bit in UB that bit `i` of a predicate is loaded from.
inline int predicate_source(const Step& step, int i) {
    return Dist(step.variant) == Dist::DIST_US ? i / 2 : Dist(step.variant) == Dist::DIST_DS ? 2 * i : i;
}

// Returns the number of bytes. A byte counts as written if its first bit is, since a tail leaves the others undefined.
inline int pack_predicate(const Step& step, const Value& predicate, Value& packed) {
    const int stride = Dist(step.variant) == Dist::DIST_PK ? 2 : 1, bytes = kRegisterBytes / 8 / stride;
    std::memset(packed.bytes, 0, bytes);
    for (int i = 0; i < 8 * bytes; ++i) packed.bytes[i / 8] |= (predicate.bytes[i * stride] & 1) << i % 8;
    for (int i = 0; i < bytes; ++i) packed.garbage.add_lane(i, predicate.garbage.has(8 * i * stride));
    return bytes;
}

struct Ub {
    char* start;
    bool checks;

    static bool holds(int64_t address, int64_t bytes) { return 0 <= address && address + bytes <= kUbBytes; }

    void load(int64_t address, const LaneMap* map, Value& result) const {
        const int reach = map ? map->reach : kRegisterBytes;
        const uint8_t* source = reinterpret_cast<const uint8_t*>(start) + address;
        uint8_t edge[2 * kRegisterBytes];
        if (!holds(address, reach)) {
            for (int i = 0; i < reach; ++i) edge[i] = holds(address + i, 1) ? source[i] : 0xff;
            source = edge;
        }
        const WideSet garbage = unwritten(address, reach);
        if (map) {
            map->apply(source, result.bytes);
        } else {
            std::memcpy(result.bytes, source, kRegisterBytes);
        }
        result.garbage = map ? map->results_of(garbage) : garbage.halves[0];
    }

    void load_predicate(const Step& step, Value& result) const {
        Value image;
        load(step.address, nullptr, image);
        for (int i = 0; i < kRegisterBytes; ++i) {
            const int bit = predicate_source(step, i);
            result.bytes[i] = image.bytes[bit / 8] >> bit % 8 & 1;
            result.garbage.add_lane(i, image.garbage.has(bit / 8));
        }
    }

    void load_lane(int64_t address, int bytes, Value& result, int byte) const {
        std::memcpy(result.bytes + byte, start + address, bytes);
        if (checks) result.garbage.add_lane(byte, unwritten_bits(start + address) & ByteSet::ones(bytes));
    }

    // Where the predicate is in `doubt`, so is what UB holds afterwards.
    void store(Site site, int64_t address, const Value& value, const ByteSet& active, const ByteSet& doubt) const {
        const ByteSet garbage = (value.garbage & active) | doubt;
        active.for_each_run([&](int begin, int end) {
            if (holds(address + begin, end - begin))
                store_run(site, address + begin, value, begin, end - begin, garbage);
        });
    }

    void store_run(Site site, int64_t address, const Value& value, int byte, int bytes, const ByteSet& garbage) const {
        std::memcpy(start + address, value.bytes + byte, bytes);
        if (!checks) return;
        set_written(start + address, bytes, true);
        if (!garbage.any()) return;
        act_as(site);
        (garbage & ByteSet::first(byte + bytes) & ~ByteSet::first(byte)).for_each_run([&](int begin, int end) {
            set_written(start + address + begin - byte, end - begin, false);
        });
    }

  private:
    WideSet unwritten(int64_t address, int bytes) const {
        WideSet set;
        if (!checks || !holds(address, 0)) return set;
        for (int i = 0; i < bytes; i += 64) {
            const uint64_t inside = bytes - i >= 64 ? ~uint64_t{0} : (uint64_t{1} << (bytes - i)) - 1;
            set.halves[i / kRegisterBytes].words[i / 64 % 4] = unwritten_bits(start + address + i) & inside;
        }
        return set;
    }
};

}  // namespace ptosim::a5
