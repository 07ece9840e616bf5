// The text that TPRINT writes.
#pragma once

#include "../numerics/convert.hpp"
#include "entry_points.hpp"
#include "windows.hpp"

namespace ptosim {
namespace printing {

using pto::PrintFormat;

inline void row(DType type, const Matrix& matrix, int32_t index, PrintFormat format) {
    const int width = format == PrintFormat::Width10_Precision6 ? 10 : 8;
    const int digits = format == PrintFormat::Width10_Precision6 ? 6 : format == PrintFormat::Width8_Precision2 ? 2 : 4;
    for (int32_t c = 0; c < matrix.cols; ++c) {
        const uint64_t bits = load_bits(type, matrix.data, matrix.offset(index, c));
        const char* end = c + 1 < matrix.cols ? " " : "\n";
        if (!is_integer(type)) {
            print("%*.*f%s", width, digits, double(decode_float(type, bits)), end);
        } else if (is_unsigned(type)) {
            print("%*llu%s", width, (unsigned long long)bits, end);
        } else {
            print("%*lld%s", width, (long long)decode_integer(type, bits), end);
        }
    }
}

struct Table {
    Matrix matrix;
    DType type;
    PrintFormat format;
};

inline void rows(const Table& table) {
    for (int32_t r = 0; r < table.matrix.rows; ++r) row(table.type, table.matrix, r, table.format);
}

}  // namespace printing

PTOSIM_BODY void print_tile(const TileDesc& tile, pto::PrintFormat format) {
    barrier(Pipe::All);
    print_place();
    print("tile of %s, %d x %d, valid %d x %d\n", name_of(tile.dtype), tile.full_rows, tile.full_cols, tile.rows,
          tile.cols);
    const Pipe pipe = tile.space == Space::UB ? Pipe::S : tile.space == Space::L0C ? Pipe::FIX : Pipe::MTE3;
    Instruction(pipe).reads(tile, Flow::None).issue<printing::rows>(printing::Table{tile, tile.dtype, format});
    if (pipe != Pipe::S) barrier(Pipe::All);
}

PTOSIM_BODY void print_view(const ViewDesc& view, pto::PrintFormat format) {
    const int64_t *shape = view.shape, *stride = view.stride;
    const int32_t bits = bits_of(view.dtype);
    const auto show = [&](const Matrix& matrix) {
        Instruction(Pipe::S)
            .reads(memory_range(matrix), Flow::None)
            .issue<printing::rows>(printing::Table{matrix, view.dtype, format});
    };
    barrier(Pipe::All);
    print_place();
    print("view of %s, %lld x %lld x %lld x %lld x %lld\n", name_of(view.dtype), (long long)shape[0],
          (long long)shape[1], (long long)shape[2], (long long)shape[3], (long long)shape[4]);
    if (view.layout == pto::Layout::NZ) {
        return show(matrix_at(view.data, Order::NZ, shape[2] * shape[3], shape[1] * shape[4],
                              stride[1] / block_elements(bits), bits));
    }
    const bool by_rows = view.layout == pto::Layout::ND;
    for (int64_t i = 0; i < shape[0] * shape[1] * shape[2]; ++i) {
        const int64_t offset =
            i / shape[2] / shape[1] * stride[0] + i / shape[2] % shape[1] * stride[1] + i % shape[2] * stride[2];
        if (i > 0) print("\n");
        show(matrix_at(advanced(view.data, offset, bits), by_rows ? Order::ND : Order::DN, shape[3], shape[4],
                       stride[by_rows ? 3 : 4], bits));
    }
}

}  // namespace ptosim
