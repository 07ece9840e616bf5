// Finds races in one on-chip memory.
//
// Each lane keeps its accesses in epoch order, so a new access meets only the tail that its clock has not yet seen,
// which is short in any synchronised kernel. A repeated access replaces its predecessor, which bounds the logs.
#pragma once

#include <utility>

#include "clock.hpp"
#include "races.hpp"

namespace ptosim::machine {

class AccessLog {
  public:
    template <typename Visit>
    void for_each_after(uint32_t epoch, const Strip& strip, Visit&& visit) const {
        if (strip.end <= hull_.begin || hull_.end <= strip.begin) return;
        for (size_t i = order_.size(); i-- > 0 && order_[i].epoch > epoch;) {
            const Entry& entry = order_[i];
            if (entry.begin < strip.end && strip.begin < entry.end && intersect(accesses_[entry.slot].strip, strip)) {
                visit(accesses_[entry.slot]);
            }
        }
    }

    void add(const Access& access) {
        const size_t oldest = order_.size() > kSearched ? order_.size() - kSearched : 0;
        for (size_t i = order_.size(); i-- > oldest;) {
            Entry entry = order_[i];
            if (entry.begin != access.strip.begin || !repeats(accesses_[entry.slot], access)) continue;
            for (; i + 1 < order_.size(); ++i) order_[i] = order_[i + 1];
            entry.epoch = access.epoch;
            order_.back() = entry;
            accesses_[entry.slot] = access;
            return;
        }
        if (order_.size() >= limit_) drop_repeats();
        append(access);
    }

  private:
    static constexpr size_t kSearched = 16;

    struct Entry {
        int32_t begin, end;
        uint32_t epoch, slot;
    };

    static bool repeats(const Access& a, const Access& b) { return a.strip == b.strip && a.use == b.use; }

    void append(const Access& access) {
        order_.push_back({static_cast<int32_t>(access.strip.begin), static_cast<int32_t>(access.strip.end),
                          access.epoch, static_cast<uint32_t>(accesses_.size())});
        accesses_.push_back(access);
        hull_ = {std::min(hull_.begin, access.strip.begin), std::max(hull_.end, access.strip.end)};
    }

    void drop_repeats() {
        const auto key = [](const Access& a) {
            return std::make_tuple(a.strip.begin, a.strip.end, a.strip.run, a.strip.stride, a.use);
        };
        std::map<decltype(key(accesses_[0])), uint32_t> latest;
        for (const Entry& entry : order_) latest[key(accesses_[entry.slot])] = entry.slot;
        const std::vector<Entry> order = std::exchange(order_, {});
        const std::vector<Access> accesses = std::exchange(accesses_, {});
        for (const Entry& entry : order) {
            if (latest[key(accesses[entry.slot])] == entry.slot) append(accesses[entry.slot]);
        }
        limit_ = std::max(limit_, 4 * order_.size());
    }

    std::vector<Entry> order_;
    std::vector<Access> accesses_;
    Span hull_ = {INT64_MAX, 0};
    size_t limit_ = 16 * kSearched;
};

class ChipHistory {
  public:
    // Calls `visit` with each earlier access that shares bytes with this one, conflicts with it, and is not in `seen`.
    template <typename Visit>
    void for_each_unordered(const Access& access, const Epochs& seen, Visit&& visit) const {
        scan(writes_, access, seen, visit);
        if (access.writes() || access.space == Space::L0C) scan(reads_, access, seen, visit);
    }

    void add(const Access& access) {
        Logs& logs = access.writes() ? writes_ : reads_;
        logs.used |= 1 << access.lane;
        logs.lanes[access.lane].add(access);
    }

  private:
    struct Logs {
        uint32_t used = 0;
        AccessLog lanes[kLaneCount];
    };

    template <typename Visit>
    static void scan(const Logs& logs, const Access& access, const Epochs& seen, Visit& visit) {
        for (uint32_t rest = logs.used; rest; rest &= rest - 1) {
            const int lane = __builtin_ctz(rest);
            logs.lanes[lane].for_each_after(seen[lane], access.strip, visit);
        }
    }

    Logs reads_, writes_;
};

}  // namespace ptosim::machine
