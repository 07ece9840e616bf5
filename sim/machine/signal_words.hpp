// Order that is carried by words of GM, which one core signals and another polls.
#pragma once

#include "block.hpp"

namespace ptosim::machine {

constexpr int64_t kSignalWordBytes = 4;

// The clock of a pipe once all its work so far is complete.
inline Clock completed(const Core& core, const PipeState& pipe) {
    Clock clock = pipe.seen;
    clock.local[pipe.lane] = pipe.epoch;
    if (pipe.pipe == Pipe::S && core.seat != Seat::Cube) clock.local[pipe.lane + 1] = pipe.epoch;
    return clock;
}

inline void publish(Core& core, const PipeState& pipe, const Strip& words, Cycles at) {
    Run& run = core.block.run;
    auto published = std::make_shared<WideClock>();
    completed(core, pipe).export_to(*published, core.block.id);
    for (int64_t index = 0; index < words.count; ++index) {
        for (int64_t address = words.row(index).begin; address < words.row(index).end; address += kSignalWordBytes) {
            SignalWord& word = run.signal_words[address];
            Clock both = {{}, word.clock};
            both.join_remote(published);
            word = {both.remote, std::max(word.arrival, at + run.costs.cross_core_latency)};
        }
    }
}

// Orders the scalar program after whatever was published in `words`.
inline void acquire(Core& core, const Strip& words) {
    const auto& signal_words = core.block.run.signal_words;
    PipeState& scalar = core.scalar();
    for (auto word = signal_words.lower_bound(words.begin); word != signal_words.end() && word->first < words.end;
         ++word) {
        if (words.within({word->first, word->first + kSignalWordBytes}).empty()) continue;
        scalar.seen.join(Clock::imported(word->second.clock, core.block.id));
        scalar.free_at = std::max(scalar.free_at, word->second.arrival);
    }
}

}  // namespace ptosim::machine
