// The slot that a cube core and its vector cores agree on, for kernels that keep a workspace for each physical core.
#pragma once

#include "../pto-inst.hpp"

namespace pto {

constexpr int kCvCommSlotBytes = 512, kCvMaxCores = 25;

enum CVCommFftsEvent : uint16_t { CV_COMM_CTRL = 12, CV_COMM_RSVD_13, CV_COMM_RSVD_14, CV_COMM_RSVD_15 };
enum CVSyncMode : uint16_t { C_ALL_CORE_SYNC = 0, V_ALL_CORE_SYNC = 0, V_SUBCORES_SYNC = 1, CV_CORE_SYNC = 2 };

constexpr uint16_t _getFFTSMsg(CVSyncMode mode, uint16_t id, uint16_t count = 1) { return getFFTSMsg(mode, id, count); }

// Every simulated block has cores of its own, so its index is its slot.
template <int SlotBytes = kCvCommSlotBytes, int MostCores = kCvMaxCores>
constexpr int TSYNC_CVID(int block, uint8_t* /*workspace*/) {
    return block;
}

}  // namespace pto
