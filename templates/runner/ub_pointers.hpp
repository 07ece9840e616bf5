// On the device a pointer into UB is an offset. ptogen/runner/ub_pointers.py sends casts to one through here.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../sim/core_services.hpp"

namespace ptogen {

template <typename Pointer, typename Source>
Pointer ub_cast(const Source& source) {
    if constexpr (std::is_integral_v<Source>) {
        // A larger number was made from a pointer.
        if (uint64_t(source) >> 32 == 0) return (Pointer)ptosim::on_chip(ptosim::Space::UB, uint64_t(source));
    }
    return (Pointer)source;
}

// For a C-style cast, whose operand has no brackets to find it by.
struct UbPointer {
    template <typename Source>
    explicit UbPointer(const Source& source) : address(ub_cast<void*>(source)) {}
    template <typename T>
    operator T*() const {
        return static_cast<T*>(address);
    }
    void* address;
};

}  // namespace ptogen
