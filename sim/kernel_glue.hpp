// What a kernel's build needs besides the instruction set: handlers for the compiler's checks, and the glue that calls
// a kernel from packed slots.
#pragma once

#include "abi.hpp"
#include "core_services.hpp"

#define PTOGEN_GLUE __attribute__((no_sanitize("kernel-address")))
#define PTOGEN_EXPORT extern "C" __attribute__((visibility("default"))) PTOGEN_GLUE

// g++ calls this before an access outside an array of known size, which would otherwise corrupt the core's stack.
extern "C" __attribute__((used)) PTOSIM_API void __ubsan_handle_out_of_bounds(void*, void* index) {
    PTOSIM_CALL("a scalar access");
    ptosim::fault(ptosim::Fault::OutOfBounds, "index %ld is outside its local array", reinterpret_cast<long>(index));
    ptosim::halt();
}

// It calls this before a division that x86-64 would trap and aarch64 would not.
extern "C" __attribute__((used)) PTOSIM_API void __ubsan_handle_divrem_overflow(void*, void*, void*) {
    PTOSIM_CALL("a division");
    ptosim::fault(ptosim::Fault::Crash, "the kernel divided an integer by zero, or the lowest integer by -1");
    ptosim::halt();
}

extern "C" __attribute__((used)) PTOSIM_API void __ubsan_handle_missing_return(void*) {
    PTOSIM_CALL("a function");
    ptosim::fault(ptosim::Fault::Uninitialized, "the function ends without returning a value");
    ptosim::halt();
}

// The linker sends a kernel's exit() here, since it would end the caller's process.
extern "C" __attribute__((used)) PTOSIM_API void __wrap_exit(int status) {
    PTOSIM_CALL("exit");
    ptosim::fault(ptosim::Fault::Crash, "the kernel called exit(%d)", status);
    ptosim::halt();
}

#define PTOGEN_IN_VIEW(offset, size, extent) ptogen::check_in_view(offset, size, extent)

namespace ptogen {

// Only the compiler knows a partition's view, so its C++ asks for this where an offset may leave it.
PTOSIM_API void check_in_view(int64_t offset, int64_t size, int64_t extent) {
    PTOSIM_CALL("a partition");
    if (size <= 0 || (0 <= offset && offset + size <= extent)) return;
    ptosim::warn(ptosim::Fault::OutOfBounds,
                 "the partition takes elements %ld to %ld of an axis of %ld, so it leaves its view", offset,
                 offset + size, extent);
}

// The runner wraps this round a use of a local that some path leaves unset. A short one can hold the pattern by chance.
template <typename T>
PTOSIM_API T& must_be_set(T& local, const char* name) {
    PTOSIM_CALL("the kernel");
    const auto* bytes = (const volatile unsigned char*)&local;
    const unsigned pattern =
        ptosim::kUnsetByte == 0xAA && (__is_same(T, float) || __is_same(T, double)) ? 0xFF : ptosim::kUnsetByte;
    for (size_t i = 0; i < sizeof local; ++i) {
        if (bytes[i] != pattern) return local;
    }
    (sizeof local < 4 ? ptosim::warn : ptosim::fault)(ptosim::Fault::Uninitialized,
                                                      "`%s` is used, but was never set on this path", name);
    return local;
}

// Eight bytes that hold an argument, or the address of one that is larger.
struct Slot {
    uint64_t bits;

    template <typename T>
    PTOGEN_GLUE const T& as() const {
        return *static_cast<const T*>(sizeof(T) > sizeof bits ? reinterpret_cast<const void*>(bits) : &bits);
    }
};

template <typename Result, typename... Parameters, typename... Slots>
PTOGEN_GLUE void call(Result (*kernel)(Parameters...), Slots... slots) {
    kernel(slots.template as<Parameters>()...);
}

// A launch that a host stub asked for with <<<...>>>. The runner starts it once the stub has returned.
struct QueuedLaunch {
    ptosim_entry entry;
    uint32_t blocks;
    uint32_t number;  // which <<<...>>> of the text
    alignas(16) char closure[1008];
};

struct LaunchQueue {
    static constexpr uint64_t kCapacity = 256;
    uint64_t count;
    alignas(16) QueuedLaunch launches[kCapacity];
};

inline LaunchQueue* launch_queue;

template <typename Closure>
PTOGEN_GLUE void run_closure(const void* closure) {
    alignas(Closure) char copy[sizeof(Closure)];
    for (size_t i = 0; i < sizeof copy; ++i) copy[i] = static_cast<const char*>(closure)[i];  // memcpy is watched
    (*reinterpret_cast<Closure*>(copy))();
}

template <uint32_t Number, typename Closure, typename... Ignored>
PTOGEN_GLUE void enqueue(Closure closure, uint32_t blocks, Ignored...) {
    static_assert(__is_trivially_copyable(Closure) && sizeof closure <= sizeof QueuedLaunch::closure,
                  "the arguments of a launch must be plain data of at most 1008 bytes");
    if (!launch_queue || launch_queue->count++ >= LaunchQueue::kCapacity) return;
    QueuedLaunch& launch = launch_queue->launches[launch_queue->count - 1];
    launch.entry = run_closure<Closure>;
    launch.blocks = blocks;
    launch.number = Number;
    __builtin_memcpy(launch.closure, &closure, sizeof closure);
}

}  // namespace ptogen
