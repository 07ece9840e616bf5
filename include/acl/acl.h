// What a launcher needs of the host runtime's header. Its launches run in order once it has returned.
#pragma once

#include <cstdint>

using aclrtStream = void*;
using aclError = int;
using aclFloat16 = uint16_t;

constexpr aclError ACL_SUCCESS = 0;
