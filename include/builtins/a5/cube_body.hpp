// From the fields of A5's cube built-ins to the shared loops.
#pragma once

#include <initializer_list>

#include "../../pto/memory/windows.hpp"
#include "../common/cube.hpp"
#include "../common/fixpipe.hpp"
#include "cube.hpp"

namespace ptosim::a5 {

inline Rectangle cut_to_fields(const Rectangle& given) {
    return {field(given.first_row, 16, "first row"),         field(given.first_col, 16, "first column"),
            field(given.rows, 8, "count of rows of boxes"),  field(given.cols, 8, "count of columns of boxes"),
            field(given.from_stride, 16, "source's stride"), field(given.to_stride, 16, "destination's stride")};
}

PTOSIM_BODY void issue_fractal_load(Space space, Pointer to, Pointer from, const Rectangle& fractals, bool transposes) {
    const Rectangle box = cut_to_fields(fractals);
    char* target = locate(space, to, kFractalBytes);
    char* source =
        locate(Space::L1, from, kBlockBytes) + kFractalBytes * (box.first_col * box.from_stride + box.first_row);
    if (!transposes) {
        return issue_transfer({Pipe::MTE1,
                               target,
                               source,
                               kFractalBytes * box.rows,
                               {{box.cols, kFractalBytes * box.to_stride, kFractalBytes * box.from_stride}}});
    }
    const int32_t bits = bits_of(from.type), width = block_elements(bits);
    const int64_t rows = box.cols * width, cols = box.rows * 16;
    if (rows % 16 || cols % width) {
        return fault(Fault::InvalidArgument, "a transposing load moves whole squares, which %d by %d elements are not",
                     int(cols), int(rows));
    }
    issue_rearrangement(Pipe::MTE1, matrix_at(target, Order::NZ, rows, cols, 16 * box.to_stride, bits),
                        matrix_at(source, Order::ZN, rows, cols, 16 * box.from_stride, bits));
}

PTOSIM_BODY void issue_scale_load(Space space, Pointer to, Pointer from, const Rectangle& boxes) {
    const Rectangle box = cut_to_fields(boxes);
    // A kernel may divide its operand's pointer, which here is the host's, by 16.
    const void* operand = reinterpret_cast<void*>(16 * to.address);
    if (space_of(operand) != Space::GM) to.address = address_of(operand) / 16;
    issue_transfer(
        {Pipe::MTE1,
         locate(space, to, kBlockBytes),
         locate(Space::L1, from, kBlockBytes) + kBlockBytes * (box.first_row * box.from_stride + box.first_col),
         kBlockBytes * box.cols,
         {{box.rows, kBlockBytes * box.to_stride, kBlockBytes * box.from_stride}}});
}

PTOSIM_BODY void issue_window_load(Pointer to, Pointer from, const WindowLoad& load) {
    const CubeSettings& settings = core_local<CubeSettings>();
    const uint64_t map = settings.feature_maps[load.uses_map_b], layout = settings.unfoldings[load.uses_map_b];
    if (bits_at(layout, 16, 8) > 1) return fault(Fault::Unsupported, "repeats of an unfolding are not emulated");
    const int32_t bits = bits_of(from.type);
    const int64_t rows = field(load.rows, 16, "row count"), cols = field(load.cols, 16, "column count");
    const int64_t height = load.transposes ? cols : rows, width = load.transposes ? rows : cols;
    const Matrix result =
        matrix_at(locate(Space::L0A, to, kFractalBytes), Order::NZ, height, width, 16 * bits_at(layout, 32, 16), bits);
    issue_unfolding({result.window(bits_at(layout, 48, 16), 0, height, width),
                     locate(Space::L1, from, kBlockBytes),
                     {bits_at(map, 16, 16), bits_at(map, 48, 8), bits_at(map, 56, 8), load.filter_h,
                      field(load.stride_h, 6, "stride"), field(load.dilation_h, 8, "dilation")},
                     {bits_at(map, 0, 16), bits_at(map, 32, 8), bits_at(map, 40, 8), load.filter_w,
                      field(load.stride_w, 6, "stride"), field(load.dilation_w, 8, "dilation")},
                     field(load.channels, 16, "channel count"),
                     field(load.first_row, 16, "first row"),
                     field(load.first_col, 16, "first column"),
                     repeated(load.uses_map_b ? settings.padding_b : core_local<Padding>().bits, bits == 32 ? 4 : 2),
                     load.transposes});
}

PTOSIM_BODY void issue_product(Pointer acc, Pointer left, Pointer right, const ProductFields& fields) {
    constexpr DTypeSet kBytes = dtype_set<float8_e4m3_t, float8_e5m2_t>,
                       kNibbles = dtype_set<float4_e2m1x2_t, float4_e1m2x2_t>;
    const DTypeSet lefts = kBytes | (fields.scaled ? kNibbles : dtype_set<int8_t, hifloat8_t, half, bfloat16_t, float>);
    const DTypeSet rights = contains(kBytes, left.type)     ? kBytes
                            : contains(kNibbles, left.type) ? kNibbles
                                                            : 1u << int(left.type);
    if (!takes(lefts, left.type) || !takes(rights, right.type)) return;
    const bool packed = space_of(reinterpret_cast<void*>(acc.address)) == Space::GM;
    const Mad::Start start = fields.from_zero  ? Mad::Start::Zero
                             : fields.has_bias ? Mad::Start::Bias
                                               : Mad::Start::Accumulator;
    issue_mad({locate(Space::L0C, packed ? bits_at(acc.address, 0, 32) : acc.address, 64),
               locate(Space::L0A, left, kFractalBytes), locate(Space::L0B, right, kFractalBytes),
               locate(Space::Bias, packed ? acc.address >> 32 : 0, 64), left.type, right.type,
               field(fields.m, 12, "size m"), field(fields.k, 12, "size k"), field(fields.n, 12, "size n"), start,
               field(fields.unit_flag, 2, "unit flag"), fields.m == 1 && !fields.packs_single_row, false,
               fields.scaled});
}

// The first vector core gets the first half, and the second the rest, at the same address.
inline void drain_to_both(Drain drain, bool by_rows) {
    constexpr int64_t kRowBytes = 64;
    int64_t& size = by_rows ? drain.rows : drain.cols;
    if (size % (by_rows ? 2 : 32)) {
        return fault(Fault::InvalidArgument, "a split between the vector cores needs %s",
                     by_rows ? "an even number of rows" : "a multiple of 32 columns");
    }
    size /= 2;
    for (const int subblock : {0, 1}) {
        drain.to = static_cast<char*>(in_subblock(drain.to, subblock));
        issue_drain(drain);
        drain.from += kRowBytes * (by_rows ? size : size / 16 * drain.from_stride);
    }
}

PTOSIM_BODY void issue_fixpipe(Space space, Pointer to, Pointer from, const FixpipeFields& fields) {
    const CubeSettings& settings = core_local<CubeSettings>();
    if (fields.has_later_stages || (fields.to_columns && bits_at(settings.channels, 48, 16) != 1)) {
        return fault(Fault::Unsupported, "the fixpipe's clipping, later stages and skipping of rows are not emulated");
    }
    const Order order = fields.to_rows ? Order::ND : fields.to_columns ? Order::DN : Order::NZ;
    const int64_t size = size_of(to.type), count = order == Order::NZ ? 1 : bits_at(settings.matrices, 0, 16);
    if (count == 0) warn(Fault::InvalidArgument, "set_loop3_para has given 0 matrices, so nothing is stored");
    Drain drain{locate(space, to, kBlockBytes),
                locate(Space::L0C, from, 64),
                to.type,
                from.type,
                field(fields.rows, 16, "row count"),
                field(fields.cols, 12, "column count"),
                field(fields.from_stride, 16, "source's stride"),
                order,
                field(fields.to_stride, 32, "destination's stride") * size,
                field(fields.quant_mode, 6, "quantisation mode"),
                fields.relu,
                fields.unit_flag,
                fields.splits_channels};
    if (space == Space::UB) drain.to = static_cast<char*>(in_subblock(drain.to, fields.subblock));
    for (int64_t i = 0; i < count; ++i) {
        fields.split ? drain_to_both(drain, fields.split == FixpipeFields::ByRows) : issue_drain(drain);
        drain.from += 64 * bits_at(settings.matrices, 16, 16);
        drain.to += size * bits_at(settings.matrices, 32, 32);
    }
}

}  // namespace ptosim::a5
