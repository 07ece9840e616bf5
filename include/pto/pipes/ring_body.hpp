// Where a pipe's entries lie, and the signals around them.
#pragma once

#include "../memory/windows.hpp"
#include "ring.hpp"

namespace ptosim {
namespace ring {

using namespace pto;

inline bool on_cube() { return identity().kind == CoreKind::Cube; }
inline bool towards_vector(const RingEnd& end) { return end.produces == on_cube(); }
inline bool takes_part(const RingEnd& end) { return end.direction & (towards_vector(end) ? DIR_C2V : DIR_V2C); }
inline bool both_ways(const RingEnd& end) { return (end.direction & DIR_BOTH) == DIR_BOTH; }
inline bool through_memory(const RingEnd& end) { return arch() == Arch::A2A3 || end.direction >= DIR_C2V_GM; }

inline int id_of(const RingEnd& end, bool ready) {
    return end.flag + (both_ways(end) && !towards_vector(end) ? 2 : 0) + !ready;
}

inline Pipe pipe_of(const RingEnd& end, bool waits) {
    if (end.produces) return on_cube() ? Pipe::FIX : Pipe::MTE3;
    if (arch() == Arch::A2A3 || (through_memory(end) && (waits || !on_cube()))) return Pipe::MTE2;
    return on_cube() ? Pipe::MTE1 : Pipe::V;
}

inline void await(const RingEnd& end, TileSplitAxis split) {
    const int id = id_of(end, !end.produces);
    if (arch() == Arch::A2A3) return await_cores(Pipe::S, id);
    await_in_block(pipe_of(end, true), id);
    if (on_cube() && split != TILE_NO_SPLIT) await_in_block(pipe_of(end, true), id + 16);
}

// A5's constructor grants a batch of credits, and its destructor takes one.
inline int32_t& opening_batches(const RingEnd& end) {
    struct Batches {
        int32_t by_flag[16];
    };
    return core_local<Batches>().by_flag[end.flag];
}

inline void make_room(RingEnd& end, TileSplitAxis split) {
    end.last_split = split;
    end.by_hand |= !end.waits;
    if (!end.waits || !needs_credit(end.slots, end.tileIndex)) return;
    if (opening_batches(end) > 0) {
        device_limit(false,
                     "A5's pipe opens with %u spare credit(s), so entry %u may overwrite a slot that is still in use; "
                     "take them first, as the compiler's ptogen::Pipe does",
                     credit_period(end.slots), end.tileIndex);
    }
    await(end, split);
}

inline int64_t slot_offset(const RingEnd& end) { return int64_t{end.tileIndex % end.slots} * end.slot_bytes; }

// A vector core's share of a row-major entry, from the shape of that share. Only a pop knows the odd splits.
inline ViewDesc share_in_memory(const RingEnd& end, const TileDesc& tile, DType type, TileSplitAxis split,
                                int subblock) {
    const int64_t rows = tile.rows, cols = tile.cols;
    const int extra = split >= TILE_UP_DOWN_ODD && !end.produces;
    const bool by_rows = split == TILE_UP_DOWN || (extra && split == TILE_UP_DOWN_ODD);
    const bool by_cols = split == TILE_LEFT_RIGHT || (extra && split == TILE_LEFT_RIGHT_ODD);
    const int64_t start = split == TILE_NO_SPLIT ? 0 : subblock * (by_rows ? (rows + extra) * cols : cols + extra);
    const int64_t pitch = by_cols ? 2 * cols + extra * (2 * subblock - 1) : cols;
    return {advanced(end.memory, slot_offset(end) + end.entryOffset + start * size_of(type), 8),
            type,
            Layout::ND,
            {1, 1, 1, rows, cols},
            {1, 1, 1, pitch, 1}};
}

// Each end works out an entry's pitch, and where the second vector core's share starts, from its own valid shape.
struct EntryShapes {
    static constexpr uint32_t kRemembered = 32;
    struct Share {
        uint32_t number;  // of the entry, from 1
        int32_t start, pitch, rows, cols, full_rows;
    };
    Share pushed[16][2][kRemembered];  // by the id of the "ready" signal, and the vector core
};

inline EntryShapes::Share& pushed_share(const RingEnd& end, int subblock) {
    return block_local<EntryShapes>().pushed[id_of(end, true)][subblock & 1][end.tileIndex % EntryShapes::kRemembered];
}

inline EntryShapes::Share share_of(const RingEnd& end, const TileDesc& tile, const ViewDesc& view) {
    const int64_t start =
        static_cast<char*>(view.data) - static_cast<char*>(end.memory) - slot_offset(end) - end.entryOffset;
    return {end.tileIndex + 1, int32_t(start / size_of(view.dtype)), int32_t(view.stride[3]), tile.rows, tile.cols,
            tile.full_rows};
}

inline void check_ends_agree(const RingEnd& end, const EntryShapes::Share& popped, TileSplitAxis split, int subblock) {
    for (int core = 0; core < (on_cube() && split != TILE_NO_SPLIT ? 2 : 1); ++core) {
        const EntryShapes::Share &pushed = pushed_share(end, core), &whole = on_cube() ? popped : pushed,
                                 &half = on_cube() ? pushed : popped;
        if (pushed.number != popped.number || half.rows <= 0 || half.cols <= 0 || whole.rows <= 0) continue;
        const bool second_by_rows = split == TILE_UP_DOWN && (on_cube() ? core : subblock) == 1;
        if (pushed.pitch != popped.pitch && (half.rows > 1 || second_by_rows)) {
            return device_limit(true,
                                "the entry was pushed in rows of %d elements and is popped in rows of %d; give both "
                                "ends the same valid columns",
                                pushed.pitch, popped.pitch);
        }
        const int32_t row = half.start / half.pitch;
        if (second_by_rows && row != half.full_rows && row != (whole.rows + 1) / 2) {
            return device_limit(true,
                                "the second vector core's share starts at row %d, its own number of valid rows, and "
                                "the cube core's entry has %d",
                                row, whole.rows);
        }
    }
}

inline void* slot_on_chip(const RingEnd& end, Space space) {
    return on_chip(space, (space == Space::UB ? end.vec_base : end.mat_base) + slot_offset(end) + end.entryOffset);
}

inline void push_to_vector_cores(const RingEnd& end, const TileDesc& acc, TileSplitAxis split, DType type, Order order,
                                 Fixpipe fixpipe) {
    const bool by_rows = split == TILE_UP_DOWN, by_cols = split == TILE_LEFT_RIGHT;
    const int32_t rows = acc.full_rows >> by_rows, cols = acc.full_cols >> by_cols;
    const TileDesc slot{
        matrix_at(slot_on_chip(end, Space::UB), order, rows, cols, order == Order::ND ? cols : rows, bits_of(type)),
        Space::UB,
        type,
        CompactMode::Null,
        false,
        0};
    if (by_rows || by_cols) fixpipe.target = by_rows ? AccToVecMode::DualModeSplitM : AccToVecMode::DualModeSplitN;
    issue_from_acc(slot, acc, {Placement::Kind::Move}, fixpipe);
}

inline void push_to_cube_core(const RingEnd& end, const TileDesc& tile, TileSplitAxis split, int subblock) {
    const bool by_rows = split == TILE_UP_DOWN, by_cols = split == TILE_LEFT_RIGHT;
    TileDesc slot = tile;
    slot.data = slot_on_chip(end, Space::L1);
    slot.space = Space::L1;
    slot.full_rows <<= by_rows;
    slot.full_cols <<= by_cols;
    issue_from_vec(slot, tile,
                   {Placement::Kind::Insert, by_rows * subblock * tile.rows, by_cols * subblock * tile.cols});
}

inline bool check_role(const RingEnd& end) {
    if (!takes_part(end)) {
        fault(Fault::InvalidArgument, "this pipe's direction does not let the %s core %s",
              on_cube() ? "cube" : "vector", end.produces ? "push" : "pop");
    }
    return takes_part(end);
}

}  // namespace ring

PTOSIM_BODY void ring_open(const RingEnd& end) { ring::opening_batches(end) += arch() == Arch::A5; }

// Only waits made by hand spend A5's opening credits here. A push warns of them instead, and keeps its values right.
PTOSIM_BODY void ring_wait(RingEnd& end, pto::TileSplitAxis split) {
    if (!ring::takes_part(end)) return;
    end.by_hand = true;
    end.last_split = split;
    if (end.produces && ring::opening_batches(end) > 0 && end.opening_credits_used < credit_period(end.slots)) {
        ++end.opening_credits_used;
    } else {
        ring::await(end, split);
    }
}

PTOSIM_BODY void ring_signal(const RingEnd& end, pto::TileSplitAxis split) {
    using namespace ring;
    if (!takes_part(end)) return;
    const int id = id_of(end, end.produces);
    if (arch() == Arch::A2A3) return signal_cores(pipe_of(end, false), 2, id);
    signal_in_block(pipe_of(end, false), id);
    if (on_cube() && split != TILE_NO_SPLIT) signal_in_block(pipe_of(end, false), id + 16);
}

PTOSIM_BODY void ring_push(RingEnd& end, const TileDesc& tile, pto::TileSplitAxis split, int subblock, DType entry_type,
                           Order entry_order, const Fixpipe& fixpipe) {
    using namespace ring;
    if (!check_role(end)) return;
    make_room(end, split);
    if (through_memory(end)) {
        const ViewDesc share = share_in_memory(end, tile, entry_type, on_cube() ? TILE_NO_SPLIT : split, subblock);
        pushed_share(end, on_cube() || split == TILE_NO_SPLIT ? 0 : subblock) = share_of(end, tile, share);
        on_cube() ? issue_store_from_acc(share, tile, fixpipe) : issue_store(share, tile, false);
    } else if (split >= TILE_UP_DOWN_ODD) {
        fault(Fault::Unsupported, "an on-chip pipe moves nothing for an odd split");
    } else if (on_cube()) {
        push_to_vector_cores(end, tile, split, entry_type, entry_order, fixpipe);
    } else {
        push_to_cube_core(end, tile, split, subblock);
    }
    ++end.tileIndex;
    if (end.signals) ring_signal(end, split);
}

PTOSIM_BODY void* ring_pop(RingEnd& end, const TileDesc& tile, pto::TileSplitAxis split, int subblock) {
    using namespace ring;
    if (!check_role(end)) return tile.data;
    if (end.waits) await(end, split);
    TileDesc local = tile;
    if (through_memory(end)) {
        const int64_t spacing =
            arch() == Arch::A5 ? int64_t{tile.full_rows} * tile.full_cols * size_of(tile.dtype) : end.slot_bytes;
        local.data =
            on_chip(tile.space, (on_cube() ? end.mat_base : end.vec_base) + end.tileIndex % end.local_slots * spacing);
        const ViewDesc share = share_in_memory(end, tile, tile.dtype, on_cube() ? TILE_NO_SPLIT : split, subblock);
        if (end.waits) check_ends_agree(end, share_of(end, tile, share), split, subblock);
        issue_load(local, share);
    } else {
        local.data = slot_on_chip(end, tile.space);
    }
    ++end.tileIndex;
    if (through_memory(end)) ring_release(end, split);
    return local.data;
}

// As on the device, a view leaves out the entry offset, so the two directions of a pipe share their slots.
PTOSIM_BODY void* ring_take_view(RingEnd& end, const ViewDesc& view, pto::TileSplitAxis split) {
    using namespace ring;
    if (!check_role(end)) return view.data;
    end.produces ? make_room(end, split) : await(end, split);
    const int64_t share = split == TILE_NO_SPLIT ? 0 : view.shape[4] * (split == TILE_UP_DOWN ? view.shape[3] : 1);
    void* entry = advanced(end.memory, slot_offset(end) + identity().subblock * share * size_of(view.dtype), 8);
    ++end.tileIndex;
    return entry;
}

PTOSIM_BODY void ring_release(const RingEnd& end, pto::TileSplitAxis split) {
    if (end.signals && returns_credit(end.slots, end.tileIndex - 1)) ring_signal(end, split);
}

// On A2/A3 the pop has already returned the credit, and reuses its local slots whether or not they were freed.
PTOSIM_BODY void ring_free_tile(RingEnd& end, pto::TileSplitAxis split) {
    const uint32_t held = end.tileIndex - end.freed++;
    if (ring::through_memory(end) && int32_t(held) > int32_t(end.local_slots)) {
        fault(Fault::Overlap,
              "%u popped tiles were held at once, but the pipe has %u local slot(s), so a later pop overwrote the one "
              "that is freed here",
              held, end.local_slots);
    }
    if (arch() == Arch::A5) ring_release(end, split);
}

// Takes the credits that are still owed, so that none is left for a later kernel.
PTOSIM_BODY void ring_close(RingEnd& end) {
    using namespace ring;
    opening_batches(end) -= arch() == Arch::A5;
    if (!takes_part(end)) return;
    uint32_t owed =
        arch() == Arch::A5 && end.by_hand ? end.opening_credits_used : credits_owed(end.slots, end.tileIndex);
    while (owed-- > 0) await(end, end.last_split);
}

}  // namespace ptosim
