// The sizes of the core's memories, under the names that kernels use.
#pragma once

#include "../../../sim/hardware.hpp"
#include "arch_macro.hpp"

namespace pto::detail {

constexpr uint32_t capacity_of(ptosim::Space space) {
    return ptosim::capacity(kA5 ? ptosim::Arch::A5 : ptosim::Arch::A2A3, space);
}

}  // namespace pto::detail

#define PTOSIM_CAPACITY(space) ::pto::detail::capacity_of(::ptosim::Space::space)
#define PTO_UBUF_SIZE_BYTES PTOSIM_CAPACITY(UB)
#define PTO_CBUF_SIZE_BYTES PTOSIM_CAPACITY(L1)
#define PTO_L0A_SIZE_BYTES PTOSIM_CAPACITY(L0A)
#define PTO_L0B_SIZE_BYTES PTOSIM_CAPACITY(L0B)
#define PTO_L0C_SIZE_BYTES PTOSIM_CAPACITY(L0C)
#define PTO_BIAS_SIZE_BYTES PTOSIM_CAPACITY(Bias)
#define PTO_FBUF_SIZE_BYTES PTOSIM_CAPACITY(Scaling)
#define PTO_SCALELEFT_SIZE_BYTES PTOSIM_CAPACITY(ScaleLeft)
#define PTO_SCALERIGHT_SIZE_BYTES PTOSIM_CAPACITY(ScaleRight)

#define PTO_UBUF_ALIGN_BYTES 32u
#define PTO_CBUF_ALIGN_BYTES 32u
#define PTO_L0A_ALIGN_BYTES 32u
#define PTO_L0B_ALIGN_BYTES 32u
#define PTO_L0C_ALIGN_BYTES 32u
#define PTO_BIAS_ALIGN_BYTES 32u
#define PTO_FBUF_ALIGN_BYTES 32u
