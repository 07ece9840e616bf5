// Short spellings for the kernels that fragments.py writes.
#pragma once

#include <pto/npu/a5/custom/TSync_Custom.hpp>
#include <pto/pto-inst.hpp>

using namespace pto;

#if __NPU_ARCH__ == 3101
#include "../../templates/support/pipe.hpp"
#define SoundPipe ptogen::Pipe
#else
#define SoundPipe TPipe
#endif

constexpr auto Vec = TileType::Vec, Mat = TileType::Mat, Bias = TileType::Bias, Scaling = TileType::Scaling;
constexpr auto ByRows = BLayout::RowMajor, ByCols = BLayout::ColMajor;

template <TileType Where, typename T, int Rows, int Cols, auto Pad = PadValue::Null>
using ND = Tile<Where, T, Rows, Cols, ByRows, -1, -1, SLayout::NoneBox, 512, Pad>;
template <TileType Where, typename T, int Rows, int Cols, auto Pad = PadValue::Null>
using DN = Tile<Where, T, Rows, Cols, ByCols, -1, -1, SLayout::NoneBox, 512, Pad>;
template <TileType Where, typename T, int Rows, int Cols>
using NZ = Tile<Where, T, Rows, Cols, ByCols, -1, -1, SLayout::RowMajor>;
template <TileType Where, typename T, int Rows, int Cols>
using ZN = Tile<Where, T, Rows, Cols, ByRows, -1, -1, SLayout::ColMajor>;
template <TileType Where, typename T, int Rows, int Cols>
using ScalesZZ = Tile<Where, T, Rows, Cols, ByRows, -1, -1, SLayout::RowMajor, 32>;
template <TileType Where, typename T, int Rows, int Cols>
using ScalesNN = Tile<Where, T, Rows, Cols, ByCols, -1, -1, SLayout::ColMajor, 32>;

template <typename T>
T at(int address, int rows = T::Rows, int cols = T::Cols) {
    T tile;
    tile.RowMaskInternal = rows, tile.ColMaskInternal = cols;
    TASSIGN(tile, address);
    return tile;
}

template <typename T, Layout L = Layout::ND>
using Matrix = GlobalTensor<T, Shape<1, 1, 1, -1, -1>, Stride<1, 1, 1, -1, -1>, L>;
template <typename T, Layout L = Layout::ND>
using View = GlobalTensor<T, Shape<>, Stride<>, L>;

template <typename T, Layout L = Layout::ND>
Matrix<T, L> matrix(void* data, int rows, int cols, int pitch = 0) {
    if (L == Layout::DN) return {static_cast<T*>(data), {rows, cols}, {1, pitch ? pitch : rows}};
    return {static_cast<T*>(data), {rows, cols}, {pitch ? pitch : cols, 1}};
}

// A contiguous array of five dimensions.
template <typename T, Layout L>
View<T, L> dense(void* data, int a, int b, int c, int d, int e) {
    return {static_cast<T*>(data), {a, b, c, d, e}, {b * c * d * e, c * d * e, d * e, e, 1}};
}

inline void settle() { pipe_barrier(PIPE_ALL); }
PTOSIM_API bool on_cube() { return ptosim::identity().kind == ptosim::CoreKind::Cube; }

template <typename T>
constexpr Layout kLayoutOf = T::isInnerColMajor || (!T::isBoxedLayout && !T::isRowMajor) ? Layout::DN : Layout::ND;

// A tile that holds the contiguous matrix at `data`.
template <typename T>
T loaded(int address, void* data, int rows = T::Rows, int cols = T::Cols) {
    T tile = at<T>(address, rows, cols);
    auto view = matrix<typename T::DType, kLayoutOf<T>>(data, rows, cols);
    TLOAD(tile, view);
    settle();
    return tile;
}

template <typename T>
void store(void* data, T& tile) {
    auto view = matrix<typename T::DType, kLayoutOf<T>>(data, tile.GetValidRow(), tile.GetValidCol());
    settle();
    TSTORE(view, tile);
    settle();
}

// Copies out what lies under a tile, unseen by the machine. Memory that nothing has written holds 0xff.
template <typename T>
__attribute__((no_sanitize("kernel-address"))) void peek(void* out, T& tile, size_t bytes) {
    settle();
    const volatile char* from = reinterpret_cast<const char*>(tile.data());  // else the loop becomes a watched memcpy
    for (size_t i = 0; i < bytes; ++i) static_cast<char*>(out)[i] = from[i];
}

// An Acc tile that holds the product of two contiguous matrices.
template <typename Sum, typename T, int M, int K, int N>
TileAcc<Sum, M, N> product(void* a, void* b) {
    auto left_source = loaded<NZ<Mat, T, M, K>>(0, a);
    auto right_source = loaded<NZ<Mat, T, K, N>>(0x10000, b);
    auto left = at<TileLeft<T, M, K>>(0);
    auto right = at<TileRight<T, K, N>>(0);
    auto sum = at<TileAcc<Sum, M, N>>(0);
    TMOV(left, left_source);
    TMOV(right, right_source);
    settle();
    TMATMUL(sum, left, right);
    settle();
    return sum;
}
