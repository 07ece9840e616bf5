// Takes blocks into the launch's findings, counts and timeline.
#pragma once

#include <queue>

#include "leftovers.hpp"
#include "shared_memory.hpp"

namespace ptosim::machine {

class Accounts {
  public:
    explicit Accounts(Run& run) : run_(run), free_at_(run.launch.devices) {}

    // From here on the block reports straight to the launch.
    void admit(Block& block) {
        block.admitted = true;
        run_.findings.merge(std::move(block.own_findings));
        for (const GlobalAccess& access : std::exchange(block.global_log, {})) {
            if (run_.stop == Stop::None) run_.history.record(access);
        }
    }

    void retire(std::unique_ptr<Block> block) {
        any_halted_ |= block->halted;
        run_.output.take(block->output);
        add_to_totals(*block);
        for (const auto& core : block->cores) run_.history.end_core(core->actor);
        if (block->joined_barrier) return lingering_.push_back(std::move(block));
        if (!block->halted) check_leftovers(*block);
    }

    // Once all blocks are retired, no more signals can arrive.
    void close() {
        if (any_halted_) return;
        for (const auto& block : lingering_) check_leftovers(*block);
        for (const auto& [key, barrier] : run_.barriers) check_leftovers(run_.findings, barrier);
    }

    bool any_halted() const { return any_halted_; }

  private:
    // More blocks than cores run in waves: each starts on the cores that are free first.
    Cycles schedule(const Block& block, Cycles duration) {
        auto& free_at = free_at_[block.device()];
        Cycles start = 0;
        if (free_at.size() == run_.wave_size()) {
            start = free_at.top();
            free_at.pop();
        } else {
            for (const auto& core : block.cores) ++run_.totals.cores[static_cast<int>(core->identity.kind)];
        }
        free_at.push(start + duration);
        return start;
    }

    void add_to_totals(Block& block) {
        Totals& totals = run_.totals;
        Cycles duration = 0;
        for (const auto& core : block.cores) {
            const CoreKind kind = core->identity.kind;
            totals.loaded_by[static_cast<int>(kind)] += core->loaded;
            for (const PipeState& pipe : core->pipes) {
                duration = std::max({duration, pipe.free_at, pipe.done_at});
                totals.busy[static_cast<int>(kind)][index_of(pipe.pipe)] += pipe.busy;
            }
            for (const auto& [site, counted] : core->sites) {
                for (const int use : {0, 1}) {
                    if (counted.arrays[use]) totals.arrays_by_site[site][use] |= counted.arrays[use];
                }
                if (counted.waited > 0 || run_.has(PTOSIM_SITES)) {
                    totals.sites[{reinterpret_cast<uintptr_t>(site), kind}].merge(counted);
                }
            }
        }
        const Cycles start = schedule(block, duration);
        totals.cycles = std::max(totals.cycles, start + duration);
        for (ArrayUse& use : block.counts.arrays) use.distinct_by_block = use.distinct(use.loaded);
        totals.counts.merge(block.counts);
        if (run_.has(PTOSIM_TRACE_SAMPLE)) {
            if (duration <= longest_) return;
            longest_ = duration;
            totals.trace.clear();
            totals.trace_complete = true;
        }
        totals.trace_complete &= block.trace_complete;
        for (TraceEvent& event : block.trace) {
            event.start += start;
            event.end += start;
            event.complete += start;
            totals.trace.push_back(std::move(event));
        }
    }

    Run& run_;
    std::vector<std::priority_queue<Cycles, std::vector<Cycles>, std::greater<Cycles>>> free_at_;  // by device
    std::vector<std::unique_ptr<Block>> lingering_;
    Cycles longest_ = -1;
    bool any_halted_ = false;
};

}  // namespace ptosim::machine
