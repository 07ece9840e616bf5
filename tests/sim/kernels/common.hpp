// Each test kernel is right when `bad` is 0, and has one fault otherwise. A finding names the lines marked `<-`.
#pragma once

#include <pto/pto-inst.hpp>

using namespace pto;

#define KERNEL(name) __global__ AICORE void name(__gm__ float* x, __gm__ float* y, int bad)
#define HAND_OVER(from, to)             \
    do {                                \
        set_flag(from, to, EVENT_ID0);  \
        wait_flag(from, to, EVENT_ID0); \
    } while (false)

template <int Rows, int Cols, int Pitch = Cols, typename T = float>
using View = GlobalTensor<T, Shape<1, 1, 1, Rows, Cols>, Stride<1, 1, 1, Pitch, 1>>;

template <int Rows, int Cols, int ValidRows = Rows, int ValidCols = Cols, typename T = float>
using Vec = Tile<TileType::Vec, T, Rows, Cols, BLayout::RowMajor, ValidRows, ValidCols>;
template <int Rows, int ValidRows = Rows>
using Column = Tile<TileType::Vec, float, Rows, 1, BLayout::ColMajor, ValidRows, 1>;
template <int Size>
using Mat = Tile<TileType::Mat, float, Size, Size, BLayout::ColMajor, Size, Size, SLayout::RowMajor>;

template <typename TileType>
TileType at(uint64_t address) {
    TileType tile;
    TASSIGN(tile, address);
    return tile;
}

// The same elements with a run-time valid shape, without which A2/A3 cannot fill padded rows.
template <typename T>
auto resizable(uint64_t address) {
    Tile<T::Loc, typename T::DType, T::Rows, T::Cols, T::BFractal, DYNAMIC, DYNAMIC, T::SFractal> tile(T::ValidRow,
                                                                                                       T::ValidCol);
    TASSIGN(tile, address);
    return tile;
}

template <typename TileType>
TileType filled(uint64_t address, float value = 1) {
    TileType tile = at<TileType>(address);
    if constexpr (TileType::ValidCol < TileType::Cols) {
        auto padded = resizable<TileType>(address);
        TEXPANDS(padded, value);
    } else {
        TEXPANDS(tile, value);
    }
    pipe_barrier(PIPE_ALL);
    return tile;
}
