// Register built-ins that combine or move lanes: reductions, histograms and permutations.
#pragma once

#include "arithmetic.hpp"
#include "predicates.hpp"

// Each `group` bytes of the source give one element of the result.
#define PTOSIM_REDUCTION(name, operation, types, group)                                                  \
    template <typename D, typename A>                                                                    \
    PTOSIM_API void name(D& dst, const A& src, const vector_bool& mask, decltype(MODE_ZEROING) = {}) {   \
        using namespace ptosim::a5;                                                                      \
        PTOSIM_TAKES(name, types, A);                                                                    \
        PTOSIM_RECORD(.op = Op::operation, .type = type_of<D>, .result = &dst, .a = &src, .mask = &mask, \
                      .scalar = group, .source_type = type_of<A>);                                       \
    }

PTOSIM_REDUCTION(vcadd, Sum, kIntegers | kFloats, CCE_VL)
PTOSIM_REDUCTION(vcmax, Largest, kIntegers | kFloats, CCE_VL)
PTOSIM_REDUCTION(vcmin, Smallest, kIntegers | kFloats, CCE_VL)
PTOSIM_REDUCTION(vcgadd, Sum, kIntegers | kFloats, 32)
PTOSIM_REDUCTION(vcgmax, Largest, kIntegers | kFloats, 32)
PTOSIM_REDUCTION(vcgmin, Smallest, kIntegers | kFloats, 32)
PTOSIM_REDUCTION(vcpadd, Sum, kFloats, 2 * sizeof(ElementOf<A>))
#undef PTOSIM_REDUCTION

PTOSIM_API void dhistv2(vector_u16& bins, const vector_u8& src, const vector_bool& mask, ptosim::a5::Bins which) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::Histogram, .result = &bins, .a = &src, .b = &bins, .mask = &mask,
                  .variant = int(which));
}

PTOSIM_API void chistv2(vector_u16& bins, const vector_u8& src, const vector_bool& mask, ptosim::a5::Bins which) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::CumulativeHistogram, .result = &bins, .a = &src, .b = &bins, .mask = &mask,
                  .variant = int(which));
}

template <typename D>
PTOSIM_API void vusqz(D& dst, const vector_bool& mask) {
    using namespace ptosim::a5;
    PTOSIM_RECORD(.op = Op::CountBefore, .type = type_of<D>, .result = &dst, .mask = &mask);
}

template <typename Low, typename High, typename A, typename B>
PTOSIM_API void vintlv(Low& low, High& high, A x, B y) {
    PTOSIM_RECORD_HALVES(Interleave, ptosim::a5::type_of<Low>);
}

template <typename Low, typename High, typename A, typename B>
PTOSIM_API void vdintlv(Low& low, High& high, A x, B y) {
    PTOSIM_RECORD_HALVES(Deinterleave, ptosim::a5::type_of<Low>);
}

template <typename D, typename A>
PTOSIM_API void vpack(D& dst, const A& src, ptosim::a5::Half which, decltype(MODE_ZEROING) = {}) {
    using namespace ptosim::a5;
    static_assert(2 * sizeof(ElementOf<D>) == sizeof(ElementOf<A>), "vpack halves the width of the elements");
    PTOSIM_RECORD(.op = Op::Pack, .type = type_of<D>, .result = &dst, .a = &src, .variant = int(which));
}

template <typename D, typename A>
PTOSIM_API void vunpack(D& dst, const A& src, ptosim::a5::Half which) {
    using namespace ptosim::a5;
    static_assert(sizeof(ElementOf<D>) == 2 * sizeof(ElementOf<A>), "vunpack doubles the width of the elements");
    PTOSIM_RECORD(.op = Op::Unpack, .type = type_of<A>, .result = &dst, .a = &src, .variant = int(which));
    PTOSIM_RECORD(.op = Op::Convert, .type = type_of<D>, .result = &dst, .a = &dst, .source_type = type_of<A>,
                  .is_second = true);
}

template <typename D, typename A>
PTOSIM_API void vdup(D& dst, const A& src, const vector_bool& mask, ptosim::a5::Position position,
                     ptosim::a5::Masking mode) {
    using namespace ptosim::a5;
    Handle spread;
    PTOSIM_RECORD(.op = Op::Broadcast, .type = type_of<D>, .result = &spread, .a = &src, .variant = int(position));
    PTOSIM_RECORD(.op = Op::Copy, .type = type_of<D>, .result = &dst, .a = &spread, .mask = &mask, PTOSIM_MERGING,
                  .is_second = true);
}

template <typename D, typename A, typename Indices>
PTOSIM_API void vselr(D& dst, const A& src, const Indices& indices) {
    using namespace ptosim::a5;
    static_assert(sizeof(ElementOf<D>) == sizeof(ElementOf<Indices>), "vselr: an index is as wide as an element");
    PTOSIM_RECORD(.op = Op::Shuffle, .type = type_of<D>, .result = &dst, .a = &src, .c = &indices);
}

// With MODE_STORED, the next vstur stores as many elements as were kept.
template <typename D, typename A>
PTOSIM_API void vsqz(D& dst, const A& src, const vector_bool& mask,
                     ptosim::a5::Squeezing mode = ptosim::a5::Squeezing::Unstored) {
    using namespace ptosim::a5;
    PTOSIM_RECORD(.op = Op::Squeeze, .type = type_of<D>, .result = &dst, .a = &src, .mask = &mask,
                  .variant = int(mode));
}
