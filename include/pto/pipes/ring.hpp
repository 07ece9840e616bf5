// A pipe between cores as plain state: a ring of slots, a "ready" signal and a "free" signal.
#pragma once

#include "../common/fifo.hpp"
#include "../memory/entry_points.hpp"

namespace ptosim {

// Credits go back in batches, and the producer needs none until the ring has been filled once.
constexpr uint32_t credit_period(uint32_t slots) { return slots <= 2 ? slots : slots / 2; }
constexpr bool needs_credit(uint32_t slots, uint32_t entry) {
    return entry >= slots && entry % credit_period(slots) == 0;
}
constexpr bool returns_credit(uint32_t slots, uint32_t entry) { return (entry + 1) % credit_period(slots) == 0; }
constexpr uint32_t credits_owed(uint32_t slots, uint32_t entries) {
    const uint32_t period = credit_period(slots);
    const uint32_t taken = entries <= slots ? 0 : (entries - 1) / period - (slots - 1) / period;
    return entries / period - taken;
}

// One side of a ring, as one core sees it.
struct RingEnd {
    uint8_t flag, direction;
    bool produces;
    uint32_t slot_bytes, slots, local_slots;
    void* memory;
    uint32_t vec_base, mat_base;

    uint32_t tileIndex = 0, subTileIndex = 0;
    int32_t entryOffset = 0;
    bool waits = true, signals = true;  // a kernel may switch either off and call it by hand

    pto::TileSplitAxis last_split = pto::TILE_UP_DOWN;
    bool by_hand = false;
    uint32_t opening_credits_used = 0;
    uint32_t freed = 0;  // of the popped tiles
};

// A producer waits for "free" and signals "ready"; a consumer does the reverse. Both do nothing on the wrong core.
void ring_wait(RingEnd& end, pto::TileSplitAxis split);
void ring_signal(const RingEnd& end, pto::TileSplitAxis split);

void ring_push(RingEnd& end, const TileDesc& tile, pto::TileSplitAxis split, int subblock, DType entry_type,
               Order entry_order, const Fixpipe& fixpipe);
// These return the tile's new place, or the place of the entry in GM.
void* ring_pop(RingEnd& end, const TileDesc& tile, pto::TileSplitAxis split, int subblock);
void* ring_take_view(RingEnd& end, const ViewDesc& view, pto::TileSplitAxis split);
void ring_release(const RingEnd& end, pto::TileSplitAxis split);
void ring_free_tile(RingEnd& end, pto::TileSplitAxis split);
void ring_open(const RingEnd& producer);
void ring_close(RingEnd& producer);

}  // namespace ptosim
