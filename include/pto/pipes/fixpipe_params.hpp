// How a TPUSH converts an Acc tile.
#pragma once

#include "../memory/fixpipe.hpp"

namespace pto {

enum class LayoutMode_t : uint8_t { NZ2NZ, NZ2ND, NZ2DN };
enum ClipReluMode_t { NOCLIP_RELU, CLIP_RELU };

template <LayoutMode_t Arrangement = LayoutMode_t::NZ2ND, QuantMode_t Quant = NoQuant,
          ReluPreMode Relu = ReluPreMode::NoRelu, STPhase StorePhase = STPhase::Unspecified, uint8_t VectorCore = 0,
          AtomicType Atomic = AtomicType::AtomicNone, ClipReluMode_t Clip = NOCLIP_RELU, bool ChannelSplit = false>
struct FixpipeParams {
    static constexpr LayoutMode_t LayoutMode = Arrangement;
    static constexpr QuantMode_t QuantPre = Quant;
    static constexpr ReluPreMode ReluMode = Relu;
    static constexpr STPhase Phase = StorePhase;
    static constexpr uint8_t SubBlockId = VectorCore;
    static constexpr AtomicType AtomicT = Atomic;
    // The device's TPUSH reads neither of these.
    static constexpr ClipReluMode_t ClipReluMode = Clip;
    static constexpr bool IsChannelSplit = ChannelSplit;
};

namespace detail {

template <QuantMode_t Quant, typename Source>
constexpr auto converted() {
    constexpr auto mode = QuantMode_t(Quant + ptosim::has_column_scales(Quant));
    if constexpr (mode == F322F16 || mode == DEQF16 || mode == QF322F16_PRE)
        return half{};
    else if constexpr (mode == F322BF16 || mode == QS322BF16_PRE || mode == QF322BF16_PRE)
        return bfloat16_t{};
    else if constexpr (mode == REQ8 || mode == QF322B8_PRE)
        return int8_t{};
    else if constexpr (mode == SHIFTS322S16 && std::is_integral_v<Source>)  // shares its number with FP8
        return int16_t{};
    else if constexpr (mode == QF322HIF8_PRE)
        return hifloat8_t{};
    else if constexpr (mode == QF322FP8_PRE)
        return float8_e4m3_t{};
    else
        return Source{};
}

}  // namespace detail

template <QuantMode_t Quant, typename Source>
using FixpipeConsDType_t = decltype(detail::converted<Quant, Source>());

}  // namespace pto
