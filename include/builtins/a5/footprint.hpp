// Sums the small accesses of a scope or of threads, call by call, into the few strided ranges that the machine checks.
#pragma once

#include <algorithm>
#include <vector>

#include "../../../sim/composite.hpp"

namespace ptosim::a5 {

struct Span {
    const char *begin, *end;

    int64_t bytes() const { return end - begin; }
};

class Footprint {
  public:
    void add(Site site, Use use, Span span) {
        std::vector<Span>& spans = spans_of(site, use);
        if (!spans.empty() && spans.back().begin <= span.begin && span.begin <= spans.back().end) {
            spans.back().end = std::max(spans.back().end, span.end);
        } else {
            spans.push_back(span);
        }
    }

    // Has the machine order all that was added against the other pipes and cores, and forgets it.
    void check() {
        for (const bool writing : {false, true}) {
            for (Call& call : calls_) {
                if ((call.use != Use::Read) != writing) continue;
                act_as(call.site);
                merge(call.spans);
                check_strided(call.spans, call.use);
            }
        }
        clear();
    }

    void clear() { calls_.clear(); }

  private:
    struct Call {
        Site site;
        Use use;
        std::vector<Span> spans;
    };

    // A loop comes back to its calls in turn, so the search starts at the last one.
    std::vector<Span>& spans_of(Site site, Use use) {
        for (size_t tried = 0; tried < calls_.size(); ++tried, ++recent_) {
            if (recent_ >= calls_.size()) recent_ = 0;
            if (calls_[recent_].site.id == site.id && calls_[recent_].use == use) return calls_[recent_].spans;
        }
        return calls_.emplace_back(Call{site, use, {}}).spans;
    }

    static void merge(std::vector<Span>& spans) {
        const auto by_start = [](Span a, Span b) { return a.begin < b.begin; };
        if (!std::is_sorted(spans.begin(), spans.end(), by_start)) std::sort(spans.begin(), spans.end(), by_start);
        size_t last = 0;
        for (const Span span : spans) {
            if (span.begin > spans[last].end) spans[++last] = span;
            spans[last].end = std::max(spans[last].end, span.end);
        }
        spans.resize(last + 1);
    }

    static void check_strided(const std::vector<Span>& spans, Use use) {
        constexpr size_t kLeastRegular = 3;  // any two addresses have a stride, which says nothing
        for (size_t first = 0, count; first < spans.size(); first += count) {
            const Span head = spans[first];
            const int64_t stride = first + 1 < spans.size() ? spans[first + 1].begin - head.begin : 0;
            for (count = 1; first + count < spans.size(); ++count) {
                const Span next = spans[first + count];
                if (next.bytes() != head.bytes() || next.begin - spans[first + count - 1].begin != stride) break;
            }
            if (count < kLeastRegular) count = 1;
            check_order(Range(head.begin, head.bytes()).times(int64_t(count), stride), use);
        }
    }

    std::vector<Call> calls_;
    size_t recent_ = 0;
};

}  // namespace ptosim::a5
