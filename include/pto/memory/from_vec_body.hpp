// Moves out of UB, into UB or (on A5) into the cube core's L1.
#pragma once

#include "entry_points.hpp"
#include "windows.hpp"

namespace ptosim {
namespace from_vec {

using Kind = Placement::Kind;

// Most of these moves count a packed pair as one element.
inline Matrix in_bytes(const Matrix& tile) {
    Matrix bytes = tile;
    if (tile.element_bits != 4) return bytes;
    bytes.element_bits = 8;
    if (tile.order != Order::ND && tile.order != Order::DN)
        (runs_along_rows(tile.order) ? bytes.box_cols : bytes.box_rows) /= 2;
    return bytes;
}

inline void copy_on_scalar_unit(const Matrix& to, const Matrix& from) {
    hand_over(Pipe::V, Pipe::S);
    issue_copy(Pipe::S, to, from);
    hand_over(Pipe::S, Pipe::V);
}

// A5 lays out a new NZ tile for its valid rows, with a spare row against bank conflicts if the tile asks for one.
inline Matrix packed_boxes(Matrix to, pto::CompactMode compact) {
    to.full_rows = round_up(to.rows, 16) + (compact == pto::CompactMode::RowPlusOne);
    return to;
}

inline bool lies_inside(const Matrix& whole, const Matrix& part, const Placement& at) {
    const bool inside = at.row + part.rows <= whole.full_rows && at.col + part.cols <= whole.full_cols;
    if (!inside) {
        fault(Fault::OutOfBounds, "%d by %d elements at (%d, %d) reach past the %d by %d tile", part.rows, part.cols,
              at.row, at.col, whole.full_rows, whole.full_cols);
    }
    return inside;
}

inline void move(const TileDesc& dst, const TileDesc& src) {
    Matrix to = in_bytes(dst), from = in_bytes(src);
    int32_t rows = smaller(to.rows, from.rows), cols = smaller(to.cols, from.cols);
    // The library steps by the row stride, which is one element in a column-major tile.
    const bool one_run = cols == to.full_cols && (rows == to.full_rows || cols == 1);
    if (from.order == Order::DN && to.order == Order::DN && rows > 1 && cols > 0 && (arch() == Arch::A5 || !one_run)) {
        device_limit(true,
                     "the library copies a column-major tile as if by rows; move a row-major tile on the same bytes");
    }
    if (arch() == Arch::A2A3) {
        // Whole blocks, and no change of layout.
        from = to;
        from.data = src.data;
        if (to.order == Order::ND) cols = round_up(cols, block_elements(to.element_bits));
    } else if (from.order == Order::ND && to.order == Order::NZ) {
        to = packed_boxes(to, dst.compact);
        rows = from.rows, cols = to.cols;
    } else if (from.order == Order::ND && to.order == Order::ZN) {
        rows = to.rows, cols = from.full_cols = to.full_cols = to.cols;
    }
    issue_copy(Pipe::V, to.window(0, 0, rows, cols), from.window(0, 0, rows, cols));
}

inline void move_part(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    const bool inserts = at.kind == Kind::Insert, boxed = src.order == Order::NZ, a5 = arch() == Arch::A5;
    const bool by_value = boxed && !at.one_element;
    Matrix part = inserts ? src : dst, whole = inserts ? dst : src;
    if (!by_value) part = in_bytes(part), whole = in_bytes(whole);
    if (!lies_inside(whole, part, at)) return;
    if (!a5 && !at.one_element && at.col % block_elements(part.element_bits) != 0) {
        return fault(Fault::Misaligned, "column %d is not on a 32-byte boundary, which A2/A3 needs", at.col);
    }
    if (a5 && by_value) part.cols = round_up(part.cols, part.box_cols);
    whole = whole.window(at.row, at.col, part.rows, part.cols);
    const Matrix &to = inserts ? whole : part, &from = inserts ? part : whole;
    at.one_element ? copy_on_scalar_unit(to, from) : issue_copy(Pipe::V, to, from);
}

// The destination's own layout is not looked at: its bytes take the source's. A ZZ source counts as plain rows.
inline void insert_into_mat(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    Matrix from = src.order == Order::ND ? in_bytes(src) : Matrix(src);
    if (from.order == Order::ZZ) from = rows_at(src.data, src.rows, src.cols, src.full_cols, src.element_bits);
    int32_t pitch = dst.full_cols;
    if (from.order == Order::NZ) {
        if (dst.order == Order::NZ || dst.order == Order::DN) pitch = dst.full_rows;
        if (at.whole_boxes) from.rows = round_up(from.rows, 16);
        from.cols = round_up(from.cols, from.box_cols);
    } else if (from.order == Order::ZN && src.compact != pto::CompactMode::Null) {
        from.full_cols = round_up(from.cols, 16) + (src.compact == pto::CompactMode::RowPlusOne);
    }
    const Matrix to = matrix_at(dst.data, from.order, dst.full_rows, dst.full_cols, pitch, from.element_bits);
    issue_copy(Pipe::MTE3, to.window(at.row, at.col, from.rows, from.cols), from);
}

// The destination is packed to its valid shape.
inline void extract_into_mat(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    const Matrix whole = in_bytes(src);
    const int32_t bits = whole.element_bits;
    if (src.order == Order::ND) {
        return issue_copy(
            Pipe::MTE3, rows_at(dst.data, dst.rows, dst.cols, dst.cols, bits),
            rows_at(advanced(src.data, at.row * src.cols + at.col, bits), dst.rows, dst.cols, dst.cols, bits));
    }
    const int32_t rows = round_up(dst.rows, 16), cols = round_up(dst.cols, block_elements(bits));
    issue_copy(Pipe::MTE3, matrix_at(dst.data, Order::NZ, rows, cols, rows, bits),
               matrix_at(advanced(src.data, whole.offset(at.row, at.col), bits), Order::NZ, rows, cols,
                         rows + src.full_rows - dst.full_rows, bits));
}

struct Arrangement {
    Matrix to, from, source_padding;
};

inline void arrange(const Arrangement& scales) {
    fill_window(scales.source_padding, 0);
    copy_window(scales.to, scales.from);
}

}  // namespace from_vec

PTOSIM_BODY void issue_from_vec(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    using namespace from_vec;
    if (dst.space == Space::L1)
        return at.kind == Kind::Insert ? insert_into_mat(dst, src, at) : extract_into_mat(dst, src, at);
    at.kind == Kind::Move ? move(dst, src) : move_part(dst, src, at);
}

PTOSIM_BODY void issue_extract_to_boxes(const TileDesc& dst, const TileDesc& src, int32_t row, int32_t col) {
    using namespace from_vec;
    const bool a5 = arch() == Arch::A5, one_element = dst.rows == 1 && dst.cols == 1;
    Matrix to = in_bytes(dst);
    if (dst.element_bits == 4 && !one_element) to.cols /= 2, col /= 2;
    if (!lies_inside(src, to, {Kind::Extract, row, col})) return;
    const Matrix from = in_bytes(src).window(row, col, to.rows, to.cols);
    if (one_element || (!a5 && col % to.box_cols != 0)) return copy_on_scalar_unit(to, from);
    // A2/A3 copies 16 bits at a time, so an odd number of bytes goes through the scratch as half.
    if (!a5 && to.element_bits == 8 && to.cols % 2 != 0) {
        Instruction(Pipe::V).uses_scratch(smaller(64 * to.rows, kScratchBytes)).has_inner_barrier().issue();
    }
    issue_copy(Pipe::V, a5 ? packed_boxes(to, dst.compact) : to, from);
}

// Both tiles are packed to the valid shape. By columns, the source's rows are first zeroed up to a multiple of 16.
PTOSIM_BODY void issue_arrange_scales(const TileDesc& dst, const TileDesc& src, const TileDesc& tmp,
                                      bool grouped_by_rows) {
    Instruction instruction(Pipe::V);
    from_vec::Arrangement scales{};
    if (grouped_by_rows) {
        scales.to = {dst.data, src.rows, src.cols, src.rows, src.cols, 8, Order::NN, 2, 16};
        scales.from = rows_at(src.data, src.rows, src.cols, src.cols, 8);
        instruction.reads(scales.from).writes(scales.to);
    } else {
        const int32_t rows = round_up(dst.rows, 16), spare = rows - dst.rows;
        scales.to = {dst.data, rows, dst.cols, rows, dst.cols, 8, Order::ZZ, 16, 2};
        scales.from = rows_at(src.data, rows, dst.cols, dst.cols, 8);
        scales.source_padding = scales.from.window(dst.rows, 0, spare, dst.cols);
        instruction.reads(scales.from.window(0, 0, dst.rows, dst.cols)).writes(scales.to).fills(scales.source_padding);
        instruction.uses_tmp(Range(tmp.data, 64 + rows / 16 * dst.cols));
    }
    instruction.issue<from_vec::arrange>(scales);
}

}  // namespace ptosim
