// Which element of a feature map each element of the unfolded matrix is.
#pragma once

#include "../memory/windows.hpp"
#include "unfolding.hpp"

namespace ptosim {
namespace img2col {

inline int32_t output_size(int32_t padded, int32_t filter, int32_t dilation, int32_t stride) {
    const int32_t room = padded - dilation * (filter - 1) - 1;
    return room < 0 || stride == 0 ? 0 : room / stride + 1;
}

inline int32_t output_width(const ConvWindow& conv) {
    const FeatureMap& map = conv.map;
    return output_size(map.width + map.margins[0] + map.margins[1], conv.filter_width, conv.dilation_width,
                       conv.stride_width);
}

// Columns go through blocks of C0 channels, then filter rows, filter columns and the channels of the block.
inline void unfold(const Unfolding& job) {
    const ConvWindow& conv = job.window;
    const FeatureMap& map = conv.map;
    const int32_t bits = job.dst.element_bits, block = block_elements(bits), width = output_width(conv);
    const int32_t taps = conv.filter_height * conv.filter_width;
    for (int32_t r = 0; r < job.dst.rows; ++r) {
        for (int32_t c = 0; c < job.dst.cols; c += block) {
            const int32_t pixel = job.first_row + r, step = (job.first_col + c) / block, plane = step / taps,
                          tap = step % taps;
            const int32_t y =
                pixel / width * conv.stride_height + tap / conv.filter_width * conv.dilation_height - map.margins[2];
            const int32_t x =
                pixel % width * conv.stride_width + tap % conv.filter_width * conv.dilation_width - map.margins[0];
            const Matrix run = job.dst.window(r, c, 1, block);
            if (plane * block >= conv.channels) {
                fill_window(run, 0);
            } else if (y < 0 || y >= map.height || x < 0 || x >= map.width) {
                fill_window(run, job.pad_bits);
            } else {
                const int64_t start = ((int64_t{plane} * map.height + y) * map.width + x) * block;
                copy_window(run, rows_at(advanced(job.map, start, bits), 1, block, block, bits));
            }
        }
    }
}

}  // namespace img2col

// The result is packed to the valid shape; A5 can be given the stride of its columns of boxes and a first row.
PTOSIM_BODY void issue_img2col(Unfolding job) {
    const ConvWindow& conv = job.window;
    const int32_t bits = job.dst.element_bits, block = block_elements(bits);
    if (img2col::output_width(conv) == 0 || conv.map.height == 0 || conv.filter_height * conv.filter_width == 0) {
        return fault(Fault::InvalidArgument,
                     "a %d by %d filter does not fit the %d by %d map; SETFMATRIX sets the map's size",
                     conv.filter_height, conv.filter_width, conv.map.height, conv.map.width);
    }
    if (conv.transpose || conv.repeat.count > 1 || conv.channels % block != 0) {
        return fault(Fault::Unsupported,
                     "TIMG2COL is simulated for whole blocks of channels, one repeat and no transposition");
    }
    const int32_t rows = job.dst.rows, cols = round_up(job.dst.cols, block);
    if (arch() == Arch::A5) {
        const int32_t stride =
            conv.repeat.destination_stride ? 16 * conv.repeat.destination_stride : round_up(rows, 16);
        job.dst = matrix_at(job.dst.data, Order::NZ, rows, cols, stride, bits)
                      .window(conv.repeat.destination_row, 0, rows, cols);
    } else {
        job.dst = matrix_at(job.dst.data, Order::ZZ, rows, cols, cols, bits);
    }
    // Only the planes of channels that these columns name are read.
    const int64_t plane_bytes = int64_t{32} * conv.map.height * conv.map.width;
    const int32_t per_plane = conv.filter_height * conv.filter_width * block, first = job.first_col / per_plane;
    const int32_t end = smaller(round_up(job.first_col + cols, per_plane) / per_plane, conv.channels / block);
    Instruction(Pipe::MTE1)
        .reads(Range(advanced(job.map, first * plane_bytes, 8), (end > first ? end - first : 0) * plane_bytes))
        .writes(job.dst)
        .issue<img2col::unfold>(job);
}

}  // namespace ptosim
