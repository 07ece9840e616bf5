// Found before a library's header of this name. For a device, pto-isa's specialises a template on `__gm__ T`, which
// g++ cannot tell from `T`. So it is read as the host side of a device build reads it.
#pragma push_macro("__CCE_AICORE__")
#undef __CCE_AICORE__
#include_next <pto/common/pto_tile.hpp>
#pragma pop_macro("__CCE_AICORE__")

// Its tiles hold bare offsets, which a kernel may read UB through. With this they hold pointers that a host can follow.
#if __NPU_ARCH__ == 2201
#define assignData(data) assignData(__cce_get_tile_ptr(data))
#endif
