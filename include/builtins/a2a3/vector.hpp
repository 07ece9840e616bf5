// What the vector built-ins have in common. One repeat works on 256 bytes of its widest operand, as 8 blocks of 32.
#pragma once

#include "../common/arguments.hpp"

namespace ptosim::builtins {

// An operand as the caller gave it. Strides count blocks, from start to start.
struct Strided {
    Pointer pointer;
    int64_t block_stride, repeat_stride;
};

enum class Operation : uint8_t {
    // clang-format off
    Add, Sub, Mul, Div, Max, Min, AddRelu, SubRelu, And, Or, ShiftLeft, ShiftRight, RoundedShiftRight, LeakyRelu,
    AddProduct, MultiplyAdd, MultiplyAddRelu,  // these also read the destination
    Abs, Relu, Not, Exp, Log, Sqrt, Rsqrt, Reciprocal, Convert, Dequantize, Copy, Fill,
    SelectByRegister, SelectOrScalar, SelectByAddress,
    // clang-format on
};

enum class Comparison : uint8_t { eq, ne, lt, le, gt, ge };

inline constexpr DTypeSet kFloats = dtype_set<half, float>, kNumbers = kFloats | dtype_set<int16_t, int32_t>,
                          kShorts = dtype_set<int16_t, uint16_t>, kIntegers = kShorts | dtype_set<int32_t, uint32_t>,
                          kAnyWords = kFloats | kIntegers | dtype_set<bfloat16_t>;

// Lane by lane, under the mask. `types` are those that the first source may have.
void issue_binary(Operation operation, DTypeSet types, int64_t repeats, const Strided& dst, const Strided& a,
                  const Strided& b);
void issue_unary(Operation operation, DTypeSet types, int64_t repeats, const Strided& dst, const Strided& a,
                 Scalar scalar = 0, Rounding rounding = Rounding::NearestEven);

// Here count mode gives the length of each repeat, and the repeat count still holds.
void issue_vector_copy(int64_t repeats, const Strided& dst, const Strided& a);

// One bit for each lane, into `dst`, or without one into the compare mask register. `b` or `scalar` is null.
void issue_comparison(Comparison how, const Pointer* dst, int64_t repeats, const Strided& a, const Strided* b,
                      const Scalar* scalar);
void issue_compare_mask_move(Pointer place, bool loads);

struct VectorSettings {
    uint64_t dequantize_scale;  // a half
    uint64_t addresses[8][8];   // VA0 to VA7
};

}  // namespace ptosim::builtins

// The parameter lists that whole families share.
#define PTOSIM_POINTER ::ptosim::builtins::Pointer
#define PTOSIM_SCALAR ::ptosim::builtins::Scalar
#define PTOSIM_TWO_STRIDES int64_t repeats, int64_t dst_block, int64_t a_block, int64_t dst_repeat, int64_t a_repeat
#define PTOSIM_THREE_STRIDES                                                                                    \
    int64_t repeats, int64_t dst_block, int64_t a_block, int64_t b_block, int64_t dst_repeat, int64_t a_repeat, \
        int64_t b_repeat
#define PTOSIM_OPERAND(name) (::ptosim::builtins::Strided{name, name##_block, name##_repeat})
