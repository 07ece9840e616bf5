// Transfers between devices that pass through UB. A view larger than the tile goes in pieces.
#pragma once

#include "../memory/traits.hpp"
#include "entry_points.hpp"

namespace pto::comm {
namespace staged {

using namespace pto::detail;

template <typename A, typename B, typename Tile>
PTO_INLINE ptosim::Staging through(const Tile& first, const Tile* second = nullptr) {
    static_assert(same_elements<A, B> && same_elements<A, Tile>,
                  "the views and the staging tile must have one element type");
    static_assert(A::layout == B::layout && same_layout<Tile, A>,
                  "the views and the staging tile must have one layout");
    static_assert(Tile::Loc == TileType::Vec, "the staging tile must be Vec");
    return {{describe(first), describe(second ? *second : first)},
            second ? 2 : 1,
            Tile::ValidRow != DYNAMIC,
            Tile::ValidCol != DYNAMIC};
}

template <CollEngine Engine, typename View>
PTO_INLINE ptosim::Group members(const ParallelGroup<View>& group) {
    static_assert(Engine == CollEngine::AIV,
                  "the CCU engine runs a program that the host supplies, which is not simulated");
    return {group.tensors, [](const void* views, int rank) { return describe(static_cast<const View*>(views)[rank]); },
            group.nranks, group.rootIdx};
}

}  // namespace staged

// TPUT writes to another device and TGET reads from one.
#define PTOSIM_RELAY(name)                                                                                        \
    template <AtomicType Atomic = AtomicType::AtomicNone, typename Dst, typename Src, typename Tile,              \
              typename... Events, staged::IfEvents<Events...> = 0>                                                \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, Tile& tile, Events&... events) {                              \
        PTOSIM_INSTRUCTION(#name);                                                                                \
        ptosim::issue_relay(staged::describe(dst), staged::describe(src), staged::through<Dst, Src>(tile),        \
                            Atomic == AtomicType::AtomicAdd);                                                     \
        return {};                                                                                                \
    }                                                                                                             \
    template <AtomicType Atomic = AtomicType::AtomicNone, typename Dst, typename Src, typename Tile,              \
              typename... Events>                                                                                 \
    PTOSIM_API RecordEvent name(Dst& dst, Src& src, Tile& ping, Tile& pong, Events&... events) {                  \
        PTOSIM_INSTRUCTION(#name);                                                                                \
        ptosim::issue_relay(staged::describe(dst), staged::describe(src), staged::through<Dst, Src>(ping, &pong), \
                            Atomic == AtomicType::AtomicAdd);                                                     \
        return {};                                                                                                \
    }
PTOSIM_RELAY(TPUT)
PTOSIM_RELAY(TGET)
#undef PTOSIM_RELAY

template <typename Dst, typename Src, typename Tile, typename... Events>
PTOSIM_API RecordEvent TPUT(Dst& dst, Src& src, Tile& tile, AtomicType atomic, Events&... events) {
    PTOSIM_INSTRUCTION("TPUT");
    return atomic == AtomicType::AtomicAdd ? TPUT<AtomicType::AtomicAdd>(dst, src, tile) : TPUT(dst, src, tile);
}

// Only the root calls these. Rank r's rows are the r-th stretch of rows of the root's view.
#define PTOSIM_COLLECTIVE(name, kind)                                                                                  \
    template <CollEngine Engine = CollEngine::AIV, typename View, typename Local, typename Tile, typename... Events,   \
              staged::IfEvents<Events...> = 0>                                                                         \
    PTOSIM_API RecordEvent name(ParallelGroup<View>& group, Local& local, Tile& tile, Events&... events) {             \
        PTOSIM_INSTRUCTION(#name);                                                                                     \
        ptosim::issue_collective(ptosim::Collective::kind, staged::members<Engine>(group), staged::describe(local),    \
                                 staged::through<View, Local>(tile));                                                  \
        return {};                                                                                                     \
    }                                                                                                                  \
    template <CollEngine Engine = CollEngine::AIV, typename View, typename Local, typename Tile, typename... Events>   \
    PTOSIM_API RecordEvent name(ParallelGroup<View>& group, Local& local, Tile& ping, Tile& pong, Events&... events) { \
        PTOSIM_INSTRUCTION(#name);                                                                                     \
        ptosim::issue_collective(ptosim::Collective::kind, staged::members<Engine>(group), staged::describe(local),    \
                                 staged::through<View, Local>(ping, &pong));                                           \
        return {};                                                                                                     \
    }
PTOSIM_COLLECTIVE(TGATHER, Gather)
PTOSIM_COLLECTIVE(TSCATTER, Scatter)
PTOSIM_COLLECTIVE(TBROADCAST, Broadcast)
#undef PTOSIM_COLLECTIVE

template <CollEngine Engine = CollEngine::AIV, typename View, typename Dst, typename Tile, typename... Events>
PTOSIM_API RecordEvent TREDUCE(ParallelGroup<View>& group, Dst& dst, Tile& total, Tile& tile, ReduceOp op,
                               Events&... events) {
    PTOSIM_INSTRUCTION("TREDUCE");
    ptosim::issue_reduce(staged::members<Engine>(group), staged::describe(dst), staged::describe(total),
                         staged::through<View, Dst>(tile), op);
    return {};
}

template <CollEngine Engine = CollEngine::AIV, typename View, typename Dst, typename Tile, typename... Events>
PTOSIM_API RecordEvent TREDUCE(ParallelGroup<View>& group, Dst& dst, Tile& total, Tile& ping, Tile& pong, ReduceOp op,
                               Events&... events) {
    PTOSIM_INSTRUCTION("TREDUCE");
    ptosim::issue_reduce(staged::members<Engine>(group), staged::describe(dst), staged::describe(total),
                         staged::through<View, Dst>(ping, &pong), op);
    return {};
}

}  // namespace pto::comm
