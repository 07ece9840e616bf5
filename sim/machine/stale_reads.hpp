// Shows the damage of a missing V barrier. Under a seeded schedule, an instruction that races with the one before it
// may compute on the bytes as they were before that one ran.
#pragma once

#include "block.hpp"

namespace ptosim::machine {

// A copy of the on-chip bytes that the running instruction writes.
inline Snapshot snapshot_results(Block& block, uint32_t epoch) {
    Snapshot snapshot = {epoch, {}};
    for (const Piece& piece : block.pieces) {
        if (piece.operand->use != Use::Write || piece.memory == kNotOnChip) continue;
        for (int64_t index = 0; index < piece.strip.count; ++index) {
            char* run = block.chip->window(piece.memory) + piece.strip.row(index).begin;
            snapshot.runs.emplace_back(run, std::string(run, piece.strip.run));
        }
    }
    return snapshot;
}

inline void swap_with_memory(Snapshot& snapshot) {
    for (auto& [start, bytes] : snapshot.runs) std::swap_ranges(bytes.begin(), bytes.end(), start);
}

inline void compute_perhaps_stale(Core& core, const Op& op, uint32_t epoch) {
    Snapshot previous = std::exchange(core.overwritten, snapshot_results(core.block, epoch));
    if (!previous.was_raced || core.random.below(2) == 0) return op.instruction->body(op.arguments);
    swap_with_memory(previous);
    op.instruction->body(op.arguments);
    Snapshot results = snapshot_results(core.block, epoch);
    swap_with_memory(previous);
    swap_with_memory(results);
}

}  // namespace ptosim::machine
