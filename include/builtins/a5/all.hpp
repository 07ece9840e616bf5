// A5's built-ins. See docs/a5.md.
#pragma once

#include "across_lanes.hpp"
#include "cube.hpp"
#include "loads_and_stores.hpp"
#include "threads.hpp"
#include "transfers.hpp"

// The buffer that the scalar units of a block share is not emulated: a pointer into it is reported when it is used.
#define __ssbuf__

// Our own library has no register code, so it takes these names from here.
#ifdef PTOSIM_INSTRUCTION
#include "reg_tensor.hpp"
#endif
