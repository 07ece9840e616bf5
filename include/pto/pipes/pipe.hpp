// TPipe and its instructions. An entry is a tile, which is moved, or a GlobalTensor, which only views the slot.
#pragma once

#include "../memory/fixpipe.hpp"
#include "fixpipe_params.hpp"
#include "ring.hpp"

namespace pto {
namespace detail {

struct PipeSide : ptosim::RingEnd {
    void setTileId(int index, int sub_index) { tileIndex = index, subTileIndex = sub_index; }
    int getTileId() const { return tileIndex; }
    int getSubTileId() const { return subTileIndex; }
    void setEntryOffset(int bytes) { entryOffset = bytes; }
};

#define PTOSIM_PIPE_STEP(method, Name, enabled, action)     \
    void set##Name##Status(bool value) { enabled = value; } \
    bool get##Name##Status() const { return enabled; }      \
    template <TileSplitAxis Split = TILE_UP_DOWN>           \
    PTOSIM_API void method() {                              \
        PTOSIM_CALL(#method);                               \
        ptosim::action(*this, Split);                       \
    }
struct Producer : PipeSide {
    PTOSIM_PIPE_STEP(allocate, Allocate, waits, ring_wait)
    PTOSIM_PIPE_STEP(record, Record, signals, ring_signal)
};
struct Consumer : PipeSide {
    PTOSIM_PIPE_STEP(wait, Wait, waits, ring_wait)
    PTOSIM_PIPE_STEP(free, Free, signals, ring_signal)
};
#undef PTOSIM_PIPE_STEP

}  // namespace detail

template <uint8_t FlagID, uint8_t DirType, uint32_t SlotSize, uint32_t SlotNum, uint32_t LocalSlotNum = 2,
          bool IsNoSplit = false, bool UnitFlag = false>
struct TPipe {
    using Producer = detail::Producer;
    using Consumer = detail::Consumer;
    static constexpr uint8_t DIR_TYPE = DirType & 7;
    static constexpr bool is_c2v = (DIR_TYPE & DIR_BOTH) == DIR_C2V, is_v2c = (DIR_TYPE & DIR_BOTH) == DIR_V2C;
    static constexpr bool is_both = (DIR_TYPE & DIR_BOTH) == DIR_BOTH;
    static constexpr bool through_memory = !detail::kA5 || DIR_TYPE >= DIR_C2V_GM;
    static constexpr STPhase push_phase = UnitFlag && through_memory ? STPhase::Final : STPhase::Unspecified;
    static constexpr uint32_t SyncPeriod = ptosim::credit_period(SlotNum);

    static_assert(is_c2v || is_v2c || is_both, "TPipe: the direction must carry tiles");
    static_assert(detail::kA5 || DIR_TYPE <= DIR_BOTH,
                  "TPipe: the _GM directions are A5's; A2/A3 always goes through GM");
    static_assert(SlotNum >= 1 && (LocalSlotNum >= 1 || !through_memory), "TPipe: a ring needs at least one slot");
    static_assert(FlagID + (is_both ? 3 : 1) < 16, "TPipe: it takes two ids a direction, and they must be below 16");

    struct RingFiFo {
        static constexpr uint32_t SLOT_SIZE = SlotSize, SLOT_NUM = SlotNum, LOCAL_SLOT_NUM = LocalSlotNum;
    };

    static constexpr bool shouldWaitFree(uint32_t index) { return ptosim::needs_credit(SlotNum, index); }
    static constexpr bool shouldNotifyFree(uint32_t index) { return ptosim::returns_credit(SlotNum, index); }
    static constexpr uint32_t countPendingFreeCredits(uint32_t count) { return ptosim::credits_owed(SlotNum, count); }

    Producer prod;
    Consumer cons;

    PTOSIM_API TPipe(void* memory, uint32_t vec_base, uint32_t mat_base)
        : prod{{{FlagID, DIR_TYPE, true, SlotSize, SlotNum, LocalSlotNum, memory, vec_base, mat_base}}},
          cons{{{FlagID, DIR_TYPE, false, SlotSize, SlotNum, LocalSlotNum, memory, vec_base, mat_base}}} {
        // The ring towards the cube core follows the other.
        const bool on_cube = ptosim::identity().kind == ptosim::CoreKind::Cube;
        if (is_both && through_memory) (on_cube ? cons.entryOffset : prod.entryOffset) = SlotNum * SlotSize;
        ptosim::ring_open(prod);
    }
    PTOSIM_API ~TPipe() {
        PTOSIM_CALL("~TPipe");
        ptosim::ring_close(prod);
    }
};

namespace detail {

template <typename Pipe, typename Entry, TileSplitAxis Split>
PTO_INLINE RecordEvent push(Pipe& pipe, Entry& entry, [[maybe_unused]] int subblock) {
    if constexpr (is_global_data_v<Entry>) {
        static_assert(Pipe::through_memory, "TPUSH: on A5 a GlobalTensor entry needs a _GM direction");
        ptosim::ring_signal(pipe.prod, Split);
    } else {
        static_assert(Entry::Loc == TileType::Acc || Entry::Loc == TileType::Vec, "TPUSH: the tile must be Acc or Vec");
        ptosim::TileDesc tile = describe(entry);
        if constexpr (!Pipe::through_memory && Entry::Loc == TileType::Acc) {
            static_assert(Split != TILE_LEFT_RIGHT || Entry::Cols % 32 == 0,
                          "TPUSH: a split by columns needs a multiple of 32");
            tile.compact = kMovedAs<Entry>;
        }
        ptosim::ring_push(pipe.prod, tile, Split, subblock, element_of<Entry>, Order::ND, kFixpipe<Pipe::push_phase>);
    }
    return {};
}

template <typename Pipe, typename View, TileSplitAxis Split>
PTO_INLINE RecordEvent take_view(ptosim::RingEnd& end, View& view) {
    static_assert(Pipe::through_memory, "on A5 a GlobalTensor entry needs a _GM direction");
    view.SetAddr(static_cast<typename View::DType*>(ptosim::ring_take_view(end, describe(view), Split)));
    return {};
}

template <typename Pipe, typename Entry, TileSplitAxis Split>
PTO_INLINE RecordEvent pop(Pipe& pipe, Entry& entry, [[maybe_unused]] int subblock) {
    if constexpr (is_global_data_v<Entry>) {
        return take_view<Pipe, Entry, Split>(pipe.cons, entry);
    } else {
        static_assert(Entry::Loc == TileType::Vec || Entry::Loc == TileType::Mat, "TPOP: the tile must be Vec or Mat");
        static_assert(!Pipe::through_memory || order_of<Entry> == Order::ND ||
                          (Entry::Loc == TileType::Mat && order_of<Entry> == Order::NZ),
                      "TPOP: an entry in GM is row-major, so it loads into an ND tile or an NZ Mat tile");
        entry.data() =
            static_cast<typename Entry::DType*>(ptosim::ring_pop(pipe.cons, describe(entry), Split, subblock));
        return {};
    }
}

}  // namespace detail

// Either may be given the index of the vector core, for a kernel that numbers its own.
#define PTOSIM_PIPE_INSTRUCTION(name, step)                                                                            \
    template <typename Pipe, typename Entry, TileSplitAxis Split, typename... Events, detail::IfEvents<Events...> = 0> \
    PTOSIM_API RecordEvent name(Pipe& pipe, Entry& entry, Events&... events) {                                         \
        PTOSIM_INSTRUCTION(#name);                                                                                     \
        return detail::step<Pipe, Entry, Split>(pipe, entry, ptosim::identity().subblock);                             \
    }                                                                                                                  \
    template <typename Pipe, typename Entry, TileSplitAxis Split, typename... Events>                                  \
    PTOSIM_API RecordEvent name(Pipe& pipe, Entry& entry, int32_t subblock, Events&... events) {                       \
        PTOSIM_INSTRUCTION(#name);                                                                                     \
        return detail::step<Pipe, Entry, Split>(pipe, entry, subblock);                                                \
    }
PTOSIM_PIPE_INSTRUCTION(TPUSH, push)
PTOSIM_PIPE_INSTRUCTION(TPOP, pop)
#undef PTOSIM_PIPE_INSTRUCTION

// An unsplit push that converts as `Params`, a FixpipeParams, says.
template <typename Pipe, typename Acc, typename Params, typename... Events>
PTOSIM_API RecordEvent TPUSH(Pipe& pipe, Acc& acc, Events&... events) {
    using namespace detail;
    static_assert(Acc::Loc == TileType::Acc, "TPUSH: only an Acc tile is converted");
    static_assert(!Pipe::through_memory || Params::LayoutMode == LayoutMode_t::NZ2ND,
                  "TPUSH: an entry in GM is row-major");
    PTOSIM_INSTRUCTION("TPUSH");
    constexpr Order kOrders[] = {Order::NZ, Order::ND, Order::DN};
    constexpr auto scaling = ptosim::has_column_scales(Params::QuantPre) ? kByColumn
                             : ptosim::has_scale(Params::QuantPre)       ? kByScalar
                                                                         : Fixpipe::Scaling::None;
    const QuantRegisters& quant = ptosim::core_local<QuantRegisters>();
    ptosim::TileDesc tile = describe(acc);
    if (!Pipe::through_memory) tile.compact = kMovedAs<Acc>;
    ptosim::ring_push(
        pipe.prod, tile, TILE_NO_SPLIT, 0, ptosim::dtype_of<FixpipeConsDType_t<Params::QuantPre, typename Acc::DType>>,
        kOrders[static_cast<int>(Params::LayoutMode)],
        fixpipe_with<scaling, Params::ReluMode, Params::Phase, Params::AtomicT, AccToVecMode{Params::SubBlockId}>(
            quant.scalar, quant.per_column));
    return {};
}

template <typename Pipe, typename View, TileSplitAxis Split, typename... Events, detail::IfView<View> = 0>
PTOSIM_API RecordEvent TALLOC(Pipe& pipe, View& view, Events&... events) {
    PTOSIM_INSTRUCTION("TALLOC");
    return detail::take_view<Pipe, View, Split>(pipe.prod, view);
}

template <typename Pipe, TileSplitAxis Split, typename... Events>
PTOSIM_API RecordEvent TFREE(Pipe& pipe, Events&... events) {
    PTOSIM_INSTRUCTION("TFREE");
    ptosim::ring_free_tile(pipe.cons, Split);
    return {};
}

template <typename Pipe, typename View, TileSplitAxis Split, typename... Events, detail::IfView<View> = 0>
PTOSIM_API RecordEvent TFREE(Pipe& pipe, View&, Events&... events) {
    PTOSIM_INSTRUCTION("TFREE");
    ptosim::ring_release(pipe.cons, Split);
    return {};
}

}  // namespace pto
