// Signals between cores.
#pragma once

#include "flags.hpp"

namespace ptosim {
// The simulated counters need no memory, but a store to this address sends a message too.
struct FftsBase {
    uint64_t address;
};

// `message` is count | mode << 4 | id << 8.
inline void send_ffts_message(Pipe pipe, uint64_t message, bool by_store = false) {
    signal_cores(pipe, message >> 4 & 3, message >> 8 & 15, by_store);
}
}  // namespace ptosim

PTOSIM_API void set_ffts_base_addr(uint64_t address) { ptosim::core_local<ptosim::FftsBase>().address = address; }

PTOSIM_API void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    PTOSIM_CALL("ffts_cross_core_sync");
    ptosim::send_ffts_message(ptosim::Pipe(pipe), message);
}

PTOSIM_API void wait_flag_dev(int64_t id) {
    PTOSIM_CALL("wait_flag_dev");
    ptosim::await_cores(ptosim::Pipe::S, static_cast<int>(id));
}

PTOSIM_API void wait_flag_dev(pipe_t pipe, int64_t id) {
    PTOSIM_CALL("wait_flag_dev");
    ptosim::await_cores(ptosim::Pipe(pipe), static_cast<int>(id));
}

PTOSIM_API void set_intra_block(pipe_t pipe, int64_t id) {
    PTOSIM_CALL("set_intra_block");
    ptosim::signal_in_block(ptosim::Pipe(pipe), static_cast<int>(id));
}

PTOSIM_API void wait_intra_block(pipe_t pipe, int64_t id) {
    PTOSIM_CALL("wait_intra_block");
    ptosim::await_in_block(ptosim::Pipe(pipe), static_cast<int>(id));
}

#define __builtin_cce_ffts_cross_core_sync ffts_cross_core_sync
#define __builtin_cce_wait_flag_dev wait_flag_dev
#define __builtin_cce_set_intra_block set_intra_block
#define __builtin_cce_wait_intra_block wait_intra_block
