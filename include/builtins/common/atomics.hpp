// For bodies: the atomic mode under which a store to GM is issued.
#pragma once

#include "../../pto/common/type.hpp"
#include "settings.hpp"

namespace ptosim::builtins {

inline Atomic atomic_mode() {
    const Atomic mode = core_local<Atomic>();
    if (mode == Atomic::None || core_local<Settings>().has_atomic_type) return mode;
    fault(Fault::InvalidArgument, "the store is atomic, but no call such as set_atomic_f32 has given its type");
    return Atomic::None;
}

constexpr pto::ScatterAtomicOp operation_of(Atomic mode) {
    using Operation = pto::ScatterAtomicOp;
    return mode == Atomic::Add ? Operation::Add : mode == Atomic::Max ? Operation::Max : Operation::Min;
}

}  // namespace ptosim::builtins
