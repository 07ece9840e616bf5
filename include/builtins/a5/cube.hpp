// A5's cube core: loads from L1, products with and without MX scales, and the fixpipe.
#pragma once

#include "transfers.hpp"

namespace ptosim::a5 {

struct CubeSettings {
    // Of feature maps A and B: width and height in 16 bits each, then the left, right, top and bottom padding in 8.
    uint64_t feature_maps[2];
    // The stride of repeats (16 bits), their count (8) and axis (8), the result's stride (16) and first row (16).
    uint64_t unfoldings[2];
    uint64_t padding_b;
    uint64_t matrices;  // of the fixpipe's ND and DN forms: their count (16), source stride (16), destination stride
    uint64_t channels;  // of its DN form: the source's rows from one element to the next, in the top 16 bits
};

// A rectangle of fractals, or of the 32-byte boxes of MX scales. Fractals run down the rows, and scales across.
struct Rectangle {
    int64_t first_row, first_col, rows, cols, from_stride, to_stride;
};
void issue_fractal_load(Space space, Pointer to, Pointer from, const Rectangle& fractals, bool transposes);
void issue_scale_load(Space space, Pointer to, Pointer from, const Rectangle& boxes);

struct WindowLoad {
    int64_t cols, rows, first_col, first_row, stride_w, stride_h, filter_w, filter_h, dilation_w, dilation_h;
    bool transposes, uses_map_b;
    int64_t channels;
};
void issue_window_load(Pointer to, Pointer from, const WindowLoad& load);

// With a bias, its address is in the upper half of `acc`.
struct ProductFields {
    int64_t m, k, n, unit_flag;
    bool packs_single_row, has_bias, from_zero, scaled;
};
void issue_product(Pointer acc, Pointer left, Pointer right, const ProductFields& fields);

struct FixpipeFields {
    enum Split { Whole, ByRows, ByColumns };

    int64_t cols, rows, to_stride, from_stride, unit_flag, quant_mode, relu;
    bool splits_channels, to_rows, to_columns;
    bool has_later_stages = false;  // clipping, a second quantisation, element-wise work and the like
    int64_t split = Whole;          // between the two vector cores
    bool subblock = false;
};
void issue_fixpipe(Space space, Pointer to, Pointer from, const FixpipeFields& fields);

}  // namespace ptosim::a5

#define PTOSIM_SETTING(name, field) PTOSIM_BUILTIN(name, (uint64_t word), core_local<a5::CubeSettings>().field = word)
PTOSIM_SETTING(set_fmatrix, feature_maps[0])
PTOSIM_SETTING(set_fmatrix_b, feature_maps[1])
PTOSIM_SETTING(set_l3d_rpt, unfoldings[0])
PTOSIM_SETTING(set_l3d_rpt_b, unfoldings[1])
PTOSIM_SETTING(set_padding_b, padding_b)
PTOSIM_SETTING(set_loop3_para, matrices)
PTOSIM_SETTING(set_channel_para, channels)

#define PTOSIM_RECTANGLE \
    PTOSIM_ENDS, int64_t row, int64_t col, int64_t rows, int64_t cols, int64_t from_stride, int64_t to_stride
#define PTOSIM_FRACTALS(name, space)               \
    PTOSIM_BUILTIN(                                \
        name, (PTOSIM_RECTANGLE, bool transposes), \
        a5::issue_fractal_load(Space::space, to, from, {row, col, rows, cols, from_stride, to_stride}, transposes))
#define PTOSIM_SCALES(name, space)           \
    PTOSIM_BUILTIN(name, (PTOSIM_RECTANGLE), \
                   a5::issue_scale_load(Space::space, to, from, {row, col, rows, cols, from_stride, to_stride}))
PTOSIM_FRACTALS(load_cbuf_to_ca, L0A)
PTOSIM_FRACTALS(load_cbuf_to_cb, L0B)
PTOSIM_FRACTALS(load_cbuf_to_ca_s4, L0A)
PTOSIM_FRACTALS(load_cbuf_to_cb_s4, L0B)
PTOSIM_SCALES(load_cbuf_to_ca_mx, ScaleLeft)
PTOSIM_SCALES(load_cbuf_to_cb_mx, ScaleRight)

// An operand's scales lie at a sixteenth of its address.
template <typename Scale, typename Element>
PTOSIM_BUILTIN(__cce_pto_get_mx_scale_tile, (Scale * &scales, Element* operand),
               scales = reinterpret_cast<Scale*>(uintptr_t{address_of(operand) / 16}))

PTOSIM_BUILTIN(img2colv2_cbuf_to_ca,
               (PTOSIM_ENDS, int64_t cols, int64_t rows, int64_t first_col, int64_t first_row, int64_t stride_w,
                int64_t stride_h, uint8_t filter_w, uint8_t filter_h, int64_t dilation_w, int64_t dilation_h, bool wide,
                bool tall, bool transposes, bool uses_map_b, int64_t channels),
               a5::issue_window_load(to, from,
                                     {cols, rows, first_col, first_row, stride_w, stride_h, filter_w + 256 * wide,
                                      filter_h + 256 * tall, dilation_w, dilation_h, transposes, uses_map_b, channels}))

#define PTOSIM_PRODUCT(name, scaled)                                                                                \
    PTOSIM_BUILTIN(                                                                                                 \
        name,                                                                                                       \
        (ptosim::builtins::Pointer acc, ptosim::builtins::Pointer left, ptosim::builtins::Pointer right, int64_t m, \
         int64_t k, int64_t n, int64_t unit_flag, bool packs_single_row, bool has_bias, bool from_zero),            \
        a5::issue_product(acc, left, right, {m, k, n, unit_flag, packs_single_row, has_bias, from_zero, scaled}))
    PTOSIM_PRODUCT(mad, false) PTOSIM_PRODUCT(mad_mx, true)

#define PTOSIM_SIZES PTOSIM_ENDS, int64_t /* sid */, int64_t cols, int64_t rows, int64_t to_stride, int64_t from_stride
#define PTOSIM_MODES                                                                                                 \
    int64_t clip, int64_t unit_flag, int64_t quant_mode, int64_t relu, bool splits_channels, bool to_rows,           \
        int64_t late_quant, int64_t late_relu, bool late_clip, bool enhances, int64_t elementwise, bool dequantises, \
        bool merges, bool pads, bool winograd, bool broadcasts, bool to_columns
#define PTOSIM_FIELDS                                                                                               \
    cols, rows, to_stride, from_stride, unit_flag, quant_mode, relu, splits_channels, to_rows, to_columns,          \
        clip || late_quant || late_relu || late_clip || enhances || elementwise || dequantises || merges || pads || \
            winograd || broadcasts
        PTOSIM_BUILTIN(copy_matrix_cc_to_gm, (PTOSIM_SIZES, int64_t /* cache */, PTOSIM_MODES),
                       a5::issue_fixpipe(Space::GM, to, from, {PTOSIM_FIELDS}))
            PTOSIM_BUILTIN(copy_matrix_cc_to_cbuf, (PTOSIM_SIZES, int64_t /* cache */, PTOSIM_MODES),
                           a5::issue_fixpipe(Space::L1, to, from, {PTOSIM_FIELDS}))
                PTOSIM_BUILTIN(copy_matrix_cc_to_ub, (PTOSIM_SIZES, int64_t split, bool subblock, PTOSIM_MODES),
                               a5::issue_fixpipe(Space::UB, to, from, {PTOSIM_FIELDS, split, subblock}))
                    PTOSIM_BUILTIN(copy_matrix_cc_to_gm, (PTOSIM_ENDS, uint64_t sizes, uint64_t modes),
                                   a5::issue_fixpipe(Space::GM, to, from,
                                                     {bits_at(sizes, 4, 12), bits_at(sizes, 16, 16),
                                                      bits_at(sizes, 32, 32), bits_at(modes, 0, 16),
                                                      bits_at(modes, 32, 2),
                                                      bits_at(modes, 34, 5) + 32 * bits_at(modes, 29, 1),
                                                      bits_at(modes, 39, 3), bits_at(modes, 42, 1) != 0,
                                                      bits_at(modes, 43, 1) != 0, bits_at(modes, 62, 1) != 0,
                                                      bits_at(modes, 30, 2) || bits_at(modes, 44, 18)}))

#undef PTOSIM_FIELDS
#undef PTOSIM_MODES
#undef PTOSIM_SIZES
#undef PTOSIM_PRODUCT
#undef PTOSIM_SCALES
#undef PTOSIM_FRACTALS
#undef PTOSIM_RECTANGLE
#undef PTOSIM_SETTING
