// The loops behind the built-ins that move or fill bytes. Pointers are the host's, from `locate`; sizes are in bytes.
#pragma once

#include "arguments.hpp"

namespace ptosim::builtins {

// Bursts of `bytes`, in up to three nested loops. A store to GM obeys the core's atomic mode.
struct Transfer {
    struct Loop {
        int64_t count = 1, to_stride = 0, from_stride = 0;  // from start to start
    };

    Pipe pipe;
    char* to;
    const char* from;
    int64_t bytes;
    Loop loops[3] = {};  // innermost first

    // Each burst is written after `pad_before` bytes of `pad_pattern`, and followed by `pad_after` of them. Then come
    // `undefined_after` bytes that the device overwrites with nothing of use.
    int64_t pad_before = 0, pad_after = 0, undefined_after = 0;
    uint64_t pad_pattern = 0;
};
void issue_transfer(const Transfer& transfer);

// Copies a window element by element, in any two layouts, and puts zeros in `zeros`. Either side may be in GM.
void issue_rearrangement(Pipe pipe, const Matrix& to, const Matrix& from, const Matrix& zeros = {});

// Sets bytes on chip to copies of `pattern`. The range has at most one axis.
void issue_fill(Pipe pipe, const Range& to, uint64_t pattern);

// L1 to the bias table, as halves or bfloat16 that become floats. `bytes` and the strides of `to` count the source.
void issue_widening(const Transfer& transfer, DType from_type);

// Rows of a matrix in GM into strips of 32 bytes in L1 (NZ), with zeros up to the end of the last strip.
struct RowsToStrips {
    char* to;
    const char* from;
    int64_t rows, row_bytes, from_row_stride;
    int64_t to_strip_stride, to_row_stride;
    Transfer::Loop matrices;
};
void issue_rows_to_strips(const RowsToStrips& load);

}  // namespace ptosim::builtins
