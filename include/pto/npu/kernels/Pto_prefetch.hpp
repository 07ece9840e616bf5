// A launcher's request to bring an array into L2. It changes no value, and each launch is estimated from a cold cache.
#pragma once

#include <acl/acl.h>
#include <pto/pto-inst.hpp>

#define PTO_AIV_ATTR

namespace pto {

template <bool UseSdma = true, int AivCores = -1>
void PTO_PREFETCH(const void*, uint64_t, aclrtStream) {
    static_assert(UseSdma || AivCores > 0, "a prefetch on vector cores needs their number");
}

}  // namespace pto
