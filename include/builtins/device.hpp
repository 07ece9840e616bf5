// All that the device compiler predefines, with no instruction library: what a device library is compiled on.
#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../../sim/launch.hpp"
#include "all.hpp"

#undef AICORE  // the library defines it

// Forced inlining multiplies the time to build an unoptimised kernel, and gains nothing on a host.
#define always_inline

// The device compiler lets a library declare a host function of this name, with another result. Written with this tag,
// such a declaration is a harmless overload, and a call still reaches the built-in.
namespace ptosim::builtins {
struct OnDevice {};
}  // namespace ptosim::builtins
PTOSIM_API int64_t get_block_idx(ptosim::builtins::OnDevice) { return get_block_idx(); }
#define get_block_idx() get_block_idx(ptosim::builtins::OnDevice())
