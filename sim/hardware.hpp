// The names of the machine's parts.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "target.hpp"

namespace ptosim {

enum class Arch : uint8_t { A2A3, A5 };

// A Unified core has every pipe and memory. No device has one: it runs test code that does not say where it belongs.
enum class CoreKind : uint8_t { Cube, Vector, Unified };

// Numbered as the vendor's pipe_t, so that a cast converts.
enum class Pipe : uint8_t { S = 0, V = 1, M = 2, MTE1 = 3, MTE2 = 4, MTE3 = 5, All = 6, FIX = 10 };

enum class Space : uint8_t { UB, L1, L0A, L0B, L0C, Bias, Scaling, ScaleLeft, ScaleRight, GM };

struct MemorySize {
    uint32_t kibibytes[2], a2a3_alignment;
};
#define PTOSIM_MEMORY(name, a2a3, a5, alignment) {{a2a3, a5}, alignment},
inline constexpr MemorySize kMemorySizes[] = {PTOSIM_MEMORIES(PTOSIM_MEMORY){{0, 0}, 1}};
#undef PTOSIM_MEMORY

#define PTOSIM_LIMIT(name, value) constexpr uint32_t name = value;
PTOSIM_LIMITS(PTOSIM_LIMIT)
#undef PTOSIM_LIMIT

constexpr uint32_t capacity(Arch arch, Space space) {
    return kMemorySizes[static_cast<int>(space)].kibibytes[static_cast<int>(arch)] * 1024;
}
constexpr uint32_t tile_alignment(Arch arch, Space space) {
    return arch == Arch::A5 ? kVectorBlockBytes : kMemorySizes[static_cast<int>(space)].a2a3_alignment;
}

constexpr uint32_t kMaxDevices = 64;

}  // namespace ptosim
