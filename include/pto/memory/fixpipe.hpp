// The options of an instruction that reads L0C, and the conversions that they allow.
#pragma once

#include "traits.hpp"

// The device compiler has this built in. A leading V means a scale for each column.
enum QuantMode_t {
    NoQuant,
    F322F16,
    F322BF16,
    REQ8,
    DEQF16,
    SHIFTS322S16,
    QS322BF16_PRE,
    QF322B8_PRE,
    QF322F16_PRE,
    QF322BF16_PRE,
    QF322F32_PRE,
    QF322HIF8_PRE,
    QF322FP8_PRE,
    VREQ8,
    VDEQF16,
    VSHIFTS322S16,
    VQS322BF16_PRE,
    VQF322B8_PRE,
    VQF322F16_PRE,
    VQF322BF16_PRE,
    VQF322F32_PRE,
    VQF322HIF8_PRE,
    VQF322FP8_PRE
};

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
    constexpr bool to_memory = is_global_data_v<Dst>, from_float = holds<Acc, float>;
    constexpr bool to_byte = holds<Dst, int8_t, uint8_t>;
    static_assert(Acc::Loc == TileType::Acc, "scaling, ReLU and a choice of vector core apply only to an Acc tile");
    static_assert(holds<Acc, float, int32_t>, "an Acc tile holds float or int32_t");
    if constexpr (!Scaled && to_memory) {
        static_assert(holds<Dst, int32_t, float, half, bfloat16_t>,
                      "without a scale, an Acc tile is stored as int32_t, float, half or bfloat16_t");
    } else if constexpr (!Scaled) {
        static_assert((from_float && holds<Dst, half, bfloat16_t>) || (kA5 && same_elements<Dst, Acc>),
                      "without a scale, a float Acc tile becomes half or bfloat16_t; only A5 can also keep the type");
    } else if constexpr (kA5) {
        static_assert(
            to_byte || holds<Dst, half, bfloat16_t> || (from_float && holds<Dst, float, hifloat8_t, float8_e4m3_t>),
            "scaling gives an 8-bit integer, half or bfloat16_t; from float also float, hifloat8_t or e4m3");
    } else {
        static_assert(to_byte || (!from_float && (holds<Dst, half> || (!to_memory && holds<Dst, int16_t>))),
                      "on A2/A3 scaling gives an 8-bit integer; from int32_t also half, or int16_t in a Mat tile");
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
