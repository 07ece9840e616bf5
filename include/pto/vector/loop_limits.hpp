// The shapes on which the loops of A2/A3's library lose elements. Tile types decide most of it, so a check is compiled
// only for types that can fail.
#pragma once

#include "operands.hpp"

namespace pto::detail {

using namespace ptosim::op_table;

enum class Loops { Unary, Scalar, Binary };

template <typename T>
inline constexpr int pitch_of = T::RowStride * element_size<T> / kBlockBytes;
template <typename T>
inline constexpr bool unpadded = T::ValidCol == T::Cols;

template <Loops Nest, typename Dst, typename Src, typename Other = Src>
PTO_INLINE void check_loops([[maybe_unused]] const Dst& dst, [[maybe_unused]] bool on_scalar_unit = false) {
    constexpr bool one_run = (unpadded<Dst> && unpadded<Src>) || (Dst::Rows == 1 && Src::Rows == 1);
    if constexpr (!Dst::isRowMajor && !Dst::isBoxedLayout && !(all_valid<Dst, Src> || (one_run && Dst::Cols == 1))) {
        const int rows = dst.GetValidRow(), cols = dst.GetValidCol();
        if (one_run ? rows < Dst::Rows : rows > 1 && cols > 0 && !on_scalar_unit) {
            ptosim::device_limit(
                !kA5, "the library walks this column-major tile as if by rows; use a row-major tile on the same bytes");
        }
    } else if constexpr (!kA5 && !one_run && Dst::isRowMajor) {
        constexpr int repeats = pitch_of<Dst> / 8, lanes = 256 / element_size<Dst>;
        constexpr bool alike = Dst::Cols == Src::Cols && Dst::Cols == Other::Cols;
        constexpr bool by_rows = Dst::Rows <= repeats && (Nest != Loops::Scalar || Src::Rows <= repeats);
        [[maybe_unused]] const int rows = dst.GetValidRow(), cols = dst.GetValidCol();
        if constexpr (by_rows && repeats > kMaxRepeats && (Nest != Loops::Binary || alike)) {
            const bool merges = (Nest == Loops::Binary || (Nest == Loops::Unary && alike && Dst::Rows == Src::Rows)) &&
                                (cols == Dst::Cols || rows == 1);
            if (!merges && !on_scalar_unit && rows > 0 && cols % lanes == 0 && cols / lanes > kMaxRepeats) {
                ptosim::device_limit(
                    true, "a row takes %d repeats, and A2/A3 keeps 8 bits of that count; go one row at a time",
                    cols / lanes);
            }
        } else if constexpr (!by_rows && Nest != Loops::Binary && Dst::Rows <= lanes &&
                             (pitch_of<Src> > kMaxPitch || (Nest == Loops::Unary && Src::Rows > kMaxRepeats))) {
            if (!on_scalar_unit && rows > 0 && cols >= lanes + (Nest == Loops::Scalar)) {
                ptosim::device_limit(true,
                                     "the source is declared %d by %d, and into so few rows A2/A3 then skips whole "
                                     "repeats; give both tiles one row, or one shape",
                                     Src::Rows, Src::Cols);
            }
        }
    }
}

template <typename Dst>
PTO_INLINE void check_fill([[maybe_unused]] const Dst& dst) {
    constexpr int valid = Dst::isRowMajor ? Dst::ValidCol : Dst::ValidRow,
                  pitch = Dst::isRowMajor ? Dst::Cols : Dst::Rows;
    if constexpr (!kA5 && valid > 0 && valid < pitch) {
        if ((Dst::isRowMajor ? dst.GetValidRow() : dst.GetValidCol()) > 1) {
            ptosim::device_limit(true,
                                 "A2/A3 fills one unbroken run, not lines of %d at a pitch of %d, when that length is "
                                 "in the tile's type; make it DYNAMIC",
                                 valid, pitch);
        }
    }
}

template <typename Dst, typename Src0, typename Src1>
PTO_INLINE void check_column_broadcast([[maybe_unused]] const Dst& dst, [[maybe_unused]] const Src0& src0,
                                       const Src1&) {
    constexpr int widest = larger(pitch_of<Dst>, larger(pitch_of<Src0>, pitch_of<Src1>));
    if constexpr (!kA5 && unpadded<Dst> && Dst::Rows > 1 && (Dst::Rows > kMaxRepeats || widest > kMaxPitch)) {
        const int rows = dst.GetValidRow();
        const int pitch =
            larger(pitch_of<Dst>, src0.GetValidRow() == dst.GetValidRow() ? pitch_of<Src0> : pitch_of<Src1>);
        if (rows > kMaxRepeats || (rows > 1 && pitch > kMaxPitch)) {
            ptosim::device_limit(true,
                                 "A2/A3 keeps 8 bits each of the %d rows and of their pitch of %d blocks; make the "
                                 "destination's valid columns DYNAMIC",
                                 rows, pitch);
        }
    }
}

}  // namespace pto::detail
