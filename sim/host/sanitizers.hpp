// What AddressSanitizer and ThreadSanitizer must be told about stacks and pages. Each function is null without them.
#pragma once

#include <stddef.h>

extern "C" {
__attribute__((weak)) void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, size_t* size);
__attribute__((weak)) void __asan_poison_memory_region(const volatile void* start, size_t size);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void* start, size_t size);
__attribute__((weak)) void* __tsan_get_current_fiber();
__attribute__((weak)) void* __tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_destroy_fiber(void* fiber);
__attribute__((weak)) void __tsan_switch_to_fiber(void* fiber, unsigned flags);
}

namespace ptosim::machine {

inline void forbid(const void* start, size_t bytes) {
    if (__asan_poison_memory_region) __asan_poison_memory_region(start, bytes);
}

inline void allow(const void* start, size_t bytes) {
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(start, bytes);
}

}  // namespace ptosim::machine
