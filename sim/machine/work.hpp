// Runs one instruction on its pipe: checks it, computes it and times it.
#pragma once

#include "../check/garbage_flow.hpp"
#include "../check/ordering.hpp"
#include "../check/overlap.hpp"
#include "journaling.hpp"
#include "signal_words.hpp"
#include "stale_reads.hpp"
#include "turns.hpp"
#include "work_time.hpp"

namespace ptosim::machine {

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
            if (home->memory != kNotOnChip) return;
            (operand.use == Use::Read ? extent.gm_read : extent.gm_written) +=
                count_traffic(core, home->array, strip, operand.use);
        });
        if (operand.is_matrix && home->memory != kNotOnChip && core.running_pipe->pipe != Pipe::S) {
            check_alignment(core, pieces.back());
        }
        measure(extent, operand, *home, pieces.back().strip, bytes);
        count_bytes(*op.totals, operand.use, home->memory == kNotOnChip, bytes);
    }
    return possible;
}

inline bool depends_on_other_blocks(const Instruction& instruction) {
    return std::any_of(
        instruction.operands, instruction.operands + instruction.operand_count,
        [](const Operand& operand) { return operand.use == Use::AtomicWrite || operand.use == Use::Signal; });
}

// The device's library really does overwrite its scratch, so a tile that lives there shows the damage.
inline void overwrite_scratch(Core& core) {
    for (const Piece& piece : core.block.pieces) {
        if (piece.operand->use != Use::Scratch) continue;
        std::memset(core.block.chip->window(piece.memory) + piece.strip.begin, Chip::kGarbageByte, piece.strip.run);
    }
}

// For an instruction that could not be carried out, so that one fault gives one finding.
inline void count_results_as_written(Core& core, const Instruction& instruction) {
    for (int i = 0; i < instruction.operand_count; ++i) {
        const Operand& operand = instruction.operands[i];
        if (!is_result(operand) || smallest_extent(operand) <= 0) continue;
        const Span bytes = bounds_of(operand);
        mark_garbage(core, bytes.begin, bytes.end - bytes.begin, false);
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
        const auto compute = [&] {
            if (!instruction.body) return;
            const bool may_be_stale = pipe.pipe == Pipe::V && block.run.launch.schedule_seed != 0;
            may_be_stale ? compute_perhaps_stale(core, op, pipe.epoch) : instruction.body(op.arguments);
        };
        block.run.journal ? journal_instruction(core, instruction, compute) : compute();
        overwrite_scratch(core);
        if (block.run.checks) spoil_temporaries(core);
        for (const Piece& piece : block.pieces) {
            if (piece.operand->use == Use::Signal) publish(core, pipe, piece.strip, end);
        }
    } else if (block.run.checks) {
        count_results_as_written(core, instruction);
    }
    if (instruction.inner_barrier) pipe.seen.local[pipe.lane] = std::max(pipe.seen.local[pipe.lane], pipe.epoch - 1);
    block.running_taint = Shadow::kUntouched;
    core.running = nullptr;
    core.acting.reset();
}

}  // namespace ptosim::machine
