// Scalar functions that the device compiler predefines.
#pragma once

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
