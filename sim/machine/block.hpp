// The state of one block: its cores, their memories, and what it has to tell the launch.
#pragma once

#include "../check/chip_history.hpp"
#include "../memory/chip.hpp"
#include "core.hpp"
#include "run.hpp"

namespace ptosim::machine {

// Why some bytes are garbage.
struct TaintSource {
    Origin origin;
    Actor actor;
    Use use;  // Read: they were never written when this read them. Tmp or Scratch: this overwrote them
};

// Some bytes of an operand of the running instruction.
struct Piece {
    Strip strip;  // addresses on chip, host addresses in GM
    const Operand* operand;
    int memory;  // or kNotOnChip
    int array;
};

struct Block {
    // Why the running core last gave up the host thread.
    enum class Pause : uint8_t { Blocked, SliceOver, NeedsOthers };

    Block(Run& of_run, uint32_t number) : run(of_run), id(number), chip(Pool<Chip>::take()) {
        chip->power_on();
        counts.arrays.resize(run.arrays.count());
        const ptosim_launch& launch = run.launch;
        if (launch.unified) add_core(Seat::Unified, CoreKind::Unified, launch.unified);
        if (launch.cube) add_core(Seat::Cube, CoreKind::Cube, launch.cube);
        if (launch.vector) add_core(Seat::Vector0, CoreKind::Vector, launch.vector);
        if (run.mixed) add_core(Seat::Vector1, CoreKind::Vector, launch.vector);
    }

    uint32_t device() const { return id % run.launch.devices; }
    uint32_t index() const { return id / run.launch.devices; }
    Core* core_at(Seat seat) const {
        for (const auto& core : cores) {
            if (core->seat == seat) return core.get();
        }
        return nullptr;
    }
    ChipHistory& history(int memory) {
        if (!histories[memory]) histories[memory] = std::make_unique<ChipHistory>();
        return *histories[memory];
    }
    // Until a block is admitted it runs alone, perhaps on a helper thread, and keeps its findings to itself.
    Findings& findings() { return admitted ? run.findings : own_findings; }

    Run& run;
    const uint32_t id;
    Pool<Chip>::Lease chip;
    std::vector<std::unique_ptr<Core>> cores;
    std::map<std::tuple<int, int, int>, Rendezvous> rendezvous;
    Storage storage;

    // Scheduling.
    bool admitted = false, ended = false, halted = false;
    bool joined_barrier = false;  // other blocks may still deliver to its counters
    size_t turn = 0;
    Pause pause = Pause::Blocked;
    uint64_t steps = 0, next_checkpoint = 0, slice_end = 0;
    uint64_t progress = 0;
    std::function<void()> on_checkpoint;
    int signal = 0;  // that ended it, with the address and instruction at fault
    const void* fault_address = nullptr;
    Caller fault_caller = {};

    // Checking.
    Findings own_findings;
    std::unique_ptr<ChipHistory> histories[kMemoryCount];
    std::vector<GlobalAccess> global_log;
    std::vector<TaintSource> taints;
    std::vector<Piece> pieces;
    std::vector<uint32_t> streamed_epochs;
    Shadow::Taint running_taint = Shadow::kUntouched;  // set while the running instruction's own code moves garbage
    Span static_data = {0, 0};                         // the last module segment that the kernel used

    Counts counts;
    std::vector<TraceEvent> trace;
    bool is_tracing = false;  // the last event of the trace is the running one
    bool trace_complete = true;
    Output output;

  private:
    void add_core(Seat seat, CoreKind kind, ptosim_entry entry) {
        const bool paired = run.mixed && kind == CoreKind::Vector;
        const Identity identity = {run.arch,
                                   kind,
                                   static_cast<int32_t>(index()),
                                   static_cast<int32_t>(run.launch.blocks),
                                   seat == Seat::Vector1,
                                   paired ? 2 : 1,
                                   static_cast<int32_t>(device()),
                                   static_cast<int32_t>(run.launch.devices),
                                   run.mixed};
        Core& core = *cores.emplace_back(std::make_unique<Core>(*this, seat, identity));
        core.entry = entry;
        core.actor = {id, seat, Pipe::S};
        core.random = Random(scrambled(run.launch.schedule_seed) + id * 4 + static_cast<int>(seat));
    }
};

// Reports a fault that has one party. `describe` words it, and is called only the first time.
template <typename Describe>
void report(Core& core, const Rule& rule, const Origin& origin, Pipe pipe, Describe&& describe) {
    Finding* finding = core.block.findings().count(rule, origin.site);
    if (!finding) return;
    finding->parties = {{origin, core.on(pipe), "runs"}};
    describe(*finding);
}

// The same against whatever the core is doing now.
inline void report(Core& core, const Rule& rule, const std::string& message, const char* cure = "") {
    report(core, rule, core.origin(), core.active_pipe(), [&](Finding& finding) {
        finding.message = message;
        finding.cure = cure;
    });
}

}  // namespace ptosim::machine
