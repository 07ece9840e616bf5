// The options of an instruction that reads L0C, and the conversions that they allow.
#pragma once

#include "../intrinsics/quant_mode.hpp"
#include "traits.hpp"

namespace pto {
namespace detail {

using ptosim::Fixpipe;

constexpr void apply(Fixpipe& fixpipe, ReluPreMode mode) { fixpipe.relu = mode != ReluPreMode::NoRelu; }
constexpr void apply(Fixpipe& fixpipe, AtomicType type) { fixpipe.atomic = type == AtomicType::AtomicAdd; }
constexpr void apply(Fixpipe& fixpipe, STPhase phase) { fixpipe.phase = phase; }
constexpr void apply(Fixpipe& fixpipe, AccToVecMode mode) { fixpipe.target = mode; }
constexpr void apply(Fixpipe& fixpipe, Fixpipe::Scaling scaling) { fixpipe.scaling = scaling; }

// The device has an overload for each list of options; here their types tell them apart.
template <auto... Options>
inline constexpr Fixpipe kFixpipe = [] {
    Fixpipe fixpipe;
    (apply(fixpipe, Options), ...);
    return fixpipe;
}();

constexpr auto kByScalar = Fixpipe::Scaling::Scalar;
constexpr auto kByColumn = Fixpipe::Scaling::PerColumn;

template <auto... Options>
PTO_INLINE Fixpipe fixpipe_with(uint64_t scalar, const void* per_column) {
    Fixpipe fixpipe = kFixpipe<Options...>;
    fixpipe.scalar = scalar;
    fixpipe.per_column = per_column;
    return fixpipe;
}

template <typename Scales>
PTO_INLINE const void* scales_in(const Scales& scales) {
    static_assert(Scales::Loc == TileType::Scaling, "the scales for each column must be in a Scaling tile");
    return scales.data();
}

template <typename Dst, typename Acc, bool Scaled>
constexpr void check_conversion() {
    static_assert(Acc::Loc == TileType::Acc, "scaling, ReLU and a choice of vector core apply only to an Acc tile");
    PTOSIM_CHECK_LIST("the element type of an Acc tile", Acc, PTOSIM_TYPES_TMOV_acc);
    if constexpr (is_global_data_v<Dst> && Scaled) {
        PTOSIM_CHECK_CONVERSION("a scaled store from Acc", scaled_store, Dst, Acc);
    } else if constexpr (is_global_data_v<Dst>) {
        PTOSIM_CHECK_TYPE_FOR(TSTORE, unquantised, Dst);
    } else if constexpr (Scaled) {
        PTOSIM_CHECK_CONVERSION("a scaled move from Acc", scaled_move, Dst, Acc);
    } else {
        PTOSIM_CHECK_CONVERSION("a move from Acc without a scale", plain_move, Dst, Acc);
    }
}

// A5's TMOV takes an Acc tile as packed exactly when its valid rows are dynamic.
template <typename Acc>
inline constexpr CompactMode kMovedAs = Acc::ValidRow == DYNAMIC ? CompactMode::Normal : CompactMode::Null;

// What SET_QUANT_SCALAR and SET_QUANT_VECTOR leave for a later TPUSH.
struct QuantRegisters {
    uint64_t scalar;
    const void* per_column;
};

}  // namespace detail

template <typename Result, typename... Events>
PTOSIM_API RecordEvent SET_QUANT_SCALAR(float scale, Events&... events) {
    PTOSIM_INSTRUCTION("SET_QUANT_SCALAR");
    constexpr uint64_t signed_result = std::is_same_v<Result, int8_t> ? uint64_t{1} << 46 : 0;
    ptosim::core_local<detail::QuantRegisters>().scalar = __builtin_bit_cast(uint32_t, scale) | signed_result;
    return {};
}

template <typename Scales, typename... Events>
PTOSIM_API RecordEvent SET_QUANT_VECTOR(Scales& scales, Events&... events) {
    PTOSIM_INSTRUCTION("SET_QUANT_VECTOR");
    ptosim::core_local<detail::QuantRegisters>().per_column = detail::scales_in(scales);
    return {};
}

}  // namespace pto
