// Tiles and views as plain values, so that one instruction body serves every shape.
#pragma once

#include "../../../sim/instruction.hpp"
#include "op_table.hpp"
#include "type.hpp"

namespace ptosim {

// `rows` and `cols` are the valid shape, `full_rows` and `full_cols` the declared one. The packed 4-bit types count
// values, not bytes. As a Matrix it is an operand of an Instruction.
struct TileDesc : Matrix {
    Space space;
    DType dtype;
    pto::CompactMode compact;
    bool padded;        // the pad value is not Null
    uint32_t pad_bits;  // of one element
};

// Sizes and strides in elements, outermost first.
struct ViewDesc {
    void* data;
    DType dtype;
    pto::Layout layout;
    int64_t shape[5];
    int64_t stride[5];
};

}  // namespace ptosim
