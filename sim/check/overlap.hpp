// Operands of one instruction that share bytes.
#pragma once

#include "bounds.hpp"

namespace ptosim::machine {

// What is wrong with element-wise work from `from` to `to`, which overlap; null if it is defined.
inline const char* in_place_problem(const Matrix& from, const Matrix& to, Arch arch) {
    const Matrix source = along_rows(from), target = along_rows(to);
    const auto first_bit = [](const Matrix& m) { return host_address(m.data) * 8 + m.offset(0, 0) * m.element_bits; };
    const auto pitch = [](const Matrix& m) { return (m.offset(1, 0) - m.offset(0, 0)) * m.element_bits; };
    if (first_bit(source) != first_bit(target)) return "which it also writes at a shifted position";
    if (target.element_bits > source.element_bits) return "and widening in place overwrites input that is not read yet";
    if (target.rows == 1 || pitch(source) == pitch(target)) return nullptr;
    if (target.element_bits == source.element_bits || pitch(target) > pitch(source)) {
        return "which it also writes with another row stride";
    }
    const int64_t row_bytes = int64_t{target.cols} * source.element_bits / 8;
    const bool ragged =
        arch == Arch::A2A3 && target.element_bits >= 8 && row_bytes > kRepeatBytes && row_bytes % kRepeatBytes;
    return ragged ? "and narrowing a ragged width in place overwrites row ends that are not read yet" : nullptr;
}

// The same for a piece of any operand and a piece that the instruction writes.
inline const char* overlap_problem(const Core& core, const Piece& piece, const Piece& written) {
    const Operand &operand = *piece.operand, &target = *written.operand;
    if (target.use == Use::Scratch) return "which the library uses as hidden scratch";
    if (target.use == Use::Tmp) {
        return target.alias == Alias::Any || operand.use == Use::Tmp ? nullptr
                                                                     : "which it also overwrites as its tmp tile";
    }
    if (operand.use != Use::Read || operand.alias == Alias::Any || target.alias == Alias::Any) return nullptr;
    if (operand.alias == Alias::Never) return "which it also writes, and it cannot work in place";
    if (operand.flow != Flow::Element || core.running_pipe->pipe != Pipe::V) return nullptr;
    if (operand.is_matrix && target.is_matrix) {
        return in_place_problem(operand.matrix, target.matrix, core.identity.arch);
    }
    return start_of(operand) == start_of(target) ? nullptr : "which it also writes at a shifted position";
}

// Packs rows downwards: each row of the result ends before its own source row, so it lands only on rows already read.
inline bool trails_its_source(const Operand& operand, const Operand& written) {
    if (!operand.is_matrix || !written.is_matrix || operand.alias != Alias::Usual || written.use != Use::Write) {
        return false;
    }
    const Matrix source = along_rows(operand.matrix), target = along_rows(written.matrix);
    const auto first_row = [](const Matrix& matrix) { return bounds_of(matrix.window(0, 0, 1, matrix.cols)); };
    return operand.use == Use::Read && source.order == Order::ND && target.order == Order::ND &&
           target.full_cols * target.element_bits < source.full_cols * source.element_bits &&
           first_row(target).end <= first_row(source).begin;
}

inline void check_overlap(Core& core) {
    for (const Piece& written : core.block.pieces) {
        if (written.operand->use == Use::Read || written.memory == kNotOnChip) continue;
        for (const Piece& piece : core.block.pieces) {
            if (piece.operand == written.operand || piece.memory != written.memory ||
                !intersect(piece.strip, written.strip)) {
                continue;
            }
            const char* problem = overlap_problem(core, piece, written);
            if (!problem) continue;
            const int64_t address = Chip::address_in_window(host_address(start_of(*piece.operand)));
            const Place place = {space_of_memory(piece.memory), "", address, shared_span(piece.strip, written.strip)};
            const bool trails = trails_its_source(*piece.operand, *written.operand);
            report_access(core, trails ? rules::kTrailingOverlap : rules::kOperandOverlap, piece.operand->use, place,
                          trails ? "and then overwrites them with a later row of its result" : problem,
                          "give the operands separate addresses");
            if (!trails) return;
        }
    }
}

}  // namespace ptosim::machine
