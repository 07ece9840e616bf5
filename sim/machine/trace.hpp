// Records the timeline.
#pragma once

#include "block.hpp"

namespace ptosim::machine {

__attribute__((noinline)) inline TraceEvent* add_trace_event(Core& core, Pipe pipe, const Op& op, Cycles start,
                                                             Cycles end) {
    Run& run = core.block.run;
    core.block.is_tracing = run.has(PTOSIM_TRACE_SAMPLE) ? core.trace_events++ < Run::kMostSampledEvents
                                                         : run.trace_events++ < Run::kMostTraceEvents;
    core.block.trace_complete &= core.block.is_tracing;
    if (!core.block.is_tracing) return nullptr;
    std::string channel = op.channel ? op.channel->name() : "";
    if (op.rendezvous) channel = op.rendezvous->counter().name();
    core.block.trace.push_back({op.type, op.library, op.origin, core.on(pipe), start, end, std::move(channel), {}});
    return &core.block.trace.back();
}

// Null unless the launch wants a trace and it has room.
inline TraceEvent* trace_event(Core& core, Pipe pipe, const Op& op, Cycles start, Cycles end) {
    return core.block.run.has(PTOSIM_TRACE) ? add_trace_event(core, pipe, op, start, end) : nullptr;
}

inline void trace_access(const Run& run, TraceEvent& event, Use use, int memory, int array, const Strip& strip) {
    if (memory != kNotOnChip) return event.accesses.push_back({use, space_of_memory(memory), "", strip});
    event.accesses.push_back({use, Space::GM, run.arrays[array].name, strip.shifted(-run.arrays[array].span.begin)});
}

}  // namespace ptosim::machine
