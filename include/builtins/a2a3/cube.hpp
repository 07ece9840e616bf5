// The cube core's built-ins: loads from L1, products, and the fixpipe.
#pragma once

#include "../common/dialect.hpp"
#include "vector.hpp"

namespace ptosim::builtins {

struct CubeSettings {
    // Of feature maps A and B: width and height in 16 bits each, then the left, right, top and bottom padding in 8.
    uint64_t feature_maps[2];
    uint64_t unfolding_repeat;  // bits 16 to 23 have the count
    uint64_t matrices;  // of the fixpipe's ND form: their count, source stride and destination stride, in 16 bits each
};

// Each repeat moves a fractal of 512 bytes, or transposes a square, which is two fractals of 8- or 32-bit elements.
struct FractalLoad {
    int64_t first, repeats, from_stride, to_gap;
    bool transposes, descends;
    int64_t second_gap = 0;  // between a square's two fractals in the destination
};
void issue_fractal_load(Space space, Pointer to, Pointer from, const FractalLoad& load);

struct WindowLoad {
    int64_t cols, rows, first_col, first_row, stride_w, stride_h, filter_w, filter_h, dilation_w, dilation_h;
    bool transposes, uses_map_b;
    int64_t channels;
};
void issue_window_load(Space space, Pointer to, Pointer from, const WindowLoad& load);

// With a bias, its address is in the upper half of `acc`.
void issue_product(Pointer acc, Pointer left, Pointer right, int64_t m, int64_t k, int64_t n, int64_t unit_flag,
                   bool k_aligned, bool has_bias, bool from_zero);

struct FixpipeFields {
    int64_t cols, rows, to_stride, from_stride, unit_flag, quant_mode, relu;
    bool splits_channels, to_rows;
};
void issue_fixpipe(Space space, Pointer to, Pointer from, const FixpipeFields& fields);

}  // namespace ptosim::builtins

PTOSIM_BUILTIN(set_fmatrix, (uint64_t word), core_local<CubeSettings>().feature_maps[0] = word)
PTOSIM_BUILTIN(set_fmatrix_b, (uint64_t word), core_local<CubeSettings>().feature_maps[1] = word)
PTOSIM_BUILTIN(set_l3d_rpt, (uint64_t word), core_local<CubeSettings>().unfolding_repeat = word)
PTOSIM_BUILTIN(set_nd_para, (uint64_t word), core_local<CubeSettings>().matrices = word)

#define PTOSIM_FRACTALS PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t first, int64_t repeats, int64_t from_stride
#define PTOSIM_LOADS_TO(suffix, space)                                                                                 \
    PTOSIM_BUILTIN(                                                                                                    \
        load_cbuf_to_##suffix, (PTOSIM_FRACTALS, int64_t to_gap, int64_t /* sid */, bool transposes, bool descends),   \
        issue_fractal_load(Space::space, to, from, {first, repeats, from_stride, to_gap, transposes, descends}))       \
    PTOSIM_BUILTIN(load_cbuf_to_##suffix, (PTOSIM_FRACTALS, int64_t /* sid */, bool transposes),                       \
                   issue_fractal_load(Space::space, to, from, {first, repeats, from_stride, 0, transposes, false}))    \
    PTOSIM_BUILTIN(                                                                                                    \
        load_cbuf_to_##suffix##_transpose, (PTOSIM_FRACTALS, int64_t to_gap, bool descends, int64_t second_gap),       \
        issue_fractal_load(Space::space, to, from, {first, repeats, from_stride, to_gap, true, descends, second_gap})) \
    PTOSIM_BUILTIN(                                                                                                    \
        img2colv2_cbuf_to_##suffix,                                                                                    \
        (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t cols, int64_t rows, int64_t first_col, int64_t first_row,     \
         int64_t stride_w, int64_t stride_h, uint8_t filter_w, uint8_t filter_h, int64_t dilation_w,                   \
         int64_t dilation_h, bool wide, bool tall, bool transposes, bool uses_map_b, int64_t channels),                \
        issue_window_load(Space::space, to, from,                                                                      \
                          {cols, rows, first_col, first_row, stride_w, stride_h, filter_w + 256 * wide,                \
                           filter_h + 256 * tall, dilation_w, dilation_h, transposes, uses_map_b, channels}))
PTOSIM_LOADS_TO(ca, L0A)
PTOSIM_LOADS_TO(cb, L0B)
#undef PTOSIM_LOADS_TO
#undef PTOSIM_FRACTALS

PTOSIM_BUILTIN(mad,
               (PTOSIM_POINTER acc, PTOSIM_POINTER left, PTOSIM_POINTER right, int64_t m, int64_t k, int64_t n,
                int64_t unit_flag, bool k_aligned, bool has_bias, bool from_zero),
               issue_product(acc, left, right, m, k, n, unit_flag, k_aligned, has_bias, from_zero))

#define PTOSIM_FIXPIPE_TO(suffix, space)                                                                            \
    PTOSIM_BUILTIN(                                                                                                 \
        copy_matrix_cc_to_##suffix,                                                                                 \
        (PTOSIM_POINTER to, PTOSIM_POINTER from, int64_t /* sid */, int64_t cols, int64_t rows, int64_t to_stride,  \
         int64_t from_stride, int64_t unit_flag, int64_t quant_mode, int64_t relu, bool splits_channels,            \
         bool to_rows),                                                                                             \
        issue_fixpipe(Space::space, to, from,                                                                       \
                      {cols, rows, to_stride, from_stride, unit_flag, quant_mode, relu, splits_channels, to_rows})) \
    PTOSIM_BUILTIN(copy_matrix_cc_to_##suffix,                                                                      \
                   (PTOSIM_POINTER to, PTOSIM_POINTER from, uint64_t sizes, uint64_t modes),                        \
                   issue_fixpipe(Space::space, to, from,                                                            \
                                 {bits_at(sizes, 4, 12), bits_at(sizes, 16, 16), bits_at(sizes, 32, 32),            \
                                  bits_at(modes, 0, 16), bits_at(modes, 32, 2), bits_at(modes, 34, 5),              \
                                  bits_at(modes, 39, 3), bits_at(modes, 42, 1) != 0, bits_at(modes, 43, 1) != 0}))
PTOSIM_FIXPIPE_TO(gm, GM)
PTOSIM_FIXPIPE_TO(cbuf, L1)
#undef PTOSIM_FIXPIPE_TO
