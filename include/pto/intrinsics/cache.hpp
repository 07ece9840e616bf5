// The scalar unit's data cache.
#pragma once

#include "../../../sim/core_services.hpp"

enum cache_line_t : int { SINGLE_CACHE_LINE = 0, ENTIRE_DATA_CACHE = 1 };
enum dcci_dst_t : int { CACHELINE_ALL = 0, CACHELINE_UB = 1, CACHELINE_OUT = 2, CACHELINE_ATOMIC = 3 };
enum mem_dsb_t : int { DSB_ALL = 0, DSB_DDR = 1, DSB_UB = 2, DSB_SEQ = 3 };

PTOSIM_API void dcci(const volatile void* pointer, int extent, int destination = CACHELINE_ALL) {
    PTOSIM_CALL("dcci");
    if (destination == CACHELINE_UB || (extent == SINGLE_CACHE_LINE && !pointer)) return;
    ptosim::flush_scalar_cache(extent == SINGLE_CACHE_LINE ? const_cast<const void*>(pointer) : nullptr);
}

PTOSIM_API void dsb(int scope) {
    PTOSIM_CALL("dsb");
    if (scope == DSB_ALL || scope == DSB_DDR) ptosim::await_write_backs();
}
