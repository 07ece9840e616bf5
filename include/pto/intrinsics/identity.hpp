// Which core of the launch is running.
#pragma once

#include "../../../sim/core_services.hpp"

PTOSIM_API int64_t get_block_idx() { return ptosim::identity().block; }
PTOSIM_API int64_t get_block_num() { return ptosim::identity().block_count; }
PTOSIM_API int64_t get_subblockid() { return ptosim::identity().subblock; }
PTOSIM_API int64_t get_subblockdim() { return ptosim::identity().subblock_count; }

// Numbers the cores of one kind as if every block had its own.
PTOSIM_API int64_t get_coreid() { return get_block_idx() * get_subblockdim() + get_subblockid(); }

namespace ptosim {
// The cost model's cycles since the block began.
int64_t scalar_cycles();

// Stands for a variable that the device compiler predefines. It is no macro, because kernels shadow these names.
template <int64_t (*Read)()>
struct BuiltInVariable {
    operator int64_t() const { return Read(); }
};
}  // namespace ptosim

PTOSIM_API int64_t get_sys_cnt() { return ptosim::scalar_cycles(); }

inline constexpr ptosim::BuiltInVariable<get_block_idx> block_idx;
inline constexpr ptosim::BuiltInVariable<get_block_num> block_num;
