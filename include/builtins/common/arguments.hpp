// A built-in's arguments: pointers into the memory that their position implies, and fields of a fixed width.
#pragma once

#include "../../../sim/instruction.hpp"
#include "../../pto/numerics/dtype.hpp"

// Defines a built-in that returns nothing: PTOSIM_BUILTIN(name, (parameters), statements).
#define PTOSIM_BUILTIN(name, parameters, ...) \
    PTOSIM_API void name parameters {         \
        PTOSIM_CALL(#name);                   \
        using namespace ::ptosim;             \
        using namespace ::ptosim::builtins;   \
        __VA_ARGS__;                          \
    }

namespace ptosim::builtins {

constexpr int64_t kBlockBytes = 32, kFractalBytes = 512;

// Any pointer, with its element type. Some built-ins take an on-chip address as a number.
struct Pointer {
    uint64_t address;
    DType type;

    template <typename T>
    PTOSIM_UNWATCHED Pointer(T* pointer) : address(reinterpret_cast<uint64_t>(pointer)), type(dtype_of<T>) {}
    PTOSIM_UNWATCHED Pointer(uint64_t number, DType of = DType::Other) : address(number), type(of) {}
};

// A number of any type, which a built-in converts as C++ would to the type of its operands.
struct Scalar {
    uint64_t bits = 0;
    DType type;  // Other for a double

    template <typename T>
    PTOSIM_UNWATCHED Scalar(T value) : type(std::is_enum_v<T> ? DType::U64 : dtype_of<T>) {
        __builtin_memcpy(&bits, &value, sizeof value);
    }
    uint64_t as(DType wanted) const;
};

// Reports a type for which the device has no form of the current built-in.
bool takes(DTypeSet types, DType given);

// The host pointer for `pointer` in `space`. One into another memory is a finding that ends the block, and one that is
// not a multiple of `alignment` is a finding.
char* locate(Space space, Pointer pointer, int64_t alignment = 1);

// The low `width` bits of an argument, which are all that the instruction has room for. Losing any is a finding if the
// field `matters`: a stride does not when there is one repeat.
int64_t field(int64_t value, int width, const char* name, bool matters = true);

// Bits `first` to `first + width` of a packed word.
constexpr int64_t bits_at(uint64_t word, int first, int width) {
    return static_cast<int64_t>(word >> first & ~uint64_t{0} >> (64 - width));
}

constexpr int64_t ceil_div(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t align_up(int64_t value, int64_t unit) { return ceil_div(value, unit) * unit; }

template <typename T>
PTOSIM_UNWATCHED uint64_t raw_bits(T value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    return bits;
}

// Eight bytes of copies of the low `element_bytes` of `bits`.
constexpr uint64_t repeated(uint64_t bits, int element_bytes) {
    const uint64_t ones = ~uint64_t{0} >> (64 - 8 * element_bytes);
    return (bits & ones) * (~uint64_t{0} / ones);
}

}  // namespace ptosim::builtins
