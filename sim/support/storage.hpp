// Zero-filled state that instructions keep in the machine, each piece under a key of its own.
#pragma once

#include <stdint.h>

#include <utility>
#include <vector>

namespace ptosim::machine {

struct alignas(16) AlignedBytes {
    char bytes[16];
};

class Storage {
  public:
    void* at(const void* key, size_t bytes) {
        for (auto& [known, held] : pieces_) {
            if (known == key) return held.data();
        }
        return pieces_.emplace_back(key, std::vector<AlignedBytes>(bytes / sizeof(AlignedBytes) + 1)).second.data();
    }

    bool holds(int64_t address) const {
        for (const auto& [key, held] : pieces_) {
            if (address - reinterpret_cast<uintptr_t>(held.data()) < held.size() * sizeof held[0]) return true;
        }
        return false;
    }

  private:
    std::vector<std::pair<const void*, std::vector<AlignedBytes>>> pieces_;
};

}  // namespace ptosim::machine
