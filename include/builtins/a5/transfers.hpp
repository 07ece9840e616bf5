// A5's transfers between GM, UB and L1.
#pragma once

#include "../common/dialect.hpp"
#include "../common/transfer.hpp"

namespace ptosim::a5 {
using namespace builtins;

// Two loops around the bursts of a transfer to or from GM.
struct OuterLoops {
    uint64_t counts;      // 21 bits each, the inner one first; none set means one turn of each
    uint64_t strides[2];  // in bytes: 40 bits for GM, then 21 for the chip
    uint64_t pad_value;   // of loads into L1
};

struct TransferSettings {
    OuterLoops to_ub, to_l1, to_gm;
    uint64_t strips;  // of loads into NZ, 16 bits each: the matrices, then the strides of rows, strips and matrices
};

// Strides run from start to start, in bytes. Padding counts elements.
struct Bursts {
    int64_t count, length, from_stride, to_stride;
    int64_t pad_before = 0, pad_after = 0;
    bool pads_with_value = false;
};
void issue_load(Space space, Pointer to, Pointer from, const Bursts& bursts);
void issue_store(Pointer to, Pointer from, const Bursts& bursts);

// The length and the gaps, from the end of one burst to the start of the next, count `unit` bytes.
struct Blocks {
    int64_t count, length, from_gap, to_gap;
    int64_t unit = kBlockBytes;
};
Transfer block_copy(Pipe pipe, char* to, const char* from, const Blocks& blocks);

// A matrix of `rows` by `cols` into NZ. Its source has `from_stride` bytes between rows, or between columns.
struct StripLoad {
    int64_t from_stride, rows, cols, from_matrix_stride;
    bool by_columns, has_short_strips;
};
void issue_strip_load(Pointer to, Pointer from, const StripLoad& load);

// `config` has the repeats in bits 0 to 14, the blocks of each in 16 to 30, and the gap in 32 to 46.
void issue_l1_fill(Pointer to, uint64_t config, Scalar value);

}  // namespace ptosim::a5

#define PTOSIM_ENDS ptosim::builtins::Pointer to, ptosim::builtins::Pointer from
#define PTOSIM_SETTING(name, field) \
    PTOSIM_BUILTIN(name, (uint64_t word), core_local<a5::TransferSettings>().field = word)
#define PTOSIM_LOOPS(suffix, loops)                             \
    PTOSIM_SETTING(set_loop_size_##suffix, loops.counts)        \
    PTOSIM_SETTING(set_loop1_stride_##suffix, loops.strides[0]) \
    PTOSIM_SETTING(set_loop2_stride_##suffix, loops.strides[1])
PTOSIM_LOOPS(outtoub, to_ub)
PTOSIM_LOOPS(outtol1, to_l1)
PTOSIM_LOOPS(ubtoout, to_gm)
PTOSIM_SETTING(set_pad_val_outtol1, to_l1.pad_value)
PTOSIM_SETTING(set_mte2_nz_para, strips)

#define PTOSIM_LOAD(name, space)                                                                               \
    PTOSIM_BUILTIN(                                                                                            \
        name,                                                                                                  \
        (PTOSIM_ENDS, int64_t /* sid */, int64_t count, int64_t length, int64_t pad_before, int64_t pad_after, \
         bool pads_with_value, int64_t /* cache */, int64_t from_stride, int64_t to_stride),                   \
        a5::issue_load(Space::space, to, from,                                                                 \
                       {count, length, from_stride, to_stride, pad_before, pad_after, pads_with_value}))
PTOSIM_LOAD(copy_gm_to_ubuf_align_v2, UB)
PTOSIM_LOAD(copy_gm_to_cbuf_align_v2, L1)

PTOSIM_BUILTIN(copy_ubuf_to_gm_align_v2,
               (PTOSIM_ENDS, int64_t /* sid */, int64_t count, int64_t length, int64_t /* cache */, int64_t to_stride,
                int64_t from_stride),
               a5::issue_store(to, from, {count, length, from_stride, to_stride}))

#define PTOSIM_STRIP_LOAD(name, by_columns)                                                                    \
    PTOSIM_BUILTIN(                                                                                            \
        name,                                                                                                  \
        (PTOSIM_ENDS, int64_t /* sid */, int64_t from_stride, int64_t /* cache */, int64_t rows, int64_t cols, \
         int64_t from_matrix_stride, bool has_short_strips),                                                   \
        a5::issue_strip_load(to, from, {from_stride, rows, cols, from_matrix_stride, by_columns, has_short_strips}))
PTOSIM_STRIP_LOAD(copy_gm_to_cbuf_multi_nd2nz, false)
PTOSIM_STRIP_LOAD(copy_gm_to_cbuf_multi_dn2nz, true)

#define PTOSIM_BLOCKS int64_t count, int64_t length, int64_t from_gap, int64_t to_gap
#define PTOSIM_IN(space, pointer) locate(Space::space, pointer, kBlockBytes)
#define PTOSIM_COPY(pipe, target, from_space, unit) \
    a5::block_copy(Pipe::pipe, target, PTOSIM_IN(from_space, from), {count, length, from_gap, to_gap, unit})

PTOSIM_BUILTIN(copy_gm_to_ubuf, (PTOSIM_ENDS, int64_t /* sid */, PTOSIM_BLOCKS),
               issue_transfer(PTOSIM_COPY(MTE2, PTOSIM_IN(UB, to), GM, 32)))
PTOSIM_BUILTIN(copy_ubuf_to_gm, (PTOSIM_ENDS, int64_t /* sid */, PTOSIM_BLOCKS),
               issue_transfer(PTOSIM_COPY(MTE3, PTOSIM_IN(GM, to), UB, 32)))
PTOSIM_BUILTIN(copy_ubuf_to_ubuf, (PTOSIM_ENDS, PTOSIM_BLOCKS),
               issue_transfer(PTOSIM_COPY(V, PTOSIM_IN(UB, to), UB, 32)))
PTOSIM_BUILTIN(copy_ubuf_to_cbuf, (PTOSIM_ENDS, int64_t /* sid */, PTOSIM_BLOCKS),
               issue_transfer(PTOSIM_COPY(MTE3, PTOSIM_IN(L1, to), UB, 32)))
PTOSIM_BUILTIN(copy_cbuf_to_ubuf, (PTOSIM_ENDS, bool subblock, PTOSIM_BLOCKS),
               issue_transfer(PTOSIM_COPY(MTE1, static_cast<char*>(in_subblock(PTOSIM_IN(UB, to), subblock)), L1, 32)))
PTOSIM_BUILTIN(copy_cbuf_to_fbuf, (PTOSIM_ENDS, PTOSIM_BLOCKS),
               issue_transfer(PTOSIM_COPY(FIX, PTOSIM_IN(Scaling, to), L1, 64)))
// The bias table has no bfloat16, so that is always widened.
PTOSIM_BUILTIN(copy_cbuf_to_bt, (PTOSIM_ENDS, bool widens, PTOSIM_BLOCKS),
               const Transfer copy = PTOSIM_COPY(MTE1, PTOSIM_IN(Bias, to), L1, 32);
               widens || from.type == DType::BF16 ? issue_widening(copy, from.type) : issue_transfer(copy))

PTOSIM_BUILTIN(create_cbuf_matrix, (ptosim::builtins::Pointer to, uint64_t config, ptosim::builtins::Scalar value),
               a5::issue_l1_fill(to, config, value))
PTOSIM_BUILTIN(create_cbuf_matrix_bf16, (ptosim::builtins::Pointer to, uint64_t config, bfloat16_t value),
               a5::issue_l1_fill(to, config, value))

#undef PTOSIM_COPY
#undef PTOSIM_IN
#undef PTOSIM_BLOCKS
#undef PTOSIM_STRIP_LOAD
#undef PTOSIM_LOAD
#undef PTOSIM_LOOPS
#undef PTOSIM_SETTING
