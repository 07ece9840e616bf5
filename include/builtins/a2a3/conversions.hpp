// Conversions. A last letter gives the rounding: r to even, a away from zero, f down, c up, z inward, o to odd.
// Integers saturate unless bit 59 of the control register is set.
#pragma once

#include "vector.hpp"

#define PTOSIM_CONVERSION(name, from, to, operation, rounding)                                                        \
    PTOSIM_BUILTIN(vconv_##name, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_TWO_STRIDES), dst.type = DType::to,    \
                   a.type = DType::from;                                                                              \
                   issue_unary(Operation::operation, ~DTypeSet{}, repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a), 0, \
                               Rounding::rounding))
#define PTOSIM_PLAIN(name, from, to) PTOSIM_CONVERSION(name, from, to, Convert, NearestEven)
#define PTOSIM_ROUNDED(name, from, to)                         \
    PTOSIM_CONVERSION(name##r, from, to, Convert, NearestEven) \
    PTOSIM_CONVERSION(name##a, from, to, Convert, NearestAway) \
    PTOSIM_CONVERSION(name##f, from, to, Convert, Floor)       \
    PTOSIM_CONVERSION(name##c, from, to, Convert, Ceil)        \
    PTOSIM_CONVERSION(name##z, from, to, Convert, Truncate)

PTOSIM_ROUNDED(f322f32, F32, F32)  // to a whole number
PTOSIM_ROUNDED(f322f16, F32, F16)
PTOSIM_ROUNDED(f322bf16, F32, BF16)
PTOSIM_ROUNDED(f322s64, F32, I64)
PTOSIM_ROUNDED(f322s32, F32, I32)
PTOSIM_ROUNDED(f322s16, F32, I16)
PTOSIM_ROUNDED(f162s32, F16, I32)
PTOSIM_ROUNDED(f162s16, F16, I16)
PTOSIM_ROUNDED(f162s8, F16, I8)
PTOSIM_ROUNDED(f162u8, F16, U8)
PTOSIM_ROUNDED(f162s4, F16, I4)
PTOSIM_ROUNDED(bf162s32, BF16, I32)
PTOSIM_ROUNDED(s642f32, I64, F32)
PTOSIM_ROUNDED(s322f32, I32, F32)
PTOSIM_ROUNDED(s162f16, I16, F16)
PTOSIM_PLAIN(f322f16, F32, F16)
PTOSIM_PLAIN(f162f32, F16, F32)
PTOSIM_PLAIN(f162s8, F16, I8)
PTOSIM_PLAIN(f162u8, F16, U8)
PTOSIM_PLAIN(f162s4, F16, I4)
PTOSIM_PLAIN(bf162f32, BF16, F32)
PTOSIM_PLAIN(s642s32, I64, I32)
PTOSIM_PLAIN(s322s64, I32, I64)
PTOSIM_PLAIN(s322f32, I32, F32)
PTOSIM_PLAIN(s322s16, I32, I16)
PTOSIM_PLAIN(s162f32, I16, F32)
PTOSIM_PLAIN(s162f16, I16, F16)
PTOSIM_PLAIN(s82f16, I8, F16)
PTOSIM_PLAIN(u82f16, U8, F16)
PTOSIM_PLAIN(s42f16, I4, F16)
PTOSIM_CONVERSION(f322f16o, F32, F16, Convert, Odd)
PTOSIM_CONVERSION(deq, I32, F16, Dequantize, NearestEven)
#undef PTOSIM_ROUNDED
#undef PTOSIM_PLAIN
#undef PTOSIM_CONVERSION

PTOSIM_BUILTIN(set_deqscale, (half scale), core_local<VectorSettings>().dequantize_scale = scale.bits)

#define PTOSIM_RELU_CONVERSION(name, operation, from, to)                                                              \
    PTOSIM_BUILTIN(name, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_POINTER b, PTOSIM_THREE_STRIDES, bool = false), \
                   dst.type = DType::to;                                                                               \
                   issue_binary(Operation::operation, dtype_set<from>, repeats, PTOSIM_OPERAND(dst),                   \
                                PTOSIM_OPERAND(a), PTOSIM_OPERAND(b)))
PTOSIM_RELU_CONVERSION(vaddreluconv_f322f16, AddRelu, float, F16)
PTOSIM_RELU_CONVERSION(vaddreluconv_f162s8, AddRelu, half, I8)
PTOSIM_RELU_CONVERSION(vaddreluconv_s162s8, AddRelu, int16_t, I8)
PTOSIM_RELU_CONVERSION(vsubreluconv_f322f16, SubRelu, float, F16)
PTOSIM_RELU_CONVERSION(vsubreluconv_f162s8, SubRelu, half, I8)
PTOSIM_RELU_CONVERSION(vsubreluconv_s162s8, SubRelu, int16_t, I8)
#undef PTOSIM_RELU_CONVERSION
