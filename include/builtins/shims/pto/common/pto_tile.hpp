// Found before a library's header of this name. For a device, pto-isa's specialises a template on `__gm__ T`, which
// g++ cannot tell from `T`. So it is read as the host side of a device build reads it.
#pragma push_macro("__CCE_AICORE__")
#undef __CCE_AICORE__
#include_next <pto/common/pto_tile.hpp>
#pragma pop_macro("__CCE_AICORE__")
