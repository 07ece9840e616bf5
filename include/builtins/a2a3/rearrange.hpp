// Vector built-ins that move elements between lanes: broadcast, gather, compression and transposition.
#pragma once

#include "vector.hpp"

enum ub_addr8_t : int { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };

namespace ptosim::builtins {

void issue_broadcast(int64_t repeats, const Strided& dst, Pointer source);
// `offsets` are of elements, or of whole blocks, in bytes from `base`.
void issue_gather(bool blocks, int64_t repeats, const Strided& dst, Pointer offsets, uint32_t base);
// Patterns 1 and 2 keep one of two elements, 3 to 6 one of four and 7 all; 0 goes by the bits at `bits`.
void issue_compression(int64_t repeats, Pointer dst, const Strided& a, int64_t pattern, Pointer bits,
                       int64_t bits_stride);
uint64_t compressed_count();

// Sixteen blocks, named by two address registers on each side.
struct BlockTransposition {
    int32_t element_bytes;
    ub_addr8_t dst, source;
    int64_t repeats, dst_stride, source_stride;
    bool dst_upper = false, source_upper = false;  // which half of each block, for bytes
};
void issue_transposition(const BlockTransposition& transposition);

}  // namespace ptosim::builtins

// Each of eight elements fills a block.
PTOSIM_BUILTIN(vbrcb,
               (PTOSIM_POINTER dst, PTOSIM_POINTER source, int64_t dst_block, int64_t dst_repeat, int64_t repeats),
               issue_broadcast(repeats, PTOSIM_OPERAND(dst), source))

PTOSIM_BUILTIN(vgather,
               (PTOSIM_POINTER dst, PTOSIM_POINTER offsets, uint32_t base, int64_t dst_repeat, int64_t repeats),
               issue_gather(false, repeats, {dst, 1, dst_repeat}, offsets, base))
PTOSIM_BUILTIN(vgatherb,
               (PTOSIM_POINTER dst, PTOSIM_POINTER offsets, uint32_t base, int64_t dst_repeat, int64_t dst_block,
                int64_t repeats),
               issue_gather(true, repeats, PTOSIM_OPERAND(dst), offsets, base))

PTOSIM_BUILTIN(vreducev2,
               (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_POINTER bits, int64_t repeats, int64_t a_block,
                PTOSIM_SCALAR pattern, int64_t a_repeat, int64_t bits_stride),
               issue_compression(repeats, dst, PTOSIM_OPERAND(a), pattern.bits, bits, bits_stride))

// How many elements the latest vreducev2 kept.
PTOSIM_API int64_t get_rsvd_cnt() {
    PTOSIM_CALL("get_rsvd_cnt");
    return ptosim::builtins::compressed_count();
}

PTOSIM_BUILTIN(set_va_reg_sb, (ub_addr8_t name, const uint64_t* addresses),
               __builtin_memcpy(core_local<VectorSettings>().addresses[name & 7], addresses, sizeof(uint64_t[8])))

#define PTOSIM_TRANSPOSITION \
    ub_addr8_t dst, ub_addr8_t source, int64_t repeats, int64_t dst_stride, int64_t source_stride
PTOSIM_BUILTIN(scatter_vnchwconv_b8, (PTOSIM_TRANSPOSITION, bool dst_upper, bool source_upper),
               issue_transposition({1, dst, source, repeats, dst_stride, source_stride, dst_upper, source_upper}))
PTOSIM_BUILTIN(scatter_vnchwconv_b16, (PTOSIM_TRANSPOSITION),
               issue_transposition({2, dst, source, repeats, dst_stride, source_stride}))
PTOSIM_BUILTIN(scatter_vnchwconv_b32, (PTOSIM_TRANSPOSITION),
               issue_transposition({4, dst, source, repeats, dst_stride, source_stride}))
#undef PTOSIM_TRANSPOSITION
