// A5's vector registers and `__VEC_SCOPE__`.
//
// No value leaves a register except through UB, so a scope's control flow never depends on one. A built-in therefore
// only records a step, and a register holds the number of the step that made its value. When the scope closes, its
// steps go to pipe V as one instruction.
#pragma once

#include "../../../sim/core_services.hpp"
#include "../../pto/numerics/dtype.hpp"

namespace ptosim::a5 {

struct Handle {
    uint32_t step = 0;  // 0: never written
    uint32_t scope = 0;
};

template <typename T>
struct Register {
    using Element = T;
    using RegType = Register;  // as in a RegTensor, so that a built-in takes either
    Handle handle;

    Register() = default;
    template <typename Other, typename = typename Other::RegType>
    PTOSIM_UNWATCHED explicit Register(const Other& other) : handle(reinterpret_cast<const Handle&>(other)) {}
};

// One bit for each byte of a register. A lane is active if the bit of its first byte is set.
struct Predicate {
    Handle handle;
};

// The state of a stream of unaligned loads or stores.
struct Alignment {
    Handle handle;
};

template <typename R>
using ElementOf = typename R::RegType::Element;
template <typename R>
inline constexpr DType type_of = dtype_of<ElementOf<R>>;

// clang-format off
enum class Op : uint8_t {
    // Lane by lane. With no register for it, the first or second source is the scalar.
    Copy, Add, Subtract, Multiply, MultiplyHigh, MultiplyAdd, Divide, Modulo, Max, Min, LeakyRelu, And, Or, Xor,
    ShiftLeft, ShiftRight, Abs, Negate, Not, Relu, Exp, Log, Sqrt, Round, AddCarry, SubtractCarry,
    // The same, giving a predicate.
    Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, CarryOut, NoBorrow,
    Select, Convert, Count, Pattern, Ramp,
    // Across lanes.
    Sum, Largest, Smallest, Histogram, CumulativeHistogram, CountBefore, ToPredicate,
    Interleave, Deinterleave, Pack, Unpack, Broadcast, Shuffle, Squeeze,
    // With UB.
    Load, LoadUnaligned, LoadPredicate, Gather, GatherBlocks, LoadBlocks,
    Store, StoreInterleaved, StoreUnaligned, StoreSqueezed, StorePredicate, StoreCursor, Scatter, StoreBlocks,
    StartStream, Flush, ClearCursor, Barrier,
};
// clang-format on

// One call of a built-in. One with two results makes two.
struct Request {
    const char* name;
    Caller caller;
    Op op;
    DType type = DType::U8;  // of the result, or of what is stored or compared
    void* result = nullptr;
    const void *a = nullptr, *b = nullptr, *c = nullptr;
    const Predicate* mask = nullptr;  // null: every lane
    uint64_t scalar = 0;
    int variant = 0;  // the distribution, pattern, half or part
    bool merging = false;
    DType source_type = DType::U8;
    const volatile void* base = nullptr;
    int64_t offset = 0;  // in bytes
    Alignment* stream = nullptr;
    bool is_second = false;  // of one call, so that it takes no time of its own
};

void record(const Request& request);
void open_scope(Caller caller);
void close_scope();

struct Scope {
    PTOSIM_API Scope() { open_scope(PTOSIM_CALLER); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    PTOSIM_API ~Scope() { close_scope(); }
};

// A scalar as an element of the register R.
template <typename R, typename Scalar>
PTOSIM_UNWATCHED uint64_t bits_for(Scalar scalar) {
    const auto element = static_cast<ElementOf<R>>(scalar);
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &element, sizeof element);
    return bits;
}

}  // namespace ptosim::a5

#define __VEC_SCOPE__                                    \
    if (const ::ptosim::a5::Scope ptosim_scope; false) { \
    } else

// The body of a built-in: the fields of its Request, from `op` on.
#define PTOSIM_RECORD(...) ::ptosim::a5::record({.name = __func__, .caller = PTOSIM_CALLER, __VA_ARGS__})

using vector_bool = ptosim::a5::Predicate;
using vector_align = ptosim::a5::Alignment;
struct vector_address;  // named by libraries; the built-ins that take one are not emulated
using vector_s8 = ptosim::a5::Register<int8_t>;
using vector_u8 = ptosim::a5::Register<uint8_t>;
using vector_s16 = ptosim::a5::Register<int16_t>;
using vector_u16 = ptosim::a5::Register<uint16_t>;
using vector_s32 = ptosim::a5::Register<int32_t>;
using vector_u32 = ptosim::a5::Register<uint32_t>;
using vector_s64 = ptosim::a5::Register<int64_t>;
using vector_u64 = ptosim::a5::Register<uint64_t>;
using vector_f32 = ptosim::a5::Register<float>;
using vector_f16 = ptosim::a5::Register<half>;
using vector_bf16 = ptosim::a5::Register<bfloat16_t>;
using vector_f8e4m3 = ptosim::a5::Register<float8_e4m3_t>;
using vector_f8e5m2 = ptosim::a5::Register<float8_e5m2_t>;
using vector_hif8 = ptosim::a5::Register<hifloat8_t>;
using vector_f8e8m0 = ptosim::a5::Register<float8_e8m0_t>;
using vector_f4e2m1x2 = ptosim::a5::Register<float4_e2m1x2_t>;
using vector_f4e1m2x2 = ptosim::a5::Register<float4_e1m2x2_t>;

inline constexpr uint32_t CCE_VL = 256;
inline constexpr uint32_t ELE_CNT_B8 = CCE_VL, ELE_CNT_B16 = CCE_VL / 2, ELE_CNT_B32 = CCE_VL / 4;
