// Ready and free signals between a cube core and both its vector cores, for a buffer that the kernel manages itself.
#pragma once

#include "cluster_id.hpp"

namespace pto {

enum class SyncOpType : uint8_t { TSTORE_C2GM, TSTORE_V2GM, TMOV_C2UB, TINSERT_V2L1, TLOAD };

template <SyncOpType Producer, SyncOpType Consumer>
struct TSync_Custom {
    static constexpr bool is_c2v = Producer == SyncOpType::TSTORE_C2GM || Producer == SyncOpType::TMOV_C2UB;
    static constexpr bool is_v2c = !is_c2v;

    uint16_t flag_id;  // says "ready"; the next id says "free"

    PTOSIM_API void record() const {
        PTOSIM_CALL("TSync_Custom::record");
        send(is_c2v, kWriter, flag_id);
    }
    PTOSIM_API void wait() const {
        PTOSIM_CALL("TSync_Custom::wait");
        receive(is_v2c, kReader, flag_id);
    }
    PTOSIM_API void free() const {
        PTOSIM_CALL("TSync_Custom::free");
        send(is_v2c, detail::kA5 && is_v2c ? PIPE_MTE1 : kReader, flag_id + 1);
    }
    PTOSIM_API void allocate() const {
        PTOSIM_CALL("TSync_Custom::allocate");
        receive(is_c2v, kWriter, flag_id + 1);
    }

  private:
    static constexpr bool kThroughGm = Producer == SyncOpType::TSTORE_C2GM || Producer == SyncOpType::TSTORE_V2GM;
    static constexpr pipe_t kWriter = is_c2v ? PIPE_FIX : PIPE_MTE3;
    static constexpr pipe_t kReader = kThroughGm ? PIPE_MTE2 : is_c2v ? PIPE_V : PIPE_MTE1;
    static_assert(Producer != SyncOpType::TLOAD && Consumer == SyncOpType::TLOAD,
                  "TSync_Custom: name the producing operation, then TLOAD");
    static_assert(detail::kA5 || kThroughGm, "TSync_Custom: on A2/A3 the cores share data only through GM");

    PTO_INLINE static void send(bool on_cube, pipe_t pipe, int id) {
        if (!detail::kA5) return ffts_cross_core_sync(pipe, getFFTSMsg(CV_CORE_SYNC, id));
        set_intra_block(pipe, id);
        if (on_cube) set_intra_block(pipe, id + 16);
    }
    PTO_INLINE static void receive(bool on_cube, pipe_t pipe, int id) {
        if (!detail::kA5) return wait_flag_dev(id);
        wait_intra_block(pipe, id);
        if (on_cube) wait_intra_block(pipe, id + 16);
    }
};

}  // namespace pto
