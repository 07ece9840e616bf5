// Runs the cores of one block in turn.
#pragma once

#include <signal.h>

#include "scalar_access.hpp"

namespace ptosim::machine {

inline void run_core() {
    Core& core = *running_core;
    core.fiber->entered();
    const ptosim_launch& launch = core.block.run.launch;
    try {
        core.depth = 0;
        core.entry(launch.arguments ? launch.arguments[core.block.device()] : nullptr);
        core.depth = 1;
        core.scalar().free_at = drain(core);
        for (size_t i = 0; i < core.final_checks.size(); ++i) {
            core.call = core.final_checks[i].second;
            core.final_checks[i].first();
        }
        core.finished = true;
    } catch (const std::bad_alloc&) {
        core.block.run.stop = Stop::OutOfMemory;
    } catch (...) {
        core.depth = 1;
        report(core, rules::kSignal, "the kernel threw a C++ exception");
    }
    core.block.halted = !core.finished;
    ++core.block.progress;
    core.fiber->abandon();
}

inline std::string describe_crash(const Core& core) {
    const Block& block = core.block;
    const uintptr_t address = reinterpret_cast<uintptr_t>(block.fault_address);
    switch (block.signal) {
        case SIGFPE:
            return "the kernel divided an integer by zero, or the lowest integer by -1";
        case SIGABRT:
            return "the kernel aborted";
        case SIGILL:
        case SIGTRAP:
            return "the kernel ran into a trap or an illegal instruction";
        default:
            if (core.stack_bottom - address <= Stack::kGuardBytes) return "the kernel overflowed its stack";
            return formatted("the kernel used the invalid address 0x%zx", address);
    }
}

inline void word_time_limit(Finding& finding, const Run& run) {
    finding.message = formatted("the kernel was still running after %g s", run.launch.time_limit);
    finding.cure = "look for a loop that never ends, or raise the time limit";
}

// Words what ended the block from outside, which a signal handler cannot do.
inline void report_halt(Core& core) {
    Block& block = core.block;
    const bool timed_out = !block.signal && block.run.stop == Stop::TimeLimit;
    if (!block.signal && !timed_out) return;
    const Pipe pipe = core.active_pipe();
    const bool in_kernel = block.fault_caller.return_address;
    const Origin here =
        in_kernel ? Origin{registered_site(core, block.fault_caller), "the kernel", 0, 0} : core.origin();
    // Every thread that was running is stopped, but the time limit is one finding.
    Finding* finding =
        block.findings().count(timed_out ? rules::kTimeLimit : rules::kSignal, timed_out ? nullptr : here.site);
    if (!finding) return;
    if (timed_out) {
        word_time_limit(*finding, block.run);
    } else {
        finding->message = describe_crash(core);
    }
    finding->parties = {{here, core.on(pipe), "was here"}};
    if (in_kernel && core.call.site) finding->parties.push_back({core.call, core.actor, "was its last call"});
}

inline void resume(Core& core) {
    if (!core.fiber) {
        core.depth = 1;
        core.fiber.emplace(run_core);
        core.stack_bottom = core.fiber->stack_bottom();
        core.code = core.block.run.code_of(core.entry);
    }
    Core* const outer = std::exchange(running_core, &core);
    core.fiber->resume();
    running_core = outer;
    if (core.block.halted) report_halt(core);
    if (core.finished) core.fiber.reset();
}

// What a block that has ended no longer needs.
inline void end_block(Block& block) {
    block.ended = true;
    if (block.run.journal) block.run.journal->end_step();
    for (const auto& core : block.cores) core->fiber.reset();
    for (auto& history : block.histories) history.reset();
    block.chip.reset();
}

// Runs the block until it ends, is stuck, or should let other blocks run. True if it got anywhere.
inline bool run_block(Block& block) {
    constexpr uint64_t kSliceSteps = 1 << 14;
    // A block that runs alone for this long may be spinning on another, or filling its log.
    constexpr uint64_t kMostStepsAlone = 1 << 21, kMostLoggedAlone = 1 << 16;

    const uint64_t progress_at_start = block.progress;
    const size_t core_count = block.cores.size();
    for (size_t idle = 0; idle < core_count && !block.halted;) {
        Core& core = *block.cores[block.turn];
        const uint64_t progress_before = block.progress;
        // A core that stopped to meet other blocks goes on exactly as if it had not.
        if (std::exchange(block.pause, Block::Pause::Blocked) != Block::Pause::NeedsOthers) {
            block.slice_end = block.steps + kSliceSteps;
        }
        if (!core.finished) resume(core);
        if (block.pause == Block::Pause::NeedsOthers) return true;

        block.turn = (block.turn + 1) % core_count;
        const bool slice_over = block.pause == Block::Pause::SliceOver;
        idle = block.progress == progress_before && !slice_over ? idle + 1 : 0;
        if (slice_over &&
            (block.admitted || block.steps > kMostStepsAlone || block.global_log.size() > kMostLoggedAlone)) {
            return true;
        }
    }
    const bool finished =
        std::all_of(block.cores.begin(), block.cores.end(), [](const auto& core) { return core->finished; });
    // A block that has not met the others is waiting for nothing that they could give it.
    if (!finished && !block.halted && !block.admitted) {
        report_deadlock({&block});
        block.halted = true;
    }
    if (finished || block.halted) end_block(block);
    return block.progress != progress_at_start || block.ended;
}

}  // namespace ptosim::machine
