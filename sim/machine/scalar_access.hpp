// Loads and stores by the scalar program: GetValue and SetValue, and the plain `p[i]` that the compiler's hooks see.
#pragma once

#include "core_sync.hpp"
#include "observed_access.hpp"

namespace ptosim::machine {

// The access follows at once, so the scalar program waits for the pipe to get there. That gives it no order.
inline void access_in_order_of(Core& core, Pipe pipe, const Range& bytes, Use use) {
    Instruction access(pipe);
    use == Use::Read ? access.reads(bytes, Flow::Address) : access.fills(bytes);
    issue_instruction(core, access.costs(Work::Add, 0, 0), nullptr, 0);
    stall_until(core, [&] { return core[pipe].queue.empty(); });
}

// The access itself follows at once and cannot be skipped, so one that is out of bounds ends the block.
inline void perform_scalar_access(Core& core, int64_t start, int64_t size, Use use) {
    if (count_steps(core)) end_slice(core);
    Block& block = core.block;
    const std::optional<Home> home = find_home(core, start, {start, start + size}, use);
    if (!home) halt_block(core);
    const bool in_gm = home->memory == kNotOnChip;
    if (!in_gm && core.scalar_accesses_on != Pipe::S) {
        return access_in_order_of(core, core.scalar_accesses_on, Range(reinterpret_cast<void*>(start), size), use);
    }
    const Span bytes = {start - home->base, start - home->base + size};
    add_scalar_access(core, *home, bytes, use);
    if (block.run.journal) {
        block.run.journal->begin_step();
        journal_lone_access(core, Range(reinterpret_cast<const void*>(start), size), use, *home);
    }

    const Cycles cost = in_gm ? block.run.costs.scalar_gm : block.run.costs.scalar_ub;
    core.scalar().free_at += cost;
    core.scalar().busy += cost;
    core.call_totals->busy += cost;
    count_bytes(*core.call_totals, use, in_gm, size);

    if (!block.run.checks) return;
    if (use == Use::Read) core.loaded_unset_pattern |= has_unset_pattern(reinterpret_cast<const char*>(start), size);
    if (in_gm) return;
    Shadow& shadow = block.chip->shadow(home->memory);
    if (use != Use::Read) {
        shadow.clear(bytes);
    } else if (shadow.has_garbage(bytes)) {
        report_garbage(core, home->memory, bytes.begin, Strip::contiguous(bytes.begin, size),
                       "hands them to the scalar program");
    }
}

// `address` 0 stands for the whole cache.
inline void perform_cache_flush(Core& core, int64_t address) {
    constexpr uint64_t kStepsOfAPoll = 256;
    flush_scalar_runs(core);
    const Arrays& arrays = core.block.run.arrays;
    const int array = address ? arrays.holding({address, address + 1}) : -1;
    if (core.has_cached_lines && (!address || array >= 0)) {
        PipeState& scalar = core.scalar();
        scalar.seen.local[scalar.lane] = ++scalar.epoch;
        GlobalAccess dcci = {access_by(core, scalar, core.call, Use::Write), {}, 0, GlobalAccess::Kind::Flush};
        if (address) {
            dcci.region = arrays[array].region;
            const int64_t offset = address - arrays.regions()[dcci.region].span.begin;
            dcci.access.strip = Strip::contiguous(whole_lines({offset, offset}).begin, kCacheLineBytes);
        }
        core.has_cached_lines = address != 0;
        core.is_writing_back = true;
        record_in_gm(core.block, std::move(dcci));
    }
    if (count_steps(core, kStepsOfAPoll)) end_slice(core);
}

// Whether an address that is neither on chip nor in an array is still the kernel's to use: its static data, what the
// machine has lent it, or what a C++ launcher's callable has captured.
inline bool is_program_data(Core& core, int64_t address) {
    constexpr size_t kLauncherStackBytes = 1 << 20;
    Block& block = core.block;
    const auto lies_in = [&](const void* start, size_t bytes) {
        return static_cast<uint64_t>(address - host_address(start)) < bytes;
    };
    // The launch's state lies on the launcher's stack, below its callers' frames.
    if (lies_in(&block.run, kLauncherStackBytes) || lies_in(&core.identity, sizeof core.identity)) return true;
    if (core.storage.holds(address) || block.storage.holds(address)) return true;
    if (address < block.static_data.begin || block.static_data.end <= address) {
        block.static_data = segment_at(address).span;
    }
    return !block.static_data.empty();
}

__attribute__((noinline)) inline void watch_access(Core& core, int64_t start, int64_t size, Use use, Caller caller) {
    Block& block = core.block;
    ++core.depth;
    if (core.unwatched_bytes == 0) {
        block.fault_caller = caller;
        halt_block(core);
    }
    const bool on_chip = block.chip->memory_at(start) != kNotOnChip;
    const bool in_array =
        !on_chip && block.run.arrays.declared() && block.run.arrays.holding({start, start + size}) >= 0;
    const bool is_watched = on_chip || in_array || !is_program_data(core, start);
    if (is_watched && core.observer) {
        observe_access(core, start, size, use, caller);
    } else if (is_watched) {
        begin_call(core, use == Use::Read ? "a scalar load" : "a scalar store", caller);
        if (!on_chip && 0 <= start && start < capacity(core.identity.arch, Space::UB)) {
            report(core, rules::kRawAddress,
                   formatted("%s goes through a null pointer, or one cast from the number %d", core.call.name,
                             static_cast<int>(start)),
                   "to reach an on-chip address, TASSIGN it to a tile and use the tile's data()");
            halt_block(core);
        }
        perform_scalar_access(core, start, size, use);
    }
    --core.depth;
}

// Called for nearly every load and store of an instrumented kernel, and most are on its own stack.
__attribute__((always_inline)) inline void on_kernel_access(uintptr_t address, size_t size, Use use, Caller caller) {
    Core* core = running_core;
    if (!core || core->depth || address - core->stack_bottom < core->unwatched_bytes || size == 0) return;
    watch_access(*core, static_cast<int64_t>(address), static_cast<int64_t>(size), use, caller);
}

}  // namespace ptosim::machine
