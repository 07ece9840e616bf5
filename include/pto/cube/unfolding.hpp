// TIMG2COL as plain arguments.
#pragma once

#include "../common/conv_tile.hpp"
#include "../common/descriptors.hpp"

namespace ptosim {

struct Unfolding {
    Matrix dst;
    const void* map;
    ConvWindow window;
    uint32_t pad_bits;
    int32_t first_row, first_col;
};

void issue_img2col(Unfolding unfolding);

}  // namespace ptosim
