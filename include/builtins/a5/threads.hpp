// A5's SIMT threads. One `cce::async_invoke` is one instruction on pipe V.
#pragma once

#include "../../../sim/core_services.hpp"
#include "../../pto/numerics/dtype.hpp"

namespace cce {
struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t along_x = 1, uint32_t along_y = 1, uint32_t along_z = 1)
        : x(along_x), y(along_y), z(along_z) {}
};
}  // namespace cce

namespace ptosim::a5 {

struct ThreadLaunch {
    cce::dim3 shape;
    void (*run)(const void* closure);
    alignas(16) char closure[512];
};

enum class Collective : uint8_t { Sum, Max, Min, Ballot, Shuffle };

void launch_threads(const ThreadLaunch& launch);
cce::dim3 thread_index(Caller caller);
cce::dim3 thread_counts(Caller caller);
int32_t lane_index(Caller caller);
void await_threads(Caller caller);
// Combines the `bits` of the lanes of a warp that make one call together. A shuffle takes those of lane `from`.
uint64_t join_warp(Caller caller, Collective kind, DType type, uint64_t bits, int32_t from = 0);
void begin_atomic(const char* name, Caller caller, const volatile void* address, size_t bytes);
float exponential(float x);

// Apart from async_invoke, so that a thread function which is inlined into the closure is still watched.
template <auto Function, typename... Arguments>
auto bind(Arguments... arguments) {
    return [=] { Function(arguments...); };
}

template <typename Closure>
void run_closure(const void* closure) {
    (*static_cast<const Closure*>(closure))();
}

template <typename T>
PTOSIM_UNWATCHED T exchange_in_warp(Caller caller, Collective kind, T value, int32_t from = 0) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = join_warp(caller, kind, dtype_of<T>, bits, from);
    __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof value);
    return value;
}

template <typename T>
struct Same {
    using Type = T;
};

PTOSIM_API cce::dim3 thread_index() { return thread_index(PTOSIM_CALLER); }
PTOSIM_API cce::dim3 thread_counts() { return thread_counts(PTOSIM_CALLER); }

}  // namespace ptosim::a5

namespace cce {

template <auto Function, typename... Arguments>
PTOSIM_API void async_invoke(dim3 shape, Arguments... arguments) {
    PTOSIM_CALL("async_invoke");
    const auto closure = ptosim::a5::bind<Function>(arguments...);
    ptosim::a5::ThreadLaunch launch = {shape, ptosim::a5::run_closure<decltype(closure)>, {}};
    static_assert(__is_trivially_copyable(decltype(closure)) && sizeof closure <= sizeof launch.closure,
                  "async_invoke: the arguments must be plain data of at most 512 bytes");
    __builtin_memcpy(launch.closure, &closure, sizeof closure);
    ptosim::a5::launch_threads(launch);
}

}  // namespace cce

#define LAUNCH_BOUND(threads)
#define __launch_bounds__(threads)
#define threadIdx (::ptosim::a5::thread_index())
#define blockDim (::ptosim::a5::thread_counts())

inline constexpr int32_t warpSize = 32;

PTOSIM_API uint32_t __cce_simt_get_TID_X() { return ptosim::a5::thread_index(PTOSIM_CALLER).x; }
PTOSIM_API uint32_t __cce_simt_get_TID_Y() { return ptosim::a5::thread_index(PTOSIM_CALLER).y; }
PTOSIM_API uint32_t __cce_simt_get_TID_Z() { return ptosim::a5::thread_index(PTOSIM_CALLER).z; }
PTOSIM_API void __sync_workitems() { ptosim::a5::await_threads(PTOSIM_CALLER); }
// A thread's stores are seen at once here. A fence orders no two threads.
inline void __threadfence() {}
inline float __builtin_cce_expf(float x) { return ptosim::a5::exponential(x); }

#define PTOSIM_REDUCE(name, kind)                                                                       \
    template <typename T>                                                                               \
    PTOSIM_API T name(T value) {                                                                        \
        static_assert(contains(ptosim::dtype_set<int32_t, uint32_t, half, float>, ptosim::dtype_of<T>), \
                      #name ": the device has no form for this type");                                  \
        return ptosim::a5::exchange_in_warp(PTOSIM_CALLER, ptosim::a5::Collective::kind, value);        \
    }
PTOSIM_REDUCE(__reduce_add, Sum)
PTOSIM_REDUCE(__reduce_max, Max)
PTOSIM_REDUCE(__reduce_min, Min)
PTOSIM_REDUCE(__builtin_cce_redux_add_f32, Sum)

#define PTOSIM_BALLOT(vote) \
    uint32_t(ptosim::a5::join_warp(PTOSIM_CALLER, ptosim::a5::Collective::Ballot, ptosim::DType::U32, vote))
PTOSIM_API uint32_t __ballot(int32_t vote) { return PTOSIM_BALLOT(vote != 0); }
PTOSIM_API uint32_t __activemask() { return PTOSIM_BALLOT(true); }
PTOSIM_API int32_t __any(int32_t vote) { return PTOSIM_BALLOT(vote != 0) != 0; }
PTOSIM_API int32_t __all(int32_t vote) { return PTOSIM_BALLOT(vote == 0) == 0; }

// `source` counts within a group of `width` lanes. A lane whose source is outside its group keeps its value.
#define PTOSIM_SHUFFLE(name, source)                                                                   \
    template <typename T>                                                                              \
    PTOSIM_API T name(T value, int32_t n, int32_t width = warpSize) {                                  \
        const int32_t lane = ptosim::a5::lane_index(PTOSIM_CALLER), own = lane % width, from = source; \
        return ptosim::a5::exchange_in_warp(PTOSIM_CALLER, ptosim::a5::Collective::Shuffle, value,     \
                                            0 <= from && from < width ? lane - own + from : lane);     \
    }
PTOSIM_SHUFFLE(__shfl, n % width)
PTOSIM_SHUFFLE(__shfl_up, own - n)
PTOSIM_SHUFFLE(__shfl_down, own + n)
PTOSIM_SHUFFLE(__shfl_xor, own ^ n)

// Each returns what was there before.
#define PTOSIM_ATOMIC(name, meaning, ...)                                   \
    template <typename T>                                                   \
    PTOSIM_API T name(T* address, __VA_ARGS__) {                            \
        ptosim::a5::begin_atomic(#name, PTOSIM_CALLER, address, sizeof(T)); \
        const T old = *address, next = T(meaning);                          \
        *address = next;                                                    \
        return old;                                                         \
    }
#define PTOSIM_VALUE typename ptosim::a5::Same<T>::Type
PTOSIM_ATOMIC(atomicAdd, old + value, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicSub, old - value, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicMax, old < value ? value : old, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicMin, value < old ? value : old, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicAnd, old& value, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicOr, old | value, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicXor, old ^ value, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicExch, value, PTOSIM_VALUE value)
PTOSIM_ATOMIC(atomicCAS, old == expected ? value : old, PTOSIM_VALUE expected, PTOSIM_VALUE value)

#undef PTOSIM_VALUE
#undef PTOSIM_ATOMIC
#undef PTOSIM_SHUFFLE
#undef PTOSIM_BALLOT
#undef PTOSIM_REDUCE
