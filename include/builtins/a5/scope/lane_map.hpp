// Every permutation, and every distribution of a load or a store, as a table of where each lane comes from.
#pragma once

#include "step.hpp"

namespace ptosim::a5 {

// Two registers end to end, or the bytes of UB that a load can reach.
struct WideSet {
    ByteSet halves[2];
};

struct LaneMap {
    static constexpr int kZero = -1;

    int width = 1;
    int reach = 0;  // bytes of the source, to the end of the last lane that is used
    int16_t from[kRegisterBytes];

    LaneMap() = default;
    template <typename Source>
    LaneMap(int lane_bytes, Source source) : width(lane_bytes) {
        for (int lane = 0; lane < lanes(); ++lane) {
            from[lane] = int16_t(source(lane));
            reach = std::max(reach, (from[lane] + 1) * width);
        }
    }

    int lanes() const { return kRegisterBytes / width; }

    void apply(const uint8_t* source, uint8_t* result) const {
        // clang-format off
        switch (width) {
            case 1:  return move<1>(source, result);
            case 2:  return move<2>(source, result);
            case 4:  return move<4>(source, result);
            case 8:  return move<8>(source, result);
            default: return move<kBlock>(source, result);
        }
        // clang-format on
    }

    ByteSet results_of(const WideSet& sources) const {
        ByteSet results;
        if (!sources.halves[0].any() && !sources.halves[1].any()) return results;
        for_each_lane(
            [&](int to, int half, int byte) { results.add_lane(to, sources.halves[half].lane(byte, width)); });
        return results;
    }

    WideSet sources_of(const ByteSet& results) const {
        WideSet sources;
        for_each_lane(
            [&](int to, int half, int byte) { sources.halves[half].add_lane(byte, results.lane(to, width)); });
        return sources;
    }

  private:
    template <int Width>
    void move(const uint8_t* source, uint8_t* result) const {
        static constexpr uint8_t kZeros[Width] = {};
        for (int lane = 0; lane < kRegisterBytes / Width; ++lane) {
            std::memcpy(result + lane * Width, from[lane] == kZero ? kZeros : source + from[lane] * Width, Width);
        }
    }

    template <typename Visit>
    void for_each_lane(Visit&& visit) const {
        for (int lane = 0, count = lanes(); lane < count; ++lane) {
            const int byte = from[lane] * width;
            if (byte >= 0) visit(lane * width, byte / kRegisterBytes, byte % kRegisterBytes);
        }
    }
};

// The maps that do not depend on data. `which` is the half, or the position of a broadcast.
class FixedMaps {
  public:
    enum Kind { Interleave, Deinterleave, Pack, Unpack, Broadcast, Pack4, Unpack4, Double, Block, ToBlocks, kKinds };

    static const LaneMap& get(Kind kind, int width, int which = 0) {
        static const FixedMaps maps;
        return maps.maps_[kind][__builtin_ctz(width)][which];
    }

  private:
    static constexpr int kWidths = 6;

    FixedMaps() {
        for (int kind = 0; kind < kKinds; ++kind) {
            for (int shift = 0; shift < kWidths; ++shift) {
                for (const int which : {0, 1}) {
                    maps_[kind][shift][which] =
                        LaneMap(1 << shift, [&](int lane) { return source(Kind(kind), 1 << shift, which, lane); });
                }
            }
        }
    }

    static int source(Kind kind, int width, int which, int i) {
        constexpr int kZero = LaneMap::kZero;
        const int lanes = kRegisterBytes / width, half = lanes / 2, in_block = kBlock / width;
        // clang-format off
        switch (kind) {
            case Interleave:   return i % 2 * lanes + which * half + i / 2;
            case Deinterleave: return 2 * i + which;
            case Pack:         return i / half == which ? i % half * 2 : kZero;
            case Unpack:       return i % 2 ? kZero : which * half + i / 2;
            case Broadcast:    return which * (lanes - 1);
            case Pack4:        return i < lanes / 4 ? 4 * i : kZero;
            case Unpack4:      return i % 4 ? kZero : i / 4;
            case Double:       return i / 2;
            case Block:        return i % in_block;
            default:           return i / in_block;
        }
        // clang-format on
    }

    LaneMap maps_[kKinds][kWidths][2];
};

// Null for a load of 256 bytes as they lie.
inline const LaneMap* map_of_load(Dist dist, bool second) {
    using M = FixedMaps;
    // clang-format off
    switch (dist) {
        case Dist::DIST_BRC_B8:     return &M::get(M::Broadcast, 1);
        case Dist::DIST_BRC_B16:    return &M::get(M::Broadcast, 2);
        case Dist::DIST_BRC_B32:    return &M::get(M::Broadcast, 4);
        case Dist::DIST_US_B8:      return &M::get(M::Double, 1);
        case Dist::DIST_US_B16:     return &M::get(M::Double, 2);
        case Dist::DIST_DS_B8:      return &M::get(M::Deinterleave, 1);
        case Dist::DIST_DS_B16:     return &M::get(M::Deinterleave, 2);
        case Dist::DIST_BDINTLV:    return &M::get(M::Deinterleave, kBlock, second);
        case Dist::DIST_DINTLV_B8:  return &M::get(M::Deinterleave, 1, second);
        case Dist::DIST_DINTLV_B16: return &M::get(M::Deinterleave, 2, second);
        case Dist::DIST_DINTLV_B32: return &M::get(M::Deinterleave, 4, second);
        case Dist::DIST_UNPK_B8:    return &M::get(M::Unpack, 1);
        case Dist::DIST_UNPK_B16:   return &M::get(M::Unpack, 2);
        case Dist::DIST_UNPK_B32:   return &M::get(M::Unpack, 4);
        case Dist::DIST_UNPK4_B8:   return &M::get(M::Unpack4, 1);
        case Dist::DIST_BLK:        return &M::get(M::Block, kBlock);
        case Dist::DIST_E2B_B16:    return &M::get(M::ToBlocks, 2);
        case Dist::DIST_E2B_B32:    return &M::get(M::ToBlocks, 4);
        default:                    return nullptr;
    }
    // clang-format on
}

struct StoreForm {
    int lane;  // the width by which the predicate is read; 0 where it is ignored
    int bytes;
    const LaneMap* map;
};

inline StoreForm form_of_store(DistVST dist, bool second) {
    using M = FixedMaps;
    // clang-format off
    switch (dist) {
        case DistVST::DIST_NORM_B8:   return {1, 256, nullptr};
        case DistVST::DIST_NORM_B16:  return {2, 256, nullptr};
        case DistVST::DIST_NORM_B32:  return {4, 256, nullptr};
        case DistVST::DIST_ONEPT_B8:  return {0, 1, nullptr};
        case DistVST::DIST_ONEPT_B16: return {0, 2, nullptr};
        case DistVST::DIST_ONEPT_B32: return {0, 4, nullptr};
        case DistVST::DIST_PK_B16:    return {2, 128, &M::get(M::Pack, 1)};
        case DistVST::DIST_PK_B32:    return {4, 128, &M::get(M::Pack, 2)};
        case DistVST::DIST_PK_B64:    return {8, 128, &M::get(M::Pack, 4)};
        case DistVST::DIST_PK4_B32:   return {4, 64, &M::get(M::Pack4, 1)};
        case DistVST::DIST_INTLV_B8:  return {1, 256, &M::get(M::Interleave, 1, second)};
        case DistVST::DIST_INTLV_B16: return {2, 256, &M::get(M::Interleave, 2, second)};
        default:                      return {4, 256, &M::get(M::Interleave, 4, second)};
    }
    // clang-format on
}

// What the address of a step must be a multiple of: what it moves, up to a block.
inline int alignment_of(const Step& step) {
    switch (step.op) {
        case Op::Load: {
            const LaneMap* map = map_of_load(Dist(step.variant), false);
            return map ? std::min(map->reach, kBlock) : kBlock;
        }
        case Op::Store:
        case Op::StoreInterleaved:
            return std::min(form_of_store(DistVST(step.variant), false).bytes, kBlock);
        case Op::LoadPredicate:
        case Op::StorePredicate:
            return Dist(step.variant) == Dist::DIST_US ? kBlock / 2 : kBlock;
        case Op::GatherBlocks:
        case Op::LoadBlocks:
        case Op::StoreBlocks:
            return kBlock;
        case Op::Gather:
        case Op::Scatter:
            return step.width();
        default:
            return 1;
    }
}

}  // namespace ptosim::a5
