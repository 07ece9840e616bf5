// The on-chip memories of one block, each in an aligned window so that a pointer tells its memory and address.
#pragma once

#include <cstring>

#include "../hardware.hpp"
#include "../host/pages.hpp"
#include "shadow.hpp"

namespace ptosim::machine {

// Memories are numbered as the spaces are, with the second vector core's UB in GM's place.
constexpr int kMemoryCount = 10;
constexpr int kSecondUb = 9;
constexpr int kNotOnChip = -1;

inline Space space_of_memory(int memory) {
    return memory == kNotOnChip ? Space::GM : memory == kSecondUb ? Space::UB : static_cast<Space>(memory);
}

class Chip {
  public:
    static constexpr size_t kMostKept = 32;
    static constexpr int64_t kWindowBytes = 2 << 20;
    // Where addresses beyond a window are sent: past every memory's end, so that any use is reported.
    static constexpr int64_t kWildAddress = kWindowBytes / 2;
    // A NaN in the float formats and -1 as an index, so that using garbage shows.
    static constexpr int kGarbageByte = 0xFF;

    Chip() : pages_((kMemoryCount + 1) * kWindowBytes) {
        base_ = pages_.start() + (-reinterpret_cast<uintptr_t>(pages_.start()) & (kWindowBytes - 1));
        for (int memory = 0; memory < kMemoryCount; ++memory) {
            dirty_[memory] = largest_size(memory);
            forbid(base_ + memory * kWindowBytes + largest_size(memory), kWindowBytes - largest_size(memory));
        }
    }

    // Forgets the block that had it before. The cost is put off until a memory is used.
    void power_on() { open_ = 0; }

    char* window(int memory) {
        if (!(open_ >> memory & 1)) open(memory);
        return base_ + memory * kWindowBytes;
    }
    int memory_at(uint64_t address) const {
        const uint64_t index = (address - reinterpret_cast<uintptr_t>(base_)) / kWindowBytes;
        return index < kMemoryCount ? static_cast<int>(index) : kNotOnChip;
    }
    // Also true of a pointer into the chip that was cast to 32 bits.
    bool holds(uint64_t address) const {
        const uint32_t distance = static_cast<uint32_t>(address - reinterpret_cast<uintptr_t>(base_));
        return memory_at(address) != kNotOnChip || (address >> 32 == 0 && distance < kMemoryCount * kWindowBytes);
    }
    static int64_t address_in_window(uint64_t address) { return address & (kWindowBytes - 1); }

    void note_use(int memory, int64_t end) { dirty_[memory] = std::max(dirty_[memory], end); }
    Shadow& shadow(int memory) { return shadows_[memory]; }

  private:
    static int64_t largest_size(int memory) { return capacity(Arch::A5, space_of_memory(memory)); }

    __attribute__((noinline)) void open(int memory) {
        std::memset(base_ + memory * kWindowBytes, kGarbageByte, dirty_[memory]);
        shadows_[memory].reset(largest_size(memory), dirty_[memory]);
        dirty_[memory] = 0;
        open_ |= 1 << memory;
    }

    Pages pages_;
    char* base_;
    uint32_t open_ = 0;
    int64_t dirty_[kMemoryCount];
    Shadow shadows_[kMemoryCount];
};

}  // namespace ptosim::machine
