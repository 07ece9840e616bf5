// Instructions that spread a scalar, a column or a row over a tile, and those that pad one.
#pragma once

#include "loop_limits.hpp"

namespace pto {

template <typename Dst, typename... Events>
PTOSIM_API RecordEvent TEXPANDS(Dst& dst, typename Dst::DType scalar, Events&... events) {
    PTOSIM_INSTRUCTION("TEXPANDS");
    static_assert(Dst::Loc == TileType::Vec || Dst::Loc == TileType::Mat, "TEXPANDS: fills a Vec or a Mat tile");
    PTOSIM_CHECK_TYPE(TEXPANDS, Dst);
    const detail::Source value = detail::scalar_source(scalar);
    if constexpr (Dst::Loc == TileType::Vec) {
        detail::check_fill(dst);
        detail::issue_fill(detail::lines(dst), value.bits);
    } else {
        int32_t count = 1;
        if constexpr (is_conv_tile_v<Dst>) {
            for (int dim = 0; dim < Dst::totalDimCount; ++dim) count *= int32_t(dst.GetShape(dim));
        } else {
            count = Dst::Numel;
        }
        detail::issue_fill_l1({(uint8_t*)dst.data(), 1, count, count, value.grid.dtype}, value.bits);
    }
    return {};
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TROWEXPAND(Dst& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TROWEXPAND");
    PTOSIM_CHECK_ALIKE("TROWEXPAND", Dst, Src);
    PTOSIM_CHECK_ROW_MAJOR("TROWEXPAND", Dst);
    PTOSIM_CHECK_TYPE(TROWEXPAND, Dst);
    static_assert(!Dst::isBoxedLayout && !Src::isBoxedLayout, "TROWEXPAND: the tiles must not be boxed");
    // A2/A3 has a machine instruction for this one shape, and takes the values from a row as well as from a column.
    constexpr size_t size = detail::element_size<Dst>;
    constexpr bool one_block_each = !detail::kA5 && size > 1 && Dst::Cols * size == 32 && Src::Numel == Dst::Rows &&
                                    (Src::isRowMajor ? Src::Rows : Src::Cols) == 1 && detail::all_valid<Dst, Src>;
    const detail::Grid values = detail::unpacked(detail::grid(src));
    detail::issue_row_copies(detail::unpacked(detail::grid(dst)), one_block_each ? values.strided(1) : values,
                             one_block_each);
    return {};
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TCOLEXPAND(Dst& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TCOLEXPAND");
    PTOSIM_CHECK_ROWS_ALIKE("TCOLEXPAND", Dst, Src);
    PTOSIM_CHECK_TYPE(TCOLEXPAND, Dst);
    static_assert(!Dst::isBoxedLayout && !Src::isBoxedLayout, "TCOLEXPAND: the tiles must not be boxed");
    detail::issue_column_copies(detail::unpacked(detail::grid(dst)), detail::unpacked(detail::grid(src)));
    return {};
}

// Which source is the narrow one is known only from the valid shapes, so each says how it would be spread.
#define PTOSIM_EXPAND(name, issue, formula, spread, tmp)                                                           \
    PTOSIM_INSTRUCTION(#name);                                                                                     \
    PTOSIM_CHECK_ALIKE(#name, Dst, Src0, Src1);                                                                    \
    PTOSIM_CHECK_ROW_MAJOR(#name, Dst);                                                                            \
    PTOSIM_CHECK_TYPE(name, Dst);                                                                                  \
    if constexpr (detail::spread<Src0> == detail::Spread::Column) detail::check_column_broadcast(dst, src0, src1); \
    detail::issue({detail::formula,                                                                                \
                   detail::grid(dst),                                                                              \
                   {detail::spread<Src0>, detail::grid(src0)},                                                     \
                   {detail::spread<Src1>, detail::grid(src1)},                                                     \
                   {},                                                                                             \
                   tmp});                                                                                          \
    return {}

#define PTOSIM_EXPANDS(suffix, formula, ...)                                                                           \
    template <__VA_ARGS__ typename Dst, typename Src0, typename Src1, typename... Events>                              \
    PTOSIM_API detail::IfWaitable<Events...> TROWEXPAND##suffix(Dst& dst, Src0& src0, Src1& src1, Events&... events) { \
        PTOSIM_EXPAND(TROWEXPAND##suffix, issue_row_expand, formula, along_rows, {});                                  \
    }                                                                                                                  \
    template <__VA_ARGS__ typename Dst, typename Src0, typename Src1, typename Tmp, typename... Events>                \
    PTOSIM_API detail::IfTiles<Tmp> TROWEXPAND##suffix(Dst& dst, Src0& src0, Src1& src1, Tmp& tmp,                     \
                                                       Events&... events) {                                            \
        PTOSIM_EXPAND(TROWEXPAND##suffix, issue_row_expand, formula, along_rows, detail::whole(tmp));                  \
    }                                                                                                                  \
    template <__VA_ARGS__ typename Dst, typename Src0, typename Src1, typename... Events>                              \
    PTOSIM_API RecordEvent TCOLEXPAND##suffix(Dst& dst, Src0& src0, Src1& src1, Events&... events) {                   \
        PTOSIM_EXPAND(TCOLEXPAND##suffix, issue_column_expand, formula, down_columns, {});                             \
    }

namespace detail {
template <typename T>
inline constexpr Spread along_rows = T::isRowMajor ? Spread::Block : Spread::Row;
template <typename T>
inline constexpr Spread down_columns = Spread::Column;
}  // namespace detail

// Each line makes TROWEXPAND<suffix>, with and without a tmp tile, and TCOLEXPAND<suffix>.
PTOSIM_EXPANDS(ADD, Formula::Add)
PTOSIM_EXPANDS(SUB, Formula::Sub)
PTOSIM_EXPANDS(MUL, Formula::Mul)
PTOSIM_EXPANDS(DIV, Formula::Div, PTOSIM_PRECISION(DivAlgorithm))
PTOSIM_EXPANDS(MAX, Formula::Max)
PTOSIM_EXPANDS(MIN, Formula::Min)
PTOSIM_EXPANDS(EXPDIF, Formula::ExpDif)

template <TFillPadMode Mode = TFillPadMode::Normal, typename Dst, typename Src, typename... Events>
PTOSIM_API std::enable_if_t<detail::in_ub<Dst, Src>, RecordEvent> TFILLPAD(Dst& dst, Src& src, Events&... events) {
    PTOSIM_INSTRUCTION("TFILLPAD");
    static_assert(Dst::PadVal != PadValue::Null, "TFILLPAD: the destination needs a pad value");
    static_assert(detail::element_size<Dst> == detail::element_size<Src> && detail::element_size<Dst> <= 4,
                  "TFILLPAD: the elements of both tiles must have one size, of at most 32 bits");
    static_assert(Dst::Rows >= Src::Rows && Dst::Cols >= Src::Cols,
                  "TFILLPAD: the destination is smaller than the source");
    static_assert(Mode == TFillPadMode::Expand || (Dst::Rows == Src::Rows && Dst::Cols == Src::Cols),
                  "TFILLPAD: only the Expand mode takes tiles of different shapes");
    detail::issue_padding({detail::unpacked(detail::lines(dst)), detail::unpacked(detail::lines(src)),
                           GetPadValue<Dst>(), Mode != TFillPadMode::InPlace, Dst::PadVal == Src::PadVal});
    return {};
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TFILLPAD_INPLACE(Dst& dst, Src& src, Events&... events) {
    PTOSIM_CALL("TFILLPAD_INPLACE");
    return TFILLPAD<TFillPadMode::InPlace>(dst, src, events...);
}

template <typename Dst, typename Src, typename... Events>
PTOSIM_API RecordEvent TFILLPAD_EXPAND(Dst& dst, Src& src, Events&... events) {
    PTOSIM_CALL("TFILLPAD_EXPAND");
    return TFILLPAD<TFillPadMode::Expand>(dst, src, events...);
}

// In L1 it zeroes `dst` where it is, and leaves the rest of a valid row's last 32 bytes to the load.
template <typename Dst, PadValue Pad = PadValue::Zero, typename... Events>
PTOSIM_API std::enable_if_t<Dst::Loc == TileType::Mat, RecordEvent> TFILLPAD(Dst& dst, Dst&, Events&... events) {
    PTOSIM_INSTRUCTION("TFILLPAD");
    static_assert(is_Nz_layout<Dst>::value, "TFILLPAD: a Mat tile must have the NZ layout");
    static_assert(Dst::PadVal == PadValue::Zero || Dst::PadVal == PadValue::Null,
                  "TFILLPAD: pads a Mat tile only with zeros");
    detail::issue_l1_padding(detail::grid(dst), Dst::Rows, Dst::Cols, Dst::Compact == CompactMode::RowAlignedPadding);
    return {};
}

}  // namespace pto
