// What the lanes of a warp compute together.
#pragma once

#include "../../../pto/numerics/convert.hpp"
#include "../threads.hpp"
#include "races.hpp"

namespace ptosim::a5 {

// A lane's part in a collective. `bits` goes in and comes out.
struct Contribution {
    Collective kind;
    DType type;
    uint64_t bits;
    int32_t from;
};

// Neighbours are combined first, as a tree. A NaN wins.
template <typename T, typename Decode>
T reduce_warp(Contribution* const* lanes, int first, int count, Decode decode, bool& present) {
    if (count == 1) return (present = lanes[first]) ? decode(lanes[first]->bits) : T{};
    bool has_low, has_high;
    const T low = reduce_warp<T>(lanes, first, count / 2, decode, has_low);
    const T high = reduce_warp<T>(lanes, first + count / 2, count / 2, decode, has_high);
    present = has_low || has_high;
    if (!has_low || !has_high) return has_low ? low : high;
    const Collective kind = (*std::find_if(lanes, lanes + kWarpLanes, [](auto* lane) { return lane; }))->kind;
    if (kind == Collective::Sum) return low + high;
    return low != low || (kind == Collective::Max ? low > high : low < high) ? low : high;
}

// `lanes` is null where a lane takes no part, and `model` is one that does.
inline void combine_warp(Contribution* const* lanes, Contribution model) {
    const DType type = model.type;
    uint64_t before[kWarpLanes], all = 0;
    bool present;
    for (int i = 0; i < kWarpLanes; ++i) before[i] = lanes[i] ? lanes[i]->bits : 0;
    if (model.kind == Collective::Ballot) {
        for (int i = 0; i < kWarpLanes; ++i) all |= before[i] << i;
    } else if (model.kind != Collective::Shuffle && is_integer(type)) {
        all = reduce_warp<int64_t>(
            lanes, 0, kWarpLanes, [&](uint64_t bits) { return decode_integer(type, bits); }, present);
    } else if (model.kind != Collective::Shuffle) {
        const auto decode = [&](uint64_t bits) { return decode_float(type, bits); };
        all = encode(type, exact(double(reduce_warp<float>(lanes, 0, kWarpLanes, decode, present))));
    }
    for (int i = 0; i < kWarpLanes; ++i) {
        if (lanes[i]) lanes[i]->bits = model.kind == Collective::Shuffle ? before[lanes[i]->from % kWarpLanes] : all;
    }
}

}  // namespace ptosim::a5
