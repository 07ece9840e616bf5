// Who did what: the records from which findings are made.
#pragma once

#include "../instruction.hpp"
#include "../memory/strip.hpp"
#include "../support/text.hpp"

namespace ptosim::machine {

// One execution of one call in the kernel.
struct Origin {
    const void* site = nullptr;
    const char* name = "the kernel";
    uint32_t execution = 0;  // of this site on this core
    uint32_t sequence = 0;   // of all calls on this core
};

struct Actor {
    uint32_t block = 0;  // over all devices: block * devices + device
    Seat seat = Seat::Cube;
    Pipe pipe = Pipe::S;

    bool same_core(const Actor& other) const { return block == other.block && seat == other.seat; }
};

struct Access {
    Strip strip;  // addresses on chip; in GM, offsets in the region
    uint32_t epoch;
    uint8_t lane;
    Use use;
    Space space;
    bool streams;  // long enough for a dependent instruction on its pipe to need no barrier
    Actor actor;
    Origin origin;
    int64_t address;      // where the operand starts, counted as `strip` is
    uint64_t digest;      // of the bytes stored to GM
    bool cached = false;  // it goes through the scalar cache
    // Of an instruction `in_repeats`: how many its pipe had run before it, and how many it has.
    uint32_t first_repeat = 0, repeats = 0;
    uint32_t stretch_start = 0;  // the first repeat of the unbroken run of instructions from its site

    bool writes() const { return use != Use::Read; }
};

inline const char* action_of(Use use) {
    constexpr const char* kActions[] = {"reads", "writes", "adds to", "uses as tmp", "uses as scratch", "signals"};
    return kActions[static_cast<int>(use)];
}

}  // namespace ptosim::machine
