// Follows garbage from an instruction's sources to its destinations.
#pragma once

#include "element_mask.hpp"
#include "garbage.hpp"

namespace ptosim::machine {

inline bool carries_values(const Operand& source) { return source.flow != Flow::None && source.flow != Flow::Address; }
inline bool is_result(const Operand& operand) { return operand.use == Use::Write || operand.use == Use::AtomicWrite; }

inline void clear_results(Core& core, bool only_fills) {
    for (const Piece& piece : core.block.pieces) {
        if (!is_result(*piece.operand) || piece.memory == kNotOnChip) continue;
        if (!only_fills || piece.operand->flow == Flow::None) core.block.chip->shadow(piece.memory).clear(piece.strip);
    }
}

// A result and which of its elements are garbage; without a mask, all of them.
struct SpoiledResult {
    const Operand* operand;
    int memory;
    std::optional<ElementMask> mask;
};

inline SpoiledResult trace_garbage_to(Core& core, const Instruction& instruction, const Piece& result) {
    SpoiledResult spoiled = {result.operand, result.memory, std::nullopt};
    if (!result.operand->is_matrix) return spoiled;
    ElementMask mask(result.operand->matrix.rows, result.operand->matrix.cols);
    for (int i = 0; i < instruction.operand_count; ++i) {
        const Operand& source = instruction.operands[i];
        const Piece* piece =
            find_garbage_source(core, [&](const Operand& o) { return &o == &source && carries_values(o); });
        if (!piece) continue;
        if (!source.is_matrix || source.flow == Flow::All) return spoiled;
        mask.add(ElementMask(source.matrix, core.block.chip->shadow(piece->memory)), source.flow);
    }
    spoiled.mask = std::move(mask);
    return spoiled;
}

inline void follow_declared_flows(Core& core, const Instruction& instruction, const Piece& garbage) {
    const Shadow::Taint taint = inherited_taint(core, garbage.memory, garbage.strip);
    std::vector<SpoiledResult> results;
    const Operand* previous = nullptr;
    for (const Piece& piece : core.block.pieces) {
        if (std::exchange(previous, piece.operand) == piece.operand) continue;
        if (!is_result(*piece.operand) || piece.operand->flow == Flow::None) continue;
        if (piece.memory == kNotOnChip) {
            report_garbage(core, garbage, "stores them to GM");
        } else {
            results.push_back(trace_garbage_to(core, instruction, piece));
        }
    }
    // Results may lie on the sources, so nothing is marked until all have been traced.
    clear_results(core, false);
    for (const SpoiledResult& result : results) {
        Shadow& shadow = core.block.chip->shadow(result.memory);
        if (result.mask) result.mask->spoil(result.operand->matrix, shadow, taint);
        for (const Piece& piece : core.block.pieces) {
            if (!result.mask && piece.operand == result.operand) shadow.spoil(piece.strip, taint);
        }
    }
    clear_results(core, true);
}

// Runs before the instruction's body.
inline void follow_garbage(Core& core, const Instruction& instruction, const void* arguments) {
    const auto matters = [](const Operand& source) { return source.flow != Flow::None; };
    const Piece* garbage = find_garbage_source(core, matters);
    if (garbage) {
        for (const Piece& piece : core.block.pieces) {
            if (piece.operand->use == Use::Read && piece.memory != kNotOnChip) {
                notice_unseen_writes(*core.block.chip, piece.memory, piece.strip);
            }
        }
        garbage = find_garbage_source(core, matters);
    }
    if (garbage) {
        const Piece* index =
            find_garbage_source(core, [](const Operand& source) { return source.flow == Flow::Address; });
        if (index) report_garbage(core, *index, "uses them as an address");
    }
    if (garbage && !instruction.follow) garbage = find_garbage_source(core, carries_values);
    if (!garbage && instruction.follow) garbage = find_garbage_source(core, [](const Operand&) { return true; });

    if (!garbage) {
        clear_results(core, false);
    } else if (instruction.follow) {
        core.block.running_taint = inherited_taint(core, garbage->memory, garbage->strip);
        instruction.follow(arguments);
    } else {
        follow_declared_flows(core, instruction, *garbage);
    }
}

// Runs after it.
inline void spoil_temporaries(Core& core) {
    for (const Piece& piece : core.block.pieces) {
        const Use use = piece.operand->use;
        if ((use != Use::Tmp && use != Use::Scratch) || piece.memory == kNotOnChip) continue;
        const bool holds_result =
            std::any_of(core.block.pieces.begin(), core.block.pieces.end(), [&](const Piece& other) {
                return is_result(*other.operand) && other.memory == piece.memory && intersect(other.strip, piece.strip);
            });
        if (!holds_result) core.block.chip->shadow(piece.memory).spoil(piece.strip, new_taint(core, use));
    }
}

// For an instruction that follows garbage itself: `bytes` at `target` become garbage, or are good.
inline void mark_garbage(Core& core, int64_t target, int64_t bytes, bool is_garbage) {
    Block& block = core.block;
    const int memory = block.chip->memory_at(target);
    if (memory == kNotOnChip) {
        const Piece* source = is_garbage ? find_garbage_source(core, [](const Operand&) { return true; }) : nullptr;
        if (source) {
            report_garbage(core, *source, "stores them to GM");
        } else if (is_garbage) {
            report(core, rules::kNeverWritten, formatted("%s stores never-written bytes to GM", core.origin().name));
        }
        return;
    }
    const int64_t address = Chip::address_in_window(target);
    const Span span = {address,
                       std::min<int64_t>(address + bytes, capacity(core.identity.arch, space_of_memory(memory)))};
    block.chip->window(memory);
    if (!span.empty()) block.chip->note_use(memory, span.end);
    if (!is_garbage) return block.chip->shadow(memory).clear(span);
    block.chip->shadow(memory).spoil(span, block.running_taint ? block.running_taint : new_taint(core, Use::Read));
}

inline bool has_garbage(Core& core, int64_t start, int64_t bytes) {
    const int memory = core.block.chip->memory_at(start);
    if (memory == kNotOnChip) return false;
    const int64_t address = Chip::address_in_window(start),
                  size = capacity(core.identity.arch, space_of_memory(memory));
    core.block.chip->window(memory);
    return core.block.chip->shadow(memory).has_garbage(Span{address, std::min(address + bytes, size)});
}

inline void copy_garbage(Core& core, int64_t target, int64_t source, int64_t bytes) {
    const bool spoiled = has_garbage(core, source, bytes);
    if (!spoiled || bytes == 1) return mark_garbage(core, target, bytes, spoiled);
    // Halves are taken in the order that is safe when the two overlap.
    const int64_t half = bytes / 2;
    if (target <= source) copy_garbage(core, target, source, half);
    copy_garbage(core, target + half, source + half, bytes - half);
    if (target > source) copy_garbage(core, target, source, half);
}

}  // namespace ptosim::machine
