// Which generation a kernel is built for. A2/A3 is the default.
#pragma once

#if defined(__NPU_ARCH__) && (__NPU_ARCH__ == 3101 || __NPU_ARCH__ == 3510)
#ifndef PTO_NPU_ARCH_A5
#define PTO_NPU_ARCH_A5
#endif
#elif !defined(PTO_NPU_ARCH_A5) && !defined(PTO_NPU_ARCH_A2A3)
#define PTO_NPU_ARCH_A2A3
#endif

namespace pto::detail {

// For templates only. Bodies are built once for both generations and ask the machine instead.
#ifdef PTO_NPU_ARCH_A5
constexpr bool kA5 = true;
#else
constexpr bool kA5 = false;
#endif

}  // namespace pto::detail
