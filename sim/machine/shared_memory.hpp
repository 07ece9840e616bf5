// What it costs that all cores share L2 and the memory behind it. Blocks are timed alone, as if L2 held everything and
// served only them; a launch then takes at least as long as each shared level needs for its traffic.
#pragma once

#include "run.hpp"

namespace ptosim::machine {

inline double l2_bytes(const Run& run) { return run.costs.l2_mebibytes * (1 << 20) * run.launch.devices; }

// What cube and vector cores hand each other is used while it is still in L2, and few of its bytes need go further.
inline bool stays_in_l2(const Run& run, const ArrayUse& use) {
    return use.is_handed_over() && use.distinct(use.stored) < l2_bytes(run) / 2;
}

// The bytes that loads fetch from behind L2, which is cold when a launch starts.
inline double load_misses(const Run& run) {
    const double waves = std::max(1.0, static_cast<double>(run.launch.blocks) / run.wave_size());
    double distinct = 0, again = 0;
    for (const ArrayUse& use : run.totals.counts.arrays) {
        const double own = use.distinct(use.loaded);
        if (own == 0 || stays_in_l2(run, use)) continue;
        // Blocks that run together and load the same bytes miss only once.
        const double sharers = std::max(1.0, use.distinct_by_block / own / waves);
        distinct += own;
        again += std::max(0.0, use.loaded / sharers - own);
    }
    const double room = l2_bytes(run);
    return distinct + (distinct > room ? again * (1 - room / distinct) : 0);
}

inline void share_memory(Run& run) {
    Totals& totals = run.totals;
    Traffic& traffic = totals.traffic;
    double written_back = 0;
    for (const ArrayUse& use : totals.counts.arrays) {
        traffic.loaded += use.loaded;
        traffic.stored += use.stored;
        if (!stays_in_l2(run, use)) written_back += use.distinct(use.stored);
    }
    const double misses = load_misses(run), memory_rate = run.costs.memory_bandwidth * run.launch.devices;
    traffic.behind_l2 = misses + written_back;
    traffic.core_cycles = totals.cycles;
    traffic.l2_cycles = std::max(traffic.loaded, traffic.stored) / (run.costs.l2_bandwidth * run.launch.devices);
    traffic.memory_cycles = traffic.behind_l2 / memory_rate;

    // A load that misses holds its pipe for its share of the memory's time instead.
    for (int kind = 0; kind < 3 && misses > 0; ++kind) {
        if (totals.cores[kind] == 0) continue;
        Cycles& busy = totals.busy[kind][index_of(Pipe::MTE2)];
        const double missing = std::min(1.0, misses / traffic.loaded);
        const Cycles longer = missing * (totals.loaded_by[kind] / memory_rate * totals.cores[kind] - busy);
        if (longer > 0) traffic.memory_cycles = std::max(traffic.memory_cycles, (busy += longer) / totals.cores[kind]);
    }
    totals.cycles = std::max({totals.cycles, traffic.l2_cycles, traffic.memory_cycles});
}

}  // namespace ptosim::machine
