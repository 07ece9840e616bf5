// Findings, with repeats of one fault folded into a count.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "access.hpp"
#include "rules.hpp"

namespace ptosim::machine {

// Bytes of a memory, or of an array counted from its start.
struct Place {
    Space space = Space::GM;
    const char* array = "";
    int64_t address = 0;
    Span bytes = {0, 0};

    std::string text() const {
        const std::string name = *array ? formatted("'%s'", array) : label(space);
        return "bytes " + std::to_string(bytes.begin) + " to " + std::to_string(bytes.end) + " of " + name;
    }
};

struct Party {
    Origin origin;
    Actor actor;
    std::string action;
    Place place = {};

    bool is_access() const { return !place.bytes.empty(); }
};

struct Finding {
    Rule rule;
    uint64_t count;
    std::string message, cure;
    std::vector<Party> parties;
};

class Findings {
  public:
    // Counts one more fault of `rule` between two sites. Only the first time does it return the finding, to be worded.
    __attribute__((cold)) Finding* count(const Rule& rule, const void* site, const void* other_site = nullptr) {
        const auto a = reinterpret_cast<uintptr_t>(site), b = reinterpret_cast<uintptr_t>(other_site);
        return count({std::min(a, b), std::max(a, b), rule.name, rule.kind, rule.grade}, rule, 1);
    }

    void merge(Findings&& other) {
        for (size_t i = 0; i < other.all_.size(); ++i) {
            Finding& finding = other.all_[i];
            if (Finding* added = count(other.keys_[i], finding.rule, finding.count)) *added = std::move(finding);
        }
        other = {};
    }

    const std::vector<Finding>& all() const { return all_; }

  private:
    using Key = std::tuple<uintptr_t, uintptr_t, std::string_view, Fault, Grade>;

    Finding* count(const Key& key, const Rule& rule, uint64_t times) {
        const auto [entry, is_new] = index_.try_emplace(key, all_.size());
        if (!is_new) {
            all_[entry->second].count += times;
            return nullptr;
        }
        keys_.push_back(key);
        all_.push_back({rule, times, {}, {}, {}});
        return &all_.back();
    }

    std::map<Key, size_t> index_;
    std::vector<Key> keys_;
    std::vector<Finding> all_;
};

}  // namespace ptosim::machine
