// The signals of SYNCALL.
#pragma once

#include "../common/descriptors.hpp"

namespace ptosim {
namespace everyone {

using pto::SyncCoreType;

inline bool includes_this_core(SyncCoreType cores) {
    return cores != (identity().kind == CoreKind::Cube ? SyncCoreType::AIVOnly : SyncCoreType::AICOnly);
}

inline void meet(Pipe pipe, int id) {
    signal_cores(pipe, 0, id);
    await_cores(Pipe::S, id);
}

// Each cube core gathers its vector cores, meets the other cube cores, and lets its vector cores go.
inline void meet_across_kinds(bool on_cube) {
    using namespace pto;
    if (arch() == Arch::A2A3) {
        if (!on_cube) signal_cores(Pipe::MTE3, 2, SYNC_AIV_FLAG);
        await_cores(Pipe::S, on_cube ? SYNC_AIV_FLAG : SYNC_AIC_AIV_FLAG);
        if (on_cube) meet(Pipe::FIX, SYNC_AIC_FLAG), signal_cores(Pipe::MTE3, 2, SYNC_AIC_AIV_FLAG);
    } else if (on_cube) {
        for (int core = 0; core < 2; ++core) await_in_block(Pipe::S, SYNC_AIV_FLAG + 16 * core);
        meet(Pipe::FIX, SYNC_AIC_FLAG);
        for (int core = 0; core < 2; ++core) signal_in_block(Pipe::S, SYNC_AIC_AIV_FLAG + 16 * core);
    } else {
        signal_in_block(Pipe::MTE3, SYNC_AIV_FLAG);
        await_in_block(Pipe::S, SYNC_AIC_AIV_FLAG);
    }
}

struct Arrival {
    int32_t *counter, *goal;
    int32_t core_count;
};

inline void arrive(const Arrival& arrival) {
    *arrival.goal = ((*arrival.counter)++ / arrival.core_count + 1) * arrival.core_count;
}

inline bool all_arrived(const void* context) {
    const auto& arrival = *static_cast<const Arrival*>(context);
    return *arrival.counter >= *arrival.goal;
}

}  // namespace everyone

PTOSIM_BODY void sync_all(pto::SyncCoreType cores) {
    using namespace everyone;
    const bool on_cube = identity().kind == CoreKind::Cube;
    barrier(Pipe::All);
    if (cores == SyncCoreType::Mix) return meet_across_kinds(on_cube);
    if (includes_this_core(cores))
        on_cube ? meet(Pipe::FIX, pto::SYNC_AIC_FLAG) : meet(Pipe::MTE3, pto::SYNC_AIV_ONLY_ALL);
}

PTOSIM_BODY void sync_all_through_memory(pto::SyncCoreType cores, int32_t* counter, int32_t core_count) {
    using namespace everyone;
    barrier(Pipe::All);
    if (!includes_this_core(cores)) return;
    if (core_count < 0) return fault(Fault::InvalidArgument, "the number of cores is %d", core_count);
    const int32_t per_block = cores == SyncCoreType::Mix && identity().mixed ? 3 : 1;
    int32_t goal = 0;
    const Arrival arrival{counter, &goal, core_count != 0 ? core_count : identity().block_count * per_block};
    const Range word(counter, sizeof *counter);
    Instruction(Pipe::S).signals(word).issue<arrive>(arrival);
    poll_until(word, all_arrived, &arrival);
    barrier(Pipe::All);
}

}  // namespace ptosim
