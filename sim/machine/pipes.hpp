// Pipes as queues. An op runs at once if its pipe is free, and is stored only behind a wait or under a seeded schedule.
#pragma once

#include "deadlock.hpp"
#include "scalar_runs.hpp"
#include "sets_and_waits.hpp"
#include "work.hpp"

namespace ptosim::machine {

inline bool is_ready(const Op& op) { return op.type != OpType::Wait || op.channel->has_delivered(op.ticket); }
inline bool is_seeded(const Core& core) { return core.block.run.launch.schedule_seed != 0; }

// `scalar_clock` is what the scalar program had seen when it issued the op.
inline void perform(Core& core, PipeState& pipe, const Op& op, const Clock& scalar_clock) {
    pipe.seen.local.join(scalar_clock.local);
    if (scalar_clock.remote != pipe.scalar_remote) {
        pipe.scalar_remote = scalar_clock.remote;
        pipe.seen.join_remote(pipe.scalar_remote);
    }
    ++pipe.epoch;
    ++core.block.progress;
    if (pipe.in_order) pipe.seen.local[pipe.lane] = pipe.epoch;
    switch (op.type) {
        case OpType::Work:
            return perform_work(core, pipe, op);
        case OpType::Set:
            return perform_set(core, pipe, op);
        case OpType::Wait:
            return perform_wait(core, pipe, op);
        case OpType::Barrier:
            return perform_barrier(core, pipe, op);
    }
}

inline bool can_advance(const PipeState& pipe) { return !pipe.queue.empty() && is_ready(pipe.queue.front().op); }

inline void advance(Core& core, PipeState& pipe) {
    const QueuedOp& head = pipe.queue.front();
    perform(core, pipe, head.op, head.scalar_clock);
    pipe.queue.pop();
    --core.queued;
}

// Runs a few ops of one pipe, picked at random. False if none can move.
inline bool advance_at_random(Core& core) {
    PipeState* movable[kPipeCount];
    int count = 0;
    for (PipeState& pipe : core.pipes) {
        if (can_advance(pipe)) movable[count++] = &pipe;
    }
    if (count == 0) return false;
    PipeState& pipe = *movable[core.random.below(count)];
    for (uint64_t burst = uint64_t{1} << core.random.below(6); burst > 0 && can_advance(pipe); --burst) {
        advance(core, pipe);
    }
    return true;
}

inline void advance_all(Core& core) {
    for (size_t before = 0; core.queued && core.queued != before;) {
        before = core.queued;
        for (PipeState& pipe : core.pipes) {
            while (can_advance(pipe)) advance(core, pipe);
        }
    }
}

// Stops the scalar program, while the pipes and the other cores go on.
template <typename Done>
void stall_until(Core& core, Done&& done) {
    while (!done()) {
        if (!is_seeded(core)) {
            advance_all(core);
            if (done()) return;
        } else if (advance_at_random(core)) {
            continue;
        }
        if (!core.fiber) {
            report_deadlock({&core.block});
            halt_block(core);
        }
        give_way(core, Block::Pause::Blocked);
    }
}

// Lets the core's pipes catch up and other cores run, since the scalar program may be spinning on what they do.
inline void end_slice(Core& core) {
    flush_scalar_runs(core);
    advance_all(core);
    give_way(core, Block::Pause::SliceOver);
    advance_all(core);
}

inline void enqueue(Core& core, PipeState& pipe, const Op& op) {
    // The device's queues are far shorter. This one only has to keep a runaway kernel from filling the host's memory.
    constexpr size_t kQueueLength = 1 << 14;
    stall_until(core, [&] { return pipe.queue.size() < kQueueLength; });
    QueuedOp& queued = pipe.queue.push();
    ++core.queued;
    queued.op = op;
    queued.scalar_clock = core.scalar().seen;
    if (op.type != OpType::Work) return;
    if (!queued.instruction) queued.instruction = std::make_unique<Instruction>(pipe.pipe);
    *queued.instruction = *op.instruction;
    queued.arguments.resize(op.argument_bytes / sizeof(AlignedBytes) + 1);
    if (op.argument_bytes) std::memcpy(queued.arguments.data(), op.arguments, op.argument_bytes);
    queued.op.instruction = queued.instruction.get();
    queued.op.arguments = queued.arguments.data();
}

inline void begin_issue(Core& core, Op& op) {
    if (core.observer) {
        report(core, rules::of_instruction(Fault::Unsupported, Grade::Error), op.origin, Pipe::V,
               [&](Finding& finding) { finding.message = formatted("a thread cannot call %s", op.origin.name); });
        halt_block(core);
    }
    flush_scalar_runs(core);
    if (count_steps(core)) end_slice(core);
    op.issued_at = core.scalar().free_at += core.block.run.costs.issue;
}

inline void dispatch(Core& core, Pipe to, Op& op) {
    begin_issue(core, op);
    PipeState& pipe = core[to];
    if (to == Pipe::S) {
        core.awaited = &op;
        stall_until(core, [&] { return is_ready(op); });
        core.awaited = nullptr;
    } else if (is_seeded(core)) {
        enqueue(core, pipe, op);
        // From nearly eager to wholly lazy, by seed.
        const uint64_t patience = uint64_t{2} << scrambled(core.block.run.launch.schedule_seed) % 4 * 3;
        if (core.random.below(patience) == 0) advance_at_random(core);
        if (core.block.cores.size() > 1 && core.random.below(4 * patience) == 0) {
            give_way(core, Block::Pause::SliceOver);
        }
        return;
    } else if (!pipe.queue.empty() || !is_ready(op)) {
        return enqueue(core, pipe, op);
    }
    perform(core, pipe, op, core.scalar().seen);
    if (op.type == OpType::Set && !is_seeded(core)) advance_all(core);
}

// Waits for every pipe, and orders all that follows after their work. Returns when that is.
inline Cycles drain(Core& core) {
    flush_scalar_runs(core);
    complete_write_backs(core);
    stall_until(core, [&] { return core.queued == 0; });
    Cycles done = 0;
    for (const PipeState& pipe : core.pipes) {
        if (pipe.lane == kNoLane) continue;
        core.scalar().seen.join(completed(core, pipe));
        done = std::max({done, pipe.free_at, pipe.done_at});
    }
    return done;
}

}  // namespace ptosim::machine
