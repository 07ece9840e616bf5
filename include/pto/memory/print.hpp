// Printing from a kernel. It waits for all pipes first, so it can hide a race.
#pragma once

#include "traits.hpp"

namespace pto {

template <PrintFormat Format = PrintFormat::Width8_Precision4, typename Source>
PTOSIM_API void TPRINT(Source& source) {
    PTOSIM_CALL("TPRINT");
    if constexpr (is_global_data_v<Source>) {
        static_assert(Source::layout <= Layout::NZ, "TPRINT: the view must be ND, DN or NZ");
        ptosim::print_view(detail::describe(source), Format);
    } else {
        static_assert(Source::Loc == TileType::Vec,
                      "TPRINT: a Mat or Acc tile needs a scratch view as second argument");
        ptosim::print_tile(detail::describe(source), Format);
    }
}

// The device copies the tile into `scratch` to reach it. The simulated scalar unit can read it where it is.
template <PrintFormat Format = PrintFormat::Width8_Precision4, typename Source, typename Scratch>
PTOSIM_API void TPRINT(Source& source, Scratch& /*scratch*/) {
    static_assert(
        Source::Loc == TileType::Vec || Source::Loc == TileType::Acc || (!detail::kA5 && Source::Loc == TileType::Mat),
        "TPRINT: the tile must be Vec or Acc, or on A2/A3 Mat");
    PTOSIM_CALL("TPRINT");
    ptosim::print_tile(detail::describe(source), Format);
}

}  // namespace pto
