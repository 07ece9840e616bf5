// The chains of calls that the sites of reports stand for. They are kept for the life of the process, like the code.
#pragma once

#include <atomic>
#include <unordered_map>

#include "pages.hpp"

namespace ptosim::machine {

class CallChains {
  public:
    using Chain = std::vector<const void*>;

    // Every block meets the same sites, so most need neither the lock nor a chain.
    static bool was_added_lately(const void* site) { return recent(site) == site; }

    static void add(const void* site, Chain chain) {
        chain.push_back(nullptr);
        const std::lock_guard<std::mutex> lock(process_mutex());
        known().try_emplace(site, std::move(chain));
        recent(site) = site;
    }

    static const void* const* find(const void* site) {
        const std::lock_guard<std::mutex> lock(process_mutex());
        const auto found = known().find(site);
        return found == known().end() ? nullptr : found->second.data();
    }

  private:
    static std::atomic<const void*>& recent(const void* site) {
        static std::atomic<const void*> sites[1 << 14];
        return sites[reinterpret_cast<uintptr_t>(site) % std::size(sites)];
    }

    // Never destroyed, because another thread may still be launching when the process exits.
    static std::unordered_map<const void*, Chain>& known() {
        static auto* chains = new std::unordered_map<const void*, Chain>;
        return *chains;
    }
};

}  // namespace ptosim::machine
