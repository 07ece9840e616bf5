// Changes of element type: TCVT, and quantisation to and from integers and the microscaling formats.
#pragma once

#include "conversions.hpp"
#include "operands.hpp"

namespace pto::detail {

template <typename Dst, typename Src>
inline constexpr SaturationMode default_saturation =
    ptosim::vec::wraps_by_default(element_of<Dst>, element_of<Src>) ? SaturationMode::OFF : SaturationMode::ON;

template <typename T>
PTO_INLINE Grid convertible(const T& tile) {
    const Grid elements = detail::lines(tile);
    // A row of int4 takes as many bytes as it has columns, and fills the first half of them.
    return holds<T, int4b_t> ? elements.strided(2 * elements.stride) : elements;
}

template <bool SetsControl, typename Dst, typename Src>
PTO_INLINE RecordEvent convert(Dst& dst, Src& src, const Grid& tmp, RoundMode mode, SaturationMode saturation) {
    PTOSIM_CHECK_VEC("TCVT", Dst, Src);
    // On A2/A3 a pair that the device lacks compiles and does nothing, so there it is a finding instead.
    if constexpr (kA5) PTOSIM_CHECK_CONVERSION("TCVT", tcvt, Dst, Src);
    constexpr int kWrapBit = 59;
    const bool saturate = SetsControl ? saturation == SaturationMode::ON : !(get_ctrl() >> kWrapBit & 1);
    issue_conversion({detail::convertible(dst), detail::convertible(src), tmp, mode, saturate});
    return {};
}

template <QuantType Kind, typename Dst, typename Src, typename Para>
PTO_INLINE RecordEvent quantize(Dst& dst, Src& src, Para& scale, Para* offset, const Grid& tmp) {
    constexpr bool asymmetric = Kind == QuantType::INT8_ASYM;
    static_assert(asymmetric || Kind == QuantType::INT8_SYM, "TQUANT: a scale tile goes with INT8_SYM or INT8_ASYM");
    PTOSIM_CHECK_TYPE(TQUANT, Src);
    PTOSIM_CHECK_TYPE(TQUANT, Para);
    if constexpr (asymmetric) PTOSIM_CHECK_TYPE_FOR(TQUANT, INT8_ASYM, Dst);
    if constexpr (!asymmetric) PTOSIM_CHECK_TYPE_FOR(TQUANT, INT8_SYM, Dst);
    const Grid values = detail::grid(src);
    const Source shift = offset ? Source{Spread::Row, detail::grid(*offset).strided(1)} : Source{};
    issue_quantize({asymmetric ? Formula::MulAdd : Formula::Mul,
                    detail::grid(dst).shaped(values.rows, values.cols),
                    {Spread::Tile, values},
                    {Spread::Row, detail::grid(scale).strided(1)},
                    asymmetric ? shift : Source{},
                    tmp});
    return {};
}

template <bool FourBit, bool RoundsScaleUp, Grouping Groups, typename Dst, typename Src, typename Exp, typename Max,
          typename Scaling>
PTO_INLINE RecordEvent microscale(Dst& dst, Src& src, Exp& exponents, Max& maxima, Scaling& scales,
                                  const Grid& boxed = {}) {
    PTOSIM_CHECK_A5("TQUANT to an MX format", Src);
    PTOSIM_CHECK_TYPE(TQUANT_MX, Src);
    static_assert(!FourBit || (holds<Dst, float4_e2m1x2_t> && !holds<Src, float>),
                  "TQUANT: MXFP4 goes from half or bfloat16_t to float4_e2m1x2_t");
    static_assert(Groups != Grouping::DownColumnsInterleaved ||
                      (Src::Rows % 64 == 0 && Exp::Rows == Src::Rows / 64 && Exp::Cols == round_up(2 * Src::Cols, 32)),
                  "TQUANT: interleaved exponents need a multiple of 64 rows, and a tile with a row for each 64 and "
                  "twice the columns");
    if constexpr (element_size<Src> == 2 && Exp::Rows == 1 && Groups == Grouping::AlongRows) {
        const int count = int(src.GetValidRow()) * Src::Cols;
        if (int(src.GetValidCol()) == Src::Cols && count > 0 && count % ptosim::op_table::kUnsetMaskElements == 0) {
            ptosim::device_limit(true,
                                 "for a multiple of %d 16-bit floats A5 finds the maxima under a mask that it never "
                                 "sets; quantise another number at a time",
                                 ptosim::op_table::kUnsetMaskElements);
        }
    }
    issue_microscaling({detail::whole(dst), detail::grid(src), detail::whole(exponents), detail::whole(maxima),
                        detail::whole(scales), boxed, Groups, FourBit, RoundsScaleUp});
    return {};
}

}  // namespace pto::detail

namespace pto {

template <bool SetsControl = true, typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TCVT(Dst& dst, Src& src, RoundMode mode, SaturationMode saturation, Events&... events) {
    PTOSIM_INSTRUCTION("TCVT");
    return detail::convert<SetsControl>(dst, src, {}, mode, saturation);
}

template <bool SetsControl = true, typename Dst, typename Src, typename Tmp, typename... Events>
PTOSIM_API detail::IfTiles<Tmp> TCVT(Dst& dst, Src& src, Tmp& tmp, RoundMode mode, SaturationMode saturation,
                                     Events&... events) {
    PTOSIM_INSTRUCTION("TCVT");
    return detail::convert<SetsControl>(dst, src, detail::whole(tmp), mode, saturation);
}

template <bool SetsControl = true, typename Dst, typename Src, typename... Events>
PTOSIM_API detail::IfWaitable<Events...> TCVT(Dst& dst, Src& src, RoundMode mode, Events&... events) {
    PTOSIM_INSTRUCTION("TCVT");
    return detail::convert<SetsControl>(dst, src, {}, mode, detail::default_saturation<Dst, Src>);
}

template <bool SetsControl = true, typename Dst, typename Src, typename Tmp, typename... Events>
PTOSIM_API detail::IfWaitable<Events...> TCVT(Dst& dst, Src& src, Tmp& tmp, RoundMode mode, Events&... events) {
    PTOSIM_INSTRUCTION("TCVT");
    return detail::convert<SetsControl>(dst, src, detail::whole(tmp), mode, detail::default_saturation<Dst, Src>);
}

template <auto Kind, typename Dst, typename Src, typename Para, typename... Events>
PTOSIM_API detail::IfTiles<Para> TQUANT(Dst& dst, Src& src, Para& scale, Para* offset = nullptr, Events&... events) {
    PTOSIM_INSTRUCTION("TQUANT");
    static_assert(detail::kA5 || Dst::Rows < 0, "TQUANT: on A2/A3 it needs a tmp tile");
    return detail::quantize<Kind>(dst, src, scale, offset, {});
}

template <auto Kind, typename Dst, typename Src, typename Para, typename Tmp, typename... Events>
PTOSIM_API detail::IfTiles<Para, Tmp> TQUANT(Dst& dst, Src& src, Para& scale, Tmp& tmp, Para* offset = nullptr,
                                             Events&... events) {
    PTOSIM_INSTRUCTION("TQUANT");
    return detail::quantize<Kind>(dst, src, scale, offset, detail::whole(tmp));
}

template <QuantType Kind, typename Dst, typename Src, typename Exp, typename Max, typename Scaling,
          QuantScaleAlg Scale = QuantScaleAlg::OCP, typename... Events>
PTOSIM_API RecordEvent TQUANT(Dst& dst, Src& src, Exp* exponents, Max* maxima, Scaling* scales, Events&... events) {
    PTOSIM_INSTRUCTION("TQUANT");
    static_assert(Kind == QuantType::MXFP8 || Kind == QuantType::MXFP4_E2M1,
                  "TQUANT: exponent tiles go with an MX format");
    return detail::microscale<Kind == QuantType::MXFP4_E2M1, Scale == QuantScaleAlg::NV, detail::Grouping::AlongRows>(
        dst, src, *exponents, *maxima, *scales);
}

template <QuantType Kind, VecStoreMode Store, typename Dst, typename Src, typename Exp, typename Max, typename Scaling,
          typename... Events>
PTOSIM_API RecordEvent TQUANT(Dst& dst, Src& src, Exp* exponents, Max* maxima, Scaling* scales, Exp* boxed_exponents,
                              Events&... events) {
    PTOSIM_INSTRUCTION("TQUANT");
    detail::report_missing_form();
    return detail::microscale<Kind == QuantType::MXFP4_E2M1, false, detail::Grouping::AlongRows>(
        dst, src, *exponents, *maxima, *scales,
        Store == VecStoreMode::NZ ? detail::whole(*boxed_exponents) : detail::Grid{});
}

template <int Axis, MxQuantAlg Format, bool Interleave, typename Dst, typename Src, typename Exp, typename Max,
          typename Scaling, typename... Events>
PTOSIM_API RecordEvent TQUANT(Dst& dst, Src& src, Exp* exponents, Max* maxima, Scaling* scales, Events&... events) {
    PTOSIM_INSTRUCTION("TQUANT");
    using detail::Grouping;
    static_assert(Axis == 0 || (Axis == 1 && !Interleave),
                  "TQUANT: groups lie along axis 0 or 1, and only 0 interleaves");
    static_assert(Format != MxQuantAlg::Hif4, "TQUANT: neither A2/A3 nor A5 has HiFloat4");
    constexpr Grouping groups = Axis == 1    ? Grouping::AlongRows
                                : Interleave ? Grouping::DownColumnsInterleaved
                                             : Grouping::DownColumns;
    constexpr bool four_bit = Format == MxQuantAlg::OcpMxFp4E2M1 || Format == MxQuantAlg::NvMxFp4E2M1;
    constexpr bool rounds_up = Format == MxQuantAlg::NvMxFp8E4M3 || Format == MxQuantAlg::NvMxFp4E2M1;
    return detail::microscale<four_bit, rounds_up, groups>(dst, src, *exponents, *maxima, *scales);
}

template <int Axis, MxQuantAlg Format, typename Dst, typename Src, typename Exp, typename Max, typename Scaling,
          typename... Events>
PTOSIM_API RecordEvent TQUANT(Dst& dst, Src& src, Exp* exponents, Max* maxima, Scaling* scales, Events&... events) {
    PTOSIM_CALL("TQUANT");
    return TQUANT<Axis, Format, false>(dst, src, exponents, maxima, scales, events...);
}

template <typename Dst, typename Src, typename Para, typename... Events>
PTOSIM_API RecordEvent TDEQUANT(Dst& dst, Src& src, Para& scale, Para& offset, Events&... events) {
    PTOSIM_INSTRUCTION("TDEQUANT");
    using detail::Spread;
    PTOSIM_CHECK_ROW_MAJOR("TDEQUANT", Dst, Src);
    PTOSIM_CHECK_TYPE(TDEQUANT, Src);
    PTOSIM_CHECK_TYPE_FOR(TDEQUANT, dst, Dst);
    PTOSIM_CHECK_TYPE_FOR(TDEQUANT, dst, Para);
    detail::issue_dequantize({detail::Formula::SubMul,
                              detail::grid(dst),
                              detail::source(src),
                              {Spread::Row, detail::grid(offset)},
                              {Spread::Row, detail::grid(scale)}});
    return {};
}

template <typename Dst, typename Src0, typename Src1, typename Tmp, typename... Events>
PTOSIM_API RecordEvent TADDDEQRELU(Dst& dst, Src0& src0, Src1& src1, float scale, Tmp& tmp, Events&... events) {
    PTOSIM_INSTRUCTION("TADDDEQRELU");
    PTOSIM_CHECK_ROWS_ALIKE("TADDDEQRELU", Src0, Src1);
    PTOSIM_CHECK_ROW_MAJOR("TADDDEQRELU", Dst);
    static_assert(detail::holds<Dst, half> && detail::holds<Src0, int32_t>, "TADDDEQRELU: goes from int32_t to half");
    if constexpr (detail::kA5) detail::report_missing_form();
    detail::issue_add_dequantize({detail::Formula::Add, detail::grid(dst), detail::source(src0), detail::source(src1),
                                  detail::scalar_source(scale), detail::whole(tmp)});
    return {};
}

}  // namespace pto
