// The one call of the host runtime that launch stubs make. The emulator's cross-core flags have no address.
#pragma once

#include <cstdint>

inline int32_t rtGetC2cCtrlAddr(uint64_t* address, uint32_t* length) {
    *address = 0;
    *length = 0;
    return 0;
}
