// Holds an instruction's element types to the op table.
#pragma once

#include "describe.hpp"
#include "op_table.hpp"

namespace pto::detail {

// A list of types is written as a parameter list, so that a macro can pass it on and quote it.
template <typename T, typename List>
inline constexpr bool listed = false;
template <typename T, typename... Allowed>
inline constexpr bool listed<T, void(Allowed...)> = ptosim::contains(ptosim::dtype_set<Allowed...>, element_of<T>);

}  // namespace pto::detail

#define PTOSIM_QUOTE(list) #list
#define PTOSIM_CHECK_LIST(what, Tile, list) \
    static_assert(::pto::detail::listed<Tile, void list>, what " must be one of " PTOSIM_QUOTE(list))

// The row for the instruction's data, and the row for one of its forms or other operands.
#define PTOSIM_CHECK_TYPE(name, Tile) \
    PTOSIM_CHECK_LIST(#name ": on " PTOSIM_GENERATION " the element type", Tile, PTOSIM_TYPES_##name)
#define PTOSIM_CHECK_TYPE_FOR(name, key, Tile) \
    PTOSIM_CHECK_LIST(#name ": on " PTOSIM_GENERATION " the element type for " #key, Tile, PTOSIM_TYPES_##name##_##key)

#define PTOSIM_CHECK_CONVERSION(what, route, Dst, Src)                                                              \
    static_assert(::ptosim::contains(::ptosim::op_table::route(::pto::detail::kA5, ::pto::detail::element_of<Src>), \
                                     ::pto::detail::element_of<Dst>),                                               \
                  what " on " PTOSIM_GENERATION " takes only " PTOSIM_PAIRS_##route)
