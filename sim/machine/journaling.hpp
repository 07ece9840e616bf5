// Enters what cores do into the launch's journal, if it keeps one.
#pragma once

#include "../check/non_finite.hpp"

namespace ptosim::machine {

inline void note_operand(Core& core, const Matrix& elements, const char* dtype) {
    std::vector<NotedOperand>& noted = core.noted;
    if (core.queued == 0 && !noted.empty() && noted.back().sequence != core.call.sequence) noted.clear();
    noted.push_back({core.call.sequence, elements, dtype});
}

// The tile or view of the running call that `operand` is a part of, or null.
inline const NotedOperand* whole_of(Core& core, const Operand& operand, const Home& home) {
    const uint32_t sequence = core.origin().sequence;
    const int64_t start = host_address(start_of(operand));
    const NotedOperand* best = nullptr;
    int best_score = 0;
    auto noted = std::partition_point(core.noted.begin(), core.noted.end(),
                                      [&](const NotedOperand& each) { return each.sequence < sequence; });
    for (; noted != core.noted.end() && noted->sequence == sequence; ++noted) {
        const Matrix& whole = noted->elements;
        const int64_t base = host_address(whole.data);
        const int64_t bytes = (int64_t{whole.full_rows} * whole.full_cols * whole.element_bits + 7) / 8;
        if (core.block.chip->memory_at(base) != home.memory) continue;
        if (!(home.memory == kNotOnChip ? core.block.run.arrays[home.array].span : Span{base, base + bytes})
                 .holds(home.memory == kNotOnChip ? base : start)) {
            continue;
        }
        int score = 1 + 4 * (base == start);
        if (const Matrix& part = operand.matrix; operand.is_matrix) {
            score +=
                2 * (part.element_bits == whole.element_bits) + (part.rows == whole.rows && part.cols == whole.cols);
        }
        // Of tiles that lie on one another, an instruction names its destination first.
        if (score > best_score || (score == best_score && operand.use == Use::Read)) best = &*noted, best_score = score;
    }
    return best;
}

struct JournalEntry {
    ptosim_access* access;
    const Operand* operand;
    const FloatFormat* format;
};

inline JournalEntry journal_access(Core& core, const Operand& operand, const Home& home) {
    Run& run = core.block.run;
    const Origin& origin = core.origin();
    const bool in_gm = home.memory == kNotOnChip;
    const int64_t base = in_gm ? run.arrays[home.array].span.begin : home.base;
    const NotedOperand* whole = whole_of(core, operand, home);
    const char* dtype = whole ? whole->dtype : "";
    ptosim_access access = {};
    access.site = origin.site;
    access.offset = host_address(start_of(operand)) - base;
    access.block = core.block.id;
    access.sequence = origin.sequence;
    access.execution = origin.execution;
    access.shape = run.journal->shape_number(origin.name, dtype, operand);
    access.tile = -1;
    if (whole && !in_gm) {
        access.tile = run.journal->shape_number(origin.name, dtype, whole->elements);
        access.tile_offset = static_cast<int32_t>(host_address(whole->elements.data) - base);
    }
    access.memory = static_cast<int16_t>(in_gm ? -1 - home.array : home.memory);
    access.core = static_cast<uint8_t>(core.seat);
    access.pipe = static_cast<uint8_t>(core.active_pipe());
    access.use = static_cast<uint8_t>(operand.use);
    access.flow = static_cast<uint8_t>(operand.flow);

    const FloatFormat* format = run.journal->seeks_non_finite() ? FloatFormat::named(dtype) : nullptr;
    if (format && operand.is_matrix && operand.matrix.element_bits != 8 * format->bytes) format = nullptr;
    return {run.journal->add(access, reinterpret_cast<const char*>(base)), &operand, format};
}

// For an access that is no operand of an instruction: the scalar program's, or one that a body declares.
inline void journal_lone_access(Core& core, const Range& bytes, Use use, const Home& home) {
    Operand operand(bytes);
    operand.use = use;
    operand.flow = Flow::All;
    journal_access(core, operand, home);
}

// Runs `compute`, the body of the instruction whose operands are the block's pieces.
template <typename Compute>
__attribute__((noinline)) void journal_instruction(Core& core, const Instruction& instruction, Compute&& compute) {
    Block& block = core.block;
    block.run.journal->begin_step();
    std::vector<JournalEntry> results;
    NonFiniteSources sources;
    bool has_source = false;
    const Operand* previous = nullptr;
    for (const Piece& piece : block.pieces) {
        if (std::exchange(previous, piece.operand) == piece.operand) continue;
        const int64_t base = piece.memory == kNotOnChip ? 0 : host_address(block.chip->window(piece.memory));
        const JournalEntry entry = journal_access(core, *piece.operand, {piece.memory, piece.array, base});
        const bool feeds = piece.operand->use == Use::Read && carries_values(*piece.operand);
        has_source |= feeds;
        // What GM holds explains nothing, so that a NaN among the inputs shows where it is loaded.
        if (entry.format && feeds && piece.memory != kNotOnChip) sources.add(*piece.operand, *entry.format);
        if (entry.format && entry.access && is_result(*piece.operand)) results.push_back(entry);
    }
    compute();
    block.run.journal->end_step();

    const bool only_moves = instruction.work == Work::Transfer && instruction.pipe != Pipe::FIX;
    for (const auto& [access, result, format] : results) {
        if (!has_source || result->flow == Flow::None) continue;
        for (const Finiteness level : {Finiteness::Infinite, Finiteness::NaN}) {
            if (level == Finiteness::Infinite && only_moves) continue;
            if (const int64_t address = sources.first_unexplained(*result, *format, level)) {
                access->non_finite = static_cast<uint8_t>(level);
                access->non_finite_offset = access->offset + address - host_address(start_of(*result));
            }
        }
    }
}

}  // namespace ptosim::machine
