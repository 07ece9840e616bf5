// What each core's scalar cache holds of GM. It is write-back and not coherent, and tile transfers bypass it.
// Simulated stores reach memory at once, so this only finds where a device could differ. No line is ever evicted.
#pragma once

#include <map>
#include <unordered_map>

#include "access.hpp"
#include "clock.hpp"

namespace ptosim::machine {

struct GlobalAccess {
    Access access;
    Clock seen;
    int region;
    // A flush is of the line in `access`, or of all lines if that is empty. A fence waits for the write-backs so far.
    enum class Kind : uint8_t { Access, Flush, Fence } kind = Kind::Access;

    bool follows(const Access& earlier) const {
        return seen.has_seen(access.actor.block, earlier.actor.block, earlier.lane, earlier.epoch);
    }
};

// Lines are counted from the region's start, which a device aligns and the host may not.
inline Span whole_lines(Span bytes) {
    constexpr int64_t kLine = kCacheLineBytes;
    return {bytes.begin & -kLine, (bytes.end + kLine - 1) & -kLine};
}

class ScalarCaches {
  public:
    void fill(const GlobalAccess& next) {
        Cache& cache = caches_[key_of(next.access.actor)];
        std::shared_ptr<const GlobalAccess> shared;
        for_each_line(next.access.strip, next.access.strip, [&](int64_t address) {
            Line& line = cache.lines[{next.region, address}];
            if (!line.fill) line.fill = shared ? shared : (shared = std::make_shared<GlobalAccess>(next));
            line.dirty |= next.access.writes();
        });
    }

    void flush(const GlobalAccess& dcci) {
        Cache& cache = caches_[key_of(dcci.access.actor)];
        const Strip& strip = dcci.access.strip;
        const auto [first, last] = strip.run ? cache.lines.equal_range({dcci.region, strip.begin})
                                             : std::pair(cache.lines.begin(), cache.lines.end());
        for (auto line = first; line != last; ++line) {
            if (line->second.dirty) cache.write_backs[line->first].push_back(dcci.access.epoch);
        }
        cache.lines.erase(first, last);
    }

    void fence(const GlobalAccess& dsb) { caches_[key_of(dsb.access.actor)].fences.push_back(dsb.access.epoch); }

    // Only a block's write-backs matter once it has ended.
    void forget_lines(const Actor& core) {
        const auto found = caches_.find(key_of(core));
        if (found == caches_.end()) return;
        found->second.lines.clear();
        if (found->second.write_backs.empty()) caches_.erase(found);
    }

    // Whether `next` can come before the write-back of a line that `bytes` share with the scalar `store`.
    bool is_unflushed(const Access& store, const Strip& bytes, const GlobalAccess& next) {
        bool unflushed = false;
        for_each_line(store.strip, bytes, [&](int64_t address) { unflushed |= is_unflushed_at(store, address, next); });
        return unflushed;
    }

    // The same for the fence after those write-backs.
    bool is_unfenced(const Access& store, const Strip& bytes, const GlobalAccess& next) {
        const std::vector<uint32_t>& fences = caches_[key_of(store.actor)].fences;
        bool unfenced = false;
        for_each_line(store.strip, bytes, [&](int64_t address) {
            unfenced |= !has_seen(next, store, first_after(fences, write_back(store, {next.region, address})));
        });
        return unfenced;
    }

    // The access that fetched a line of `bytes` into the cache of `next` before `write` had reached memory, or null.
    const Access* stale_fill(const Access& write, const Strip& bytes, const GlobalAccess& next) {
        const auto& lines = caches_[key_of(next.access.actor)].lines;
        const Access* stale = nullptr;
        for_each_line(bytes, write.strip, [&](int64_t address) {
            const auto line = lines.find({next.region, address});
            if (line == lines.end() || stale) return;
            const GlobalAccess& fill = *line->second.fill;
            if (!fill.follows(write) || (write.cached && is_unflushed_at(write, address, fill))) stale = &fill.access;
        });
        return stale;
    }

  private:
    using Address = std::pair<int, int64_t>;  // a region, and a line's first byte in it

    struct Line {
        std::shared_ptr<const GlobalAccess> fill;
        bool dirty = false;
    };
    struct Cache {
        std::map<Address, Line> lines;
        std::map<Address, std::vector<uint32_t>> write_backs;  // epochs of the scalar unit
        std::vector<uint32_t> fences;
    };

    static uint64_t key_of(const Actor& core) { return uint64_t{core.block} * 4 + static_cast<int>(core.seat); }

    static constexpr uint32_t kNever = UINT32_MAX;

    static uint32_t first_after(const std::vector<uint32_t>& epochs, uint32_t epoch) {
        const auto found = std::upper_bound(epochs.begin(), epochs.end(), epoch);
        return found == epochs.end() ? kNever : *found;
    }
    static bool has_seen(const GlobalAccess& next, const Access& store, uint32_t epoch) {
        return next.seen.has_seen(next.access.actor.block, store.actor.block, store.lane, epoch);
    }
    uint32_t write_back(const Access& store, Address address) {
        const auto& write_backs = caches_[key_of(store.actor)].write_backs;
        const auto line = write_backs.find(address);
        return line == write_backs.end() ? kNever : first_after(line->second, store.epoch);
    }
    bool is_unflushed_at(const Access& store, int64_t address, const GlobalAccess& next) {
        return !has_seen(next, store, write_back(store, {next.region, address}));
    }

    // Visits each line in which the two share bytes.
    template <typename Visit>
    static void for_each_line(const Strip& one, const Strip& other, Visit&& visit) {
        const Strip &outer = one.count <= other.count ? one : other, &inner = one.count <= other.count ? other : one;
        for (int64_t index = 0, done = 0; index < outer.count; ++index) {
            const Span shared = inner.within(outer.row(index));
            if (shared.empty()) continue;
            for (int64_t line = std::max(done, whole_lines(shared).begin); line < shared.end; line += kCacheLineBytes) {
                const Span part = {std::max(line, shared.begin), std::min(line + kCacheLineBytes, shared.end)};
                if (inner.within(part).empty()) continue;
                visit(line);
                done = line + kCacheLineBytes;
            }
        }
    }

    std::unordered_map<uint64_t, Cache> caches_;
};

}  // namespace ptosim::machine
