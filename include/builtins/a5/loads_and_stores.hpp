// Built-ins that move data between UB and registers. With POST_UPDATE the access is at the pointer, which then moves
// on.
#pragma once

#include "modes.hpp"
#include "registers.hpp"

namespace ptosim::a5 {

constexpr bool takes_two(Dist dist) {
    return dist == Dist::DIST_BDINTLV || dist == Dist::DIST_DINTLV_B8 || dist == Dist::DIST_DINTLV_B16 ||
           dist == Dist::DIST_DINTLV_B32;
}
constexpr bool takes_two(DistVST dist) {
    return dist == DistVST::DIST_INTLV_B8 || dist == DistVST::DIST_INTLV_B16 || dist == DistVST::DIST_INTLV_B32;
}

template <typename T>
PTOSIM_UNWATCHED void advance(T*& pointer, int64_t bytes) {
    pointer = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

}  // namespace ptosim::a5

// Defines a built-in with and without POST_UPDATE. `body` accesses `base` at the offset `at`.
#define PTOSIM_BOTH_FORMS(head, name, before, after, bytes, body)                                       \
    head PTOSIM_API void name(PTOSIM_LIST before, T* base, PTOSIM_LIST after) {                         \
        using namespace ptosim::a5;                                                                     \
        const int64_t at = bytes;                                                                       \
        PTOSIM_LIST body;                                                                               \
    }                                                                                                   \
    head PTOSIM_API void name(PTOSIM_LIST before, T*& base, PTOSIM_LIST after, decltype(POST_UPDATE)) { \
        using namespace ptosim::a5;                                                                     \
        const int64_t at = 0;                                                                           \
        PTOSIM_LIST body;                                                                               \
        advance(base, bytes);                                                                           \
    }
#define PTOSIM_LIST(...) __VA_ARGS__
#define PTOSIM_OVER(...) template <typename T, __VA_ARGS__>
#define PTOSIM_ELEMENTS(count) \
    int64_t{count} * int64_t { sizeof(T) }
#define PTOSIM_AT .base = base, .offset = at

// clang-format off
PTOSIM_BOTH_FORMS(PTOSIM_OVER(typename D, Dist Kind), vlds, (D& dst), (int32_t offset, std::integral_constant<Dist, Kind>),
    PTOSIM_ELEMENTS(offset), (
    static_assert(!takes_two(Kind), "vlds: this distribution fills two registers");
    PTOSIM_RECORD(.op = Op::Load, .result = &dst, .variant = int(Kind), PTOSIM_AT)))

PTOSIM_BOTH_FORMS(PTOSIM_OVER(typename D, typename E, Dist Kind), vlds, (D& even, E& odd),
    (int32_t offset, std::integral_constant<Dist, Kind>), PTOSIM_ELEMENTS(offset), (
    static_assert(takes_two(Kind), "vlds: this distribution fills one register");
    PTOSIM_RECORD(.op = Op::Load, .result = &even, .variant = int(Kind), PTOSIM_AT);
    PTOSIM_RECORD(.op = Op::Load, .result = &odd, .variant = int(Kind), PTOSIM_AT, .is_second = true)))

PTOSIM_BOTH_FORMS(PTOSIM_OVER(typename A, DistVST Kind), vsts, (const A& src),
    (int32_t offset, std::integral_constant<DistVST, Kind>, const vector_bool& mask), PTOSIM_ELEMENTS(offset), (
    static_assert(!takes_two(Kind), "vsts: this distribution takes two registers");
    PTOSIM_RECORD(.op = Op::Store, .a = &src, .mask = &mask, .variant = int(Kind), PTOSIM_AT)))

PTOSIM_BOTH_FORMS(PTOSIM_OVER(typename A, typename B, DistVST Kind), vsts, (const A& even, const B& odd),
    (int32_t offset, std::integral_constant<DistVST, Kind>, const vector_bool& mask), PTOSIM_ELEMENTS(offset), (
    static_assert(takes_two(Kind), "vsts: this distribution takes one register");
    PTOSIM_RECORD(.op = Op::StoreInterleaved, .a = &even, .b = &odd, .mask = &mask, .variant = int(Kind), PTOSIM_AT);
    PTOSIM_RECORD(.op = Op::StoreInterleaved, .a = &even, .b = &odd, .mask = &mask, .variant = int(Kind),
                  PTOSIM_AT + CCE_VL, .is_second = true)))

// Offsets of predicates are in bytes.
PTOSIM_BOTH_FORMS(template <typename T>, plds, (vector_bool& dst), (int32_t offset, Dist kind), offset, (
    PTOSIM_RECORD(.op = Op::LoadPredicate, .result = &dst, .variant = int(kind), PTOSIM_AT)))

PTOSIM_BOTH_FORMS(template <typename T>, psts, (const vector_bool& src), (int32_t offset, Dist kind), offset, (
    PTOSIM_RECORD(.op = Op::StorePredicate, .a = &src, .variant = int(kind), PTOSIM_AT)))

// `strides` holds the distance between blocks in its high half and the offset in its low half, both in blocks.
PTOSIM_BOTH_FORMS(PTOSIM_OVER(typename D), vsldb, (D& dst), (uint32_t strides, const vector_bool& mask),
    32 * (strides & 0xffff), (
    PTOSIM_RECORD(.op = Op::LoadBlocks, .result = &dst, .mask = &mask, .scalar = strides >> 16, PTOSIM_AT)))

PTOSIM_BOTH_FORMS(PTOSIM_OVER(typename A), vsstb, (const A& src), (uint32_t strides, const vector_bool& mask),
    32 * (strides & 0xffff), (
    PTOSIM_RECORD(.op = Op::StoreBlocks, .a = &src, .mask = &mask, .scalar = strides >> 16, PTOSIM_AT)))

PTOSIM_BOTH_FORMS(template <typename T>, vstas, (vector_align& stream), (int32_t offset), PTOSIM_ELEMENTS(offset), (
    PTOSIM_RECORD(.op = Op::Flush, PTOSIM_AT, .stream = &stream)))

PTOSIM_BOTH_FORMS(template <typename T>, sprsts, (Spr), (int32_t offset), offset, (
    PTOSIM_RECORD(.op = Op::StoreCursor, PTOSIM_AT)))
// clang-format on

template <typename T>
PTOSIM_API void vldas(vector_align& stream, T* base) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::StartStream, .base = base, .stream = &stream);
}

template <typename D, typename T>
PTOSIM_API void vldus(D& dst, vector_align& stream, T* base) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::LoadUnaligned, .result = &dst, .base = base, .stream = &stream);
}

template <typename D, typename T>
PTOSIM_API void vldus(D& dst, vector_align& stream, T*& base, uint32_t count, decltype(POST_UPDATE)) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::LoadUnaligned, .result = &dst, .base = base, .stream = &stream);
    base += count;
}

template <typename A, typename T>
PTOSIM_API void vstus(vector_align& stream, uint32_t count, const A& src, T* base) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::StoreUnaligned, .a = &src, .scalar = count * sizeof(T), .base = base,
                  .stream = &stream);
}

template <typename A, typename T>
PTOSIM_API void vstus(vector_align& stream, uint32_t count, const A& src, T*& base, decltype(POST_UPDATE)) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::StoreUnaligned, .a = &src, .scalar = count * sizeof(T), .base = base,
                  .stream = &stream);
    base += count;
}

// Stores what the last vsqz kept, at `base` plus the cursor, the special register AR.
template <typename A, typename T>
PTOSIM_API void vstur(vector_align& stream, const A& src, T* base, ptosim::a5::Update update) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::StoreSqueezed, .a = &src, .variant = int(update), .base = base,
                  .stream = &stream);
}

template <typename T>
PTOSIM_API void vstar(vector_align& stream, T* base) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::Flush, .base = base, .stream = &stream);
}

PTOSIM_API void sprclr(Spr) { PTOSIM_RECORD(.op = ptosim::a5::Op::ClearCursor); }

// A lane is as wide as an index. An element that is narrower lies in its low bytes.
#define PTOSIM_GATHER(name, operation)                                                                             \
    template <typename D, typename T, typename Indices>                                                            \
    PTOSIM_API void name(D& dst, T* base, const Indices& indices, const vector_bool& mask) {                       \
        using namespace ptosim::a5;                                                                                \
        static_assert(sizeof(T) <= sizeof(ElementOf<Indices>) || Op::operation == Op::GatherBlocks,                \
                      #name ": an index is at least as wide as an element");                                       \
        PTOSIM_RECORD(.op = Op::operation, .type = ptosim::raw_type(8 * sizeof(T)), .result = &dst, .c = &indices, \
                      .mask = &mask, .source_type = type_of<Indices>, .base = base);                               \
    }
PTOSIM_GATHER(vgather2, Gather)
PTOSIM_GATHER(vgather2_bc, Gather)
PTOSIM_GATHER(vgatherb, GatherBlocks)

template <typename A, typename T, typename Indices>
PTOSIM_API void vscatter(const A& src, T* base, const Indices& indices, const vector_bool& mask) {
    using namespace ptosim::a5;
    static_assert(sizeof(T) <= sizeof(ElementOf<Indices>), "vscatter: an index is at least as wide as an element");
    PTOSIM_RECORD(.op = Op::Scatter, .type = ptosim::raw_type(8 * sizeof(T)), .a = &src, .c = &indices, .mask = &mask,
                  .source_type = type_of<Indices>, .base = base);
}

PTOSIM_API void mem_bar(ptosim::a5::Ordering ordering) {
    PTOSIM_RECORD(.op = ptosim::a5::Op::Barrier, .variant = int(ordering));
}

#undef PTOSIM_GATHER
#undef PTOSIM_AT
#undef PTOSIM_ELEMENTS
#undef PTOSIM_OVER
#undef PTOSIM_LIST
#undef PTOSIM_BOTH_FORMS
