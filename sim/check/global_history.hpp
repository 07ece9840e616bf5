// Finds races in global memory, between pipes, cores, blocks and devices alike.
#pragma once

#include <deque>

#include "../memory/arrays.hpp"
#include "digest.hpp"
#include "races.hpp"
#include "scalar_caches.hpp"
#include "strip_index.hpp"

namespace ptosim::machine {

// Accesses of one kind to one region. They are indexed only once something could conflict with them, so that an array
// which is only read costs next to nothing.
class AccessSet {
  public:
    void add(const Access& access) {
        if (unindexed_.size() == kMostUnindexed) index();
        unindexed_.push_back(access);
    }

    // Calls `visit` with each access that shares bytes with `strip`. With `replace`, forgets those on the same bytes.
    template <typename Visit>
    void for_each_meeting(const Strip& strip, bool replace, Visit&& visit) {
        index();
        indexed_.for_each_meeting(strip, [&](const Strip& found, const std::vector<Access>& accesses) {
            for (const Access& access : accesses) visit(access);
            return !(replace && found == strip);
        });
    }

  private:
    static constexpr size_t kMostUnindexed = 1 << 19;
    static constexpr size_t kSearched = 256;

    void index() {
        for (const Access& access : unindexed_) {
            const Strip& strip = access.strip;
            if (indexed_.has_group_for(strip)) {
                remember(indexed_[strip], access);
                continue;
            }
            for (int64_t row = 0; row < strip.count; ++row) {
                remember(indexed_[Strip::contiguous(strip.row(row).begin, strip.run)], access);
            }
        }
        unindexed_.clear();
    }

    // Of a lane's accesses to one strip, only the last is needed.
    static void remember(std::vector<Access>& accesses, const Access& access) {
        const auto last = accesses.rbegin() + std::min(accesses.size(), kSearched);
        const auto earlier = std::find_if(accesses.rbegin(), last, [&](const Access& other) {
            return other.actor.block == access.actor.block && other.lane == access.lane;
        });
        (earlier != last ? *earlier : accesses.emplace_back()) = access;
    }

    std::deque<Access> unindexed_;
    StripIndex<std::vector<Access>> indexed_;
};

class GlobalHistory {
  public:
    GlobalHistory(const Arrays& arrays, Findings& findings)
        : arrays_(arrays), findings_(findings), regions_(arrays.regions().size()) {}

    // Accesses must arrive in an order that agrees with their clocks.
    void record(const GlobalAccess& next) {
        if (next.kind == GlobalAccess::Kind::Flush) return caches_.flush(next);
        if (next.kind == GlobalAccess::Kind::Fence) return caches_.fence(next);
        Region& region = regions_[next.region];
        const Access& access = next.access;
        const bool stores = access.use == Use::Write;
        bool raced = false, raced_with_store = false;
        const auto check = [&](const Access& earlier) {
            if (next.follows(earlier)) {
                if (access.use == Use::Read) check_coherence(earlier, access, next);
                return;
            }
            const Rule* rule = race_rule(earlier, access);
            if (!rule) return;
            const bool both_store = stores && earlier.use == Use::Write && !earlier.actor.same_core(access.actor);
            raced = true;
            raced_with_store |= both_store;
            report(both_store && store_equal_bytes(earlier, next) ? rules::kEqualBytes : *rule, earlier, access,
                   next.region);
        };
        // A scalar store leaves the tile stores under it on record, to be held against its line.
        region.writes.for_each_meeting(access.strip, stores && !access.cached, check);
        if (access.use != Use::Read) region.reads.for_each_meeting(access.strip, stores, check);
        if (access.use != Use::AtomicWrite)
            region.atomics.for_each_meeting(access.strip, stores && !access.cached, check);
        if (stores && access.cached) {
            record_cache_lines(next, raced_with_store, raced);
        } else if (access.writes() && !raced) {
            check_against_cached_lines(next);
        }
        (stores ? region.writes : access.use == Use::Read ? region.reads : region.atomics).add(access);
        if (access.cached) caches_.fill(next);
    }

    void end_core(const Actor& core) { caches_.forget_lines(core); }

  private:
    struct Region {
        AccessSet reads, writes, atomics, cache_lines;
    };

    // Stores that overlap in part were equal if memory still agrees with both.
    bool store_equal_bytes(const Access& earlier, const GlobalAccess& next) const {
        if (earlier.strip == next.access.strip) return earlier.digest == next.access.digest;
        const auto still_holds = [&](const Access& store) {
            return Digest().add(store.strip.shifted(arrays_.regions()[next.region].span.begin)).value() == store.digest;
        };
        return still_holds(earlier) && still_holds(next.access);
    }

    // `write` is ordered before `next`, but no flag, barrier or signal touches a scalar cache. `later` is the access
    // of `next`, widened to whole lines if it is a scalar store.
    void check_coherence(const Access& write, const Access& later, const GlobalAccess& next) {
        if (write.cached && later.cached && write.actor.same_core(later.actor)) return;
        if (write.cached && caches_.is_unflushed(write, later.strip, next)) {
            report(rules::kUnflushedStore, write, later, next.region);
        } else if (const Access* fill = later.cached ? caches_.stale_fill(write, later.strip, next) : nullptr) {
            if (Finding* finding = report(rules::kStaleLine, write, later, next.region)) {
                finding->parties.push_back({fill->origin, fill->actor, "brings the line into the cache"});
            }
        } else if (write.cached && caches_.is_unfenced(write, later.strip, next)) {
            report(rules::kUnfencedStore, write, later, next.region);
        }
    }

    void check_against_cached_lines(const GlobalAccess& next) {
        regions_[next.region].cache_lines.for_each_meeting(next.access.strip, false, [&](const Access& lines) {
            if (next.follows(lines)) return check_coherence(lines, next.access, next);
            report(rules::kMixedStores, lines, next.access, next.region);
        });
    }

    void check_against_tile_stores(const GlobalAccess& next, const Access& lines) {
        const auto check = [&](const Access& earlier) {
            if (earlier.cached) return;
            if (next.follows(earlier)) return check_coherence(earlier, lines, next);
            report(rules::kMixedStores, earlier, lines, next.region);
        };
        regions_[next.region].writes.for_each_meeting(lines.strip, false, check);
        regions_[next.region].atomics.for_each_meeting(lines.strip, false, check);
    }

    void record_cache_lines(const GlobalAccess& next, bool already_reported, bool raced) {
        AccessSet& cache_lines = regions_[next.region].cache_lines;
        const Strip& stored = next.access.strip;
        const bool keeps_phase = stored.stride % kCacheLineBytes == 0;
        Access lines = next.access;
        for (int64_t index = 0; index < (keeps_phase ? 1 : stored.count); ++index) {
            const auto [begin, end] = whole_lines(stored.row(index));
            lines.strip = Strip::strided(begin, end - begin, keeps_phase ? stored.count : 1, stored.stride);
            cache_lines.for_each_meeting(lines.strip, true, [&](const Access& earlier) {
                if (next.follows(earlier)) return check_coherence(earlier, lines, next);
                if (std::exchange(already_reported, true)) return;
                report(rules::kCacheLine, earlier, lines, next.region);
            });
            if (!raced) check_against_tile_stores(next, lines);
            cache_lines.add(lines);
        }
    }

    Finding* report(const Rule& rule, const Access& earlier, const Access& later, int region) {
        const int64_t base = arrays_.regions()[region].span.begin;
        return report_race(findings_, rule, earlier, later, [&](const Access& access, Span bytes) {
            const Array& array = arrays_[arrays_.nearest({base + bytes.begin, base + bytes.end})];
            const int64_t shift = base - array.span.begin;
            return Place{Space::GM, array.name, access.address + shift, {bytes.begin + shift, bytes.end + shift}};
        });
    }

    const Arrays& arrays_;
    Findings& findings_;
    std::vector<Region> regions_;
    ScalarCaches caches_;
};

}  // namespace ptosim::machine
