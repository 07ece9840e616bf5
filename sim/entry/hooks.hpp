// What a kernel built with -fsanitize=kernel-address calls before each of its loads and stores.
#pragma once

#include "../machine/scalar_access.hpp"

#define PTOSIM_HOOK(name, use, size, ...)                                                                \
    PTOSIM_BODY void __asan_##name##_noabort(uintptr_t address __VA_ARGS__) {                            \
        ptosim::machine::on_kernel_access(address, size, ptosim::Use::use, __builtin_return_address(0)); \
    }
#define PTOSIM_HOOKS(verb, use)      \
    PTOSIM_HOOK(verb##1, use, 1, )   \
    PTOSIM_HOOK(verb##2, use, 2, )   \
    PTOSIM_HOOK(verb##4, use, 4, )   \
    PTOSIM_HOOK(verb##8, use, 8, )   \
    PTOSIM_HOOK(verb##16, use, 16, ) \
    PTOSIM_HOOK(verb##N, use, size, , size_t size)

extern "C" {
PTOSIM_HOOKS(load, Read)
PTOSIM_HOOKS(store, Write)

PTOSIM_BODY void __asan_handle_no_return() {}
PTOSIM_BODY void __asan_before_dynamic_init(const char*) {}
PTOSIM_BODY void __asan_after_dynamic_init() {}
}

#undef PTOSIM_HOOKS
#undef PTOSIM_HOOK
