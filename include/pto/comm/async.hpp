// Transfers by a DMA engine, which run on while the kernel does. Their bytes are safe to use after the event's Wait.
#pragma once

#include "../memory/traits.hpp"
#include "entry_points.hpp"

namespace pto {
namespace comm {

// The engine's queues are not simulated, so their settings change nothing.
namespace sdma {
constexpr uint32_t UB_ALIGN_SIZE = 256, kAutoChannelGroupIdx = UINT32_MAX;
constexpr uint64_t kDefaultSdmaBlockBytes = 1 << 20;
struct SdmaBaseConfig {
    uint64_t block_bytes, comm_block_offset;
    uint32_t queue_num;
};
}  // namespace sdma

struct AsyncSession {
    DmaEngine engine = DmaEngine::SDMA;
    bool valid = false;
    uint32_t syncId = 0;
};

struct AsyncEvent {
    uint64_t handle = 0;
    DmaEngine engine = DmaEngine::SDMA;

    constexpr AsyncEvent() = default;
    constexpr AsyncEvent(uint64_t id, DmaEngine by) : handle(id), engine(by) {}
    constexpr bool valid() const { return handle != 0; }

    PTOSIM_API bool Wait(const AsyncSession& session) const {
        PTOSIM_CALL("AsyncEvent::Wait");
        if (valid()) ptosim::await_dma(static_cast<int>(session.syncId));
        return true;
    }
    // A simulated transfer is always found to have finished.
    PTOSIM_API bool Test(const AsyncSession& session) const {
        PTOSIM_CALL("AsyncEvent::Test");
        return Wait(session);
    }
};

template <DmaEngine Engine = DmaEngine::SDMA, typename Scratch, pto::detail::IfTile<Scratch> = 0>
bool BuildAsyncSession(Scratch&, uint8_t* workspace, AsyncSession& session, uint32_t sync_id = 0,
                       const sdma::SdmaBaseConfig& = {}, uint32_t = sdma::kAutoChannelGroupIdx) {
    session = {Engine, workspace != nullptr, sync_id};
    return session.valid;
}

template <DmaEngine Engine>
bool BuildAsyncSession(uint8_t* workspace, AsyncSession& session) {
    static_assert(pto::detail::kA5 && Engine == DmaEngine::URMA, "only A5's URMA engine does without a scratch tile");
    session = {Engine, workspace != nullptr, 0};
    return session.valid;
}

template <DmaEngine Engine>
bool BuildAsyncSession(uint8_t* workspace, uint32_t /*peer*/, AsyncSession& session) {
    return BuildAsyncSession<Engine>(workspace, session);
}

// A5 also takes the peer's rank, which the pointers already settle here.
#define PTOSIM_DMA(name)                                                                                       \
    template <DmaEngine Engine = DmaEngine::SDMA, typename Dst, typename Src, typename... Events,              \
              pto::detail::IfEvents<Events...> = 0>                                                            \
    PTOSIM_API AsyncEvent name(Dst& dst, Src& src, const AsyncSession&, Events&... events) {                   \
        static_assert(pto::detail::same_elements<Dst, Src> && Dst::layout == Src::layout,                      \
                      #name ": both views must have one element type and layout");                             \
        PTOSIM_INSTRUCTION(#name);                                                                             \
        return {ptosim::issue_dma(pto::detail::describe(dst), pto::detail::describe(src)), Engine};            \
    }                                                                                                          \
    template <DmaEngine Engine = DmaEngine::SDMA, typename Dst, typename Src, typename... Events>              \
    PTOSIM_API AsyncEvent name(Dst& dst, Src& src, const AsyncSession& session, uint32_t, Events&... events) { \
        PTOSIM_INSTRUCTION(#name);                                                                             \
        return name<Engine>(dst, src, session);                                                                \
    }
PTOSIM_DMA(TPUT_ASYNC)
PTOSIM_DMA(TGET_ASYNC)
#undef PTOSIM_DMA

}  // namespace comm

struct PrefetchAsyncContext {
    uint8_t* workspace;
    comm::AsyncSession session;
    comm::AsyncSession* externalSession;
    Tile<TileType::Vec, uint8_t, 1, comm::sdma::UB_ALIGN_SIZE> scratchTile;

    explicit PrefetchAsyncContext(uint8_t* memory = nullptr, comm::AsyncSession* external = nullptr)
        : workspace(memory), externalSession(external) {}
    comm::AsyncSession& GetSession() { return externalSession ? *externalSession : session; }
};

// Warms a cache that is not simulated and that no kernel can observe, so only the session changes.
template <typename View, typename... Events>
PTOSIM_API comm::AsyncEvent TPREFETCH_ASYNC(View&, PrefetchAsyncContext& context, Events&... events) {
    static_assert(is_global_data_v<View>, "TPREFETCH_ASYNC takes a GlobalTensor");
    PTOSIM_INSTRUCTION("TPREFETCH_ASYNC");
    context.GetSession().valid |= context.workspace != nullptr;
    return {context.GetSession().valid, comm::DmaEngine::SDMA};
}

}  // namespace pto
