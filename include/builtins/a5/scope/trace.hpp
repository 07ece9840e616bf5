// What a replay notes about each step, so that a pass backwards can tell which loaded bytes matter.
#pragma once

#include <deque>
#include <vector>

#include "lane_map.hpp"

namespace ptosim::a5 {

// How a gather or a scatter divides its register.
struct IndexedLanes {
    int width, element;

    explicit IndexedLanes(const Step& step) {
        const bool blocks = step.op != Op::Gather && step.op != Op::Scatter;
        width = blocks ? kBlock : size_of(step.source_type);
        element = blocks ? kBlock : step.width();
    }
    int count() const { return kRegisterBytes / width; }
};

constexpr bool is_indexed(Op op) {
    return is_between(op, Op::Gather, Op::LoadBlocks) || is_between(op, Op::Scatter, Op::StoreBlocks);
}

struct Effect {
    ByteSet active;  // of the result, of a reduction's source, or of the UB bytes from `address` on that are stored
    ByteSet demand;  // the bytes of the result on which something stored depends
    const LaneMap* map = nullptr;
    int64_t address = 0;  // in UB; for a gather or a scatter, the place of its lanes' addresses in the trace
};

struct Trace {
    const Step* steps;
    uint32_t end;  // steps are numbered from kFirstStep to this
    char* ub;
    std::vector<Effect> effects;
    std::deque<LaneMap> maps;  // those that depend on data
    std::vector<int32_t> addresses;

    // An address outside UB becomes one that the machine reports as such.
    const char* pointer(int64_t address) const {
        constexpr int64_t kFarOutside = 1 << 20;
        return ub + (0 <= address && address < kFarOutside ? address : kFarOutside);
    }
};

}  // namespace ptosim::a5
