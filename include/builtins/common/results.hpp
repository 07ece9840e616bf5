// For bodies: a register that the vector pipe sets and the scalar program reads.
#pragma once

#include "arguments.hpp"

namespace ptosim::builtins {

struct ResultRegister {
    uint64_t value;
    bool pending;  // the latest instruction to set it has not run
    uint32_t issued;

    uint32_t expect() {
        pending = true;
        return ++issued;
    }
    void set(uint32_t ticket, uint64_t result) {
        value = result;
        pending = ticket != issued;
    }
    // Reading it stalls until the vector pipe has got that far.
    uint64_t read() {
        constexpr int kLastFlag = 7;
        if (pending) hand_over(Pipe::V, Pipe::S, kLastFlag);
        pending = false;
        return value;
    }
};

}  // namespace ptosim::builtins
