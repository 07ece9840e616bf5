// Written by ptogen for Ascend A5.
#include "pto/pto-inst.hpp"
using namespace pto;

extern "C" __global__ AICORE void transposed_product(__gm__ half* a, __gm__ half* b, __gm__ float* out) {
    // How many elements each array needs when every integer argument is 1:
    //   view = GlobalTensor<half, Shape<1024>, Stride<1>>(a, ...);
    //   view = GlobalTensor<half, Shape<1024>, Stride<1>>(b, ...);
    //   out_part = GlobalTensor<float, Shape<1024>, Stride<1>>(out, ...);
#if defined(__DAV_CUBE__)
    using GmF16_32x32 = GlobalTensor<half, pto::Shape<1, 1, 1, 32, 32>, pto::Stride<1024, 1024, 1024, 32, 1>>;
    using GmF16_32x32_Dn = GlobalTensor<half, pto::Shape<1, 1, 1, 32, 32>, pto::Stride<32, 32, 32, 1, 32>, pto::Layout::DN>;
    using GmF32_32x32 = GlobalTensor<float, pto::Shape<1, 1, 1, 32, 32>, pto::Stride<1024, 1024, 1024, 32, 1>>;
    using MatF16_32x32 = Tile<TileType::Mat, half, 32, 32, BLayout::ColMajor, 32, 32, SLayout::RowMajor>;
    using MatF16_32x32_Zn = Tile<TileType::Mat, half, 32, 32, BLayout::RowMajor, 32, 32, SLayout::ColMajor>;
    using LeftF16_32x32 = Tile<TileType::Left, half, 32, 32, BLayout::ColMajor, 32, 32, SLayout::RowMajor>;
    using RightF16_32x32 = Tile<TileType::Right, half, 32, 32, BLayout::RowMajor, 32, 32, SLayout::ColMajor>;
    using AccF32_32x32 = Tile<TileType::Acc, float, 32, 32, BLayout::ColMajor, 32, 32, SLayout::RowMajor, 1024>;

    GmF16_32x32 a_part(a);
    GmF16_32x32_Dn b_part(b);
    GmF32_32x32 out_part(out);
    MatF16_32x32 a_l1; TASSIGN(a_l1, 0);
    MatF16_32x32_Zn b_l1; TASSIGN(b_l1, 2048);
    LeftF16_32x32 a_l0; TASSIGN(a_l0, 0);
    RightF16_32x32 b_l0; TASSIGN(b_l0, 0);
    AccF32_32x32 product; TASSIGN(product, 0);
    TLOAD(a_l1, a_part);
    TLOAD(b_l1, b_part);
    set_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
    wait_flag(PIPE_MTE2, PIPE_MTE1, EVENT_ID0);
    TMOV(a_l0, a_l1);
    TMOV(b_l0, b_l1);
    set_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
    wait_flag(PIPE_MTE1, PIPE_M, EVENT_ID0);
    TMATMUL(product, a_l0, b_l0);
    set_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
    wait_flag(PIPE_M, PIPE_FIX, EVENT_ID0);
    TSTORE(out_part, product);
    pipe_barrier(PIPE_ALL);
#endif  // __DAV_CUBE__
}
