// A feature map or filter in L1, with the convolution that TIMG2COL applies to it.
#pragma once

#include "global_tensor.hpp"
#include "storage.hpp"

namespace ptosim {

struct FeatureMap {
    uint16_t height, width;
    uint8_t margins[4];  // left, right, top, bottom
};

struct ConvRepeat {
    uint16_t stride;
    uint8_t count, along_k;
    uint16_t destination_stride, destination_row;
};

struct ConvWindow {
    FeatureMap map = {};
    ConvRepeat repeat = {0, 1, 0, 0, 0};
    uint16_t filter_height = 1, filter_width = 1, channels = 0;
    uint8_t dilation_height = 1, dilation_width = 1, stride_height = 1, stride_width = 1;
    bool transpose = false;
};

}  // namespace ptosim

namespace pto {

template <int... Sizes>
struct ConvTileShape {
    static constexpr int totalDimCount = sizeof...(Sizes), dynamicDimCount = ((Sizes == DYNAMIC) + ...);
    static_assert(totalDimCount <= 6, "ConvTileShape: at most six dimensions");
    static constexpr int64_t staticShape[6] = {Sizes...};
    int64_t shape[6] = {};

    template <typename... Given, detail::IfNumbers<Given...> = 0>
    constexpr ConvTileShape(Given... sizes) {
        detail::fill_extents<Sizes...>(shape, sizes...);
    }
};

template <TileType Location, typename Element, int BufferSize, Layout TileLayout, typename TileShape>
struct ConvTile : detail::tile_base::Storage<Location, Element> {
    using ShapeType = TileShape;
    static constexpr int bufferSize = BufferSize;
    static constexpr Layout layout = TileLayout;
    static constexpr int totalDimCount = TileShape::totalDimCount, dynamicDimCount = TileShape::dynamicDimCount;
    static constexpr auto& staticShape = TileShape::staticShape;

    template <typename... Given, detail::IfNumbers<Given...> = 0>
    explicit ConvTile(Given... sizes) : shape_(sizes...) {}

    template <typename... Given>
    void SetDynamicShape(Given... sizes) {
        shape_ = TileShape(sizes...);
    }
    constexpr int64_t GetShape(int dim) const { return dim >= 0 && dim < totalDimCount ? shape_.shape[dim] : -1; }

#define PTOSIM_SETTING(name, field)                  \
    auto Get##name() const { return window_.field; } \
    void Set##name(decltype(ptosim::ConvWindow::field) value) { window_.field = value; }
    PTOSIM_SETTING(FmapH, map.height)
    PTOSIM_SETTING(FmapW, map.width)
    PTOSIM_SETTING(FilterH, filter_height)
    PTOSIM_SETTING(FilterW, filter_width)
    PTOSIM_SETTING(DilationH, dilation_height)
    PTOSIM_SETTING(DilationW, dilation_width)
    PTOSIM_SETTING(StrideH, stride_height)
    PTOSIM_SETTING(StrideW, stride_width)
    PTOSIM_SETTING(ChannelSize, channels)
    PTOSIM_SETTING(Transpose, transpose)
    PTOSIM_SETTING(RepeatStride, repeat.stride)
    PTOSIM_SETTING(RepeatTime, repeat.count)
    PTOSIM_SETTING(RepeatMode, repeat.along_k)
    PTOSIM_SETTING(DstStride, repeat.destination_stride)
    PTOSIM_SETTING(DstMposition, repeat.destination_row)
#undef PTOSIM_SETTING

    Element GetPadValue() const { return pad_value_; }
    void SetPadValue(Element value) { pad_value_ = value; }
    uint8_t GetPadList(uint8_t side) const { return window_.map.margins[side]; }
    void SetPadList(uint8_t side, uint8_t size) { window_.map.margins[side] = size; }
    const uint8_t* GetPadListArray() const { return window_.map.margins; }
    void SetPadListArray(const uint8_t sizes[4]) { __builtin_memcpy(window_.map.margins, sizes, 4); }

    const ptosim::ConvWindow& window() const { return window_; }

  private:
    TileShape shape_;
    ptosim::ConvWindow window_;
    Element pad_value_{};
};

template <typename T>
struct is_conv_tile : std::false_type {};
template <TileType Location, typename Element, int BufferSize, Layout TileLayout, typename TileShape>
struct is_conv_tile<ConvTile<Location, Element, BufferSize, TileLayout, TileShape>> : std::true_type {};
template <typename T>
constexpr bool is_conv_tile_v = is_conv_tile<T>::value;

}  // namespace pto
