// Which core of the launch is running.
#pragma once

#include "../../../sim/core_services.hpp"

PTOSIM_API int64_t get_block_idx() { return ptosim::identity().block; }
PTOSIM_API int64_t get_block_num() { return ptosim::identity().block_count; }
PTOSIM_API int64_t get_subblockid() { return ptosim::identity().subblock; }
PTOSIM_API int64_t get_subblockdim() { return ptosim::identity().subblock_count; }
