// Setting and polling signal words.
#pragma once

#include "entry_points.hpp"

namespace ptosim {
namespace signalling {

struct Notice {
    int32_t* word;
    int32_t value;
    bool adds;
};

inline void deliver(const Notice& notice) {
    *notice.word = int32_t(uint32_t(notice.value) + (notice.adds ? uint32_t(*notice.word) : 0));
}

struct Expectation {
    ViewDesc words;
    int32_t value;
    pto::comm::WaitCmp comparison;
};

inline bool holds_from(int axis, const int32_t* word, const Expectation& expected) {
    if (axis == 5) {
        const int32_t a = *word, b = expected.value;
        const bool outcomes[] = {(a == b), (a != b), (a > b), (a >= b), (a < b), (a <= b)};
        return outcomes[static_cast<int>(expected.comparison)];
    }
    for (int64_t i = 0; i < expected.words.shape[axis]; ++i) {
        if (!holds_from(axis + 1, word + i * expected.words.stride[axis], expected)) return false;
    }
    return true;
}

inline bool holds(const void* context) {
    const auto& expected = *static_cast<const Expectation*>(context);
    return holds_from(0, static_cast<const int32_t*>(expected.words.data), expected);
}

}  // namespace signalling

PTOSIM_BODY void issue_notify(int32_t* word, int32_t value, pto::comm::NotifyOp op) {
    Instruction(Pipe::S)
        .signals(Range(word, sizeof *word))
        .issue<signalling::deliver>(signalling::Notice{word, value, op == pto::comm::NotifyOp::AtomicAdd});
    barrier(Pipe::All);
}

PTOSIM_BODY bool poll_signals(const ViewDesc& words, int32_t value, pto::comm::WaitCmp comparison, bool blocks) {
    const bool contiguous = words.stride[4] == 1;
    Range range(words.data, 4 * (contiguous ? words.shape[4] : 1));
    for (int axis = contiguous ? 3 : 4; axis >= 0; --axis) range.times(words.shape[axis], 4 * words.stride[axis]);
    const signalling::Expectation expected{words, value, comparison};
    if (!blocks) return poll_once(range, signalling::holds, &expected);
    poll_until(range, signalling::holds, &expected);
    return true;
}

}  // namespace ptosim
