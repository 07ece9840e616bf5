// Generated from ptogen/dialects/pto/op_table.py; see docs/contributing.md.
#pragma once

#include "../numerics/dtype.hpp"
#include "arch_macro.hpp"

// clang-format off
namespace ptosim::op_table {

inline constexpr int32_t kMaxRepeats = 255;
inline constexpr int32_t kMaxPitch = 255;
inline constexpr int32_t kMaxBursts = 4095;
inline constexpr int32_t kMaxGap = 65535;
inline constexpr int32_t kSpreadRows = 240;
inline constexpr int32_t kRampScratchBytes = 2560;
inline constexpr int32_t kExactInF32 = 16777216;
inline constexpr int32_t kMaxExtent = 4095;
inline constexpr int32_t kUnsetMaskElements = 4096;
inline constexpr int32_t kSimtUbBytes = 131072;
inline constexpr int32_t kSimtStatedUbBytes = 221184;

constexpr DTypeSet tcvt(bool a5, DType source) {
    if (!a5 && source == dtype_of<float>) return dtype_set<int16_t, int32_t, int64_t, half, bfloat16_t, float>;
    if (!a5 && source == dtype_of<half>) return dtype_set<pto::int4b_t, int8_t, uint8_t, int16_t, int32_t, float>;
    if (!a5 && source == dtype_of<bfloat16_t>) return dtype_set<int32_t, float>;
    if (!a5 && source == dtype_of<int64_t>) return dtype_set<int32_t, float>;
    if (!a5 && source == dtype_of<int32_t>) return dtype_set<int16_t, int64_t, half, float>;
    if (!a5 && source == dtype_of<int16_t>) return dtype_set<half, float>;
    if (!a5 && source == dtype_of<pto::int4b_t>) return dtype_set<half>;
    if (!a5 && source == dtype_of<int8_t>) return dtype_set<half>;
    if (!a5 && source == dtype_of<uint8_t>) return dtype_set<half>;
    if (a5 && source == dtype_of<float>) return dtype_set<int16_t, int32_t, int64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t>;
    if (a5 && source == dtype_of<half>) return dtype_set<int8_t, uint8_t, int16_t, int32_t, float, hifloat8_t>;
    if (a5 && source == dtype_of<bfloat16_t>) return dtype_set<int32_t, half, float, float4_e2m1x2_t, float4_e1m2x2_t>;
    if (a5 && source == dtype_of<int64_t>) return dtype_set<int32_t, float>;
    if (a5 && source == dtype_of<int32_t>) return dtype_set<uint8_t, int16_t, uint16_t, int64_t, float>;
    if (a5 && source == dtype_of<uint32_t>) return dtype_set<uint8_t, int16_t, uint16_t>;
    if (a5 && source == dtype_of<int16_t>) return dtype_set<uint8_t, int32_t, uint32_t, half, float>;
    if (a5 && source == dtype_of<int8_t>) return dtype_set<int16_t, int32_t, half>;
    if (a5 && source == dtype_of<uint8_t>) return dtype_set<uint16_t, half>;
    if (a5 && source == dtype_of<float8_e4m3_t>) return dtype_set<float>;
    if (a5 && source == dtype_of<float8_e5m2_t>) return dtype_set<float>;
    if (a5 && source == dtype_of<hifloat8_t>) return dtype_set<float>;
    if (a5 && source == dtype_of<float4_e2m1x2_t>) return dtype_set<bfloat16_t>;
    if (a5 && source == dtype_of<float4_e1m2x2_t>) return dtype_set<bfloat16_t>;
    return 0;
}

constexpr DTypeSet taxpy(bool a5, DType source) {
    if (!a5 && source == dtype_of<half>) return dtype_set<half, float>;
    if (!a5 && source == dtype_of<float>) return dtype_set<float>;
    if (a5 && source == dtype_of<half>) return dtype_set<half, float>;
    if (a5 && source == dtype_of<float>) return dtype_set<float>;
    if (a5 && source == dtype_of<bfloat16_t>) return dtype_set<bfloat16_t>;
    return 0;
}

constexpr DTypeSet scaled_store(bool a5, DType source) {
    if (!a5 && source == dtype_of<float>) return dtype_set<int8_t, uint8_t>;
    if (!a5 && source == dtype_of<int32_t>) return dtype_set<int8_t, uint8_t, half>;
    if (a5 && source == dtype_of<float>) return dtype_set<int8_t, uint8_t, half, bfloat16_t, float, float8_e4m3_t, hifloat8_t>;
    if (a5 && source == dtype_of<int32_t>) return dtype_set<int8_t, uint8_t, half, bfloat16_t>;
    return 0;
}

constexpr DTypeSet scaled_move(bool a5, DType source) {
    if (!a5 && source == dtype_of<float>) return dtype_set<int8_t>;
    if (!a5 && source == dtype_of<int32_t>) return dtype_set<int8_t, uint8_t, int16_t, half>;
    if (a5 && source == dtype_of<float>) return dtype_set<int8_t, uint8_t, half, bfloat16_t, float, float8_e4m3_t, hifloat8_t>;
    if (a5 && source == dtype_of<int32_t>) return dtype_set<int8_t, uint8_t, half, bfloat16_t>;
    return 0;
}

constexpr DTypeSet plain_move(bool a5, DType source) {
    if (!a5 && source == dtype_of<float>) return dtype_set<half, bfloat16_t>;
    if (a5 && source == dtype_of<float>) return dtype_set<half, bfloat16_t, float>;
    if (a5 && source == dtype_of<int32_t>) return dtype_set<int32_t>;
    return 0;
}

constexpr DTypeSet products(bool a5, DTypeSet factors) {
    if (!a5 && !(factors & ~dtype_set<int8_t>)) return dtype_set<int32_t>;
    if (!a5 && !(factors & ~dtype_set<half>)) return dtype_set<float>;
    if (!a5 && !(factors & ~dtype_set<bfloat16_t>)) return dtype_set<float>;
    if (!a5 && !(factors & ~dtype_set<float>)) return dtype_set<float>;
    if (a5 && !(factors & ~dtype_set<int8_t>)) return dtype_set<int32_t>;
    if (a5 && !(factors & ~dtype_set<half>)) return dtype_set<float>;
    if (a5 && !(factors & ~dtype_set<bfloat16_t>)) return dtype_set<float>;
    if (a5 && !(factors & ~dtype_set<float>)) return dtype_set<float>;
    if (a5 && !(factors & ~dtype_set<hifloat8_t>)) return dtype_set<float>;
    if (a5 && !(factors & ~dtype_set<float8_e4m3_t, float8_e5m2_t>)) return dtype_set<float>;
    return 0;
}

}  // namespace ptosim::op_table

#ifdef PTO_NPU_ARCH_A5
#define PTOSIM_GENERATION "A5"
#define PTOSIM_TYPES_TABS (int8_t, int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TRELU (int32_t, half, float)
#define PTOSIM_TYPES_TEXP (half, float)
#define PTOSIM_TYPES_TLOG (half, float)
#define PTOSIM_TYPES_TSQRT (half, float)
#define PTOSIM_TYPES_TRSQRT (half, float)
#define PTOSIM_TYPES_TLRELU (half, float)
#define PTOSIM_TYPES_TPRELU (half, float)
#define PTOSIM_TYPES_TPRELU_tmp (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TAXPY (half, float)
#define PTOSIM_TYPES_TRECIP (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TADD (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSUB (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TADDS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSUBS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMAX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMIN (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMAXS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMINS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TADDC (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSUBC (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TADDSC (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSUBSC (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TADDRELU ()
#define PTOSIM_TYPES_TMUL (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMULS (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TNEG (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TDIV (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TDIVS (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TFMOD (int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TFMODS (int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TREM (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TREMS (int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TPOW (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPOW_default (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TPOW_high_precision (half, bfloat16_t, float)
#define PTOSIM_TYPES_TPOWS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPOWS_default (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TPOWS_high_precision (half, bfloat16_t, float)
#define PTOSIM_TYPES_TNOT (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TXOR (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TXORS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TAND (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TOR (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TANDS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TORS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSHL (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t)
#define PTOSIM_TYPES_TSHR (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t)
#define PTOSIM_TYPES_TSHLS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t)
#define PTOSIM_TYPES_TSHRS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t)
#define PTOSIM_TYPES_TSUBRELU (half, float)
#define PTOSIM_TYPES_TFUSEDMULADD (half, float)
#define PTOSIM_TYPES_TFUSEDMULADDRELU (half, float)
#define PTOSIM_TYPES_TMULADDDST (half, float)
#define PTOSIM_TYPES_TPAIRREDUCESUM (half, float)
#define PTOSIM_TYPES_TADDRELUCONV (int8_t, half)
#define PTOSIM_TYPES_TSUBRELUCONV (int8_t, half)
#define PTOSIM_TYPES_TEXPANDS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPAND (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TCOLEXPAND (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TROWEXPANDADD (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPANDSUB (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPANDMUL (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPANDMAX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPANDMIN (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPANDDIV (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPANDEXPDIF (half, float)
#define PTOSIM_TYPES_TCOLEXPANDADD (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLEXPANDSUB (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLEXPANDMUL (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLEXPANDMAX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLEXPANDMIN (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLEXPANDDIV (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLEXPANDEXPDIF (half, float)
#define PTOSIM_TYPES_TROWSUM (int16_t, int32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TROWPROD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWMAX (int8_t, uint8_t, int16_t, int32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TROWMIN (int8_t, uint8_t, int16_t, int32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TCOLSUM (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLSUM_tmp (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLMAX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLMIN (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLPROD (int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWARGMAX (int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TROWARGMAX_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TROWARGMAX_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TROWARGMIN (int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TROWARGMIN_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TROWARGMIN_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMAX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLARGMAX_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMAX_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMIN (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCOLARGMIN_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMIN_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TPARTADD (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPARTMAX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPARTMIN (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPARTMUL (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPARTARGMAX (half, float)
#define PTOSIM_TYPES_TPARTARGMAX_dstIdx (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TPARTARGMIN (half, float)
#define PTOSIM_TYPES_TPARTARGMIN_dstIdx (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCMP (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCMP_dst (int8_t, uint8_t, uint32_t)
#define PTOSIM_TYPES_TCMPS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSEL (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TSEL_tmp (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TSELS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, float)
#define PTOSIM_TYPES_TCI (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCI_tmp (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TTRI (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TRANDOM (int32_t, uint32_t)
#define PTOSIM_TYPES_TTRANS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TCONCAT (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCONCATIDX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCONCATIDX_src0Idx (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TINTERLEAVE (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TDEINTERLEAVE (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TGATHER_copy (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t)
#define PTOSIM_TYPES_TGATHER_indices (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TGATHER_compare (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TGATHER_cdst (int32_t, uint32_t)
#define PTOSIM_TYPES_TGATHERB (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TGATHERB_offsets (int32_t, uint32_t)
#define PTOSIM_TYPES_TSCATTER (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSCATTER_indexes (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TSORT32 (half, float)
#define PTOSIM_TYPES_TSORT32_idx (uint32_t)
#define PTOSIM_TYPES_TMRGSORT (half, float)
#define PTOSIM_TYPES_THISTOGRAM (uint16_t, uint32_t)
#define PTOSIM_TYPES_THISTOGRAM_idx (uint8_t)
#define PTOSIM_TYPES_THISTOGRAM_dst (uint32_t)
#define PTOSIM_TYPES_TQUANT (float)
#define PTOSIM_TYPES_TQUANT_INT8_SYM (int8_t)
#define PTOSIM_TYPES_TQUANT_INT8_ASYM (uint8_t)
#define PTOSIM_TYPES_TDEQUANT (int8_t, int16_t)
#define PTOSIM_TYPES_TDEQUANT_dst (float)
#define PTOSIM_TYPES_TQUANT_MX (half, bfloat16_t, float)
#define PTOSIM_TYPES_TQUANT_MX_exp (int8_t, uint8_t, float8_e8m0_t)
#define PTOSIM_TYPES_TQUANT_MX_MXFP8 (int8_t, uint8_t, float8_e4m3_t)
#define PTOSIM_TYPES_TQUANT_MX_narrow (half, bfloat16_t)
#define PTOSIM_TYPES_TQUANT_MX_exponent_rows (float)
#define PTOSIM_TYPES_TQUANT_MX_MXFP4_E2M1 (float4_e2m1x2_t)
#define PTOSIM_TYPES_TLOAD (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TPREFETCH (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TSTORE_plain (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TSTORE_acc (int32_t, float)
#define PTOSIM_TYPES_TSTORE_unquantised (int32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSTORE_atomic (int8_t, int16_t, int32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMOV_copy (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TMOV_acc (int32_t, float)
#define PTOSIM_TYPES_TMOV_to_the_cube_unit (int8_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TMOV_repack (uint8_t, hifloat8_t, float8_e8m0_t)
#define PTOSIM_TYPES_TEXTRACT_to_the_cube_unit (int8_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TEXTRACT_within_UB (int8_t, int32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_MGATHER (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t)
#define PTOSIM_TYPES_MGATHER_idx (int32_t, uint32_t)
#define PTOSIM_TYPES_MSCATTER (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t)
#define PTOSIM_TYPES_MSCATTER_idx (int32_t, uint32_t)
#define PTOSIM_TYPES_MSCATTER_add (int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_MSCATTER_extreme (int32_t, uint32_t, float)
#define PTOSIM_TYPES_TPRINT_tile (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_SET_QUANT_VECTOR (int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_COMM_TNOTIFY (int32_t)
#define PTOSIM_TYPES_COMM_TWAIT (int32_t)
#define PTOSIM_TYPES_COMM_TTEST (int32_t)
#define PTOSIM_TYPES_COMM_BUILD_ASYNC_SESSION (int8_t, uint8_t)
#define PTOSIM_TYPES_MAKE_PREFETCH_ASYNC_CONTEXT (int8_t, uint8_t)
#define PTOSIM_TYPES_SYNCALL (int32_t)
#define PTOSIM_PAIRS_tcvt "float to int16_t, int32_t, int64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t; half to int8_t, uint8_t, int16_t, int32_t, float, hifloat8_t; bfloat16_t to int32_t, half, float, float4_e2m1x2_t, float4_e1m2x2_t; int64_t to int32_t, float; int32_t to uint8_t, int16_t, uint16_t, int64_t, float; uint32_t to uint8_t, int16_t, uint16_t; int16_t to uint8_t, int32_t, uint32_t, half, float; int8_t to int16_t, int32_t, half; uint8_t to uint16_t, half; float8_e4m3_t to float; float8_e5m2_t to float; hifloat8_t to float; float4_e2m1x2_t to bfloat16_t; float4_e1m2x2_t to bfloat16_t"
#define PTOSIM_PAIRS_taxpy "half to half, float; float to float; bfloat16_t to bfloat16_t"
#define PTOSIM_PAIRS_scaled_store "float to int8_t, uint8_t, half, bfloat16_t, float, float8_e4m3_t, hifloat8_t; int32_t to int8_t, uint8_t, half, bfloat16_t"
#define PTOSIM_PAIRS_scaled_move "float to int8_t, uint8_t, half, bfloat16_t, float, float8_e4m3_t, hifloat8_t; int32_t to int8_t, uint8_t, half, bfloat16_t"
#define PTOSIM_PAIRS_plain_move "float to half, bfloat16_t, float; int32_t to int32_t"
#define PTOSIM_PAIRS_products "int8_t to int32_t; half to float; bfloat16_t to float; float to float; hifloat8_t to float; float8_e4m3_t, float8_e5m2_t to float"
#else
#define PTOSIM_GENERATION "A2/A3"
#define PTOSIM_TYPES_TABS (half, float)
#define PTOSIM_TYPES_TRELU (int32_t, half, float)
#define PTOSIM_TYPES_TEXP (half, float)
#define PTOSIM_TYPES_TLOG (half, float)
#define PTOSIM_TYPES_TSQRT (half, float)
#define PTOSIM_TYPES_TRSQRT (half, float)
#define PTOSIM_TYPES_TLRELU (half, float)
#define PTOSIM_TYPES_TPRELU (half, float)
#define PTOSIM_TYPES_TPRELU_tmp (uint8_t)
#define PTOSIM_TYPES_TAXPY (half, float)
#define PTOSIM_TYPES_TRECIP (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TADD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TSUB (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TADDS (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TSUBS (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TMAX (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TMIN (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TMAXS (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TMINS (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TADDC (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TSUBC (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TADDSC (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TSUBSC (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TADDRELU (int16_t, half, float)
#define PTOSIM_TYPES_TMUL (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TMULS (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TNEG (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TDIV (half, float)
#define PTOSIM_TYPES_TDIVS (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TFMOD (float)
#define PTOSIM_TYPES_TFMODS (float)
#define PTOSIM_TYPES_TREM (int32_t, float)
#define PTOSIM_TYPES_TREMS (int32_t, float)
#define PTOSIM_TYPES_TPOW (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, float)
#define PTOSIM_TYPES_TPOW_default (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, float)
#define PTOSIM_TYPES_TPOW_high_precision ()
#define PTOSIM_TYPES_TPOWS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, float)
#define PTOSIM_TYPES_TPOWS_default (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, float)
#define PTOSIM_TYPES_TPOWS_high_precision ()
#define PTOSIM_TYPES_TNOT (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TXOR (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TXORS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TAND (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TOR (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TANDS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TORS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSHL (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TSHR (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TSHLS (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TSHRS (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TSUBRELU (half, float)
#define PTOSIM_TYPES_TFUSEDMULADD (half, float)
#define PTOSIM_TYPES_TFUSEDMULADDRELU (half, float)
#define PTOSIM_TYPES_TMULADDDST (half, float)
#define PTOSIM_TYPES_TPAIRREDUCESUM (half, float)
#define PTOSIM_TYPES_TADDRELUCONV (int8_t, half)
#define PTOSIM_TYPES_TSUBRELUCONV (int8_t, half)
#define PTOSIM_TYPES_TEXPANDS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TROWEXPAND (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TCOLEXPAND (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TROWEXPANDADD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWEXPANDSUB (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWEXPANDMUL (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWEXPANDMAX (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWEXPANDMIN (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWEXPANDDIV (half, float)
#define PTOSIM_TYPES_TROWEXPANDEXPDIF (half, float)
#define PTOSIM_TYPES_TCOLEXPANDADD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLEXPANDSUB (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLEXPANDMUL (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLEXPANDMAX (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLEXPANDMIN (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLEXPANDDIV (half, float)
#define PTOSIM_TYPES_TCOLEXPANDEXPDIF (half, float)
#define PTOSIM_TYPES_TROWSUM (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWPROD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWMAX (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWMIN (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLSUM (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLSUM_tmp (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLMAX (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLMIN (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TCOLPROD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TROWARGMAX (half, float)
#define PTOSIM_TYPES_TROWARGMAX_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TROWARGMAX_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TROWARGMIN (half, float)
#define PTOSIM_TYPES_TROWARGMIN_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TROWARGMIN_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMAX (uint16_t, uint32_t, half, float)
#define PTOSIM_TYPES_TCOLARGMAX_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMAX_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMIN (uint16_t, uint32_t, half, float)
#define PTOSIM_TYPES_TCOLARGMIN_dst (int32_t, uint32_t)
#define PTOSIM_TYPES_TCOLARGMIN_with_values (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TPARTADD (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TPARTMAX (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TPARTMIN (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TPARTMUL (int16_t, int32_t, half, float)
#define PTOSIM_TYPES_TPARTARGMAX (half, float)
#define PTOSIM_TYPES_TPARTARGMAX_dstIdx (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TPARTARGMIN (half, float)
#define PTOSIM_TYPES_TPARTARGMIN_dstIdx (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TCMP (int32_t, half, float)
#define PTOSIM_TYPES_TCMP_dst (int8_t, uint8_t)
#define PTOSIM_TYPES_TCMPS (int16_t, uint16_t, int32_t, half, float)
#define PTOSIM_TYPES_TSEL (int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSEL_tmp (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TSELS (int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCI (int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TCI_tmp (float)
#define PTOSIM_TYPES_TTRI (int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_TRANDOM ()
#define PTOSIM_TYPES_TTRANS (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TCONCAT (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCONCATIDX (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TCONCATIDX_src0Idx (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TINTERLEAVE ()
#define PTOSIM_TYPES_TDEINTERLEAVE ()
#define PTOSIM_TYPES_TGATHER_copy (int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TGATHER_indices (int32_t, uint32_t)
#define PTOSIM_TYPES_TGATHER_compare (int32_t, half, float)
#define PTOSIM_TYPES_TGATHER_cdst (int32_t, uint32_t)
#define PTOSIM_TYPES_TGATHERB (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TGATHERB_offsets (int32_t, uint32_t)
#define PTOSIM_TYPES_TSCATTER (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSCATTER_indexes (int16_t, uint16_t, int32_t, uint32_t)
#define PTOSIM_TYPES_TSORT32 (half, float)
#define PTOSIM_TYPES_TSORT32_idx (uint32_t)
#define PTOSIM_TYPES_TMRGSORT (half, float)
#define PTOSIM_TYPES_THISTOGRAM ()
#define PTOSIM_TYPES_THISTOGRAM_idx ()
#define PTOSIM_TYPES_THISTOGRAM_dst ()
#define PTOSIM_TYPES_TQUANT (float)
#define PTOSIM_TYPES_TQUANT_INT8_SYM (int8_t)
#define PTOSIM_TYPES_TQUANT_INT8_ASYM (uint8_t)
#define PTOSIM_TYPES_TDEQUANT (int8_t, int16_t)
#define PTOSIM_TYPES_TDEQUANT_dst (float)
#define PTOSIM_TYPES_TQUANT_MX ()
#define PTOSIM_TYPES_TQUANT_MX_exp ()
#define PTOSIM_TYPES_TQUANT_MX_MXFP8 ()
#define PTOSIM_TYPES_TQUANT_MX_narrow ()
#define PTOSIM_TYPES_TQUANT_MX_exponent_rows ()
#define PTOSIM_TYPES_TQUANT_MX_MXFP4_E2M1 ()
#define PTOSIM_TYPES_TLOAD (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TPREFETCH (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSTORE_plain (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSTORE_acc (int32_t, float)
#define PTOSIM_TYPES_TSTORE_unquantised (int32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TSTORE_atomic (int8_t, int16_t, int32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMOV_copy (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TMOV_acc (int32_t, float)
#define PTOSIM_TYPES_TMOV_to_the_cube_unit (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half, bfloat16_t, float, float8_e4m3_t, float8_e5m2_t, hifloat8_t, float8_e8m0_t, float4_e2m1x2_t, float4_e1m2x2_t)
#define PTOSIM_TYPES_TMOV_repack ()
#define PTOSIM_TYPES_TEXTRACT_to_the_cube_unit (int8_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_TEXTRACT_within_UB (pto::int4b_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_MGATHER (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_MGATHER_idx (int32_t, uint32_t)
#define PTOSIM_TYPES_MSCATTER (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_MSCATTER_idx (int32_t, uint32_t)
#define PTOSIM_TYPES_MSCATTER_add (int8_t, int16_t, int32_t, half, bfloat16_t, float)
#define PTOSIM_TYPES_MSCATTER_extreme ()
#define PTOSIM_TYPES_TPRINT_tile (int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, half, float)
#define PTOSIM_TYPES_SET_QUANT_VECTOR (int64_t, uint64_t)
#define PTOSIM_TYPES_COMM_TNOTIFY (int32_t)
#define PTOSIM_TYPES_COMM_TWAIT (int32_t)
#define PTOSIM_TYPES_COMM_TTEST (int32_t)
#define PTOSIM_TYPES_COMM_BUILD_ASYNC_SESSION (int8_t, uint8_t)
#define PTOSIM_TYPES_MAKE_PREFETCH_ASYNC_CONTEXT (int8_t, uint8_t)
#define PTOSIM_TYPES_SYNCALL (int32_t)
#define PTOSIM_PAIRS_tcvt "float to int16_t, int32_t, int64_t, half, bfloat16_t, float; half to pto::int4b_t, int8_t, uint8_t, int16_t, int32_t, float; bfloat16_t to int32_t, float; int64_t to int32_t, float; int32_t to int16_t, int64_t, half, float; int16_t to half, float; pto::int4b_t to half; int8_t to half; uint8_t to half"
#define PTOSIM_PAIRS_taxpy "half to half, float; float to float"
#define PTOSIM_PAIRS_scaled_store "float to int8_t, uint8_t; int32_t to int8_t, uint8_t, half"
#define PTOSIM_PAIRS_scaled_move "float to int8_t; int32_t to int8_t, uint8_t, int16_t, half"
#define PTOSIM_PAIRS_plain_move "float to half, bfloat16_t"
#define PTOSIM_PAIRS_products "int8_t to int32_t; half to float; bfloat16_t to float; float to float"
#endif
// clang-format on
