// For bodies: the marks by which a product with AccPhase::Final releases boxes of L0C to a store with an STPhase.
#pragma once

#include "../common/descriptors.hpp"

namespace ptosim::phases {

inline constexpr uint32_t kBoxBytes = 1024, kBoxes = capacity(Arch::A5, Space::L0C) / kBoxBytes;

struct Marks {
    bool finished[kBoxes];
    bool awaits_store[kBoxes];  // the first box of each finished product
};

inline uint32_t first_box(const Matrix& acc) {
    return uint32_t(address_of(acc.data) + 4 * acc.offset(0, 0)) / kBoxBytes % kBoxes;
}

inline void check_all_taken() {
    const Marks& marks = core_local<Marks>();
    for (uint32_t box = 0; box < kBoxes; ++box) {
        if (!marks.awaits_store[box]) continue;
        return fault(Fault::FlagMisuse,
                     "a product with AccPhase::Final marks L0C at %u, and no store with STPhase::Final takes the mark, "
                     "so a later kernel stalls on it",
                     box * kBoxBytes);
    }
}

inline void finish(const Matrix& acc) {
    Marks& marks = core_local<Marks>();
    const uint32_t first = first_box(acc), count = uint32_t((acc.rows + 15) / 16 * ((acc.cols + 15) / 16));
    for (uint32_t box = first; box < first + count && box < kBoxes; ++box) marks.finished[box] = true;
    marks.awaits_store[first] = true;
    at_core_end(check_all_taken);
}

inline void take(const Matrix& acc, pto::STPhase phase) {
    Marks& marks = core_local<Marks>();
    const uint32_t box = first_box(acc);
    if (!marks.finished[box]) {
        return fault(Fault::FlagMisuse,
                     "with an STPhase it waits for the mark of a product with AccPhase::Final, and there is none at %u "
                     "in L0C",
                     box * kBoxBytes);
    }
    if (phase != pto::STPhase::Final) return;
    marks.awaits_store[box] = false;
    // Another read may still take the rest of a box.
    if (acc.first_row % 16 == 0 && acc.rows >= 16 && acc.cols >= 16) marks.finished[box] = false;
}

}  // namespace ptosim::phases
