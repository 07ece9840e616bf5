// Sorting and merging of 8-byte records: a value, and an index in the upper four bytes. The largest comes first.
#pragma once

#include "arguments.hpp"

namespace ptosim::builtins {

void issue_sort(Pointer to, Pointer values, Pointer indices, int64_t repeats);
// `lengths` has 16 bits for each list. `config` has the repeats in bits 0 to 7, which lists take part in bits 8 to 11,
// and in bit 12 whether to stop when one runs out.
void issue_merge(Pointer to, const uint64_t (&lists)[4], uint64_t lengths, uint64_t config);
uint64_t merged_counts();

}  // namespace ptosim::builtins

PTOSIM_BUILTIN(vbitsort,
               (ptosim::builtins::Pointer dst, ptosim::builtins::Pointer values, ptosim::builtins::Pointer indices,
                int64_t repeats),
               issue_sort(dst, values, indices, repeats))

template <typename T>
PTOSIM_API void vmrgsort4(T* dst, T* const* sources, uint64_t lengths, uint64_t config) {
    PTOSIM_CALL("vmrgsort4");
    uint64_t lists[4] = {};
    for (int k = 0; k < 4; ++k) lists[k] = config >> (8 + k) & 1 ? reinterpret_cast<uint64_t>(sources[k]) : 0;
    ptosim::builtins::issue_merge(dst, lists, lengths, config);
}

// How many records of each list the latest merge took, in 16 bits each.
PTOSIM_API int64_t get_vms4_sr() {
    PTOSIM_CALL("get_vms4_sr");
    return ptosim::builtins::merged_counts();
}
