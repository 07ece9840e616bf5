// A tile: a typed two-dimensional window on one of a core's memories.
#pragma once

#include "../intrinsics/all.hpp"
#include "constants.hpp"
#include "storage.hpp"

namespace pto {

template <TileType Location, typename Element, int RowCount, int ColCount, BLayout BoxOrder = BLayout::RowMajor,
          int ValidRows = RowCount, int ValidCols = ColCount, SLayout InnerOrder = SLayout::NoneBox,
          int BoxBytes = TileConfig::fractalABSize, auto Pad = PadValue::Null, CompactMode Packing = CompactMode::Null>
struct Tile : detail::tile_base::Storage<Location, Element> {
    static constexpr int Rows = RowCount, Cols = ColCount, Numel = Rows * Cols;
    static constexpr int ValidRow = ValidRows, ValidCol = ValidCols;
    static constexpr BLayout BFractal = BoxOrder;
    static constexpr SLayout SFractal = InnerOrder;
    static constexpr int SFractalSize = BoxBytes;
    static constexpr auto PadVal = Pad;
    static constexpr CompactMode Compact = Packing;

    static constexpr bool isRowMajor = BoxOrder == BLayout::RowMajor;
    static constexpr bool isBoxedLayout = InnerOrder != SLayout::NoneBox;
    static constexpr bool isInnerRowMajor = InnerOrder == SLayout::RowMajor;
    static constexpr bool isInnerColMajor = InnerOrder == SLayout::ColMajor;
    static constexpr int RowStride = isRowMajor ? Cols : 1, ColStride = isRowMajor ? 1 : Rows;

  private:
    static constexpr int kBoxRun = BoxBytes / 16 / (BoxBytes == 512 ? int{sizeof(Element)} : BoxBytes == 32 ? 1 : 4);

  public:
    static constexpr int InnerRows = !isBoxedLayout ? 1 : isInnerRowMajor ? 16 : kBoxRun;
    static constexpr int InnerCols = !isBoxedLayout ? 1 : isInnerRowMajor ? kBoxRun : 16;
    static constexpr int InnerNumel = InnerRows * InnerCols;

    static_assert(Rows > 0 && Cols > 0, "Tile: it needs at least one row and one column");
    static_assert(ValidRow <= Rows && ValidCol <= Cols, "Tile: the valid shape is larger than the tile");
    static_assert(BoxBytes == 32 || BoxBytes == 512 || BoxBytes == 1024, "Tile: a fractal is 32, 512 or 1024 bytes");
    static_assert(isBoxedLayout || (isRowMajor ? Cols : Rows) * sizeof(Element) % 32 == 0,
                  "Tile: a row of a row-major tile, or a column of a column-major one, is a multiple of 32 bytes");
    static_assert(Cols % InnerCols == 0, "Tile: the columns of a boxed tile must fill whole boxes");
    static_assert(Rows % InnerRows == 0 || Location == TileType::Vec || BoxBytes == 32 || Rows == 1,
                  "Tile: the rows of a boxed tile must fill whole boxes");

    unsigned RowMaskInternal = ValidRow == DYNAMIC ? Rows : ValidRow;
    unsigned ColMaskInternal = ValidCol == DYNAMIC ? Cols : ValidCol;

    PTO_INLINE Tile() {}
    PTO_INLINE Tile(unsigned valid_rows, unsigned valid_cols) { SetValidShape(valid_rows, valid_cols); }
    PTO_INLINE Tile(unsigned valid) {
        static_assert((ValidRow == DYNAMIC) != (ValidCol == DYNAMIC), "Tile(n) needs exactly one DYNAMIC valid size");
        (ValidRow == DYNAMIC ? RowMaskInternal : ColMaskInternal) = valid;
    }

    // Static where the size is, so that `TileType::GetValidRow()` is a constant expression.
    template <int Size = ValidRow, std::enable_if_t<Size != DYNAMIC, int> = 0>
    PTO_INLINE static constexpr unsigned GetValidRow() {
        static_assert(Size > 0,
                      "the device's library cannot use a tile whose type has 0 valid rows; make them DYNAMIC");
        return Size;
    }
    template <int Size = ValidCol, std::enable_if_t<Size != DYNAMIC, int> = 0>
    PTO_INLINE static constexpr unsigned GetValidCol() {
        static_assert(Size > 0,
                      "the device's library cannot use a tile whose type has 0 valid columns; make them DYNAMIC");
        return Size;
    }
    template <int Size = ValidRow, std::enable_if_t<Size == DYNAMIC, int> = 0>
    PTO_INLINE unsigned GetValidRow() const {
        return RowMaskInternal;
    }
    template <int Size = ValidCol, std::enable_if_t<Size == DYNAMIC, int> = 0>
    PTO_INLINE unsigned GetValidCol() const {
        return ColMaskInternal;
    }

    PTO_INLINE void SetValidRow(unsigned rows) {
        static_assert(ValidRow == DYNAMIC, "only a tile whose valid rows are DYNAMIC can be given them at run time");
        RowMaskInternal = rows;
    }
    PTO_INLINE void SetValidCol(unsigned cols) {
        static_assert(ValidCol == DYNAMIC, "only a tile whose valid columns are DYNAMIC can be given them at run time");
        ColMaskInternal = cols;
    }
    PTO_INLINE void SetValidShape(unsigned rows, unsigned cols) {
        SetValidRow(rows);
        SetValidCol(cols);
    }

    PTOSIM_API Element GetValue(uint32_t offset) const {
        static_assert(Location == TileType::Vec, "GetValue: the scalar unit reads only Vec tiles");
        PTOSIM_CALL("GetValue");
        ptosim::scalar_read(this->data() + offset, sizeof(Element));
        return this->data()[offset];
    }
    PTOSIM_API void SetValue(uint32_t offset, Element value) const {
        static_assert(Location == TileType::Vec, "SetValue: the scalar unit writes only Vec tiles");
        PTOSIM_CALL("SetValue");
        ptosim::scalar_write(this->data() + offset, sizeof(Element));
        this->data()[offset] = value;
    }

    // Whether an f32 Left tile is packed to 16 columns instead of 8 (A2/A3).
    PTO_INLINE bool GetKAligned() const { return k_aligned_; }
    PTO_INLINE void SetKAligned(bool aligned) { k_aligned_ = aligned; }

    // These set the core's mode, for every later f32 product.
    void SetMadTF32Mode(RoundMode rounding = RoundMode::CAST_ROUND) const {
        const uint64_t control = sbitset1(get_ctrl(), MAD_MODE_BIT);
        set_ctrl((rounding == RoundMode::CAST_ROUND ? sbitset1 : sbitset0)(control, MAD_ROUND_MODE_BIT));
    }
    void ResetMadMode() const { set_ctrl(sbitset0(get_ctrl(), MAD_MODE_BIT)); }

  private:
    bool k_aligned_ = false;
};

namespace detail {
constexpr BLayout kLeftBoxOrder = kA5 ? BLayout::ColMajor : BLayout::RowMajor;
}

#define PTOSIM_TILE_ALIAS(name, location, box_order, inner_order, box_bytes)                                       \
    template <typename T, int Rows, int Cols, int ValidRows = Rows, int ValidCols = Cols>                          \
    using name = Tile<TileType::location, T, Rows, Cols, box_order, ValidRows, ValidCols, inner_order, box_bytes>; \
    template <typename T, int Rows, int Cols, int ValidRows = Rows, int ValidCols = Cols>                          \
    using name##Compact = Tile<TileType::location, T, Rows, Cols, box_order, ValidRows, ValidCols, inner_order,    \
                               box_bytes, PadValue::Null, CompactMode::Normal>
PTOSIM_TILE_ALIAS(TileLeft, Left, detail::kLeftBoxOrder, SLayout::RowMajor, 512);
PTOSIM_TILE_ALIAS(TileRight, Right, BLayout::RowMajor, SLayout::ColMajor, 512);
PTOSIM_TILE_ALIAS(TileAcc, Acc, BLayout::ColMajor, SLayout::RowMajor, 1024);
PTOSIM_TILE_ALIAS(TileLeftScale, ScaleLeft, BLayout::RowMajor, SLayout::RowMajor, 32);
PTOSIM_TILE_ALIAS(TileRightScale, ScaleRight, BLayout::ColMajor, SLayout::ColMajor, 32);
#undef PTOSIM_TILE_ALIAS

template <typename T, typename = void>
struct is_tile : std::false_type {};
template <typename T>
struct is_tile<T, std::void_t<decltype(T::SFractalSize)>> : std::true_type {};
template <typename T>
constexpr bool is_tile_data_v = is_tile<T>::value;

template <typename T>
using is_Nz_layout = std::bool_constant<!T::isRowMajor && T::isInnerRowMajor>;
template <typename T>
using is_Zn_layout = std::bool_constant<T::isRowMajor && T::isInnerColMajor>;
template <typename T>
using is_Zz_layout = std::bool_constant<T::isRowMajor && T::isInnerRowMajor>;

template <typename T>
constexpr TileLayoutCustom GetTileLayoutCustom() {
    if (!T::isBoxedLayout) return T::isRowMajor ? TileLayoutCustom::ND : TileLayoutCustom::DN;
    if (T::SFractalSize != TileConfig::fractalABSize) return TileLayoutCustom::NONE;
    if (T::isInnerRowMajor) return T::isRowMajor ? TileLayoutCustom::ZZ : TileLayoutCustom::NZ;
    return T::isRowMajor ? TileLayoutCustom::ZN : TileLayoutCustom::NONE;
}

template <typename T>
constexpr size_t GetTileOffset(int row, int col) {
    const int box_row = row / T::InnerRows, box_col = col / T::InnerCols;
    const int r = row % T::InnerRows, c = col % T::InnerCols;
    const int box_start = T::isRowMajor ? box_row * T::Cols * T::InnerRows + box_col * T::InnerNumel
                                        : box_col * T::Rows * T::InnerCols + box_row * T::InnerNumel;
    return box_start + (T::isInnerRowMajor ? r * T::InnerCols + c : c * T::InnerRows + r);
}

}  // namespace pto
