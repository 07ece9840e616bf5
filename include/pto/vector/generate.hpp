// Instructions with no source tile: sequences, triangles and random numbers.
#pragma once

#include "operands.hpp"

namespace pto {

#define PTOSIM_SEQUENCE(tmp)                                                                              \
    PTOSIM_INSTRUCTION("TCI");                                                                            \
    static_assert(detail::holds<Dst, T>, "TCI: the start value must have the tile's element type");       \
    static_assert(Dst::Rows == 1, "TCI: the tile must have one row");                                     \
    PTOSIM_CHECK_TYPE(TCI, Dst);                                                                          \
    detail::issue_sequence({detail::grid(dst), detail::scalar_source(start).bits, Descending != 0, tmp}); \
    return {}

template <typename Dst, typename T, int Descending, typename... Events>
PTOSIM_API RecordEvent TCI(Dst& dst, T start, Events&... events) {
    PTOSIM_SEQUENCE({});
}

template <typename Dst, typename Tmp, typename T, int Descending, typename... Events>
PTOSIM_API RecordEvent TCI(Dst& dst, T start, Tmp& tmp, Events&... events) {
    PTOSIM_CHECK_TYPE_FOR(TCI, tmp, Tmp);
    PTOSIM_SEQUENCE(detail::whole(tmp));
}

template <typename Dst, int Upper, typename... Events>
PTOSIM_API RecordEvent TTRI(Dst& dst, int diagonal, Events&... events) {
    PTOSIM_INSTRUCTION("TTRI");
    static_assert(Upper == 0 || Upper == 1, "TTRI: the triangle is 0 (lower) or 1 (upper)");
    PTOSIM_CHECK_ROW_MAJOR("TTRI", Dst);
    PTOSIM_CHECK_TYPE(TTRI, Dst);
    detail::issue_triangle({detail::grid(dst), diagonal, Upper != 0});
    return {};
}

template <uint16_t Rounds = 10, typename Dst, typename... Events>
PTOSIM_API RecordEvent TRANDOM(Dst& dst, TRandomKey& key, TRandomCounter& counter, Events&... events) {
    PTOSIM_INSTRUCTION("TRANDOM");
    PTOSIM_CHECK_A5("TRANDOM", Dst);
    PTOSIM_CHECK_ROW_MAJOR("TRANDOM", Dst);
    PTOSIM_CHECK_TYPE(TRANDOM, Dst);
    static_assert(Rounds == 7 || Rounds == 10, "TRANDOM: makes 7 or 10 rounds");
    detail::issue_random(
        {detail::grid(dst), {key[0], key[1]}, {counter[0], counter[1], counter[2], counter[3]}, Rounds});
    return {};
}

}  // namespace pto
