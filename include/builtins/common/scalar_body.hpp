// Words in GM that cores signal with.
#pragma once

#include "../../pto/intrinsics/cross_core.hpp"
#include "../../pto/memory/windows.hpp"
#include "scalar.hpp"

namespace ptosim::builtins {
namespace word {

struct Store {
    char* to;
    uint64_t bits;
    DType type;
    bool adds;
};

inline void store(const Store& job) {
    const auto one = [&](const void* data) { return rows_at(const_cast<void*>(data), 1, 1, 1, bits_of(job.type)); };
    job.adds ? combine_window(one(job.to), one(&job.bits), job.type) : copy_window(one(job.to), one(&job.bits));
}

}  // namespace word

PTOSIM_BODY void load_word(void* value, const char* from, int64_t bytes) {
    const Condition at_once = [](const void*) { return true; };
    if (poll_once(Range(from, bytes), at_once, nullptr)) __builtin_memcpy(value, from, bytes);
}

PTOSIM_BODY void store_word(char* to, Scalar value, DType type, bool adds) {
    if (reinterpret_cast<uint64_t>(to) == core_local<FftsBase>().address && to)
        return send_ffts_message(Pipe::S, value.bits, true);
    Instruction(Pipe::S)
        .signals(Range(to, size_of(type)))
        .issue<word::store>(word::Store{to, value.as(type), type, adds});
}

}  // namespace ptosim::builtins
