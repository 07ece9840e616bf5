// Built-ins that make and combine predicates. Recorded, a predicate is a register of 256 bytes that are 0 or 1.
#pragma once

#include "modes.hpp"
#include "registers.hpp"

// Records a step with two results, the halves of a permutation of `x` and `y`.
#define PTOSIM_RECORD_HALVES(operation, element)                                                       \
    PTOSIM_RECORD(.op = ptosim::a5::Op::operation, .type = element, .result = &low, .a = &x, .b = &y); \
    PTOSIM_RECORD(.op = ptosim::a5::Op::operation, .type = element, .result = &high, .a = &x, .b = &y, .variant = 1)

#define PTOSIM_PATTERN(name, bits)                                                                   \
    PTOSIM_API vector_bool name(ptosim::a5::Pattern pattern) {                                       \
        vector_bool dst;                                                                             \
        PTOSIM_RECORD(.op = ptosim::a5::Op::Pattern, .type = ptosim::DType::U##bits, .result = &dst, \
                      .variant = int(pattern));                                                      \
        return dst;                                                                                  \
    }

#define PTOSIM_OF_WIDTH(bits)                                                                            \
    PTOSIM_PATTERN(pset_b##bits, bits)                                                                   \
    PTOSIM_PATTERN(pge_b##bits, bits)                                                                    \
    PTOSIM_API vector_bool plt_b##bits(uint32_t& remaining, decltype(POST_UPDATE)) {                     \
        vector_bool dst;                                                                                 \
        PTOSIM_RECORD(.op = ptosim::a5::Op::Count, .type = ptosim::DType::U##bits, .result = &dst,       \
                      .scalar = remaining);                                                              \
        remaining -= remaining < ELE_CNT_B##bits ? remaining : ELE_CNT_B##bits;                          \
        return dst;                                                                                      \
    }                                                                                                    \
    PTOSIM_API void pintlv_b##bits(vector_bool& low, vector_bool& high, vector_bool x, vector_bool y) {  \
        PTOSIM_RECORD_HALVES(Interleave, ptosim::DType::U##bits);                                        \
    }                                                                                                    \
    PTOSIM_API void pdintlv_b##bits(vector_bool& low, vector_bool& high, vector_bool x, vector_bool y) { \
        PTOSIM_RECORD_HALVES(Deinterleave, ptosim::DType::U##bits);                                      \
    }

#define PTOSIM_LOGIC(name, operation)                                                                             \
    PTOSIM_API void name(vector_bool& dst, const vector_bool& x, const vector_bool& y, const vector_bool& mask) { \
        PTOSIM_RECORD(.op = ptosim::a5::Op::operation, .result = &dst, .a = &x, .b = &y, .mask = &mask);          \
    }

PTOSIM_OF_WIDTH(8)
PTOSIM_OF_WIDTH(16)
PTOSIM_OF_WIDTH(32)

PTOSIM_LOGIC(pand, And)
PTOSIM_LOGIC(por, Or)
PTOSIM_LOGIC(pxor, Xor)
PTOSIM_LOGIC(psel, Select)

PTOSIM_API void pnot(vector_bool& dst, const vector_bool& src, const vector_bool& mask) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::Xor, .result = &dst, .a = &src, .mask = &mask, .scalar = 1);
}

PTOSIM_API void ppack(vector_bool& dst, const vector_bool& src, ptosim::a5::Half which) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::Pack, .result = &dst, .a = &src, .variant = int(which));
}

PTOSIM_API void punpack(vector_bool& dst, const vector_bool& src, ptosim::a5::Half which) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::Unpack, .result = &dst, .a = &src, .variant = int(which));
}

// One bit of `src` for each lane, from the given piece of the register.
template <typename A>
PTOSIM_API void movvp(vector_bool& dst, const A& src, int16_t piece) {
    using namespace ptosim::a5;
    PTOSIM_RECORD(.op = Op::ToPredicate, .type = type_of<A>, .result = &dst, .a = &src, .variant = piece);
}

#undef PTOSIM_LOGIC
#undef PTOSIM_OF_WIDTH
#undef PTOSIM_PATTERN
