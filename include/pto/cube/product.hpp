// A matrix product as plain arguments.
#pragma once

#include "../common/descriptors.hpp"

namespace ptosim {

struct Product {
    enum class Start : uint8_t { Zero, Accumulator, Bias };

    Start start;
    bool single_row;  // TGEMV: the left operand is a plain row
    bool scaled;      // MX
    pto::AccPhase phase;
    bool k_aligned = false;
    uint64_t control = 0;  // the control register, which holds the TF32 mode
    void* bias = nullptr;
};

void issue_matmul(const TileDesc& acc, const TileDesc& left, const TileDesc& right, const Product& product);

}  // namespace ptosim
