// The device compiler's built-in functions, for the generation that __NPU_ARCH__ names. See docs/built-ins.md.
//
// A built-in opens a call, cuts its arguments to their widths, and hands plain values to a loop that its family shares.
// The loops are in `*_body.hpp`, which are compiled apart from kernels. They read the core's settings at once, since
// the pipe may run the work after the kernel has changed them.
#pragma once

#include "common/cube.hpp"
#include "common/dialect.hpp"
#include "common/fixpipe.hpp"
#include "common/scalar.hpp"
#include "common/settings.hpp"
#include "common/sort.hpp"
#include "common/transfer.hpp"

#if __NPU_ARCH__ == 2201
#include "a2a3/all.hpp"
#elif __has_include("a5/all.hpp")
#include "a5/all.hpp"
#endif
