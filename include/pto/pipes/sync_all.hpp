// A barrier over all cores of one kind, or of both.
#pragma once

#include "../memory/traits.hpp"

namespace ptosim {
void sync_all(pto::SyncCoreType cores);
void sync_all_through_memory(pto::SyncCoreType cores, int32_t* counter, int32_t core_count);
}  // namespace ptosim

namespace pto {

template <SyncCoreType Cores = SyncCoreType::AIVOnly>
PTOSIM_API void SYNCALL() {
    PTOSIM_CALL("SYNCALL");
    ptosim::sync_all(Cores);
}

// The soft form counts arrivals in the first word of `workspace`, which must start at zero.
template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::AIVOnly, typename View, detail::IfView<View> = 0>
PTOSIM_API void SYNCALL(View& workspace, int32_t core_count = 0) {
    PTOSIM_CALL("SYNCALL");
    Mode == SyncAllMode::Hard ? ptosim::sync_all(Cores)
                              : ptosim::sync_all_through_memory(Cores, workspace.data(), core_count);
}

}  // namespace pto

// These tell the device's loader what kind of kernel it has; the launch says that here.
#define PTO_SYNCALL_AIV_KERNEL_META(kernel) static_assert(true)
#define PTO_SYNCALL_AIC_KERNEL_META(kernel) static_assert(true)
#define PTO_SYNCALL_MIX_AIC_KERNEL_META(kernel, cube_cores, vector_cores) static_assert(true)
