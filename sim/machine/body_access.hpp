// Accesses that the running instruction's body declares as it goes, because their place depends on data.
#pragma once

#include "../check/bounds.hpp"
#include "../check/ordering.hpp"
#include "journaling.hpp"
#include "signal_words.hpp"
#include "trace.hpp"
#include "turns.hpp"
#include "work_time.hpp"

namespace ptosim::machine {

inline bool touch_from_body(Core& core, const Range& range, Use use, const void* stored = nullptr) {
    const Operand operand(range);
    const int64_t smallest = smallest_extent(operand), start = host_address(range.base);
    if (smallest <= 0) return smallest == 0;
    if (use == Use::AtomicWrite || use == Use::Signal) meet_other_blocks(core);
    const std::optional<Home> home = find_home(core, start, bounds_of(operand), use);
    if (!home) return false;
    Block& block = core.block;
    PipeState& pipe = *core.running_pipe;
    if (block.run.journal) journal_lone_access(core, range, use, *home);
    for_each_strip(range, [&](const Strip& strip) {
        Access access = access_by(core, pipe, core.origin(), use);
        access.strip = strip.shifted(-home->base);
        access.address = start - home->base;
        count_bytes(*core.running->totals, use, home->memory == kNotOnChip, strip.bytes());
        if (home->memory == kNotOnChip) count_traffic(core, home->array, strip, use);
        if (block.is_tracing) {
            trace_access(block.run, block.trace.back(), use, home->memory, home->array, access.strip);
        }
        if (use == Use::Signal) return publish(core, pipe, strip, pipe.done_at);
        if (!block.run.checks) return;
        if (home->memory == kNotOnChip) {
            access.digest = stored ? Digest().add(Strip::contiguous(host_address(stored), range.bytes)).value()
                                   : unknown_digest(core);
            access.cached = pipe.pipe == Pipe::S;
            return order_in_gm(core, pipe, home->array, access);
        }
        order_on_chip(core, pipe, home->memory, access);
        if (use != Use::Read && !block.running_taint) block.chip->shadow(home->memory).clear(access.strip);
    });
    return true;
}

}  // namespace ptosim::machine
