// The loops behind the cube unit's built-ins and its loads from L1. Pointers are the host's, from `locate`.
#pragma once

#include "arguments.hpp"

namespace ptosim::builtins {

// acc (+)= left * right, on operands that are packed to m, k and n. The left one is ZZ on A2/A3 and NZ on A5. The TF32
// mode comes from the control register.
struct Mad {
    enum class Start : uint8_t { Zero, Accumulator, Bias };

    char *acc, *left, *right, *bias;
    DType left_type, right_type;
    int64_t m, k, n;
    Start start;
    int64_t unit_flag;
    bool single_row;         // the left operand is one plain row
    bool k_aligned = false;  // rows of 32-bit values are padded to 16, not to 8
    bool scaled = false;     // MX, with each operand's scales at a sixteenth of its address
};
void issue_mad(const Mad& mad);

// Part of the matrix whose rows are the positions of a filter over a feature map in L1, [C1][H][W][C0], and whose
// columns are [C1][filter row][filter column][C0].
struct Unfolding {
    struct Axis {
        int64_t size, pad_before, pad_after, filter, stride, dilation;
    };

    Matrix to;  // element (r, c) gets row `first_row + r` and column `first_col + c`
    const char* from;
    Axis height, width;
    int64_t channels, first_row, first_col;
    uint64_t pad_pattern;
    bool transposes;  // element (c, r) of `to` gets it instead
};
void issue_unfolding(const Unfolding& unfolding);

}  // namespace ptosim::builtins
