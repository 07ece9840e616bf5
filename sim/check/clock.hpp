// Vector clocks. Each pipe of each core has a lane, and numbers its work with epochs from 1.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "../support/text.hpp"

namespace ptosim::machine {

constexpr int kLaneCount = 16;
constexpr int kNoLane = -1;

// A vector core's scalar unit has a second lane, the next one, which only flags carry: it tells a scalar write that
// was flagged from one that merely came earlier in the program.
inline int lane_of(Seat seat, Pipe pipe) {
    static constexpr int8_t kLanes[4][7] = {// S, V, M, MTE1, MTE2, MTE3, FIX
                                            {0, -1, 1, 2, 3, 4, 5},
                                            {6, 8, -1, -1, 9, 10, -1},
                                            {11, 13, -1, -1, 14, 15, -1},
                                            {6, 8, 1, 2, 3, 4, 5}};
    if (pipe >= Pipe::All && pipe != Pipe::FIX) return kNoLane;
    return kLanes[static_cast<int>(seat)][pipe == Pipe::FIX ? 6 : static_cast<int>(pipe)];
}

struct Epochs {
    uint32_t lanes[kLaneCount] = {};

    uint32_t& operator[](int lane) { return lanes[lane]; }
    uint32_t operator[](int lane) const { return lanes[lane]; }

    void join(Epochs other) {
        for (int lane = 0; lane < kLaneCount; ++lane) {
            lanes[lane] = lanes[lane] < other[lane] ? other[lane] : lanes[lane];
        }
    }
    bool covers(const Epochs& other) const {
        bool behind = false;
        for (int lane = 0; lane < kLaneCount; ++lane) behind |= lanes[lane] < other[lane];
        return !behind;
    }
};

// What is known of any number of blocks. Most launches never make one.
class WideClock {
  public:
    const Epochs* find(uint32_t block) const {
        const size_t place = place_of(block);
        return place < entries_.size() && entries_[place].block == block ? &entries_[place].epochs : nullptr;
    }
    void join(uint32_t block, const Epochs& epochs) {
        const size_t place = place_of(block);
        if (!find(block)) entries_.insert(entries_.begin() + place, {block, {}});
        entries_[place].epochs.join(epochs);
    }
    void join(const WideClock& other) {
        for (const Entry& entry : other.entries_) join(entry.block, entry.epochs);
    }
    bool covers(const WideClock& other) const {
        return std::all_of(other.entries_.begin(), other.entries_.end(), [&](const Entry& entry) {
            const Epochs* known = find(entry.block);
            return known && known->covers(entry.epochs);
        });
    }

  private:
    struct Entry {
        uint32_t block;
        Epochs epochs;
    };

    size_t place_of(uint32_t block) const {
        if (block < entries_.size() && entries_[block].block == block) return block;
        const auto before = [](const Entry& entry, uint32_t wanted) { return entry.block < wanted; };
        return std::lower_bound(entries_.begin(), entries_.end(), block, before) - entries_.begin();
    }

    std::vector<Entry> entries_;
};

// The work that is complete, as seen from somewhere in one block.
struct Clock {
    Epochs local;
    std::shared_ptr<const WideClock> remote;

    void join(const Clock& other) {
        local.join(other.local);
        if (other.remote) join_remote(other.remote);
    }

    void join_remote(const std::shared_ptr<const WideClock>& other) {
        if (remote == other) return;
        if (!remote || other->covers(*remote)) {
            remote = other;
        } else if (!remote->covers(*other)) {
            auto both = std::make_shared<WideClock>(*remote);
            both->join(*other);
            remote = std::move(both);
        }
    }

    void export_to(WideClock& wide, uint32_t own_block) const {
        if (remote) wide.join(*remote);
        wide.join(own_block, local);
    }
    static Clock imported(const std::shared_ptr<const WideClock>& wide, uint32_t own_block) {
        const Epochs* own = wide->find(own_block);
        return {own ? *own : Epochs{}, wide};
    }

    bool has_seen(uint32_t own_block, uint32_t block, int lane, uint32_t epoch) const {
        const Epochs* epochs = block == own_block ? &local : remote ? remote->find(block) : nullptr;
        return epochs && (*epochs)[lane] >= epoch;
    }
};

}  // namespace ptosim::machine
