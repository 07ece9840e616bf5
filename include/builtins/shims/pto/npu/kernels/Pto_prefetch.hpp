// pto-isa's header of this name is host code with a launch in it, which only the device's compiler reads.
#include "../../../../../pto/npu/kernels/Pto_prefetch.hpp"
