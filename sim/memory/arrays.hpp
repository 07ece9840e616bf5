// The arrays that make up a launch's global memory.
#pragma once

#include <cstring>
#include <memory>
#include <mutex>
#include <vector>

#include "../abi.hpp"
#include "footprint.hpp"

namespace ptosim::machine {

struct Array {
    const char* name;
    Span span;
    bool read_only;
    int region;  // arrays that share bytes share a region, which is what races are sought in
};

// What a launch asked of one array.
struct ArrayUse {
    uint64_t loads = 0, stores = 0;
    Span wanted = {INT64_MAX, INT64_MIN};
    double loaded = 0, stored = 0;         // bytes, in whole granules
    double distinct_by_block = 0;          // the sum over blocks of the distinct bytes that each loaded
    uint8_t loaded_by = 0, stored_by = 0;  // a bit for each kind of core

    // One kind of core loads what the other stores.
    bool is_handed_over() const { return (loaded_by & 1 && stored_by & 2) || (loaded_by & 2 && stored_by & 1); }
    // At most this many of the bytes that were moved are different ones.
    double distinct(double moved) const {
        return wanted.empty() ? 0 : std::min<double>(moved, wanted.end - wanted.begin);
    }

    void merge(const ArrayUse& other) {
        loaded_by |= other.loaded_by;
        stored_by |= other.stored_by;
        loaded += other.loaded;
        stored += other.stored;
        distinct_by_block += other.distinct_by_block;
        loads += other.loads;
        stores += other.stores;
        wanted = {std::min(wanted.begin, other.wanted.begin), std::max(wanted.end, other.wanted.end)};
    }
};

class Arrays {
  public:
    struct Region {
        Span span;
        bool read_only;
    };

    explicit Arrays(const ptosim_launch& launch)
        : declared_(launch.arrays != nullptr), backups_(declared_ ? launch.backups : nullptr) {
        if (!declared_) arrays_.push_back({"", {0, int64_t{1} << 57}, false, 0});
        for (uint32_t i = 0; declared_ && i < launch.array_count; ++i) {
            const ptosim_array& array = launch.arrays[i];
            const int64_t begin = host_address(array.base);
            arrays_.push_back({array.name ? array.name : "",
                               {begin, begin + static_cast<int64_t>(array.bytes)},
                               array.read_only != 0,
                               0});
        }
        group_into_regions();
        if (backups_) backed_up_ = std::make_unique<std::once_flag[]>(regions_.size());
    }

    bool declared() const { return declared_; }
    int count() const { return static_cast<int>(arrays_.size()); }
    const Array& operator[](int index) const { return arrays_[index]; }
    const std::vector<Region>& regions() const { return regions_; }

    // The array that holds all of `span`, a writable one if there is a choice, or -1.
    int holding(Span span) const {
        int found = -1;
        for (int i = 0; i < count(); ++i) {
            if (span.begin < arrays_[i].span.begin || arrays_[i].span.end < span.end) continue;
            if (!arrays_[i].read_only) return i;
            if (found < 0) found = i;
        }
        return found;
    }

    // The array that a stray access most likely came from, or -1. Overruns are far more common than underruns.
    int nearest(Span span) const {
        constexpr int64_t kUnderrunPenalty = 16;
        int best = -1;
        __int128 best_distance = 0;
        for (int i = 0; i < count(); ++i) {
            const Span array = arrays_[i].span;
            const __int128 distance = span.begin < array.begin ? __int128{array.begin - span.begin} * kUnderrunPenalty
                                                               : std::max<int64_t>(0, span.begin - array.end + 1);
            if (best < 0 || distance < best_distance) best = i, best_distance = distance;
        }
        return best;
    }

    // Whether two of these, one bit each, lie so close that an access to one could have been meant for the other.
    bool has_neighbours(uint64_t set) const {
        constexpr int64_t kNear = 128 << 20;
        for (; set; set &= set - 1) {
            const Array& one = arrays_[__builtin_ctzll(set)];
            for (uint64_t rest = set & (set - 1); rest; rest &= rest - 1) {
                const Array& other = arrays_[__builtin_ctzll(rest)];
                const int64_t gap = std::max(one.span.begin - other.span.end, other.span.begin - one.span.end);
                if (one.region != other.region && gap < kNear) return true;
            }
        }
        return false;
    }

    // Call this before each store. Arrays that share bytes are copied together.
    void back_up(int index) const {
        if (!backups_) return;
        std::call_once(backed_up_[arrays_[index].region], [&] {
            for (int i = 0; i < count(); ++i) {
                const Span span = arrays_[i].span;
                if (arrays_[i].region != arrays_[index].region || span.empty()) continue;
                std::memcpy(backups_[i], reinterpret_cast<const void*>(span.begin), span.end - span.begin);
            }
        });
    }

  private:
    void group_into_regions() {
        std::vector<Array*> by_address;
        for (Array& array : arrays_) by_address.push_back(&array);
        std::sort(by_address.begin(), by_address.end(),
                  [](Array* a, Array* b) { return a->span.begin < b->span.begin; });
        for (Array* array : by_address) {
            if (regions_.empty() || regions_.back().span.end <= array->span.begin) {
                regions_.push_back({array->span, true});
            }
            regions_.back().span.end = std::max(regions_.back().span.end, array->span.end);
            regions_.back().read_only &= array->read_only;
            array->region = static_cast<int>(regions_.size()) - 1;
        }
    }

    bool declared_;
    void* const* backups_;
    std::unique_ptr<std::once_flag[]> backed_up_;
    std::vector<Array> arrays_;
    std::vector<Region> regions_;
};

}  // namespace ptosim::machine
