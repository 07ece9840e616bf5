// The chains of calls that the sites of reports stand for. They are kept for the life of the process, like the code.
#pragma once

#include <unordered_map>

#include "pages.hpp"

namespace ptosim::machine {

class CallChains {
  public:
    using Chain = std::vector<const void*>;

    static void add(const void* site, Chain chain) {
        chain.push_back(nullptr);
        const std::lock_guard<std::mutex> lock(process_mutex());
        known().try_emplace(site, std::move(chain));
    }

    static const void* const* find(const void* site) {
        const std::lock_guard<std::mutex> lock(process_mutex());
        const auto found = known().find(site);
        return found == known().end() ? nullptr : found->second.data();
    }

  private:
    // Never destroyed, because another thread may still be launching when the process exits.
    static std::unordered_map<const void*, Chain>& known() {
        static auto* chains = new std::unordered_map<const void*, Chain>;
        return *chains;
    }
};

}  // namespace ptosim::machine
