// The state of one launch.
#pragma once

#include <time.h>

#include <atomic>
#include <functional>

#include "../check/global_history.hpp"
#include "../host/modules.hpp"
#include "../report/journal.hpp"
#include "../report/output.hpp"
#include "channel.hpp"
#include "statistics.hpp"

namespace ptosim::machine {

inline double seconds_now() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

enum class Stop : uint8_t { None, TimeLimit, Interrupt, OutOfMemory };

// What the instructions that signalled one word of GM have published.
struct SignalWord {
    std::shared_ptr<const WideClock> clock;
    Cycles arrival = 0;
};

struct Run {
    static constexpr uint64_t kMostTraceEvents = 1 << 20, kMostSampledEvents = 1 << 13;

    explicit Run(const ptosim_launch& of_launch)
        : launch(of_launch), costs(Costs::overridden(arch, launch.costs ? launch.costs : "")), arrays(launch) {
        totals.counts.arrays.resize(arrays.count());
    }

    bool has(ptosim_option option) const { return launch.options & option; }
    uint32_t block_count() const { return launch.blocks * launch.devices; }
    // How many blocks of one device are resident at once.
    uint32_t wave_size() const {
        return static_cast<uint32_t>(launch.cube || launch.unified ? costs.cube_cores : costs.vector_cores);
    }
    // From the host's request until the cores run, which takes longer the more of them there are.
    double launch_microseconds() const {
        return costs.launch_microseconds +
               costs.all_cores_microseconds * std::min(launch.blocks, wave_size()) / wave_size();
    }
    Span code_of(ptosim_entry entry) const { return entry == launch.vector ? vector_code : other_code; }

    // Fixed for the launch.
    const ptosim_launch launch;
    const Arch arch = static_cast<Arch>(launch.arch);
    const bool checks = !has(PTOSIM_NO_CHECKS);
    const bool mixed = launch.cube && launch.vector;
    const Costs costs;
    const Arrays arrays;
    const Span vector_code = segment_at(reinterpret_cast<intptr_t>(launch.vector)).span;
    const Span other_code = segment_at(reinterpret_cast<intptr_t>(launch.cube ? launch.cube : launch.unified)).span;
    const double started = seconds_now();

    // Shared by the host threads.
    std::atomic<Stop> stop{Stop::None};
    std::atomic<uint64_t> trace_events{0};

    // Only for the launching thread, which runs all blocks that meet one another.
    Findings findings;
    GlobalHistory history{arrays, findings};
    Totals totals;
    Output output;
    const std::unique_ptr<Journal> journal = launch.journal ? std::make_unique<Journal>(*launch.journal) : nullptr;
    std::map<std::tuple<uint32_t, CoreKind, int>, Rendezvous> barriers;  // by device, kind of core and id
    std::map<int64_t, SignalWord> signal_words;
};

}  // namespace ptosim::machine
