// Moves out of L1 into the buffers that feed the cube unit.
#pragma once

#include "../numerics/convert.hpp"
#include "entry_points.hpp"
#include "windows.hpp"

namespace ptosim {
namespace from_mat {

// Padding that lies past the source's edge is left alone; a valid element there is a mistake.
inline void extract(const TileDesc& dst, const Matrix& to, const Matrix& from, const Placement& at) {
    if (at.row + dst.rows > from.full_rows || at.col + dst.cols > from.full_cols) {
        return fault(Fault::OutOfBounds, "%d by %d elements at (%d, %d) reach past the %d by %d source tile", dst.rows,
                     dst.cols, at.row, at.col, from.full_rows, from.full_cols);
    }
    if (at.row % from.box_rows != 0 || at.col % from.box_cols != 0) {
        return fault(Fault::Misaligned, "(%d, %d) is not the corner of one of the source's %d by %d boxes", at.row,
                     at.col, from.box_rows, from.box_cols);
    }
    const int32_t rows = smaller(to.rows, from.full_rows - at.row), cols = smaller(to.cols, from.full_cols - at.col);
    issue_copy(Pipe::MTE1, to.window(0, 0, rows, cols), from.window(at.row, at.col, rows, cols));
}

inline void to_operand(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    const bool left = dst.space == Space::L0A, a5 = arch() == Arch::A5;
    const int32_t bits = src.element_bits, block = block_elements(bits);
    if (left && src.full_rows == 1 && src.order != Order::DN && src.order != Order::NZ) {
        const int32_t length = round_up(dst.cols, 16 * block);
        return issue_copy(Pipe::MTE1, rows_at(dst.data, 1, length, length, bits),
                          rows_at(advanced(src.data, at.col, bits), 1, length, length, bits));
    }
    // The device looks only at the order inside the source's boxes, and takes an unboxed source as transposed.
    const bool transposes =
        left ? src.order != Order::NZ && src.order != Order::ZZ : src.order != Order::ZN && src.order != Order::NN;
    const bool from_nz = left != transposes;
    const Matrix from = matrix_at(src.data, from_nz ? Order::NZ : Order::ZN, src.full_rows, src.full_cols,
                                  from_nz ? src.full_rows : src.full_cols, bits);

    const bool always_packed = transposes && bits <= 8 && (a5 || !left || at.kind == Placement::Kind::Move);
    const bool packed = dst.compact == pto::CompactMode::Normal || always_packed;
    const int32_t k_unit = bits == 32 && (transposes || (at.k_aligned && !a5)) ? 16 : block;
    const int32_t rows = packed ? round_up(dst.rows, left ? 16 : k_unit) : dst.full_rows;
    const int32_t cols = packed ? round_up(dst.cols, left ? k_unit : 16) : dst.full_cols;
    const Order order = !left ? Order::ZN : a5 ? Order::NZ : Order::ZZ;
    extract(dst, matrix_at(dst.data, order, rows, cols, order == Order::NZ ? rows : cols, bits), from, at);
}

inline void to_scales(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    if (dst.full_rows == 1) {
        const int32_t length = round_up(dst.cols, 32);
        return issue_copy(Pipe::MTE1, rows_at(dst.data, 1, length, length, 8),
                          rows_at(advanced(src.data, 16 * at.col, 8), 1, length, length, 8));
    }
    Matrix to = dst, from = src;
    if (dst.compact == pto::CompactMode::Normal) {
        to.full_rows = round_up(dst.rows, dst.box_rows);
        to.full_cols = round_up(dst.cols, dst.box_cols);
    }
    from.full_rows = round_up(from.full_rows, from.box_rows);
    extract(dst, to.window(0, 0, to.full_rows, to.full_cols), from, at);
}

struct Widening {
    Matrix to, from;
    DType type;
};

inline void widen(const Widening& row) {
    to_f32(row.type, row.from.data, static_cast<float*>(row.to.data), row.to.cols);
}

inline void to_table(const TileDesc& dst, const TileDesc& src) {
    const int32_t length = src.full_cols;
    const Matrix to = rows_at(dst.data, 1, length, length, dst.element_bits);
    const Matrix from = rows_at(src.data, 1, length, length, src.element_bits);
    if (dst.element_bits == src.element_bits)
        return issue_copy(dst.space == Space::Bias ? Pipe::MTE1 : Pipe::FIX, to, from);
    Instruction(Pipe::MTE1).reads(from).writes(to).issue<widen>(Widening{to, from, src.dtype});
}

}  // namespace from_mat

PTOSIM_BODY void issue_from_mat(const TileDesc& dst, const TileDesc& src, const Placement& at) {
    if (dst.space == Space::Bias || dst.space == Space::Scaling) return from_mat::to_table(dst, src);
    if (dst.space == Space::L0A || dst.space == Space::L0B) return from_mat::to_operand(dst, src, at);
    from_mat::to_scales(dst, src, at);
}

// A FRACTAL_Z filter is a ZN matrix with a column for each output channel. It always arrives packed.
PTOSIM_BODY void issue_from_filter(const TileDesc& dst, const ConvDesc& src, const Placement& at) {
    const int64_t* shape = src.shape;
    const int32_t bits = src.element_bits, block = block_elements(bits);
    const int64_t rows = (src.rank == 4 ? shape[0] : shape[0] * shape[1] * shape[2]) * block;
    const int64_t cols = src.rank == 4 ? shape[1] * shape[2] : shape[3];
    const int32_t packed_cols = round_up(dst.cols, 16);
    from_mat::extract(dst, matrix_at(dst.data, Order::ZN, round_up(dst.rows, block), packed_cols, packed_cols, bits),
                      matrix_at(src.data, Order::ZN, rows, cols, cols, bits), at);
}

}  // namespace ptosim
