// The calls and accesses that make up a composite instruction; see composite.hpp.
#pragma once

#include "../check/bounds.hpp"
#include "../composite.hpp"
#include "call_sites.hpp"
#include "turns.hpp"

namespace ptosim::machine {

inline void act_as(Core& core, Site site) {
    core.acting = core.running->origin;
    core.acting->name = site.name;
    core.acting->site = site.id;
}

__attribute__((noinline)) inline void register_inner_site(const Core& core, Caller caller, const void* site) {
    CallChains::Chain chain = {caller.return_address};
    for_each_outer_call(core, caller, [&](const void* address) { chain.push_back(address); });
    if (core.running) {
        const void* const own[] = {core.running->origin.site, nullptr};
        const void* const* outer = CallChains::find(own[0]);
        for (outer = outer ? outer : own; *outer; ++outer) chain.push_back(*outer);
    }
    if (chain.size() > 1) CallChains::add(site, std::move(chain));
}

inline const void* inner_site(Core& core, Caller caller) {
    uintptr_t hash = reinterpret_cast<uintptr_t>(site_of(core, caller));
    if (core.running) hash = scrambled(hash + scrambled(host_address(core.running->origin.site))) & INT64_MAX;
    const void* site = reinterpret_cast<const void*>(hash);
    const void*& recent = core.recent_inner_sites[hash / 8 % std::size(core.recent_inner_sites)];
    if (std::exchange(recent, site) != site) register_inner_site(core, caller, site);
    return site;
}

// The access follows at once and cannot be skipped, so one that is out of bounds ends the block.
inline void observe_access(Core& core, int64_t start, int64_t size, Use use, Caller caller) {
    const Site site = {use == Use::Read ? "a thread's load" : "a thread's store", inner_site(core, caller)};
    act_as(core, site);
    count_steps(core);
    if (!find_home(core, start, {start, start + size}, use)) halt_block(core);
    core.observer->on_access(site, reinterpret_cast<const void*>(start), size, use);
}

}  // namespace ptosim::machine
