// What a kernel built with AddressSanitizer's instrumentation calls before each of its loads and stores. Kernels are
// linked with --wrap for these names, so that they still come here in a process that has the real sanitizer.
#pragma once

#include "../machine/scalar_access.hpp"

#define PTOSIM_WATCH(address, size, use) \
    ptosim::machine::on_kernel_access(reinterpret_cast<uintptr_t>(address), size, ptosim::Use::use, PTOSIM_CALLER)
#define PTOSIM_HOOK(name, use, size, ...)                                              \
    PTOSIM_BODY void __wrap___asan_##name##_noabort(const void* address __VA_ARGS__) { \
        PTOSIM_WATCH(address, size, use);                                              \
    }
#define PTOSIM_HOOKS(verb, use)      \
    PTOSIM_HOOK(verb##1, use, 1, )   \
    PTOSIM_HOOK(verb##2, use, 2, )   \
    PTOSIM_HOOK(verb##4, use, 4, )   \
    PTOSIM_HOOK(verb##8, use, 8, )   \
    PTOSIM_HOOK(verb##16, use, 16, ) \
    PTOSIM_HOOK(verb##N, use, size, , size_t size)

// Copies and fills. Clang calls its own for these, and so for each assignment of a class such as half.
#define PTOSIM_COPY_HOOK(name)                                                 \
    PTOSIM_BODY void* __wrap_##name(void* to, const void* from, size_t size) { \
        PTOSIM_WATCH(from, size, Read);                                        \
        PTOSIM_WATCH(to, size, Write);                                         \
        return std::memmove(to, from, size);                                   \
    }
#define PTOSIM_FILL_HOOK(name)                                         \
    PTOSIM_BODY void* __wrap_##name(void* to, int byte, size_t size) { \
        PTOSIM_WATCH(to, size, Write);                                 \
        return std::memset(to, byte, size);                            \
    }

extern "C" {
PTOSIM_BODY void __wrap___asan_init() {}
PTOSIM_BODY void __wrap___asan_handle_no_return() {}
PTOSIM_BODY void __wrap___asan_before_dynamic_init(const char*) {}
PTOSIM_BODY void __wrap___asan_after_dynamic_init() {}

PTOSIM_HOOKS(load, Read)
PTOSIM_HOOKS(store, Write)

PTOSIM_COPY_HOOK(memcpy)
PTOSIM_COPY_HOOK(memmove)
PTOSIM_FILL_HOOK(memset)
PTOSIM_COPY_HOOK(__asan_memcpy)
PTOSIM_COPY_HOOK(__asan_memmove)
PTOSIM_FILL_HOOK(__asan_memset)
}

#undef PTOSIM_FILL_HOOK
#undef PTOSIM_COPY_HOOK
#undef PTOSIM_HOOKS
#undef PTOSIM_HOOK
#undef PTOSIM_WATCH
