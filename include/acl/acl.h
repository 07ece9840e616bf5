// Generated kernels include the host runtime's header for their launch stubs, which the emulator does not need.
#pragma once

#include <cstdint>

using aclrtStream = void*;
using aclError = int;
using aclFloat16 = uint16_t;
