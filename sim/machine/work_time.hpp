// When an instruction starts and ends.
#pragma once

#include <cmath>

#include "../check/bounds.hpp"
#include "trace.hpp"

namespace ptosim::machine {

// What an instruction's cost depends on.
struct Extent {
    int64_t largest_operand = 0;
    int64_t source_bytes = 0, result_bytes = 0;
    Space from = Space::GM, to = Space::GM;
    bool touches_gm = false, ragged = false;
};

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

}  // namespace ptosim::machine
