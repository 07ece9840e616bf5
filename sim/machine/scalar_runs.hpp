// Scalar accesses are checked for races in batches: those from one site that form a strip count as one access.
// That is exact, because a batch ends before anything else can happen on the core or to it.
#pragma once

#include "../check/bounds.hpp"
#include "../check/ordering.hpp"
#include "../check/unset_locals.hpp"
#include "trace.hpp"

namespace ptosim::machine {

inline void check_scalar_run(Core& core, const ScalarRun& run) {
    PipeState& scalar = core.scalar();
    scalar.seen.local[scalar.lane] = ++scalar.epoch;
    Access access = access_by(core, scalar, run.origin, run.use);
    access.strip = run.strip;
    access.address = run.strip.begin;

    Op op;
    op.origin = run.origin;
    if (TraceEvent* event = trace_event(core, Pipe::S, op, scalar.free_at, scalar.free_at)) {
        trace_access(core.block.run, *event, run.use, run.memory, run.array, run.strip);
    }
    if (!core.block.run.checks) return;
    if (run.use == Use::Write) check_for_unset_locals(core, run);
    if (run.memory != kNotOnChip) return order_on_chip(core, scalar, run.memory, access);
    access.cached = true;
    if (run.use == Use::Write && has_several_cores(core.block.run)) access.digest = Digest().add(run.strip).value();
    order_in_gm(core, scalar, run.array, access);
}

inline void flush_scalar_runs(Core& core) {
    constexpr int64_t kLeastRegular = 4;  // any two addresses have a stride, which says nothing
    if (core.scalar_run_count == 0) return;
    if (core.block.run.journal) core.block.run.journal->end_step();  // the last store has happened by now
    for (int i = 0; i < core.scalar_run_count; ++i) {
        ScalarRun& run = core.scalar_runs[i];
        const Strip whole = run.strip;
        const int64_t parts = whole.count < kLeastRegular ? whole.count : 1;
        for (int64_t part = 0; part < parts; ++part, ++run.origin.execution) {
            if (parts > 1) run.strip = Strip::contiguous(whole.row(part).begin, whole.run);
            check_scalar_run(core, run);
        }
    }
    core.scalar_run_count = 0;
}

inline void complete_write_backs(Core& core) {
    if (!std::exchange(core.is_writing_back, false)) return;
    flush_scalar_runs(core);
    PipeState& scalar = core.scalar();
    scalar.seen.local[scalar.lane] = ++scalar.epoch;
    record_in_gm(core.block, {access_by(core, scalar, core.call, Use::Write), {}, 0, GlobalAccess::Kind::Fence});
}

// Grows `strip` by `bytes` if the two still form a strip.
inline bool extend(Strip& strip, Span bytes) {
    const int64_t size = bytes.end - bytes.begin;
    if (strip.count == 1 && bytes.begin <= strip.end && strip.begin <= bytes.end) {
        const int64_t begin = std::min(strip.begin, bytes.begin);
        strip = Strip::contiguous(begin, std::max(strip.end, bytes.end) - begin);
        return true;
    }
    const int64_t stride = bytes.begin - (strip.end - strip.run);
    if (size != strip.run || stride <= size || (strip.count > 1 && stride != strip.stride)) return false;
    strip = Strip::strided(strip.begin, size, strip.count + 1, stride);
    return true;
}

inline void add_scalar_access(Core& core, const Home& home, Span bytes, Use use) {
    for (int i = core.scalar_run_count; i-- > 0;) {
        ScalarRun& run = core.scalar_runs[i];
        if (run.origin.site != core.call.site || run.use != use || run.memory != home.memory ||
            run.array != home.array) {
            continue;
        }
        if (extend(run.strip, bytes)) return;
        break;
    }
    if (core.scalar_run_count == Core::kScalarRuns) flush_scalar_runs(core);
    core.scalar_runs[core.scalar_run_count++] = {Strip::contiguous(bytes.begin, bytes.end - bytes.begin), use,
                                                 home.memory, home.array, core.call};
}

}  // namespace ptosim::machine
