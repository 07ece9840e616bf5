// Unfolding a feature map into a Left tile: a row for each output pixel, a column for each filter tap and channel.
#pragma once

#include "../memory/traits.hpp"
#include "unfolding.hpp"

namespace pto {
namespace detail {

// A core has two sets of these. A2/A3 doubles only the map.
struct ConvRegisters {
    ptosim::FeatureMap map[2];
    ptosim::ConvRepeat repeat[2];
    uint32_t pad_bits[2];
};

constexpr bool is_manual(SetFmatrixMode mode) { return mode >= SetFmatrixMode::FMATRIX_A_MANUAL; }
constexpr int map_set(SetFmatrixMode mode) { return static_cast<int>(mode) % 2; }
constexpr int other_set(SetFmatrixMode mode) { return kA5 ? map_set(mode) : 0; }

template <typename Conv>
PTO_INLINE uint32_t pad_bits_of(const Conv& conv) {
    const auto value = conv.GetPadValue();
    uint32_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

}  // namespace detail

// In an automatic mode these do nothing, and TIMG2COL sets the registers itself.
#define PTOSIM_CONV_SETTER(name, assignment)                                                             \
    template <typename Conv, SetFmatrixMode Mode = SetFmatrixMode::FMATRIX_A_MANUAL, typename... Events> \
    PTOSIM_API RecordEvent name(Conv& conv, Events&... events) {                                         \
        using namespace detail;                                                                          \
        PTOSIM_INSTRUCTION(#name);                                                                       \
        if (is_manual(Mode)) ptosim::core_local<ConvRegisters>().assignment;                             \
        return {};                                                                                       \
    }
PTOSIM_CONV_SETTER(SETFMATRIX, map[map_set(Mode)] = conv.window().map)
PTOSIM_CONV_SETTER(SET_IMG2COL_RPT, repeat[other_set(Mode)] = conv.window().repeat)
PTOSIM_CONV_SETTER(SET_IMG2COL_PADDING, pad_bits[other_set(Mode)] = pad_bits_of(conv))
#undef PTOSIM_CONV_SETTER

template <typename Left, typename Conv, SetFmatrixMode Mode = SetFmatrixMode::FMATRIX_A_MANUAL, typename... Events>
PTOSIM_API RecordEvent TIMG2COL(Left& dst, Conv& src, uint16_t first_row = 0, uint16_t first_col = 0,
                                Events&... events) {
    using namespace detail;
    static_assert(goes<Conv, Left>(TileType::Mat, TileType::Left) && order_of<Left> == (kA5 ? Order::NZ : Order::ZZ),
                  "TIMG2COL goes from Mat to Left, which is ZZ on A2/A3 and NZ on A5");
    static_assert(Conv::layout == Layout::NC1HWC0 || Conv::layout == Layout::NDC1HWC0,
                  "TIMG2COL: the map is NC1HWC0 or NDC1HWC0");
    static_assert(same_elements<Left, Conv> && element_size<Left> <= 4 && (kA5 || holds_cube_input<Left>),
                  "TIMG2COL: both tiles must have one element type that a matmul takes");
    PTOSIM_INSTRUCTION("TIMG2COL");
    ConvRegisters& registers = ptosim::core_local<ConvRegisters>();
    ptosim::ConvWindow window = src.window();
    if (!is_manual(Mode)) {
        registers.map[map_set(Mode)] = window.map;
        registers.repeat[other_set(Mode)] = window.repeat;
        registers.pad_bits[other_set(Mode)] = pad_bits_of(src);
    }
    window.map = registers.map[map_set(Mode)];
    window.repeat = registers.repeat[other_set(Mode)];
    ptosim::issue_img2col(
        {describe(dst), src.data(), window, registers.pad_bits[other_set(Mode)], first_row, first_col});
    return {};
}

}  // namespace pto
