// Transfers between GM, UB and L1. A gap runs from the end of one burst to the start of the next.
#pragma once

#include "../common/dialect.hpp"
#include "../common/transfer.hpp"
#include "vector.hpp"

namespace ptosim::builtins {

struct Bursts {
    int64_t count, length, from_gap, to_gap;
};

// Lengths and gaps count blocks, except that the length and the destination's gap count `unit` bytes.
void issue_block_copy(Pipe pipe, Space to_space, Pointer to, Space from_space, Pointer from, const Bursts& bursts,
                      int64_t unit = kBlockBytes, bool widens = false);
// The length and the gap in GM count bytes. Padding counts elements.
void issue_unaligned_load(int64_t element_bytes, Pointer to, Pointer from, const Bursts& bursts, int64_t pad_before,
                          int64_t pad_after);
void issue_unaligned_store(Pointer to, Pointer from, const Bursts& bursts);

// Sizes and strides in GM count elements, and strides in L1 blocks, but for that of the matrices.
struct MatrixLoad {
    int64_t matrices, rows, cols, from_matrix_stride, from_row_stride, to_strip_stride, to_row_stride, to_matrix_stride;
};
void issue_matrix_load(int64_t element_bytes, Pointer to, Pointer from, const MatrixLoad& load);

// `config` has the repeats in bits 0 to 14, the units of each in 16 to 30, and the gap in 32 to 46.
void issue_matrix_fill(Space space, Pointer to, uint64_t config, Scalar value);

}  // namespace ptosim::builtins

#define PTOSIM_BURSTS int64_t count, int64_t length, int64_t from_gap, int64_t to_gap
#define PTOSIM_BLOCK_COPY(name, pipe, to_space, from_space)                               \
    PTOSIM_BUILTIN(                                                                       \
        name, (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t /* sid */, PTOSIM_BURSTS), \
        issue_block_copy(Pipe::pipe, Space::to_space, to, Space::from_space, from, {count, length, from_gap, to_gap}))
PTOSIM_BLOCK_COPY(copy_gm_to_ubuf, MTE2, UB, GM)
PTOSIM_BLOCK_COPY(copy_ubuf_to_gm, MTE3, GM, UB)
PTOSIM_BLOCK_COPY(copy_ubuf_to_ubuf, V, UB, UB)
PTOSIM_BLOCK_COPY(copy_cbuf_to_gm, MTE3, GM, L1)
#undef PTOSIM_BLOCK_COPY

PTOSIM_BUILTIN(copy_gm_to_cbuf,
               (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t /* sid */, PTOSIM_BURSTS, pad_t padding),
               padding != PAD_NONE
                   ? fault(Fault::Unsupported, "padding of channels is not emulated")
                   : issue_block_copy(Pipe::MTE2, Space::L1, to, Space::GM, from, {count, length, from_gap, to_gap}))
PTOSIM_BUILTIN(copy_cbuf_to_bt, (PTOSIM_POINTER to, PTOSIM_POINTER from, bool widens, PTOSIM_BURSTS),
               issue_block_copy(Pipe::MTE1, Space::Bias, to, Space::L1, from, {count, length, from_gap, to_gap}, 64,
                                widens))
PTOSIM_BUILTIN(copy_cbuf_to_fbuf, (PTOSIM_POINTER to, PTOSIM_POINTER from, PTOSIM_BURSTS),
               issue_block_copy(Pipe::FIX, Space::Scaling, to, Space::L1, from, {count, length, from_gap, to_gap}, 128))
#undef PTOSIM_BURSTS

#define PTOSIM_SIZED_TRANSFERS(suffix, matrix_suffix, size)                                                            \
    PTOSIM_BUILTIN(copy_gm_to_ubuf_align_##suffix,                                                                     \
                   (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t /* sid */, int64_t count, int64_t length,          \
                    int64_t pad_before, int64_t pad_after, int64_t from_gap, int64_t to_gap),                          \
                   issue_unaligned_load(size, to, from, {count, length, from_gap, to_gap}, pad_before, pad_after))     \
    PTOSIM_BUILTIN(copy_ubuf_to_gm_align_##suffix,                                                                     \
                   (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t /* sid */, int64_t count, int64_t length, int64_t, \
                    int64_t, int64_t from_gap, int64_t to_gap),                                                        \
                   issue_unaligned_store(to, from, {count, length, from_gap, to_gap}))                                 \
    PTOSIM_BUILTIN(                                                                                                    \
        copy_gm_to_cbuf_multi_nd2nz_##matrix_suffix,                                                                   \
        (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t /* sid */, int64_t matrices, int64_t rows, int64_t cols,      \
         int64_t from_matrix, int64_t from_row, int64_t to_strip, int64_t to_row, int64_t to_matrix),                  \
        issue_matrix_load(size, to, from, {matrices, rows, cols, from_matrix, from_row, to_strip, to_row, to_matrix}))
PTOSIM_SIZED_TRANSFERS(b8, b8, 1)
PTOSIM_SIZED_TRANSFERS(b16, b16, 2)
PTOSIM_SIZED_TRANSFERS(b32, b32s, 4)
#undef PTOSIM_SIZED_TRANSFERS

#define PTOSIM_MATRIX_FILL(name, space)                                             \
    PTOSIM_BUILTIN(name, (PTOSIM_POINTER to, uint64_t config, PTOSIM_SCALAR value), \
                   issue_matrix_fill(Space::space, to, config, value))
PTOSIM_MATRIX_FILL(create_cbuf_matrix, L1)
PTOSIM_MATRIX_FILL(create_cbuf_matrix_bf16, L1)
PTOSIM_MATRIX_FILL(create_ca_matrix, L0A)
PTOSIM_MATRIX_FILL(create_cb_matrix, L0B)
#undef PTOSIM_MATRIX_FILL
