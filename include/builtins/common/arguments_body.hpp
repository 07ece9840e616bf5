// Checks of a built-in's pointers and fields.
#pragma once

#include "../../pto/numerics/convert.hpp"
#include "arguments.hpp"

namespace ptosim::builtins {

inline const char* name_of(Space space) {
    constexpr const char* kNames[] = {
        "UB", "L1", "L0A", "L0B", "L0C", "the bias table", "the scale table", "L0A's scales", "L0B's scales", "GM"};
    return kNames[int(space)];
}

PTOSIM_BODY uint64_t Scalar::as(DType wanted) const {
    if (type == wanted) return bits;
    return encode(wanted, type == DType::Other ? exact(bit_cast<double>(bits)) : decode(type, bits),
                  is_integer(wanted) ? Rounding::Truncate : Rounding::NearestEven);
}

PTOSIM_BODY bool takes(DTypeSet types, DType given) {
    if (contains(types, given)) return true;
    fault(Fault::Unsupported, "the device has no form of this built-in for %s", name_of(given));
    return false;
}

PTOSIM_BODY char* locate(Space space, Pointer pointer, int64_t alignment) {
    char* host = reinterpret_cast<char*>(pointer.address);
    // A bare offset, also one cut from a pointer, is in no memory yet, and get_imm puts every offset in UB.
    const Space given = space != Space::GM && pointer.address >> 32 == 0 ? space : space_of(host);
    if (given != space && (given != Space::UB || space == Space::GM)) {
        fault(Fault::InvalidArgument, "an operand must be in %s, but points into %s", name_of(space), name_of(given));
        halt();
    }
    if (space == Space::GM) return host;
    host = static_cast<char*>(on_chip(space, pointer.address));
    if (address_of(host) % alignment) {
        fault(Fault::Misaligned, "an operand starts at byte %u of %s, but must start at a multiple of %d",
              address_of(host), name_of(space), int(alignment));
    }
    return host;
}

PTOSIM_BODY int64_t field(int64_t value, int width, const char* name, bool matters) {
    const int64_t kept = bits_at(value, 0, width);
    if (kept != value && matters) {
        fault(Fault::InvalidArgument, "the %s is %lld, but has only %d bits, so the device takes it as %lld", name,
              static_cast<long long>(value), width, static_cast<long long>(kept));
    }
    return kept;
}

}  // namespace ptosim::builtins
