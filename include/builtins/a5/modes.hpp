// The constants that choose a variant of a register built-in. Each has a type of its own, as on the device.
#pragma once

#include <type_traits>

#include "../../pto/numerics/rounding.hpp"

// clang-format off
enum class Dist {
    DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8 = 6, DIST_US_B16, DIST_DS_B8, DIST_DS_B16,
    DIST_BDINTLV, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_UNPK_B8, DIST_UNPK_B16, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
    DIST_UNPK_B32, DIST_DINTLV_B32, DIST_UNPK4_B8,
    DIST_US = 1, DIST_DS = 2, DIST_PK = 1,  // of predicates
};
enum class DistVST {
    DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_ONEPT_B8, DIST_ONEPT_B16, DIST_ONEPT_B32, DIST_PK_B16, DIST_PK_B32,
    DIST_INTLV_B8, DIST_INTLV_B16, DIST_PK_B64, DIST_INTLV_B32, DIST_PK4_B32,
};
enum class Spr { SPR_AR_VALUE = 74 };
inline constexpr int SPR_AR_VALUE = 74;

namespace ptosim::a5 {
enum class Pattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF };
enum class Masking { Zeroing, Merging };
enum class Part { First, Second, Third, Fourth };
enum class Half { Lower, Higher };
enum class Position { Lowest, Highest };
enum class Direction { Up, Down };
enum class Update { None, Post };
enum class Squeezing { Unstored, Stored };
enum class Bins { Lower, Higher };
// One bit for each pair of accesses that a mem_bar orders.
enum class Ordering { None = 0, StoreLoad = 1, LoadStore = 2, StoreStore = 4, All = 7 };

template <auto Value>
using Constant = std::integral_constant<decltype(Value), Value>;
}  // namespace ptosim::a5

#define PTOSIM_MODE(name, value) inline constexpr ptosim::a5::Constant<value> name{};
#define PTOSIM_LOAD(name) PTOSIM_MODE(name, Dist::DIST_##name)
#define PTOSIM_STORE(name) PTOSIM_MODE(name, DistVST::DIST_##name)
#define PTOSIM_PATTERN(name) PTOSIM_MODE(PAT_##name, ptosim::a5::Pattern::name)
#define PTOSIM_OWN(name, value) PTOSIM_MODE(name, ptosim::a5::value)
#define PTOSIM_ROUND(letter, mode)                                                                   \
    namespace __cce_simd { using Round##letter##Type = ptosim::a5::Constant<ptosim::Rounding::mode>; } \
    PTOSIM_MODE(ROUND_##letter, ptosim::Rounding::mode)

PTOSIM_LOAD(NORM) PTOSIM_LOAD(BRC_B8) PTOSIM_LOAD(BRC_B16) PTOSIM_LOAD(BRC_B32) PTOSIM_LOAD(US_B8) PTOSIM_LOAD(US_B16)
PTOSIM_LOAD(DS_B8) PTOSIM_LOAD(DS_B16) PTOSIM_LOAD(BDINTLV) PTOSIM_LOAD(DINTLV_B8) PTOSIM_LOAD(DINTLV_B16)
PTOSIM_LOAD(DINTLV_B32) PTOSIM_LOAD(UNPK_B8) PTOSIM_LOAD(UNPK_B16) PTOSIM_LOAD(UNPK_B32) PTOSIM_LOAD(UNPK4_B8)
PTOSIM_LOAD(BLK) PTOSIM_LOAD(E2B_B16) PTOSIM_LOAD(E2B_B32) PTOSIM_LOAD(US) PTOSIM_LOAD(DS) PTOSIM_LOAD(PK)

PTOSIM_STORE(NORM_B8) PTOSIM_STORE(NORM_B16) PTOSIM_STORE(NORM_B32) PTOSIM_STORE(ONEPT_B8) PTOSIM_STORE(ONEPT_B16)
PTOSIM_STORE(ONEPT_B32) PTOSIM_STORE(PK_B16) PTOSIM_STORE(PK_B32) PTOSIM_STORE(PK_B64) PTOSIM_STORE(PK4_B32)
PTOSIM_STORE(INTLV_B8) PTOSIM_STORE(INTLV_B16) PTOSIM_STORE(INTLV_B32)

PTOSIM_PATTERN(ALL) PTOSIM_PATTERN(VL1) PTOSIM_PATTERN(VL2) PTOSIM_PATTERN(VL3) PTOSIM_PATTERN(VL4) PTOSIM_PATTERN(VL8)
PTOSIM_PATTERN(VL16) PTOSIM_PATTERN(VL32) PTOSIM_PATTERN(VL64) PTOSIM_PATTERN(VL128) PTOSIM_PATTERN(M3)
PTOSIM_PATTERN(M4) PTOSIM_PATTERN(H) PTOSIM_PATTERN(Q) PTOSIM_PATTERN(ALLF)

PTOSIM_ROUND(R, NearestEven) PTOSIM_ROUND(A, NearestAway) PTOSIM_ROUND(F, Floor) PTOSIM_ROUND(C, Ceil)
PTOSIM_ROUND(Z, Truncate) PTOSIM_ROUND(O, Odd)

PTOSIM_MODE(RS_DISABLE, ptosim::Overflow::Ieee)    PTOSIM_MODE(RS_ENABLE, ptosim::Overflow::Saturate)
PTOSIM_MODE(SPR_AR, Spr::SPR_AR_VALUE)
PTOSIM_OWN(MODE_ZEROING, Masking::Zeroing)         PTOSIM_OWN(MODE_MERGING, Masking::Merging)
PTOSIM_OWN(PART_EVEN, Part::First)                 PTOSIM_OWN(PART_ODD, Part::Second)
PTOSIM_OWN(PART_P0, Part::First)                   PTOSIM_OWN(PART_P1, Part::Second)
PTOSIM_OWN(PART_P2, Part::Third)                   PTOSIM_OWN(PART_P3, Part::Fourth)
PTOSIM_OWN(LOWER, Half::Lower)                     PTOSIM_OWN(HIGHER, Half::Higher)
PTOSIM_OWN(POS_LOWEST, Position::Lowest)           PTOSIM_OWN(POS_HIGHEST, Position::Highest)
PTOSIM_OWN(INC_ORDER, Direction::Up)               PTOSIM_OWN(DEC_ORDER, Direction::Down)
PTOSIM_OWN(NO_POST_UPDATE, Update::None)           PTOSIM_OWN(POST_UPDATE, Update::Post)
PTOSIM_OWN(MODE_NO_STORED, Squeezing::Unstored)    PTOSIM_OWN(MODE_STORED, Squeezing::Stored)
PTOSIM_OWN(Bin_N0, Bins::Lower)                    PTOSIM_OWN(Bin_N1, Bins::Higher)
PTOSIM_OWN(VST_VLD, Ordering::StoreLoad)           PTOSIM_OWN(VLD_VST, Ordering::LoadStore)
PTOSIM_OWN(VST_VST, Ordering::StoreStore)          PTOSIM_OWN(VV_ALL, Ordering::All)
// clang-format on

#undef PTOSIM_ROUND
#undef PTOSIM_OWN
#undef PTOSIM_PATTERN
#undef PTOSIM_STORE
#undef PTOSIM_LOAD
#undef PTOSIM_MODE
