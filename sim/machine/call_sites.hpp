// Names the place of a kernel's call. A library's functions are not inlined, so that takes the whole chain of calls.
#pragma once

#include "../host/call_chains.hpp"
#include "block.hpp"

namespace ptosim::machine {

// Visits the return addresses beyond the caller's own, for as long as they lie in the kernel's code.
template <typename Visit>
void for_each_outer_call(const Core& core, Caller caller, Visit&& visit) {
    constexpr int kMostFrames = 32;
    if (!core.block.run.has(PTOSIM_CALL_CHAINS) || !core.code.holds(host_address(caller.return_address))) return;
    for (int depth = 1; depth < kMostFrames; ++depth) {
        if (reinterpret_cast<uintptr_t>(caller.frame) - core.stack_bottom > Stack::kBytes - sizeof caller) return;
        const auto* record = static_cast<const void* const*>(caller.frame);  // the same on x86-64 and aarch64
        caller = {record[1], record[0]};
        if (!core.code.holds(host_address(caller.return_address))) return;
        visit(caller.return_address);
    }
}

// A hash of the chain, which for a chain of one is its address.
inline const void* site_of(const Core& core, Caller caller) {
    uint64_t hash = reinterpret_cast<uintptr_t>(caller.return_address);
    for_each_outer_call(core, caller, [&](const void* address) {
        hash = ((hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + reinterpret_cast<uintptr_t>(address)) & INT64_MAX;
    });
    return reinterpret_cast<const void*>(hash);
}

__attribute__((noinline)) inline const void* registered_site(const Core& core, Caller caller) {
    CallChains::Chain chain = {caller.return_address};
    for_each_outer_call(core, caller, [&](const void* address) { chain.push_back(address); });
    const void* site = site_of(core, caller);
    if (chain.size() > 1) CallChains::add(site, std::move(chain));
    return site;
}

inline void begin_call(Core& core, const char* name, Caller caller) {
    core.begin_call(name, site_of(core, caller));
    if (core.call.execution == 1 && !CallChains::was_added_lately(core.call.site)) registered_site(core, caller);
}

}  // namespace ptosim::machine
