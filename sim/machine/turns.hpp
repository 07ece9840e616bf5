// How a core gives up the host thread.
#pragma once

#include "../report/text_report.hpp"
#include "block.hpp"

namespace ptosim::machine {

// Ends the core's block at once.
[[noreturn]] inline void halt_block(Core& core) {
    core.block.halted = true;
    if (core.fiber) core.fiber->abandon();
    // A kernel that was called without a launch has nowhere to return to.
    print_findings(core.block.run);
    std::abort();
}

inline void give_way(Core& core, Block::Pause why) {
    if (!core.fiber) return;
    core.block.pause = why;
    core.fiber->suspend();
}

// Call this before anything whose outcome depends on other blocks. It returns on the launching thread, once all
// earlier blocks have had their turn, so the outcome does not depend on how host threads were timed.
inline void meet_other_blocks(Core& core) {
    if (!core.block.admitted) give_way(core, Block::Pause::NeedsOthers);
}

// Counts work done, and now and then lets the launch stop. True if the core should now give way.
inline bool count_steps(Core& core, uint64_t steps = 1) {
    constexpr uint64_t kStepsBetweenCheckpoints = 32;
    Block& block = core.block;
    ++block.progress;
    if ((block.steps += steps) < block.next_checkpoint) return false;
    block.next_checkpoint = block.steps + kStepsBetweenCheckpoints;
    if (block.run.stop.load(std::memory_order_relaxed) != Stop::None) halt_block(core);
    if (block.on_checkpoint) block.on_checkpoint();
    return block.steps >= block.slice_end;
}

}  // namespace ptosim::machine
