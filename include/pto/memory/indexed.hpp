// Gathers from a table in GM and scatters into one, by rows or by elements.
#pragma once

#include "traits.hpp"

namespace pto {
namespace detail {

using ptosim::Indexing;

constexpr void apply(Indexing& how, Coalesce unit) { how.by_rows = unit == Coalesce::Row; }
constexpr void apply(Indexing& how, ScatterAtomicOp op) { how.combine = op; }
constexpr void apply(Indexing& how, ScatterOOB rule) { how.outside = rule; }
constexpr void apply(Indexing& how, GatherOOB rule) {
    constexpr ScatterOOB kSame[] = {ScatterOOB::Undefined, ScatterOOB::Clamp, ScatterOOB::Wrap, ScatterOOB::Skip};
    how.outside = kSame[static_cast<int>(rule)];
}
constexpr void apply(Indexing& how, GatherExec exec) { how.on_vector_core = exec == GatherExec::Simt; }
constexpr void apply(Indexing& how, ScatterConflict winner) { how.winner = winner; }

template <typename Data, typename Table, typename Indices, auto... Options>
constexpr Indexing checked_indexing() {
    constexpr Indexing how = [] {
        Indexing folded;
        (apply(folded, Options), ...);
        folded.one_element = Data::ValidRow == 1 && Data::ValidCol == 1;
        return folded;
    }();
    static_assert(same_elements<Data, Table>, "the tile and the table must have one element type");
    PTOSIM_CHECK_TYPE(MGATHER, Data);
    PTOSIM_CHECK_TYPE_FOR(MGATHER, idx, Indices);
    if constexpr (how.combine == ScatterAtomicOp::Add) {
        PTOSIM_CHECK_TYPE_FOR(MSCATTER, add, Data);
    } else if constexpr (how.combine != ScatterAtomicOp::None) {
        PTOSIM_CHECK_TYPE_FOR(MSCATTER, extreme, Data);
    }
    if constexpr (Data::Loc == TileType::Mat) {
        static_assert(order_of<Data> == Order::NZ && Table::layout == Layout::ND && is_global_data_v<Indices>,
                      "MGATHER into Mat takes an NZ tile, an ND table and indices in GM");
    } else {
        constexpr int rows = Data::ValidRow, cols = Data::ValidCol;
        constexpr int index_rows = Indices::ValidRow, index_cols = Indices::ValidCol;
        constexpr bool known = rows > 0 && index_rows > 0 && index_cols > 0;
        static_assert(Data::Loc == TileType::Vec && Indices::Loc == TileType::Vec,
                      "the tile and its indices must be Vec");
        static_assert(
            kA5 || (order_of<Indices> == Order::ND && Table::layout != Layout::DN && same_layout<Data, Table>),
            "on A2/A3 the indices are ND, and the tile and the table are both ND or both NZ");
        static_assert(!how.by_rows || !known || (index_rows == 1 && index_cols == rows) ||
                          (kA5 && index_cols == 1 && index_rows == rows),
                      "by rows there is one index for each valid row, in a row (on A5 also in a column)");
        static_assert(how.by_rows || !known || (index_rows == rows && (cols < 0 || index_cols == cols)),
                      "by elements the indices have the tile's valid shape");
        static_assert(!kA5 || !how.by_rows || cols < 0 || Table::staticShape[4] < 0 || Table::staticShape[4] == cols,
                      "on A5 the table's rows are as long as the tile's valid rows");
    }
    return how;
}

}  // namespace detail

// `Options` are a Coalesce and a GatherOOB.
template <auto... Options, typename Dst, typename Table, typename Indices, typename... Events,
          detail::IfEvents<Events...> = 0>
PTOSIM_API RecordEvent MGATHER(Dst& dst, Table& table, Indices& indices, Events&... events) {
    using namespace detail;
    constexpr Indexing how = checked_indexing<Dst, Table, Indices, Options...>();
    PTOSIM_INSTRUCTION("MGATHER");
    if constexpr (Dst::Loc == TileType::Mat) {
        ptosim::issue_gather_to_mat(describe(dst), describe(table), describe(indices), nullptr, how);
    } else {
        ptosim::issue_gather(describe(dst), describe(table), describe(indices), how);
    }
    return {};
}

// Elements reach a Mat tile through `scratch` in GM. On A5 a GatherExec may follow the other options.
template <auto... Options, typename Dst, typename Table, typename Indices, typename Scratch,
          detail::IfView<Scratch> = 0>
PTOSIM_API RecordEvent MGATHER(Dst& dst, Table& table, Indices& indices, Scratch& scratch) {
    using namespace detail;
    static_assert(Dst::Loc == TileType::Mat && same_elements<Dst, Scratch>,
                  "MGATHER: a scratch view serves a Mat tile of its type");
    constexpr Indexing how = checked_indexing<Dst, Table, Indices, Options...>();
    PTOSIM_CALL("MGATHER");
    ptosim::issue_gather_to_mat(describe(dst), describe(table), describe(indices), scratch.data(), how);
    return {};
}

// `Options` are a Coalesce, a ScatterAtomicOp, a ScatterOOB and, on A5, a ScatterConflict.
template <auto... Options, typename Table, typename Src, typename Indices, typename... Events>
PTOSIM_API RecordEvent MSCATTER(Table& table, Src& src, Indices& indices, Events&... events) {
    using namespace detail;
    static_assert(Src::Loc == TileType::Vec, "MSCATTER: the tile must be Vec");
    constexpr Indexing how = checked_indexing<Src, Table, Indices, Options...>();
    PTOSIM_INSTRUCTION("MSCATTER");
    ptosim::issue_scatter(describe(table), describe(src), describe(indices), how);
    return {};
}

}  // namespace pto
