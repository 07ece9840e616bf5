// Ordering inside one core: flags, barriers and buffer ids.
#pragma once

#include "../../../sim/core_services.hpp"
#include "../../../sim/sync.hpp"

enum pipe_t : int {
    PIPE_S = 0,
    PIPE_V = 1,
    PIPE_M = 2,
    PIPE_MTE1 = 3,
    PIPE_MTE2 = 4,
    PIPE_MTE3 = 5,
    PIPE_ALL = 6,
    PIPE_FIX = 10,
};

enum event_t : int { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

PTOSIM_API void set_flag(pipe_t source, pipe_t target, int id) {
    PTOSIM_CALL("set_flag");
    ptosim::raise_flag(ptosim::Pipe(source), ptosim::Pipe(target), id, ptosim::Author::Kernel);
}

PTOSIM_API void wait_flag(pipe_t source, pipe_t target, int id) {
    PTOSIM_CALL("wait_flag");
    ptosim::await_flag(ptosim::Pipe(source), ptosim::Pipe(target), id, ptosim::Author::Kernel);
}

PTOSIM_API void pipe_barrier(pipe_t pipe) {
    PTOSIM_CALL("pipe_barrier");
    ptosim::barrier(ptosim::Pipe(pipe), ptosim::Author::Kernel);
}

PTOSIM_API void get_buf(pipe_t pipe, int id, int mode = 0) {
    PTOSIM_CALL("get_buf");
    ptosim::acquire_buffer(ptosim::Pipe(pipe), id, mode);
}

PTOSIM_API void rls_buf(pipe_t pipe, int id, int mode = 0) {
    PTOSIM_CALL("rls_buf");
    ptosim::release_buffer(ptosim::Pipe(pipe), id, mode);
}
