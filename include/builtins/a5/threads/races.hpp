// Finds races between threads. Their accesses since the last barrier are sorted by address and compared with
// neighbours.
#pragma once

#include <tuple>
#include <utility>

#include "../footprint.hpp"

namespace ptosim::a5 {

constexpr int kWarpLanes = 32;

class ThreadAccesses {
  public:
    void add(Site site, Use use, const void* address, size_t bytes, int thread) {
        // Past this, a race between accesses that lie far apart in time can be missed.
        constexpr size_t kMostHeld = 1 << 22;
        if (accesses_.size() == kMostHeld) check();
        accesses_.push_back({static_cast<const char*>(address), site, uint32_t(bytes), uint16_t(thread), use});
    }

    // At a barrier, and at the end.
    void check() {
        std::sort(accesses_.begin(), accesses_.end(), [](const Access& a, const Access& b) {
            return std::tie(a.begin, a.bytes, a.use, a.site.id, a.thread) <
                   std::tie(b.begin, b.bytes, b.use, b.site.id, b.thread);
        });
        const bool checks = checks_are_on();
        std::vector<const Access*> open;
        for (size_t i = 0; i < accesses_.size(); ++i) {
            const Access& access = accesses_[i];
            // Of the threads that make the very same access, the first and the last stand for all.
            if (i > 0 && i + 1 < accesses_.size() && access.repeats(accesses_[i - 1]) &&
                access.repeats(accesses_[i + 1])) {
                continue;
            }
            note(access);
            const auto is_behind = [&](const Access* other) { return other->end() <= access.begin; };
            open.erase(std::remove_if(open.begin(), open.end(), is_behind), open.end());
            for (size_t j = 0; checks && j < open.size(); ++j) judge(*open[j], access);
            open.push_back(&access);
        }
        accesses_.clear();
        footprint_.check();
    }

    int64_t gm_sectors() const { return gm_sectors_; }

  private:
    struct Access {
        const char* begin;
        Site site;
        uint32_t bytes;
        uint16_t thread;
        Use use;

        const char* end() const { return begin + bytes; }
        bool repeats(const Access& other) const {
            return begin == other.begin && bytes == other.bytes && use == other.use && site.id == other.site.id;
        }
    };

    void note(const Access& access) {
        constexpr uintptr_t kSectorBytes = 32;
        footprint_.add(access.site, access.use, {access.begin, access.end()});
        const uintptr_t sector = reinterpret_cast<uintptr_t>(access.begin) / kSectorBytes;
        if (std::exchange(last_sector_, sector) != sector && space_of(access.begin) == Space::GM) ++gm_sectors_;
    }

    static void judge(const Access& a, const Access& b) {
        if (a.thread == b.thread || (a.use == b.use && a.use != Use::Write)) return;
        const bool one_store = a.site.id == b.site.id && a.use == b.use;
        const bool one_warp = a.thread / kWarpLanes == b.thread / kWarpLanes;
        const Access &first = a.use == Use::Read ? b : a, &second = a.use == Use::Read ? a : b;
        report_race(
            one_store  ? InnerRace::OneStore
            : one_warp ? InnerRace::InWarp
                       : InnerRace::BetweenWarps,
            {first.site, first.use}, {second.site, second.use}, Range(b.begin, std::min(a.end(), b.end()) - b.begin),
            one_warp ? " in another lane of its warp, with no barrier between"
                     : " in another warp, with no barrier between",
            one_store ? "give each thread its own bytes, or use an atomic" : "put __sync_workitems() between the two");
    }

    std::vector<Access> accesses_;
    Footprint footprint_;
    uintptr_t last_sector_ = 0;
    int64_t gm_sectors_ = 0;
};

}  // namespace ptosim::a5
