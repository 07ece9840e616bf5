// The one call of the vendor's runtime that launch stubs make: it gives the address for set_ffts_base_addr.
#pragma once

#include <stdint.h>

typedef int32_t rtError_t;
constexpr rtError_t RT_ERROR_NONE = 0;

extern "C" __attribute__((no_sanitize("kernel-address"))) inline rtError_t rtGetC2cCtrlAddr(uint64_t* address,
                                                                                            uint32_t* length) {
    static uint64_t area[256];
    *address = reinterpret_cast<uint64_t>(area);
    *length = sizeof area;
    return RT_ERROR_NONE;
}
