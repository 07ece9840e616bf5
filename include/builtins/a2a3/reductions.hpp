// Reductions of a repeat, of each of its blocks, or of each pair of its lanes.
#pragma once

#include "../common/dialect.hpp"
#include "vector.hpp"

namespace ptosim::builtins {

enum class LaneGroup : uint8_t { Repeat, Block, Pair };

// `dst_stride` counts the results of one repeat.
void issue_reduction(Operation operation, LaneGroup group, Order_t results, int64_t repeats, Pointer dst,
                     int64_t dst_stride, const Strided& a);

}  // namespace ptosim::builtins

#define PTOSIM_REDUCTION_PARAMETERS \
    PTOSIM_POINTER dst, PTOSIM_POINTER a, int64_t repeats, int64_t dst_stride, int64_t a_block, int64_t a_repeat
#define PTOSIM_REDUCE(operation, group, results) \
    issue_reduction(Operation::operation, LaneGroup::group, results, repeats, dst, dst_stride, PTOSIM_OPERAND(a))
PTOSIM_BUILTIN(vcadd, (PTOSIM_REDUCTION_PARAMETERS, bool to_register = false),
               to_register ? fault(Fault::Unsupported, "a sum into the accumulator register is not emulated")
                           : PTOSIM_REDUCE(Add, Repeat, ONLY_VALUE))
PTOSIM_BUILTIN(vcmax, (PTOSIM_REDUCTION_PARAMETERS, Order_t results), PTOSIM_REDUCE(Max, Repeat, results))
PTOSIM_BUILTIN(vcmin, (PTOSIM_REDUCTION_PARAMETERS, Order_t results), PTOSIM_REDUCE(Min, Repeat, results))
PTOSIM_BUILTIN(vcgadd, (PTOSIM_REDUCTION_PARAMETERS), PTOSIM_REDUCE(Add, Block, ONLY_VALUE))
PTOSIM_BUILTIN(vcgmax, (PTOSIM_REDUCTION_PARAMETERS), PTOSIM_REDUCE(Max, Block, ONLY_VALUE))
PTOSIM_BUILTIN(vcgmin, (PTOSIM_REDUCTION_PARAMETERS), PTOSIM_REDUCE(Min, Block, ONLY_VALUE))
PTOSIM_BUILTIN(vcpadd, (PTOSIM_REDUCTION_PARAMETERS), PTOSIM_REDUCE(Add, Pair, ONLY_VALUE))
#undef PTOSIM_REDUCE
#undef PTOSIM_REDUCTION_PARAMETERS
