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
    int64_t gm_read = 0, gm_written = 0;  // in whole granules
    Space from = Space::GM, to = Space::GM;
    bool touches_gm = false, ragged = false;
};

// Counts a strip of GM as traffic, and returns its bytes. Each burst moves whole granules, so short ones cost more.
inline int64_t count_traffic(Core& core, int array, const Strip& strip, Use use) {
    const Run& run = core.block.run;
    const int64_t granule = static_cast<int64_t>(run.costs.gm_granule);
    // A device aligns each array. Rows that start all over their granules lose half of one on average.
    const int64_t lead = strip.stride % granule  ? granule / 2
                         : run.arrays.declared() ? (strip.begin - run.arrays[array].span.begin) % granule
                                                 : 0;
    const int64_t bytes = strip.count * ((lead + strip.run + granule - 1) / granule * granule);
    ArrayUse& counted = core.block.counts.arrays[array];
    (use == Use::Read ? counted.loaded : counted.stored) += bytes;
    if (use == Use::Read) core.loaded += bytes;
    (use == Use::Read ? counted.loaded_by : counted.stored_by) |= 1 << static_cast<int>(core.identity.kind);
    return bytes;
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

inline int64_t repeats_of(const Instruction& instruction, const Extent& extent) {
    return instruction.repeats ? instruction.repeats : (extent.largest_operand + kRepeatBytes - 1) / kRepeatBytes;
}

// How long the instruction keeps its pipe busy.
inline Cycles cost_of(const Costs& costs, const Instruction& instruction, const Extent& extent) {
    switch (instruction.work) {
        case Work::Transfer: {
            // What crosses the GM interface counts, where a transfer changes the element type or pads.
            const Space from = extent.source_bytes ? extent.from : extent.to == Space::UB ? Space::UB : Space::GM;
            const int64_t bytes = extent.touches_gm ? std::max(extent.gm_read, extent.gm_written) : extent.result_bytes;
            return std::ceil(bytes / costs.bandwidth(from, extent.to)) +
                   (instruction.pipe == Pipe::MTE1 ? costs.l1_fixed : 0);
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
    const Instruction& instruction = *op.instruction;
    // A2/A3's V pipe starts the next instruction while this one drains, so only a dependent one pays the fixed cost.
    const bool overlaps = pipe.pipe == Pipe::V && !pipe.in_order && instruction.work > Work::Scalar;
    const Cycles draining = overlaps ? costs.vector(instruction.work, 0, std::min(instruction.steps, 1)) : 0;
    const Cycles start = std::max(pipe.free_at, op.issued_at), busy = cost_of(costs, instruction, extent) - draining;
    const Cycles end = start + busy + draining + (extent.touches_gm && pipe.pipe != Pipe::S ? costs.gm_latency : 0);
    pipe.free_at = start + busy;
    pipe.done_at = std::max(pipe.done_at, end);
    pipe.busy += busy;
    op.totals->busy += busy;
    Counts& counts = core.block.counts;
    if (const auto [m, k, n, bits] = instruction.product; instruction.work == Work::Matmul) {
        counts.multiply_adds += int64_t{m} * k * n;
        counts.cube_cycles += static_cast<uint64_t>(busy - costs.matmul_fixed);
    } else if (pipe.pipe == Pipe::V) {
        counts.vector_bytes += extent.largest_operand;
    }
    op.totals->pipe = pipe.pipe;
    if (TraceEvent* event = trace_event(core, pipe.pipe, op, start, pipe.free_at)) {
        event->inner_barrier = instruction.inner_barrier;
        event->complete = end;
        for (const Piece& piece : core.block.pieces) {
            trace_access(core.block.run, *event, piece.operand->use, piece.memory, piece.array, piece.strip);
        }
    }
    return end;
}

}  // namespace ptosim::machine
