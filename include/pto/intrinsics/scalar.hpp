// Scalar functions that the device compiler predefines.
#pragma once

#include <type_traits>

#include "../../../sim/core_services.hpp"

namespace cce {

// The small float formats are printed as doubles.
template <typename... Values>
PTOSIM_API void printf(const char* format, Values... values) {
    PTOSIM_CALL("printf");
    // The last argument only tells the compiler that a format without values is still a format.
    ptosim::print(format, static_cast<std::conditional_t<std::is_class_v<Values>, double, Values>>(values)..., 0);
}

}  // namespace cce

// With two type parameters, these lose to std::min and std::max where both are visible, instead of being ambiguous.
template <typename A, typename B>
constexpr auto min(A a, B b) {
    using Common = decltype(true ? A(a) : B(b));
    return Common(b) < Common(a) ? Common(b) : Common(a);
}

template <typename A, typename B>
constexpr auto max(A a, B b) {
    using Common = decltype(true ? A(a) : B(b));
    return Common(a) < Common(b) ? Common(b) : Common(a);
}
