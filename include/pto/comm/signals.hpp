// Signal words between devices. A notify publishes only what the scalar unit has already waited for.
#pragma once

#include "../memory/traits.hpp"
#include "entry_points.hpp"

namespace pto::comm {

// Also takes a Signal2D, which derives from a view.
template <typename Element, typename ShapeType, typename StrideType, Layout ViewLayout>
PTO_INLINE ptosim::ViewDesc signal_words(const GlobalTensor<Element, ShapeType, StrideType, ViewLayout>& words) {
    static_assert(std::is_same_v<std::remove_cv_t<Element>, int32_t>, "a signal is int32_t");
    return pto::detail::describe(words);
}

template <typename Words, typename... Events>
PTOSIM_API void TNOTIFY(Words& signal, int32_t value, NotifyOp op, Events&... events) {
    PTOSIM_INSTRUCTION("TNOTIFY");
    ptosim::issue_notify(static_cast<int32_t*>(signal_words(signal).data), value, op);
}

// Until every word of `signals` compares so with `value`.
template <typename Words, typename... Events>
PTOSIM_API void TWAIT(Words& signals, int32_t value, WaitCmp comparison, Events&... events) {
    PTOSIM_INSTRUCTION("TWAIT");
    ptosim::poll_signals(signal_words(signals), value, comparison, true);
}

template <typename Words, typename... Events>
PTOSIM_API bool TTEST(Words& signals, int32_t value, WaitCmp comparison, Events&... events) {
    PTOSIM_INSTRUCTION("TTEST");
    return ptosim::poll_signals(signal_words(signals), value, comparison, false);
}

}  // namespace pto::comm
