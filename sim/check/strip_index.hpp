// A map from strips to values that finds the strips which share bytes with a given one.
//
// Column blocks of one matrix interleave, so bounding intervals would make every block of a band meet every other.
// Strips are therefore grouped by stride and size, and each group is ordered by band of rows and then by column.
#pragma once

#include <map>
#include <tuple>

#include "../memory/strip.hpp"

namespace ptosim::machine {

template <typename Value>
class StripIndex {
  public:
    // Each query visits every group, so a caller should add a strip run by run if this is false.
    bool has_group_for(const Strip& strip) const {
        return strip.count == 1 || groups_.size() < kMostGroups || groups_.count(shape_of(strip));
    }

    Value& operator[](const Strip& strip) {
        const Shape shape = shape_of(strip);
        Group& group = groups_[shape];
        group.longest_run = std::max(group.longest_run, strip.run);
        const Key key = {strip.begin / shape.pitch / shape.rows, strip.begin % shape.pitch, strip.begin, strip.run,
                         strip.count};
        return group.cells.try_emplace(group.cells.end(), key)->second;
    }

    // Calls visit(strip, value), which returns whether to keep the entry.
    template <typename Visit>
    void for_each_meeting(const Strip& query, Visit&& visit) {
        for (auto& [shape, group] : groups_) {
            const int64_t pitch = shape.pitch, reach = group.longest_run - 1;
            const Span bands = {(query.begin / pitch - shape.rows) / shape.rows,
                                (query.end - 1) / pitch / shape.rows + 1};
            const bool keeps_columns = pitch != kOneRow && query.stride % pitch == 0;
            const int64_t width = keeps_columns ? query.run : query.end - query.begin;
            const Span columns = {query.begin % pitch - reach, query.begin % pitch + width};
            if (columns.end - columns.begin >= pitch) {
                search(shape, group, bands, {0, pitch}, query, visit);
                continue;
            }
            search(shape, group, bands, columns, query, visit);
            // Runs may wrap round the end of a row.
            const int64_t wrap = columns.begin < 0 ? pitch : columns.end > pitch ? -pitch : 0;
            if (wrap && pitch != kOneRow) {
                search(shape, group, bands, {columns.begin + wrap, columns.end + wrap}, query, visit);
            }
        }
    }

  private:
    static constexpr size_t kMostGroups = 24;
    static constexpr int64_t kOneRow = int64_t{1} << 61;  // the pitch of contiguous strips

    struct Shape {
        int64_t pitch, run, rows;

        bool operator<(const Shape& other) const {
            return std::tie(pitch, run, rows) < std::tie(other.pitch, other.run, other.rows);
        }
    };
    struct Key {
        int64_t band, column, begin, run, count;

        bool operator<(const Key& other) const {
            if (band != other.band) return band < other.band;
            if (column != other.column) return column < other.column;
            return std::tie(begin, run, count) < std::tie(other.begin, other.run, other.count);
        }
    };
    struct Group {
        int64_t longest_run = 0;
        std::map<Key, Value> cells;
    };

    static Shape shape_of(const Strip& strip) {
        return {strip.count == 1 ? kOneRow : strip.stride, power_above(strip.run), power_above(strip.count)};
    }
    static int64_t power_above(int64_t value) {
        return value == 1 ? 1 : int64_t{1} << (64 - __builtin_clzll(value - 1));
    }

    template <typename Visit>
    static void search(const Shape& shape, Group& group, Span bands, Span columns, const Strip& query, Visit& visit) {
        const auto first_in = [&](int64_t band) { return group.cells.lower_bound({band, columns.begin, -1, 0, 0}); };
        auto cell = first_in(std::max<int64_t>(bands.begin, 0));
        while (cell != group.cells.end() && cell->first.band < bands.end) {
            const Key& key = cell->first;
            if (key.column < columns.begin) {
                cell = first_in(key.band);
            } else if (key.column >= columns.end) {
                if (key.band + 1 == bands.end) return;
                cell = first_in(key.band + 1);
            } else {
                const Strip strip = Strip::strided(key.begin, key.run, key.count, key.count == 1 ? 0 : shape.pitch);
                const bool keep = !intersect(strip, query) || visit(strip, cell->second);
                cell = keep ? std::next(cell) : group.cells.erase(cell);
            }
        }
    }

    std::map<Shape, Group> groups_;
};

}  // namespace ptosim::machine
