// From a tile into global memory. `Options` are an AtomicType and, for an Acc tile, a ReluPreMode.
#pragma once

#include "fixpipe.hpp"

namespace pto {
namespace detail {

template <typename Src, typename View, auto... Options>
PTO_INLINE RecordEvent store(View& dst, Src& src, uint64_t scalar = 0, const void* per_column = nullptr) {
    constexpr Fixpipe fixed = kFixpipe<Options...>;
    constexpr Layout to = View::layout;
    if constexpr (fixed.atomic) PTOSIM_CHECK_TYPE_FOR(TSTORE, atomic, View);
    if constexpr (Src::Loc == TileType::Acc || fixed.relu || fixed.scaling != Fixpipe::Scaling::None) {
        check_conversion<View, Src, fixed.scaling != Fixpipe::Scaling::None>();
        static_assert(to == Layout::ND || to == Layout::NZ ||
                          (kA5 ? to == Layout::NHWC || to == Layout::NCHW || to == Layout::NCDHW
                               : to == Layout::NC1HWC0 || to == Layout::NDC1HWC0),
                      "TSTORE: an Acc tile goes to ND or NZ; on A2/A3 also to NC1HWC0 or NDC1HWC0, and on A5 to NHWC, "
                      "NCHW or NCDHW");
        static_assert(to != Layout::NZ || has_whole_boxes<View> ||
                          (element_size<View> == 4 && View::staticShape[3] == 16 && View::staticShape[4] == 16),
                      "TSTORE: an NZ view ends in 16 rows of 32 bytes, or of 16 four-byte elements");
        static_assert(Src::Cols <= 4095, "TSTORE: an Acc tile has at most 4095 columns");
        ptosim::issue_store_from_acc(describe(dst), describe(src), fixpipe_with<Options...>(scalar, per_column));
    } else {
        static_assert(Src::Loc == TileType::Vec || (!kA5 && Src::Loc == TileType::Mat),
                      "TSTORE: the tile must be Vec or Acc, or on A2/A3 Mat");
        PTOSIM_CHECK_TYPE_FOR(TSTORE, plain, Src);
        static_assert(element_size<Src> == element_size<View>, "TSTORE: only an Acc tile is converted");
        static_assert(same_layout<Src, View> || Src::Rows == 1 || Src::Cols == 1,
                      "TSTORE keeps the layout (ND, DN or NZ), unless the tile is a single row or column");
        ptosim::issue_store(describe(dst), describe(src), fixed.atomic);
    }
    return {};
}

}  // namespace detail

template <typename Src, typename View, auto... Options, typename... Events, detail::IfEvents<Events...> = 0>
PTOSIM_API RecordEvent TSTORE(View& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TSTORE");
    return detail::store<Src, View, Options...>(dst, src);
}

template <STPhase Phase, typename Src, typename View, auto... Options, typename... Events,
          detail::IfEvents<Events...> = 0>
PTOSIM_API RecordEvent TSTORE(View& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TSTORE");
    return detail::store<Src, View, Phase, Options...>(dst, src);
}

template <typename Src, typename View, auto... Options, typename... Events>
PTOSIM_API RecordEvent TSTORE(View& dst, Src& src, uint64_t scale, Events&... events) {
    PTOSIM_INSTRUCTION("TSTORE");
    return detail::store<Src, View, detail::kByScalar, Options...>(dst, src, scale);
}

template <STPhase Phase, typename Src, typename View, auto... Options, typename... Events>
PTOSIM_API RecordEvent TSTORE(View& dst, Src& src, uint64_t scale, Events&... events) {
    PTOSIM_INSTRUCTION("TSTORE");
    return detail::store<Src, View, detail::kByScalar, Phase, Options...>(dst, src, scale);
}

template <typename Src, typename View, typename Scales, auto... Options, typename... Events>
PTOSIM_API RecordEvent TSTORE_FP(View& dst, Src& src, Scales& scales, Events&... events) {
    PTOSIM_INSTRUCTION("TSTORE_FP");
    if constexpr (!detail::kA5) ptosim::barrier(ptosim::Pipe::FIX);
    return detail::store<Src, View, detail::kByColumn, Options...>(dst, src, 0, detail::scales_in(scales));
}

}  // namespace pto
