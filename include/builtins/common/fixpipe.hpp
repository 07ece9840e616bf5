// The loop behind the built-ins that read L0C. Pointers are the host's, from `locate`.
#pragma once

#include "arguments.hpp"

namespace ptosim::builtins {

// The scales, and the atomic mode of a store to GM, come from the core's settings.
struct Drain {
    char *to, *from;
    DType to_type, from_type;
    int64_t rows, cols;
    int64_t from_stride;  // rows from one strip of 16 columns to the next
    Order order;          // of the result: ND, DN or NZ
    int64_t to_stride;    // bytes from one row, column or strip to the next
    int64_t quant_mode;   // a QuantMode_t
    int64_t relu, unit_flag;
    bool splits_channels = false;  // strips of 8 floats, not 16
};
void issue_drain(const Drain& drain);

}  // namespace ptosim::builtins
