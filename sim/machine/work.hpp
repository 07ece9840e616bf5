// Runs one instruction on its pipe: checks it, computes it and times it.
#pragma once

#include <cmath>

#include "../check/garbage_flow.hpp"
#include "../check/ordering.hpp"
#include "../check/overlap.hpp"
#include "signal_words.hpp"
#include "stale_reads.hpp"
#include "trace.hpp"
#include "turns.hpp"

namespace ptosim::machine {

// What an instruction's cost depends on.
struct Extent {
    int64_t largest_operand = 0;
    int64_t source_bytes = 0, result_bytes = 0;
    Space from = Space::GM, to = Space::GM;
    bool touches_gm = false, ragged = false;
};

inline void count_bytes(SiteTotals& totals, Use use, bool in_gm, int64_t bytes) {
    (use == Use::Read ? totals.bytes_read : totals.bytes_written) += bytes;
    if (in_gm) (use == Use::Read ? totals.gm_read : totals.gm_written) += bytes;
}

inline void measure(Extent& extent, const Operand& operand, const Home& home, const Strip& last, int64_t bytes) {
    extent.touches_gm |= home.memory == kNotOnChip;
    if (operand.use == Use::Tmp || operand.use == Use::Scratch) return;
    extent.largest_operand = std::max(extent.largest_operand, bytes);
    if (operand.use == Use::Read && extent.source_bytes == 0) {
        extent.from = space_of_memory(home.memory);
        extent.source_bytes = bytes;
    } else if (operand.use != Use::Read) {
        if (extent.result_bytes == 0) extent.to = space_of_memory(home.memory);
        extent.ragged |= last.count > 1 && last.run % kRepeatBytes != 0;
        if (operand.flow != Flow::None || extent.result_bytes == 0) extent.result_bytes += bytes;
    }
}

// Cuts the operands into the block's `pieces`. False, after a report, if the instruction cannot be carried out.
inline bool locate_operands(Core& core, const Op& op, Extent& extent) {
    std::vector<Piece>& pieces = core.block.pieces;
    pieces.clear();
    bool possible = true;
    for (int i = 0; i < op.instruction->operand_count; ++i) {
        const Operand& operand = op.instruction->operands[i];
        const int64_t smallest = smallest_extent(operand);
        if (smallest < 0) {
            report(
                core, rules::kNegativeExtent,
                formatted("%s has an operand with the extent %lld", op.origin.name, static_cast<long long>(smallest)),
                "clamp the valid shape at 0");
            return false;
        }
        if (smallest == 0) continue;
        const std::optional<Home> home =
            find_home(core, host_address(start_of(operand)), bounds_of(operand), operand.use);
        possible &= home.has_value();
        if (!possible) continue;
        int64_t bytes = 0;
        for_each_strip(operand, [&](const Strip& strip) {
            pieces.push_back({strip.shifted(-home->base), &operand, home->memory, home->array});
            bytes += strip.bytes();
        });
        if (operand.is_matrix && home->memory != kNotOnChip && core.running_pipe->pipe != Pipe::S)
            check_alignment(core, pieces.back());
        measure(extent, operand, *home, pieces.back().strip, bytes);
        count_bytes(*op.totals, operand.use, home->memory == kNotOnChip, bytes);
    }
    return possible;
}

inline int64_t repeats_of(const Instruction& instruction, const Extent& extent) {
    return instruction.repeats ? instruction.repeats : (extent.largest_operand + kRepeatBytes - 1) / kRepeatBytes;
}

// How long the instruction keeps its pipe busy.
inline Cycles cost_of(const Costs& costs, const Instruction& instruction, const Extent& extent) {
    switch (instruction.work) {
        case Work::Transfer: {
            // What crosses the GM interface counts, where a transfer changes the element type or pads.
            const bool loads = extent.from == Space::GM && extent.source_bytes;
            const Space from = extent.source_bytes ? extent.from : extent.to == Space::UB ? Space::UB : Space::GM;
            return std::ceil((loads ? extent.source_bytes : extent.result_bytes) / costs.bandwidth(from, extent.to));
        }
        case Work::Matmul:
            return costs.matmul(instruction.product.m, instruction.product.k, instruction.product.n,
                                instruction.product.input_bits);
        case Work::Scalar:
            return extent.touches_gm ? costs.scalar_gm : costs.scalar_ub * std::max<int64_t>(instruction.repeats, 1);
        default: {
            const bool binary =
                instruction.work == Work::Add || instruction.work == Work::Multiply || instruction.work == Work::Divide;
            return costs.vector(instruction.work, repeats_of(instruction, extent), instruction.steps) +
                   (binary && extent.ragged ? costs.ragged_width : 0);
        }
    }
}

inline bool depends_on_other_blocks(const Instruction& instruction) {
    return std::any_of(
        instruction.operands, instruction.operands + instruction.operand_count,
        [](const Operand& operand) { return operand.use == Use::AtomicWrite || operand.use == Use::Signal; });
}

// Returns when the result is complete.
inline Cycles time_work(Core& core, PipeState& pipe, const Op& op, const Extent& extent) {
    const Costs& costs = core.block.run.costs;
    const Cycles start = std::max(pipe.free_at, op.issued_at), busy = cost_of(costs, *op.instruction, extent);
    const Cycles end = start + busy + (extent.touches_gm && pipe.pipe != Pipe::S ? costs.gm_latency : 0);
    pipe.free_at = start + busy;
    pipe.done_at = std::max(pipe.done_at, end);
    pipe.busy += busy;
    op.totals->busy += busy;
    op.totals->pipe = pipe.pipe;
    if (TraceEvent* event = trace_event(core, pipe.pipe, op, start, pipe.free_at)) {
        event->inner_barrier = op.instruction->inner_barrier;
        for (const Piece& piece : core.block.pieces) {
            trace_access(core.block.run, *event, piece.operand->use, piece.memory, piece.array, piece.strip);
        }
    }
    return end;
}

// The device's library really does overwrite its scratch, so a tile that lives there shows the damage.
inline void overwrite_scratch(Core& core) {
    for (const Piece& piece : core.block.pieces) {
        if (piece.operand->use != Use::Scratch) continue;
        std::memset(core.block.chip->window(piece.memory) + piece.strip.begin, Chip::kGarbageByte, piece.strip.run);
    }
}

inline void perform_work(Core& core, PipeState& pipe, const Op& op) {
    const Instruction& instruction = *op.instruction;
    Block& block = core.block;
    if (depends_on_other_blocks(instruction)) meet_other_blocks(core);
    core.running = &op;
    core.running_pipe = &pipe;
    Extent extent;
    if (locate_operands(core, op, extent)) {
        const Cycles end = time_work(core, pipe, op, extent);
        if (block.run.checks) {
            check_overlap(core);
            order_instruction(core, pipe, op, repeats_of(instruction, extent));
            follow_garbage(core, instruction, op.arguments);
        }
        if (instruction.body && pipe.pipe == Pipe::V && block.run.launch.schedule_seed != 0) {
            compute_perhaps_stale(core, op, pipe.epoch);
        } else if (instruction.body) {
            instruction.body(op.arguments);
        }
        overwrite_scratch(core);
        if (block.run.checks) spoil_temporaries(core);
        for (const Piece& piece : block.pieces) {
            if (piece.operand->use == Use::Signal) publish(core, pipe, piece.strip, end);
        }
    } else if (block.run.checks) {
        // Its results count as written, so that one fault gives one finding.
        for (int i = 0; i < instruction.operand_count; ++i) {
            const Operand& operand = instruction.operands[i];
            if (!is_result(operand) || smallest_extent(operand) <= 0) continue;
            const Span bytes = bounds_of(operand);
            mark_garbage(core, bytes.begin, bytes.end - bytes.begin, false);
        }
    }
    if (instruction.inner_barrier) pipe.seen.local[pipe.lane] = std::max(pipe.seen.local[pipe.lane], pipe.epoch - 1);
    block.running_taint = Shadow::kUntouched;
    core.running = nullptr;
}

// An access that the running instruction's body declares as it goes.
inline bool touch_from_body(Core& core, const Range& range, Use use) {
    const Operand operand(range);
    const int64_t smallest = smallest_extent(operand), start = host_address(range.base);
    if (smallest <= 0) return smallest == 0;
    if (use == Use::AtomicWrite || use == Use::Signal) meet_other_blocks(core);
    const std::optional<Home> home = find_home(core, start, bounds_of(operand), use);
    if (!home) return false;
    Block& block = core.block;
    PipeState& pipe = *core.running_pipe;
    for_each_strip(range, [&](const Strip& strip) {
        Access access = access_by(core, pipe, core.origin(), use);
        access.strip = strip.shifted(-home->base);
        access.address = start - home->base;
        count_bytes(*core.running->totals, use, home->memory == kNotOnChip, strip.bytes());
        if (block.run.has(PTOSIM_TRACE) && block.run.trace_events <= Run::kMostTraceEvents) {
            trace_access(block.run, block.trace.back(), use, home->memory, home->array, access.strip);
        }
        if (use == Use::Signal) return publish(core, pipe, strip, pipe.done_at);
        if (!block.run.checks) return;
        if (home->memory == kNotOnChip) {
            access.digest = scrambled(uint64_t{block.id} * 4 + static_cast<int>(core.seat));
            return order_in_gm(core, pipe, home->array, access);
        }
        order_on_chip(core, pipe, home->memory, access);
        if (use != Use::Read && !block.running_taint) block.chip->shadow(home->memory).clear(access.strip);
    });
    return true;
}

}  // namespace ptosim::machine
