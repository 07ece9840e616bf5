// Flags as objects: assigning an instruction's result to an event sets its flag, and TSYNC waits for it.
#pragma once

#include "op_pipes.hpp"
#include "type.hpp"

#define EVENT_ID_MAX 8
#define FFTS_MODE_VAL 2

// The first statement of an instruction: names it in findings, and waits for its trailing `events`.
#define PTOSIM_INSTRUCTION(name) \
    PTOSIM_CALL(name);           \
    (events.Wait(), ...)

namespace pto {

struct RecordEvent {};
struct EventBaseTag {};

template <typename T>
using is_event = std::is_base_of<EventBaseTag, T>;
template <typename... T>
inline constexpr bool all_events_v = (is_event<T>::value && ...);

// Automatic ids go round 0 to 7 for each pair of pipes of a core.
template <pipe_t From, pipe_t To>
struct EventIdCounter {
    PTOSIM_API static event_t PeekNextId() { return static_cast<event_t>(taken() % EVENT_ID_MAX); }
    PTOSIM_API static event_t GetNextId() { return static_cast<event_t>(taken()++ % EVENT_ID_MAX); }
    PTOSIM_API static void Reset() { taken() = 0; }

  private:
    struct Count {
        uint8_t value;
    };
    static uint8_t& taken() { return ptosim::core_local<Count>().value; }
};

constexpr uint16_t getFFTSMsg(uint16_t mode, uint16_t id, uint16_t count = 1) {
    return static_cast<uint16_t>((count & 15) | (mode & 3) << 4 | (id & 15) << 8);
}

template <pipe_t From, pipe_t To>
PTOSIM_API void PtoSetWaitFlag(event_t set_id = EVENT_ID0, event_t wait_id = EVENT_ID0) {
    PTOSIM_CALL("set_flag");
    set_flag(From, To, set_id);
    wait_flag(From, To, wait_id);
}

template <Op SrcOp, Op DstOp, bool AutoToken = true, event_t EventID = EVENT_ID0>
struct Event : EventBaseTag {
    static constexpr Op srcOp = SrcOp, dstOp = DstOp;
    static constexpr pipe_t srcPipe = pipe_of(SrcOp), dstPipe = pipe_of(DstOp);
    static constexpr bool IsCrossCore =
        (SrcOp == Op::TMOV_A2V && (detail::kA5 || dstPipe == PIPE_V)) ||
        ((SrcOp == Op::TMOV_V2M || SrcOp == Op::TEXTRACT_V2M) && (detail::kA5 || dstPipe == PIPE_MTE1));
    static_assert(!IsCrossCore || !AutoToken, "Event: a cross-core event needs AutoToken = false");
    static_assert(IsCrossCore || (srcPipe != PIPE_ALL && dstPipe != PIPE_ALL), "Event: the operation has no pipe");

    const event_t token = AutoToken ? EventIdCounter<srcPipe, dstPipe>::GetNextId() : EventID;

    Event() = default;
    PTOSIM_API Event(RecordEvent) {
        PTOSIM_CALL("Event");
        Init();
    }
    PTOSIM_API Event& operator=(RecordEvent) {
        PTOSIM_CALL("Event");
        return Init();
    }

    PTO_INLINE Event& InitAddr(uint64_t ffts_address) {
        static_assert(IsCrossCore || detail::kA5, "InitAddr: only a cross-core event has an address");
        if constexpr (!detail::kA5) set_ffts_base_addr(ffts_address);
        return *this;
    }

    template <uint8_t CrossCoreId = 0xff>
    PTOSIM_API Event& Init() {
        PTOSIM_CALL("Event::Init");
        static_assert(!IsCrossCore || CrossCoreId != 0xff, "a cross-core event is set with Init<id>()");
        if constexpr (IsCrossCore && detail::kA5) {
            set_intra_block(srcPipe, CrossCoreId);
            set_intra_block(srcPipe, CrossCoreId + 16);
        } else if constexpr (IsCrossCore) {
            ffts_cross_core_sync(srcPipe, getFFTSMsg(FFTS_MODE_VAL, CrossCoreId));
        } else if constexpr (srcPipe != dstPipe) {
            set_flag(srcPipe, dstPipe, token);
        }
        return *this;
    }

    template <uint8_t CrossCoreId = 0xff>
    PTOSIM_API Event& Record() {
        PTOSIM_CALL("Event::Record");
        return Init<CrossCoreId>();
    }

    template <uint8_t CrossCoreId = 0xff>
    PTOSIM_API Event& Wait() {
        PTOSIM_CALL("Event::Wait");
        static_assert(!IsCrossCore || CrossCoreId != 0xff, "a cross-core event is waited for with Wait<id>()");
        if constexpr (IsCrossCore && detail::kA5) {
            wait_intra_block(srcPipe, CrossCoreId);
        } else if constexpr (IsCrossCore) {
            wait_flag_dev(CrossCoreId);
        } else if constexpr (srcPipe != dstPipe) {
            wait_flag(srcPipe, dstPipe, token);
        } else if constexpr (!detail::kA5 || srcPipe == PIPE_MTE2 || srcPipe == PIPE_MTE3) {
            pipe_barrier(srcPipe);
        }
        return *this;
    }
};

// Takes any variables that have a Wait().
template <typename... Events>
PTOSIM_API void TSYNC(Events&... events) {
    PTOSIM_CALL("TSYNC");
    (events.Wait(), ...);
}

template <Op Operation>
PTOSIM_API void TSYNC() {
    PTOSIM_CALL("TSYNC");
    constexpr pipe_t pipe = pipe_of(Operation);
    static_assert(!detail::kA5 || pipe == PIPE_MTE2 || pipe == PIPE_MTE3 || pipe == PIPE_ALL,
                  "TSYNC<Op>: A5 has barriers only on MTE2, MTE3 and all pipes");
    pipe_barrier(pipe);
}

}  // namespace pto
