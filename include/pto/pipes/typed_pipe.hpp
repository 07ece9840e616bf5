// TMPipe: a pipe that knows the tiles at both its ends. It holds one credit, so a kernel that runs ahead switches the
// waits off and places them itself.
#pragma once

#include "../memory/all.hpp"
#include "pipe.hpp"

namespace pto {

template <uint8_t FlagID, FIFOType Kind, uint8_t Depth, uint8_t Period, typename Produced, typename Consumed,
          bool UnitFlag = false, uint8_t LocalDepth = 2, VecCubeRatio Ratio = VecCubeRatio::V2C1_VECS>
struct TMPipe {
    static constexpr bool is_c2v = Produced::Loc == TileType::Acc, is_v2c = !is_c2v;
    static constexpr bool through_memory = Kind == FIFOType::GM_FIFO;
    static_assert(is_c2v ? Consumed::Loc == TileType::Vec
                         : detail::goes<Produced, Consumed>(TileType::Vec, TileType::Mat),
                  "TMPipe: it goes from Acc to Vec or from Vec to Mat");
    static_assert(through_memory || (detail::kA5 && Kind == (is_c2v ? FIFOType::VEC_FIFO : FIFOType::MAT_FIFO)),
                  "TMPipe: the ring is in GM or, on A5, in the consumer's memory");
    static_assert(FlagID + 1 < 16, "TMPipe: it takes two ids, and they must be below 16");

    struct DataFiFo {
        static constexpr FIFOType fifoType = Kind;
        static constexpr int fifoDepth = Depth, fifoPeriod = Period;
    };

    detail::Producer prod;
    detail::Consumer cons;

    PTOSIM_API explicit TMPipe(typename Consumed::DType* memory, uint32_t local_base = 0)
        : prod{{{FlagID, kDirection, true, 0, Depth, LocalDepth, memory, local_base, local_base}}},
          cons{{{FlagID, kDirection, false, 0, Depth, LocalDepth, memory, local_base, local_base}}} {
        PTOSIM_CALL("TMPipe");
        prod.opening_credits_used = Depth;
        cons.free();
    }
    // The address may be a tile's data() cut to 32 bits.
    PTO_INLINE explicit TMPipe(uint32_t local_base) : TMPipe(nullptr, local_base) {}
    PTOSIM_API ~TMPipe() {
        PTOSIM_CALL("~TMPipe");
        prod.allocate();
    }

    PTO_INLINE void push(Produced& tile) {
        if (prod.waits) prod.allocate();
        if constexpr (through_memory && is_c2v) {
            auto slot = rows_in_memory<Produced::Rows, Produced::Cols>(prod, Produced::Rows * Consumed::Cols, 0);
            TSTORE<UnitFlag ? STPhase::Final : STPhase::Unspecified>(slot, tile);
        } else if constexpr (through_memory) {
            for_each_strip<Consumed::Cols>(tile, [&](auto& strip, int index) {
                auto slot = rows_in_memory<Produced::Rows, Consumed::Cols>(prod, Consumed::Rows * Produced::Cols,
                                                                           index * Consumed::Numel);
                TSTORE(slot, strip);
            });
        } else {
            constexpr bool by_rows = Produced::Rows != Consumed::Rows, by_cols = Produced::Cols != Consumed::Cols;
            static_assert(by_rows + by_cols == (Ratio == VecCubeRatio::V2C1_VECS),
                          "TMPipe: two vector cores split an entry by rows or by columns, and one takes it whole");
            Consumed slot;
            TASSIGN(slot, local_address(prod, Depth) + (is_c2v ? prod.entryOffset : 0));
            if constexpr (is_c2v) {
                TMOV<Consumed, Produced,
                     by_rows   ? AccToVecMode::DualModeSplitM
                     : by_cols ? AccToVecMode::DualModeSplitN
                               : AccToVecMode::SingleModeVec0>(slot, tile);
            } else {
                TINSERT(slot, tile, by_rows * get_subblockid() * Consumed::Rows / 2,
                        by_cols * get_subblockid() * Produced::Cols);
            }
        }
        finish(prod);
        if (prod.signals) prod.record();
    }

    // An entry on chip is already in the consumer's memory, at the address that the kernel gave its tile.
    PTO_INLINE void pop([[maybe_unused]] Consumed& tile) {
        if (cons.waits) cons.wait();
        if constexpr (through_memory) {
            if constexpr (LocalDepth > 0) TASSIGN(tile, local_address(cons, LocalDepth));
            if constexpr (is_c2v) {
                for_each_strip<Produced::Cols>(tile, [&](auto& strip, int index) {
                    auto slot = rows_in_memory<Consumed::Rows, Produced::Cols>(cons, Produced::Rows * Consumed::Cols,
                                                                               index * Produced::Numel);
                    TLOAD(strip, slot);
                });
            } else {
                auto slot = rows_in_memory<Consumed::Rows, Consumed::Cols>(cons, Consumed::Rows * Produced::Cols, 0);
                TLOAD(tile, slot);
            }
            if (cons.signals) cons.free();
        }
        finish(cons);
    }

  private:
    using Element = typename Produced::DType;
    static constexpr uint8_t kDirection =
        (is_c2v ? DIR_C2V : DIR_V2C) + (detail::kA5 && through_memory ? DIR_C2V_GM - DIR_C2V : 0);

    // On A5 the kernel numbers the entries itself.
    PTO_INLINE static void finish(ptosim::RingEnd& end) { end.tileIndex += !detail::kA5; }

    PTO_INLINE static uint32_t local_address(const ptosim::RingEnd& end, uint32_t depth) {
        return end.vec_base + end.tileIndex % depth * Consumed::Numel * sizeof(Element);
    }

    template <int Rows, int Cols>
    PTO_INLINE static auto rows_in_memory(const ptosim::RingEnd& end, int64_t slot_size, int64_t start) {
        auto* entry = reinterpret_cast<Element*>(static_cast<char*>(end.memory) + end.entryOffset);
        return GlobalTensor<Element, Shape<1, 1, 1, Rows, Cols>, Stride<1, 1, 1, Cols, 1>>(
            entry + end.tileIndex % Depth * slot_size + start);
    }

    // A Vec tile may be several of the cube core's tiles side by side.
    template <int Width, typename Whole, typename Visit>
    PTO_INLINE static void for_each_strip(Whole& whole, Visit visit) {
        Tile<TileType::Vec, Element, Whole::Rows, Whole::Cols, BLayout::RowMajor, Whole::Rows, Width> strip;
        for (int index = 0; index < Whole::Cols / Width; ++index) {
            TSUBVIEW(strip, whole, 0, index * Width);
            visit(strip, index);
        }
    }
};

template <typename Entry, typename Pipe, typename... Events, detail::IfTile<Entry> = 0>
PTOSIM_API RecordEvent TPUSH(Entry& tile, Pipe& pipe, Events&... events) {
    PTOSIM_INSTRUCTION("TPUSH");
    pipe.push(tile);
    return {};
}

template <typename Entry, typename Pipe, typename... Events, detail::IfTile<Entry> = 0>
PTOSIM_API RecordEvent TPOP(Entry& tile, Pipe& pipe, Events&... events) {
    PTOSIM_INSTRUCTION("TPOP");
    pipe.pop(tile);
    return {};
}

template <typename Pipe, typename... Events>
PTOSIM_API RecordEvent TFREE(Pipe& pipe, Events&... events) {
    PTOSIM_INSTRUCTION("TFREE");
    if (detail::kA5 && pipe.cons.signals) pipe.cons.free();
    return {};
}

}  // namespace pto
