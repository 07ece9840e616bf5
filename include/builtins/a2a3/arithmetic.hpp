// Arithmetic, comparison and selection.
#pragma once

#include "vector.hpp"

#define PTOSIM_BINARY_BUILTIN(name, operation, types)                                         \
    PTOSIM_BUILTIN(                                                                           \
        name, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_POINTER b, PTOSIM_THREE_STRIDES), \
        issue_binary(Operation::operation, types, repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a), PTOSIM_OPERAND(b)))
PTOSIM_BINARY_BUILTIN(vadd, Add, kNumbers)
PTOSIM_BINARY_BUILTIN(vsub, Sub, kNumbers)
PTOSIM_BINARY_BUILTIN(vmul, Mul, kNumbers)
PTOSIM_BINARY_BUILTIN(vdiv, Div, kFloats)
PTOSIM_BINARY_BUILTIN(vmax, Max, kNumbers)
PTOSIM_BINARY_BUILTIN(vmin, Min, kNumbers)
PTOSIM_BINARY_BUILTIN(vand, And, kShorts)
PTOSIM_BINARY_BUILTIN(vor, Or, kShorts)
PTOSIM_BINARY_BUILTIN(vaddrelu, AddRelu, kFloats | dtype_set<int16_t>)
PTOSIM_BINARY_BUILTIN(vsubrelu, SubRelu, kFloats | dtype_set<int16_t>)
PTOSIM_BINARY_BUILTIN(vmla, AddProduct, kFloats)
PTOSIM_BINARY_BUILTIN(vmadd, MultiplyAdd, kFloats)
PTOSIM_BINARY_BUILTIN(vmaddrelu, MultiplyAddRelu, kFloats)
#undef PTOSIM_BINARY_BUILTIN

#define PTOSIM_UNARY_BUILTIN(name, operation, types)                                 \
    PTOSIM_BUILTIN(name, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_TWO_STRIDES), \
                   issue_unary(Operation::operation, types, repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a)))
PTOSIM_UNARY_BUILTIN(vabs, Abs, kFloats)
PTOSIM_UNARY_BUILTIN(vrelu, Relu, kFloats | dtype_set<int32_t>)
PTOSIM_UNARY_BUILTIN(vnot, Not, kShorts)
PTOSIM_UNARY_BUILTIN(vexp, Exp, kFloats)
PTOSIM_UNARY_BUILTIN(vln, Log, kFloats)
PTOSIM_UNARY_BUILTIN(vsqrt, Sqrt, kFloats)
PTOSIM_UNARY_BUILTIN(vrsqrt, Rsqrt, kFloats)
PTOSIM_UNARY_BUILTIN(vrec, Reciprocal, kFloats)
#undef PTOSIM_UNARY_BUILTIN

PTOSIM_BUILTIN(vcopy, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_TWO_STRIDES),
               issue_vector_copy(repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a)))

#define PTOSIM_WITH_SCALAR_BUILTIN(name, operation, types)                                            \
    PTOSIM_BUILTIN(name, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_SCALAR b, PTOSIM_TWO_STRIDES), \
                   issue_unary(Operation::operation, types, repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a), b))
PTOSIM_WITH_SCALAR_BUILTIN(vadds, Add, kNumbers)
PTOSIM_WITH_SCALAR_BUILTIN(vmuls, Mul, kNumbers)
PTOSIM_WITH_SCALAR_BUILTIN(vmaxs, Max, kNumbers)
PTOSIM_WITH_SCALAR_BUILTIN(vmins, Min, kNumbers)
PTOSIM_WITH_SCALAR_BUILTIN(vlrelu, LeakyRelu, kFloats)
PTOSIM_WITH_SCALAR_BUILTIN(vaxpy, AddProduct, kFloats)
PTOSIM_WITH_SCALAR_BUILTIN(vshl, ShiftLeft, kIntegers)
#undef PTOSIM_WITH_SCALAR_BUILTIN

PTOSIM_BUILTIN(vshr, (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_SCALAR b, PTOSIM_TWO_STRIDES, bool rounds = false),
               issue_unary(rounds ? Operation::RoundedShiftRight : Operation::ShiftRight, kIntegers, repeats,
                           PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a), b))

PTOSIM_BUILTIN(vector_dup,
               (PTOSIM_POINTER dst, PTOSIM_SCALAR value, int64_t repeats, int64_t dst_block, int64_t,
                int64_t dst_repeat, int64_t),
               issue_unary(Operation::Fill, kAnyWords, repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(dst), value))

// The bits of a comparison lie side by side, so the destination's strides mean nothing.
#define PTOSIM_COMPARISONS(how)                                                                                        \
    PTOSIM_BUILTIN(vcmpv_##how,                                                                                        \
                   (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_POINTER b, int64_t repeats, int64_t, int64_t a_block, \
                    int64_t b_block, int64_t, int64_t a_repeat, int64_t b_repeat),                                     \
                   const Strided second = PTOSIM_OPERAND(b);                                                           \
                   issue_comparison(Comparison::how, &dst, repeats, PTOSIM_OPERAND(a), &second, nullptr))              \
    PTOSIM_BUILTIN(vcmp_##how,                                                                                         \
                   (PTOSIM_POINTER a, PTOSIM_POINTER b, int64_t repeats, int64_t, int64_t a_block, int64_t b_block,    \
                    int64_t, int64_t a_repeat, int64_t b_repeat),                                                      \
                   const Strided second = PTOSIM_OPERAND(b);                                                           \
                   issue_comparison(Comparison::how, nullptr, repeats, PTOSIM_OPERAND(a), &second, nullptr))           \
    PTOSIM_BUILTIN(vcmpvs_##how,                                                                                       \
                   (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_SCALAR b, int64_t repeats, int64_t, int64_t a_block,  \
                    int64_t, int64_t a_repeat),                                                                        \
                   issue_comparison(Comparison::how, &dst, repeats, PTOSIM_OPERAND(a), nullptr, &b))
PTOSIM_COMPARISONS(eq)
PTOSIM_COMPARISONS(ne)
PTOSIM_COMPARISONS(lt)
PTOSIM_COMPARISONS(le)
PTOSIM_COMPARISONS(gt)
PTOSIM_COMPARISONS(ge)
#undef PTOSIM_COMPARISONS

PTOSIM_BUILTIN(set_cmpmask, (PTOSIM_POINTER from), issue_compare_mask_move(from, true))
PTOSIM_BUILTIN(get_cmpmask, (PTOSIM_POINTER to), issue_compare_mask_move(to, false))

// Takes `a` where a bit is set. In mode 0 the compare mask register holds the bits. In mode 1 `b` points to them, and
// the register holds the other value. In mode 2 it holds their address.
PTOSIM_BUILTIN(vsel,
               (PTOSIM_POINTER dst, PTOSIM_POINTER a, PTOSIM_POINTER b, PTOSIM_THREE_STRIDES, PTOSIM_SCALAR mode = 0),
               issue_binary(mode.bits == 0   ? Operation::SelectByRegister
                            : mode.bits == 1 ? Operation::SelectOrScalar
                                             : Operation::SelectByAddress,
                            kFloats, repeats, PTOSIM_OPERAND(dst), PTOSIM_OPERAND(a), PTOSIM_OPERAND(b)))
